// A language model of the AI SDK, called through its provider interface (versions 2 to 4), so `ai` is no dependency.
import { withTimeout } from "../lib/deadline.ts";
import { messageOf } from "../lib/errors.ts";
import { isObject, type JsonObject, listOf, textOf } from "../lib/json.ts";
import { isRetryableStatus, retryAfterMs } from "../lib/retry.ts";
import { parametersOf } from "../tool/formats.ts";
import { type AssistantChatMessage, parseArguments, usageOf } from "./chat.ts";
import { ModelError, modelError, quoteReason, refusalOf } from "./errors.ts";
import {
  BAD_CALL,
  badCallReply,
  messageFrom,
  type Model,
  type ModelReply,
  type ModelRequest,
  objectOf,
  tokensOf,
} from "./model.ts";

/** What a provider of the AI SDK gives, as in `google("gemini-x")`. */
export interface AiSdkModel {
  /** The version of the provider interface. */
  readonly specificationVersion: string;
  /** The provider's name. */
  readonly provider: string;
  /** The model's name. */
  readonly modelId: string;
  /** Asks for a whole reply. */
  doGenerate(options: never): PromiseLike<unknown>;
  /** Asks for a streamed reply. */
  doStream(options: never): PromiseLike<{ stream: ReadableStream<unknown> }>;
}

const SENT_BACK: unknown[] = ["text", "reasoning", "tool-call", "custom"];
const CUT_OFF: unknown[] = ["length", "error", "interrupted"];

function writeReply({ content, toolCalls = [], replay }: AssistantChatMessage, withThinking: boolean): JsonObject[] {
  const calls = toolCalls.map(({ id, name, arguments: args }) => (
    { type: "tool-call", toolCallId: id, toolName: name, input: parseArguments(args) ?? {} }
  ));
  if (!withThinking || !replay?.aiSdk) return content ? [{ type: "text", text: content }, ...calls] : calls;
  // A call's id may have been replaced since its part was stored.
  return listOf(replay.aiSdk).map(objectOf).map((part) =>
    part.type === "tool-call" ? { ...part, ...calls.shift() } : part
  );
}

function writePrompt({ system, messages, validThinking }: ModelRequest): JsonObject[] {
  const prompt: { role: string; content: JsonObject[] }[] = [];
  const toolNames = new Map<string, string>();
  for (const message of messages) {
    const { role, content } = message;
    if (role === "user") prompt.push({ role, content: [{ type: "text", text: content }] });
    else if (role === "assistant") {
      for (const { id, name } of message.toolCalls ?? []) toolNames.set(id, name);
      prompt.push({ role, content: writeReply(message, validThinking.has(message)) });
    } else {
      const { toolCallId, isError } = message;
      const output = { type: isError ? "error-text" : "text", value: content };
      // Gemini wants the results of parallel calls in one message.
      if (prompt.at(-1)?.role !== role) prompt.push({ role, content: [] });
      prompt.at(-1)!.content.push({ type: "tool-result", toolCallId, toolName: toolNames.get(toolCallId), output });
    }
  }
  return system ? [{ role: "system", content: system }, ...prompt] : prompt;
}

function readReply({ content, finishReason, usage }: JsonObject): ModelReply {
  const parts = listOf(content).filter(isObject)
    .filter(({ type, text, providerExecuted }) =>
      SENT_BACK.includes(type) && !providerExecuted && (type !== "text" || text)
    );
  const text = parts.map((part) => part.type === "text" ? part.text : "").join("");
  const calls = parts.filter(({ type }) => type === "tool-call")
    .map((call) => [call.toolCallId, call.toolName, call.input]);
  const isPlain = parts.every(({ type, providerMetadata }) => type !== "reasoning" && !providerMetadata);
  const aiSdk = parts.map(({ type, text, kind, providerMetadata }) => ({
    type,
    text,
    kind,
    providerOptions: providerMetadata,
  }));
  // Version 2 has a word and numbers where later ones have objects.
  const { unified = finishReason, raw = "" } = objectOf(finishReason);
  const reason = String(raw || unified);
  const count = (tokens: unknown): number => tokensOf(objectOf(tokens).total ?? tokens);
  return {
    message: messageFrom(text, calls, isPlain ? undefined : JSON.parse(JSON.stringify({ aiSdk }))),
    usage: usageOf(count(objectOf(usage).inputTokens), count(objectOf(usage).outputTokens)),
    refusal: unified === "content-filter" ? quoteReason(reason) : undefined,
    badCall: BAD_CALL.test(reason) ? reason : undefined,
    cutOff: CUT_OFF.includes(unified) ? reason : undefined,
    paused: reason === "pause_turn",
  };
}

