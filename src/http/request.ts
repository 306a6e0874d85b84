// Every request that Callcard makes goes through here.
import type { EventSourceMessage } from "eventsource-parser";
import { CallcardError, type ErrorDetails } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { isRetryableStatus, retryAfterMs } from "../lib/retry.ts";
import { withTimeout } from "../lib/deadline.ts";
import { type BodyReader, readerOf, utf8 } from "./body.ts";
import { type Failure, failureOf, gateOf, SILENT, TOO_LARGE } from "./failure.ts";
import { type Fetch, globalFetch } from "./fetch.ts";
import type { Redactor } from "./redactor.ts";
import { type CreateSplitter, isEventStream, splitEvents } from "./sse.ts";

export interface Outgoing {
  method?: string;
  headers?: Record<string, string> | Headers;
  body?: RequestInit["body"];
  /** Ends the request, or the reading of its body, with the signal's reason. */
  signal?: AbortSignal;
  fetch?: Fetch;
  /** Only for a request with no credentials: a runtime takes headers such as `x-api-key` along to another origin. */
  redirect?: "follow";
  /** The size of the body, or of one event in a stream. 1 MiB by default. */
  maxBytes?: number;
  /** How long the server may say nothing. The clock stops while the reader is busy. */
  idleMs?: number;
  /** Hides secrets in others' words. Without it the runtime's own words, which may name the host, are left out. */
  redactor?: Redactor;
  /** Makes the error to throw, for the request and for its body. */
  fail(failure: Failure): Error;
}

/** Waits for the network, for as long as it may be silent. */
function receive<T>(outgoing: Outgoing, step: (until: { signal?: AbortSignal }) => Promise<T>): Promise<T> {
  const { signal, idleMs } = outgoing;
  return idleMs ? withTimeout({ ms: idleMs, signal, timedOut: () => SILENT }, step) : step(outgoing);
}

/** What the runtime throws is never passed on, since it may hold the expanded URL. */
function errorFor(thrown: unknown, url: string | URL, outgoing: Outgoing): unknown {
  if (outgoing.signal?.aborted) return outgoing.signal.reason;
  return thrown instanceof CallcardError ? thrown : outgoing.fail(failureOf(thrown, outgoing.redactor, url));
}

/** Sends a request. Any status is a reply, a redirect's too, unless a gateway gave it. Read its body, or close it. */
export async function request(url: string | URL, outgoing: Outgoing): Promise<Reply> {
  const { method = "GET", headers, body, fetch = globalFetch, redirect = "manual" } = outgoing;
  let response: Response;
  try {
    response = await receive(outgoing, ({ signal }) => fetch(String(url), { method, headers, body, signal, redirect }));
  } catch (thrown) {
    throw errorFor(thrown, url, outgoing);
  }
  const reply = new Reply(response, url, outgoing);
  const gate = gateOf(typeof url === "string" ? new URL(url) : url, reply);
  if (!gate) return reply;
  reply.close();
  throw outgoing.fail({ ...gate, details: { ...gate.details, status: reply.status } });
}

/** A response whose body is read within the request's bounds. */
export class Reply {
  readonly ok: boolean;
  /** 0 for a redirect in a browser. */
  readonly status: number;
  readonly headers: Headers;
  /** Where it came from. */
  readonly url: URL;
  /** The size that its body, or one event in it, may have. */
  readonly maxBytes: number;
  /** What counts towards a size so far. */
  bytes = 0;
  readonly #outgoing: Outgoing;
  readonly #reader?: BodyReader;

  constructor(response: Response, asked: string | URL, outgoing: Outgoing) {
    const { ok, status, headers, body, type } = response;
    this.ok = ok;
    this.status = type === "opaqueredirect" ? 0 : status;
    this.headers = headers;
    const from = outgoing.redirect && response.url || asked;
    this.url = typeof from === "string" ? new URL(from) : from;
    this.#outgoing = outgoing;
    this.maxBytes = outgoing.maxBytes ?? 2 ** 20;
    if (body) this.#reader = readerOf(body, outgoing.signal);
  }

