// The model client, and the tool loop of one run.
import { hasLongText, outputForModel, READER, readerTool, withUploads } from "../tool/files/for_model.ts";
import { keeperOf } from "../tool/files/keeper.ts";
import type { SpanOutcome, TraceSpan } from "../tool/telemetry.ts";
import { ask } from "./ask.ts";
import { addUsage, type AssistantChatMessage, type ChatMessage, type ChatToolCall, usageOf } from "./chat.ts";
import type { Client, RunEvent, RunOptions, RunResult, RunToolkit } from "./client.ts";
import { ModelError, modelError } from "./errors.ts";
import { type ClientOptions, type ClientSettings, settingsOf } from "./options.ts";
import type { ModelReply } from "./model.ts";
import { checkThinking } from "./thinking.ts";
import { contextOf, runTools } from "./tool_round.ts";

/** The text of the last reply, which is several messages if the provider paused it. */
function lastReplyText(messages: ChatMessage[]): string {
  const start = messages.findLastIndex(({ role }) => role !== "assistant") + 1;
  return messages.slice(start).map(({ content }) => content).join("");
}

function checkReply({ message, refusal, cutOff, paused }: ModelReply, earlierText: string, model: string): void {
  if (refusal) throw modelError(model, "MODEL_REFUSED", `it refused: ${refusal}; change the request`);
  if (cutOff) {
    const fix = 'raise "maxTokens", which counts thinking too, or shorten the history';
    throw modelError(model, "MODEL_CUT_OFF", `its reply was cut off (${JSON.stringify(cutOff)}); ${fix}`);
  }
  if (!paused && !message.toolCalls && !(earlierText + message.content).trim()) {
    throw modelError(model, "MODEL_EMPTY", "its reply had no text and no tool call; try again, or change the request");
  }
}

/** Replaces missing and repeated ids, which local servers send, since a result is matched to its call by id alone. */
function makeIdsDistinct(calls: ChatToolCall[], earlier: AssistantChatMessage[]): void {
  const earlierIds = earlier.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id));
  const seen = new Set(["", ...earlierIds]);
  for (const call of calls) {
    if (seen.has(call.id)) call.id = `call_${Math.random().toString(36).slice(2)}`;
    seen.add(call.id);
  }
}

/** Runs a generator as the work of a span, if there is one, which ends when the generator returns, throws or is left. */
async function* inSpan<Result>(
  span: TraceSpan | undefined,
  events: AsyncGenerator<RunEvent, Result>,
  outcomeOf: (result: Result) => SpanOutcome,
): AsyncGenerator<RunEvent, Result> {
  if (!span) return yield* events;
  try {
    let step;
    while (!(step = await span.activate(() => events.next())).done) yield step.value;
    span.end(outcomeOf(step.value));
    return step.value;
  } catch (error) {
    span.end({ error });
    throw error;
  } finally {
    await (events as AsyncIterator<RunEvent>).return?.();
    span.end();
  }
}

/** A run's options, with a signal for certain. */
type Run = RunOptions & { stream: boolean; signal: AbortSignal };

/** One run: asks the model and runs its tools in turn. */
function runLoop(prompt: string, run: Run, settings: ClientSettings): AsyncGenerator<RunEvent, RunResult> {
  const span = run.trace
    ? undefined
    : run.toolkit?.telemetry?.trace().start({ type: "model-run", model: settings.model.name });
  return inSpan(span, runTurns(prompt, { ...run, trace: span ?? run.trace }, settings), ({ text }) => ({ text }));
}

