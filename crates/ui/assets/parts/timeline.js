// The phases of an operation on an axis of time: a row for each phase, and a bar for each time it ran.

import { h } from "../dom.js";
import { duration, word } from "../format.js";
import { endOf, isAlive } from "../model/operation.js";
import { phasesOf, spansOf } from "../model/times.js";
import { panel } from "./frame.js";
import { icon } from "./icon.js";

/** @import { Span } from "../model/times.js" */

/** @type {(operation: Api.Operation, waiting: string) => HTMLElement} */
export function timelinePanel(operation, waiting) {
  const now = Date.now();
  const spans = spansOf(operation, now);
  const [start, end] = [spans[0]?.start ?? now, endOf(operation, now)];
  /** @type {(from: number, to: number) => string} */
  const place = (from, to) => {
    const [left, width] = [from - start, to - from].map((ms) => ((100 * ms) / Math.max(1, end - start)).toFixed(2));
    return `left: ${left}%; width: ${width}%`;
  };

  const rows = phasesOf(operation).map((phase) => {
    const own = spans.filter((span) => span.phase === phase);
    return row(phase, own, operation, place);
  });
  const waves = [...Map.groupBy(spans, (span) => span.wave)].filter(([wave]) => wave > 0);
  const bands = waves.map(([wave, own]) =>
    h("span", { class: "band", style: place(own[0].start, own[own.length - 1].end) }, `Wave ${wave}`),
  );
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", {}, share ? duration(share * (end - start)) : "0"));
  return panel(
    "Timeline",
    waiting && isAlive(operation) && `Waiting for ${waiting}`,
    h(
      "div",
      { class: "timeline" },
      bands.length > 0 && h("div", { class: "bands", "data-key": "bands", "aria-hidden": "true" }, bands),
      h("ol", { "data-key": "phases" }, rows),
      spans.length > 0 && h("div", { class: "axis", "aria-hidden": "true" }, ticks),
    ),
  );
}

/** @type {(phase: string, spans: Span[], operation: Api.Operation, place: (from: number, to: number) => string) => HTMLElement} */
function row(phase, spans, operation, place) {
  const isCurrent = isAlive(operation) && operation.progress?.phase === phase;
  const bars = spans.map(({ start, end }, at) =>
    h("span", { class: isCurrent && at === spans.length - 1 ? "bar live" : "bar", style: place(start, end) }),
  );
  const total = spans.reduce((sum, { start, end }) => sum + end - start, 0);
  return h(
    "li",
    {
      "data-key": phase,
      "data-phase": phase,
      class: spans.length > 0 ? "" : "ahead",
      "aria-current": isCurrent && "step",
    },
    h("span", { class: "phase" }, word(phase, "PHASE"), isCurrent && icon("spinner")),
    h("span", { class: "track" }, bars),
    h("span", { class: "took" }, spans.length > 0 ? duration(total) : "–"),
  );
}
