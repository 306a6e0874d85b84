// Copies of, and changes to, the JSON that skills and tools keep. Turns and calls that run at once each change their own
// copy of a conversation, which may hold anything, so only what each one changed is carried over.
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";

/** The parts of an object that differ, as they were and as they became. */
export interface JsonChange {
  before: JsonObject;
  after: JsonObject;
}

/** Unlike `structuredClone`, it shares the strings, which may be whole files. */
export function copyOf<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copyOf(member)])) as T;
}

export function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function changeBetween(before: JsonObject, after: JsonObject): JsonChange {
  return { before: without(before, after) as JsonObject, after: without(after, before) as JsonObject };
}

/** A copy with the change made in it. Making it twice is the same as making it once. */
export function withChange(value: JsonObject, change: JsonChange | undefined): JsonObject {
  return copyOf(change ? changed(value, change.before, change.after) as JsonObject : value);
}

function changed(value: unknown, before: unknown, after: unknown): unknown {
  if (isSame(before, value)) return after;
  if (isSame(before, after)) return value;
  // A list that was emptied may have been left out.
  if (Array.isArray(value) && Array.isArray(after ?? [])) {
    const kept = itemsNotIn(value, itemsNotIn(listOf(before), listOf(after)));
    return [...kept, ...itemsNotIn(listOf(after), [...listOf(before), ...kept])];
  }
  if (!isObject(value) || !isObject(after)) return after;
  const members = Object.keys({ ...value, ...after })
    .map((key) => [key, changed(value[key], Object(before)[key], after[key])]);
  return Object.fromEntries(members.filter(([, member]) => member !== undefined));
}

/** The value without the members and list items that `other` has too. */
function without(value: unknown, other: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(other)) return itemsNotIn(value, other);
  if (!isObject(value) || !isObject(other)) return value;
  const differing = Object.entries(value).filter(([key, member]) => !isSame(member, other[key]));
  return Object.fromEntries(differing.map(([key, member]) => [key, without(member, other[key])]));
}

function itemsNotIn(list: unknown[], other: unknown[]): unknown[] {
  const known = new Set(other.map((item) => JSON.stringify(item)));
  return list.filter((item) => !known.has(JSON.stringify(item)));
}
