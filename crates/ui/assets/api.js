// Calls to `ferry ui`, which answers each with lines of JSON.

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

/** Tells what each call learns of the way to `ferry ui`, by events named "Connected", "Disconnected" and "Locked". */
export const connection = new EventTarget();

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

/** @type {(method: string, request: object, signal: AbortSignal) => AsyncGenerator<string>} */
async function* lines(method, request, signal) {
  const dropped = () => {
    signal.throwIfAborted();
    throw lost("Disconnected", "ferry does not answer");
  };
  const headers = { authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token") ?? "")}` };
  const body = JSON.stringify(request);
  const response = await fetch(`/api/${method}`, { method: "POST", headers, body, signal }).catch(dropped);
  if (response.status === 401) throw lost("Locked", "this page has no valid token");
  if (!response.ok || !response.body) throw new CallError("Unknown", await response.text());
  connection.dispatchEvent(new Event("Connected"));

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

/** @type {(code: string, message: string) => CallError} */
function lost(code, message) {
  connection.dispatchEvent(new Event(code));
  return new CallError(code, message);
}
