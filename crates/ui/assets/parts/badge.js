// A state, told by an icon and a word as well as by its colour.

import { h } from "../dom.js";
import { icon } from "./icon.js";

/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */
/** @typedef {[Tone, import("./icon.js").Icon, string]} Look */

/** @param {Look} look */
export const badge = (...[tone, name, text]) => h("span", { class: `badge ${tone}` }, icon(name), text);

/** @type {(looks: Record<string, Look>, value?: string) => Look} */
export const lookFor = (looks, value = "") => looks[value] ?? ["plain", "info", "Unknown"];

/** @type {(looks: Record<string, Look>, value?: string) => HTMLElement} */
export const badgeFor = (looks, value) => badge(...lookFor(looks, value));
