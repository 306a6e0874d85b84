import { isObject, type JsonObject, listOf, textOf } from "../../lib/json.ts";
import { toOpenAI } from "../../tool/formats.ts";
import { type AssistantChatMessage, type ChatMessage, usageOf } from "../chat.ts";
import { responses } from "./responses.ts";
import { BAD_CALL, messageFrom, type ModelReply, type ModelRequest, objectOf, tokensOf } from "../model.ts";
import { type ApiStyle, bearerHeaders, type ReplyBuilder, resultText, writeArguments } from "./style.ts";
import { StreamedCalls } from "./streamed_calls.ts";

// Lists the abnormal finish reasons, since compatible servers have many words for a normal one ("eos", "end_turn").
const CUT_OFF = ["length", "model_length", "max_tokens", "error", "abort", "insufficient_system_resource"];

/** What a reply keeps under `replay.openai`. */
interface ChatReplay {
  /** DeepSeek's `reasoning_content`. */
  reasoning?: string;
  /** OpenRouter's `reasoning_details`. */
  details?: JsonObject[];
  /** Claude's signed thinking, as LiteLLM gives it in `thinking_blocks`. */
  blocks?: JsonObject[];
  /** For each call, the `extra_content` that holds Gemini's thought signature. */
  extras?: unknown[];
}

function replayOf(message: ChatMessage): ChatReplay {
  return message.role === "assistant" ? objectOf(message.replay?.openai) : {};
}

function writeCalls({ toolCalls }: AssistantChatMessage, { extras }: ChatReplay): JsonObject[] | undefined {
  if (!toolCalls?.length) return undefined;
  return toolCalls.map((call, index) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: writeArguments(call) },
    extra_content: extras?.[index] ?? undefined,
  }));
}

function writeMessages(
  { system, messages, tools, validThinking }: ModelRequest,
  needsReasoning: boolean,
): JsonObject[] {
  const missingReasoning = tools.length > 0 && needsReasoning ? "" : undefined;
  const written = messages.map((message): JsonObject => {
    const { role, content } = message;
    if (role === "user") return { role, content };
    if (role === "tool") return { role, tool_call_id: message.toolCallId, content: resultText(message) };
    const replay = replayOf(message);
    const calls = writeCalls(message, replay);
    return {
      role,
      content: calls ? content || null : content,
      reasoning_content: calls || tools.length > 0 ? replay.reasoning ?? missingReasoning : undefined,
      reasoning_details: validThinking.has(message) ? replay.details : undefined,
      thinking_blocks: validThinking.has(message) ? replay.blocks : undefined,
      tool_calls: calls,
    };
  });
  return system ? [{ role: "system", content: system }, ...written] : written;
}

/** Some servers give content as a list of parts, with their reasoning among them. */
function readContent(content: unknown): string {
  const said = listOf(content).map(objectOf).filter(({ type }) => !/thinking|reasoning/.test(String(type)));
  return textOf(content) ?? said.map(({ text }) => textOf(text) ?? "").join("");
}

function readReplay(raw: JsonObject, calls: JsonObject[]): ChatReplay {
  const reasoning = raw.reasoning_content;
  const details = listOf(raw.reasoning_details).filter(isObject);
  const blocks = listOf(raw.thinking_blocks).filter(isObject);
  const extras = calls.map((call) => call.extra_content ?? null);
  return {
    ...(typeof reasoning === "string" && { reasoning }),
    ...(details.length > 0 && { details }),
    ...(blocks.length > 0 && { blocks }),
    ...(extras.some(isObject) && { extras }),
  };
}

function readReply(raw: JsonObject, finishReason: unknown, rawUsage: unknown): ModelReply {
  const calls = listOf(raw.tool_calls).filter(isObject);
  const openai = readReplay(raw, calls);
  const message = messageFrom(
    readContent(raw.content),
    calls.map((call) => [call.id, objectOf(call.function).name, objectOf(call.function).arguments]),
    Object.keys(openai).length > 0 ? { openai } : undefined,
  );
  const reason = textOf(finishReason) ?? "";
  const usage = objectOf(rawUsage);
  return {
    message,
    usage: usageOf(tokensOf(usage.prompt_tokens), tokensOf(usage.completion_tokens)),
    refusal: textOf(raw.refusal) ?? (reason === "content_filter" ? reason : undefined),
    badCall: BAD_CALL.test(reason) ? reason : undefined,
    cutOff: CUT_OFF.includes(reason) || (reason === "tool_calls" && !calls.length) ? reason : undefined,
  };
}

/** The key under which each kind of streamed reasoning has its text. The other kinds come whole. */
const TEXT_KEYS = new Map([["reasoning.text", "text"], ["reasoning.summary", "summary"], ["thinking", "thinking"]]);

/** Adds streamed pieces of `reasoning_details` or `thinking_blocks`. An item's signature comes in its last piece. */
function addReasoning(items: JsonObject[], pieces: unknown): void {
  for (const piece of listOf(pieces).filter(isObject)) {
    const last = items.at(-1);
    const key = TEXT_KEYS.get(String(piece.type));
    if (!key || !last || last.type !== piece.type || last.index !== piece.index || last.signature && piece[key]) {
      items.push(piece);
      continue;
    }
    const isRepeat = piece.signature && piece[key] === last[key];
    if (!isRepeat) last[key] = `${last[key] ?? ""}${piece[key] ?? ""}`;
    last.signature ||= piece.signature;
    last.format ||= piece.format;
  }
}

