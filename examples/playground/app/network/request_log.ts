import type { Fetch } from "@callcard/a2a";
import { withoutScheme } from "../../../../src/http/secrets.ts";
import { STATUSES_WITHOUT_BODY } from "./relayed_fetch.ts";
import { HIDDEN, withoutSecrets } from "./without_secrets.ts";

/** How much of a long body is shown, from its start and from its end. */
const [HEAD, TAIL] = [20_000, 100_000];
/** How long a response is read after its caller has left, for what follows the last event, such as a traceback. */
const LINGER_MS = 2000;
/** The values of all other request headers are hidden, since any of them may be a credential. */
const PLAIN_HEADERS = /^(accept|content-type|(x-)?a2a-(version|extensions))$/;

/** A request or a response as text, as far as it has arrived. */
export class Recording {
  /** How many characters it has had. */
  length = 0;
  #text = "";

  add(text: string): void {
    this.length += text.length;
    this.#text += text;
    // Twice what is shown is kept, so that a secret which lies across the cut is still known.
    if (this.#text.length > 4 * (HEAD + TAIL)) this.#text = this.#text.slice(0, 2 * HEAD) + this.#text.slice(-2 * TAIL);
  }

  show(log: RequestLog): string {
    const text = log.redact(this.#text);
    if (text.length <= HEAD + TAIL) return text;
    const count = (this.length - this.#text.length + text.length - HEAD - TAIL).toLocaleString("en");
    return `${text.slice(0, HEAD)}\n\n[${count} characters are left out here]\n\n${text.slice(-TAIL)}`;
  }
}

export interface Exchange {
  url: string;
  request: Recording;
  response: Recording;
  /** Set if the browser gave no response. It does not say whether the agent is down or sent no CORS headers. */
  isRefused?: boolean;
}

function headOf(firstLine: string, headers: [string, string][]): string {
  return [firstLine, ...headers.map(([name, value]) => `${name}: ${value}`), "\n"].join("\n");
}

/** Keeps one agent's requests, for the inspector. */
export class RequestLog {
  #exchanges: Exchange[] = [];
  readonly #secrets: Set<string>;

  /** `secrets` are the values of the agent's variables. */
  constructor(secrets: string[]) {
    this.#secrets = new Set(secrets);
  }

  /** Starts a new list, to which the next requests are added. */
  begin(): Exchange[] {
    return this.#exchanges = [];
  }

  redact(text: string): string {
    return withoutSecrets(text, [...this.#secrets]);
  }

  /** A `fetch` that logs. */
  wrap(send: Fetch): Fetch {
    return async (address, init = {}) => {
      const url = String(address).replace(/\?.*/, `?${HIDDEN}`);
      const exchange: Exchange = { url, request: new Recording(), response: new Recording() };
      this.#exchanges.push(exchange);
      const headers = new Headers(init.headers);
      const shown = [...headers].map(([name, value]): [string, string] => {
        if (PLAIN_HEADERS.test(name)) return [name, value];
        this.#secrets.add(withoutScheme(value));
        return [name, HIDDEN];
      });
      // Only a request for an OAuth token is a form. It holds a secret, and so does its answer.
      const isForToken = headers.get("content-type")?.includes("urlencoded");
      const body = isForToken ? HIDDEN : await new Response(init.body).text();
      exchange.request.add(headOf(`${init.method ?? "GET"} ${url}`, shown) + body);

      const reading = new AbortController();
      const stop = (): void => reading.abort(init.signal?.reason);
      init.signal?.throwIfAborted();
      init.signal?.addEventListener("abort", stop);
      const response = await send(address, { ...init, signal: reading.signal }).catch((error) => {
        exchange.isRefused = error instanceof TypeError;
        exchange.response.add(`[No response: ${error.message}]`);
        throw error;
      });
      exchange.response.add(headOf(`HTTP ${response.status}`, [...response.headers]) + (isForToken ? HIDDEN : ""));
      if (isForToken || !response.body || STATUSES_WITHOUT_BODY.includes(response.status)) return response;

      init.signal?.removeEventListener("abort", stop);
      const [forCaller, forLog] = response.body.tee();
      forLog.pipeThrough(new TextDecoderStream())
        .pipeTo(new WritableStream({ write: (text) => exchange.response.add(text) }))
        .catch(() => exchange.response.add(`\n[${reading.signal.aborted ? "Left open" : "The connection broke"}]`));
      const { readable, writable } = new TransformStream();
      forCaller.pipeTo(writable, { signal: init.signal ?? undefined, preventCancel: true })
        .catch(() => setTimeout(stop, LINGER_MS));
      return Object.defineProperty(new Response(readable, response), "url", { value: response.url });
    };
  }
}
