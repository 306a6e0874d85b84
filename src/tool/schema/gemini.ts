// Gemini takes a subset of OpenAPI 3.0's schemas, and answers 400 to a whole request for anything outside it: an unknown
// keyword, a list of types, an enum that is not of strings, an array without `items`, an object without `properties`.
import { isObject, type JsonObject, listOf, textOf, textsOf, tryParse } from "../../lib/json.ts";
import { foldRoot } from "./fold_root.ts";
import { normalize } from "./normalize.ts";
import { propertiesOf, resolvePointer, typeOf } from "./parts.ts";

const MAX_DEPTH = 16;
// References and unions are written out, which can multiply a schema's size at every level. So the result has room for
// a few times the schema's length, and what lies beyond that is encoded.
const MAX_GROWTH = 4;
const SPARE_ROOM = 16_000;
/** About how many characters one schema takes, without its description and values. */
const NODE_LENGTH = 40;

const BOUNDS: Record<string, string[]> = {
  string: ["minLength", "maxLength"],
  number: ["minimum", "maximum"],
  integer: ["minimum", "maximum"],
  array: ["minItems", "maxItems"],
};
const FORMATS: Record<string, unknown[]> = {
  string: ["date-time"],
  number: ["float", "double"],
  integer: ["int32", "int64"],
};

/** The state of one conversion. */
interface Walk {
  root: JsonObject;
  /** Stands for any value that the subset cannot describe. */
  encoded: JsonObject;
  /** About how many more characters the result may have. */
  room: number;
}

function merge(base: JsonObject, over: JsonObject): JsonObject {
  const properties = { ...propertiesOf(base), ...propertiesOf(over) };
  return { ...base, ...over, properties, required: [...textsOf(base.required), ...textsOf(over.required)] };
}

/** One schema with `$ref` and `allOf` merged in. `followed` gains each reference, and none is followed twice. */
function flatten(schema: unknown, walk: Walk, followed: Set<string>, depth: number): JsonObject {
  if (!isObject(schema) || walk.room <= 0) return {};
  if (depth > MAX_DEPTH) return { description: schema.description };
  const written = [schema.enum, schema.const, schema.pattern, schema.required, Object.keys(propertiesOf(schema))];
  walk.room -= NODE_LENGTH + JSON.stringify(written.flat().filter(Boolean)).length;
  const { $ref, allOf, ...own } = schema;
  const bases = [...listOf(allOf)];
  if (typeof $ref === "string" && !followed.has($ref)) {
    followed.add($ref);
    bases.push(resolvePointer($ref, walk.root));
  }
  return [...bases.map((base) => flatten(base, walk, followed, depth + 1)), own].reduce(merge);
}

function typesOf(schema: JsonObject, values: unknown[]): string[] {
  if (schema.type) return textsOf([schema.type].flat());
  if (values.length > 0) return [...new Set(values.map(typeOf))];
  if (schema.items || schema.prefixItems) return ["array"];
  return Object.keys(propertiesOf(schema)).length > 0 ? ["object"] : [];
}

/** The one key of an object that stands for a value, and holds its JSON. It is none that the schema has itself. */
function encodingKey(schema: JsonObject): string {
  const text = JSON.stringify(normalize(schema));
  const longest = (text.match(/(?<=")json_encoded_*(?=")/g) ?? []).sort().at(-1);
  return longest ? `${longest}_` : "json_encoded";
}

