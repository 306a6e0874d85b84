// Gemini takes a subset of OpenAPI 3.0's schemas, and answers 400 to a whole request for anything outside it: an unknown
// keyword, a list of types, an enum that is not of strings, an array without `items`, an object without `properties`.
import { isObject, type JsonObject, listOf, textOf, textsOf, tryParse } from "../../lib/json.ts";
import { foldRoot } from "./fold_root.ts";
import { normalize, TYPES } from "./normalize.ts";
import { propertiesOf, resolvePointer, typeOf } from "./parts.ts";

/** A value that the subset cannot describe is sent as an object with this one key, holding its JSON. */
const ENCODED = "json_encoded";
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
  if (values.length > 0) return [...new Set(values.map(typeOf))].filter((type) => TYPES.includes(type));
  if (schema.items || schema.prefixItems) return ["array"];
  return Object.keys(propertiesOf(schema)).length > 0 ? ["object"] : [];
}

function encodedSchema(): JsonObject {
  const properties = { [ENCODED]: { type: "string", description: "The whole value, written as JSON" } };
  return { type: "object", properties, required: [ENCODED] };
}

/** The schema as one of its types. `inner` converts a schema inside it. */
function ofType(
  type: string,
  schema: JsonObject,
  values: unknown[],
  inner: (schema: unknown) => JsonObject,
): JsonObject {
  if (type === "object") {
    const members = Object.entries(propertiesOf(schema)).filter(([, member]) => member !== false);
    if (members.length === 0) return encodedSchema();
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
    : typesOf(schema, values).map((type) => ofType(type, schema, values, inner));
  if (found.length === 0) found.push(encodedSchema());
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
  const anyOf = (nonNull.length > 0 ? nonNull : [encodedSchema()]).map((choice) => ({ ...choice, ...nullable }));
  return anyOf.length === 1 ? anyOf[0] : { anyOf };
}

/** The `parameters` of a function declaration, or `undefined` for a tool that takes nothing. */
export function geminiParameters(given: JsonObject): JsonObject | undefined {
  const normal = normalize(given);
  const root = foldRoot(normal);
  const hasKeys = Object.values(propertiesOf(root)).some((member) => member !== false);
  if (!hasKeys) return root.additionalProperties || root.patternProperties ? encodedSchema() : undefined;
  const room = JSON.stringify(normal).length * MAX_GROWTH + SPARE_ROOM;
  return convert({ ...root, type: "object", nullable: false }, { root, room }, new Set(["#"]), 0);
}

/** The schemas that may apply to a value: these, and all that they refer to or have as branches. */
function withBranches(schemas: unknown[], root: JsonObject): JsonObject[] {
  // Iterating a set also visits what is added meanwhile, once each, so references that form a circle end.
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const referenced = resolvePointer(schema.$ref, root);
    const branches = [referenced, schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else].flat();
    for (const branch of branches.filter(isObject)) found.add(branch);
  }
  return [...found];
}

/** The schemas that `schema` may apply to one item of an array, or to one property of an object. */
function memberSchemas(schema: JsonObject, key: string | number): unknown[] {
  if (typeof key === "number") {
    const tuple = listOf(schema.prefixItems ?? schema.items);
    return key < tuple.length ? [tuple[key]] : [schema.items, schema.additionalItems];
  }
  const properties = propertiesOf(schema);
  if (Object.hasOwn(properties, key)) return [properties[key]];
  // The patterns are not tested, since a remote server wrote them and one could run for minutes.
  const patterned = isObject(schema.patternProperties) ? Object.values(schema.patternProperties) : [];
  return [schema.additionalProperties, ...patterned];
}

/** Whether the tool's own schema names the key `json_encoded` in the object at this path. */
function declaresEncodedKey(root: JsonObject, path: (string | number)[]): boolean {
  let schemas = withBranches([root], root);
  for (const key of path) schemas = withBranches(schemas.flatMap((schema) => memberSchemas(schema, key)), root);
  return schemas.some((schema) => ENCODED in propertiesOf(schema) || listOf(schema.required).includes(ENCODED));
}

/** Replaces each `{ json_encoded: "…" }` with the value that it holds, except where the tool's schema has that key. */
export function decodeArguments(value: unknown, schema: JsonObject, path: (string | number)[] = []): unknown {
  function decodeMember(member: unknown, key: string | number): unknown {
    path.push(key);
    const decoded = decodeArguments(member, schema, path);
    path.pop();
    return decoded;
  }
  if (Array.isArray(value)) return value.map(decodeMember);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const members = Object.entries(value);
  const text = value[ENCODED];
  if (members.length !== 1 || typeof text !== "string" || declaresEncodedKey(schema, path)) {
    return Object.fromEntries(members.map(([name, member]) => [name, decodeMember(member, name)]));
  }
  const decoded = tryParse(text);
  // A model that means a plain string often leaves out its quotes.
  return decoded === undefined ? text : decoded;
}
