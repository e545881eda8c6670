// The frames that views are made of: headings, panels, tables and forms.

import { keepInAddress, readAddress } from "../address.js";
import { h } from "../dom.js";
import { number } from "../format.js";

/** @import { Child } from "../dom.js" */

/** @type {(title: string, text: string, ...controls: Child[]) => HTMLElement} */
export function heading(title, text, ...controls) {
  return h("header", { class: "heading" }, h("div", {}, h("h1", {}, title), h("p", {}, text)), ...controls);
}

/** @type {(title: string, aside: Child, ...content: Child[]) => HTMLElement} */
export function panel(title, aside, ...content) {
  const top = h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside));
  return h("section", { class: "panel", "aria-label": title, "data-key": title }, top, ...content);
}

/**
 * A box that scrolls, by keyboard too.
 * @type {(label: string, ...content: Child[]) => HTMLElement}
 */
export const scroller = (label, ...content) =>
  h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, ...content);

/** @type {(columns: string[], rows: [key: string, ...cells: Child[]][]) => HTMLElement} */
export function table(columns, rows) {
  const head = h(
    "tr",
    {},
    columns.map((column) => h("th", { scope: "col" }, column)),
  );
  const body = rows.map(([key, ...cells]) =>
    h(
      "tr",
      { "data-key": key },
      // A narrow window has no row of headings, and shows the label instead.
      cells.map((cell, at) => h("td", { "data-label": columns[at] }, h("div", {}, cell))),
    ),
  );
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** @type {(first: Child, second: Child) => HTMLElement} */
export const twoLines = (first, second) => h("div", {}, first, h("div", { class: "minor" }, second));

/** @type {(label: string, value: Child, detail?: Child) => HTMLElement} */
export function figure(label, value, detail) {
  return h("div", { class: "figure" }, h("dt", {}, label), h("dd", {}, value), h("dd", { class: "minor" }, detail));
}

/**
 * A view has at most one, and its text is kept in the address.
 * @type {(label: string, onInput: () => void) => HTMLInputElement}
 */
export function searchBox(label, onInput) {
  const input = () => {
    keepInAddress("filter", box.value);
    onInput();
  };
  const value = readAddress().parameters.filter;
  const box = h("input", {
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    input,
  });
  return box;
}

/**
 * @param {string} action
 * @param {[name: string, label: string, value: string][]} fields
 * @param {(values: Record<string, string>) => void} onSubmit
 */
export function form(action, fields, onSubmit) {
  const inputs = fields.map(([name, , value]) => h("input", { name, value, spellcheck: "false", autocomplete: "off" }));
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    onSubmit(Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()])));
  };
  const labels = fields.map(([, label], at) => h("label", {}, label, inputs[at]));
  return h("form", { submit }, labels, h("button", { class: "primary" }, action));
}

/** Shows the start of a long list, and more of it on request. */
export class Pager {
  #step;
  #onMore;

  /**
   * @param {number} step
   * @param {() => void} [onMore]
   */
  constructor(step, onMore = () => {}) {
    this.limit = this.#step = step;
    this.#onMore = onMore;
  }

  /** @type {<T>(all: T[]) => T[]} */
  shown(all) {
    return all.slice(0, this.limit);
  }

  /** @param {unknown[]} all */
  button(all) {
    const click = () => {
      this.limit += Math.max(this.#step, 100);
      this.#onMore();
    };
    const text = `Show more (${number(all.length - this.limit)} left)`;
    return all.length > this.limit && h("button", { class: "more", type: "button", "data-key": "more", click }, text);
  }
}
