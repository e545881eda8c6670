// The objects that a graph draws: those of a cluster as it is, or those of an operation.

import { isCluster, isFinished, keyOf, taskOf } from "./operation.js";

/**
 * Objects are keyed by their names on the source.
 * @typedef {object} Item
 * @property {string} key
 * @property {Api.Ref} ref
 * @property {string} fate
 * @property {string[]} clusters The Clusters that it belongs to.
 * @property {{ kind: string, to: string }[]} edges
 * @property {boolean} onSource
 * @property {boolean} onTarget For a backup: it is saved.
 * @property {string} [reason] Why it is selected. Only a cluster's graph tells.
 * @property {string} [rule] The rule file or the flag that decided that.
 * @property {string} [targetKey] Only an operation's record tells.
 * @property {string} [verdict]
 */

/** @typedef {"toMove" | "onBoth" | "moved" | "toCopy" | "copied" | "left" | "blocked"} Mark */

const LEFT = "FATE_LEFT_BEHIND";

export class Objects {
  /** @type {Map<string, Item>} */
  items = new Map();
  /** Rises whenever the items are replaced. */
  version = 0;
  /** Whether these are the objects of a finished operation, which never change. */
  isFinal = false;

  /** @param {Api.Node[]} nodes */
  readCluster(nodes) {
    this.#replace(itemsOfGraph(nodes));
  }

  /**
   * The record says which objects are the operation's. The clusters of an unfinished one add what the record has yet
   * to tell: the objects that it has not come to, and the latest copies and deletes.
   * @param {Api.Operation} operation As it stood before the reads.
   * @param {Api.OperationObject[]} recorded
   * @param {Api.Node[]} [source]
   * @param {Api.Node[]} [target]
   */
  readOperation(operation, recorded, source, target = []) {
    const { committed, progress: { wave = 0, waves = 0 } = {} } = operation;
    const handled = itemsOfRecord(recorded);
    const seen = itemsOfGraph(source ?? []);
    const onSource = new Set(seen.map((item) => item.key));
    const onTarget = new Set(target.map((node) => keyOf(node.object)));
    for (const item of handled) {
      item.onTarget ||= onTarget.has(item.targetKey ?? "");
      if (source && committed) item.onSource &&= onSource.has(item.key);
    }
    const takesMore = !committed || wave < waves;
    this.#replace([...seen.filter((item) => takesMore || item.fate === LEFT), ...handled]);
    this.isFinal = isFinished(operation);
  }

  /**
   * @param {Api.Operation | undefined} operation
   * @param {Map<string, import("./history.js").Whereabouts>} [events] They are never older than a read.
   * @param {Map<string, Api.Finding[]>} [blockers]
   * @returns {Map<string, Mark>}
   */
  marks(operation, events, blockers) {
    const copiesOnly = operation !== undefined && taskOf(operation) !== "move";
    /** @type {(item: Item) => Mark} */
    const markOf = (item) => {
      const { onSource = item.onSource, onTarget = item.onTarget } = (!this.isFinal && events?.get(item.key)) || item;
      if (blockers?.has(item.key)) return "blocked";
      if (item.fate === LEFT) return "left";
      if (copiesOnly || item.fate === "FATE_COPIED") return onTarget ? "copied" : "toCopy";
      return !onSource ? "moved" : onTarget ? "onBoth" : "toMove";
    };
    return new Map([...this.items.values()].map((item) => [item.key, markOf(item)]));
  }

  /** @param {Item[]} items Of two with one key, the later counts. */
  #replace(items) {
    this.items = new Map(items.map((item) => [item.key, item]));
    this.version += 1;
  }
}

/**
 * The namespaces in which the target may have more copies than the record knows of. Their Leases are taken by now, so
 * they exist.
 * @param {Api.OperationObject[]} recorded
 */
export function namespacesUnderWay(recorded) {
  const underWay = recorded.filter(({ copied, fate }) => !copied && fate !== LEFT);
  return [...new Set(underWay.flatMap(({ targetNamespace }) => targetNamespace ?? []))];
}

/** @type {(nodes: Api.Node[]) => Item[]} */
function itemsOfGraph(nodes) {
  const keys = new Map(nodes.map((node) => [node.uid, keyOf(node.object)]));
  const clusters = new Set(nodes.filter((node) => isCluster(node.object)).map((node) => node.uid));
  /** @param {string} uid */
  const keyFor = (uid) => keys.get(uid) ?? uid;
  return nodes.map(({ uid, object, fate, reason, rule, tenants = [], edges = [] }) => ({
    key: keyFor(uid),
    ref: object,
    fate,
    reason,
    rule,
    clusters: tenants.filter((tenant) => clusters.has(tenant)).map(keyFor),
    edges: edges.map((edge) => ({ kind: edge.kind, to: keyFor(edge.uid) })),
    onSource: true,
    onTarget: false,
  }));
}

/** @type {(recorded: Api.OperationObject[]) => Item[]} */
function itemsOfRecord(recorded) {
  /** @type {Item[]} */
  const items = recorded.map(({ object, targetNamespace, fate, copied = false, deleted, verdict }) => ({
    key: keyOf(object),
    targetKey: keyOf({ ...object, namespace: targetNamespace }),
    ref: object,
    fate,
    verdict,
    clusters: [],
    edges: [],
    onSource: !deleted,
    onTarget: copied,
  }));
  /** @type {number[][]} For each object, those that it owns or names. */
  const below = items.map(() => []);
  recorded.forEach(({ owners = [], namedBy = [] }, at) => {
    // The record does not tell an owner reference from a convention, so the weaker claim is made.
    owners.forEach((owner) => items[at].edges.push({ kind: "EDGE_KIND_SOFT_OWNER", to: items[owner].key }));
    namedBy.forEach((user) => items[user].edges.push({ kind: "EDGE_KIND_REFERENCE", to: items[at].key }));
    [...owners, ...namedBy].forEach((above) => below[above].push(at));
  });
  items.forEach(({ key, ref }, start) => {
    if (!isCluster(ref)) return;
    const members = new Set([start]);
    for (const member of members) {
      items[member].clusters.push(key);
      below[member].filter((at) => !isCluster(items[at].ref)).forEach((at) => members.add(at));
    }
  });
  return items;
}
