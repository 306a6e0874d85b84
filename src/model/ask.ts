// Gets one reply from a model: in the style that its endpoint takes, streamed or whole, and again after a failure.
import type { Reply } from "../http/request.ts";
import { isEventStream } from "../http/sse.ts";
import { tryParse } from "../lib/json.ts";
import { retryDelayMs } from "../lib/retry.ts";
import { sleep } from "../lib/deadline.ts";
import type { RunEvent } from "./client.ts";
import { errorIn, gistOf, ModelEndpoint, reasonOf } from "./endpoint.ts";
import { ModelError } from "./errors.ts";
import type { ClientSettings } from "./options.ts";
import { type ApiStyle, type ModelReply, type ModelRequest, objectOf } from "./style.ts";

/** The statuses with which an endpoint refuses a request for its form. */
const REFUSALS = [400, 404, 422];
const NO_SUCH_PATH = [404, 405, 501];
const BACKOFF = { firstMs: 500, maxMs: 8000, jitter: 0.25 };

/** A request that the endpoint has accepted. */
interface Accepted {
  response: Reply;
  endpoint: ModelEndpoint;
  style: ApiStyle;
}

/**
 * Sends the request, and sends it again in another style for as long as the endpoint's refusal points to one. The client
 * keeps that style, unless the endpoint turns out not to have its path.
 */
async function send(request: ModelRequest, settings: ClientSettings, signal: AbortSignal): Promise<Accepted> {
  const first = settings.style;
  let refused: { url: string; error: ModelError } | undefined;
  for (let style = first;;) {
    const endpoint = await ModelEndpoint.open({ ...settings, style }, signal);
    const body = style.body(request, settings);
    const response = await endpoint.post(body, signal);
    const reason = response.ok ? "" : await reasonOf(response);
    const next = REFUSALS.includes(response.status) && style.afterRefusal?.(reason, body);
    if (next) {
      refused = { url: endpoint.url, error: endpoint.refusal(response, reason) };
      style = next;
      continue;
    }
    if (refused && refused.url !== endpoint.url && NO_SUCH_PATH.includes(response.status)) throw refused.error;
    // Another run may have changed it meanwhile.
    if (settings.style === first) settings.style = style;
    if (response.ok) return { response, endpoint, style };
    throw endpoint.refusal(response, reason);
  }
}

async function readWhole({ response, endpoint, style }: Accepted): Promise<ModelReply> {
  const text = await response.text();
  const json = objectOf(tryParse(text));
  const reply = !errorIn(json) && style.read(json);
  if (reply) return reply;
  const problem = `sent ${endpoint.quote(gistOf(text))} in place of a model's reply; check "baseUrl" and "style"`;
  throw endpoint.error("MODEL_REPLY_INVALID", problem);
}

/** Gives a reply, and yields its text as it arrives. A request is repeated only while none of its text has been given. */
export async function* ask(
  request: ModelRequest,
  settings: ClientSettings,
  signal: AbortSignal,
): AsyncGenerator<RunEvent, ModelReply> {
  let givenLength = 0;

  function* give(text: string): Generator<RunEvent> {
    signal.throwIfAborted();
    givenLength += text.length;
    if (text) yield { type: "text", text };
  }

  async function* readStream(
    { response, endpoint, style }: Accepted,
  ): AsyncGenerator<RunEvent, ModelReply | undefined> {
    const builder = style.assemble();
    for await (const events of response.events(settings.maxResponseBytes)) {
      for (const { event, data } of events) {
        const json = tryParse(data);
        const frame = objectOf(json);
        if (event === "error" || errorIn(frame)) {
          throw endpoint.interrupted(`failed while replying: ${endpoint.quote(gistOf(data))}`);
        }
        const isLast = style.isLastFrame(data, frame);
        // Passing over it would leave a hole in the answer.
        if (json === undefined && data.trim() && !isLast) {
          throw endpoint.interrupted(`sent a frame that is not JSON: ${endpoint.quote(data)}`);
        }
        yield* give(builder.add(frame));
        if (isLast) return builder.finish(true);
      }
    }
    return builder.finish(false);
  }

  for (let retriesMade = 0;; retriesMade++) {
    try {
      signal.throwIfAborted();
      const accepted = await send(request, settings, signal);
      const { response, endpoint } = accepted;
      const reply = isEventStream(response.headers) ? yield* readStream(accepted) : await readWhole(accepted);
      if (!reply) throw endpoint.interrupted("ended its stream before the reply was whole");
      // Text that was held back, that came only in the last frame, or that was not streamed.
      yield* give(reply.refusal || reply.cutOff ? "" : reply.message.content.slice(givenLength));
      return { ...reply, refusal: reply.refusal && endpoint.quote(reply.refusal) };
    } catch (error) {
      if (givenLength > 0 || !(error instanceof ModelError) || !error.retryable) throw error;
      if ((error.retryAfterMs ?? 0) > settings.timeout) throw error;
      const delayMs = retryDelayMs({ ...BACKOFF, retries: settings.retries }, error, retriesMade);
      await sleep(error.retryAfterMs ?? delayMs, signal);
    }
  }
}
