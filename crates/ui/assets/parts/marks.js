// The marks of objects. The shape tells the fate, the filling tells the progress, and the colour repeats both.

import { svg } from "../dom.js";

/** @import { Mark } from "../model/objects.js" */
/** @import { Task } from "../model/operation.js" */

/** @typedef {Partial<Record<Mark, string>>} Legend The marks that can occur, with their words. */

/** @type {Record<Task, Legend>} While an operation is unfinished. */
export const LIVE_LEGENDS = {
  move: {
    toMove: "To move",
    onBoth: "On both",
    moved: "Moved",
    toCopy: "To copy",
    copied: "Copied",
    left: "Left behind",
  },
  backup: { toCopy: "To save", copied: "Saved", left: "Left behind" },
  restore: { toCopy: "To restore", copied: "Restored" },
  change: {},
};

/** @type {Record<Task, Legend>} Once nothing more will happen. */
export const FINAL_LEGENDS = {
  move: {
    moved: "Moved",
    copied: "Copied",
    onBoth: "Copied, but not deleted",
    toMove: "Not moved",
    toCopy: "Not copied",
    left: "Left behind",
  },
  backup: { copied: "Saved", toCopy: "Not saved" },
  restore: { copied: "Restored", toCopy: "Not restored" },
  change: {},
};

/**
 * For what would happen. One blocker stops the whole operation, so it changes the words for every object.
 * @type {(task: Task, isBlocked: boolean) => Legend}
 */
export function plannedLegend(task, isBlocked) {
  const proviso = isBlocked ? " once unblocked" : "";
  const copied = task === "backup" ? "saved" : task === "restore" ? "restored" : "copied";
  return {
    ...(isBlocked && { blocked: `Blocks the ${task}` }),
    ...(task === "move" && { toMove: `Would move${proviso}` }),
    toCopy: `Would be ${copied}${proviso}`,
    left: "Would be left behind",
  };
}

/** @typedef {(x: number, y: number, r: number) => string} Shape */

/** @type {Shape} */
const half = (x, y, r) => `M${x} ${y - r}a${r} ${r} 0 0 0 0 ${2 * r}`;
/** @type {Shape} */
const circle = (x, y, r) => `${half(x, y, r)}a${r} ${r} 0 0 0 0 ${-2 * r}z`;
/** @type {Shape} */
const diamond = (x, y, r) => `M${x} ${y - 1.25 * r}L${x + 1.25 * r} ${y} ${x} ${y + 1.25 * r} ${x - 1.25 * r} ${y}z`;
/** @type {Shape} */
const cross = (x, y, r) =>
  `M${x - 0.75 * r} ${y - 0.75 * r}l${1.5 * r} ${1.5 * r}m0 ${-1.5 * r}l${-1.5 * r} ${1.5 * r}`;

/** @type {Shape} */
const triangle = (x, y, r) => `M${x} ${y - 1.25 * r}L${x + 1.25 * r} ${y + r} ${x - 1.25 * r} ${y + r}z`;

/** @type {Record<Mark, Shape[]>} */
const SHAPES = {
  toMove: [circle],
  onBoth: [circle, half],
  moved: [circle],
  toCopy: [diamond],
  copied: [diamond],
  left: [cross],
  blocked: [triangle],
};

/**
 * All the objects of one mark share their paths, which keeps a large graph at few elements.
 * @type {(mark: Mark, places: [x: number, y: number, radius: number][]) => SVGElement}
 */
export function marksAt(mark, places) {
  const paths = SHAPES[mark].map((shape) => svg("path", { d: places.map((place) => shape(...place)).join("") }));
  return svg("g", { class: `mark ${mark}`, "data-key": mark }, paths);
}

/** @param {Mark} mark */
export function markIcon(mark) {
  const attributes = { class: "mark-icon", viewBox: "-8 -8 16 16", "stroke-width": 1.6, "aria-hidden": "true" };
  return svg("svg", attributes, marksAt(mark, [[0, 0, 5]]));
}
