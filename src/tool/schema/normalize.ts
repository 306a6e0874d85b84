// The one place where a schema is taken as written. The passes for providers start from its copy, and check nothing.
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { isDeeperThan, isPointer, resolvePointer } from "./parts.ts";

const MAX_DEPTH = 64;

export const TYPES: unknown[] = ["string", "number", "integer", "boolean", "array", "object", "null"];
export const BOUND = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum)$/;

// The keywords that hold one schema, a list of them, or a map of them.
const ONE = [
  ...["items", "additionalItems", "unevaluatedItems", "contains", "contentSchema", "not", "if", "then", "else"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
];
const LIST = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAP = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/** A reference to the top or to a definition, which no pass moves. */
const STABLE_REFERENCE = /^#(\/(\$defs|definitions)\/[^/]+)?$/;

function isSchema(value: unknown): boolean {
  return isObject(value) || typeof value === "boolean";
}

/** Whether a keyword's value has the form that JSON Schema 2020-12 gives it. */
function isWellFormed(keyword: string, value: unknown): boolean {
  if (ONE.includes(keyword)) return isSchema(value);
  if (LIST.includes(keyword)) return listOf(value).length > 0;
  if (MAP.includes(keyword)) return isObject(value);
  if (keyword === "type") return [value].flat().length > 0 && [value].flat().every((type) => TYPES.includes(type));
  if (keyword === "required") return Array.isArray(value) && value.every((name) => typeof name === "string");
  if (/^(description|title|pattern|format|\$ref)$/.test(keyword)) return typeof value === "string";
  if (BOUND.test(keyword) || keyword === "multipleOf") return typeof value === "number";
  return !isDeeperThan(value, MAX_DEPTH) && (Array.isArray(value) || !/^(enum|examples)$/.test(keyword));
}

/** Respells the tuples of draft 7 and the exclusive bounds of draft 4. */
function modernize(source: JsonObject): JsonObject {
  const schema = { ...source };
  if (Array.isArray(source.items)) {
    schema.prefixItems = source.items.length > 0 ? source.items : undefined;
    schema.items = source.additionalItems;
    schema.additionalItems = undefined;
  }
  for (const [exclusive, inclusive] of [["exclusiveMinimum", "minimum"], ["exclusiveMaximum", "maximum"]]) {
    if (typeof source[exclusive] === "boolean") schema[exclusive] = source[exclusive] ? source[inclusive] : undefined;
  }
  return schema;
}

/** The schemas directly inside a normalized one. */
export function subschemas(schema: JsonObject): JsonObject[] {
  return Object.entries(schema).flatMap(([keyword, value]) => {
    if (ONE.includes(keyword)) return value;
    return LIST.includes(keyword) || MAP.includes(keyword) ? Object.values(value as object) : [];
  }).filter(isObject);
}

/**
 * A copy in draft 2020-12, of bounded depth, in which every keyword is well formed and every pointer leads to the top or
 * to a definition. What is lost on the way is added to `faults`.
 */
export function normalize(given: unknown, faults: Set<string> = new Set()): JsonObject {
  const source = isObject(given) ? given : {};
  const ancestors = new Set<unknown>();
  const referring: JsonObject[] = [];

  function copyValue(keyword: string, value: unknown): unknown {
    if (ONE.includes(keyword)) return copy(value);
    if (LIST.includes(keyword)) return listOf(value).map(copy);
    // JSON Schema forbids repeats in these lists, and Anthropic checks that.
    if (/^(required|type)$/.test(keyword) && Array.isArray(value)) return [...new Set(value)];
    if (!MAP.includes(keyword)) return typeof value === "object" ? structuredClone(value) : value;
    const copyMember = (member: unknown): unknown =>
      keyword === "dependencies" && Array.isArray(member) ? [...member] : copy(member);
    return Object.fromEntries(Object.entries(value as JsonObject).map(([name, member]) => [name, copyMember(member)]));
  }

  function copy(original: unknown): unknown {
    if (typeof original === "boolean") return original;
    if (!isObject(original) || ancestors.has(original) || ancestors.size > MAX_DEPTH) {
      faults.add(isObject(original) ? `it is nested more than ${MAX_DEPTH} deep` : "a part of it is not a schema");
      return {};
    }
    ancestors.add(original);
    const entries: [string, unknown][] = [];
    for (const [keyword, value] of Object.entries(modernize(original))) {
      if (value === undefined) continue;
      if (isWellFormed(keyword, value)) entries.push([keyword, copyValue(keyword, value)]);
      else if (value !== null) faults.add(`a ${quote(keyword)} in it is not valid JSON Schema, and is left out`);
    }
    ancestors.delete(original);
    const schema = Object.fromEntries(entries);
    if (isPointer(schema.$ref)) referring.push(schema);
    return schema;
  }

  const root = copy(source) as JsonObject;
  const definitions = new Map<unknown, [name: string, copy: unknown]>();
  // The loop also visits what `copy` adds meanwhile.
  for (const holder of referring) {
    const reference = String(holder.$ref);
    if (STABLE_REFERENCE.test(reference) && isSchema(resolvePointer(reference, root))) continue;
    const target = resolvePointer(reference, source);
    if (isSchema(target)) {
      if (!definitions.has(target)) definitions.set(target, [`callcard_${definitions.size}`, copy(target)]);
      holder.$ref = `#/$defs/${definitions.get(target)?.[0]}`;
    } else {
      faults.add(`its reference ${quote(reference)} leads nowhere, and is left out`);
      delete holder.$ref;
    }
  }
  if (definitions.size > 0) root.$defs = { ...Object(root.$defs), ...Object.fromEntries(definitions.values()) };
  return root;
}
