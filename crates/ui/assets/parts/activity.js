// The latest events of an operation, newest first.

import { h } from "../dom.js";
import { clock, count, duration, nameOf, number, word } from "../format.js";
import { panel, scroller } from "./frame.js";

/** @param {import("../model/history.js").History} history */
export function activityPanel({ recent, received, gaps }) {
  const rows = recent.toReversed().map((event) => {
    const [what, detail] = describe(event);
    return h(
      "li",
      { "data-key": event.sequence },
      h("time", {}, clock(event.time)),
      h("strong", {}, what),
      h("span", {}, detail),
    );
  });
  const extent =
    gaps > 0 ? "Includes summaries from the operation's record" : `${count(received, "event")}, none missed`;
  return panel("Activity", extent, scroller("Events", h("ol", { class: "activity" }, rows)));
}

/** @type {(event: Api.Event) => [string, string]} */
function describe({ object, phase, finding, waiting, wave, pause, ended, progress = {} }) {
  if (object) return [word(object.outcome, "OUTCOME"), [nameOf(object.object), ...(object.changes ?? [])].join("; ")];
  if (phase) return ["Phase", word(phase, "PHASE")];
  if (finding)
    return [
      word(finding.severity, "SEVERITY"),
      [finding.object && nameOf(finding.object), finding.message].filter(Boolean).join(": "),
    ];
  if (waiting) return ["Waiting", `for ${waiting}`];
  if (wave) return ["Wave", `${wave.number} of ${wave.count}, with ${count(wave.clusters?.length ?? 0, "Cluster")}`];
  if (pause) return ["Resumed", `${nameOf(pause.cluster)} after ${duration(1000 * parseFloat(pause.duration))}`];
  if (ended) return ["Ended", word(ended.state, "STATE")];
  const counts = progress.total ? `, ${number(progress.done)} of ${number(progress.total)}` : "";
  return ["Summary", progress.phase ? word(progress.phase, "PHASE") + counts : "Starting"];
}
