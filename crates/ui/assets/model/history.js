// An operation as its events have told it so far.

import { isRoutine, keyOf, requestOf } from "./operation.js";

const EVENTS_KEPT = 200;
const FINDINGS_KEPT = 2000;
const AFTER_COMMIT = ["PHASE_DELETE", "PHASE_COMPARE", "PHASE_RESUME", "PHASE_WAIT"];
/** A recovery first waits for its providers. */
const AFTER_RECOVERY_COMMIT = ["PHASE_COMPARE", "PHASE_RESUME"];
const ARRIVALS = ["OUTCOME_CREATED", "OUTCOME_ADOPTED", "OUTCOME_UPDATED", "OUTCOME_SAVED"];

/** @typedef {{ onSource?: boolean, onTarget?: boolean }} Whereabouts */

export class History {
  /** The number of the last event, after which a new watch carries on. */
  sequence = 0;
  /** How many events have come. */
  received = 0;
  /** How often a summary has come in place of events. */
  gaps = 0;
  /** What it is waiting for, if it is. */
  waiting = "";
  /** @type {Api.Event[]} The latest events, oldest first. */
  recent = [];
  /** @type {Map<string, Whereabouts>} What the events since the last gap say of each object. */
  whereabouts = new Map();
  /** @type {Map<string, Api.ClusterPause>} */
  pauses = new Map();

  /** @param {Api.Operation} operation It may be ahead of the events. */
  constructor(operation) {
    this.operation = operation;
  }

  /** @param {Api.Event} event */
  add(event) {
    const sequence = Number(event.sequence ?? 0);
    const whole = event.snapshot ?? event.ended;
    const isNews = sequence > Number(this.operation.sequence ?? 0);
    if (whole && (isNews || event.ended)) this.operation = whole;
    else if (isNews) this.#advance(event);
    if (sequence <= this.sequence) return;

    if (event.snapshot || sequence > this.sequence + 1) {
      this.gaps += 1;
      this.whereabouts.clear();
    }
    this.sequence = sequence;
    this.received += 1;
    this.waiting = event.waiting ?? (event.finding ? this.waiting : "");
    if (event.finding && isRoutine(event.finding)) return;
    if (this.recent.push(event) > EVENTS_KEPT) this.recent.shift();
    if (event.pause) this.pauses.set(keyOf(event.pause.cluster), event.pause);
    if (event.object) this.#locate(event.object.object, event.object.outcome);
  }

  /** @param {Api.Event} event */
  #advance({ sequence, time, progress, phase, wave, finding }) {
    const operation = Object.assign(this.operation, { sequence, progress, updateTime: time, state: "STATE_RUNNING" });
    operation.moverIsDead = false;
    if (phase) (operation.timeline ??= []).push({ phase, wave: progress?.wave, time });
    // A change of providers waits before its commit, and commits cert-manager on its own.
    const commits = !operation.providers && !requestOf(operation).validateOnly;
    const afterCommit = operation.restore?.recovery ? AFTER_RECOVERY_COMMIT : AFTER_COMMIT;
    if (phase && commits && afterCommit.includes(phase)) operation.committed = true;
    if (wave) operation.committed = false;
    if (finding && (operation.findings ??= []).length < FINDINGS_KEPT) operation.findings.push(finding);
  }

  /** @type {(ref: Api.Ref, outcome: string) => void} */
  #locate(ref, outcome) {
    const known = this.whereabouts.get(keyOf(ref)) ?? {};
    if (ARRIVALS.includes(outcome)) known.onTarget = true;
    else if (outcome === "OUTCOME_REMOVED") known.onTarget = false;
    else if (outcome === "OUTCOME_DELETED") known.onSource = false;
    else return;
    this.whereabouts.set(keyOf(ref), known);
  }
}
