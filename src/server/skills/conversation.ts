// What a caller's tasks with one `contextId` share: the model's history, what tools remember, and their messages.
import type { ChatMessage } from "../../model/chat.ts";
import { isUnguessable } from "../../protocol/extensions/repeats.ts";
import type { Message } from "../../protocol/message.ts";
import { isTerminal, type Task } from "../../protocol/task.ts";
import type { TaskQuery } from "../../stores/store.ts";
import type { Conversation } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import { invalidOption } from "../limits.ts";
import { throughOutage } from "../records/outage.ts";
import { storedOwners } from "../records/record.ts";
import { visibleTask } from "../records/steps.ts";
import { shownHistory, turnsIn } from "./history.ts";
import { isSame, withChange } from "./stored_json.ts";
import type { Turn } from "./turn.ts";

const PAGE_SIZE = 20;
/** Bounds the reading when many tasks are waiting or too large, and so add nothing. */
const MAX_PAGES = 50;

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
function isShared(server: ServerContext, { caller, contextId }: Turn): boolean {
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
  const first = await throughOutage(Date.now() + limits.leaseMs, read);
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
  const save = (): Promise<void> => throughOutage(Date.now() + limits.leaseMs, write);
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

/** `task.contextMessages`: the latest whole tasks that fit in `limits.historyBytes`, oldest first. */
export async function contextMessages(server: ServerContext, turn: Turn): Promise<Message[]> {
  const { leaseMs, historyBytes } = server.limits;
  const owners = isShared(server, turn) ? storedOwners(turn.owner) : [];
  const lists = await throughOutage(
    Date.now() + leaseMs,
    () =>
      Promise.all(owners.map((owner) => endedTasks(server, { owner, contextId: turn.contextId, limit: PAGE_SIZE }))),
  );
  let bytes = 0;
  const newestFirst = lists.flat().sort(([one], [other]) => one < other ? 1 : -1);
  const kept = newestFirst.filter(([, json]) => (bytes += json.length) <= historyBytes);
  return kept.reverse().flatMap(([, json]) => JSON.parse(json));
}

/** The messages of the latest tasks, until they fill the limit, each after a text that sorts by when it ended. */
async function endedTasks({ store, limits }: ServerContext, query: TaskQuery): Promise<[string, string][]> {
  const ended: [order: string, json: string][] = [];
  let after: TaskQuery["after"];
  for (let page = 0, bytes = 0; page < MAX_PAGES && bytes < limits.historyBytes; page++) {
    const { tasks } = await store.list({ ...query, after });
    for (const task of tasks) {
      after = { timestamp: task.status.timestamp ?? "", id: task.id };
      const json = isTerminal(task.status.state) && JSON.stringify(messagesOf(visibleTask(task)));
      if (!json || json.length > limits.historyBytes) continue;
      bytes += json.length;
      ended.push([`${after.timestamp} ${after.id}`, json]);
    }
    if (tasks.length < PAGE_SIZE) break;
  }
  return ended;
}

/** What was said in a task, and then its answer. Only a completed task has one: half an answer would mislead. */
function messagesOf({ id: taskId, contextId, history = [], artifacts = [], status }: Task): readonly Message[] {
  const said = shownHistory(history);
  const all = [...artifacts.flatMap(({ parts }) => parts), ...status.message?.parts ?? []];
  const parts = all.filter(({ text }) => text !== "");
  if (status.state !== "completed" || !parts.length) return said;
  return [...said, { messageId: `${taskId}-answer`, role: "agent", parts, taskId, contextId }];
}
