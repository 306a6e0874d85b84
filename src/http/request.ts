// Every request that Callcard makes goes through here.
import type { EventSourceMessage } from "eventsource-parser";
import { CallcardError, type ErrorDetails } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { isRetryableStatus, retryAfterMs } from "../lib/retry.ts";
import { withTimeout } from "../lib/deadline.ts";
import { type BodyReader, readerOf, utf8 } from "./body.ts";
import { type Failure, failureOf, SILENT, TOO_LARGE } from "./failure.ts";
import { type Fetch, globalFetch } from "./fetch.ts";
import { gateOf } from "./gate.ts";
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

/** Waits for the network. What the runtime throws is never passed on, since it may hold the expanded URL. */
async function receive<T>(
  url: string | URL,
  outgoing: Outgoing,
  step: (until: { signal?: AbortSignal }) => Promise<T>,
): Promise<T> {
  const { signal, idleMs } = outgoing;
  try {
    return await (idleMs ? withTimeout({ ms: idleMs, signal, timedOut: () => SILENT }, step) : step(outgoing));
  } catch (thrown) {
    signal?.throwIfAborted();
    throw thrown instanceof CallcardError ? thrown : outgoing.fail(failureOf(thrown, outgoing.redactor, url));
  }
}

/** Sends a request. Any status is a reply, a redirect's too, unless a gateway gave it. Read its body, or close it. */
export async function request(url: string | URL, outgoing: Outgoing): Promise<Reply> {
  const { method = "GET", headers, body, fetch = globalFetch, redirect = "manual" } = outgoing;
  const response = await receive(
    url,
    outgoing,
    ({ signal }) => fetch(String(url), { method, headers, body, signal, redirect }),
  );
  const reply = new Reply(response, url, outgoing);
  const gate = gateOf(typeof url === "string" ? new URL(url) : url, reply);
  if (!gate) return reply;
  reply.close();
  throw outgoing.fail({ ...gate, details: { ...gate.details, status: reply.status } });
}

/** Whether a server-sent event ends in this chunk. */
function hasBlankLine(chunk: Uint8Array): boolean {
  for (let at = chunk.indexOf(0x0a); at >= 0; at = chunk.indexOf(0x0a, at + 1)) {
    if (chunk[at + 1] === 0x0a || chunk[at + 1] === 0x0d) return true;
  }
  return false;
}

/** A response whose body is read within the request's bounds. */
export class Reply {
  readonly ok: boolean;
  /** 0 for a redirect in a browser. */
  readonly status: number;
  readonly headers: Headers;
  /** Where it came from. */
  readonly url: URL;
  readonly #outgoing: Outgoing;
  readonly #maxBytes: number;
  readonly #reader?: BodyReader;
  #bytes = 0;

  constructor(response: Response, asked: string | URL, outgoing: Outgoing) {
    const { ok, status, headers, body, type } = response;
    this.ok = ok;
    this.status = type === "opaqueredirect" ? 0 : status;
    this.headers = headers;
    const from = outgoing.redirect && response.url || asked;
    this.url = typeof from === "string" ? new URL(from) : from;
    this.#outgoing = outgoing;
    this.#maxBytes = outgoing.maxBytes ?? 2 ** 20;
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

  async #read(maxBytes: number): Promise<Uint8Array | undefined> {
    const chunk = await this.#reader?.read();
    this.#bytes += chunk?.length ?? 0;
    if (this.#bytes > maxBytes) throw TOO_LARGE;
    return chunk;
  }

  /** Takes one step in reading the body, and frees the connection if it fails. */
  #receive<T>(step: () => Promise<T>): Promise<T> {
    return receive(this.url, this.#outgoing, step).catch((error) => {
      this.close();
      throw error;
    });
  }

  async text(maxBytes = this.#maxBytes): Promise<string> {
    // A proxy's error page may be in any encoding, and must not hide its status.
    const decode = utf8(this.ok);
    let text = "";
    const readMore = async (): Promise<unknown> => {
      if (Number(this.headers.get("content-length")) > maxBytes) throw TOO_LARGE;
      const chunk = await this.#read(maxBytes);
      text += decode(chunk);
      return chunk;
    };
    while (await this.#receive(readMore));
    this.close();
    return text;
  }

  /**
   * Yields together the events that arrived together, so that a long stream costs one `await` for each read. `maxBytes`
   * bounds each event, and `totalBytes` all of them.
   */
  async *events(totalBytes = Infinity, createSplitter?: CreateSplitter): AsyncGenerator<EventSourceMessage[], void> {
    const split = splitEvents(this.#maxBytes, createSplitter);
    let ended = false;
    const readMore = async (): Promise<EventSourceMessage[]> => {
      const chunk = await this.#read(totalBytes);
      ended = !chunk;
      return split(chunk);
    };
    try {
      while (!ended) {
        const events = await this.#receive(readMore);
        if (events.length) yield events;
      }
    } finally {
      this.close();
    }
  }

  /** For a library that does the reading. It reads from the network only on demand. */
  toResponse(): Response {
    const { status, headers } = this;
    const isStream = isEventStream(headers);
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const chunk = await this.#receive(() => this.#read(this.#maxBytes));
      if (!chunk) {
        this.close();
        return controller.close();
      }
      if (isStream && hasBlankLine(chunk)) this.#bytes = 0;
      controller.enqueue(chunk);
    };
    // Some runtimes give these statuses an empty body, which the `Response` constructor refuses.
    const body = this.#reader && ![204, 205, 304].includes(status)
      ? new ReadableStream({ pull, cancel: () => this.close() }, { highWaterMark: 0 })
      : null;
    return status ? new Response(body, { status, headers }) : Response.error();
  }
}