/** Builds from a stream's parts what `doGenerate` would have given. Nothing, if the stream did not reach its end. */
async function* readStream(next: () => Promise<unknown>): AsyncGenerator<string, JsonObject | undefined> {
  const content: JsonObject[] = [];
  const open = new Map<string, JsonObject>();
  for (let given; (given = await next()) !== undefined;) {
    const part = objectOf(given);
    if (part.type === "error") throw part.error;
    if (part.type === "finish") {
      const { unified = part.finishReason, raw } = objectOf(part.finishReason);
      // A provider closes even a stream that broke off with this part, but has no reason to give in it.
      return raw || !["other", "unknown"].includes(String(unified)) ? { ...part, content } : undefined;
    }
    const [, type, stage] = /^(text|reasoning)-(start|delta|end)$/.exec(String(part.type)) ?? [];
    if (!type) {
      if (SENT_BACK.includes(part.type)) content.push(part);
      continue;
    }
    const key = `${type} ${part.id}`;
    if (stage === "start" || !open.has(key)) content.push(open.set(key, { type, text: "" }).get(key)!);
    const block = open.get(key)!;
    const delta = textOf(part.delta) ?? "";
    block.text += delta;
    block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
    if (type === "text" && delta) yield delta;
  }
}

/** `params` are settings of the call, such as `temperature` and `providerOptions`. */
export function aiSdkModel(
  model: AiSdkModel,
  { params, maxTokens, timeout }: { params: JsonObject; maxTokens?: number; timeout: number },
): Model {
  const { modelId: name, provider } = model;
  const failure = (code: string, problem: string, details = {}): ModelError =>
    modelError(name, code, `${JSON.stringify(provider)} ${problem}`, details);
  const passing = (code: string, problem: string): ModelError =>
    failure(code, `${problem}; try again`, { retryable: true });

  /** The provider holds the key, so whatever could be one is hidden. */
  function quote(thrown: unknown): string {
    const text = thrown instanceof Error
      ? messageOf(thrown)
      : textOf(objectOf(thrown).message) ?? JSON.stringify(thrown);
    return quoteReason(
      String(text).replace(/[\w+=-]{20,}/g, (word) => /\d/.test(word) && !name.includes(word) ? "[redacted]" : word),
    );
  }

  function errorOf(thrown: unknown): ModelError {
    const { name: kind, statusCode: status, responseHeaders, isRetryable } = Object(thrown);
    if (status >= 400) {
      const retryable = isRetryable ?? isRetryableStatus(status);
      const details = { status, retryable, retryAfterMs: retryAfterMs(new Headers(responseHeaders)) };
      return failure(...refusalOf(status, quote(thrown), details), details);
    }
    if (/^AI_(Load|Invalid(Argument|Prompt)|Unsupported)/.test(kind)) {
      return failure("MODEL_OPTIONS_INVALID", `cannot make the request: ${quote(thrown)}`);
    }
    const code = kind === "AI_APICallError" && !status ? "MODEL_UNREACHABLE" : "MODEL_INTERRUPTED";
    return passing(code, `failed: ${quote(thrown)}`);
  }

  async function* reply(request: ModelRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply> {
    const controller = new AbortController();
    const timedOut = (): Error => failure("MODEL_TIMEOUT", `sent nothing for ${timeout} ms; raise "timeout"`);
    const inTime = <T>(work: () => PromiseLike<T>): Promise<T> =>
      withTimeout({ ms: timeout, signal, timedOut }, async () => await work());
    const tools = request.tools.map((tool) => (
      { type: "function", name: tool.name, description: tool.description, inputSchema: parametersOf(tool) }
    ));
    const options = {
      ...params,
      prompt: writePrompt(request),
      ...(tools.length > 0 && { tools }),
      ...(maxTokens && { maxOutputTokens: maxTokens }),
      abortSignal: controller.signal,
    } as never;
    let reader: ReadableStreamDefaultReader<unknown> | undefined;
    try {
      if (request.stream) reader = (await inTime(() => model.doStream(options))).stream.getReader();
      const result = reader
        ? yield* readStream(async () => (await inTime(() => reader!.read())).value)
        : await inTime(() => model.doGenerate(options));
      if (!result) throw passing("MODEL_INTERRUPTED", "ended its stream before the reply was whole");
      const read = readReply(objectOf(result));
      return read.usage.outputTokens === maxTokens ? { ...read, cutOff: read.cutOff ?? "length" } : read;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ModelError) throw error;
      if (BAD_CALL.test(`${Object(error).message} ${Object(error).responseBody}`)) return badCallReply(quote(error));
      throw errorOf(error);
    } finally {
      reader?.cancel().catch(() => {});
      controller.abort();
    }
  }

  return { name, provider: provider.split(".")[0], place: provider, reply };
}