function assemble(): ReplyBuilder {
  const message = {
    content: "",
    refusal: "",
    reasoning_content: undefined as string | undefined,
    reasoning_details: [] as JsonObject[],
    thinking_blocks: [] as JsonObject[],
  };
  const calls = new StreamedCalls();
  let finishReason: string | undefined;
  let usage: unknown;

  return {
    add(frame) {
      const choice = objectOf(listOf(frame.choices)[0]);
      const delta = objectOf(choice.delta);
      const text = readContent(delta.content);
      message.content += text;
      message.refusal += textOf(delta.refusal) ?? "";
      if (typeof delta.reasoning_content === "string") {
        message.reasoning_content = (message.reasoning_content ?? "") + delta.reasoning_content;
      }
      addReasoning(message.reasoning_details, delta.reasoning_details);
      addReasoning(message.thinking_blocks, delta.thinking_blocks);
      for (const piece of listOf(delta.tool_calls).filter(isObject)) calls.add(piece);
      finishReason = textOf(choice.finish_reason) ?? finishReason;
      usage = frame.usage ?? usage;
      return text;
    },
    // Servers leave out either the finish reason or the last frame, but not both.
    finish: (ended) =>
      ended || finishReason ? readReply({ ...message, tool_calls: calls.all }, finishReason, usage) : undefined,
  };
}

/** The names of the token limit. OpenAI's newer models know only the first, and Ollama and Mistral only the second. */
const LIMIT_FIELDS = ["max_completion_tokens", "max_tokens"];
const NEEDS_RESPONSES = /v1\/responses|\bResponses (API|endpoint)/i;
/** Fields, at any depth of a request, that some servers need and others refuse. */
const OPTIONAL_FIELDS = [
  "stream_options",
  "reasoning_content",
  "reasoning_details",
  "thinking_blocks",
  "extra_content",
];
const UNKNOWN_FIELD = /unsupported|unknown|unrecognized|unexpected|deprecated|not (supported|permitted|allowed)/i;

/** The objects of a request that may hold those fields. */
function holdersIn(body: JsonObject): JsonObject[] {
  const messages = listOf(body.messages).map(objectOf);
  return [body, ...messages, ...messages.flatMap((message) => listOf(message.tool_calls).map(objectOf))];
}

/** Of the fields that only some servers know, the one that a refusal objects to. */
function refusedField(reason: string, body: JsonObject): string | undefined {
  if (LIMIT_FIELDS.every((field) => body[field])) {
    const [namesNewer, namesOlder] = LIMIT_FIELDS.map((field) => reason.includes(field));
    // A server that names both wants the newer one alone. One that finds the older too large still knows it.
    if (namesOlder && (namesNewer || UNKNOWN_FIELD.test(reason))) return "max_tokens";
    if (namesNewer) return "max_completion_tokens";
  }
  const isSent = (field: string): boolean => holdersIn(body).some((holder) => holder[field] !== undefined);
  // A server may name its reasoning's field because it wants more of it.
  const named = OPTIONAL_FIELDS.filter((field) => reason.includes(field) && isSent(field));
  return named.find((field) => field in body || UNKNOWN_FIELD.test(reason));
}

/**
 * OpenAI's Chat Completions API, which most other providers and local servers also speak. With `needsReasoning`, every
 * reply has `reasoning_content` beside tools, if only an empty one, as DeepSeek and Kimi demand.
 */
export function chatCompletions(omitted: string[], needsReasoning: boolean): ApiStyle {
  return {
    path: (base) => base.endsWith("/chat/completions") ? base : `${base || "/v1"}/chat/completions`,
    headers: bearerHeaders,
    body(request, { model, maxTokens, params }) {
      const body: JsonObject = {
        ...params,
        model,
        messages: writeMessages(request, needsReasoning),
        ...(request.tools.length > 0 && { tools: toOpenAI(request.tools) }),
        // Ollama ignores the name that it does not know, so both are sent until a server refuses one.
        ...(maxTokens && { max_completion_tokens: maxTokens, max_tokens: params.max_tokens ?? maxTokens }),
        ...(request.stream && { stream: true, stream_options: { include_usage: true } }),
      };
      for (const field of omitted) holdersIn(body).forEach((holder) => delete holder[field]);
      return body;
    },
    read(body) {
      const choice = objectOf(listOf(body.choices)[0]);
      return isObject(choice.message) ? readReply(choice.message, choice.finish_reason, body.usage) : undefined;
    },
    assemble,
    isLastFrame: (data) => data.trim() === "[DONE]",
    afterRefusal(reason, body) {
      if (NEEDS_RESPONSES.test(reason)) return responses();
      const field = refusedField(reason, body);
      if (field) return chatCompletions([...omitted, field], needsReasoning);
      return !needsReasoning && reason.includes("reasoning_content") ? chatCompletions(omitted, true) : undefined;
    },
  };
}
