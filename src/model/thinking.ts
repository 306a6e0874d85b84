// Anthropic binds a reply's signed thinking to the system prompt, tools and messages before it, and answers 400 if it
// comes back after any of them changed. A reply without its thinking is accepted. So each reply records a hash of what
// came before it, and its thinking is sent back only while that hash still holds. OpenAI's sealed reasoning
// is treated the same way. OpenRouter requires its `reasoning_details` back, so unless they are Claude's, they are
// bound to the model alone.
import { listOf } from "../lib/json.ts";
import { toAnthropic } from "../tool/formats.ts";
import { hash } from "../tool/names.ts";
import type { Tool } from "../tool/tool.ts";
import type { AssistantChatMessage, ChatMessage } from "./chat.ts";
import type { ClientSettings } from "./options.ts";
import { objectOf } from "./style.ts";

/** What is known about the thinking in one request. */
export interface ThinkingCheck {
  /** The messages whose thinking may be sent back. */
  validThinking: Set<ChatMessage>;
  /** The reply to this request, with a record of what came before it. */
  bind(reply: AssistantChatMessage): AssistantChatMessage;
}

/** What a provider is sent of a message. It is a list, since a database may reorder an object's keys. */
function fieldsOf(message: ChatMessage): unknown[] {
  const { role, content } = message;
  if (role === "user") return [role, content];
  if (role === "tool") return [role, content, message.toolCallId, Boolean(message.isError)];
  return [role, content, message.toolCalls?.map((call) => [call.id, call.name, call.arguments])];
}

/** Whether this is Chat Completions reasoning from a model that does not bind it to what came before. */
function isUnbound({ replay }: AssistantChatMessage, model: string): boolean {
  if (!replay?.openai) return false;
  // A router's name for a model may not say whose it is, but each detail's `format` does.
  const formats = listOf(objectOf(replay.openai).details).map((detail) => objectOf(detail).format);
  return !/claude|anthropic/i.test([model, ...formats].join());
}

/** Tells which of a chat's thinking is valid under one run's model, system prompt and tools. */
export class ThinkingHistory {
  readonly #model: string;
  readonly #modelHash: string;
  readonly #hashStart: () => string;
  #start?: string;

  constructor({ baseUrl, model, params }: ClientSettings, system: string, tools: Tool[]) {
    this.#model = model;
    this.#modelHash = hash(JSON.stringify([baseUrl, model]));
    this.#hashStart = () => hash(JSON.stringify([baseUrl, model, params, system, toAnthropic(tools)]));
  }

  check(messages: readonly ChatMessage[]): ThinkingCheck {
    // Nothing is hashed for a model that does not think.
    const hasReplay = messages.some((message) => message.role === "assistant" && message.replay);
    const walked = hasReplay ? this.#walk(messages) : undefined;
    return {
      validThinking: walked?.valid ?? new Set(),
      bind: (reply) => {
        if (!reply.replay) return reply;
        const prefix = isUnbound(reply, this.#model) ? this.#modelHash : (walked ?? this.#walk(messages)).prefix;
        return { ...reply, replay: { ...reply.replay, prefix } };
      },
    };
  }

  /** `prefix` is the hash of everything up to the end of the messages. */
  #walk(messages: readonly ChatMessage[]): { valid: Set<ChatMessage>; prefix: string } {
    this.#start ??= this.#hashStart();
    let prefix = this.#start;
    const valid = new Set<ChatMessage>();
    for (const message of messages) {
      const recorded = message.role === "assistant" ? message.replay?.prefix : undefined;
      if (recorded === prefix || recorded === this.#modelHash) valid.add(message);
      // Leaving out one reply's thinking changes what comes before the next.
      prefix = hash(JSON.stringify([prefix, fieldsOf(message), valid.has(message)]));
    }
    return { valid, prefix };
  }
}
