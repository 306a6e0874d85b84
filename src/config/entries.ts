// The rules that `agents` and `mcpServers` share.
import type { JsonObject } from "../lib/json.ts";
import { closest } from "./closest.ts";
import { readBoolean } from "./values.ts";

export type Reader = (value: unknown) => unknown;

/** Comments, and other clients' keys that change nothing about what is called. */
export const HARMLESS =
  /^(\/\/.*|[$_#].*|comment|description|name|autoApprove|alwaysAllow|trust|dev|gallery|version)$/s;
/** Keys that keep something from a model, with other clients' names for lists of tools. */
const RESTRICTING = /^((en|dis)abled|answers|skills|((allow|block|deni|(en|dis)abl|(in|ex)clud)e?d?_?)?tools)$/i;

/** An entry's readers, with those of the keys that turn it off. */
export function withSwitches(readers: Record<string, Reader>): Record<string, Reader> {
  return { ...readers, enabled: readBoolean, disabled: readBoolean };
}

/** A restricting key that is misspelt, unknown or unreadable. Its entry is dropped, or it would offer too much. */
export function unclearRestriction(entry: JsonObject, ownReaders: Record<string, Reader>): string | undefined {
  const readers = withSwitches(ownReaders);
  return Object.keys(entry).find((key) => {
    const value = entry[key];
    if (value === undefined || value === null) return false;
    if (Object.hasOwn(readers, key)) return RESTRICTING.test(key) && readers[key](value) === undefined;
    return !HARMLESS.test(key) &&
      [key, closest(key, Object.keys(readers)) ?? ""].some((name) => RESTRICTING.test(name));
  });
}

/** The key that turns an entry off, if one does. */
export function offSwitch(entry: JsonObject): "disabled" | "enabled" | undefined {
  if (readBoolean(entry.disabled)) return "disabled";
  return readBoolean(entry.enabled) === false ? "enabled" : undefined;
}

/** Compares by code point. The default sort compares UTF-16 units, which puts an emoji before U+FF21. */
export function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
