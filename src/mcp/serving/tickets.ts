import type { JsonObject } from "../../lib/json.ts";
import { withTaskAlias } from "../../client/tools/advice.ts";
import type { Conversation, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { LruMap } from "../../lib/lru_map.ts";

const TICKET = /^(.+)~([\da-f-]{36})$/s;
const TASK_ARGUMENTS = ["replyTo", "waitFor"];

/**
 * Conversations for callers who have neither a name nor a session. Each call starts one. An agent's task ids may be
 * guessable, so a caller who has to come back gets a ticket in place of the id: `<task id>~<the conversation's key>`.
 */
export class Tickets {
  readonly #toolkit: Toolkit;
  readonly #conversations: LruMap<Conversation>;

  constructor(toolkit: Toolkit, max: number) {
    this.#toolkit = toolkit;
    this.#conversations = new LruMap(max);
  }

  async execute(name: string, given: JsonObject, ctx: ToolContext): Promise<ToolResult> {
    // Behind `call_tool`, the ticket is among the inner tool's arguments.
    const target = this.#toolkit.get(name)?.target?.(given) ?? { name, args: given };
    const redeemed = this.#redeem(target.args);
    const key = redeemed?.key ?? crypto.randomUUID();
    const conversation = redeemed?.conversation ?? {};
    const call = redeemed ? { name: target.name, args: redeemed.args } : { name, args: given };
    const result = await this.#toolkit.execute(call.name, call.args, { ...ctx, conversation });
    const { taskId, next } = result.metadata ?? {};
    if (!taskId || !next) return result;
    this.#conversations.set(key, conversation);
    const ticketed = withTaskAlias(result, `${taskId}~${key}`);
    // A user who answers from a terminal needs the id itself.
    return { ...ticketed, metadata: { ...ticketed.metadata, taskId } };
  }

  /** Finds a ticket that was given out among the arguments, and puts the task's id in its place. */
  #redeem(args: JsonObject): { args: JsonObject; key: string; conversation: Conversation } | undefined {
    for (const argument of TASK_ARGUMENTS) {
      const value = args[argument];
      const [, taskId, key] = typeof value === "string" && TICKET.exec(value) || [];
      const conversation = key && this.#conversations.get(key);
      if (conversation) return { args: { ...args, [argument]: taskId }, key, conversation };
    }
  }
}
