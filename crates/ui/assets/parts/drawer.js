// The objects of one group by name, as a tree of owners and dependents.

import { h, patch } from "../dom.js";
import { count, nameOf } from "../format.js";
import { Pager, scroller } from "./frame.js";
import { icon } from "./icon.js";
import { markIcon } from "./marks.js";

/** @import { Group, Row } from "../model/groups.js" */
/** @import { Picture } from "./graph.js" */

const ROWS_AT_A_TIME = 300;
const DEEPEST_INDENT = 10;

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
  update(group, found, { objects, marks, legend }) {
    const isWhole = found.length === group.rows.length;
    const rows = this.#pager.shown(found).map(({ item, depth, parent }) => {
      const mark = marks.get(item.key) ?? "left";
      const others = item.edges.filter(
        ({ kind, to }) => kind === "EDGE_KIND_OWNER" && to !== group.rows[parent]?.item.key,
      );
      const owners = others.flatMap(({ to }) => objects.items.get(to)?.ref ?? []).map(nameOf);
      return h(
        "li",
        { style: `--depth: ${isWhole ? Math.min(depth, DEEPEST_INDENT) : 0}`, "aria-level": depth + 1 },
        markIcon(mark),
        h(
          "span",
          { class: "name", title: nameOf(item.ref) },
          h("span", { class: "kind" }, `${item.ref.kind} `),
          item.ref.name,
          owners.length > 0 && h("span", { class: "minor owners" }, `Owned by ${owners.join(", ")}`),
        ),
        h("span", { class: "minor" }, legend[mark]),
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
