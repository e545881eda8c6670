// The objects of an operation, put together from the graphs of both its clusters: neither has them all for long.

import { clustersOf, isCluster, isFinished, keyOf, renamingOf, taskOf } from "./operation.js";

/**
 * Objects are keyed by their names on the target.
 * @typedef {object} Item
 * @property {string} key
 * @property {Api.Ref} ref
 * @property {string} fate
 * @property {string[]} clusters The Clusters that it belongs to.
 * @property {{ kind: string, to: string }[]} edges
 * @property {boolean} onSource
 * @property {boolean} onTarget
 */

/** @typedef {"toMove" | "onBoth" | "moved" | "toCopy" | "copied" | "left"} Mark */

const LEFT = "FATE_LEFT_BEHIND";

export class Objects {
  /** @type {Map<string, Item>} */
  items = new Map();
  /** Rises when objects come or go, or change their fate. */
  version = 0;
  /** How many of a succeeded operation's copies the target lacks. */
  missing = 0;
  /** @type {(namespace: string) => string} */
  #rename = (namespace) => namespace;

  /** @param {Api.Ref} ref An object's name on the source. */
  keyOf(ref) {
    return keyOf({ ...ref, namespace: this.#rename(ref.namespace ?? "") });
  }

  /** @param {Api.Node[]} nodes */
  readSource(nodes) {
    this.items.forEach((item) => (item.onSource = false));
    for (const item of itemsOf(nodes, (ref) => this.keyOf(ref))) this.#admit(item).onSource = true;
  }

  /**
   * A side that was not read stays as it was last seen.
   * @param {Api.Operation} operation As it stood before the reads.
   * @param {Api.Node[] | undefined} source
   * @param {Api.Node[] | undefined} target
   */
  read(operation, source, target) {
    this.#rename = renamingOf(operation);
    if (source) this.readSource(source);
    if (target) this.#readTarget(operation, target);
    if (operation.state === "STATE_SUCCEEDED" && target) this.#settle(operation, source, target);
  }

  /**
   * @param {Api.Operation | undefined} operation
   * @param {Iterable<import("./history.js").Whereabouts>} [events] They are never older than a read.
   * @returns {Map<string, Mark>}
   */
  marks(operation, events = []) {
    const told = new Map([...events].map((known) => [this.keyOf(known.ref), known]));
    const copiesOnly = operation !== undefined && taskOf(operation) !== "move";
    // A snapshot has no commit.
    const isDone = operation?.committed || operation?.state === "STATE_SUCCEEDED";
    const isSaved = operation?.backup !== undefined && isDone && !operation.backup.validateOnly;
    /** @type {(item: Item) => Mark} */
    const markOf = (item) => {
      const { onSource = item.onSource, onTarget = item.onTarget } = told.get(item.key) ?? item;
      if (item.fate === LEFT) return "left";
      if (copiesOnly || item.fate === "FATE_COPIED") return onTarget || isSaved ? "copied" : "toCopy";
      return !onSource ? "moved" : onTarget ? "onBoth" : "toMove";
    };
    return new Map([...this.items.values()].map((item) => [item.key, markOf(item)]));
  }

  /** @type {(operation: Api.Operation, nodes: Api.Node[]) => void} */
  #readTarget(operation, nodes) {
    const copies = new Set(Object.values(operation.summary?.uids ?? {}));
    const clusters = new Set(clustersOf(operation).map((ref) => this.keyOf(ref)));
    // Until the first commit the source has everything, so what only the target has is someone else's.
    const mayHaveLeft = operation.committed || (operation.progress?.wave ?? 0) > 1 || taskOf(operation) === "restore";
    /** @param {Item} item */
    const isLikelyOurs = (item) => item.fate !== LEFT && item.clusters.every((key) => clusters.has(key));

    this.items.forEach((item) => (item.onTarget = false));
    itemsOf(nodes, keyOf).forEach((item, at) => {
      if (copies.has(nodes[at].uid)) this.#admit({ ...item, fate: item.fate === LEFT ? "FATE_MOVED" : item.fate });
      else if (mayHaveLeft && !isFinished(operation) && isLikelyOurs(item)) this.#admit(item);
      const known = this.items.get(item.key);
      if (known) known.onTarget = true;
    });
    for (const item of this.items.values()) {
      // Its owner may have deleted it. Without a commit it cannot have moved.
      if (!item.onSource && !item.onTarget && (!mayHaveLeft || item.fate === LEFT)) this.#forget(item);
    }
  }

  /**
   * The summary names every object by UID, which corrects all guesses.
   * @type {(operation: Api.Operation, source: Api.Node[] | undefined, target: Api.Node[]) => void}
   */
  #settle({ summary = {} }, source, target) {
    const copies = new Set(Object.values(summary.uids ?? {}));
    const arrived = new Set(target.filter((node) => copies.has(node.uid)).map((node) => keyOf(node.object)));
    const stayed = new Set(source?.filter((node) => summary.uids?.[node.uid]).map((node) => this.keyOf(node.object)));
    const leftovers = new Set((summary.leftovers ?? []).map((ref) => this.keyOf(ref)));
    for (const item of this.items.values()) {
      if (arrived.has(item.key) && !source) continue;
      if (stayed.has(item.key)) item.fate = leftovers.has(item.key) ? "FATE_MOVED" : "FATE_COPIED";
      else if (arrived.has(item.key)) Object.assign(item, { fate: "FATE_MOVED", onSource: false });
      else if (item.onSource) item.fate = LEFT;
      else this.#forget(item);
    }
    this.missing = copies.size - arrived.size;
    this.version += 1;
  }

  /**
   * The first sight of a selected object counts: half a fleet makes a misleading graph.
   * @param {Item} item
   */
  #admit(item) {
    const known = this.items.get(item.key);
    if (known && (known.fate !== LEFT || item.fate === LEFT)) return known;
    const admitted = { ...item, onSource: known?.onSource ?? false };
    this.items.set(item.key, admitted);
    this.version += 1;
    return admitted;
  }

  /** @param {Item} item */
  #forget(item) {
    this.items.delete(item.key);
    this.version += 1;
  }
}

/** @type {(nodes: Api.Node[], name: (ref: Api.Ref) => string) => Item[]} */
function itemsOf(nodes, name) {
  const keys = new Map(nodes.map((node) => [node.uid, name(node.object)]));
  const clusters = new Set(nodes.filter((node) => isCluster(node.object)).map((node) => node.uid));
  /** @param {string} uid */
  const keyFor = (uid) => keys.get(uid) ?? uid;
  return nodes.map(({ uid, object, fate, tenants = [], edges = [] }) => ({
    key: keyFor(uid),
    ref: object,
    fate,
    clusters: tenants.filter((tenant) => clusters.has(tenant)).map(keyFor),
    edges: edges.map((edge) => ({ kind: edge.kind, to: keyFor(edge.uid) })),
    onSource: false,
    onTarget: false,
  }));
}