  /** What an error about a failing status should carry. */
  get details(): ErrorDetails {
    const { status, headers } = this;
    return { status, retryAfterMs: retryAfterMs(headers), retryable: isRetryableStatus(status) };
  }

  get #location(): string | null {
    return this.status >= 300 && this.status < 400 ? this.headers.get("location") : null;
  }

  /** For a redirect to a URL, that URL. */
  get target(): URL | undefined {
    const location = this.#location;
    return location && URL.canParse(location, this.url) ? new URL(location, this.url) : undefined;
  }

  /** For a redirect, where it leads, fit to show: a password, query or path parameter may be a secret. */
  get redirect(): string | undefined {
    const { status, target } = this;
    if (status === 0) return "an address that the browser hides";
    if (!target) return this.#location ? "something that is not a URL" : undefined;
    const { protocol, host, pathname } = target;
    const shown = host ? `${protocol}//${host}${pathname.replace(/;.*/, "")}` : protocol;
    return quote(this.#outgoing.redactor?.redact(shown) ?? shown);
  }

  /** Frees the connection. */
  close(): void {
    this.#reader?.close();
  }

  /** Gives the next chunk to `take`, or `undefined` at the end. Frees the connection then, and if either fails. */
  async read<T>(maxBytes: number, take: (chunk?: Uint8Array) => T): Promise<T> {
    try {
      const chunk = this.#reader && await receive(this.#outgoing, this.#reader.read);
      if (!chunk) this.close();
      if ((this.bytes += chunk?.length ?? 0) > maxBytes) throw TOO_LARGE;
      return take(chunk);
    } catch (thrown) {
      this.close();
      throw errorFor(thrown, this.url, this.#outgoing);
    }
  }

  async text(maxBytes = this.maxBytes): Promise<string> {
    if (Number(this.headers.get("content-length")) > maxBytes) {
      this.close();
      throw errorFor(TOO_LARGE, this.url, this.#outgoing);
    }
    // A proxy's error page may be in any encoding, and must not hide its status.
    const decode = utf8(this.ok);
    let text = "";
    while (await this.read(maxBytes, (chunk) => (text += decode(chunk), chunk)));
    return text;
  }

  /**
   * Yields together the events that arrived together, so that a long stream costs one `await` for each read. `maxBytes`
   * bounds each event, and `totalBytes` all of them.
   */
  async *events(totalBytes = Infinity, createSplitter?: CreateSplitter): AsyncGenerator<EventSourceMessage[], void> {
    const split = splitEvents(this.maxBytes, createSplitter);
    let ended = false;
    try {
      while (!ended) {
        const events = await this.read(totalBytes, (chunk) => (ended = !chunk, split(chunk)));
        if (events.length) yield events;
      }
    } finally {
      this.close();
    }
  }
}

/** Whether a server-sent event ends in this chunk. */
function hasBlankLine(chunk: Uint8Array): boolean {
  for (let at = chunk.indexOf(0x0a); at >= 0; at = chunk.indexOf(0x0a, at + 1)) {
    if (chunk[at + 1] === 0x0a || chunk[at + 1] === 0x0d) return true;
  }
  return false;
}

/** For a library that does the reading. It reads from the network only on demand. */
export function toResponse(reply: Reply): Response {
  const { status, headers } = reply;
  const isStream = isEventStream(headers);
  const pull = (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> =>
    reply.read(reply.maxBytes, (chunk) => {
      if (!chunk) return controller.close();
      if (isStream && hasBlankLine(chunk)) reply.bytes = 0;
      controller.enqueue(chunk);
    });
  // The `Response` constructor refuses a body with these statuses.
  const body = [204, 205, 304].includes(status)
    ? null
    : new ReadableStream({ pull, cancel: () => reply.close() }, { highWaterMark: 0 });
  return status ? new Response(body, { status, headers }) : Response.error();
}
