// The one place where a schema is taken as written. The passes for providers start from its copy, and check nothing.
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { isDeeperThan, resolvePointer } from "./parts.ts";

const MAX_DEPTH = 64;

const TYPES: unknown[] = ["string", "number", "integer", "boolean", "array", "object", "null"];
export const BOUND = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum)$/;

// The keywords that hold one schema, a list of them, or a map of them.
const ONE = [
  ...["items", "additionalItems", "unevaluatedItems", "contains", "contentSchema", "not", "if", "then", "else"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
];
const LIST = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAP = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/** The keywords that apply their schemas to the same value as their own. */
const IN_PLACE = /^(anyOf|oneOf|allOf|not|if|then|else|dependentSchemas|dependencies)$/;

/** A reference to the top or to a definition, which no pass moves. llama.cpp reads no escape in a name. */
const STABLE_REFERENCE = /^#(\/(\$defs|definitions)\/[\w.-]+)?$/;

/** The keywords that name a schema for references, which are all written as pointers. */
const NAMING = /^\$(id|anchor|dynamicAnchor|dynamicRef|recursiveAnchor|recursiveRef)$/;
const ROOT_ADDRESS = "https://schema.invalid/";

/** Where a reference or an `$id` leads from `base`. Nothing is fetched. */
function addressOf(reference: string, base: string): [address: string, fragment: string] {
  const [path, fragment = ""] = reference.split("#");
  return [!path ? base : URL.canParse(path, base) ? new URL(path, base).href : path, fragment];
}

function isSchema(value: unknown): boolean {
  return isObject(value) || typeof value === "boolean";
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && value.every((name) => typeof name === "string");
}

/** Whether a keyword's value has the form that JSON Schema 2020-12 gives it. */
function isWellFormed(keyword: string, value: unknown): boolean {
  if (ONE.includes(keyword)) return isSchema(value);
  if (LIST.includes(keyword)) return listOf(value).length > 0;
  if (MAP.includes(keyword)) return isObject(value);
  if (keyword === "type") return [value].flat().length > 0 && [value].flat().every((type) => TYPES.includes(type));
  if (keyword === "required") return isNames(value);
  if (/^(description|title|pattern|format|\$ref)$/.test(keyword)) return typeof value === "string";
  if (BOUND.test(keyword) || /^(multipleOf|m..Contains)$/.test(keyword)) return typeof value === "number";
  if (keyword === "dependentRequired") return isObject(value) && Object.values(value).every(isNames);
  return !isDeeperThan(value, MAX_DEPTH) && (Array.isArray(value) || !/^(enum|examples)$/.test(keyword));
}

/** Respells the tuples of draft 7 and the exclusive bounds of draft 4. Within one schema, a dynamic reference is plain. */
function modernize(source: JsonObject): JsonObject {
  const schema: JsonObject = { ...source, $ref: source.$ref ?? source.$dynamicRef ?? source.$recursiveRef };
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

/** Leaves out the references that come back to a schema before they go into the value, on which a reader never ends. */
function cutCircles(holders: JsonObject[], root: JsonObject, faults: Set<string>): void {
  const [open, done] = [new Set<unknown>(), new Set<unknown>()];
  function visit(schema: unknown): void {
    if (!isObject(schema) || done.has(schema)) return;
    open.add(schema);
    subschemas(Object.fromEntries(Object.entries(schema).filter(([keyword]) => IN_PLACE.test(keyword)))).forEach(visit);
    const target = resolvePointer(schema.$ref, root);
    if (target && (open.has(target) || open.size > MAX_DEPTH)) {
      faults.add(`its references lead in a circle or more than ${MAX_DEPTH} deep, and one is left out`);
      delete schema.$ref;
    } else visit(target);
    open.delete(schema);
    done.add(schema);
  }
  for (const { $ref } of holders) visit(resolvePointer($ref, root));
}

/**
 * A copy in draft 2020-12, of bounded depth, in which every keyword is well formed and every pointer leads to the top or
 * to a definition. What is lost on the way is added to `faults`.
 */
export function normalize(given: unknown, faults: Set<string> = new Set()): JsonObject {
  const source = isObject(given) ? given : {};
  const ancestors = new Set<unknown>();
  const referring: [holder: JsonObject, base: string][] = [];
  /** The schemas that have an `$id` or an anchor, by address, and the address that each schema's references start from. */
  const named = new Map<string, unknown>([[ROOT_ADDRESS, source]]);
  const bases = new Map<unknown, string>();

  function copyValue(keyword: string, value: unknown, base: string): unknown {
    if (ONE.includes(keyword)) return copy(value, base);
    if (LIST.includes(keyword)) return listOf(value).map((member) => copy(member, base));
    // JSON Schema forbids repeats in these lists, and Anthropic checks that.
    if (/^(required|type)$/.test(keyword) && Array.isArray(value)) return [...new Set(value)];
    if (!MAP.includes(keyword)) return typeof value === "object" ? structuredClone(value) : value;
    const copyMember = (member: unknown): unknown =>
      keyword === "dependencies" && Array.isArray(member) ? [...member] : copy(member, base);
    return Object.fromEntries(Object.entries(value as JsonObject).map(([name, member]) => [name, copyMember(member)]));
  }

  function copy(original: unknown, outerBase: string): unknown {
    if (typeof original === "boolean") return original;
    if (!isObject(original) || ancestors.has(original) || ancestors.size > MAX_DEPTH) {
      faults.add(isObject(original) ? `it is nested more than ${MAX_DEPTH} deep` : "a part of it is not a schema");
      return {};
    }
    ancestors.add(original);
    const [base, oldAnchor] = addressOf(textOf(original.$id) ?? textOf(original.id) ?? "", outerBase);
    if (!named.has(base)) named.set(base, original);
    for (const anchor of textsOf([oldAnchor, original.$anchor, original.$dynamicAnchor])) {
      named.set(`${base}#${anchor}`, original);
    }
    const dynamic = original.$dynamicAnchor ?? original.$recursiveAnchor;
    if (dynamic && named.has(`dynamic ${dynamic}`) && !bases.has(original)) {
      faults.add("it has a dynamic anchor twice, so each reference is read as the nearest");
    }
    if (dynamic) named.set(`dynamic ${dynamic}`, original);
    bases.set(original, outerBase);
    const entries: [string, unknown][] = [];
    for (const [keyword, value] of Object.entries(modernize(original))) {
      if (value === undefined || NAMING.test(keyword)) continue;
      if (isWellFormed(keyword, value)) entries.push([keyword, copyValue(keyword, value, base)]);
      else if (value !== null) faults.add(`a ${quote(keyword)} in it is not valid JSON Schema, and is left out`);
    }
    ancestors.delete(original);
    const schema = Object.fromEntries(entries);
    if ("$ref" in schema) referring.push([schema, base]);
    return schema;
  }

  const root = copy(source, ROOT_ADDRESS) as JsonObject;
  const definitions = new Map<unknown, [name: string, copy: unknown]>();
  // The loop also visits what `copy` adds meanwhile.
  for (const [holder, base] of referring) {
    const reference = String(holder.$ref);
    const [address, fragment] = addressOf(reference, base);
    const inAddress = (schema: unknown): unknown => resolvePointer(`#${fragment}`, Object(schema));
    const own = named.has(address) ? named.get(`${address}#${fragment}`) ?? inAddress(named.get(address)) : undefined;
    // Generators that paste one schema into another leave its `$id`, and still point from the top.
    const target = own ?? resolvePointer(reference, source);
    const isStable = STABLE_REFERENCE.test(reference) && target === resolvePointer(reference, source);
    if (isStable && isSchema(resolvePointer(reference, root))) continue;
    if (isSchema(target)) {
      if (!definitions.has(target)) {
        definitions.set(target, [`callcard_${definitions.size}`, copy(target, bases.get(target) ?? address)]);
      }
      holder.$ref = `#/$defs/${definitions.get(target)?.[0]}`;
    } else {
      faults.add(`its reference ${quote(reference)} leads nowhere, and is left out`);
      delete holder.$ref;
    }
  }
  if (definitions.size > 0) root.$defs = { ...Object(root.$defs), ...Object.fromEntries(definitions.values()) };
  cutCircles(referring.map(([holder]) => holder), root, faults);
  return root;
}
