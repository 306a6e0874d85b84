// Anthropic binds a reply's signed thinking to the system prompt, tools and messages before it, and answers 400 if it
// comes back after any of them changed. A reply without its thinking is accepted. So each reply records a hash of what
// came before it, and its thinking is sent back only while that hash still holds. OpenAI's sealed reasoning
// is treated the same way. OpenRouter requires its `reasoning_details` back, so unless they are Claude's, they are
// bound to the model alone.
import { listOf } from "../lib/json.ts";
import { toAnthropic } from "../tool/formats.ts";
import { hash } from "../tool/names.ts";
import type { AssistantChatMessage, ChatMessage } from "./chat.ts";
import { type ModelRequest, objectOf } from "./model.ts";
import type { ClientSettings } from "./options.ts";

/** What a provider is sent of a message. It is a list, since a database may reorder an object's keys. */
function fieldsOf(message: ChatMessage): unknown[] {
  const { role, content } = message;
  if (role === "user") return [role, content];
  if (role === "tool") return [role, content, message.toolCallId, Boolean(message.isError)];
  return [role, content, message.toolCalls?.map((call) => [call.id, call.name, call.arguments])];
}

/** Whether this is reasoning from a model that does not bind it to what came before. */
function isUnbound({ replay }: AssistantChatMessage, model: string): boolean {
  if (!replay?.aiSdk && !replay?.openai || objectOf(replay.openai).blocks) return false;
  // A router's name for a model may not say whose it is, but each detail's `format` does.
  const formats = listOf(objectOf(replay.openai).details).map((detail) => objectOf(detail).format);
  return !/claude|anthropic/i.test([model, ...formats].join());
}

/** Finds the messages whose thinking may be sent back. `bind` gives their reply a record of what came before it. */
export function checkThinking(
  { system, tools, messages }: Pick<ModelRequest, "system" | "tools" | "messages">,
  { model: { place, name: model }, params }: ClientSettings,
): { validThinking: Set<ChatMessage>; bind(reply: AssistantChatMessage): AssistantChatMessage } {
  const validThinking = new Set<ChatMessage>();
  const modelHash = hash(JSON.stringify([place, model]));

  /** Gives the hash of everything up to the end of the messages. */
  function walk(): string {
    let prefix = hash(JSON.stringify([place, model, params, system, toAnthropic(tools)]));
    for (const message of messages) {
      const recorded = message.role === "assistant" ? message.replay?.prefix : undefined;
      if (recorded === prefix || recorded === modelHash) validThinking.add(message);
      // Leaving out one reply's thinking changes what comes before the next.
      prefix = hash(JSON.stringify([prefix, fieldsOf(message), validThinking.has(message)]));
    }
    return prefix;
  }

  // The chat is not hashed for a model that does not think.
  const walked = messages.some((message) => message.role === "assistant" && message.replay) ? walk() : undefined;
  const prefixOf = (reply: AssistantChatMessage): string => isUnbound(reply, model) ? modelHash : walked ?? walk();
  return {
    validThinking,
    bind: (reply) => reply.replay ? { ...reply, replay: { ...reply.replay, prefix: prefixOf(reply) } } : reply,
  };
}
