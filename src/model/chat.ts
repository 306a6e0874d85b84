import { isObject, type JsonObject, tryParse } from "../lib/json.ts";

/** Tokens used, as the endpoint reported them. One that reports none counts as zero. */
export interface Usage {
  /** Tokens read, cached ones included. */
  inputTokens: number;
  /** Tokens written, reasoning included. */
  outputTokens: number;
  /** Both together. */
  totalTokens: number;
}

/** A model's request to run a tool. */
export interface ChatToolCall {
  /** Links it to its result. */
  id: string;
  /** The tool's name. */
  name: string;
  /** The arguments as the model wrote them: JSON, unless it made a mistake. */
  arguments: string;
}

/** What the user said. */
export interface UserChatMessage {
  /** The kind of message. */
  role: "user";
  /** The text. */
  content: string;
}

/** One reply of the model. */
export interface AssistantChatMessage {
  /** The kind of message. */
  role: "assistant";
  /** The text, which may be empty beside tool calls. */
  content: string;
  /** The tools that it asked for. A `tool` message follows for each. */
  toolCalls?: ChatToolCall[];
  /** Data that must be sent back to its provider unchanged, such as signed thinking. Other API styles ignore it. */
  replay?: JsonObject;
}

/** The result of one tool call. */
export interface ToolChatMessage {
  /** The kind of message. */
  role: "tool";
  /** The call that it answers. */
  toolCallId: string;
  /** The tool's output. */
  content: string;
  /** Whether `content` describes a failure. */
  isError?: boolean;
}

/** One message of a chat: plain JSON, the same for every API style. A history may be cut before any `user` message. */
export type ChatMessage = UserChatMessage | AssistantChatMessage | ToolChatMessage;

export function usageOf(inputTokens: number, outputTokens: number): Usage {
  return { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return usageOf(a.inputTokens + b.inputTokens, a.outputTokens + b.outputTokens);
}

/** A call's arguments, or `undefined` if they are not a JSON object. Models write nothing for a tool that takes none. */
export function parseArguments(text: string): JsonObject | undefined {
  const value = text.trim() ? tryParse(text) : {};
  return isObject(value) ? value : undefined;
}
