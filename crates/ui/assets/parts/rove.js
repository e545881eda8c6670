// Makes a grid of buttons one stop for Tab, with the arrow keys inside.

/**
 * @param {HTMLElement} grid
 * @returns {() => void} To call when buttons have come, gone or been hidden.
 */
export function rove(grid) {
  const shown = () => /** @type {HTMLElement[]} */ ([...grid.children]).filter((button) => !button.hidden);
  /** @type {HTMLElement | undefined} */
  let stop;
  /** @param {HTMLElement | undefined} button */
  const stopAt = (button) => {
    stop?.setAttribute("tabindex", "-1");
    (stop = button)?.setAttribute("tabindex", "0");
  };

  grid.addEventListener("focusin", ({ target }) => stopAt(shown().find((button) => button === target)));
  grid.addEventListener("keydown", (event) => {
    const buttons = shown();
    const at = stop ? buttons.indexOf(stop) : 0;
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -at, End: Infinity };
    const step = new Map(Object.entries(steps)).get(event.key);
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons[Math.max(0, Math.min(buttons.length - 1, at + step))].focus();
  });
  return () => {
    if (!stop?.isConnected || stop.hidden) stopAt(shown()[0]);
  };
}
