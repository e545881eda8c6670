// An operation in a few words, for its row in the list and the top of its page.

import { h } from "../dom.js";
import { capital, count, number, word } from "../format.js";
import { isAlive, nounOf, requestOf } from "../model/operation.js";
import { badge, lookFor } from "./badge.js";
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

/** @type {(operation: Api.Operation) => import("./badge.js").Look} */
export const stateLook = ({ moverIsDead, state }) =>
  moverIsDead ? ["bad", "warning", "Mover is dead"] : lookFor(STATES, state);

/** @param {Api.Operation} operation */
export const stateBadge = (operation) => badge(...stateLook(operation));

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

/**
 * Where it reads, and where it writes. A change of providers may only write.
 * @type {(operation: Api.Operation) => { name: string, detail: string }[]}
 */
export function placesOf(operation) {
  const { source, target, location } = requestOf(operation);
  /** @type {(name: string, endpoint?: Api.Endpoint) => { name: string, detail: string }} */
  const place = (name, { context, server } = {}) => ({ name, detail: [context, server].filter(Boolean).join(" at ") });
  const backup = operation.summary?.archive ?? location?.url ?? location?.directory;
  const from = source ? place(source, operation.source) : backup && place(backup);
  const to = target ? place(target, operation.target) : place((source && backup) ?? "no target");
  return from ? [from, to] : [to];
}

/** @param {Api.Operation} operation */
export function route(operation) {
  const places = placesOf(operation).map(({ name, detail }, at) =>
    h(
      "span",
      { class: "place" },
      at > 0 && [icon("arrow"), h("span", { class: "unseen" }, " to ")],
      h("code", {}, name),
      detail && h("span", { class: "minor" }, ` ${detail}`),
    ),
  );
  return h("span", { class: "route" }, places);
}

/** @param {Api.Operation} operation */
export const labelsOf = ({ labels = {} }) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

/** @param {Api.Operation} operation */
export function labels(operation) {
  const all = labelsOf(operation).map((label) => h("code", {}, label));
  return all.length > 0 && h("span", { class: "labels" }, all);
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
