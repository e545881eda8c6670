// The archives under a prefix, and how old the newest is. The store is asked, since it alone knows what is still there.

import { reopen } from "../address.js";
import { allPages, call } from "../api.js";
import { h } from "../dom.js";
import { age, bytes, date, number } from "../format.js";
import { Pager, figure, form, heading, table } from "../parts/frame.js";
import { empty, polled } from "../parts/states.js";

const COLUMNS = ["Archive", "Age", "Taken", "Size", "Encrypted"];
const UNCHANGED = "With --follow, Ferry writes a snapshot only after a change. An old one may still be current.";

/** @param {import("../main.js").Visit} visit */
export function snapshotsView({ signal }) {
  // It is not in the address, or a stranger's link could send the user's credentials to a store of their choice.
  const url = localStorage.getItem("prefix") ?? "";
  const pager = new Pager(100, () => list.draw());
  const ask = async () => (url ? allPages((paging) => call("mover/ListBackups", { url, ...paging }, signal)) : []);
  const list = polled(signal, 10_000, ask, (pages) => {
    const all = pages.flatMap((page) => page.archives ?? []);
    if (!url) return empty("Name a prefix", "Use the --url of your snapshots, such as s3://bucket/fleet.");
    if (all.length === 0) return empty("No archives", "There is no snapshot or other backup directly under that URL.");
    return [
      totals(all),
      h("p", { class: "minor" }, UNCHANGED),
      h("div", { class: "panel" }, table(COLUMNS, pager.shown(all).map(row)), pager.button(all)),
    ];
  });
  const controls = form("Show", [["url", "URL of the prefix", url]], (values) => {
    localStorage.setItem("prefix", values.url);
    reopen();
  });
  const text = "The snapshots and other archives under a prefix, newest first.";
  return h("div", { class: "stack" }, heading("Snapshots", text, controls), list.element);
}

/** @param {Api.Archive[]} archives */
function totals(archives) {
  const dated = archives.filter((archive) => archive.dated);
  /** @type {(label: string, archive?: Api.Archive) => HTMLElement} */
  const ageOf = (label, archive) =>
    archive ? figure(label, age(archive.time), date(archive.time)) : figure(label, "Unknown", "No name has a date");
  return h(
    "dl",
    { class: "figures" },
    ageOf("Age of the newest", dated.at(0)),
    ageOf("Age of the oldest", dated.at(-1)),
    figure("Archives", number(archives.length)),
  );
}

/**
 * Without a date in its name, an archive has only the time of its upload, and its contents may be far older.
 * @type {(archive: Api.Archive) => [string, ...import("../dom.js").Child[]]}
 */
const row = ({ url, time, dated, sizeBytes = "0", encrypted }) => [
  url,
  h("code", {}, url.slice(url.lastIndexOf("/") + 1)),
  dated ? age(time) : "Unknown",
  dated ? date(time) : `Stored ${date(time)}`,
  bytes(Number(sizeBytes)),
  encrypted ? "Yes" : "No",
];
