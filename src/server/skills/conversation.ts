import type { ChatMessage } from "../../model/chat.ts";
import type { Store } from "../../stores/store.ts";
import type { Conversation } from "../../tool/tool.ts";
import { isSame, merged, type NotesChange, withChange } from "./tool_notes.ts";

type Stored = {
  history: ChatMessage[];
  /** The task whose turn the history ends with. */
  lastTaskId?: string;
  /** Which turn of that task. */
  lastTurn?: number;
  tools: Conversation;
};

const EMPTY: Stored = { history: [], tools: {} };

/** One turn's copy of a caller's conversation: the model's history, and what tools remember. */
export class TurnConversation {
  readonly opened: Readonly<Stored>;
  /** Tools write to it. */
  readonly tools: Conversation;
  /** What this turn adds to the history. */
  added: ChatMessage[] = [];
  readonly #store: Store;
  readonly #owner: string;
  readonly #key: string;
  readonly #version: number;

  private constructor(store: Store, owner: string, key: string, version: number, opened: Stored) {
    this.#store = store;
    this.#owner = owner;
    this.#key = key;
    this.#version = version;
    this.opened = opened;
    this.tools = structuredClone(opened.tools);
  }

  /** The owner is part of the key, so another caller who sends the same `contextId` gets another conversation. */
  static async open(store: Store, owner: string, contextId: string): Promise<TurnConversation> {
    const key = JSON.stringify([owner, contextId]);
    const record = await store.getContext(key);
    return new TurnConversation(store, owner, key, record?.version ?? 0, record?.value as Stored ?? EMPTY);
  }

  /** Makes in `tools` the change that a call made in its own copy of them. */
  apply(change: NotesChange | undefined): void {
    if (!change) return;
    const changed = withChange(this.tools, change);
    // Only these are replaced, since a skill may be holding the others.
    for (const key of Object.keys({ ...change.before, ...change.after })) this.tools[key] = changed[key];
  }

  /** Stores this turn's part, after whatever other turns of the conversation stored in the meantime. */
  async save(taskId: string, turnNumber: number, maxHistoryBytes: number): Promise<void> {
    const added = truncateTurn(this.added, maxHistoryBytes);
    const tools: Conversation = JSON.parse(JSON.stringify(this.tools));
    if (!added.length && isSame(tools, this.opened.tools)) return;
    // A turn that was too large to keep leaves a history that ends with no task's latest turn.
    const wasLeftOut = this.added.length > 0 && !added.length;
    let version = this.#version;
    let theirs = this.opened;
    while (true) {
      const earlierTaskId = wasLeftOut ? undefined : theirs.lastTaskId;
      // The turn is there already if its process died before the task's write, or the answer to this write was lost.
      const isStored = [this.opened, theirs].some((one) => one.lastTaskId === taskId && one.lastTurn === turnNumber);
      const value: Stored = {
        history: latestTurns(isStored ? theirs.history : [...theirs.history, ...added], maxHistoryBytes),
        lastTaskId: added.length && !isStored ? taskId : earlierTaskId,
        lastTurn: added.length && !isStored ? turnNumber : theirs.lastTurn,
        tools: merged(this.opened.tools, theirs.tools, tools) as Conversation,
      };
      if (await this.#store.putContext(this.#key, { version: version + 1, value, owner: this.#owner })) return;
      const current = await this.#store.getContext(this.#key);
      version = current?.version ?? 0;
      theirs = current?.value as Stored ?? EMPTY;
    }
  }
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
