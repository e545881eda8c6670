// The objects of one group by name, as a tree of owners and dependents.

import { h, patch } from "../dom.js";
import { capital, count, nameOf } from "../format.js";
import { Pager, scroller } from "./frame.js";
import { icon } from "./icon.js";
import { markIcon } from "./marks.js";

/** @import { Group, Row } from "../model/groups.js" */
/** @import { Item, Objects } from "../model/objects.js" */
/** @import { Picture } from "./graph.js" */

const ROWS_AT_A_TIME = 300;
const DEEPEST_INDENT = 10;
const OWNERS_SHOWN = 3;

/** @type {Record<string, string>} */
const REASONS = {
  REASON_ROOT: "Selected by its kind.",
  REASON_MOVE_HIERARCHY_LABEL: "Selected by the move-hierarchy label.",
  REASON_MOVE_LABEL: "Selected by the move label.",
  REASON_INCLUDED: "Selected by name.",
  REASON_OWNED: "Selected with its owner.",
  REASON_SOFT_OWNED: "Selected by convention.",
  REASON_REFERENCED: "Selected because a spec names it.",
  REASON_NOT_SELECTED: "Nothing that is selected owns or names it.",
  REASON_NOT_CHOSEN: "No chosen Cluster uses it.",
};

export class Drawer {
  /** The key of the group that it shows. */
  key = "";
  element = h("dialog", { class: "drawer", "aria-labelledby": "drawer-title", closedby: "any" });
  #pager;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#pager = new Pager(ROWS_AT_A_TIME, redraw);
    this.element.addEventListener("close", () => (this.key = ""));
  }

  /** @type {(group: Group, found: Row[], picture: Picture) => void} */
  update(group, found, { objects, marks, legend, blockers }) {
    const isWhole = found.length === group.rows.length;
    const rows = this.#pager.shown(found).map(({ item, depth, parent }) => {
      const mark = marks.get(item.key) ?? "left";
      const causes = [reasonOf(item), ownersOf(item, group.rows[parent]?.item, objects)].filter(Boolean);
      return h(
        "li",
        { style: `--depth: ${isWhole ? Math.min(depth, DEEPEST_INDENT) : 0}`, "aria-level": depth + 1 },
        markIcon(mark),
        h(
          "span",
          { class: "name", title: nameOf(item.ref) },
          h("span", { class: "kind" }, `${item.ref.kind} `),
          item.ref.name,
          blockers?.get(item.key)?.map(({ message = "" }) => h("span", { class: "line blocker" }, capital(message))),
          causes.length > 0 && h("span", { class: "line minor" }, causes.join(" ")),
        ),
        h("span", { class: "minor fate" }, legend[mark]),
      );
    });
    const close = h(
      "button",
      { class: "quiet", "aria-label": "Close", click: () => this.element.close() },
      icon("cross"),
    );
    const extent = count(found.length, "object") + (isWhole ? "" : " found");
    const title = h("h2", { id: "drawer-title" }, group.title);
    patch(
      this.element,
      h("header", {}, h("div", {}, title, h("p", { class: "minor" }, extent)), close),
      scroller("Objects", h("ul", { class: "tree" }, rows), this.#pager.button(found)),
    );
    if (!this.element.open) this.element.showModal();
  }
}

/** @param {Item} item */
function reasonOf({ reason = "", rule }) {
  if (!rule) return REASONS[reason];
  return rule.startsWith("--") ? `Decided by ${rule}.` : `Decided by the rules of ${rule}.`;
}

/**
 * Owners by convention count only without real ones, since nearly everything has its Cluster as one.
 * @type {(item: Item, parent: Item | undefined, objects: Objects) => string | undefined}
 */
function ownersOf({ edges }, parent, objects) {
  for (const [kind, words] of [
    ["EDGE_KIND_OWNER", "Owned by"],
    ["EDGE_KIND_SOFT_OWNER", "Belongs to"],
  ]) {
    const owners = edges.flatMap((edge) => (edge.kind === kind && objects.items.get(edge.to)?.ref) || []);
    const shown = owners.slice(0, OWNERS_SHOWN).map(({ kind, name }) => `${kind} ${name}`);
    const more = owners.length > OWNERS_SHOWN ? ` and ${owners.length - OWNERS_SHOWN} more` : "";
    if (owners.length > 0) return `${words} ${shown.join(", ")}${more}.`;
  }
  return parent && `Named by ${parent.ref.kind} ${parent.ref.name}.`;
}
