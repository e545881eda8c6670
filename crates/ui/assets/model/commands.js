// The commands that the page suggests, written for a POSIX shell.

import { requestOf } from "./operation.js";

/** @type {(verb: "resume" | "cancel", operation: Api.Operation, command: Api.CommandLine) => string} */
export function commandFor(verb, operation, { program, flags, variables }) {
  const own = verb === "resume" ? handoverFlags(operation) : [];
  const words = [program, "operations", verb, operation.id, ...flags.flat(), ...own];
  return [...variables.map(([name, value]) => `${name}=${quoted(value)}`), ...words.map(quoted)].join(" ");
}

/**
 * What a resume needs and the view does not have, in words.
 * @type {(operation: Api.Operation, session: Api.Session) => string[]}
 */
export function lackingFlags({ move, restore }, { embedded, source, target }) {
  if (!embedded) return [];
  return [
    move && !source && !move.handover?.sourceIsGone && "--kubeconfig with the source's kubeconfig",
    move && !target && "--to-kubeconfig with the other cluster's kubeconfig",
    restore?.location?.url?.endsWith(".age") && "--identity with the archive's private key",
  ].filter((flag) => typeof flag === "string");
}

/**
 * A resume replaces the request's handover, so the command repeats what would be lost.
 * @param {Api.Operation} operation
 */
function handoverFlags(operation) {
  const { leaveSource, sourceIsGone, readyTimeout } = requestOf(operation).handover ?? {};
  return [
    ...(leaveSource ? ["--leave-source"] : []),
    ...(sourceIsGone ? ["--source-is-gone"] : []),
    ...(readyTimeout ? ["--wait", "--wait-timeout", `${Math.max(1, parseInt(readyTimeout))}s`] : []),
  ];
}

/** @param {string} word */
const quoted = (word) => (/^[\w./:@,+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
