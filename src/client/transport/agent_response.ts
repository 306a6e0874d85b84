import type { CallcardError, ErrorDetails } from "../../lib/errors.ts";
import { isObject, tryParse } from "../../lib/json.ts";
import { readError, resultOf, type WireError } from "../../protocol/dialects/calling/response.ts";
import { asksForV01, ONLY_V01 } from "../../protocol/dialects/calling/v01.ts";
import type { Wire } from "../../protocol/dialects/calling/wire.ts";
import { readEvent } from "../../protocol/dialects/read.ts";
import { Interruption, ProtocolError } from "../../protocol/errors.ts";
import { retryAfterMs } from "../../lib/retry.ts";
import { isEventStream, readEvents } from "../../http/sse.ts";
import { overLimit, RemoteError, responseDetails, reworded } from "../errors.ts";
import { type Destination, networkError, readBody } from "./network.ts";
import type { AgentConfig } from "./agent_config.ts";
import { checkNotSameZone, isHtml, quoteError, statusError } from "./status_error.ts";
import { agentStreamSplitter, RECORD_SEPARATOR } from "./stream_formats.ts";

/** The frames that only keep a stream open or end it. To skip any other would lose content. */
const NO_CONTENT = /^(ping|pong|keep-?alive|heartbeat|\[DONE\])$/i;

/** Called with a response's result, or with each result of a stream. Reading waits for a promise that it returns. */
export type OnResult = (result: unknown, wire: Wire) => void | Promise<void>;

/** A request that has been answered. */
export interface AgentResponse extends Destination {
  config: AgentConfig;
  wire: Wire;
  response: Response;
  signal: AbortSignal;
  /** The credentials that the card asks for. */
  security: string[];
  /** Whether a stream was asked for. */
  streams: boolean;
  /** Whether this endpoint has answered in A2A before, so that its URL is known to be right. */
  proven: boolean;
}

/** The error for an answer that came from the right place, but is of no use. */
export function badResponse(displayUrl: string, what: string): RemoteError {
  return new RemoteError("BAD_RESPONSE", `${displayUrl} answered with ${what}`);
}

function urlHint({ proven }: AgentResponse): string {
  return proven ? "" : '; if it is not the A2A endpoint, set "url"';
}

/** The error for an answer with no sign of A2A in it. */
function notA2a(reply: AgentResponse, what: string): RemoteError {
  return badResponse(reply.displayUrl, what + urlHint(reply));
}

function agentError(config: AgentConfig, error: WireError, details?: ErrorDetails): CallcardError {
  const { code = "AGENT_ERROR" } = error;
  // After METHOD_NOT_FOUND other dialects are tried, and `AgentClient` names the cause if they all fail.
  const cause = /^(INVALID_REQUEST|AGENT_ERROR)$/.test(code) && asksForV01(error) ? `; it probably ${ONLY_V01}` : "";
  const answered = `${code} ${quoteError(config, error)}${cause}`;
  const ErrorClass = error.isInterruption ? Interruption : ProtocolError;
  return new ErrorClass(code, `it answered ${answered}`, { ...details, answered });
}

function checkIsRpc(reply: AgentResponse, json: unknown): void {
  if (reply.wire.binding !== "JSONRPC" || (isObject(json) && ("jsonrpc" in json || "result" in json))) return;
  throw readEvent(json)
    ? badResponse(reply.displayUrl, "a result that is not wrapped in JSON-RPC")
    : notA2a(reply, "JSON that is not JSON-RPC");
}

async function readStream(
  reply: AgentResponse,
  body: ReadableStream<Uint8Array>,
  onResult: OnResult,
): Promise<void> {
  const { config, wire, displayUrl, signal } = reply;
  const tooLarge = (): Error => overLimit(`an event from ${displayUrl}`, config.limits, "responseBytes");
  let isA2aStream = isEventStream(reply.response.headers);
  try {
    for await (const frames of readEvents(body, config.limits.responseBytes, tooLarge, signal, agentStreamSplitter)) {
      for (const { event, data } of frames) {
        // VoltAgent starts each frame with a record separator, as in a JSON text sequence (RFC 7464).
        const json = tryParse(data.startsWith(RECORD_SEPARATOR) ? data.slice(1) : data);
        const failed = event === "error";
        const error = readError(json, failed) ?? (failed && { text: data });
        if (error) throw agentError(config, error);
        if (!isA2aStream && isHtml(data)) throw notA2a(reply, "an HTML page");
        if (json === undefined && (!data.trim() || NO_CONTENT.test(data.trim()))) continue;
        if (event && NO_CONTENT.test(event) && !readEvent(resultOf(wire, json))) continue;
        if (json === undefined) throw badResponse(displayUrl, "a damaged event in its stream");
        if (!isA2aStream) checkIsRpc(reply, json);
        isA2aStream = true;
        const paused = onResult(resultOf(wire, json), wire);
        if (paused) await paused;
      }
    }
  } catch (thrown) {
    throw networkError(config, reply, thrown);
  }
  if (!isA2aStream) {
    throw badResponse(displayUrl, "neither JSON nor a stream of events, though its card says that it streams");
  }
}

/** Reads a response to its end. Whatever was asked for, it may be a stream, one JSON value or an error page. */
export async function readResults(reply: AgentResponse, onResult: OnResult): Promise<void> {
  const { config, wire, response, displayUrl, streams } = reply;
  const { ok, status, body } = response;
  if (ok && body && (isEventStream(response.headers) || streams)) {
    return await readStream(reply, body, onResult);
  }
  const text = await readBody(config, reply, response, "responseBytes", reply.signal);
  checkNotSameZone(displayUrl, status, text);
  const json = tryParse(text);
  const error = readError(json, !ok);
  if (ok) {
    if (error) throw agentError(config, error);
    if (text && json === undefined) {
      if (/^\s*{\s*"(jsonrpc|result)"/.test(text)) throw badResponse(displayUrl, "damaged JSON");
      throw notA2a(reply, isHtml(text) ? "an HTML page" : "something that is not JSON");
    }
    if (text) checkIsRpc(reply, json);
    return await onResult(resultOf(wire, json), wire);
  }
  // These statuses say more than any code that comes with them.
  if (error?.code && ![401, 403, 429, 503].includes(status)) {
    throw agentError(config, error, { status, retryAfterMs: retryAfterMs(response.headers) });
  }
  const failure = statusError(config, displayUrl, response, text, reply.security);
  if (status !== 404 && status !== 405) throw failure;
  const isRpc = isObject(json) && json.jsonrpc;
  const reason = isRpc ? failure.reason : failure.reason + urlHint(reply);
  // In HTTP+JSON, a missing route is a missing method.
  throw wire.binding === "HTTP+JSON"
    ? new ProtocolError("METHOD_NOT_FOUND", reason, responseDetails(failure))
    : reworded(failure, reason);
}
