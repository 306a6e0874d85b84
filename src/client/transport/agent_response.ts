// Reads an agent's response into results, or into the error that names what is wrong with it.
import type { CallcardError, ErrorDetails } from "../../lib/errors.ts";
import { isObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import type { Reply } from "../../http/request.ts";
import { isEventStream } from "../../http/sse.ts";
import { readError, resultOf, type WireError } from "../../protocol/dialects/calling/response.ts";
import { asksForV01, ONLY_V01 } from "../../protocol/dialects/calling/v01.ts";
import type { Wire } from "../../protocol/dialects/calling/wire.ts";
import { readEvent } from "../../protocol/dialects/read.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { badResponse, RemoteError } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";
import { parseWithin } from "./bounded_json.ts";
import { agentStreamSplitter, RECORD_SEPARATOR } from "./stream_formats.ts";

/** The frames that only keep a stream open or end it. To skip any other would lose content. */
const NO_CONTENT = /^(ping|pong|keep-?alive|heartbeat|\[DONE\])$/i;

/** Called with a response's result, or with each result of a stream. Reading waits for a promise that it returns. */
export type OnResult = (result: unknown, wire: Wire) => void | Promise<void>;

/** What a response is the answer to. */
interface Asked {
  config: AgentConfig;
  wire: Wire;
  displayUrl: string;
  /** Whether a stream was asked for. */
  streams: boolean;
  /** Whether this endpoint has answered in A2A before, so that its URL is known to be right. */
  proven: boolean;
  onKeepAlive?(): void;
}

export function isHtml(body: string): boolean {
  return /^\s*</.test(body);
}

/** Quotes an agent's error and its details. Each is quoted alone, so that neither cuts the other short. */
function quoteError(config: AgentConfig, { text, details }: WireError): string {
  return config.quote(text) + (details ? ` (details: ${config.quote(details)})` : "");
}

function credentialsFix({ agent, id, credentials }: AgentConfig): string {
  const { oauth, tokenCommand } = agent;
  const advice = credentials?.advice?.(agent, id);
  if (advice) return advice;
  if (tokenCommand) return `check that "tokenCommand" prints a token for this agent`;
  if (oauth && !oauth.tokenUrl) return 'pass "credentials": only the callcard command uses the token of a login';
  return `check ${
    credentials && !credentials.advice ? '"credentials", or ' : ""
  }"headers" or "oauth" in the agent's config`;
}

/** The errors with which a proxy says that it never reached the agent (RFC 9209). */
const NEVER_REACHED = /\berror=(dns_|destination_unavailable|connection_(refused|timeout|limit_reached))/;
/** AgentCore's JSON-RPC code for each status with which it holds a request off: while a session starts, or to throttle. */
const AGENTCORE_CODES: Record<number, number> = { 409: -32054, 429: -32053 };

/** Whether a host says that it did not deliver the request. 421 and 425 mean just that (RFC 9110, RFC 8470). */
function wasNotDelivered({ status, headers }: Reply, json: unknown): boolean {
  return status === 421 || status === 425 || NEVER_REACHED.test(headers.get("proxy-status") ?? "") ||
    /^(RetryableConflict|Throttling)Exception/.test(headers.get("x-amzn-errortype") ?? "") ||
    (status in AGENTCORE_CODES && Object(json).error?.code === AGENTCORE_CODES[status]);
}

/** The error for a failing HTTP status. */
export function statusError(config: AgentConfig, displayUrl: string, reply: Reply, body: string): RemoteError {
  const { status, headers } = reply;
  if (status === 404 && body.startsWith("error code: 1042")) {
    const reason =
      `Cloudflare refused the request to ${displayUrl} (error 1042), because a Worker may not fetch another ` +
      `on its own zone; add the compatibility flag "global_fetch_strictly_public", or pass a service binding's as "fetch"`;
    return new RemoteError("UNREACHABLE", reason, { status });
  }
  const json = tryParse(body);
  const said = readError(json, true) ?? { text: isHtml(body) ? "" : body.trim() };
  const answered = said.text ? `HTTP ${status} ${quoteError(config, said)}` : `HTTP ${status}`;
  const details = { ...reply.details, answered };
  const what = `${displayUrl} answered ${answered}`;
  if (status === 401 || status === 403) {
    const challenge = headers.get("www-authenticate");
    const security = config.card?.security;
    const asks = security?.length
      ? `the card asks for ${clip([...new Set(security)].join(" or "), 300)}`
      : `it asks for ${challenge ? config.quote(challenge) : "credentials"}`;
    const reason = `${what}; ${asks}, so ${credentialsFix(config)}`;
    return new RemoteError(status === 401 ? "UNAUTHENTICATED" : "FORBIDDEN", reason, details);
  }
  if (wasNotDelivered(reply, json)) {
    return new RemoteError("BUSY", `${what}; try again later`, { ...details, retryable: true, sent: false });
  }
  // Time does not mend "not implemented", with which a gateway may answer every read.
  if (status === 501) details.retryable = false;
  if (status !== 429 && status !== 503) return new RemoteError("HTTP_ERROR", what, details);
  // A proxy also says 503 when it loses an agent that has the request, and Varnish adds Retry-After to that page.
  // So only Retry-After, and for a 503 an error in JSON as well, proves that nothing ran.
  const waitMs = details.retryAfterMs;
  const sent = waitMs === undefined || (status === 503 && !isObject(Object(json).error));
  const when = waitMs ? `in ${Math.ceil(waitMs / 1000)} s` : "later";
  return new RemoteError("BUSY", `${what}; try again ${when}`, { ...details, sent });
}

function agentError(config: AgentConfig, error: WireError, details?: ErrorDetails): CallcardError {
  const { code = "AGENT_ERROR", isInterruption: retryable } = error;
  // After METHOD_NOT_FOUND other dialects are tried, and `AgentClient` names the cause if they all fail.
  const cause = /^(INVALID_REQUEST|AGENT_ERROR)$/.test(code) && asksForV01(error) ? `; it probably ${ONLY_V01}` : "";
  const answered = `${code} ${quoteError(config, error)}${cause}`;
  return new ProtocolError(code, `it answered ${answered}`, { ...details, answered, retryable });
}

/** Reads a response to its end. Whatever was asked for, it may be a stream, one JSON value or an error page. */
export async function readResults(reply: Reply, asked: Asked, onResult: OnResult): Promise<void> {
  const { config, wire, displayUrl, streams } = asked;
  const { ok, status } = reply;
  const urlHint = asked.proven ? "" : '; if it is not the A2A endpoint, set "url"';
  const bad = (what: string): RemoteError => badResponse(displayUrl, what);
  const checkIsRpc = (json: unknown): void => {
    if (wire.binding !== "JSONRPC" || (isObject(json) && ("jsonrpc" in json || "result" in json))) return;
    throw bad(readEvent(json) ? "a result that is not wrapped in JSON-RPC" : `JSON that is not JSON-RPC${urlHint}`);
  };

  let isA2aStream = isEventStream(reply.headers);
  if (ok && (isA2aStream || streams)) {
    for await (const frames of reply.events(Infinity, agentStreamSplitter)) {
      for (const { event, data } of frames) {
        // VoltAgent starts each frame with a record separator, as in a JSON text sequence (RFC 7464).
        const json = parseWithin(config.limits, data.startsWith(RECORD_SEPARATOR) ? data.slice(1) : data);
        const failed = event === "error";
        const error = readError(json, failed) ?? (failed && { text: data });
        if (error) throw agentError(config, error);
        if (!isA2aStream && isHtml(data)) throw bad(`an HTML page${urlHint}`);
        const isEmpty = json === undefined && (!data.trim() || NO_CONTENT.test(data.trim()));
        if (isEmpty || (event && NO_CONTENT.test(event) && !readEvent(resultOf(wire, json)))) {
          asked.onKeepAlive?.();
          continue;
        }
        if (json === undefined) throw bad("a damaged event in its stream");
        if (!isA2aStream) checkIsRpc(json);
        isA2aStream = true;
        const paused = onResult(resultOf(wire, json), wire);
        if (paused) await paused;
      }
    }
    if (!isA2aStream) throw bad("neither JSON nor a stream of events, though its card says that it streams");
    return;
  }

  const text = await reply.text();
  const json = parseWithin(config.limits, text);
  const error = readError(json, !ok);
  // These statuses say more than any code that comes with them.
  if (error && (ok || (error.code && ![401, 403, 429, 503].includes(status) && !wasNotDelivered(reply, json)))) {
    throw agentError(config, error, ok ? {} : reply.details);
  }
  if (!ok) {
    const failure = statusError(config, displayUrl, reply, text);
    if (failure.code !== "HTTP_ERROR" || (status !== 404 && status !== 405)) throw failure;
    if (!Object(json).jsonrpc) failure.message += urlHint;
    // In HTTP+JSON, a missing route is a missing method.
    throw wire.binding === "HTTP+JSON" ? new ProtocolError("METHOD_NOT_FOUND", failure.message, failure) : failure;
  }
  if (text && json === undefined) {
    if (/^\s*{\s*"(jsonrpc|result)"/.test(text)) throw bad("damaged JSON");
    throw bad((isHtml(text) ? "an HTML page" : "something that is not JSON") + urlHint);
  }
  if (text) checkIsRpc(json);
  await onResult(resultOf(wire, json), wire);
}
