// `--verbose`: each request, response and event on standard error, with no credential in it.
import { createParser } from "eventsource-parser";
import { globalFetch } from "../http/fetch.ts";
import { CREDENTIAL_NAME } from "../http/redactor.ts";
import { withoutScheme } from "../http/secrets.ts";
import { isEventStream } from "../http/sse.ts";
import { messageOf } from "../lib/errors.ts";
import { tryParse } from "../lib/json.ts";
import { clip } from "../lib/quote.ts";
import { parseUrl } from "./arguments.ts";
import type { Cli } from "./context.ts";
import { oneLine } from "./terminal.ts";

const REDACTED = "[redacted]";
/** Any other header of a request may be a credential, whatever it is called. */
const PUBLIC_HEADER =
  /^(accept|content-type|(x-)?a2a-(version|extensions)|mcp-(protocol-version|method|name)|traceparent)$/;
const SHOWN_RESPONSE_HEADER = /^(content-type|www-authenticate|retry-after|(x-)?a2a-.*)$/;
/** The query parameters of A2A's HTTP+JSON binding. Any other may be a credential too. */
const PUBLIC_PARAMETER = /^(historyLength|pageSize|contextId|status|statusTimestampAfter|includeArtifacts)$/;
const MIN_SECRET_LENGTH = 4;
const MAX_STRING_LENGTH = 1000;
const MAX_BODY_LENGTH = 2 ** 20;

/** Keeps a value out of the log. If it is a URL, that goes for its path too. */
export function hideFromLog(cli: Cli, value: string): void {
  cli.logSecrets.hide(value, MIN_SECRET_LENGTH);
  cli.logSecrets.hide(parseUrl(value)?.pathname.replace(/\/$/, "") ?? "", MIN_SECRET_LENGTH);
}

function log(cli: Cli, mark: ">" | "<", text: string): void {
  cli.stderr.line(`${mark} ${cli.logSecrets.redact(text)}`, "dim");
}

/** A value of a JSON body as the log shows it. A long one, such as a file, is cut. */
function shownValue(cli: Cli, key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (CREDENTIAL_NAME.test(key) && !/ur[il]$/i.test(key) && value) return REDACTED;
  return clip(cli.logSecrets.redact(value), MAX_STRING_LENGTH);
}

function shownBody(cli: Cli, text: string, headers: Headers): string {
  if (text.length > MAX_BODY_LENGTH) return "(more than 1 MiB, not shown)";
  const json = tryParse(text);
  if (json === undefined) {
    const isForm = /form-urlencoded/i.test(headers.get("content-type") ?? "");
    return isForm ? "(a form, not shown)" : clip(oneLine(cli.logSecrets.redact(text)), MAX_STRING_LENGTH);
  }
  try {
    return JSON.stringify(json, (key, value) => shownValue(cli, key, value));
  } catch {
    return "(nested too deep to show)";
  }
}

function logRequest(cli: Cli, address: string, { method = "GET", headers: given, body }: RequestInit): void {
  const { origin, pathname, searchParams } = new URL(address);
  const headers = new Headers(given);
  const query = [...searchParams].map(([name, value]) => {
    if (PUBLIC_PARAMETER.test(name)) return `${name}=${value}`;
    hideFromLog(cli, value);
    return value ? `${name}=${REDACTED}` : REDACTED;
  });
  log(cli, ">", `${method} ${origin}${pathname}${query.length > 0 ? "?" : ""}${query.join("&")}`);
  for (const [name, value] of headers) {
    if (!PUBLIC_HEADER.test(name)) hideFromLog(cli, withoutScheme(value));
    log(cli, ">", `${name}: ${PUBLIC_HEADER.test(name) ? value : REDACTED}`);
  }
  if (typeof body === "string") log(cli, ">", shownBody(cli, body, headers));
}

/** Passes a body on unchanged. It logs each event of a stream as it arrives, and any other body at its end. */
function bodyLogger(cli: Cli, headers: Headers): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  const events = createParser({ onEvent: ({ data }) => log(cli, "<", `event ${shownBody(cli, data, headers)}`) });
  let text = "";
  return new TransformStream({
    transform(chunk, controller) {
      const piece = decoder.decode(chunk, { stream: true });
      if (isEventStream(headers)) events.feed(piece);
      else if (text.length <= MAX_BODY_LENGTH) text += piece;
      controller.enqueue(chunk);
    },
    flush() {
      if (text) log(cli, "<", shownBody(cli, text, headers));
    },
  });
}

export async function loggedFetch(cli: Cli, url: string, init: RequestInit): Promise<Response> {
  logRequest(cli, url, init);
  const { origin, pathname } = new URL(url);
  const started = Date.now();
  const outcome = (what: string): string => `${what} after ${Date.now() - started} ms from ${origin}${pathname}`;
  let response: Response;
  try {
    response = await globalFetch(url, init);
  } catch (error) {
    log(cli, "<", outcome(init.signal?.aborted ? "aborted" : `no answer (${oneLine(messageOf(error))})`));
    throw error;
  }
  const { status, headers, body } = response;
  log(cli, "<", outcome(`${status}`));
  for (const [name, value] of headers) {
    if (SHOWN_RESPONSE_HEADER.test(name)) log(cli, "<", `${name}: ${value}`);
  }
  return body
    ? new Response(body.pipeThrough(bodyLogger(cli, headers), { signal: init.signal ?? undefined }), response)
    : response;
}
