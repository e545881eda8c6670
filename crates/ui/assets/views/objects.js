// The graph of a cluster as it is, with what a move would do.

import { reopen } from "../address.js";
import { readGraph } from "../api.js";
import { h, patch } from "../dom.js";
import { clock } from "../format.js";
import { Objects } from "../model/objects.js";
import { blocks, findingsByObject } from "../model/operation.js";
import { findingsPanel } from "../parts/findings.js";
import { Pager, form, heading } from "../parts/frame.js";
import { Graph } from "../parts/graph.js";
import { plannedLegend } from "../parts/marks.js";
import { empty, failed, loading, notice } from "../parts/states.js";
import { repeat } from "../repeat.js";

/** @param {import("../main.js").Visit} visit */
export function objectsView({ parameters, session, signal }) {
  const { cluster = session.source ?? session.target ?? "", namespaces: typed = "" } = parameters;
  const namespaces = typed.split(/[\s,]+/).filter(Boolean);
  const content = h("div", { class: "stack" }, cluster ? loading("Reading the objects") : empty("Name a cluster"));

  async function read() {
    const selection = namespaces.length > 0 ? { namespaces } : { allNamespaces: true };
    const now = new Date().toISOString();
    const { nodes, findings } = await readGraph({ cluster, selection }, signal);
    const stamp = h(
      "p",
      { class: "minor" },
      "Read at ",
      h("time", { datetime: now }, clock(now)),
      ". Press Show to read again.",
    );
    content.replaceChildren(stamp, ...picture(nodes, findings));
    return undefined;
  }

  if (cluster) repeat(signal, read, (error) => patch(content, failed(error)));
  const controls = form(
    "Show",
    [
      ["cluster", "Cluster", cluster],
      ["namespaces", "Namespaces (empty for all)", typed],
    ],
    reopen,
  );
  const text = "What a move from this cluster would cover.";
  return h("div", { class: "stack" }, heading("Objects", text, controls), content);
}

/** @type {(nodes: Api.Node[], findings: Api.Finding[]) => HTMLElement[]} */
function picture(nodes, findings) {
  const blocking = findings.filter(blocks);
  const refusal =
    blocking.length > 0 &&
    notice("bad", "ban", "A move would be refused", "Nothing moves until every blocker is settled.");
  const above = h("div", { class: "stack" });
  const drawAbove = () => patch(above, refusal, findingsPanel(findings, pager));
  const pager = new Pager(3, drawAbove);
  drawAbove();

  const objects = new Objects();
  objects.readCluster(nodes);
  const blockers = findingsByObject(blocking);
  const graph = new Graph();
  graph.show({
    objects,
    marks: objects.marks(undefined, undefined, blockers),
    legend: plannedLegend("move", blocking.length > 0),
    blockers,
    notes: nodes.length === 0 && empty("No objects", "A move from here would have nothing to do."),
  });
  return [above, graph.element];
}
