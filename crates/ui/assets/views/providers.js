// The providers of two clusters, side by side.

import { reopen } from "../address.js";
import { allPages, call } from "../api.js";
import { h } from "../dom.js";
import { count, number, word } from "../format.js";
import { badge, badgeFor } from "../parts/badge.js";
import { findingsPanel } from "../parts/findings.js";
import { Pager, form, heading, table, twoLines } from "../parts/frame.js";
import { empty, notice, polled } from "../parts/states.js";

/** @typedef {{ name: string, contract?: string, providers: Api.Provider[] }} Side */

/** @type {Record<string, import("../parts/badge.js").Look>} */
const FITS = {
  FIT_SAME: ["good", "check", "Same version"],
  FIT_NEWER: ["good", "up", "Newer on the target"],
  FIT_OLDER: ["bad", "down", "Older on the target"],
  FIT_MISSING: ["bad", "cross", "Missing on the target"],
  FIT_INVALID_VERSION: ["warn", "warning", "Not comparable"],
};

/** @param {import("../main.js").Visit} visit */
export function providersView({ parameters, session, signal }) {
  const { source = session.source ?? "", target = session.target ?? "" } = parameters;
  /** @type {(cluster: string) => Promise<Side>} */
  const list = async (cluster) => {
    const pages = await allPages((paging) => call("inventory/ListProviders", { cluster, ...paging }, signal));
    return { name: cluster, contract: pages[0].contract, providers: pages.flatMap((page) => page.providers ?? []) };
  };
  const names = [source, target].filter(Boolean);
  const compare = async () =>
    source && target ? call("inventory/CompareClusters", { source, target }, signal) : undefined;
  const ask = () => Promise.all([Promise.all(names.map(list)), compare()]);

  const pager = new Pager(10, () => content.draw());
  const content = polled(signal, 15_000, ask, ([sides, comparison]) => {
    if (sides.length === 0) return empty("Name two clusters", "Use the names under which they are registered.");
    const rows = rowsOf(sides, comparison);
    const columns = ["Provider", ...sides.map(({ name, contract }) => (contract ? `${name} · ${contract}` : name))];
    const grid = table(comparison ? [...columns, "Verdict"] : columns, rows);
    return [
      comparison && verdict(comparison, source, target),
      rows.length > 0 ? h("div", { class: "panel" }, grid) : empty("No providers", "Cluster API is not installed."),
      findingsPanel(comparison?.findings ?? [], pager),
    ];
  });
  const controls = form(
    "Compare",
    [
      ["source", "Source", source],
      ["target", "Target", target],
    ],
    reopen,
  );
  const text = "Whether the target runs what the source's objects need.";
  return h("div", { class: "stack" }, heading("Providers", text, controls), content.element);
}

/** @type {(comparison: Api.Comparison, source: string, target: string) => HTMLElement} */
function verdict({ compatible, kinds = [] }, source, target) {
  const served = `It serves ${number(kinds.filter((kind) => kind.served).length)} of ${count(kinds.length, "kind")}.`;
  return compatible
    ? notice("good", "check", `“${target}” can take the objects of “${source}”`, served)
    : notice(
        "bad",
        "ban",
        `“${target}” cannot take the objects of “${source}”`,
        `${served} The findings say what to do.`,
      );
}

/** @type {(sides: Side[], comparison?: Api.Comparison) => [string, ...import("../dom.js").Child[]][]} */
function rowsOf(sides, comparison) {
  /** @param {Api.Provider} provider */
  const keyOf = ({ type, name }) => `${type}/${name}`;
  const all = new Map(sides.flatMap((side) => side.providers).map((provider) => [keyOf(provider), provider]));
  return [...all].map(([key, { name, type }]) => {
    const cells = sides.map((side) => side.providers.filter((provider) => keyOf(provider) === key).map(instance));
    const fits = (comparison?.providers ?? [])
      .filter((it) => keyOf(it.source) === key)
      .map((it) => badgeFor(FITS, it.fit));
    return [
      key,
      twoLines(h("strong", {}, name), type),
      ...cells.map((cell) => (cell.length > 0 ? cell : h("span", { class: "minor" }, "Not installed"))),
      ...(comparison ? [fits.length > 0 ? fits : badge("plain", "info", "Only on the target")] : []),
    ];
  });
}

/** @param {Api.Provider} provider */
function instance({ version = "no version yet", namespace, origin }) {
  const installer = origin && word(origin, "PROVIDER_ORIGIN").toLowerCase();
  return twoLines(h("code", {}, version), [namespace, installer].filter(Boolean).join(" · "));
}
