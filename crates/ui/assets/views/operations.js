// The list of operations.

import { addressOf } from "../address.js";
import { allPages, call } from "../api.js";
import { h } from "../dom.js";
import { ago, capital, count, duration } from "../format.js";
import { filterFor } from "../model/filter.js";
import { endOf, isRunning, wavesMovedOf } from "../model/operation.js";
import { Pager, heading, searchBox, table, twoLines } from "../parts/frame.js";
import { empty, notice, polled } from "../parts/states.js";
import {
  labels,
  labelsOf,
  phaseMeter,
  phaseName,
  placesOf,
  route,
  stateBadge,
  stateLook,
  title,
} from "../parts/summary.js";

const COLUMNS = ["Operation", "State", "From and to", "Progress", "Started", "Time"];

/** @param {import("../main.js").Visit} visit */
export function operationsView({ session, signal }) {
  const search = searchBox("Filter", () => list.draw());
  const pager = new Pager(100, () => list.draw());
  const ask = () => allPages((paging) => call("mover/ListOperations", paging, signal));
  /** @type {(all: Api.Operation[], isComplete: boolean) => HTMLElement} */
  const listing = (all, isComplete) => {
    if (all.length === 0 && !isComplete) return empty("None found", "The clusters that answer have no operation.");
    if (all.length === 0) {
      const where = session.embedded
        ? "Give this view the same kubeconfigs and state namespace as the command."
        : "You see only those that your credentials may see.";
      const what = "A move, a backup, a restore or a change of providers appears here when it starts.";
      return empty("No operations yet", `${what} ${where}`);
    }
    const fits = filterFor(search.value);
    const found = all.filter((operation) => fits(wordsOf(operation)));
    if (found.length === 0) return empty("Nothing found", "No operation fits the filter.");
    return h("div", { class: "panel" }, table(COLUMNS, pager.shown(found).map(row)), pager.button(found));
  };
  const list = polled(signal, 2000, ask, (pages) => {
    const warnings = [...new Set(pages.flatMap((page) => page.warnings))];
    const notices = warnings.map((warning) => notice("warn", "warning", "This list is incomplete", capital(warning)));
    const all = pages.flatMap((page) => page.operations ?? []);
    return [h("div", { class: "stack" }, notices), listing(all, warnings.length === 0)];
  });
  return h(
    "div",
    { class: "stack" },
    heading("Operations", "Moves, backups, restores and changes of providers, newest first.", search),
    list.element,
  );
}

/** @param {Api.Operation} operation */
function wordsOf(operation) {
  const { id, startedBy, failure } = operation;
  const places = placesOf(operation).flatMap(({ name, detail }) => [name, detail]);
  return [
    title(operation),
    id,
    stateLook(operation)[2],
    startedBy,
    failure?.message,
    ...places,
    ...labelsOf(operation),
  ];
}

/** @type {(operation: Api.Operation) => [string, ...import("../dom.js").Child[]]} */
function row(operation) {
  const { id, createTime, startedBy } = operation;
  const link = h(
    "a",
    { class: "row-link", href: addressOf(`/operations/${encodeURIComponent(id)}`) },
    title(operation),
  );
  return [
    id,
    twoLines(link, [h("code", {}, id.slice(0, 8)), labels(operation)]),
    stateBadge(operation),
    route(operation),
    progress(operation),
    twoLines(ago(createTime), startedBy && `by ${startedBy}`),
    duration(endOf(operation, Date.now()) - Date.parse(createTime)),
  ];
}

/** @param {Api.Operation} operation */
function progress(operation) {
  const { summary, failure, progress: { wave, waves } = {} } = operation;
  const { moverIsDead, pausedClusters } = operation;
  if (moverIsDead && pausedClusters)
    return twoLines(phaseName(operation), `${count(pausedClusters, "Cluster")} paused`);
  const moved = wavesMovedOf(operation);
  if (failure || moved) {
    // The operation's own page has the whole message.
    const cause = h("div", { class: "clipped" }, failure?.message);
    return twoLines(cause, moved ? `${moved} of ${waves} waves moved` : undefined);
  }
  if (summary && !isRunning(operation)) {
    const steps = operation.providers && count(operation.providerSteps?.length ?? 0, "release");
    return twoLines(steps ?? count(summary.clusters ?? 0, "Cluster"), count(summary.objects ?? 0, "object"));
  }
  return twoLines(phaseName(operation) + (waves ? `, wave ${wave} of ${waves}` : ""), phaseMeter(operation));
}
