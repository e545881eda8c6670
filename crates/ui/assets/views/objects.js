// The graph of a cluster as it is, with what a move would do.

import { readGraph } from "../api.js";
import { h, patch } from "../dom.js";
import { Objects } from "../model/objects.js";
import { findingsPanel } from "../parts/findings.js";
import { Pager, addressForm, heading } from "../parts/frame.js";
import { Graph } from "../parts/graph.js";
import { FATES } from "../parts/marks.js";
import { empty, failed, loading } from "../parts/states.js";
import { repeat } from "../repeat.js";

/** @param {import("../main.js").Visit} visit */
export function objectsView({ parameters, session, signal }) {
  const { cluster = session.source ?? session.target ?? "", namespaces: typed = "" } = parameters;
  const namespaces = typed.split(/[\s,]+/).filter(Boolean);
  const content = h("div", { class: "stack" }, cluster ? loading("Reading the objects") : empty("Name a cluster"));

  async function read() {
    const selection = namespaces.length > 0 ? { namespaces } : { allNamespaces: true };
    const { nodes, findings } = await readGraph({ cluster, selection, allowCached: true }, signal);
    const [objects, graph, above] = [new Objects(), new Graph(), h("div")];
    const drawFindings = () => patch(above, findingsPanel(findings, pager));
    const pager = new Pager(3, drawFindings);
    objects.readSource(nodes);
    const notes = nodes.length === 0 && empty("No objects", "A move from here would have nothing to do.");
    graph.show({ objects, marks: objects.marks(undefined), legend: FATES, notes });
    drawFindings();
    content.replaceChildren(above, graph.element);
    return undefined;
  }

  if (cluster) repeat(signal, read, (error) => patch(content, failed(error)));
  const form = addressForm("/objects", "Show", [
    ["cluster", "Cluster", cluster],
    ["namespaces", "Namespaces (empty for all)", typed],
  ]);
  return h("div", { class: "stack" }, heading("Objects", "What a move from this cluster would cover.", form), content);
}
