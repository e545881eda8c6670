// How long the phases and the pauses of an operation took, from its timeline.

import { endOf, isAlive, isFinished, isLockless, keyOf, requestOf, taskOf } from "./operation.js";

/** @typedef {{ phase: string, wave: number, start: number, end: number }} Span */

/**
 * "unsure" is for a stopped operation, or a dead mover's, which may or may not have lifted the pause.
 * @typedef {object} Pause
 * @property {Api.Ref} cluster
 * @property {number} wave
 * @property {"ahead" | "never" | "paused" | "unsure" | "over" | "kept"} state
 * @property {number} [ms]
 * @property {boolean} [exact] Whether the mover measured it.
 */

const ORDER = "CHECK LOCK APPLY PAUSE SETTLE COPY VERIFY COMMIT DELETE COMPARE RESUME WAIT UNDO".split(" ");
const ORDER_OF_PROVIDERS = ["CHECK", "LOCK", "APPLY", "WAIT", "COMMIT", "DELETE", "UNDO"];
const EXPECTED = {
  move: ["CHECK", "LOCK", "PAUSE", "SETTLE", "COPY", "VERIFY", "COMMIT", "DELETE", "RESUME"],
  backup: ["CHECK", "LOCK", "PAUSE", "SETTLE", "COPY", "RESUME"],
  restore: ["CHECK", "LOCK", "COPY", "VERIFY", "COMMIT", "RESUME"],
  change: ["CHECK", "LOCK", "COMMIT"],
};

/**
 * The phases that it has been through, and those that every such operation has.
 * @type {(operation: Api.Operation) => string[]}
 */
export function phasesOf(operation) {
  const { validateOnly, compare } = requestOf(operation);
  const ofTask = validateOnly ? ["CHECK"] : isLockless(operation) ? ["CHECK", "COPY"] : EXPECTED[taskOf(operation)];
  const expected = compare ? [...ofTask, "COMPARE"] : ofTask;
  const seen = new Set(operation.timeline?.map(({ phase }) => phase));
  const order = operation.providers ? ORDER_OF_PROVIDERS : ORDER;
  return order.filter((name) => expected.includes(name) || seen.has(`PHASE_${name}`)).map((name) => `PHASE_${name}`);
}

/** @type {(operation: Api.Operation, now: number) => Span[]} */
export function spansOf(operation, now) {
  return (operation.timeline ?? []).flatMap(({ phase, wave = 0, time }, at, all) => {
    const end = all[at + 1] ? Date.parse(all[at + 1].time) : endOf(operation, now);
    return phase ? [{ phase, wave, start: Date.parse(time), end }] : [];
  });
}

/**
 * Whether it is of a sort that pauses running Clusters.
 * @param {Api.Operation} operation
 */
export const mayPause = (operation) =>
  ["move", "backup"].includes(taskOf(operation)) && !isLockless(operation) && !requestOf(operation).validateOnly;

/**
 * @param {Api.Operation} operation
 * @param {Map<string, Api.ClusterPause>} reported The pauses that events have told of.
 * @param {number} now
 * @returns {Pause[]}
 */
export function pausesOf(operation, reported, now) {
  if (!mayPause(operation)) return [];
  const measured = new Map([...reported, ...(operation.summary?.pauses ?? []).map(withKey)]);
  const findings = (operation.findings ?? []).filter((finding) => finding.reason === "STAYS_PAUSED");
  const kept = new Set(findings.map(({ object }) => object && keyOf(object)));
  const waves = operation.waves ?? [{ number: 1, count: 1, clusters: [...measured.values()].map((it) => it.cluster) }];
  return waves.flatMap(({ number, count, clusters = [] }) => {
    const estimate = estimateOf(operation, count > 1 ? number : 0, now);
    return clusters.map((cluster) => {
      const [known, pause] = [measured.get(keyOf(cluster)), { cluster, wave: number }];
      if (known) return { ...pause, state: "over", ms: 1000 * parseFloat(known.duration), exact: true };
      return kept.has(keyOf(cluster)) ? { ...pause, state: "kept" } : { ...pause, ...estimate };
    });
  });
}

/** @type {(pause: Api.ClusterPause) => [string, Api.ClusterPause]} */
const withKey = (pause) => [keyOf(pause.cluster), pause];

/**
 * A wave's pause lasts from its Lock until it waits for readiness, the next wave begins, or the operation finishes.
 * @type {(operation: Api.Operation, wave: number, now: number) => Pick<Pause, "state" | "ms">}
 */
function estimateOf(operation, wave, now) {
  const timeline = operation.timeline ?? [];
  const lock = timeline.findIndex((entry) => (entry.wave ?? 0) === wave && entry.phase === "PHASE_LOCK");
  if (lock < 0) {
    const isPast = wave < (operation.progress?.wave ?? 0);
    return { state: isPast ? "over" : isFinished(operation) ? "never" : "ahead" };
  }
  const start = Date.parse(timeline[lock].time);
  const after = timeline.slice(lock).find((entry) => (entry.wave ?? 0) !== wave || entry.phase === "PHASE_WAIT");
  if (after || isFinished(operation)) {
    return { state: "over", ms: Date.parse(after?.time ?? operation.updateTime) - start };
  }
  const isSure = isAlive(operation) || operation.state === "STATE_HELD";
  return { state: isSure ? "paused" : "unsure", ms: Math.max(now, endOf(operation, now)) - start };
}
