// The address of a view: a path and parameters, both in the fragment.

import { connection } from "./connection.js";

/** @type {(path: string, parameters?: Record<string, string>) => string} */
export function addressOf(path, parameters = {}) {
  const query = String(new URLSearchParams(parameters));
  return `#${path}${query && "?"}${query}`;
}

/** The view that the address bar names. A token there is put away, so that a copied address does not give it away. */
export function readAddress() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const { token, ...parameters } = Object.fromEntries(new URLSearchParams(query.join("?")));
  if (token) {
    connection.offeredToken = token;
    history.replaceState(null, "", addressOf(path || "/", parameters));
  }
  return { path, parameters };
}

/**
 * Notes a parameter in the address without opening the view again, so that Back and a reload bring it back.
 * @type {(name: string, value: string) => void}
 */
export function keepInAddress(name, value) {
  const { path, parameters } = readAddress();
  if (value) parameters[name] = value;
  else delete parameters[name];
  history.replaceState(null, "", addressOf(path, parameters));
}

/**
 * Opens the current view with these parameters added. It is read anew even if they change nothing.
 * @param {Record<string, string>} [added]
 */
export function reopen(added) {
  const { path, parameters } = readAddress();
  const address = addressOf(path, { ...parameters, ...added });
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}
