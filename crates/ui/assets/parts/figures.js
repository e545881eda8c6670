// The headline figures of an operation.

import { h } from "../dom.js";
import { duration, number } from "../format.js";
import { clustersOf, endOf, isAlive, isLockless, isRunning, requestOf, taskOf } from "../model/operation.js";
import { tally } from "./findings.js";
import { figure } from "./frame.js";
import { phaseMeter, phaseName } from "./summary.js";

/**
 * @param {Api.Operation} operation
 * @param {import("../model/times.js").Pause[]} pauses
 * @param {import("../model/objects.js").Mark[]} marks
 */
export function figures(operation, pauses, marks) {
  const { summary, findings = [], progress: { wave, waves } = {} } = operation;
  const clusters = clustersOf(operation).length || summary?.clusters;
  const [paused, held, unsure, resumed] = ["paused", "held", "unsure", "over"].map(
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
    waves !== undefined && figure("Wave", `${wave} of ${waves}`, commit(operation)),
    figure("Time", duration(elapsed), longest > 0 && `Longest pause ${duration(longest)}`),
    figure("Findings", number(findings.length), tally(findings)),
  );
}

/** @param {Api.Operation} operation */
function commit(operation) {
  if (requestOf(operation).validateOnly) return "Nothing is written";
  if (isLockless(operation)) return "Nothing is paused";
  return operation.committed ? "Committed" : "Not committed";
}

/** @type {(operation: Api.Operation, marks: string[]) => [string, string]} */
function objects(operation, marks) {
  const [{ summary }, task] = [operation, taskOf(operation)];
  if (summary && !isRunning(operation)) {
    const { objects, created = 0, adopted = 0, deleted = 0 } = summary;
    const parts = [
      `${number(created)} ${task === "backup" ? "saved" : "created"}`,
      adopted > 0 && `${number(adopted)} adopted`,
      ["move", "change"].includes(task) && `${number(deleted)} deleted`,
    ];
    return [
      number(objects),
      `${requestOf(operation).validateOnly ? "Would be " : ""}${parts.filter(Boolean).join(", ")}`,
    ];
  }
  const covered = marks.filter((mark) => mark !== "left").length;
  const arrived = marks.filter((mark) => ["onBoth", "moved", "copied"].includes(mark)).length;
  if (covered === 0) return ["–", ""];
  return [number(covered), `${number(arrived)} ${task === "backup" ? "saved" : "on the target"}`];
}
