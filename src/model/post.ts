import { withTimeout } from "../lib/with_timeout.ts";
import { boundedBody } from "../http/bounded_body.ts";
import type { Fetch } from "../http/fetch.ts";
import { classifyNetworkError, describeNetworkError } from "../http/network_error.ts";
import { PAGE_HEADER } from "./anthropic.ts";
import type { ModelEndpoint } from "./endpoint.ts";
import type { ModelError } from "./errors.ts";
import type { ClientSettings } from "./options.ts";

/** A response whose body fails with a `ModelError` if it stalls, breaks or grows too long. */
export interface Posted {
  status: number;
  headers: Headers;
  body: ReadableStream<Uint8Array>;
}

/** Node's own limits on silence. The model is still working then, so asking again would pay for the reply twice. */
const NODE_TIMEOUTS = ["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT"];

export function tooLarge(endpoint: ModelEndpoint, settings: ClientSettings): ModelError {
  return endpoint.error(
    "MODEL_TOO_LARGE",
    `sent more than ${settings.maxResponseBytes} bytes; raise "maxResponseBytes"`,
  );
}

async function sendPost(fetch: Fetch, { url, headers }: ModelEndpoint, rest: RequestInit): Promise<Response> {
  // A runtime that follows a redirect to another origin drops `Authorization`, but not `x-api-key`.
  const init: RequestInit = { ...rest, method: "POST", redirect: "manual" };
  try {
    return await fetch(url, { ...init, headers });
  } catch (thrown) {
    // A page's own proxy may allow only certain headers, and then the browser blocks a request that has this one.
    const { [PAGE_HEADER]: pageHeader, ...others } = headers;
    const isProxy = new URL(url).hostname !== "api.anthropic.com";
    if (!pageHeader || !isProxy || classifyNetworkError(thrown) !== "blocked") throw thrown;
    return await fetch(url, { ...init, headers: others });
  }
}

/** Sends one request. The caller ends it, and frees its connection, by aborting `signal`. */
export async function post(
  endpoint: ModelEndpoint,
  body: string,
  settings: ClientSettings,
  signal: AbortSignal,
): Promise<Posted> {
  const { fetch, timeout } = settings;

  /** Waits for the network. The clock runs only here, so a slow reader is not taken for a stalled endpoint. */
  function receive<T>(start: () => Promise<T>, failed: (reason: string) => ModelError): Promise<T> {
    const timedOut = (): Error => endpoint.error("MODEL_TIMEOUT", `sent nothing for ${timeout} ms; raise "timeout"`);
    return withTimeout({ ms: timeout, signal, timedOut }, async () => {
      try {
        return await start();
      } catch (thrown) {
        if (NODE_TIMEOUTS.includes(Object(thrown).cause?.code)) {
          const fix = 'leave out "fetch", or give it a dispatcher with longer timeouts';
          throw endpoint.error("MODEL_TIMEOUT", `was silent for longer than Node's fetch waits; ${fix}`);
        }
        // The runtime's error is not kept as a cause: it may hold the expanded URL.
        throw failed(endpoint.quote(describeNetworkError(thrown, endpoint.redactor)));
      }
    });
  }

  const response = await receive(
    () => sendPost(fetch, endpoint, { body, signal }),
    (reason) => endpoint.error("MODEL_UNREACHABLE", `could not be reached: ${reason}; check "baseUrl" and the network`),
  );

  const interrupted = (reason: string): ModelError =>
    endpoint.error("MODEL_INTERRUPTED", `broke off its reply: ${reason}; try again`);
  const bounded = boundedBody(response.body ?? new Blob().stream(), {
    signal,
    limit: { maxBytes: settings.maxResponseBytes, tooLarge: () => tooLarge(endpoint, settings) },
    aroundRead: (read) => receive(read, interrupted),
  });
  return { status: response.status, headers: response.headers, body: bounded };
}
