// Tools keep notes in a conversation, such as the ids of the tasks that they have started. Turns and calls that run at
// once each change a copy of those notes, and their changes are merged.
import { isObject, listOf } from "../../lib/json.ts";
import type { Conversation } from "../../tool/tool.ts";
import { copyOf } from "./copy.ts";

/** What one call did to the notes: the parts that differ, as they were and as they became. */
export interface NotesChange {
  before: Conversation;
  after: Conversation;
}

export function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function changeBetween(before: Conversation, after: Conversation): NotesChange {
  return { before: without(before, after) as Conversation, after: without(after, before) as Conversation };
}

/** The notes with the change made in them. Making it twice is the same as making it once. */
export function withChange(notes: Conversation, change: NotesChange | undefined): Conversation {
  return copyOf(change ? merged(change.before, notes, change.after) as Conversation : notes);
}

/** Keeps what either side changed since `base`. Where both changed one value, ours is kept. */
export function merged(base: unknown, theirs: unknown, ours: unknown): unknown {
  if (isSame(base, theirs)) return ours;
  if (isSame(base, ours)) return theirs;
  // A list that was emptied may have been left out.
  if (Array.isArray(theirs) && Array.isArray(ours ?? [])) return mergedLists(listOf(base), theirs, listOf(ours));
  if (!isObject(theirs) || !isObject(ours)) return ours;
  const keys = Object.keys({ ...theirs, ...ours });
  const entries = keys.map((key) => [key, merged(isObject(base) ? base[key] : undefined, theirs[key], ours[key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The items of both lists, but for those of `base` that either has removed, such as a question that was answered. */
function mergedLists(base: unknown[], theirs: unknown[], ours: unknown[]): unknown[] {
  const [inBase, inTheirs, inOurs] = [base, theirs, ours].map(byJson);
  return [...new Map([...inTheirs, ...inOurs])]
    .filter(([key]) => !inBase.has(key) || (inTheirs.has(key) && inOurs.has(key)))
    .map(([, item]) => item);
}

/** The value without the members and list items that `other` has too. */
function without(value: unknown, other: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(other)) {
    const shared = byJson(other);
    return value.filter((item) => !shared.has(JSON.stringify(item)));
  }
  if (!isObject(value) || !isObject(other)) return value;
  const differing = Object.entries(value).filter(([key, member]) => !isSame(member, other[key]));
  return Object.fromEntries(differing.map(([key, member]) => [key, without(member, other[key])]));
}

function byJson(list: unknown[]): Map<string, unknown> {
  return new Map(list.map((item) => [JSON.stringify(item), item]));
}
