// How each Cluster of a recovery compares with its workload cluster.

import { h } from "../dom.js";
import { number } from "../format.js";
import { findingsByObject, findingsOf, isCluster, requestOf } from "../model/operation.js";
import { badge } from "./badge.js";
import { panel, table, twoLines } from "./frame.js";

/** @import { Item, Objects } from "../model/objects.js" */

/** @type {Record<string, import("./badge.js").Look>} In the order of the list. */
const VERDICTS = {
  VERDICT_HELD: ["bad", "pause", "Held"],
  VERDICT_WARNINGS: ["warn", "warning", "Passed with warnings"],
  VERDICT_UNSPECIFIED: ["plain", "clock", "No verdict"],
  VERDICT_MATCHES: ["good", "check", "Matches"],
};

/** @type {(operation: Api.Operation, objects: Objects, pager: import("./frame.js").Pager) => HTMLElement | false} */
export function verdictsPanel(operation, objects, pager) {
  const clusters = [...objects.items.values()].filter((item) => isCluster(item.ref));
  const byVerdict = Map.groupBy(clusters, (item) => item.verdict ?? "VERDICT_UNSPECIFIED");
  const sorted = Object.keys(VERDICTS).flatMap((verdict) => byVerdict.get(verdict) ?? []);
  const findings = findingsByObject(findingsOf(operation));
  const held = requestOf(operation).validateOnly ? "Would be held" : "Held";

  /** @type {(item: Item) => [string, ...import("../dom.js").Child[]]} */
  const row = ({ key, targetKey = key, ref, verdict = "VERDICT_UNSPECIFIED" }) => {
    const [tone, icon, words] = VERDICTS[verdict];
    const causes = verdict === "VERDICT_MATCHES" ? [] : (findings.get(targetKey) ?? []);
    return [
      key,
      twoLines(h("strong", {}, ref.name), ref.namespace),
      badge(tone, icon, verdict === "VERDICT_HELD" ? held : words),
      causes.map(({ message }) => h("p", {}, message)),
    ];
  };
  const tally = `${number(byVerdict.get("VERDICT_MATCHES")?.length)} of ${number(clusters.length)} match`;
  const rows = table(["Cluster", "Verdict", "Why"], pager.shown(sorted).map(row));
  return clusters.length > 0 && panel("Verdicts", tally, rows, pager.button(sorted));
}
