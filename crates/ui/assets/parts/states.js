// What stands in for content that is loading, absent or out of reach.

import { CallError } from "../api.js";
import { h, patch } from "../dom.js";
import { capital } from "../format.js";
import { repeat } from "../repeat.js";
import { icon } from "./icon.js";

/** @import { Child } from "../dom.js" */
/** @import { Tone } from "./badge.js" */
/** @import { Icon } from "./icon.js" */

/** @type {Record<string, [tone: Tone, icon: Icon, title: string, advice?: string]>} */
const ERRORS = {
  NO_ANSWER: [
    "bad",
    "cross",
    "The service does not answer",
    "Check that it runs, and its address. The page tries again.",
  ],
  NO_SERVICE: ["plain", "info", "Not set up"],
  NotFound: ["plain", "info", "Not found"],
  PermissionDenied: ["warn", "lock", "Not allowed"],
  Unauthenticated: ["warn", "lock", "The service does not accept these credentials"],
};

/** @type {(tone: Tone, name: Icon, title: string, ...text: Child[]) => HTMLElement} */
function state(tone, name, title, ...text) {
  return h("div", { class: `state ${tone}`, role: "status" }, icon(name), h("h2", {}, title), h("p", {}, ...text));
}

/** @type {(tone: Tone, name: Icon, title: string, ...text: Child[]) => HTMLElement} */
export function notice(tone, name, title, ...text) {
  const words = h("div", {}, h("strong", {}, title), h("p", {}, ...text));
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, icon(name), words);
}

/** @type {(title: string, ...text: Child[]) => HTMLElement} */
export const loading = (title, ...text) => state("plain", "spinner", title, ...text);

/** @type {(title: string, ...text: Child[]) => HTMLElement} */
export const empty = (title, ...text) => state("plain", "box", title, ...text);

/**
 * Whether `ferry ui` itself is out of reach. The top of the page tells of that, so no view does.
 * @param {Error} error
 */
export const isOutage = (error) => error instanceof CallError && ["Disconnected", "Locked"].includes(error.code);

/**
 * An error in place of the content, or as a notice above content that may be out of date.
 * @type {(error: Error, isAboveContent?: boolean) => HTMLElement | undefined}
 */
export function failed(error, isAboveContent = false) {
  if (isOutage(error)) return undefined;
  const known = error instanceof CallError ? (ERRORS[error.reason ?? ""] ?? ERRORS[error.code]) : undefined;
  const [tone, name, title, advice] = known ?? ["bad", "warning", "This cannot be read at the moment"];
  return (isAboveContent ? notice : state)(tone, name, title, capital(error.message), advice && `. ${advice}`);
}

/**
 * An element that shows the latest answer to a question, and keeps it through an outage.
 * @template Answer
 * @param {AbortSignal} signal
 * @param {number} restMs
 * @param {() => Promise<Answer>} ask
 * @param {(answer: Answer) => Child} render
 */
export function polled(signal, restMs, ask, render) {
  const [trouble, content] = [h("div"), h("div", { class: "stack" }, loading("Loading"))];
  /** @type {{ answer: Answer } | undefined} */
  let latest;
  const draw = () => latest && patch(content, render(latest.answer));
  const poll = async () => {
    if (!document.hidden || !latest) {
      latest = { answer: await ask() };
      patch(trouble);
    }
    draw();
    return restMs;
  };
  repeat(signal, poll, (error) => {
    patch(latest ? trouble : content, failed(error, latest !== undefined));
    // An answer's ages go on rising without a new one.
    draw();
  });
  return { element: h("div", { class: "stack" }, trouble, content), draw };
}
