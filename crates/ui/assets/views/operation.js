// One operation, live.

import { h, patch } from "../dom.js";
import { Following } from "../follow.js";
import { capital, date } from "../format.js";
import { blocks, findingsByObject, findingsOf, isFinished, keyOf, requestOf, taskOf } from "../model/operation.js";
import { mayPause, pausesOf } from "../model/times.js";
import { activityPanel } from "../parts/activity.js";
import { figures } from "../parts/figures.js";
import { findingsPanel } from "../parts/findings.js";
import { Pager } from "../parts/frame.js";
import { Graph } from "../parts/graph.js";
import { FINAL_LEGENDS, LIVE_LEGENDS, plannedLegend } from "../parts/marks.js";
import { notices } from "../parts/notices.js";
import { pausesPanel } from "../parts/pauses.js";
import { empty, failed, isOutage, loading, notice } from "../parts/states.js";
import { stepsPanel } from "../parts/steps.js";
import { labels, route, stateBadge, title } from "../parts/summary.js";
import { timelinePanel } from "../parts/timeline.js";
import { verdictsPanel } from "../parts/verdicts.js";
import { redraw } from "../repeat.js";

/** Events come by the thousand, so the page is drawn by the clock and not for each. */
const REDRAW_MS = 120;

/** @param {import("../main.js").Visit} visit */
export function operationView({ id, session, signal }) {
  const following = new Following(id, session, signal);
  const [top, bottom, graph] = [h("div", { class: "stack" }), h("div", { class: "stack" }), new Graph()];
  const pagers = { findings: new Pager(5, () => draw()), clusters: new Pager(100, () => draw()) };

  function draw() {
    const { history, error, objects } = following;
    graph.element.hidden = !history || history.operation.providers !== undefined;
    if (!history) return patch(top, error ? failed(error) : loading("Loading"));
    const { operation } = history;
    const pauses = pausesOf(operation, history.pauses, Date.now());
    const { validateOnly, compare } = requestOf(operation);
    const task = taskOf(operation);
    const blocking = findingsOf(operation).filter(blocks);
    const isBlocked = blocking.length > 0;
    // A dry run's blockers may only hold a Cluster, and then it succeeds.
    const isRefused = Boolean(validateOnly) && isBlocked && operation.state === "STATE_FAILED";
    const blockers = isRefused ? findingsByObject(blocking) : undefined;
    const marks = objects.marks(operation, history.whereabouts, blockers);
    // Warnings come in as it runs, and must not push the graph away. Blockers are the news.
    const findings = findingsPanel(findingsOf(operation), pagers.findings);
    const timeline = timelinePanel(operation, history.waiting);
    patch(
      top,
      header(operation),
      h("div", { class: "stack" }, error && failed(error, true), notices(operation, session)),
      figures(operation, pauses, [...marks.values()]),
      compare && verdictsPanel(operation, objects, pagers.clusters),
      isBlocked && findings,
      (operation.providers || operation.providerSteps) && stepsPanel(operation),
      mayPause(operation)
        ? h("div", { class: "columns", "data-key": "times" }, timeline, pausesPanel(pauses, pagers.clusters))
        : timeline,
    );
    graph.show({
      objects,
      marks,
      legend: validateOnly ? plannedLegend(task, isRefused) : (objects.isFinal ? FINAL_LEGENDS : LIVE_LEGENDS)[task],
      pauses: new Map(pauses.map((pause) => [keyOf(pause.cluster), pause])),
      blockers,
      notes: graphNotes(following),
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
    h("p", {}, route(operation), started, h("code", {}, id), labels(operation)),
  );
}

/** @type {(following: Following) => import("../dom.js").Child} */
function graphNotes({ objects, areObjectsRecorded, graphReads, graphErrors }) {
  if (graphReads === 0) return loading("Reading the objects");
  if (graphErrors.size > 0) {
    const errors = [...graphErrors].filter(([, error]) => !isOutage(error));
    return errors.map(([what, error]) => notice("warn", "warning", `Cannot read ${what}`, capital(error.message)));
  }
  if (!areObjectsRecorded) {
    return empty("Its objects were not recorded", "The release of Ferry that ran it kept only the counts above.");
  }
  const why = objects.isFinal ? "It ended without copying any." : "None has been found yet.";
  return objects.items.size === 0 && empty("No objects", why);
}
