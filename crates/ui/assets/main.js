// Shows the view that the address names, the state of the connection, and the switch between light and dark.

import { readAddress } from "./address.js";
import { call } from "./api.js";
import { connection } from "./connection.js";
import { h, patch } from "./dom.js";
import { icon } from "./parts/icon.js";
import { connectionBadge, outageNotice } from "./parts/outage.js";
import { failed, loading } from "./parts/states.js";
import { repeat } from "./repeat.js";
import { latestView } from "./views/latest.js";
import { objectsView } from "./views/objects.js";
import { operationView } from "./views/operation.js";
import { operationsView } from "./views/operations.js";
import { providersView } from "./views/providers.js";
import { runtimesView } from "./views/runtimes.js";
import { snapshotsView } from "./views/snapshots.js";

/**
 * A view's work ends with its signal.
 * @typedef {{ id: string, parameters: Record<string, string>, session: Api.Session, signal: AbortSignal }} Visit
 */

/** @type {Map<string, (visit: Visit) => HTMLElement>} */
const VIEWS = new Map([
  ["objects", objectsView],
  ["providers", providersView],
  ["runtimes", runtimesView],
  ["snapshots", snapshotsView],
  ["operations", (visit) => (visit.id === "latest" ? latestView : visit.id ? operationView : operationsView)(visit)],
]);

const HEARTBEAT_MS = 2000;
const LONGEST_SILENCE_MS = 15_000;

const [main, status, outage, theme] = ["main", "#connection", "#outage", "#theme"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);
let visit = new AbortController();

function show() {
  visit.abort();
  visit = new AbortController();
  connection.forgetServices();
  const { path, parameters } = readAddress();
  const [, asked, id = ""] = path.split("/");
  const name = VIEWS.has(asked) ? asked : "operations";
  for (const link of document.querySelectorAll("nav a")) {
    const isCurrent = link.getAttribute("href") === `#/${name}`;
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
    if (isCurrent) document.title = `${link.textContent} · Ferry`;
  }
  const { signal } = visit;
  const open = async () => {
    const session = await call("session", {}, signal);
    main.replaceChildren(VIEWS.get(name)?.({ id, parameters, session, signal }) ?? h("div"));
    return undefined;
  };
  main.replaceChildren(loading("Loading"));
  repeat(signal, open, (error) => patch(main, failed(error)));
}

connection.addEventListener("change", () => {
  patch(status, connectionBadge(connection));
  patch(outage, outageNotice(connection));
});

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
theme.append(icon("contrast"));
theme.addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = preferred === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem("theme", root.dataset.theme);
});

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();

// A view that has all its answers makes no more calls, so it would never notice that ferry has stopped.
const heartbeat = () => call("session", {}, AbortSignal.timeout(LONGEST_SILENCE_MS)).then(() => HEARTBEAT_MS);
repeat(new AbortController().signal, heartbeat, () => {});
