// The address of a view: a path and parameters, both in the fragment.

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
    // Unlike a cookie, this belongs to one port.
    localStorage.setItem("token", token);
    history.replaceState(null, "", addressOf(path || "/", parameters));
  }
  return { path, parameters };
}
