// The kinds of value that a config's keys take, and the rules that every entry shares.
import { isObject, type JsonObject, textOf } from "../lib/json.ts";
import { closest } from "./closest.ts";

/** How to read a key, and how to explain it. */
export interface Key<Value = unknown> {
  /** Takes a value as people write it, and gives `undefined` for one that it cannot take without guessing. */
  read(value: unknown): Value | undefined;
  /** The words that follow "it must be". */
  expected: string;
}

/** A table with a row for each key of `T`. */
export type Keys<T = JsonObject> = { [Name in keyof T]-?: Key<T[Name]> };

/** A string, or a number or boolean turned into one. */
export function readScalar(value: unknown): string | undefined {
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : undefined;
}

/** The items of a list, if every one can be read. */
export function readList<Item>(list: unknown, read: Key<Item>["read"]): Item[] | undefined {
  const items = Array.isArray(list) ? list.map(read) : undefined;
  return items?.every((item) => item !== undefined) ? items : undefined;
}

export const TEXT: Key<string> = {
  expected: "a string with something in it",
  read: (value) => typeof value === "string" ? textOf(value.trim()) : undefined,
};

export const TEXTS: Key<string[]> = {
  expected: 'a list of strings, such as ["a", "b"]',
  read: (value) => readList([value].flat(), TEXT.read),
};

export const BOOLEAN: Key<boolean> = {
  expected: "true or false",
  read(value) {
    const text = readScalar(value)?.trim().toLowerCase();
    return text === "true" || text === "false" ? text === "true" : undefined;
  },
};

export const MILLISECONDS: Key<number> = {
  expected: "a positive number of milliseconds with no unit or separator, such as 10000 for ten seconds",
  read(value) {
    // Only digits count in a string: "10s" is not 10, and "5.000" may be 5 or 5,000.
    const ms = typeof value === "string" && /^\d+$/.test(value.trim()) ? Number(value) : value;
    return typeof ms === "number" && ms > 0 && ms < Infinity ? ms : undefined;
  },
};

/** The members of an object that are text. */
export const TEXT_MAP: Key<Record<string, string>> = {
  expected: 'an object such as { "Name": "value" }',
  read(value) {
    if (!isObject(value)) return undefined;
    const members = Object.entries(value).map(([name, member]) => [name, readScalar(member)]);
    return Object.fromEntries(members.filter(([, text]) => text !== undefined));
  },
};

/** An object, or a list of `"Name: value"`. */
export const HEADERS: Key<Record<string, string>> = {
  ...TEXT_MAP,
  read(value) {
    const lines = readList(value, (line) => /^([^:]+):(.*)$/s.exec(TEXT.read(line) ?? "")?.slice(1));
    return lines ? Object.fromEntries(lines.map(([name, text]) => [name.trim(), text.trim()])) : TEXT_MAP.read(value);
  },
};

/** A key whose value is one of a few words, in any case. */
export function oneOf<const Word extends string>(words: Word[], advice = ""): Key<Word> {
  return {
    expected: `"${words.join('" or "')}"${advice}`,
    read: (value) => words.find((word) => word === TEXT.read(value)?.toLowerCase()),
  };
}

/** The keys of an entry that are set and readable. */
export function readFields<T>(entry: JsonObject, keys: Keys<T>): Partial<T> {
  const fields: Partial<T> = {};
  for (const name in keys) {
    const value = entry[name] == null ? undefined : keys[name].read(entry[name]);
    if (value !== undefined) fields[name] = value;
  }
  return fields;
}

/** Comments, and other clients' keys that change nothing about what is called. */
export const HARMLESS =
  /^(\/\/.*|[$_#].*|comment|description|name|autoApprove|alwaysAllow|trust|dev|gallery|version)$/s;
/** Keys that keep something from a model, with other clients' names for lists of tools. */
const RESTRICTING = /^((en|dis)abled|answers|skills|((allow|block|deni|(en|dis)abl|(in|ex)clud)e?d?_?)?tools)$/i;

/** An entry's keys, with those that turn it off. */
export function withSwitches(keys: Keys): Keys {
  return { ...keys, enabled: BOOLEAN, disabled: BOOLEAN };
}

/** A restricting key that is misspelt, unknown or unreadable. Its entry is dropped, or it would offer too much. */
export function unclearRestriction(entry: JsonObject, ownKeys: Keys): string | undefined {
  const keys = withSwitches(ownKeys);
  return Object.keys(entry).find((name) => {
    if (entry[name] == null || HARMLESS.test(name)) return false;
    if (Object.hasOwn(keys, name)) return RESTRICTING.test(name) && keys[name].read(entry[name]) === undefined;
    return RESTRICTING.test(name) || RESTRICTING.test(closest(name, Object.keys(keys)) ?? "");
  });
}

/** The key that turns an entry off, if one does. */
export function offSwitch(entry: JsonObject): "disabled" | "enabled" | undefined {
  if (BOOLEAN.read(entry.disabled)) return "disabled";
  return BOOLEAN.read(entry.enabled) === false ? "enabled" : undefined;
}

/** Compares by code point. The default sort compares UTF-16 units, which puts an emoji before U+FF21. */
export function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
