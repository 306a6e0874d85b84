// How far the JSON form of a Standard Schema can stand in for the schema.
import { format } from "@cfworker/json-schema";
import { isObject, type JsonObject } from "../lib/json.ts";
import type { StandardSchema } from "./standard_schema.ts";
import { valibotJsonSchema } from "./valibot.ts";

/** The types and checks of Zod 4 that JSON Schema has too. */
const PLAIN_ZOD = [
  ...["object", "array", "tuple", "record", "union", "string", "number", "boolean", "null", "literal", "enum", "any"],
  ...["unknown", "optional", "nullable", "nonoptional", "default", "readonly", "describe", "meta", "string_format"],
  ...["min_length", "max_length", "length_equals", "greater_than", "less_than", "multiple_of", "number_format"],
];
/** The keys under which a Zod schema holds others. */
const INNER_ZOD = ["checks", "innerType", "element", "items", "rest", "options", "keyType", "valueType", "catchall"];
/** The name under which the validator is given our own format. */
const ANY_URL = "any-url";

function isPlainZod(schema: unknown, seen: Set<unknown>): boolean {
  if (seen.has(schema)) return true;
  seen.add(schema);
  const def = Object(schema)._zod?.def;
  if (!PLAIN_ZOD.includes(def?.check ?? def?.type) || def.coerce || def.fn) return false;
  if (def.hostname || def.protocol || def.normalize || /[ims]/.test(def.pattern?.flags ?? "")) return false;
  if (def.check === "string_format" && !def.pattern && def.format !== "url") return false;
  const inner = [...Object.values(def.shape ?? {}), ...INNER_ZOD.flatMap((key) => def[key] ?? [])];
  return inner.every((member) => isPlainZod(member, seen));
}

/** Whether the schema is known to do nothing that its JSON form leaves out, as a refinement or a transform does. */
export function isPlain(schema: StandardSchema): boolean {
  if (schema["~standard"].vendor !== "valibot" || !("kind" in schema)) return isPlainZod(schema, new Set());
  const changesValues = /"(transformation|fallback|loose_object)"/.test(JSON.stringify(schema));
  return !changesValues && !valibotJsonSchema(schema).omitted.length;
}

/**
 * The JSON form with formats as schema libraries mean them. A pattern beside a format is the library's own definition of
 * it, and a URL is whatever `URL` parses, such as one with "Köln" in its path.
 */
export function withLibraryFormats(jsonSchema: JsonObject): JsonObject {
  format[ANY_URL] = (text) => URL.canParse(text);
  return JSON.parse(JSON.stringify(jsonSchema), (_key, node) => {
    if (!isObject(node) || node.type !== "string") return node;
    if (node.pattern) delete node.format;
    else if (node.format === "uri") node.format = ANY_URL;
    return node;
  });
}
