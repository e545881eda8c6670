// Calls to `ferry ui`, which answers each with lines of JSON.

import { connection } from "./connection.js";

export class CallError extends Error {
  /**
   * @param {string} code A gRPC code such as "NotFound", or "Disconnected" or "Locked" if no service was asked.
   * @param {string} message
   * @param {string} [reason]
   */
  constructor(code, message, reason) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/**
 * The messages of a streaming call.
 * @template {keyof Api.Calls} Method
 * @param {Method} method
 * @param {Api.Calls[Method][0]} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Api.Calls[Method][1]>}
 */
export async function* stream(method, request, signal) {
  for await (const line of lines(method, request, signal)) {
    const { result, error } = JSON.parse(line);
    connection.noteService(method.split("/")[0], error?.reason === "NO_ANSWER");
    if (error) throw new CallError(error.code, error.message, error.reason);
    yield result;
  }
}

/**
 * @template {keyof Api.Calls} Method
 * @param {Method} method
 * @param {Api.Calls[Method][0]} request
 * @param {AbortSignal} signal
 * @returns {Promise<Api.Calls[Method][1]>}
 */
export async function call(method, request, signal) {
  const messages = [];
  for await (const message of stream(method, request, signal)) messages.push(message);
  return messages[0];
}

/**
 * Every page of a list.
 * @template {Api.Page} Page
 * @param {(paging: Api.Paging) => Promise<Page>} read
 */
export async function allPages(read) {
  const pages = [];
  for (let pageToken = /** @type {string | undefined} */ (""); pageToken !== undefined;) {
    const page = await read({ pageSize: 1000, pageToken });
    pages.push(page);
    pageToken = page.nextPageToken;
  }
  return pages;
}

/** @type {(request: Api.Calls["discovery/StreamGraph"][0], signal: AbortSignal) => Promise<Required<Api.GraphChunk>>} */
export async function readGraph(request, signal) {
  const chunks = [];
  for await (const chunk of stream("discovery/StreamGraph", request, signal)) chunks.push(chunk);
  return { nodes: chunks.flatMap((it) => it.nodes ?? []), findings: chunks.flatMap((it) => it.findings ?? []) };
}

/**
 * The objects that an operation has handled, or nothing if they were not recorded.
 * @type {(id: string, signal: AbortSignal) => Promise<Api.OperationObject[] | undefined>}
 */
export async function readObjects(id, signal) {
  const chunks = [];
  for await (const chunk of stream("mover/StreamOperationObjects", { id }, signal)) chunks.push(chunk);
  return chunks[0].notRecorded ? undefined : chunks.flatMap((chunk) => chunk.objects ?? []);
}

/** @type {(method: string, request: object, signal: AbortSignal) => AsyncGenerator<string>} */
async function* lines(method, request, signal) {
  const dropped = () => {
    if (signal.reason?.name !== "TimeoutError") signal.throwIfAborted();
    throw lost("Disconnected", "ferry does not answer");
  };
  const response = await post(method, request, signal).catch(dropped);
  if (response.status === 401) throw lost("Locked", "this page has no valid token");
  if (!response.ok || !response.body) throw new CallError("Unknown", await response.text());
  connection.note("Connected");

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read().catch(dropped);
    if (done) return;
    const parts = value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop() ?? "";
    yield* parts;
  }
}

/** @type {(method: string, request: object, signal: AbortSignal) => Promise<Response>} */
async function post(method, request, signal) {
  /** @param {string} token */
  const postWith = (token) => {
    const headers = { authorization: `Bearer ${encodeURIComponent(token)}` };
    return fetch(`/api/${method}`, { method: "POST", headers, body: JSON.stringify(request), signal });
  };
  const offered = connection.offeredToken;
  if (offered !== undefined) {
    const response = await postWith(offered);
    if (connection.offeredToken === offered) connection.offeredToken = undefined;
    if (response.ok) {
      // Unlike a cookie, this belongs to one port.
      localStorage.setItem("token", offered);
      return response;
    }
  }
  return postWith(localStorage.getItem("token") ?? "");
}

/** @type {(code: "Disconnected" | "Locked", message: string) => CallError} */
function lost(code, message) {
  connection.note(code);
  return new CallError(code, message);
}
