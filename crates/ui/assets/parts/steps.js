// What a change of providers does with each.

import { h } from "../dom.js";
import { panel, table } from "./frame.js";
import { empty } from "./states.js";

/** @param {Api.Operation} operation */
export function stepsPanel({ providerSteps: steps = [], state }) {
  /** @type {(step: Api.ProviderStep) => [string, ...import("../dom.js").Child[]]} */
  const row = ({ label, namespace = "–", fromVersion = "Not installed", toVersion = "Deletion" }) => [
    label,
    h("code", {}, label),
    namespace,
    fromVersion,
    toVersion,
  ];
  const none = state === "STATE_SUCCEEDED" ? "None was to be changed." : "The checks have named none.";
  return panel(
    "Providers",
    "",
    steps.length > 0 ? table(["Provider", "Namespace", "Before", "Asked for"], steps.map(row)) : empty("None", none),
  );
}