/** The schema as one of its types. `inner` converts a schema inside it. */
function ofType(
  type: string,
  schema: JsonObject,
  values: unknown[],
  inner: (schema: unknown) => JsonObject,
): JsonObject | undefined {
  if (type === "object") {
    const members = Object.entries(propertiesOf(schema)).filter(([, member]) => member !== false);
    if (members.length === 0) return undefined;
    const properties = Object.fromEntries(members.map(([name, member]) => [name, inner(member)]));
    const required = [...new Set(textsOf(schema.required))].filter((name) => Object.hasOwn(properties, name));
    return { type, properties, ...(required.length > 0 && { required }) };
  }
  const result: JsonObject = { type };
  for (const key of BOUNDS[type] ?? []) if (key in schema) result[key] = schema[key];
  if (FORMATS[type]?.includes(schema.format)) result.format = schema.format;
  if (type === "string" && textOf(schema.pattern)) result.pattern = schema.pattern;
  if (type === "array") result.items = inner(schema.prefixItems ? { anyOf: schema.prefixItems } : schema.items);
  const allowed = values.filter((value) => typeOf(value) === (type === "integer" ? "number" : type));
  if (allowed.length === 0) return result;
  if (allowed.every(textOf)) return { ...result, enum: allowed };
  return { ...result, description: `One of ${JSON.stringify(allowed)}` };
}

/** What a value may be, one choice for each type or branch. */
function choices(source: unknown, walk: Walk, above: Set<string>, depth: number): JsonObject[] {
  const followed = new Set(above);
  const { anyOf, oneOf, description, ...schema } = flatten(source, walk, followed, depth);
  const branches = listOf(anyOf ?? oneOf).filter(isObject);
  const values = "const" in schema ? [schema.const] : listOf(schema.enum);
  const inner = (member: unknown): JsonObject => convert(member, walk, followed, depth + 1);
  const found = branches.length > 0
    ? branches.flatMap((branch) => choices({ allOf: [schema, branch] }, walk, followed, depth + 1))
    : typesOf(schema, values).map((type) => ofType(type, schema, values, inner) ?? walk.encoded);
  if (found.length === 0) found.push(walk.encoded);
  if (schema.nullable === true) found.push({ type: "null" });
  if (typeof description !== "string" || !description) return found;
  const length = description.length * found.length;
  if (length > walk.room) return found;
  walk.room -= length;
  return found.map((choice) => ({
    ...choice,
    description: [description, choice.description].filter(Boolean).join(" "),
  }));
}

function convert(schema: unknown, walk: Walk, above: Set<string>, depth: number): JsonObject {
  const all = choices(schema, walk, above, depth);
  const nonNull = all.filter((choice) => choice.type !== "null");
  const nullable = nonNull.length < all.length && { nullable: true };
  // Vertex AI wants `anyOf` to stand alone, so each choice carries what they share.
  const anyOf = (nonNull.length > 0 ? nonNull : [walk.encoded]).map((choice) => ({ ...choice, ...nullable }));
  return anyOf.length === 1 ? anyOf[0] : { anyOf };
}

/** The `parameters` of a function declaration, or `undefined` for a tool that takes nothing. */
export function geminiParameters(given: JsonObject): JsonObject | undefined {
  const normal = normalize(given);
  const root = foldRoot(normal);
  const key = encodingKey(given);
  const properties = { [key]: { type: "string", description: "The whole value, written as JSON" } };
  const encoded = { type: "object", properties, required: [key] };
  const hasKeys = Object.values(propertiesOf(root)).some((member) => member !== false);
  if (!hasKeys) return root.additionalProperties || root.patternProperties ? encoded : undefined;
  const room = JSON.stringify(normal).length * MAX_GROWTH + SPARE_ROOM;
  return convert({ ...root, type: "object", nullable: false }, { root, encoded, room }, new Set(["#"]), 0);
}

/** Replaces each `{ json_encoded: "…" }` with the value that it holds. */
export function decodeArguments(args: unknown, schema: JsonObject): unknown {
  let key: string | undefined;
  function decode(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(decode);
    if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
    const members = Object.entries(value);
    const [name, text] = members.length === 1 ? members[0] : [];
    if (typeof text !== "string" || !name?.startsWith("json_encoded") || name !== (key ??= encodingKey(schema))) {
      return Object.fromEntries(members.map(([name, member]) => [name, decode(member)]));
    }
    const decoded = tryParse(text);
    // A model that means a plain string often leaves out its quotes.
    return decoded === undefined ? text : decoded;
  }
  return decode(args);
}
