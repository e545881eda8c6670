// The list of operations.

import { addressOf } from "../address.js";
import { allPages, call } from "../api.js";
import { h } from "../dom.js";
import { ago, count, duration } from "../format.js";
import { endOf, isRunning, requestOf } from "../model/operation.js";
import { Pager, heading, searchBox, table, twoLines } from "../parts/frame.js";
import { empty, polled } from "../parts/states.js";
import { phaseMeter, phaseName, route, stateBadge, title } from "../parts/summary.js";

const COLUMNS = ["Operation", "State", "From and to", "Progress", "Started", "Time"];

/** @param {import("../main.js").Visit} visit */
export function operationsView({ session, signal }) {
  const search = searchBox("Filter", () => list.draw());
  const pager = new Pager(100, () => list.draw());
  const ask = () => allPages((paging) => call("mover/ListOperations", paging, signal));
  const list = polled(signal, 2000, ask, (pages) => {
    const all = pages.flatMap((page) => page.operations ?? []);
    if (all.length === 0) {
      const where = session.embedded ? " Give this view the same kubeconfigs and state namespace as the command." : "";
      return empty(
        "No operations yet",
        `A move, a backup, a restore or a change of providers appears here when it starts.${where}`,
      );
    }
    const wanted = search.value.trim().toLowerCase();
    const found = all.filter((operation) => wordsOf(operation).includes(wanted));
    if (found.length === 0) return empty("Nothing found", "No operation fits the filter.");
    return h("div", { class: "panel" }, table(COLUMNS, pager.shown(found).map(row)), pager.button(found));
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
  const { id, state, startedBy } = operation;
  const { source, target } = requestOf(operation);
  return [title(operation), id, state.slice("STATE_".length), startedBy, source, target].join(" ").toLowerCase();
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
    twoLines(link, h("code", {}, id.slice(0, 8))),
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
  if (failure) return h("div", { class: "clipped", title: failure.message }, failure.message);
  if (summary && !isRunning(operation)) {
    const steps = operation.providers && count(operation.providerSteps?.length ?? 0, "release");
    return twoLines(steps ?? count(summary.clusters ?? 0, "Cluster"), count(summary.objects ?? 0, "object"));
  }
  return twoLines(phaseName(operation) + (waves ? `, wave ${wave} of ${waves}` : ""), phaseMeter(operation));
}
