// How long each Cluster has gone without a manager.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { keyOf } from "../model/operation.js";
import { badgeFor } from "./badge.js";
import { panel, scroller } from "./frame.js";

/** @import { Pause } from "../model/times.js" */

/** @type {Record<Pause["state"], import("./badge.js").Look>} In the order of the list. */
const LOOKS = {
  paused: ["warn", "pause", "Paused"],
  unsure: ["bad", "warning", "May be paused"],
  kept: ["warn", "lock", "Stays paused"],
  over: ["good", "check", "Resumed"],
  ahead: ["plain", "clock", "Not yet"],
  never: ["plain", "ban", "Not paused"],
};

/** @param {Pause} pause */
export const pauseBadge = (pause) => badgeFor(LOOKS, pause.state);

/** @type {(pauses: Pause[], pager: import("./frame.js").Pager) => HTMLElement} */
export function pausesPanel(pauses, pager) {
  const order = Object.keys(LOOKS);
  const sorted = pauses.toSorted((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  const hasWaves = pauses.some((pause) => pause.wave > 1);
  const hasNamespaces = pauses.some((pause) => pause.cluster.namespace !== pauses[0].cluster.namespace);
  const rows = pager.shown(sorted).map((pause) => {
    const { cluster, wave, state, ms, exact } = pause;
    const name = hasNamespaces ? `${cluster.namespace}/${cluster.name}` : cluster.name;
    return h(
      "li",
      { "data-key": keyOf(cluster) },
      h("span", { class: "name" }, name, hasWaves && h("span", { class: "minor" }, ` wave ${wave}`)),
      pauseBadge(pause),
      h("span", { class: "took" }, ms !== undefined && `${state === "over" && !exact ? "≈ " : ""}${duration(ms)}`),
    );
  });
  const list = scroller("Pauses", h("ul", { class: "pauses" }, rows), pager.button(sorted));
  return panel(
    "Pauses",
    "Time without a manager",
    rows.length > 0 ? list : h("p", { class: "blank" }, "No Cluster has been paused."),
  );
}
