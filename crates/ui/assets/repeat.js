// Work that goes on for as long as its view is open.

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 5000;
const REST_PER_DRAWING = 5;

/**
 * Does `work` again and again. It returns how long to rest, or nothing once it is done. A failure is tried again.
 * @param {AbortSignal} signal
 * @param {() => Promise<number | undefined>} work
 * @param {(error: Error) => void} [onError]
 */
export async function repeat(signal, work, onError = reportError) {
  for (let retry = FIRST_RETRY_MS; !signal.aborted;) {
    let rest;
    try {
      rest = await work();
      retry = FIRST_RETRY_MS;
    } catch (error) {
      if (!signal.aborted) onError(error instanceof Error ? error : new Error(String(error)));
      rest = retry;
      retry = Math.min(2 * retry, LONGEST_RETRY_MS);
    }
    if (rest === undefined) return;
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/**
 * Draws while the page is in sight. A slow drawing earns a longer rest, which leaves time for the user.
 * @type {(signal: AbortSignal, restMs: number, draw: () => void) => void}
 */
export function redraw(signal, restMs, draw) {
  repeat(signal, async () => {
    await new Promise(requestAnimationFrame);
    const started = performance.now();
    if (!signal.aborted) draw();
    return restMs + REST_PER_DRAWING * (performance.now() - started);
  });
}
