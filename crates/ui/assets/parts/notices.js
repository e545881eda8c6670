// What an operation needs its user to know or to do.

import { h } from "../dom.js";
import { count, duration, nameOf } from "../format.js";
import { commandFor, lackingFlags } from "../model/commands.js";
import { heldOf, isAlive, isFinished, nounOf, wavesMovedOf } from "../model/operation.js";
import { notice } from "./states.js";

/** @import { Child } from "../dom.js" */

/** @typedef {(purpose: string, verb: "resume" | "cancel") => Child} Advise */

const LONG_SILENCE_MS = 60_000;
const NAMES_SHOWN = 10;

/** @type {(operation: Api.Operation, session: Api.Session) => Child} */
export function notices(operation, session) {
  const { state, updateTime, summary: { leftovers, notReady } = {} } = operation;
  const silence = isAlive(operation) ? Date.now() - Date.parse(updateTime) : 0;
  /** @type {Advise} */
  const advise = (purpose, verb) => advice(purpose, verb, operation, session);
  return [
    heldOf(operation).length > 0 ? heldClusters(operation, advise) : failure(operation, advise),
    wavesMovedOf(operation) > 0 && movedWaves(operation),
    state === "STATE_HELD" &&
      notice(
        "warn",
        "pause",
        "The target is paused, as was asked",
        advise("To go on", "resume"),
        operation.restore && !operation.committed && advise("To remove the copies", "cancel"),
      ),
    operation.moverIsDead && deadMover(operation, advise),
    silence > LONG_SILENCE_MS &&
      notice(
        "warn",
        "clock",
        `No news for ${duration(silence)}`,
        advise("It may be waiting. If its mover has died", "resume"),
      ),
    leftovers && notice("warn", "warning", `${count(leftovers.length, "object")} left on the source`, names(leftovers)),
    notReady && notice("warn", "warning", `${count(notReady.length, "Cluster")} not ready in time`, names(notReady)),
  ];
}

/** @type {(operation: Api.Operation, advise: Advise) => HTMLElement | undefined} */
function failure(operation, advise) {
  if (!operation.failure) return undefined;
  const { failure, providers, committed, progress: { wave, waves } = {} } = operation;
  const isStopped = operation.state === "STATE_STOPPED";
  const where = waves ? ` in wave ${wave} of ${waves}` : "";
  return notice(
    "bad",
    "warning",
    `The ${nounOf(operation)} has ${isStopped ? "stopped halfway" : "failed"}${where}`,
    line(failure.message),
    failure.remedy && line(`What to do: ${failure.remedy}`),
    isStopped && advise("Once the cause is mended", "resume"),
    isStopped && providers && !committed && advise("To undo it", "cancel"),
  );
}

/** @param {Api.Operation} operation */
function movedWaves(operation) {
  const { waves = [], move } = operation;
  const moved = wavesMovedOf(operation);
  const all = operation.progress?.waves;
  /** @param {Api.Wave[]} some */
  const clustersIn = (some) => names(some.flatMap((wave) => wave.clusters ?? []));
  const again = `To go on, run the same command again${move?.requestId ? ", with a new --request-id" : ""}.`;
  const next =
    operation.failure?.reason === "NOTHING_TO_FINISH"
      ? "The rest were only on the lost source. Restore them from a backup."
      : `${again} It carries on with the rest.`;
  return notice(
    "warn",
    "info",
    moved === 1 ? `Wave 1 of ${all} stays moved` : `Waves 1 to ${moved} of ${all} stay moved`,
    waves.length > 0 && line(`Moved: ${clustersIn(waves.slice(0, moved))}`),
    waves.length > moved &&
      line(`${isFinished(operation) ? "Not moved" : "Not finished"}: ${clustersIn(waves.slice(moved))}`),
    isFinished(operation) && line(next),
  );
}

/** @type {(operation: Api.Operation, advise: Advise) => HTMLElement} */
function heldClusters(operation, advise) {
  const clusters = heldOf(operation);
  const title = `${count(clusters.length, "Cluster")} held, and still paused`;
  return notice(
    "bad",
    "pause",
    title,
    line(names(clusters)),
    advise("The verdicts say why. To compare again", "resume"),
  );
}

/** @type {(operation: Api.Operation, advise: Advise) => HTMLElement} */
function deadMover({ backup, pausedClusters }, advise) {
  const title = `Its mover has died${pausedClusters ? `, with ${count(pausedClusters, "Cluster")} paused` : ""}`;
  const next = backup ? advise("To lift its pauses", "cancel") : advise("To finish it", "resume");
  return notice("bad", "warning", title, next);
}

/** @type {(purpose: string, verb: "resume" | "cancel", operation: Api.Operation, session: Api.Session) => Child} */
function advice(purpose, verb, operation, session) {
  const lacking = verb === "resume" ? lackingFlags(operation, session) : [];
  const command = h("code", {}, commandFor(verb, operation, session.command));
  return [
    line(`${purpose}, run:`),
    h("span", { class: "command" }, command, h("button", { type: "button", click: copyCommand }, "Copy")),
    lacking.length > 0 && line(`This view does not have all that the command needs. Add ${lacking.join(", and ")}.`),
  ];
}

/**
 * A button keeps its first listener, so the command is read from the page. The selection shows what was copied.
 * @param {Event} event
 */
function copyCommand({ currentTarget }) {
  const command = /** @type {Element} */ (/** @type {Element} */ (currentTarget).previousElementSibling);
  getSelection()?.selectAllChildren(command);
  navigator.clipboard.writeText(command.textContent).catch(() => {});
}

/** @param {string} [text] */
const line = (text) => h("span", { class: "line" }, text);

/** @param {Api.Ref[]} refs */
function names(refs) {
  const more = refs.length > NAMES_SHOWN ? `, and ${refs.length - NAMES_SHOWN} more` : "";
  return refs.slice(0, NAMES_SHOWN).map(nameOf).join(", ") + more;
}
