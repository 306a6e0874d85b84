import { isObject, type JsonObject, listOf, textOf } from "../lib/json.ts";
import { toOpenAI } from "../tool/formats.ts";
import { type AssistantChatMessage, type ChatMessage, usageOf } from "./chat.ts";
import { responses } from "./responses.ts";
import {
  type ApiStyle,
  bearerHeaders,
  messageFrom,
  type ModelReply,
  type ModelRequest,
  objectOf,
  readArguments,
  type ReplyBuilder,
  resultText,
  tokensOf,
  writeArguments,
} from "./style.ts";
import { ThinkTagFilter, withoutThinkTag } from "./think_tag.ts";

// Lists the abnormal finish reasons, since compatible servers have many words for a normal one ("eos", "end_turn").
const CUT_OFF = ["length", "model_length", "max_tokens", "error", "abort", "insufficient_system_resource"];

/** What a reply keeps under `replay.openai`. */
interface ChatReplay {
  /** DeepSeek's `reasoning_content`. */
  reasoning?: string;
  /** OpenRouter's `reasoning_details`. */
  details?: JsonObject[];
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

function writeMessages({ system, messages, tools, validThinking }: ModelRequest, model: string): JsonObject[] {
  // With tools, DeepSeek wants `reasoning_content` on every reply, so one that has none stored gets an empty one.
  const missingReasoning = tools.length > 0 && /deepseek/i.test(model) ? "" : undefined;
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
      tool_calls: calls,
    };
  });
  return system ? [{ role: "system", content: system }, ...written] : written;
}

/** Some servers give content as a list of parts. */
function readContent(content: unknown): string {
  return textOf(content) ?? listOf(content).map((part) => textOf(objectOf(part).text) ?? "").join("");
}

function readReplay(raw: JsonObject, calls: JsonObject[]): ChatReplay {
  const reasoning = raw.reasoning_content;
  const details = listOf(raw.reasoning_details).filter(isObject);
  const extras = calls.map((call) => call.extra_content ?? null);
  return {
    ...(typeof reasoning === "string" && { reasoning }),
    ...(details.length > 0 && { details }),
    ...(extras.some(isObject) && { extras }),
  };
}

function readReply(raw: JsonObject, finishReason: unknown, rawUsage: unknown): ModelReply {
  const calls = listOf(raw.tool_calls).filter(isObject);
  const openai = readReplay(raw, calls);
  const message = messageFrom(
    withoutThinkTag(readContent(raw.content)),
    calls.map((call) => [call.id, objectOf(call.function).name, objectOf(call.function).arguments]),
    Object.keys(openai).length > 0 ? { openai } : undefined,
  );
  const reason = textOf(finishReason) ?? "";
  const usage = objectOf(rawUsage);
  return {
    message,
    usage: usageOf(tokensOf(usage.prompt_tokens), tokensOf(usage.completion_tokens)),
    refusal: textOf(raw.refusal) ?? (reason === "content_filter" ? reason : undefined),
    cutOff: CUT_OFF.includes(reason) || (reason === "tool_calls" && !calls.length) ? reason : undefined,
  };
}

interface StreamedCall {
  id?: string;
  function: { name?: string; arguments: string };
  extra_content?: unknown;
}

/** Adds a streamed piece of `reasoning_details`. Text comes in many pieces, and its signature in the last. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  if (!last || last.type !== piece.type || last.index !== piece.index || piece.type === "reasoning.encrypted") {
    details.push(piece);
    return;
  }
  last[field] = `${last[field] ?? ""}${piece[field] ?? ""}`;
  last.signature ||= piece.signature;
  last.format ||= piece.format;
}

function assemble(): ReplyBuilder {
  const message = {
    content: "",
    refusal: "",
    reasoning_content: undefined as string | undefined,
    reasoning_details: [] as JsonObject[],
    tool_calls: [] as StreamedCall[],
  };
  const thinkTag = new ThinkTagFilter();
  const callsByIndex = new Map<unknown, StreamedCall>();
  let finishReason: string | undefined;
  let usage: unknown;

  function addCall(piece: JsonObject): void {
    const id = textOf(piece.id);
    let call = callsByIndex.get(piece.index);
    // Gemini sends no index, so there only a new id tells one call from the next.
    if (!call || (id && call.id && id !== call.id)) {
      call = { function: { arguments: "" } };
      callsByIndex.set(piece.index, call);
      message.tool_calls.push(call);
    }
    call.id ??= id;
    call.extra_content ??= piece.extra_content;
    call.function.name ??= textOf(objectOf(piece.function).name);
    call.function.arguments += readArguments(objectOf(piece.function).arguments);
  }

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
      for (const piece of listOf(delta.reasoning_details).filter(isObject)) addDetail(message.reasoning_details, piece);
      listOf(delta.tool_calls).filter(isObject).forEach(addCall);
      finishReason = textOf(choice.finish_reason) ?? finishReason;
      usage = frame.usage ?? usage;
      return thinkTag.add(text);
    },
    // Servers leave out either the finish reason or the last frame, but not both.
    finish: (ended) => ended || finishReason ? readReply(message, finishReason, usage) : undefined,
  };
}

/** The names of the token limit. OpenAI's newer models know only the first, and Ollama and Mistral only the second. */
const LIMIT_FIELDS = ["max_completion_tokens", "max_tokens"];
const NEEDS_RESPONSES = /v1\/responses|\bResponses (API|endpoint)/i;

const UNKNOWN_FIELD = /unsupported|unknown|unrecognized|unexpected|deprecated|not (supported|permitted|allowed)/i;

/** Of the fields that only some servers know, the one that a refusal objects to. */
function refusedField(reason: string, body: JsonObject): string | undefined {
  if (LIMIT_FIELDS.every((field) => body[field])) {
    const [namesNewer, namesOlder] = LIMIT_FIELDS.map((field) => reason.includes(field));
    // A server that names both wants the newer one alone. One that finds the older too large still knows it.
    if (namesOlder && (namesNewer || UNKNOWN_FIELD.test(reason))) return "max_tokens";
    if (namesNewer) return "max_completion_tokens";
  }
  return reason.includes("stream_options") && body.stream_options ? "stream_options" : undefined;
}

/** OpenAI's Chat Completions API, which most other providers and local servers also speak. */
export function chatCompletions(omitted: string[] = []): ApiStyle {
  return {
    path: (base) => base.endsWith("/chat/completions") ? base : `${base || "/v1"}/chat/completions`,
    headers: bearerHeaders,
    body(request, { model, maxTokens, params }) {
      const body: JsonObject = {
        ...params,
        model,
        messages: writeMessages(request, model),
        ...(request.tools.length > 0 && { tools: toOpenAI(request.tools) }),
        // Ollama ignores the name that it does not know, so both are sent until a server refuses one.
        ...(maxTokens && { max_completion_tokens: maxTokens, max_tokens: params.max_tokens ?? maxTokens }),
        ...(request.stream && { stream: true, stream_options: { include_usage: true } }),
      };
      for (const field of omitted) delete body[field];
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
      return field ? chatCompletions([...omitted, field]) : undefined;
    },
  };
}
