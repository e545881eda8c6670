// Places the objects of a group in a disc of radius 100.

/** @import { Row } from "./groups.js" */

/** @typedef {{ points: [number, number][], radius: number, hasEdges: boolean }} Layout */

const RIM = 92;
/** Beyond this, the marks on the rim would be too small to tell apart. */
const MOST_LEAVES = 64;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** @type {(rows: Row[]) => Layout} */
export function layoutOf(rows) {
  const leaves = rows.map((row, at) => Number(rows[at + 1]?.parent !== at));
  const total = leaves.reduce((sum, leaf) => sum + leaf, 0);
  return total <= MOST_LEAVES && rows.length <= 4 * MOST_LEAVES ? tree(rows, leaves, total) : sunflower(rows.length);
}

/**
 * Owners inside and dependents outside. Each object has a sector as wide as its share of the leaves.
 * @type {(rows: Row[], leaves: number[], total: number) => Layout}
 */
function tree(rows, leaves, total) {
  const widths = [...leaves];
  for (let at = rows.length - 1; at >= 0; at--) {
    if (rows[at].parent >= 0) widths[rows[at].parent] += widths[at];
  }
  const offset = Number(rows.filter((row) => row.depth === 0).length > 1);
  const rings = Math.max(2, ...rows.map((row) => row.depth + offset));
  let passed = 0;
  const points = rows.map(({ depth }, at) => {
    const angle = (2 * Math.PI * (passed + widths[at] / 2)) / total;
    passed += leaves[at];
    // The first ring is the most crowded, so it gets more than its share of the radius.
    return polar(RIM * ((depth + offset) / rings) ** 0.6, angle);
  });
  return { points, radius: Math.max(2.6, Math.min(5.5, 30 / Math.sqrt(rows.length))), hasEdges: true };
}

/**
 * Fills the disc evenly, whatever the number.
 * @type {(length: number) => Layout}
 */
function sunflower(length) {
  const step = RIM / Math.sqrt(length);
  const points = Array.from({ length }, (_, at) => polar(step * Math.sqrt(at && at + 0.5), at * GOLDEN_ANGLE));
  return { points, radius: Math.min(4, 0.58 * step), hasEdges: false };
}

/** @type {(distance: number, angle: number) => [number, number]} */
const polar = (distance, angle) => [distance * Math.sin(angle), -distance * Math.cos(angle)];
