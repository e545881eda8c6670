// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] A function is a listener, as in `{ click() {} }`.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Gives `parent` these children. An element that is there already is changed in place, so that focus, scrolling and
 * selected text survive; it keeps its first listeners. Elements are paired by `data-key`, or else by position.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  const wanted = nodes(children);
  const keys = new Set(wanted.map(keyOf));
  [...parent.children].filter((child) => keyOf(child) && !keys.has(keyOf(child))).forEach((child) => child.remove());
  let next = parent.firstChild;
  for (const node of wanted) {
    const present = keyOf(node) ? keyed.get(keyOf(node)) : next;
    const isPair = present?.nodeName === node.nodeName && keyOf(present) === keyOf(node);
    if (isPair) update(present, node);
    if (isPair && present === next) next = next.nextSibling;
    else parent.insertBefore(isPair ? present : node, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

/** @type {(present: Node, wanted: Node) => void} */
function update(present, wanted) {
  if (present.isEqualNode(wanted)) return;
  if (!(present instanceof Element && wanted instanceof Element)) {
    present.nodeValue = wanted.nodeValue;
    return;
  }
  present.getAttributeNames().forEach((name) => wanted.hasAttribute(name) || present.removeAttribute(name));
  for (const { name, value } of wanted.attributes) {
    if (present.getAttribute(name) !== value) set(present, name, value);
  }
  patch(present, [...wanted.childNodes]);
}

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) set(element, name, value === true ? "" : String(value));
  }
  nodes(children).forEach((node) => element.append(node));
  return element;
}

/** @type {(element: Element, name: string, value: string) => void} */
function set(element, name, value) {
  // The content security policy forbids the attribute, and allows the property.
  if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @type {(children: Child[]) => Node[]} */
function nodes(children) {
  return children.flat().flatMap((child) => (!child ? [] : [typeof child === "string" ? new Text(child) : child]));
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}
