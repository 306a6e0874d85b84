import { isObject, type JsonObject, listOf, textOf } from "../../lib/json.ts";
import { toOpenAIResponses } from "../../tool/formats.ts";
import { type AssistantChatMessage, type ChatToolCall, usageOf } from "../chat.ts";
import { messageFrom, type ModelReply, type ModelRequest, objectOf, tokensOf } from "../model.ts";
import { type ApiStyle, bearerHeaders, type ReplyBuilder, resultText, writeArguments } from "./style.ts";

const ENCRYPTED_REASONING = "reasoning.encrypted_content";
const LAST_FRAMES: unknown[] = ["response.completed", "response.incomplete", "response.failed"];
/** Goes between the messages of one reply, such as its commentary and its answer. */
const SEPARATOR = "\n\n";

/** The text under one key of a message item's parts. */
function partsText(item: JsonObject, key: "text" | "refusal"): string {
  return listOf(item.content).map((part) => textOf(objectOf(part)[key]) ?? "").join("");
}

function writeCall(call: ChatToolCall): JsonObject {
  return { type: "function_call", call_id: call.id, name: call.name, arguments: writeArguments(call) };
}

/** With `store: false`, the API refuses a reasoning item that is only an id. */
function lacksContent(item: JsonObject): boolean {
  return item.type === "reasoning" && !item.encrypted_content && listOf(item.content).length === 0;
}

function writeReply({ content, toolCalls = [], replay }: AssistantChatMessage, withThinking: boolean): JsonObject[] {
  const calls = toolCalls.map(writeCall);
  const items = listOf(replay?.responses).filter(isObject);
  if (withThinking && items.length > 0 && !items.some(lacksContent)) {
    // A call's id may have been replaced since its item was stored.
    return items.map((item) => item.type === "function_call" ? { ...item, ...calls.shift() } : item);
  }
  // These have no `id`, since the API refuses an item with one when the reasoning before it is missing.
  const phase = items.findLast((item) => item.type === "message")?.phase;
  return content ? [{ type: "message", role: "assistant", content, phase }, ...calls] : calls;
}

function writeInput({ messages, validThinking }: ModelRequest): JsonObject[] {
  return messages.flatMap((message) => {
    if (message.role === "user") return [{ type: "message", role: "user", content: message.content }];
    if (message.role === "assistant") return writeReply(message, validThinking.has(message));
    return [{ type: "function_call_output", call_id: message.toolCallId, output: resultText(message) }];
  });
}

/** Respells the fields that Chat Completions names differently, since a client may have moved here from there. */
function writeParams(params: JsonObject): JsonObject {
  const { reasoning_effort: effort, verbosity, response_format, max_tokens, max_completion_tokens, ...rest } = params;
  const { json_schema, ...formatType } = objectOf(response_format);
  const format = response_format ? { ...formatType, ...objectOf(json_schema) } : undefined;
  const forcedName = objectOf(objectOf(rest.tool_choice).function).name;
  const written: JsonObject = { max_output_tokens: max_completion_tokens ?? max_tokens, ...rest };
  if (effort) written.reasoning = { effort, ...objectOf(rest.reasoning) };
  if (verbosity || format) written.text = { verbosity, format, ...objectOf(rest.text) };
  if (forcedName) written.tool_choice = { type: "function", name: forcedName };
  return written;
}

function readReply(raw: JsonObject): ModelReply {
  const items = listOf(raw.output).filter(isObject);
  const said = items.filter((item) => item.type === "message");
  const content = said.map((item) => partsText(item, "text")).filter(Boolean).join(SEPARATOR);
  const calls = items.filter((item) => item.type === "function_call");
  const isPlain = said.length + calls.length === items.length && !items.some((item) => item.phase);
  const replay = isPlain ? undefined : { responses: items };
  const message = messageFrom(content, calls.map((call) => [call.call_id, call.name, call.arguments]), replay);
  const status = textOf(raw.status) ?? "completed";
  const reason = textOf(objectOf(raw.incomplete_details).reason) ?? status;
  const refusal = textOf(said.map((item) => partsText(item, "refusal")).join(""));
  const usage = objectOf(raw.usage);
  return {
    message,
    usage: usageOf(tokensOf(usage.input_tokens), tokensOf(usage.output_tokens)),
    refusal: refusal ?? (reason === "content_filter" ? reason : undefined),
    cutOff: status === "completed" ? undefined : reason,
  };
}

function assemble(): ReplyBuilder {
  const items: unknown[] = [];
  let response: JsonObject | undefined;
  let lastText: JsonObject | undefined;
  return {
    add(frame) {
      if (frame.type === "response.output_item.done") items.push(frame.item);
      if (LAST_FRAMES.includes(frame.type)) {
        response = { status: String(frame.type).slice("response.".length), ...objectOf(frame.response) };
      }
      if (frame.type !== "response.output_text.delta" || !textOf(frame.delta)) return "";
      const startsAnotherMessage = lastText && lastText.output_index !== frame.output_index;
      lastText = frame;
      return `${startsAnotherMessage ? SEPARATOR : ""}${frame.delta}`;
    },
    finish(): ModelReply | undefined {
      if (!response) return undefined;
      // Some servers give the items only one by one, and others only in the last frame.
      return readReply(items.length < listOf(response.output).length ? response : { ...response, output: items });
    },
  };
}

/** OpenAI's Responses API. The provider is told to store nothing, so reasoning travels in the history, encrypted. */
export function responses({ asksForReasoning } = { asksForReasoning: true }): ApiStyle {
  return {
    path(base) {
      if (base.endsWith("/responses")) return base;
      const root = (base || "/v1").replace(/\/chat\/completions$/, "");
      // Azure has Chat Completions under each deployment, and Responses above them.
      return `${root.replace(/\/openai\/deployments\/[^/]+$/, "/openai")}/responses`;
    },
    headers: bearerHeaders,
    body: (request, { model, maxTokens, params }) => ({
      ...writeParams(params),
      model,
      ...(request.system && { instructions: request.system }),
      input: writeInput(request),
      ...(request.tools.length > 0 && { tools: toOpenAIResponses(request.tools) }),
      ...(maxTokens && { max_output_tokens: maxTokens }),
      store: false,
      ...(asksForReasoning && { include: [...new Set([...listOf(params.include), ENCRYPTED_REASONING])] }),
      ...(request.stream && { stream: true }),
    }),
    read: (body) => Array.isArray(body.output) ? readReply(body) : undefined,
    assemble,
    isLastFrame: (_data, frame) => LAST_FRAMES.includes(frame.type),
    afterRefusal(reason) {
      // A model that does not reason may refuse to be asked for its reasoning.
      const isRefused = /encrypted content is not supported|reasoning\.encrypted_content/i.test(reason);
      return asksForReasoning && isRefused ? responses({ asksForReasoning: false }) : undefined;
    },
  };
}
