// Keeps what the page knows of an operation up to date.

import { call, readGraph, readObjects, stream } from "./api.js";
import { History } from "./model/history.js";
import { Objects, namespacesUnderWay } from "./model/objects.js";
import { isFinished, isRunning, requestOf } from "./model/operation.js";
import { repeat } from "./repeat.js";

const RESUME_POLL_MS = 3000;
const SILENCE_POLL_MS = 5000;
const SHORTEST_REST_MS = 250;
const RETRY_READ_MS = 5000;
/** Reading both graphs must not slow the move, so most of the time goes to resting. */
const REST_PER_READ = 3;
const RECORD = "the operation's objects";

export class Following {
  /** @type {History | undefined} */
  history;
  /** @type {Error | undefined} Why no events are coming. */
  error;
  objects = new Objects();
  /** False if an earlier release ran it, which kept no list of its objects. */
  areObjectsRecorded = true;
  graphReads = 0;
  /** @type {Map<string, Error>} What could not be read, and why. */
  graphErrors = new Map();
  #signal;
  #situationRead = "";
  /** @type {number | undefined} */
  #sequenceChecked;

  /**
   * @param {string} id
   * @param {Api.Session} session
   * @param {AbortSignal} signal
   */
  constructor(id, session, signal) {
    this.#signal = signal;
    repeat(
      signal,
      () => this.#watch(id),
      (error) => (this.error = error),
    );
    repeat(signal, () => this.#readGraphs());
    // The watch tells of an outage.
    repeat(
      signal,
      () => this.#checkMover(id),
      () => {},
    );
    if (session.embedded) return;
    repeat(
      signal,
      () => this.#checkService(),
      (error) => (this.error = error),
    );
  }

  /** A finished operation has no watch that would tell of an outage of the deployed mover. */
  async #checkService() {
    if (this.history && isFinished(this.history.operation)) {
      await call("mover/ListOperations", { pageSize: 1 }, this.#signal);
      this.error = undefined;
    }
    return SILENCE_POLL_MS;
  }

  /**
   * No event tells of a mover's death, so a silent operation is asked after.
   * @param {string} id
   */
  async #checkMover(id) {
    const { history } = this;
    if (history && isFinished(history.operation)) return undefined;
    const sequence = history?.sequence;
    if (history && isRunning(history.operation) && sequence === this.#sequenceChecked) {
      const { moverIsDead, pausedClusters } = (await call("mover/GetOperation", { id }, this.#signal)).operation;
      if (history.sequence === sequence) Object.assign(history.operation, { moverIsDead, pausedClusters });
    }
    this.#sequenceChecked = sequence;
    return SILENCE_POLL_MS;
  }

  /** @param {string} id */
  async #watch(id) {
    const get = async () => (await call("mover/GetOperation", { id }, this.#signal)).operation;
    // A watch may be silent for long, so this is also what shows that the connection is back.
    const operation = await get();
    const history = (this.history ??= new History(operation));
    this.error = undefined;
    history.operation.waves ??= operation.waves;
    for await (const event of stream("mover/WatchOperation", { id, afterSequence: history.sequence }, this.#signal)) {
      history.add(event);
      // The Clusters are known once the checks have passed, and no event lists them all.
      if (event.phase === "PHASE_LOCK" && !operation.providers) history.operation.waves ??= (await get()).waves;
      // Nor does one list a change's providers, or tell its last commit from cert-manager's.
      if (event.phase && operation.providers && isRunning(history.operation)) {
        const { providerSteps, committed } = await get();
        Object.assign(history.operation, { providerSteps, committed });
      }
    }
    return isFinished(history.operation) ? undefined : RESUME_POLL_MS;
  }

  async #readGraphs() {
    if (!this.history) return SHORTEST_REST_MS / 5;
    if (this.history.operation.providers) return undefined;
    const { gaps, whereabouts } = this.history;
    const operation = { ...this.history.operation };
    const strangers = [...whereabouts.keys()].filter((key) => !this.objects.items.has(key));
    // Events keep the graph current, unless they have a gap or speak of objects that it lacks.
    const situation = [operation.state, gaps, strangers.length].join();
    if (situation === this.#situationRead) return isFinished(operation) ? undefined : SHORTEST_REST_MS;

    const started = performance.now();
    await this.#readObjects(operation);
    this.graphReads += 1;
    if (this.graphErrors.size > 0) return RETRY_READ_MS;
    this.#situationRead = situation;
    return Math.max(SHORTEST_REST_MS, REST_PER_READ * (performance.now() - started));
  }

  /**
   * A finished operation's record is all that counts: the clusters have changed since.
   * @param {Api.Operation} operation
   */
  async #readObjects(operation) {
    const { source, target, selection, validateOnly } = requestOf(operation);
    /** @type {Map<string, Error>} */
    const errors = new Map();
    /** @type {<T>(what: string, reading: Promise<T>) => Promise<T | undefined>} */
    const attempt = (what, reading) => reading.catch((error) => void errors.set(what, error));
    /** @type {(cluster?: string, selection?: Api.Selection) => Promise<Api.Node[] | undefined>} */
    const nodesOf = async (cluster, selection) => {
      if (!cluster || !selection || isFinished(operation)) return undefined;
      const request = { cluster, selection, allowCached: isRunning(operation) };
      return (await attempt(cluster, readGraph(request, this.#signal)))?.nodes;
    };

    // In this order, an object that leaves the source meanwhile is in the record.
    const onSource = await nodesOf(source, selection);
    const recorded = await attempt(RECORD, readObjects(operation.id, this.#signal));
    const namespaces = validateOnly ? [] : namespacesUnderWay(recorded ?? []);
    const { includeKinds } = selection ?? {};
    const onTarget = namespaces.length > 0 ? await nodesOf(target, { namespaces, includeKinds }) : undefined;
    this.graphErrors = errors;
    if (errors.has(RECORD)) return;
    this.areObjectsRecorded = recorded !== undefined;
    this.objects.readOperation(operation, recorded ?? [], recorded && onSource, onTarget);
  }
}
