// Tells `ctx.onConversation` of each change to a conversation.
import { messageOf } from "../lib/errors.ts";
import type { Conversation, ToolContext, ToolResult } from "./tool.ts";

/** Saves the conversation if it has changed. Resolves, once every save so far is over, to why the last one failed. */
export type Save = () => Promise<string | undefined>;

/** Calls that run at once share this, so that an earlier save never lands after a later one. */
const latest = new WeakMap<Conversation, { told?: unknown[]; saving?: Promise<string | undefined> }>();

/** What to compare with later. A frozen entry, as the long list of files is, can only have been replaced. */
function snapshotOf(conversation: Conversation): unknown[] {
  return Object.entries(conversation).flatMap(([key, entry]) => [
    key,
    Object.isFrozen(entry) ? entry : JSON.stringify(entry),
  ]);
}

/** Make it before the conversation is changed. There is none for a call that has nobody to tell. */
export function saverOf({ conversation, onConversation }: ToolContext): Save | undefined {
  if (!conversation || !onConversation) return undefined;
  const state = latest.get(conversation) ?? { told: snapshotOf(conversation) };
  latest.set(conversation, state);

  async function save(): Promise<string | undefined> {
    try {
      const now = snapshotOf(conversation!);
      if (now.length === state.told?.length && now.every((held, index) => held === state.told?.[index])) return;
      state.told = now;
      await onConversation!(conversation!);
    } catch (error) {
      state.told = undefined;
      return messageOf(error);
    }
  }

  return () => {
    const saving = state.saving = (state.saving?.then(save) ?? save()).finally(() => {
      if (state.saving === saving) state.saving = undefined;
    });
    return saving;
  };
}

/** A call's result, once its changes are saved. If they cannot be, it is an error that still has all that it said. */
export async function afterSaving(save: Save | undefined, result: ToolResult): Promise<ToolResult> {
  const reason = await save?.();
  if (reason === undefined || result.metadata?.code === "CONVERSATION_NOT_SAVED") return result;
  // The reason is the application's own, and may name its database, so a model is not shown it.
  const output = `The call was made, so do not repeat it, but the conversation could not be saved\n${result.output}`;
  return { output, isError: true, metadata: { ...result.metadata, code: "CONVERSATION_NOT_SAVED", reason } };
}
