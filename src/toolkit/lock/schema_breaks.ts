// Whether a tool that has changed still fits the one in the lock. What cannot be shown to fit counts as a break.
import { isObject, type JsonObject, listOf, textsOf } from "../../lib/json.ts";
import { clip, quote } from "../../lib/quote.ts";
import { BOUND, normalize, subschemas } from "../../tool/schema/normalize.ts";
import { propertiesOf, resolvePointer, sortedJson, typeOf } from "../../tool/schema/parts.ts";
import type { ToolSpec } from "../../tool/tool_spec.ts";

/** Choices within choices multiply, and the live schema is someone else's. */
const MAX_STEPS = 50_000;
const MAX_DEPTH = 200;

/** The keywords that restrict a value and have no rule below. One fits only if it has not changed. */
const OPAQUE = [
  ...["pattern", "format", "multipleOf", "uniqueItems", "contains", "minContains", "maxContains", "not", "if", "then"],
  ...["else", "patternProperties", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "$ref"],
  ...["unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "allOf"],
];
const ALL_TYPES = ["string", "number", "boolean", "array", "object", "null"];

/** The keywords that only describe. */
const NOTES = /^(description|title|default|examples?|deprecated|readOnly|writeOnly|\$(comment|schema|id)|x-.*)$/;

/** A normalized copy without its notes, in which `const` is an `enum` and `oneOf` an `anyOf` where they can be. */
function plain(schema: JsonObject): JsonObject {
  const root = normalize(schema);
  for (const nodes = [root]; nodes.length > 0;) {
    const node = nodes.pop() as JsonObject;
    for (const keyword of Object.keys(node)) if (NOTES.test(keyword)) delete node[keyword];
    if ("const" in node) node.enum = [node.const];
    if (node.oneOf && node.anyOf) node.allOf = [...listOf(node.allOf), { anyOf: node.oneOf }];
    else if (node.oneOf) node.anyOf = node.oneOf;
    if (node.nullable === true && node.type) node.type = [node.type, "null"].flat();
    for (const keyword of ["const", "oneOf", "nullable"]) delete node[keyword];
    for (const inner of subschemas(node)) nodes.push(inner);
  }
  return root;
}

/** One schema that means both. What the second says differently from the first is kept apart, under `allOf`. */
function both(first: JsonObject, second: unknown): JsonObject {
  if (!isObject(second)) return second === false ? { enum: [] } : first;
  const merged = { ...second, ...first };
  const differs = (a: unknown, b: unknown): boolean => sortedJson(a) !== sortedJson(b);
  const clashes = Object.entries(second).filter(([keyword, value]) => {
    if (merged[keyword] === value) return false;
    if (keyword === "required") merged.required = [...textsOf(first.required), ...textsOf(value)];
    else if (keyword === "properties") {
      const shared = Object.entries(propertiesOf(first)).map(([name, own]) =>
        Object.hasOwn(Object(value), name) ? [name, { allOf: [own, Object(value)[name]] }] : [name, own]
      );
      merged.properties = { ...Object(value), ...Object.fromEntries(shared) };
    } else return differs(merged[keyword], value);
    return false;
  });
  return clashes.length > 0 ? { ...merged, allOf: [...listOf(merged.allOf), Object.fromEntries(clashes)] } : merged;
}

function narrowTypeOf(value: unknown): string {
  return Number.isInteger(value) ? "integer" : typeOf(value);
}

function typesOf(schema: JsonObject): string[] {
  if (schema.enum) return [...new Set(listOf(schema.enum).map(narrowTypeOf))];
  return schema.type ? textsOf([schema.type].flat()) : ALL_TYPES;
}

function allowsType(schema: JsonObject, type: string): boolean {
  return typesOf(schema).some((allowed) => allowed === type || (allowed === "number" && type === "integer"));
}

/** Whether a keyword says anything about values of a type. */
function concerns(keyword: string, type: string): boolean {
  if (/imum$|^multipleOf$/.test(keyword)) return type === "number" || type === "integer";
  if (/Length$|^pattern$/.test(keyword)) return type === "string";
  if (/Items$|[cC]ontains$/.test(keyword)) return type === "array";
  return /[pP]ropert|^depend/.test(keyword) ? type === "object" : keyword !== "format" || type !== "null";
}

function keepsBound(given: JsonObject, keyword: string, bound: number): boolean {
  const strict = keyword.replace(/^m(..imum)$/, "exclusiveM$1");
  const isWithin = (own: unknown): boolean =>
    typeof own === "number" && (/^(exclusiveM|m)in/.test(keyword) ? own >= bound : own <= bound);
  return isWithin(given[keyword]) || isWithin(given[strict]) || (/^min[LIP]/.test(keyword) && bound <= 0);
}

/**
 * Each way in which a live schema breaks the locked one. The live input must take all that the locked one did, and the
 * live output must give nothing that it did not. A new field is harmless unless an input requires it. A field that is
 * gone is a break even if it was optional, since it may have been renamed, and its value would be lost unnoticed.
 */
export function schemaBreaks(side: "input" | "output", lockedSchema: JsonObject, liveSchema: JsonObject): string[] {
  const [locked, live] = [plain(lockedSchema), plain(liveSchema)];
  if (sortedJson(locked) === sortedJson(live)) return [];
  const isInput = side === "input";
  const [givenRoot, takenRoot] = isInput ? [locked, live] : [live, locked];
  const [can, cannot] = isInput ? ["can no longer be", "must now be"] : ["may now be", "may no longer be"];
  /** The pairs under comparison, which a recursive schema comes back to. */
  const open: [unknown, unknown][] = [];
  let steps = 0;

  /** The schema with what its reference and its `allOf` say folded in. */
  function opened(schema: unknown, root: JsonObject, depth = 0): JsonObject {
    if (!isObject(schema)) return both({}, schema);
    if (depth > MAX_DEPTH || ++steps > MAX_STEPS) throw new RangeError();
    const { allOf, ...rest } = schema;
    const target = resolvePointer(rest.$ref, root);
    if (target !== undefined) delete rest.$ref;
    const whole = [target, ...listOf(allOf)].map((part) => opened(part, root, depth + 1)).reduce(both, rest);
    const isOfType = (value: unknown): boolean => allowsType({ type: whole.type }, narrowTypeOf(value));
    return whole.enum ? { ...whole, enum: listOf(whole.enum).filter(isOfType) } : whole;
  }

  /** A keyword's value as text, with the definitions if it refers to any. */
  function textOf(value: unknown, { $defs, definitions }: JsonObject): string | undefined {
    const text = sortedJson(value);
    return text?.includes('"$ref"') ? text + sortedJson([$defs, definitions]) : text;
  }

  /** The breaks between the values that one side may give and those that the other takes. */
  function compare(givenSchema: unknown, takenSchema: unknown, path: string): string[] {
    if (open.some(([a, b]) => a === givenSchema && b === takenSchema)) return [];
    if (open.push([givenSchema, takenSchema]) > MAX_DEPTH) throw new RangeError();
    const breaks = compareChoices(opened(givenSchema, givenRoot), opened(takenSchema, takenRoot), path);
    open.pop();
    return breaks;
  }

  /** Splits what is given into single types and values, each of which one choice must take. */
  function compareChoices(given: JsonObject, taken: JsonObject, path: string): string[] {
    const choicesOf = ({ anyOf, ...rest }: JsonObject): unknown[] =>
      listOf(anyOf).map((choice) => ({ allOf: [choice, rest] }));
    if (given.anyOf) return choicesOf(given).flatMap((choice) => compare(choice, taken, path));
    const types = typesOf(given);
    if (listOf(given.enum).length > 1 && !taken.enum) {
      return listOf(given.enum).flatMap((value) => compare({ ...given, enum: [value] }, taken, path));
    }
    if (!taken.anyOf) return types.flatMap((type) => compareType(given, taken, type, path));
    if (types.length !== 1) return types.flatMap((type) => compare({ ...given, type }, taken, path));
    const choices = choicesOf(taken).map((choice) => opened(choice, takenRoot));
    const likely = choices.filter((choice) => allowsType(choice, types[0]));
    if (likely.length === 0) return [`${subject(path)} ${can} of type ${types[0]}`];
    const tried = likely.map((choice) => compareChoices(given, choice, path));
    return tried.reduce((fewest, breaks) => breaks.length < fewest.length ? breaks : fewest);
  }

  function subject(path: string): string {
    return path ? `the ${side}'s ${quote(path)}` : `the ${side}`;
  }

  function compareType(given: JsonObject, taken: JsonObject, type: string, path: string): string[] {
    if (!allowsType(taken, type)) return [`${subject(path)} ${can} of type ${type}`];
    if (taken.enum) {
      if (!given.enum) return [`${subject(path)} ${cannot} one of a list of values`];
      const allowed = new Set(listOf(taken.enum).map((value) => sortedJson(value)));
      const others = listOf(given.enum).map((value) => sortedJson(value)).filter((text) => !allowed.has(text));
      if (others.length > 0) return [`${subject(path)} ${can} ${clip(others.join(" or "), 100)}`];
    }
    const changed = Object.entries(taken).filter(([keyword, value]) => {
      if (!concerns(keyword, type)) return false;
      if (BOUND.test(keyword)) return !keepsBound(given, keyword, value as number);
      if (!OPAQUE.includes(keyword) || (keyword === "uniqueItems" && !value)) return false;
      return textOf(value, takenRoot) !== textOf(given[keyword], givenRoot);
    });
    return [
      ...changed.map(([keyword]) => `the "${keyword}" of ${subject(path)} has changed`),
      ...type === "array" ? compareItems(given, taken, path) : [],
      ...type === "object" ? compareFields(given, taken, path) : [],
    ];
  }

  function compareItems(given: JsonObject, taken: JsonObject, path: string): string[] {
    const itemAt = ({ prefixItems, items }: JsonObject, index: number): unknown => listOf(prefixItems)[index] ?? items;
    const fixed = Math.max(listOf(given.prefixItems).length, listOf(taken.prefixItems).length);
    return Array.from({ length: fixed + 1 }).flatMap((_, index) =>
      compare(itemAt(given, index), itemAt(taken, index), `${path}[${index < fixed ? index : ""}]`)
    );
  }

  function compareFields(given: JsonObject, taken: JsonObject, path: string): string[] {
    const at = (name: string): string => path ? `${path}.${name}` : name;
    const [before, after] = (isInput ? [given, taken] : [taken, given]).map(propertiesOf);
    const isGone = (name: string): boolean => Object.hasOwn(before, name) && !Object.hasOwn(after, name);
    const certain = new Set(textsOf(given.required));
    const missing = textsOf(taken.required).filter((name) => !certain.has(name) && !isGone(name));
    // Fields that an object does not list matter where it lists none, or gives them a schema, as a map does.
    const { additionalProperties } = isInput ? given : taken;
    const isMap = isObject(additionalProperties) ? !!Object.keys(additionalProperties).length : !Object.keys(before)[0];
    return [
      ...Object.keys(before).flatMap((name) =>
        isGone(name)
          ? `${subject(at(name))} is gone`
          : compare(propertiesOf(given)[name], propertiesOf(taken)[name], at(name))
      ),
      ...missing.map((name) => `${subject(at(name))} ${isInput ? "is now required" : "may now be missing"}`),
      ...isMap && additionalProperties !== false
        ? compare(given.additionalProperties, taken.additionalProperties, at("*"))
        : [],
    ];
  }

  try {
    return [...new Set(compare(givenRoot, takenRoot, ""))];
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return [`the ${side} has changed, and is too intricate to compare`];
  }
}

/** What a skill with no schema takes as `data`. */
const UNTYPED = { type: "object" };

/** The promises of an MCP tool on which a caller may have decided to run it unasked, or twice. */
function promisesOf({ annotations: { readOnlyHint, destructiveHint, idempotentHint } = {} }: ToolSpec): string[] {
  return Object.entries({
    "read-only": readOnlyHint,
    "non-destructive": readOnlyHint || destructiveHint === false,
    idempotent: readOnlyHint || idempotentHint,
  }).flatMap(([promise, isMade]) => isMade ? promise : []);
}

/** Why a call that was written for the locked tool may go wrong with the live one, if there is a live one. */
export function breaksOf(locked: ToolSpec, live: ToolSpec | undefined): string[] {
  if (!live) return [`${quote(locked.id ?? locked.name)} is no longer offered`];
  const sides = (["input", "output"] as const).flatMap((side) => {
    const [before, after] = [locked[side], live[side]];
    if (before) return after ? schemaBreaks(side, before, after) : `the ${side} no longer has a schema`;
    return after && side === "input" ? schemaBreaks(side, UNTYPED, { ...after, additionalProperties: true }) : [];
  });
  const withdrawn = promisesOf(locked).find((promise) => !promisesOf(live).includes(promise));
  return withdrawn ? [...sides, `it no longer says that it is ${withdrawn}`] : sides;
}
