// The figures are bytes in V8 on 64 bits, where `{}` takes twenty times the room of its JSON.
const REFERENCE = 8;
const STRING = 20;
const FRACTION = 16;
const CONTAINER = 48;
/** A key that the engine has not met: its text's header, and its place in a hidden class or a hash table. */
const NEW_KEY = 72;
/** Keys that are numbers are kept in a table of their own, in every object that has one. */
const INDEX_TABLE = 288;
/** One such character makes a whole string take two bytes for each. V8 rules it out of other strings without a search. */
const WIDE = /[\u0100-\uffff]/;

/**
 * About how many bytes of memory a JSON value holds, in time proportional to its number of values. It is the one
 * measure for every limit on what is kept.
 */
export function sizeOf(value: unknown): number {
  return sizeAfter(value, undefined);
}

/** `earlier` is what stood at the same place in the list's previous item. The rows of a table share their keys. */
export function sizeAfter(value: unknown, earlier: unknown): number {
  if (typeof value === "string") return REFERENCE + STRING + sizeOfText(value);
  if (typeof value === "number") return (value | 0) === value ? REFERENCE : REFERENCE + FRACTION;
  if (typeof value !== "object" || value === null) return REFERENCE;
  let size = REFERENCE + CONTAINER;
  if (Array.isArray(value)) {
    let previous: unknown = Array.isArray(earlier) ? earlier[0] : undefined;
    for (const item of value) {
      size += sizeAfter(item, previous);
      previous = item;
    }
    return size;
  }
  let isFirst = true;
  for (const key in value) {
    // Keys that are numbers come first.
    if (isFirst && key < ":" && key >= "0") size += INDEX_TABLE;
    isFirst = false;
    const before = (earlier as Record<string, unknown> | undefined)?.[key];
    if (before === undefined) size += NEW_KEY + sizeOfText(key);
    size += sizeAfter((value as Record<string, unknown>)[key], before);
  }
  return size;
}

/**
 * The bytes of a text's characters alone, as when it is appended to another. Engines keep streamed text as a tree with
 * a node for each chunk, many times this size, and the search makes them replace the tree with one flat string.
 */
export function sizeOfText(text: string): number {
  return text.length > STRING && WIDE.test(text) ? text.length * 2 : text.length;
}
