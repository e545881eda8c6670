// An operation in a few words, for its row in the list and the top of its page.

import { h } from "../dom.js";
import { capital, count, number, word } from "../format.js";
import { isAlive, nounOf, requestOf } from "../model/operation.js";
import { badge, badgeFor } from "./badge.js";
import { icon } from "./icon.js";

/** @type {Record<string, import("./badge.js").Look>} */
const STATES = {
  STATE_RUNNING: ["busy", "spinner", "Running"],
  STATE_SUCCEEDED: ["good", "check", "Succeeded"],
  STATE_FAILED: ["bad", "cross", "Failed"],
  STATE_CANCELLED: ["plain", "ban", "Cancelled"],
  STATE_HELD: ["warn", "pause", "Held"],
  STATE_STOPPED: ["bad", "warning", "Stopped"],
};
const NAMES_SHOWN = 3;

/** @param {Api.Operation} operation */
export const stateBadge = (operation) =>
  operation.moverIsDead ? badge("bad", "warning", "Mover is dead") : badgeFor(STATES, operation.state);

/** @param {Api.Operation} operation */
export function title(operation) {
  const { selection = {}, validateOnly, onlyMissing } = requestOf(operation);
  const namespaces = selection.allNamespaces ? "all namespaces" : listed(selection.namespaces ?? [], "namespace");
  const chosen = [listed(selection.clusters ?? [], "Cluster"), selection.selector].filter(Boolean).join(" and ");
  const what = onlyMissing ? "what is missing" : chosen ? `${chosen} in ${namespaces}` : namespaces;
  const { providers } = operation;
  const task = providers ? `${word(providers.action, "PROVIDER_ACTION")} of providers` : capital(nounOf(operation));
  return `${task}${what && ` of ${what}`}${validateOnly ? " (dry run)" : ""}`;
}

/** @param {Api.Operation} operation */
export function route(operation) {
  const { source, target, location } = requestOf(operation);
  if (operation.providers && !source) return h("span", { class: "route" }, h("code", {}, target));
  const backup = operation.summary?.archive ?? location?.url ?? location?.directory;
  const [from, to] = [source ?? backup, target ?? backup ?? "no target"].map((name) => h("code", {}, name));
  return h("span", { class: "route" }, from, icon("arrow"), h("span", { class: "unseen" }, " to "), to);
}

/** @param {Api.Operation} operation */
export const phaseName = ({ progress }) => (progress?.phase ? word(progress.phase, "PHASE") : "Starting");

/** @param {Api.Operation} operation */
export function phaseMeter(operation) {
  const { done = 0, total = 0 } = operation.progress ?? {};
  if (total === 0 || !isAlive(operation)) return undefined;
  const meter = h("progress", { value: done, max: total, "aria-label": phaseName(operation) });
  return h("span", { class: "meter" }, meter, `${number(done)} of ${number(total)}`);
}

/** @type {(names: string[], noun: string) => string} */
const listed = (names, noun) => (names.length > NAMES_SHOWN ? count(names.length, noun) : names.join(", "));
