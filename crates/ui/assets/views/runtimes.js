// The Kyma runtimes, with their state and driver.

import { allPages, call } from "../api.js";
import { h } from "../dom.js";
import { ago, date, number, word } from "../format.js";
import { filterFor } from "../model/filter.js";
import { badge, lookFor } from "../parts/badge.js";
import { Pager, figure, heading, searchBox, table, twoLines } from "../parts/frame.js";
import { empty, polled } from "../parts/states.js";

const COLUMNS = ["Runtime", "State", "Driver", "Plan", "Account", "Last operation"];

/** @type {Record<string, import("../parts/badge.js").Look>} */
const STATES = {
  RUNTIME_STATE_READY: ["good", "check", "Ready"],
  RUNTIME_STATE_PENDING: ["busy", "spinner", "Pending"],
  RUNTIME_STATE_FAILED: ["bad", "cross", "Failed"],
  RUNTIME_STATE_SUSPENDED: ["plain", "pause", "Suspended"],
  EXPIRED: ["plain", "clock", "Expired"],
  RUNTIME_STATE_TERMINATING: ["warn", "spinner", "Terminating"],
  RUNTIME_STATE_GONE: ["bad", "ban", "Gone"],
};
/** @type {Record<string, string>} */
const DRIVERS = { DRIVER_KIM: "KIM", DRIVER_PROVISIONER: "Provisioner" };

/** @param {import("../main.js").Visit} visit */
export function runtimesView({ signal }) {
  const search = searchBox("Filter", () => list.draw());
  const pager = new Pager(100, () => list.draw());
  const ask = () => allPages((paging) => call("runtime/ListRuntimes", paging, signal));
  const list = polled(signal, 5000, ask, (pages) => {
    const all = pages.flatMap((page) => page.runtimes ?? []);
    if (all.length === 0) return empty("No runtimes", "A runtime appears here as soon as it is ordered.");
    const fits = filterFor(search.value);
    const found = all.filter((runtime) => fits(wordsOf(runtime)));
    const rows = h("div", { class: "panel" }, table(COLUMNS, pager.shown(found).map(row)), pager.button(found));
    return [totals(all), found.length > 0 ? rows : empty("Nothing found", "No runtime fits the filter.")];
  });
  const text = "Kyma runtimes, driven by Kyma Infrastructure Manager (KIM) or by the legacy Provisioner.";
  return h("div", { class: "stack" }, heading("Runtimes", text, search), list.element);
}

/** @param {Api.Runtime} runtime */
const stateOf = ({ expired, state }) => (expired ? "EXPIRED" : state);

/** @param {Api.Runtime[]} runtimes */
function totals(runtimes) {
  const [byState, byDriver] = [Map.groupBy(runtimes, stateOf), Map.groupBy(runtimes, (it) => it.driver)];
  const states = Object.entries(STATES).filter(([state]) => byState.has(state));
  return h(
    "dl",
    { class: "figures" },
    states.map(([state, [, , label]]) => figure(label, number(byState.get(state)?.length))),
    Object.entries(DRIVERS).map(([driver, name]) => figure(`Driven by ${name}`, number(byDriver.get(driver)?.length))),
  );
}

/** @param {Api.Runtime} runtime */
function wordsOf(runtime) {
  const { instanceId, name, plan, region, globalAccountId, subaccountId, shootName, driver = "" } = runtime;
  const fields = [instanceId, name, plan, region, globalAccountId, subaccountId, shootName];
  return [...fields, DRIVERS[driver], lookFor(STATES, stateOf(runtime))[2], runtime.lastOperation?.failure?.message];
}

/** @type {(runtime: Api.Runtime) => [string, ...import("../dom.js").Child[]]} */
function row(runtime) {
  const { instanceId, name = instanceId, driver = "", provisioner, lastOperation } = runtime;
  return [
    instanceId,
    twoLines(h("strong", {}, name), name !== instanceId && h("code", {}, instanceId)),
    badge(...lookFor(STATES, stateOf(runtime))),
    twoLines(DRIVERS[driver], provisioner?.error),
    twoLines(runtime.plan, runtime.region),
    twoLines(runtime.globalAccountId, runtime.subaccountId),
    lastOperation && operation(lastOperation),
  ];
}

/** @param {NonNullable<Api.Runtime["lastOperation"]>} operation */
function operation({ kind, state, description, updateTime, failure, conditions = [] }) {
  const outcome = `${word(kind, "OPERATION_KIND")} ${word(state, "OPERATION_STATE").toLowerCase()}`;
  const time = h("time", { datetime: updateTime }, failure ? date(updateTime) : ago(updateTime));
  const unsaid = conditions.filter(
    ({ status, message }) => status === "False" && !failure?.message?.includes(message ?? ""),
  );
  const details = [
    state === "OPERATION_STATE_IN_PROGRESS" && description,
    failure?.message,
    ...unsaid.map(({ type, message }) => `${type}: ${message}`),
    failure?.remedy && `What to do: ${failure.remedy}`,
  ];
  return [twoLines(outcome, time), ...details.map((text) => text && h("p", { class: "cause" }, text))];
}
