// Each reader takes a value as people write it, and gives `undefined` for one that it cannot take without guessing.
import { isObject, type JsonObject, textOf } from "../lib/json.ts";

/** A reader for each key of `T`. */
export type Readers<T> = { [Key in keyof T]-?: (value: unknown) => T[Key] | undefined };

/** The keys of an entry that are set and readable. */
export function readFields<T>(entry: JsonObject, readers: Readers<T>): Partial<T> {
  const fields: Partial<T> = {};
  for (const key in readers) {
    const value = entry[key] === undefined ? undefined : readers[key](entry[key]);
    if (value !== undefined) fields[key] = value;
  }
  return fields;
}

export function readString(value: unknown): string | undefined {
  return typeof value === "string" ? textOf(value.trim()) : undefined;
}

/** A string, or a number or boolean turned into one. */
export function readScalar(value: unknown): string | undefined {
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : undefined;
}

export function readBoolean(value: unknown): boolean | undefined {
  const text = readScalar(value)?.trim().toLowerCase();
  return text === "true" || text === "false" ? text === "true" : undefined;
}

/** Makes the reader of a key whose value is one of a few words, in any case. */
export function oneOf<Word extends string>(...words: Word[]): (value: unknown) => Word | undefined {
  return (value) => words.find((word) => word === readString(value)?.toLowerCase());
}

/** Only digits count in a string: `"10s"` is not 10, and `"5.000"` may be 5 or 5,000. */
export function readMilliseconds(value: unknown): number | undefined {
  const ms = typeof value === "string" && /^\d+$/.test(value.trim()) ? Number(value) : value;
  return typeof ms === "number" && ms > 0 && ms < Infinity ? ms : undefined;
}

/** A list of strings, or one string. */
export function readStrings(value: unknown): string[] | undefined {
  const list = [value].flat().map(readString);
  return list.every((item) => item !== undefined) ? list : undefined;
}

/** The members of an object that are text. */
export function readTextMap(value: unknown): Record<string, string> | undefined {
  if (!isObject(value)) return undefined;
  const map = { ...value };
  for (const name of Object.keys(map)) {
    map[name] = readScalar(map[name]);
    if (map[name] === undefined) delete map[name];
  }
  return map as Record<string, string>;
}

/** An object, or a list of `"Name: value"`. */
export function readHeaders(value: unknown): Record<string, string> | undefined {
  if (!Array.isArray(value)) return readTextMap(value);
  const lines = value.map((line) => /^([^:]+):(.*)$/s.exec(readString(line) ?? ""));
  if (!lines.every((line) => line !== null)) return undefined;
  return Object.fromEntries(lines.map(([, name, text]) => [name.trim(), text.trim()]));
}
