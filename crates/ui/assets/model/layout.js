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
 * Owners inside, and what owns nothing on the rim. Each object has a sector as wide as its share of the rim.
 * @type {(rows: Row[], leaves: number[], total: number) => Layout}
 */
function tree(rows, leaves, total) {
  const [widths, heights] = [[...leaves], rows.map(() => 0)];
  for (let at = rows.length - 1; at >= 0; at--) {
    const { parent } = rows[at];
    if (parent < 0) continue;
    widths[parent] += widths[at];
    heights[parent] = Math.max(heights[parent], heights[at] + 1);
  }
  // Only a single root gets the centre.
  const offset = Number(rows.filter((row) => row.depth === 0).length > 1);
  const rim = Math.min(RIM, 34 + 5 * rows.length);
  let passed = 0;
  const points = rows.map(({ depth }, at) => {
    const angle = (2 * Math.PI * (passed + widths[at] / 2)) / total;
    passed += leaves[at];
    return polar((rim * (depth + offset)) / Math.max(1, depth + offset + heights[at]), angle);
  });
  return { points, radius: short(Math.max(2.6, Math.min(5.5, 32 / Math.sqrt(rows.length)))), hasEdges: true };
}

/**
 * Fills the disc evenly, whatever the number.
 * @type {(length: number) => Layout}
 */
function sunflower(length) {
  const step = RIM / Math.sqrt(length);
  const points = Array.from({ length }, (_, at) => polar(step * Math.sqrt(at && at + 0.5), at * GOLDEN_ANGLE));
  return { points, radius: short(Math.min(4, 0.58 * step)), hasEdges: false };
}

/** @type {(distance: number, angle: number) => [number, number]} */
const polar = (distance, angle) => [short(distance * Math.sin(angle)), short(-distance * Math.cos(angle))];

/**
 * Sums of sixteenths have few digits, which makes paths quick to write and to parse.
 * @param {number} value
 */
const short = (value) => Math.round(16 * value) / 16;