async function* runTurns(prompt: string, options: Run, settings: ClientSettings): AsyncGenerator<RunEvent, RunResult> {
  const { toolkit, history = [], resume = [], stream, signal } = options;
  const { model: { name: model, provider }, maxTurns } = settings;
  const system = [settings.systemPrompt, toolkit?.skillsPrompt?.(), options.system].filter(Boolean).join("\n\n");
  await toolkit?.ready?.();
  const tools = [...toolkit?.tools() ?? []];
  const keeper = keeperOf(toolkit);
  const ctx = contextOf(options);
  const reader = readerTool(keeper);
  const hasOwnReader = tools.some(({ name }) => name === READER);
  const content = await withUploads(prompt, keeper, ctx);
  const messages: ChatMessage[] = [...history, { role: "user", content }, ...resume];
  const added = (): ChatMessage[] => messages.slice(history.length + 1);
  const replies = (): AssistantChatMessage[] => added().filter((message) => message.role === "assistant");
  let usage = usageOf(0, 0);
  let unfinished = "it was still calling tools";

  const execute: RunToolkit["execute"] = async (name, args, ctx) => {
    if (name === READER && !hasOwnReader) return await reader.execute(args, ctx);
    return await toolkit?.execute(name, args, ctx) ?? { output: `Unknown tool: ${name}`, isError: true };
  };

  /** Asks until a reply is whole, and adds it to `messages`. */
  async function* addReply(): AsyncGenerator<RunEvent, void> {
    while (replies().length < maxTurns) {
      // Most chats never need it, and a tool that has no use still costs tokens and draws calls.
      if (!hasOwnReader && !tools.includes(reader) && hasLongText(ctx)) tools.push(reader);
      const { validThinking, bind } = checkThinking({ system, tools, messages }, settings);
      const asking = ask({ system, messages, tools, stream, validThinking }, settings, signal);
      const span = options.trace?.start({ type: "model-request", model, provider });
      const reply = yield* inSpan(span, asking, ({ usage, message }) => (
        { usage, text: message.content, callsTools: !!message.toolCalls }
      ));
      usage = addUsage(usage, reply.usage);
      options.onUsage?.(usage);
      checkReply(reply, lastReplyText(messages), model);
      makeIdsDistinct(reply.message.toolCalls ?? [], replies());
      messages.push(bind(reply.message));
      if (!reply.paused || reply.message.toolCalls) return await options.onReply?.(added());
    }
    throw modelError(model, "MODEL_MAX_TURNS", `${unfinished} at turn ${maxTurns}; raise "maxTurns"`);
  }

  /** Runs the calls and adds their results to `messages`. Returns whether `stopWhen` ends the run. */
  async function* addResults(calls: ChatToolCall[]): AsyncGenerator<RunEvent, boolean> {
    const results = yield* runTools(calls, execute, ctx, signal);
    let stop = false;
    for (const [index, result] of results.entries()) {
      const { id, name } = calls[index];
      const content = await outputForModel(result, keeper, ctx);
      messages.push({ role: "tool", toolCallId: id, content, ...(result.isError && { isError: true }) });
      if (options.stopWhen?.(name, result)) stop = true;
    }
    return stop;
  }

  try {
    while (true) {
      signal.throwIfAborted();
      if (messages.at(-1)?.role !== "assistant") yield* addReply();
      const text = lastReplyText(messages);
      const calls = replies().at(-1)?.toolCalls;
      if (calls?.length) {
        if (yield* addResults(calls)) return { text, usage, messages };
        unfinished = "it was still calling tools";
      } else {
        const problem = await options.checkAnswer?.(text);
        if (!problem) return { text, usage, messages };
        messages.push({ role: "user", content: problem });
        unfinished = `its answer was still refused (${problem})`;
      }
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ModelError) Object.assign(error, { usage, messages });
    throw error;
  }
}

function streamRun(prompt: string, options: RunOptions, settings: ClientSettings): AsyncIterableIterator<RunEvent> {
  const controller = new AbortController();
  let consumerLeft = false;

  async function* generate(): AsyncGenerator<RunEvent, void> {
    const { signal } = options;
    const abort = (): void => controller.abort(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    try {
      const result = yield* runLoop(prompt, { ...options, stream: true, signal: controller.signal }, settings);
      yield { type: "done", result };
    } catch (error) {
      if (!consumerLeft) throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  const events = generate();
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => events.next(),
    // Aborts first, since a generator's `return` waits for a pending `next`, which may wait on a tool for minutes.
    return() {
      consumerLeft = true;
      controller.abort();
      return events.return();
    },
  };
}

/**
 * Makes a client that runs a model's tool loop over an OpenAI-style or Anthropic-style API, or an AI SDK model.
 *
 * @example
 * ```ts
 * import { createClient } from "@callcard/a2a";
 *
 * const client = createClient({
 *   baseUrl: "https://api.openai.com/v1",
 *   style: "openai",
 *   model: "gpt-x",
 *   // Stands in for the provider. For a real one, leave it out and set `apiKey: "${OPENAI_API_KEY}"`.
 *   fetch: () => Promise.resolve(Response.json({ choices: [{ message: { content: "Sunny" } }] })),
 * });
 * const { text } = await client.run("How is the weather?");
 * console.log(text); // Sunny
 * ```
 */
export function createClient(options: ClientOptions): Client {
  const settings = settingsOf(options);
  return {
    async run(prompt, runOptions = {}) {
      const signal = runOptions.signal ?? new AbortController().signal;
      const events = runLoop(prompt, { ...runOptions, stream: false, signal }, settings);
      let step = await events.next();
      while (!step.done) step = await events.next();
      return step.value;
    },
    stream: (prompt, runOptions = {}) => streamRun(prompt, runOptions, settings),
  };
}
