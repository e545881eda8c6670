// What an operation needs its user to know or to do.

import { h } from "../dom.js";
import { count, duration, nameOf } from "../format.js";
import { heldOf, isAlive, nounOf } from "../model/operation.js";
import { notice } from "./states.js";

const LONG_SILENCE_MS = 60_000;
const NAMES_SHOWN = 10;

/** @param {Api.Operation} operation */
export function notices(operation) {
  const { state, updateTime, summary: { leftovers, notReady } = {} } = operation;
  const silence = isAlive(operation) ? Date.now() - Date.parse(updateTime) : 0;
  const resume = command("resume", operation);
  return [
    heldOf(operation).length > 0 ? held(operation) : failure(operation),
    state === "STATE_HELD" &&
      notice(
        "warn",
        "pause",
        "The target is paused, as was asked",
        "To go on, run ",
        resume,
        operation.restore && !operation.committed && ["; to remove the copies, run ", command("cancel", operation)],
      ),
    operation.moverIsDead && deadMover(operation),
    silence > LONG_SILENCE_MS &&
      notice(
        "warn",
        "clock",
        `No news for ${duration(silence)}`,
        "It may be waiting. If its mover has died, run ",
        resume,
      ),
    leftovers &&
      notice("warn", "warning", `${count(leftovers.length, "object")} still on the source`, names(leftovers)),
    notReady && notice("warn", "warning", `${count(notReady.length, "Cluster")} not ready in time`, names(notReady)),
  ];
}

/** @param {Api.Operation} operation */
function failure(operation) {
  if (!operation.failure) return undefined;
  const { message, remedy } = operation.failure;
  const verdict = `The ${nounOf(operation)} has ${operation.state === "STATE_STOPPED" ? "stopped halfway" : "failed"}`;
  return notice("bad", "warning", verdict, message, remedy && [h("br"), `What to do: ${remedy}`]);
}

/** @param {Api.Operation} operation */
function held(operation) {
  const clusters = heldOf(operation);
  const advice = ["The blockers say why. To compare again, run ", command("resume", operation)];
  return notice(
    "bad",
    "pause",
    `${count(clusters.length, "Cluster")} held, and still paused`,
    names(clusters),
    h("br"),
    advice,
  );
}

/** @param {Api.Operation} operation */
function deadMover(operation) {
  const { backup, pausedClusters } = operation;
  const title = `Its mover has died${pausedClusters ? `, with ${count(pausedClusters, "Cluster")} paused` : ""}`;
  const advice = backup
    ? ["To lift its pauses, run ", command("cancel", operation)]
    : ["To finish it, run ", command("resume", operation)];
  return notice("bad", "warning", title, advice);
}

/** @type {(verb: string, operation: Api.Operation) => HTMLElement} */
const command = (verb, { id }) => h("code", {}, `ferry operations ${verb} ${id}`);

/** @param {Api.Ref[]} refs */
const names = (refs) => refs.slice(0, NAMES_SHOWN).map(nameOf).join(", ") + (refs.length > NAMES_SHOWN ? ", …" : "");
