// Line icons. Each goes with words, so screen readers skip them.

import { svg } from "../dom.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  ban: `${CIRCLE}M3.6 3.6l8.8 8.8`,
  box: "M8 1.75l5.5 3v6.5L8 14.25l-5.5-3v-6.5zM2.5 4.75L8 8l5.5-3.25M8 8v6.25",
  check: "M3 8.5l3.25 3.25L13 4.5",
  clock: `${CIRCLE}M8 4.75V8l2.25 1.5`,
  contrast: `${CIRCLE}v12.5M8 5h5.4M8 8h6.2M8 11h5.4`,
  cross: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4 9l4 4 4-4",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3",
  info: `${CIRCLE}M8 7.5V11M8 5v.01`,
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  spinner: "M8 2a6 6 0 1 1-6 6",
  up: "M8 13V3M4 7l4-4 4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
