import { readText } from "../http/body.ts";
import { tryParse } from "../lib/json.ts";
import { type Backoff, backoffMs } from "../lib/retry.ts";
import { isEventStream, readEvents } from "../http/sse.ts";
import { sleep } from "../lib/wait.ts";
import type { RunEvent } from "./client.ts";
import { type ModelEndpoint, resolveEndpoint } from "./endpoint.ts";
import { ModelError } from "./errors.ts";
import { errorIn, gistOf, httpFailure, readReason } from "./http_failure.ts";
import type { ClientSettings } from "./options.ts";
import { post, type Posted, tooLarge } from "./post.ts";
import { type ApiStyle, type ModelRequest, objectOf, type Reply } from "./style.ts";

const RETRYABLE_CODES = ["MODEL_RATE_LIMITED", "MODEL_UNAVAILABLE", "MODEL_UNREACHABLE", "MODEL_INTERRUPTED"];
/** The statuses with which an endpoint refuses a request for its form. */
const REFUSALS = [400, 404, 422];
const NO_SUCH_PATH = [404, 405, 501];
const BACKOFF: Backoff = { firstMs: 500, maxMs: 8000, jitter: 0.25 };

async function* readStream(
  { body }: Posted,
  endpoint: ModelEndpoint,
  settings: ClientSettings,
): AsyncGenerator<string, Reply> {
  const assembly = settings.style.assemble();
  const interrupted = (problem: string): ModelError => endpoint.error("MODEL_INTERRUPTED", `${problem}; try again`);
  let ended = false;
  let givenLength = 0;
  for await (const events of readEvents(body, settings.maxResponseBytes, () => tooLarge(endpoint, settings))) {
    for (const { event, data } of events) {
      const json = tryParse(data);
      const frame = objectOf(json);
      if (event === "error" || errorIn(frame)) {
        throw interrupted(`failed while replying: ${endpoint.quote(gistOf(data))}`);
      }
      ended = settings.style.isLastFrame(data, frame);
      // Passing over it would leave a hole in the answer.
      if (json === undefined && data.trim() && !ended) {
        throw interrupted(`sent a frame that is not JSON: ${endpoint.quote(data)}`);
      }
      const text = assembly.add(frame);
      givenLength += text.length;
      if (text) yield text;
      if (ended) break;
    }
    if (ended) break;
  }
  const reply = assembly.finish(ended);
  if (!reply) throw interrupted("ended its stream before the reply was whole");
  // Text that was held back, or that came only in the last frame.
  const rest = reply.message.content.slice(givenLength);
  if (rest && !reply.refusal && !reply.cutOff) yield rest;
  return reply;
}

async function* readWhole(
  { body }: Posted,
  endpoint: ModelEndpoint,
  { style }: ClientSettings,
): AsyncGenerator<string, Reply> {
  const text = await readText(new Response(body), Infinity) ?? "";
  const json = objectOf(tryParse(text));
  const reply = errorIn(json) ? undefined : style.read(json);
  if (!reply) {
    const problem = `sent ${endpoint.quote(gistOf(text))} in place of a model's reply; check "baseUrl" and "style"`;
    throw endpoint.error("MODEL_REPLY_INVALID", problem);
  }
  if (reply.message.content && !reply.refusal && !reply.cutOff) yield reply.message.content;
  return reply;
}

/** How long to wait before trying again, or `undefined` to give up. */
function retryDelay(error: unknown, attempt: number, { retries, timeout }: ClientSettings): number | undefined {
  if (!(error instanceof ModelError) || !RETRYABLE_CODES.includes(error.code) || attempt >= retries) return undefined;
  if (error.retryAfterMs !== undefined) return error.retryAfterMs <= timeout ? error.retryAfterMs : undefined;
  return backoffMs(BACKOFF, attempt);
}

/**
 * Sends the request, and sends it again in another style for as long as the endpoint's refusal points to one. The client
 * keeps that style, unless the endpoint turns out not to have its path.
 */
async function send(
  request: ModelRequest,
  settings: ClientSettings,
  signal: AbortSignal,
): Promise<{ posted: Posted; endpoint: ModelEndpoint; style: ApiStyle }> {
  const first = settings.style;
  let style = first;
  let refused: { url: string; error: ModelError } | undefined;
  while (true) {
    const endpoint = resolveEndpoint({ ...settings, style });
    const body = style.body(request, settings);
    const posted = await post(endpoint, JSON.stringify(body), settings, signal);
    const isSuccess = posted.status >= 200 && posted.status <= 299;
    const reason = isSuccess ? "" : await readReason(posted);
    const next = REFUSALS.includes(posted.status) ? style.afterRefusal?.(reason, body) : undefined;
    if (next) {
      refused = { url: endpoint.url, error: httpFailure(posted, reason, endpoint) };
      style = next;
      continue;
    }
    if (refused && refused.url !== endpoint.url && NO_SUCH_PATH.includes(posted.status)) throw refused.error;
    // Another run may have changed it meanwhile.
    if (settings.style === first) settings.style = style;
    if (isSuccess) return { posted, endpoint, style };
    throw httpFailure(posted, reason, endpoint);
  }
}

/** Gets one reply from the model, yielding its text. A request is repeated only while none of its text has been given. */
export async function* ask(
  request: ModelRequest,
  settings: ClientSettings,
  signal: AbortSignal,
): AsyncGenerator<RunEvent, Reply> {
  for (let attempt = 0;; attempt++) {
    signal.throwIfAborted();
    const connection = new AbortController();
    const close = (): void => connection.abort(signal.reason);
    signal.addEventListener("abort", close);
    let hasYieldedText = false;
    let delay: number | undefined;
    try {
      const { posted, endpoint, style } = await send(request, settings, connection.signal);
      const read = isEventStream(posted.headers) ? readStream : readWhole;
      const pieces = read(posted, endpoint, { ...settings, style });
      for (let piece = await pieces.next();; piece = await pieces.next()) {
        signal.throwIfAborted();
        if (piece.done) return { ...piece.value, refusal: piece.value.refusal && endpoint.quote(piece.value.refusal) };
        hasYieldedText = true;
        yield { type: "text", text: piece.value };
      }
    } catch (error) {
      delay = hasYieldedText ? undefined : retryDelay(error, attempt, settings);
      if (delay === undefined) throw error;
    } finally {
      signal.removeEventListener("abort", close);
      close();
    }
    await sleep(delay, signal);
  }
}
