// What an operation's fields say, whichever sort it is.

/** @typedef {"move" | "backup" | "restore" | "change"} Task */

/** @type {(operation: Api.Operation) => Task} */
export const taskOf = ({ backup, restore, providers }) =>
  providers ? "change" : backup ? "backup" : restore ? "restore" : "move";

/**
 * What a user calls it.
 * @type {(operation: Api.Operation) => string}
 */
export const nounOf = (operation) =>
  operation.backup?.snapshot ? "snapshot" : operation.restore?.recovery ? "recovery" : taskOf(operation);

/** @type {(operation: Api.Operation) => Api.Request} */
export function requestOf({ move, backup, restore, providers }) {
  if (!providers) return move ?? backup ?? restore ?? {};
  return { source: providers.source, target: providers.cluster, validateOnly: providers.run?.validateOnly };
}

/** @param {Api.Operation} operation */
export const isRunning = (operation) => operation.state === "STATE_RUNNING";

/**
 * Whether a mover is at work on it. It stays in the state "running" when its mover dies.
 * @param {Api.Operation} operation
 */
export const isAlive = (operation) => isRunning(operation) && !operation.moverIsDead;

/**
 * Whether it has no lock and no commit, although it is no dry run.
 * @param {Api.Operation} operation
 */
export const isLockless = ({ backup, restore }) => Boolean(backup?.snapshot || restore?.onlyMissing);

/**
 * A restore of what is missing names neither its namespaces nor its copies.
 * @param {Api.Operation} operation
 */
export const hasGraph = ({ providers, restore }) => !providers && !restore?.onlyMissing;

/**
 * The Clusters that its comparison keeps paused. A summary outlasts its run, and the next run compares again.
 * @type {(operation: Api.Operation) => Api.Ref[]}
 */
export const heldOf = ({ state, summary }) => (state === "STATE_STOPPED" && summary?.held) || [];

/** @param {Api.Operation} operation */
export const isFinished = ({ state }) => ["STATE_SUCCEEDED", "STATE_FAILED", "STATE_CANCELLED"].includes(state);

/** @type {(operation: Api.Operation) => Api.Ref[]} */
export const clustersOf = (operation) => (operation.waves ?? []).flatMap((wave) => wave.clusters ?? []);

/**
 * How far its clock has run. The mover's may be ahead of the browser's.
 * @type {(operation: Api.Operation, now: number) => number}
 */
export const endOf = (operation, now) => Math.max(Date.parse(operation.updateTime), isRunning(operation) ? now : 0);

/** @param {Api.Ref} ref */
export const keyOf = ({ group = "", kind, namespace = "", name }) => `${group}/${kind}/${namespace}/${name}`;

/** @param {Api.Ref} ref */
export const isCluster = ({ group, kind }) => kind === "Cluster" && group === "cluster.x-k8s.io";

/**
 * Gives each namespace of the source its name on the target.
 * @type {(operation: Api.Operation) => (namespace: string) => string}
 */
export function renamingOf(operation) {
  const { adaptation = {}, selection = {} } = requestOf(operation);
  const names = new Map(Object.entries(adaptation.namespaces ?? {}));
  for (const namespace of selection.namespaces ?? clustersOf(operation).map((it) => it.namespace ?? "")) {
    if (adaptation.namespace) names.set(namespace, adaptation.namespace);
  }
  return (namespace) => names.get(namespace) ?? namespace;
}

/**
 * What to ask the target for. It is not narrowed to the Clusters, since those may not be there yet.
 * @type {(operation: Api.Operation) => Api.Selection | undefined}
 */
export function targetSelectionOf(operation) {
  const { selection = {}, validateOnly, target } = requestOf(operation);
  const { allNamespaces, includeKinds } = selection;
  if (validateOnly || !target) return undefined;
  const named = selection.namespaces ?? clustersOf(operation).map((it) => it.namespace ?? "");
  const namespaces = [...new Set(named.map(renamingOf(operation)))];
  if (allNamespaces) return { allNamespaces, includeKinds };
  return namespaces.length > 0 ? { namespaces, includeKinds } : undefined;
}
