// One group of the graph: a button that shows its objects and how they hang together.

import { h, patch, svg } from "../dom.js";
import { count, number } from "../format.js";
import { layoutOf } from "../model/layout.js";
import { badge } from "./badge.js";
import { marksAt } from "./marks.js";
import { pauseBadge } from "./pauses.js";

/** @import { Group } from "../model/groups.js" */
/** @import { Mark } from "../model/objects.js" */

const DONE = ["moved", "copied"];

export class Card {
  #picture = svg("svg", { viewBox: "-100 -100 200 200", "aria-hidden": "true" });
  #top = h("span", { class: "card-top" });
  #bottom = h("span", { class: "minor" });
  /** @type {Group | undefined} */
  #group;
  #layout = layoutOf([]);
  #drawn = "";
  #captioned = "";

  /** @param {() => void} onOpen */
  constructor(onOpen) {
    this.element = h(
      "button",
      { class: "card", type: "button", tabindex: -1, click: onOpen },
      this.#top,
      this.#picture,
      this.#bottom,
    );
  }

  /**
   * @param {Group} group
   * @param {Mark[]} marks One for each row.
   * @param {import("../model/times.js").Pause | undefined} pause
   * @param {number | undefined} matches How many of its objects a search finds.
   */
  update(group, marks, pause, matches) {
    if (group !== this.#group) {
      [this.#group, this.#layout, this.#drawn] = [group, layoutOf(group.rows), ""];
      const weight = marks.filter((mark) => mark !== "left").length;
      this.element.dataset.size = weight > 2000 ? "huge" : weight > 300 ? "large" : "small";
    }
    if (this.#drawn !== (this.#drawn = marks.join())) this.#draw(group, marks);

    const done = marks.filter((mark) => DONE.includes(mark)).length;
    const progress = done === marks.length ? ", all done" : done > 0 ? `, ${number(done)} done` : "";
    const caption = matches === undefined ? count(marks.length, "object") + progress : `${number(matches)} found`;
    this.element.hidden = matches === 0;
    const isBlocked = marks.includes("blocked");
    if (this.#captioned === (this.#captioned = group.title + caption + pause?.state + isBlocked)) return;
    const isPaused = pause !== undefined && ["paused", "kept", "unsure"].includes(pause.state);
    this.element.classList.toggle("paused", isPaused);
    const state = isBlocked ? badge("bad", "ban", "Blocked") : isPaused && pauseBadge(pause);
    patch(this.#top, h("strong", { title: group.title }, group.title), state);
    patch(this.#bottom, caption);
  }

  /** @type {(group: Group, marks: Mark[]) => void} */
  #draw({ rows }, marks) {
    const { points, radius, hasEdges } = this.#layout;
    const edges = hasEdges ? rows.map(({ parent }, at) => (parent < 0 ? "" : `M${points[parent]}L${points[at]}`)) : [];
    const byMark = [...Map.groupBy(rows.keys(), (at) => marks[at])].map(([mark, own]) =>
      marksAt(
        mark,
        own.map((at) => [...points[at], rows[at].depth === 0 && hasEdges ? 1.5 * radius : radius]),
      ),
    );
    this.#picture.setAttribute("stroke-width", String(radius / 3));
    this.#picture.replaceChildren(svg("path", { class: "edges", d: edges.join("") }), ...byMark);
  }
}
