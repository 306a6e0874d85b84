// `task.contextMessages`. A task may hold megabytes of files and steps that are never returned, so tasks are listed
// without their content, and what each one came to is remembered: it is loaded once in its conversation's life at most.
import type { Message } from "../../protocol/message.ts";
import { isTerminal, type Task } from "../../protocol/task.ts";
import type { Store, TaskQuery } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { throughOutage } from "../records/outage.ts";
import { storedOwners } from "../records/record.ts";
import { visibleTask } from "../records/steps.ts";
import { isShared } from "./conversation.ts";
import { shownHistory } from "./history.ts";
import type { Turn } from "./turn.ts";

const PAGE_SIZE = 25;
/** Bounds the listing when many tasks are waiting or too large, and so add nothing. */
const MAX_TASKS = 1000;

/** The JSON of an ended task's messages, or only its length if they were not returned. */
type Remembered = string | number;

/** The latest whole tasks that fit in `limits.historyBytes`, oldest first. */
export async function contextMessages(server: ServerContext, turn: Turn): Promise<Message[]> {
  if (!isShared(server, turn)) return [];
  return await throughOutage(Date.now() + server.limits.leaseMs, () => readMessages(server, turn));
}

async function readMessages({ store, limits: { historyBytes } }: ServerContext, turn: Turn): Promise<Message[]> {
  const { owner, contextId } = turn;
  const key = JSON.stringify([owner, contextId, "messages"]);
  const record = await store.getContext(key);
  const before = new Map(Object.entries(record?.value ?? {}) as [string, Remembered][]);
  const after = new Map<string, Remembered>();
  const kept: string[] = [];
  let room = historyBytes;
  for await (const { id, status } of newestFirst(store, owner, contextId)) {
    let known = before.get(id);
    if (!isTerminal(status.state)) {
      // A task that is already too large will be when it ends, and need never be loaded.
      if (id === turn.taskId) known = JSON.stringify(shownHistory(turn.history, { forReading: true })).length;
      if (Number(known) > historyBytes) after.set(id, known!);
      continue;
    }
    if (known === undefined || (typeof known === "number" && known <= room)) known = await loadJson(store, id);
    const length = typeof known === "number" ? known : known.length;
    after.set(id, length <= room ? known : length);
    if (length > historyBytes) continue;
    if (length > room) break;
    room -= length;
    kept.push(known as string);
  }
  if (after.size !== before.size || [...after].some(([id, known]) => before.get(id) !== known)) {
    // It only saves work, so it does not matter if another turn got there first, or the store has no room for it.
    const next = { version: (record?.version ?? 0) + 1, value: Object.fromEntries(after), owner };
    await store.putContext(key, next).catch(() => {});
  }
  return kept.reverse().flatMap((json) => JSON.parse(json));
}

/** The ids and statuses of a conversation's tasks, merged from the two names under which an owner's are stored. */
async function* newestFirst(store: Store, owner: string, contextId: string): AsyncGenerator<Task> {
  const query: Omit<TaskQuery, "owner"> = { contextId, limit: PAGE_SIZE, needs: "status" };
  const orderOf = ({ id, status }: Task): string => `${status.timestamp} ${id}`;
  for (let count = 0; count < MAX_TASKS; count += PAGE_SIZE) {
    const pages = await Promise.all(storedOwners(owner).map((owner) => store.list({ ...query, owner })));
    const merged = pages.flatMap(({ tasks }) => tasks).sort((one, other) => orderOf(one) < orderOf(other) ? 1 : -1);
    yield* merged.slice(0, PAGE_SIZE);
    const last = merged[PAGE_SIZE - 1];
    if (!last) return;
    query.after = { timestamp: last.status.timestamp ?? "", id: last.id };
  }
}

/** What was said in a task, and then its answer. Only a completed task has one: half an answer would mislead. */
async function loadJson(store: Store, taskId: string): Promise<string> {
  const record = await store.get(taskId);
  if (!record) return "[]";
  const { contextId, history = [], artifacts = [], status } = visibleTask(record.task);
  const said = shownHistory(history, { forReading: true });
  const all = [...artifacts.flatMap(({ parts }) => parts), ...status.message?.parts ?? []];
  const parts = all.filter(({ text }) => text !== "");
  const answer: Message = { messageId: `${taskId}-answer`, role: "agent", parts, taskId, contextId };
  return JSON.stringify(status.state === "completed" && parts.length ? [...said, answer] : said);
}
