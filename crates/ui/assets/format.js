// Numbers, times and names, in words.

const NUMBER = new Intl.NumberFormat("en");
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} [value] */
export const number = (value = 0) => NUMBER.format(value);

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} time */
export const date = (time) => DATE.format(new Date(time));

/** @param {string | number} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {number} ms */
export function duration(ms) {
  const [seconds, minutes, hours] = [1000, 60_000, 3_600_000].map((unit) => Math.floor(ms / unit));
  if (seconds < 1) return `${Math.max(0, Math.floor(ms))} ms`;
  if (minutes < 1) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  return minutes < 1 ? "just now" : minutes < 60 ? `${minutes} min ago` : date(time);
}

/**
 * How old something is. Another machine's clock gave the time, so a future one is no age at all.
 * @param {string} time
 */
export function age(time) {
  const ms = Date.now() - Date.parse(time);
  const minutes = Math.trunc(ms / 60_000);
  if (minutes < 0) return "Dated in the future";
  return minutes === 0 ? "Under a minute" : minutes < 60 ? `${minutes} min` : duration(ms);
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return power === 0 ? `${size} B` : `${(size / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}iB`;
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * An enum's value: "OUTCOME_WOULD_MOVE" with the prefix "OUTCOME" is "Would move".
 * @type {(value: string, prefix: string) => string}
 */
export const word = (value, prefix) =>
  capital(
    value
      .slice(prefix.length + 1)
      .toLowerCase()
      .replaceAll("_", " "),
  );

/** @param {Api.Ref} ref */
export const nameOf = ({ kind, namespace, name }) => `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
