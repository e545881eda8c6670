// One operation, live.

import { CallError } from "../api.js";
import { h, patch } from "../dom.js";
import { Following } from "../follow.js";
import { capital, count, date } from "../format.js";
import { hasGraph, isFinished, isRunning, requestOf, taskOf } from "../model/operation.js";
import { pausesOf } from "../model/times.js";
import { activityPanel } from "../parts/activity.js";
import { figures } from "../parts/figures.js";
import { blocks, findingsPanel } from "../parts/findings.js";
import { Pager } from "../parts/frame.js";
import { Graph } from "../parts/graph.js";
import { FATES, LEGENDS } from "../parts/marks.js";
import { notices } from "../parts/notices.js";
import { pausesPanel } from "../parts/pauses.js";
import { empty, failed, loading, notice } from "../parts/states.js";
import { stepsPanel } from "../parts/steps.js";
import { route, stateBadge, title } from "../parts/summary.js";
import { timelinePanel } from "../parts/timeline.js";
import { redraw } from "../repeat.js";

/** Events come by the thousand, so the page is drawn by the clock and not for each. */
const REDRAW_MS = 120;

/** @param {import("../main.js").Visit} visit */
export function operationView({ id, signal }) {
  const following = new Following(id, signal);
  const [top, bottom, graph] = [h("div", { class: "stack" }), h("div", { class: "stack" }), new Graph()];
  const pagers = { findings: new Pager(5, () => draw()), pauses: new Pager(100, () => draw()) };

  function draw() {
    const { history, error, objects } = following;
    graph.element.hidden = !history || !hasGraph(history.operation);
    if (!history) return patch(top, error ? failed(error) : loading("Loading"));
    const { operation } = history;
    const pauses = pausesOf(operation, history.pauses, Date.now());
    const isDry = requestOf(operation).validateOnly;
    const marks = objects.marks(operation, history.whereabouts.values());
    // Warnings come in as it runs, and must not push the graph away. Blockers are the news.
    const findings = findingsPanel(operation.findings ?? [], pagers.findings);
    const isBlocked = operation.findings?.some(blocks);
    patch(
      top,
      header(operation),
      h("div", { class: "stack" }, error && failed(error, true), notices(operation)),
      figures(operation, pauses, [...marks.values()]),
      isBlocked && findings,
      h(
        "div",
        { class: "columns", "data-key": "times" },
        timelinePanel(operation, history.waiting),
        operation.providers ? stepsPanel(operation) : pausesPanel(operation, pauses, pagers.pauses),
      ),
    );
    graph.show({
      objects,
      marks,
      legend: isDry && operation.move ? FATES : LEGENDS[taskOf(operation)],
      pauses: new Map(pauses.map((pause) => [objects.keyOf(pause.cluster), pause])),
      notes: graphNotes(following, operation),
    });
    patch(bottom, !isBlocked && findings, activityPanel(history));
  }

  let drawn = "";
  redraw(signal, REDRAW_MS, () => {
    const { history, error, graphReads } = following;
    const clock = history && !isFinished(history.operation) && Date.now();
    if (drawn !== (drawn = [clock, history?.sequence, history?.operation.state, error, graphReads].join())) draw();
  });
  return h("div", { class: "stack" }, top, graph.element, bottom);
}

/** @param {Api.Operation} operation */
function header(operation) {
  const { id, createTime, startedBy } = operation;
  const started = h("span", {}, `Started ${date(createTime)}`, startedBy && ` by ${startedBy}`);
  return h(
    "header",
    { class: "heading operation" },
    h("div", { class: "title" }, h("h1", {}, title(operation)), h("span", { role: "status" }, stateBadge(operation))),
    h("p", {}, route(operation), started, h("code", {}, id)),
  );
}

/** @type {(following: Following, operation: Api.Operation) => import("../dom.js").Child} */
function graphNotes({ objects, graphReads, graphErrors }, operation) {
  if (graphReads === 0) return loading("Reading the objects");
  // The top of the page says so already if ferry itself is out of reach.
  const errors = [...graphErrors].filter(([, error]) => !(error instanceof CallError && error.code === "Disconnected"));
  const { missing, items } = objects;
  const hint = "They have been moved or deleted since, or this view was given other clusters than the operation.";
  return [
    ...errors.map(([cluster, error]) => notice("warn", "warning", `Cannot read ${cluster}`, capital(error.message))),
    missing > 0 &&
      notice("plain", "info", `The target no longer has ${count(missing, "object")} of this operation`, hint),
    items.size + missing + errors.length === 0 &&
      empty(
        "No objects",
        isRunning(operation) ? "None has been found yet." : "The clusters have none of this operation's.",
      ),
  ];
}
