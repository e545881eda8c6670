// Blockers and warnings, each with its remedy.

import { h } from "../dom.js";
import { count, nameOf } from "../format.js";
import { blocks } from "../model/operation.js";
import { badge } from "./badge.js";
import { panel } from "./frame.js";

/**
 * An API server warns of much that is harmless, so its warnings come last.
 * @param {Api.Finding} finding
 */
const rank = (finding) => (blocks(finding) ? 0 : finding.reason === "API_WARNING" ? 2 : 1);

/** @param {Api.Finding[]} findings */
export function tally(findings) {
  const blockers = findings.filter(blocks).length;
  return `${count(blockers, "blocker")}, ${count(findings.length - blockers, "warning")}`;
}

/** @type {(findings: Api.Finding[], pager: import("./frame.js").Pager) => HTMLElement | false} */
export function findingsPanel(findings, pager) {
  const sorted = findings.toSorted((a, b) => rank(a) - rank(b));
  const list = h("ul", { class: "findings" }, pager.shown(sorted).map(row));
  return findings.length > 0 && panel("Findings", tally(findings), list, pager.button(sorted));
}

/** @param {Api.Finding} finding */
function row(finding) {
  const { object, message = "", remedy, reason } = finding;
  const words = h(
    "div",
    {},
    h("p", {}, object ? [h("strong", {}, nameOf(object)), `: ${message}`] : message),
    remedy && h("p", { class: "minor" }, `What to do: ${remedy}`),
  );
  const severity = blocks(finding) ? badge("bad", "ban", "Blocker") : badge("warn", "warning", "Warning");
  return h("li", {}, severity, words, h("code", { class: "minor" }, reason));
}
