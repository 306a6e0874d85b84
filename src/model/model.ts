// What the tool loop needs of a model, whether it is behind an API that we speak or is the AI SDK's.
import { isObject, type JsonObject, textOf } from "../lib/json.ts";
import type { Tool } from "../tool/tool.ts";
import { type AssistantChatMessage, type ChatMessage, type Usage, usageOf } from "./chat.ts";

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
  /** Why the provider would not pass on the model's tool call. */
  badCall?: string;
  /** Whether the provider paused the reply, and goes on with it when it is sent back. */
  paused?: boolean;
}

export interface Model {
  name: string;
  /** Its maker's name, for traces. */
  provider: string;
  /** Where it runs. Signed thinking is good only there. */
  place: string;
  /** Makes one attempt at a reply, and yields its text as it arrives. Fails with a `ModelError`. */
  reply(request: ModelRequest, signal: AbortSignal): AsyncGenerator<string, ModelReply>;
}

/** How providers that check a model's tool call say, in an error or as the reason for finishing, that it was wrong. */
export const BAD_CALL = /tool_use_failed|malformed_function_call|pars(e|ing) tool.call|tool.call validation/i;

export function badCallReply(reason: string): ModelReply {
  return { message: { role: "assistant", content: "" }, usage: usageOf(0, 0), badCall: reason };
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

/** Some servers give arguments already parsed. */
export function readArguments(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
