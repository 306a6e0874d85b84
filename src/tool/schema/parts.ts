import { byCodePoint } from "../../config/keys.ts";
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";

const MAX_UNWRAPPED = 4;

export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => isDeeperThan(member, levels - 1));
}

export function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

export function propertiesOf(schema: JsonObject): JsonObject {
  return isObject(schema.properties) ? schema.properties : {};
}

function isPointer(reference: unknown): reference is string {
  return typeof reference === "string" && /^#(\/|$)/.test(reference);
}

/** What a `$ref` such as `#/$defs/Item` names, or `undefined` if it names nothing in this schema. */
export function resolvePointer(reference: unknown, root: JsonObject): unknown {
  if (!isPointer(reference)) return undefined;
  let node: unknown = root;
  for (const step of reference.split("/").slice(1)) {
    const key = decodeStep(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = Object.hasOwn(Object(node), key) ? (node as JsonObject)[key] : undefined;
  }
  return node;
}

/** A form's view of a schema: the one behind a reference, or behind a choice between one thing and null. */
export function unwrapSchema(schema: unknown, root: JsonObject, depth = 0): JsonObject {
  if (!isObject(schema) || depth > MAX_UNWRAPPED) return {};
  const { $ref, anyOf, oneOf, ...rest } = schema;
  if (isPointer($ref)) return { ...unwrapSchema(resolvePointer($ref, root), root, depth + 1), ...rest };
  const branches = listOf(anyOf ?? oneOf).filter((branch) => !isObject(branch) || branch.type !== "null");
  if (branches.length === 1) return { ...unwrapSchema(branches[0], root, depth + 1), ...rest };
  const types = listOf(schema.type).filter((type) => type !== "null");
  return types.length === 1 ? { ...schema, type: types[0] } : schema;
}

function decodeStep(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    // Some generators leave a "%" in a name as it is.
    return step;
  }
}

export function sortedEntries(object: object): [string, unknown][] {
  return Object.entries(object).sort(([a], [b]) => byCodePoint(a, b));
}

/** The same text for values that are equal, whatever the order of their keys. */
export function sortedJson(value: unknown, indent?: number): string {
  if (typeof value !== "object") return JSON.stringify(value);
  return JSON.stringify(value, (_key, held) => isObject(held) ? Object.fromEntries(sortedEntries(held)) : held, indent);
}
