// What a caller's tasks with one `contextId` share: the model's history, and what tools remember.
import type { ChatMessage } from "../../model/chat.ts";
import { isUnguessable } from "../../protocol/extensions/repeats.ts";
import { throughOutage } from "../../stores/failures.ts";
import type { Conversation } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import { invalidOption } from "../limits.ts";
import type { Turn } from "../turn/turn.ts";
import { turnsIn } from "./history.ts";
import { isSame, withChange } from "./stored_json.ts";

type Stored = {
  history: ChatMessage[];
  /** The task whose turn the history ends with, and which of its turns. */
  lastTaskId?: string;
  lastTurn?: number;
  tools: Conversation;
};

/** One turn's copy of a conversation. */
export interface TurnConversation {
  readonly opened: Readonly<Stored>;
  /** Tools write to it. */
  readonly tools: Conversation;
  /** What this turn adds to the history. */
  added: ChatMessage[];
  /** Stores this turn's part, after whatever other turns of the conversation stored in the meantime. */
  save(): Promise<void>;
}

const warned = new WeakSet<ServerContext>();

/** Without `auth` a conversation's id is its only key, so one that can be guessed, such as "1", opens nothing. */
export function isShared(server: ServerContext, { caller, contextId }: Turn): boolean {
  if (caller || isUnguessable(contextId)) return true;
  const advice = 'have clients use the one that the agent gives or a random UUID, or set "auth"';
  if (!warned.has(server)) server.warn(invalidOption(`a "contextId" that can be guessed links no tasks; ${advice}`));
  warned.add(server);
  return false;
}

export async function openConversation(server: ServerContext, turn: Turn): Promise<TurnConversation> {
  const { store, limits } = server;
  const { owner, contextId, taskId } = turn;
  // The owner is part of the key, so another caller who sends the same `contextId` gets another conversation.
  const key = JSON.stringify(isShared(server, turn) ? [owner, contextId] : [owner, contextId, taskId]);
  async function read(): Promise<{ version: number; value: Stored }> {
    const record = await store.getContext(key);
    return { version: record?.version ?? 0, value: record?.value as Stored ?? { history: [], tools: {} } };
  }
  const first = await throughOutage(limits.leaseMs, read);
  const opened = first.value;

  async function write(): Promise<void> {
    const added = truncateTurn(conversation.added, limits.historyBytes);
    const change = { before: opened.tools, after: JSON.parse(JSON.stringify(conversation.tools)) };
    if (!added.length && isSame(change.before, change.after)) return;
    const lastTurn = turnsIn(turn.history);
    for (let { version, value: theirs } = first;; { version, value: theirs } = await read()) {
      const value = { ...theirs, tools: withChange(theirs.tools, change) };
      // The turn is there already if its process died before the task's write, or the answer to this write was lost.
      const isStored = [opened, theirs].some((one) => one.lastTaskId === taskId && one.lastTurn === lastTurn);
      if (added.length && !isStored) {
        const history = latestTurns([...theirs.history, ...added], limits.historyBytes);
        Object.assign(value, { history, lastTaskId: taskId, lastTurn });
      }
      // A turn that was too large to keep leaves a history that ends with no task's latest turn.
      if (conversation.added.length && !added.length) delete value.lastTaskId;
      if (await store.putContext(key, { version: version + 1, value, owner })) return;
    }
  }
  const save = (): Promise<void> => throughOutage(limits.leaseMs, write);
  const conversation: TurnConversation = { opened, tools: structuredClone(opened.tools), added: [], save };
  return conversation;
}

/** One turn, cut or left out so that it cannot push all the others out of the history. */
function truncateTurn(turn: ChatMessage[], maxBytes: number): ChatMessage[] {
  const fits = (messages: ChatMessage[]): boolean => JSON.stringify(messages).length <= maxBytes;
  if (fits(turn)) return turn;
  // Every provider takes an earlier turn without its thinking, which is often most of it.
  const bare = turn.map((message) => message.role === "assistant" ? { ...message, replay: undefined } : message);
  if (fits(bare)) return bare;
  const share = Math.floor(maxBytes / 4 / turn.length);
  const cut = bare.map((message) =>
    message.content.length > share
      ? { ...message, content: `${message.content.slice(0, share).toWellFormed()}…` }
      : message
  );
  return fits(cut) ? cut : [];
}

/** The latest whole turns that fit. A turn starts at a user's message, so no tool result loses its call. */
function latestTurns(history: ChatMessage[], maxBytes: number): ChatMessage[] {
  let start = history.length;
  for (let index = start - 1, bytes = 0; index >= 0; index--) {
    bytes += JSON.stringify(history[index]).length;
    if (bytes > maxBytes) break;
    if (history[index].role === "user") start = index;
  }
  return history.slice(start);
}
