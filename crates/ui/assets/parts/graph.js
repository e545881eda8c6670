// The object graph: a card for each group, a legend with counts, and a search.

import { h, patch } from "../dom.js";
import { number } from "../format.js";
import { filterFor } from "../model/filter.js";
import { groupsOf } from "../model/groups.js";
import { Card } from "./card.js";
import { Drawer } from "./drawer.js";
import { panel, searchBox } from "./frame.js";
import { markIcon } from "./marks.js";
import { rove } from "./rove.js";
import { empty } from "./states.js";

/** @import { Group } from "../model/groups.js" */
/** @import { Mark, Objects } from "../model/objects.js" */

/**
 * @typedef {object} Picture
 * @property {Objects} objects
 * @property {Map<string, Mark>} marks
 * @property {import("./marks.js").Legend} legend
 * @property {Map<string, import("../model/times.js").Pause>} [pauses] By the key of their Cluster's group.
 * @property {Map<string, Api.Finding[]>} [blockers] By the key of their object.
 * @property {import("../dom.js").Child} notes What to say above the cards, or in their place.
 */

export class Graph {
  #search = searchBox("Find by kind or name", () => this.#draw());
  #legend = h("ul", { class: "legend", "aria-label": "Legend" });
  #notes = h("div", { class: "notes" });
  #grid = h("div", { class: "cards", role: "group", "aria-label": "Clusters; the arrow keys move between them" });
  #keepTabStop = rove(this.#grid);
  #drawer = new Drawer(() => this.#draw());
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** @type {Group[]} */
  #groups = [];
  #version = 0;
  /** @type {Picture | undefined} */
  #picture;
  element = panel("Object graph", [this.#legend, this.#search], this.#notes, this.#grid, this.#drawer.element);

  /** @param {Picture} picture */
  show(picture) {
    const { objects } = picture;
    if (objects !== this.#picture?.objects || objects.version !== this.#version) this.#regroup(objects);
    this.#picture = picture;
    this.#draw();
  }

  /** @param {Objects} objects */
  #regroup({ items, version }) {
    [this.#groups, this.#version] = [groupsOf(items), version];
    const focused = document.activeElement;
    this.#cards = new Map(
      this.#groups.map(({ key }) => [key, this.#cards.get(key) ?? new Card(() => this.#open(key))]),
    );
    this.#grid.replaceChildren(...[...this.#cards.values()].map((card) => card.element));
    if (focused instanceof HTMLElement && this.#grid.contains(focused)) focused.focus({ preventScroll: true });
  }

  /** @param {string} key */
  #open(key) {
    this.#drawer.key = key;
    this.#draw();
  }

  #draw() {
    if (!this.#picture) return;
    const { objects, marks, legend, pauses, notes } = this.#picture;
    const typed = this.#search.value.trim();
    const fits = filterFor(typed);
    let hasFound = false;
    for (const group of this.#groups) {
      const found = group.rows.filter(({ item }) => fits([item.ref.kind, item.ref.name]));
      const own = group.rows.map(({ item }) => marks.get(item.key) ?? "left");
      this.#cards.get(group.key)?.update(group, own, pauses?.get(group.key), typed ? found.length : undefined);
      if (group.key === this.#drawer.key) this.#drawer.update(group, found, this.#picture);
      hasFound ||= found.length > 0;
    }
    this.#keepTabStop();

    const byMark = Map.groupBy(marks.values(), (mark) => mark);
    const all = /** @type {[Mark, string][]} */ (Object.entries(legend));
    // A count that can still change keeps its place.
    const entries = all
      .filter(([mark]) => byMark.has(mark) || !objects.isFinal)
      .map(([mark, label]) =>
        h("li", { "data-mark": mark }, markIcon(mark), `${label} `, h("strong", {}, number(byMark.get(mark)?.length))),
      );
    patch(this.#legend, marks.size > 0 && entries);
    patch(
      this.#notes,
      notes,
      marks.size > 0 && !hasFound && empty("Nothing found", "No object has that kind or name."),
    );
  }
}
