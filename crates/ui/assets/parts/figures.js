// The headline figures of an operation.

import { h } from "../dom.js";
import { count, duration, number } from "../format.js";
import {
  clustersOf,
  committedWavesOf,
  endOf,
  findingsOf,
  heldOf,
  isAlive,
  isFinished,
  isLockless,
  requestOf,
  taskOf,
} from "../model/operation.js";
import { tally } from "./findings.js";
import { figure } from "./frame.js";
import { phaseMeter, phaseName } from "./summary.js";

const ARRIVED = { move: "copied or moved", backup: "saved", restore: "restored", change: "" };

/**
 * @param {Api.Operation} operation
 * @param {import("../model/times.js").Pause[]} pauses
 * @param {import("../model/objects.js").Mark[]} marks
 */
export function figures(operation, pauses, marks) {
  const findings = findingsOf(operation);
  const held = heldOf(operation).length;
  const { summary, committed, progress: { wave, waves } = {} } = operation;
  const clusters = clustersOf(operation).length || summary?.clusters;
  const [paused, unsure, resumed] = ["paused", "unsure", "over"].map(
    (state) => pauses.filter((it) => it.state === state).length,
  );
  const elapsed = endOf(operation, Date.now()) - Date.parse(operation.createTime);
  const longest = pauses.reduce((most, { ms = 0 }) => Math.max(most, ms), 0);
  return h(
    "dl",
    { class: "figures" },
    figure(
      isAlive(operation) ? "Phase" : "Last phase",
      phaseName(operation),
      phaseMeter(operation) ?? commit(operation),
    ),
    figure("Objects", ...objects(operation, marks)),
    !operation.providers &&
      figure(
        "Clusters",
        clusters ? number(clusters) : "–",
        (paused > 0 && `${number(paused)} paused now`) ||
          (held > 0 && `${number(held)} held`) ||
          (unsure > 0 && `${number(unsure)} may be paused`) ||
          (pauses.length > 0 && `${number(resumed)} resumed`),
      ),
    waves !== undefined && figure("Wave", `${wave} of ${waves}`, `This wave is ${committed ? "" : "not "}committed`),
    figure("Time", duration(elapsed), longest > 0 && `Longest pause ${duration(longest)}`),
    figure("Findings", number(findings.length), tally(findings)),
  );
}

/** @param {Api.Operation} operation */
function commit(operation) {
  if (requestOf(operation).validateOnly) return "Nothing is written";
  if (isLockless(operation)) return "Nothing is paused";
  if (operation.progress?.waves) return `${count(committedWavesOf(operation), "wave")} committed`;
  return operation.committed ? "Committed" : "Not committed";
}

/**
 * The headline counts the marks, so that it agrees with the graph's legend. Without a graph, the summary serves.
 * @type {(operation: Api.Operation, marks: string[]) => [string, string]}
 */
function objects(operation, marks) {
  const { summary } = operation;
  const isDry = requestOf(operation).validateOnly;
  const covered = marks.filter((mark) => mark !== "left").length;
  if (covered === 0) return summary ? [number(summary.objects), countsOf(summary, operation)] : ["–", ""];
  if (isDry) return [number(covered), summary ? countsOf(summary, operation) : ""];

  const arrived = marks.filter((mark) => ["onBoth", "moved", "copied"].includes(mark)).length;
  const isWhole = summary && isFinished(operation) && arrived === covered;
  return [number(covered), isWhole ? countsOf(summary, operation) : `${number(arrived)} ${ARRIVED[taskOf(operation)]}`];
}

/** @type {(summary: Api.Summary, operation: Api.Operation) => string} */
function countsOf({ created = 0, adopted = 0, deleted = 0 }, operation) {
  const task = taskOf(operation);
  const parts = [
    `${number(created)} ${task === "backup" ? "saved" : "created"}`,
    adopted > 0 && `${number(adopted)} adopted`,
    ["move", "change"].includes(task) && `${number(deleted)} deleted`,
  ];
  return `${requestOf(operation).validateOnly ? "Would be " : ""}${parts.filter(Boolean).join(", ")}`;
}
