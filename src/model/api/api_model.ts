// A model behind an HTTP API. It learns from the endpoint's refusals which form of request it takes.
import type { Reply } from "../../http/request.ts";
import { isEventStream } from "../../http/sse.ts";
import { tryParse } from "../../lib/json.ts";
import { isRetryableStatus } from "../../lib/retry.ts";
import type { ChatMessage } from "../chat.ts";
import type { ModelError } from "../errors.ts";
import { BAD_CALL, badCallReply, type Model, type ModelReply, type ModelRequest, objectOf } from "../model.ts";
import { anthropic } from "./anthropic.ts";
import { type ApiSettings, errorIn, gistOf, ModelEndpoint, statusIn } from "./endpoint.ts";
import type { ApiStyle } from "./style.ts";

/** The statuses with which an endpoint refuses a request for its form. */
const REFUSALS = [400, 404, 422];
const NO_SUCH_PATH = [404, 405, 501];
const MAX_ERROR_BYTES = 65_536;
const NAMES_CALL_ID = /(call|tool_use)[^ ]{0,16}[ ._]ids?\b/i;

/** An error in place of a reply, as a failing status or inside a 200. `text` is its body or frame, secrets and all. */
interface Failed {
  text: string;
  /** Whether some of the reply's text came before it. */
  isLate?: boolean;
}

/** Numbers the calls anew. Providers limit an id's length, characters and repeats; nine letters and digits suit all. */
function withPlainIds(request: ModelRequest): ModelRequest {
  const ids = new Map<string, string>();
  const validThinking = new Set<ChatMessage>();
  let count = 0;
  const renew = (id: string): string => ids.set(id, `call${String(++count).padStart(5, "0")}`).get(id)!;
  const messages = request.messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "tool") return { ...message, toolCallId: ids.get(message.toolCallId) ?? message.toolCallId };
    const reply = { ...message, toolCalls: message.toolCalls?.map((call) => ({ ...call, id: renew(call.id) })) };
    if (request.validThinking.has(message)) validThinking.add(reply);
    return reply;
  });
  return { ...request, messages, validThinking };
}

async function* readReply(
  response: Reply,
  endpoint: ModelEndpoint,
  { style, maxResponseBytes }: ApiSettings,
): AsyncGenerator<string, ModelReply | Failed> {
  if (!response.ok) return { text: await response.text(MAX_ERROR_BYTES).catch(() => "") };
  if (!isEventStream(response.headers)) {
    const text = await response.text();
    const json = objectOf(tryParse(text));
    const reply = errorIn(json) ? { text } : style.read(json);
    if (reply) return reply;
    const problem = `sent ${endpoint.quote(gistOf(text))} in place of a model's reply; check "baseUrl" and "style"`;
    throw endpoint.error("MODEL_REPLY_INVALID", problem);
  }
  const builder = style.assemble();
  let isLate = false;
  let isLast = false;
  for await (const events of response.events(maxResponseBytes)) {
    for (const { event, data } of events) {
      const json = tryParse(data);
      const frame = objectOf(json);
      if (event === "error" || errorIn(frame)) return { text: data, isLate };
      isLast = style.isLastFrame(data, frame);
      // Passing over it would leave a hole in the answer.
      if (json === undefined && data.trim() && !isLast) {
        throw endpoint.interrupted(`sent a frame that is not JSON: ${endpoint.quote(data)}`);
      }
      const text = builder.add(frame);
      isLate ||= !!text;
      if (text) yield text;
      if (isLast) break;
    }
    if (isLast) break;
  }
  const reply = builder.finish(isLast);
  if (reply) return reply;
  throw endpoint.interrupted("ended its stream before the reply was whole");
}

function errorFor({ text }: Failed, response: Reply, endpoint: ModelEndpoint): ModelError {
  const reason = gistOf(text);
  if (!response.ok) return endpoint.refusal(response, reason);
  const status = statusIn(objectOf(tryParse(text)));
  if (!status) return endpoint.interrupted(`failed while replying: ${endpoint.quote(reason)}`);
  return endpoint.refusal(
    { status, redirect: undefined, details: { status, retryable: isRetryableStatus(status) } },
    reason,
  );
}

export function apiModel(settings: ApiSettings): Model {
  /** The form of request that the endpoint last took. */
  let known: { style: ApiStyle; hasPlainIds?: boolean } = { style: settings.style };

  /** Sends the request, and sends it again in another form for as long as the endpoint's refusal points to one. */
  async function* reply(request: ModelRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply> {
    const first = known;
    let refused: { url: string; error: ModelError } | undefined;
    for (let form = first;;) {
      const { style, hasPlainIds } = form;
      const endpoint = await ModelEndpoint.open({ ...settings, style }, signal);
      const body = style.body(hasPlainIds ? withPlainIds(request) : request, settings);
      const response = await endpoint.post(body, signal);
      if (refused && refused.url !== endpoint.url && NO_SUCH_PATH.includes(response.status)) throw refused.error;
      const read = yield* readReply(response, endpoint, { ...settings, style });
      if ("message" in read) {
        // Another run may have changed it meanwhile.
        if (known === first) known = form;
        // llama-server's Responses API calls a reply complete even when it stopped at the limit.
        if (read.usage.outputTokens === body.max_output_tokens) read.cutOff ??= "max_output_tokens";
        return { ...read, refusal: read.refusal && endpoint.quote(read.refusal) };
      }
      const reason = gistOf(read.text);
      if (BAD_CALL.test(read.text)) return badCallReply(endpoint.quote(reason));
      const error = errorFor(read, response, endpoint);
      if (read.isLate || !REFUSALS.includes(error.status ?? 0)) throw error;
      const next = style.afterRefusal?.(reason, body);
      if (next) form = { ...form, style: next };
      else if (!hasPlainIds && NAMES_CALL_ID.test(reason)) form = { ...form, hasPlainIds: true };
      else throw error;
      refused = { url: endpoint.url, error };
    }
  }

  const provider = settings.style === anthropic ? "anthropic" : "openai";
  return { name: settings.model, provider, place: settings.baseUrl, reply };
}
