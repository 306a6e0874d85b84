import type { JsonObject } from "../../lib/json.ts";
import { type ChatToolCall, parseArguments, type ToolChatMessage } from "../chat.ts";
import type { ModelReply, ModelRequest } from "../model.ts";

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

/** Whether streamed arguments are a whole JSON object. Most are told from their last character, with no parsing. */
export function isWhole(args: string): boolean {
  return args.trimEnd().endsWith("}") && !!parseArguments(args);
}

/** Adds a streamed piece to a call's arguments. Gateways put `{}` before or after the real ones, or repeat them. */
export function joinArguments(before: string, piece: string): string {
  if (!piece.trimStart().startsWith("{") || !isWhole(before)) return before + piece;
  if (before.trim() === "{}") return piece;
  return piece === before || piece.trim() === "{}" ? before : before + piece;
}
