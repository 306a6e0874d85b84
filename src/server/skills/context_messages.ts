// `task.contextMessages`. A task may hold megabytes of files and steps that are never returned, so tasks are listed
// without their content, and what each one came to is remembered: it is loaded once in its conversation's life at most.
import type { Message } from "../../protocol/message.ts";
import { isTerminal } from "../../protocol/task.ts";
import { throughOutage } from "../../stores/failures.ts";
import { newestFirst, type Store, type TaskQuery } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { storedOwners } from "../records/record.ts";
import { visibleTask } from "../records/steps.ts";
import type { Turn } from "../turn/turn.ts";
import { isShared } from "./conversation.ts";
import { shownHistory } from "./history.ts";

const PAGE_SIZE = 10;
/** Bounds the listing when many tasks are waiting or too large, and so add nothing. */
const MAX_PAGES = 100;
/** The listing ends after so many remembered tasks. One is too few: a slow write may land behind it. */
const OVERLAP = 5;

/** The JSON of an ended task's messages, or only its length if they were not returned. */
type Remembered = string | number;

/** The latest whole tasks that fit in `limits.historyBytes`, oldest first. */
export async function contextMessages(server: ServerContext, turn: Turn): Promise<Message[]> {
  if (!isShared(server, turn)) return [];
  return await throughOutage(server.limits.leaseMs, () => readMessages(server, turn));
}

async function readMessages({ store, limits: { historyBytes } }: ServerContext, turn: Turn): Promise<Message[]> {
  const { owner, contextId } = turn;
  const key = JSON.stringify([owner, contextId, "messages"]);
  const record = await store.getContext(key);
  const before = new Map(record?.value.tasks as [string, Remembered][] | undefined);
  const after = new Map<string, Remembered>();
  // A task that is already too large will be when it ends, and need never be loaded.
  const ownLength = JSON.stringify(shownHistory(turn.history, { forReading: true })).length;
  if (ownLength > historyBytes) after.set(turn.taskId, ownLength);
  const kept: string[] = [];
  let room = historyBytes;
  for await (const id of endedTasks(store, turn, before)) {
    let known = before.get(id);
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
    const next = { version: (record?.version ?? 0) + 1, value: { tasks: [...after] }, owner };
    await store.putContext(key, next).catch(() => {});
  }
  return kept.reverse().flatMap((json) => JSON.parse(json));
}

/** The ids of the conversation's ended tasks, newest first: from the store, and then those that were returned before. */
async function* endedTasks(store: Store, turn: Turn, remembered: Map<string, Remembered>): AsyncGenerator<string> {
  const query: Omit<TaskQuery, "owner"> = { contextId: turn.contextId, limit: PAGE_SIZE, needs: "status" };
  const listed = new Set<string>();
  for (let page = 0, overlap = 0; page < MAX_PAGES; page++) {
    const lists = await Promise.all(storedOwners(turn.owner).map((owner) => store.list({ ...query, owner })));
    const merged = lists.flatMap(({ tasks }) => tasks).sort(newestFirst);
    for (const { id, status } of merged.slice(0, PAGE_SIZE)) {
      if (!isTerminal(status.state) || overlap === OVERLAP) continue;
      if (remembered.has(id)) overlap++;
      listed.add(id);
      yield id;
    }
    if (overlap === OVERLAP) break;
    const last = merged[PAGE_SIZE - 1];
    if (!last) return;
    query.after = { timestamp: last.status.timestamp ?? "", id: last.id };
  }
  for (const [id, known] of remembered) if (typeof known === "string" && !listed.has(id)) yield id;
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
