import { isObject, type JsonObject, listOf, textOf } from "../../lib/json.ts";
import { toAnthropic } from "../../tool/formats.ts";
import { type AssistantChatMessage, type ChatMessage, parseArguments, usageOf } from "../chat.ts";
import { messageFrom, type ModelReply, type ModelRequest, objectOf, tokensOf } from "../model.ts";
import { type ApiStyle, joinArguments, type ReplyBuilder } from "./style.ts";

/** The API requires a limit. Thinking counts against it, so a thinking budget is added to it. */
const DEFAULT_MAX_TOKENS = 8192;
/** Without it, the API refuses a request from a web page. */
export const PAGE_HEADER = "anthropic-dangerous-direct-browser-access";
const FINISHED = ["end_turn", "stop_sequence", "tool_use", "pause_turn"];
const THINKING: unknown[] = ["thinking", "redacted_thinking"];

/** Replaces the characters that this API refuses in an id, since a history may come from another provider. */
function legalId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}

/** The API refuses a text block that is blank. */
function isBlank(block: JsonObject): boolean {
  return block.type === "text" && !textOf(block.text)?.trim();
}

function writeReply({ content, toolCalls = [], replay }: AssistantChatMessage, withThinking: boolean): JsonObject[] {
  const calls = toolCalls.map(({ id, name, arguments: args }) => (
    { type: "tool_use", id: legalId(id), name, input: parseArguments(args) ?? {} }
  ));
  if (!replay?.anthropic) return [{ type: "text", text: content }, ...calls];
  const blocks = listOf(replay.anthropic).filter(isObject);
  // A call's id may have been replaced since its block was stored.
  return blocks
    .filter((block) => withThinking || !THINKING.includes(block.type))
    .map((block) => block.type === "tool_use" ? { ...block, ...calls.shift() } : block);
}

function writeBlocks(message: ChatMessage, withThinking: boolean): JsonObject[] {
  if (message.role === "user") return [{ type: "text", text: message.content }];
  if (message.role === "assistant") return writeReply(message, withThinking);
  const { toolCallId, content, isError } = message;
  return [{ type: "tool_result", tool_use_id: legalId(toolCallId), content, ...(isError && { is_error: true }) }];
}

/** Joins consecutive messages of one role, since the results of parallel calls must be in one message. */
function writeMessages({ messages, validThinking }: ModelRequest): JsonObject[] {
  const written: { role: string; content: JsonObject[] }[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    for (const block of writeBlocks(message, validThinking.has(message))) {
      if (isBlank(block)) continue;
      if (written.at(-1)?.role !== role) written.push({ role, content: [] });
      written[written.length - 1].content.push(block);
    }
  }
  return written;
}

/** `streamedInput` has the arguments of streamed calls, which unlike a whole reply's may be malformed. */
function readReply(raw: JsonObject, streamedInput?: Map<JsonObject, string>): ModelReply {
  const blocks = listOf(raw.content).filter(isObject);
  const content = blocks.map((block) => block.type === "text" ? textOf(block.text) ?? "" : "").join("");
  const calls = blocks.filter((block) => block.type === "tool_use")
    .map((call) => [call.id, call.name, streamedInput?.get(call) || JSON.stringify(call.input ?? {})]);
  // Thinking is signed, and must come back whole and in its place among the other blocks.
  const isPlain = blocks.every((block) => block.type === "text" || block.type === "tool_use");
  const message = messageFrom(content, calls, isPlain ? undefined : { anthropic: blocks });
  const reason = textOf(raw.stop_reason) ?? "end_turn";
  const usage = objectOf(raw.usage);
  const cached = tokensOf(usage.cache_creation_input_tokens) + tokensOf(usage.cache_read_input_tokens);
  return {
    message,
    usage: usageOf(tokensOf(usage.input_tokens) + cached, tokensOf(usage.output_tokens)),
    refusal: reason === "refusal" ? textOf(objectOf(raw.stop_details).explanation) ?? reason : undefined,
    cutOff: FINISHED.includes(reason) ? undefined : reason,
    paused: reason === "pause_turn",
  };
}

function assemble(): ReplyBuilder {
  const blocks: JsonObject[] = [];
  /** A gateway may give each block the same index, so this has only the latest. */
  const byIndex = new Map<unknown, JsonObject>();
  const inputs = new Map<JsonObject, string>();
  let usage: JsonObject = {};
  let stop: JsonObject = {};

  function open(index: unknown, block: JsonObject): JsonObject {
    blocks.push(block);
    byIndex.set(index, block);
    return block;
  }

  function applyDelta(block: JsonObject, delta: JsonObject): string {
    for (const field of ["text", "thinking", "signature"]) {
      if (textOf(delta[field])) block[field] = `${block[field] ?? ""}${delta[field]}`;
    }
    const json = textOf(delta.partial_json);
    if (json) inputs.set(block, joinArguments(inputs.get(block) ?? "", json));
    return textOf(delta.text) ?? "";
  }

  return {
    add(frame) {
      if (frame.type === "message_start") usage = objectOf(objectOf(frame.message).usage);
      if (frame.type === "message_delta") {
        // These counts are totals so far, and null where nothing has changed.
        for (const [name, count] of Object.entries(objectOf(frame.usage))) usage[name] = count ?? usage[name];
        stop = objectOf(frame.delta);
      }
      if (frame.type === "content_block_start") open(frame.index, objectOf(frame.content_block));
      if (frame.type !== "content_block_delta") return textOf(objectOf(frame.content_block).text) ?? "";
      const delta = objectOf(frame.delta);
      const unopened = (): JsonObject => delta.partial_json ? blocks.at(-1) ?? {} : open(frame.index, { type: "text" });
      return applyDelta(byIndex.get(frame.index) ?? unopened(), delta);
    },
    finish(ended) {
      if (!ended && !stop.stop_reason) return undefined;
      for (const [block, input] of inputs) block.input = parseArguments(input) ?? {};
      return readReply({ ...stop, usage, content: blocks }, inputs);
    },
  };
}

/** Anthropic's Messages API. */
export const anthropic: ApiStyle = {
  path: (base) => base.endsWith("/messages") ? base : `${base.replace(/\/v1$/, "")}/v1/messages`,
  headers: (apiKey) => ({
    "anthropic-version": "2023-06-01",
    [PAGE_HEADER]: "true",
    ...(apiKey && { "x-api-key": apiKey }),
  }),
  body: (request, { model, maxTokens, params }) => ({
    ...params,
    model,
    max_tokens: maxTokens ?? DEFAULT_MAX_TOKENS + tokensOf(objectOf(params.thinking).budget_tokens),
    ...(request.system && { system: request.system }),
    messages: writeMessages(request),
    ...(request.tools.length > 0 && { tools: toAnthropic(request.tools) }),
    ...(request.stream && { stream: true }),
  }),
  read: (body) => Array.isArray(body.content) ? readReply(body) : undefined,
  assemble,
  isLastFrame: (_data, frame) => frame.type === "message_stop",
};
