// Sorts objects into a tree for each Cluster, one for what Clusters share, and one for what is left behind.

import { isCluster } from "./operation.js";

/** @import { Item } from "./objects.js" */

/** @typedef {{ item: Item, depth: number, parent: number }} Row A root's parent is -1. */
/** @typedef {{ key: string, title: string, rows: Row[] }} Group Its rows are in depth-first order. */

const OTHERS = new Map([
  ["shared", "Shared and other"],
  ["left", "Left behind"],
]);
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @type {(items: Map<string, Item>) => Group[]} */
export function groupsOf(items) {
  /** @param {Item} item */
  const homeOf = ({ fate, clusters }) => {
    if (fate === "FATE_LEFT_BEHIND") return "left";
    return clusters.length === 1 && items.has(clusters[0]) ? clusters[0] : "shared";
  };
  const members = Map.groupBy(items.values(), homeOf);
  const clusters = [...members.keys()].filter((key) => !OTHERS.has(key)).sort(COLLATOR.compare);
  const hasNamespaces = new Set(clusters.map((key) => key.split("/")[2])).size > 1;
  return [...clusters, ...OTHERS.keys()].flatMap((key) => {
    const [[, , namespace, name], rows] = [key.split("/"), rowsOf(members.get(key) ?? [])];
    const title = OTHERS.get(key) ?? (hasNamespaces ? `${name} (${namespace})` : name);
    return rows.length > 0 ? [{ key, title, rows }] : [];
  });
}

/** @type {(members: Item[]) => Row[]} */
function rowsOf(members) {
  const parents = parentsOf(members);
  const sorted = members.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const children = Map.groupBy(sorted, (item) => parents.get(item.key));
  /** @type {Row[]} */
  const rows = [];
  const seen = new Set();
  // What no root leads to is in a cycle of owners, and any of those serves as a root.
  for (const root of [...(children.get(undefined) ?? []), ...sorted]) {
    const pending = [{ item: root, depth: 0, parent: -1 }];
    for (let row; (row = pending.pop());) {
      if (seen.has(row.item)) continue;
      seen.add(row.item);
      const [depth, parent] = [row.depth + 1, rows.push(row) - 1];
      children
        .get(row.item.key)
        ?.toReversed()
        .forEach((item) => pending.push({ item, depth, parent }));
    }
  }
  return rows;
}

/**
 * An object hangs under an owner, or else an owner by convention, or else an object that names it.
 * @param {Item[]} members
 */
function parentsOf(members) {
  const eligible = new Set(members.map((item) => item.key));
  const roots = new Set(members.filter((item) => isCluster(item.ref)).map((item) => item.key));
  /** @type {Map<string, string>} */
  const parents = new Map();
  for (const kind of ["EDGE_KIND_OWNER", "EDGE_KIND_SOFT_OWNER", "EDGE_KIND_REFERENCE"]) {
    for (const { key, edges } of members) {
      for (const { to } of edges.filter((edge) => edge.kind === kind && eligible.has(edge.to))) {
        const [child, parent] = kind === "EDGE_KIND_REFERENCE" ? [to, key] : [key, to];
        if (!parents.has(child) && !roots.has(child) && parents.get(parent) !== child) parents.set(child, parent);
      }
    }
  }
  return parents;
}
