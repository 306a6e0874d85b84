// Gets one reply from a model: without its reasoning, and again after a passing failure or a refused tool call.
import { sleep } from "../lib/deadline.ts";
import { retryDelayMs } from "../lib/retry.ts";
import { addUsage } from "./chat.ts";
import type { RunEvent } from "./client.ts";
import { ModelError, modelError } from "./errors.ts";
import type { ModelReply, ModelRequest } from "./model.ts";
import type { ClientSettings } from "./options.ts";
import { ThinkTagFilter } from "./think_tag.ts";

const BACKOFF = { firstMs: 500, maxMs: 8000, jitter: 0.25 };

/** Gives a reply, and yields its text as it arrives. A request is repeated only while none of its text has been given. */
async function* withRetries(
  request: ModelRequest,
  settings: ClientSettings,
  signal: AbortSignal,
): AsyncGenerator<RunEvent, ModelReply> {
  let hasGiven = false;

  function* give(text: string): Generator<RunEvent> {
    signal.throwIfAborted();
    hasGiven ||= !!text;
    if (text) yield { type: "text", text };
  }

  for (let retriesMade = 0;; retriesMade++) {
    const pieces: AsyncIterator<string, ModelReply> = settings.model.reply(request, signal);
    try {
      signal.throwIfAborted();
      const filter = new ThinkTagFilter(settings.startsThinking);
      let step;
      while (!(step = await pieces.next()).done) yield* give(filter.add(step.value));
      const { message, refusal, cutOff } = step.value;
      const { answer, rest, startedThinking } = filter.end(message.content);
      if (!refusal && !cutOff) {
        yield* give(rest);
        if (answer) settings.startsThinking = startedThinking;
      }
      return { ...step.value, message: { ...message, content: answer } };
    } catch (error) {
      if (hasGiven || !(error instanceof ModelError) || !error.retryable) throw error;
      if ((error.retryAfterMs ?? 0) > settings.timeout) throw error;
      const delayMs = retryDelayMs({ ...BACKOFF, retries: settings.retries }, error, retriesMade);
      await sleep(error.retryAfterMs ?? delayMs, signal);
    } finally {
      await pieces.return?.();
    }
  }
}

/** A provider that checks tool calls fails the request over a wrong one. The model is told, as it is of our own checks. */
export async function* ask(
  request: ModelRequest,
  settings: ClientSettings,
  signal: AbortSignal,
): AsyncGenerator<RunEvent, ModelReply> {
  let reply = yield* withRetries(request, settings, signal);
  for (let turn = 1; reply.badCall; turn++) {
    if (turn >= settings.maxTurns) {
      const problem = `its tool call was still refused (${reply.badCall}) at turn ${turn}; raise "maxTurns"`;
      throw modelError(settings.model.name, "MODEL_MAX_TURNS", problem);
    }
    const content = `Your tool call was refused, and did not run: ${reply.badCall}. Correct it and call again.`;
    const messages = [...request.messages, { role: "user" as const, content }];
    const next = yield* withRetries({ ...request, messages }, settings, signal);
    reply = { ...next, usage: addUsage(reply.usage, next.usage) };
  }
  return reply;
}
