// OpenAI and Anthropic answer 400 to a whole request over one tool's schema. This makes a copy that they accept.
// The tool still checks its arguments against the original.
import { isObject, type JsonObject, listOf, textsOf } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { allowsObject, foldRoot } from "./fold_root.ts";
import { isPointer, JSON_TYPES, propertiesOf, resolvePointer } from "./schema_parts.ts";

/** A schema that providers accept. */
export interface MendedSchema {
  schema: JsonObject & { type: "object" };
  /** What was lost on the way, which only the tool's author can put right. */
  faults: string[];
}

const MAX_DEPTH = 64;
const ANTHROPIC_NAME = /^[a-zA-Z0-9_.-]{1,64}$/;

// The keywords that hold one schema, a list of them, or a map of them.
const ONE = [
  "items",
  "additionalProperties",
  "propertyNames",
  "contains",
  "not",
  "if",
  "then",
  "else",
  "additionalItems",
  "unevaluatedItems",
  "unevaluatedProperties",
  "contentSchema",
];
const LIST = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAP = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
const UNIQUE = ["required", "type"];

function isSchema(value: unknown): boolean {
  return isObject(value) || typeof value === "boolean";
}

/** Whether a keyword's value has the form that JSON Schema 2020-12 gives it. */
function isWellFormed(keyword: string, value: unknown): boolean {
  if (ONE.includes(keyword)) return isSchema(value);
  if (LIST.includes(keyword)) return listOf(value).length > 0;
  if (MAP.includes(keyword)) return isObject(value);
  if (keyword === "type") return [value].flat().length > 0 && [value].flat().every((type) => JSON_TYPES.includes(type));
  if (keyword === "required") return Array.isArray(value) && value.every((name) => typeof name === "string");
  if (keyword === "enum" || keyword === "examples") return Array.isArray(value);
  if (/^(description|title|pattern|format|\$ref)$/.test(keyword)) return typeof value === "string";
  const isBound = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum|multipleOf)$/.test(keyword);
  return !isBound || typeof value === "number";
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

/** Moves the properties whose names Anthropic refuses to the description, and returns those names. */
function describeOddNames(schema: JsonObject): string[] {
  const members = Object.entries(propertiesOf(schema));
  const odd = members.filter(([name]) => !ANTHROPIC_NAME.test(name));
  if (odd.length === 0) return [];
  const names = new Set(odd.map(([name]) => name));
  const required = textsOf(schema.required);
  const moved = { properties: Object.fromEntries(odd), required: required.filter((name) => names.has(name)) };
  schema.description = textsOf([schema.description, `It also takes: ${JSON.stringify(moved)}`]).join("\n");
  schema.properties = Object.fromEntries(members.filter(([name]) => !names.has(name)));
  if (schema.required) schema.required = required.filter((name) => !names.has(name));
  delete schema.additionalProperties;
  delete schema.unevaluatedProperties;
  return [...names];
}

/** With `plainNames`, every property's name is one that Anthropic accepts. */
export function mendSchema(given: unknown, { plainNames }: { plainNames: boolean }): MendedSchema {
  const source = isObject(given) ? given : {};
  const faults = new Set<string>();
  const ancestors = new Set<unknown>();
  const referring: JsonObject[] = [];
  /** Set inside a property that goes into a description. Another one there would double its escapes at every level. */
  let isInWords = false;

  function mendMember(keyword: string, name: string, member: unknown): unknown {
    if (keyword === "dependencies" && Array.isArray(member)) return [...member];
    const wasInWords = isInWords;
    isInWords ||= keyword === "properties" && !ANTHROPIC_NAME.test(name);
    const mended = mend(member);
    isInWords = wasInWords;
    return mended;
  }

  function mendValue(keyword: string, value: unknown): unknown {
    if (ONE.includes(keyword)) return mend(value);
    if (LIST.includes(keyword)) return listOf(value).map(mend);
    // JSON Schema forbids repeats in these lists, and Anthropic checks that.
    if (UNIQUE.includes(keyword) && Array.isArray(value)) return [...new Set(value)];
    if (!MAP.includes(keyword)) return typeof value === "object" ? structuredClone(value) : value;
    const members = Object.entries(value as JsonObject);
    return Object.fromEntries(members.map(([name, member]) => [name, mendMember(keyword, name, member)]));
  }

  function mend(original: unknown): unknown {
    if (typeof original === "boolean") return original;
    if (!isObject(original) || ancestors.has(original) || ancestors.size > MAX_DEPTH) {
      faults.add(isObject(original) ? `it is nested more than ${MAX_DEPTH} deep` : "a part of it is not a schema");
      return {};
    }
    ancestors.add(original);
    const entries: [string, unknown][] = [];
    for (const [keyword, value] of Object.entries(modernize(original))) {
      if (value === undefined || (value === null && !isWellFormed(keyword, value))) continue;
      if (isWellFormed(keyword, value)) entries.push([keyword, mendValue(keyword, value)]);
      else faults.add(`a ${quote(keyword)} in it is not valid JSON Schema, and is left out`);
    }
    ancestors.delete(original);

    const schema = Object.fromEntries(entries);
    if ([schema.type].flat().includes("array") && !isObject(schema.items)) {
      if (schema.items === false) schema.maxItems = listOf(schema.prefixItems).length;
      schema.items = {};
    }
    const [oddName] = plainNames && !isInWords ? describeOddNames(schema) : [];
    if (oddName !== undefined) {
      faults.add(`Anthropic refuses the name ${quote(oddName)}, so Claude is only told of it in words`);
    }
    if (isPointer(schema.$ref)) referring.push(schema);
    return schema;
  }

  if (!allowsObject(source)) faults.add("it does not describe an object, which is all that a model can send");
  const schema: MendedSchema["schema"] = { properties: {}, ...mend(foldRoot(source)) as JsonObject, type: "object" };

  // A reference may point into a part that was folded or moved. The loop also visits what `mend` adds meanwhile.
  const copies = new Map<unknown, { name: string; copy: unknown }>();
  for (const holder of referring) {
    if (isSchema(resolvePointer(holder.$ref, schema))) continue;
    const target = resolvePointer(holder.$ref, source);
    if (isSchema(target)) {
      if (!copies.has(target)) copies.set(target, { name: `callcard_${copies.size}`, copy: mend(target) });
      holder.$ref = `#/$defs/${copies.get(target)?.name}`;
    } else {
      faults.add(`its reference ${quote(String(holder.$ref))} leads nowhere, and is left out`);
      delete holder.$ref;
    }
  }
  if (copies.size > 0) {
    const added = Object.fromEntries([...copies.values()].map(({ name, copy }) => [name, copy]));
    schema.$defs = { ...Object(schema.$defs), ...added };
  }
  return { schema, faults: [...faults] };
}
