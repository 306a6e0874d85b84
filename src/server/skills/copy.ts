import { isObject } from "../../lib/json.ts";

/**
 * A copy of stored JSON, so that a skill that edits it does not change its task. Unlike `structuredClone` it shares the
 * strings, which may be whole files.
 */
export function copyOf<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copyOf(member)])) as T;
}
