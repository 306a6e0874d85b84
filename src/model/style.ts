import { isObject, type JsonObject, textOf } from "../lib/json.ts";
import type { Tool } from "../tool/tool.ts";
import {
  type AssistantChatMessage,
  type ChatMessage,
  type ChatToolCall,
  parseArguments,
  type ToolChatMessage,
  type Usage,
} from "./chat.ts";

/** One request to a model, in a form that is the same for every provider. */
export interface ModelRequest {
  system: string;
  messages: readonly ChatMessage[];
  tools: Tool[];
  stream: boolean;
  /** The messages whose signed thinking may be sent back. */
  validThinking: ReadonlySet<ChatMessage>;
}

export interface ModelReply {
  /** A tool call's `id` is empty if the endpoint gave none. */
  message: AssistantChatMessage;
  usage: Usage;
  /** Why the model declined, if it did. */
  refusal?: string;
  /** The provider's name for what stopped the model, if it had not finished. */
  cutOff?: string;
  /** Whether the provider paused the reply, and goes on with it when it is sent back. */
  paused?: boolean;
}

/** Builds a reply from the frames of a stream. */
export interface ReplyBuilder {
  /** Adds one frame, and returns the text in it. */
  add(frame: JsonObject): string;
  /** The reply, or `undefined` if it is not whole. `ended` says whether the stream's last frame was seen. */
  finish(ended: boolean): ModelReply | undefined;
}

/** One provider's API, as a translation to and from `ModelRequest` and `ModelReply`. */
export interface ApiStyle {
  /** The endpoint's path, from the base URL's path without its trailing slash. */
  path(base: string): string;
  headers(apiKey: string): Record<string, string>;
  body(request: ModelRequest, options: { model: string; maxTokens?: number; params: JsonObject }): JsonObject;
  /** Reads a reply that was not streamed, or gives `undefined` if this is not one. */
  read(body: JsonObject): ModelReply | undefined;
  assemble(): ReplyBuilder;
  isLastFrame(data: string, frame: JsonObject): boolean;
  /** The style to use from now on, if the endpoint's reason for refusing `body` shows that another would work. */
  afterRefusal?(reason: string, body: JsonObject): ApiStyle | undefined;
}

/** The value if it is an object, else an empty one. Endpoints leave out, or set to null, whatever they do not use. */
export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** A reply's message. Each call is its id, name and arguments, as the endpoint gave them. */
export function messageFrom(content: string, calls: unknown[][], replay?: JsonObject): AssistantChatMessage {
  const toolCalls = calls.map(([id, name, args]) => (
    { id: textOf(id) ?? "", name: textOf(name) ?? "", arguments: readArguments(args) }
  ));
  return { role: "assistant", content, ...toolCalls.length > 0 && { toolCalls }, ...replay && { replay } };
}

export function tokensOf(value: unknown): number {
  return typeof value === "number" ? value : 0;
}

export function bearerHeaders(apiKey: string): Record<string, string> {
  return apiKey ? { authorization: `Bearer ${apiKey}` } : {};
}

/** A tool's result for an API that has no flag for a failed call. */
export function resultText({ content, isError }: ToolChatMessage): string {
  return isError ? `Error: ${content}` : content;
}

/** A call's arguments as JSON. Servers that parse the history refuse the whole request over one malformed call. */
export function writeArguments(call: ChatToolCall): string {
  return call.arguments.trim() && parseArguments(call.arguments) ? call.arguments : "{}";
}

/** Some servers give arguments already parsed. */
export function readArguments(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
