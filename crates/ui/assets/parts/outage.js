// Says whether the page still gets answers, and what to do if it does not.

import { h } from "../dom.js";
import { clock } from "../format.js";
import { badge } from "./badge.js";
import { notice } from "./states.js";

/** @typedef {typeof import("../connection.js").connection} Connection */

/** @param {Connection} connection */
export function connectionBadge({ state, silentServices }) {
  if (state === "Disconnected") return badge("bad", "cross", "Disconnected");
  if (state === "Locked") return badge("warn", "lock", "Locked");
  if (silentServices.size > 0) return badge("bad", "cross", `No answer from ${[...silentServices].join(", ")}`);
  return state && badge("plain", "eye", "Connected, read-only");
}

/** @param {Connection} connection */
export function outageNotice({ state, lastAnswer }) {
  const age = lastAnswer !== undefined && `Nothing here is newer than ${clock(lastAnswer)}. `;
  const program = h("code", {}, "ferry ui");
  if (state === "Locked") {
    const advice = ["Open the whole link that ", program, " printed. Each run has a new one."];
    return notice("warn", "lock", "This page is locked", age, advice);
  }
  const advice = ["If ", program, " has stopped, start it again and open its new link. Otherwise the page reconnects."];
  return state === "Disconnected" && notice("bad", "cross", "Ferry does not answer", age, advice);
}
