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
 * The Clusters that its comparison keeps paused. A summary outlasts its run, and the next run compares again.
 * @type {(operation: Api.Operation) => Api.Ref[]}
 */
export const heldOf = ({ state, summary }) => (state === "STATE_STOPPED" && summary?.held) || [];

/** @param {Api.Operation} operation */
export const isFinished = ({ state }) => ["STATE_SUCCEEDED", "STATE_FAILED", "STATE_CANCELLED"].includes(state);

/**
 * How many waves are past their commit. Zero if it has no waves.
 * @param {Api.Operation} operation
 */
export const committedWavesOf = ({ committed, progress: { wave = 0 } = {} }) => wave && wave - (committed ? 0 : 1);

/**
 * How many waves have moved, if it has ended before its last. One that stops after a commit is only half done.
 * @param {Api.Operation} operation
 */
export function wavesMovedOf(operation) {
  const { state, failure, committed } = operation;
  if (!["STATE_FAILED", "STATE_CANCELLED", "STATE_STOPPED"].includes(state)) return 0;
  const isHalfDone = committed && state === "STATE_STOPPED" && failure?.reason !== "WAVE_NOT_READY";
  return Math.max(0, committedWavesOf(operation) - (isHalfDone ? 1 : 0));
}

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

/** @param {Api.Finding} finding */
export const blocks = (finding) => finding.severity === "SEVERITY_BLOCKER";

/**
 * Whether it is one of the API server's warnings that the CLI hides too. They have no codes, so the words must tell.
 * @param {Api.Finding} finding
 */
export function isRoutine({ reason, message = "" }) {
  const isAboutFinalizers = message.includes("cluster.x-k8s.io") && message.includes("domain-qualified finalizer");
  return reason === "API_WARNING" && (isAboutFinalizers || message.includes(" is deprecated"));
}

/** @param {Api.Operation} operation */
export const findingsOf = ({ findings = [] }) => findings.filter((finding) => !isRoutine(finding));

/** @type {(findings: Api.Finding[]) => Map<string, Api.Finding[]>} */
export const findingsByObject = (findings) => Map.groupBy(findings, ({ object }) => (object ? keyOf(object) : ""));
