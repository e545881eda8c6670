// Keeps what the page knows of an operation up to date.

import { call, readGraph, stream } from "./api.js";
import { History } from "./model/history.js";
import { Objects } from "./model/objects.js";
import { hasGraph, isFinished, isRunning, requestOf, targetSelectionOf } from "./model/operation.js";
import { repeat } from "./repeat.js";

const RESUME_POLL_MS = 3000;
const SILENCE_POLL_MS = 5000;
const SHORTEST_REST_MS = 250;
const RETRY_READ_MS = 5000;
/** Reading both graphs must not slow the move, so most of the time goes to resting. */
const REST_PER_READ = 3;

export class Following {
  /** @type {History | undefined} */
  history;
  /** @type {Error | undefined} Why no events are coming. */
  error;
  objects = new Objects();
  graphReads = 0;
  /** @type {Map<string, Error>} Why a cluster's graph could not be read, by the cluster's name. */
  graphErrors = new Map();
  #signal;
  #situationRead = "";
  /** @type {number | undefined} */
  #sequenceChecked;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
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
    if (!hasGraph(this.history.operation)) return undefined;
    const { gaps, whereabouts } = this.history;
    const operation = { ...this.history.operation };
    const strangers = [...whereabouts.values()].filter(({ ref }) => !this.objects.items.has(this.objects.keyOf(ref)));
    // Events keep the graph current, unless they have a gap or speak of objects that it lacks.
    const situation = [operation.state, gaps, strangers.length].join();
    if (situation === this.#situationRead) return isFinished(operation) ? undefined : SHORTEST_REST_MS;

    const started = performance.now();
    const { source, target, selection } = requestOf(operation);
    // In this order, an object that moves meanwhile is seen at least once.
    const onSource = await this.#readGraph(operation, source, selection);
    const onTarget = await this.#readGraph(operation, target, targetSelectionOf(operation));
    this.objects.read(operation, onSource, onTarget);
    this.graphReads += 1;
    if (this.graphErrors.size > 0) return RETRY_READ_MS;
    this.#situationRead = situation;
    return Math.max(SHORTEST_REST_MS, REST_PER_READ * (performance.now() - started));
  }

  /** @type {(operation: Api.Operation, cluster?: string, selection?: Api.Selection) => Promise<Api.Node[] | undefined>} */
  async #readGraph(operation, cluster, selection) {
    if (!cluster || !selection) return undefined;
    try {
      const { nodes } = await readGraph({ cluster, selection, allowCached: isRunning(operation) }, this.#signal);
      this.graphErrors.delete(cluster);
      return nodes;
    } catch (error) {
      this.graphErrors.set(cluster, /** @type {Error} */ (error));
      return undefined;
    }
  }
}
