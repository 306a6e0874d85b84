import { isObject, type JsonObject } from "../../lib/json.ts";
import { isUsablePattern } from "./pattern.ts";

/** What checking a value against a `StandardSchema` gives: the value as parsed, or what is wrong with it. */
export type StandardResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
    readonly issues: readonly {
      readonly message: string;
      readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
    }[];
  };

/** A schema from Zod, Valibot, ArkType or any other library that follows https://standardschema.dev. */
export interface StandardSchema<Output = unknown> {
  /** What those libraries have in common. */
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly types?: { readonly input: unknown; readonly output: Output } | undefined;
    readonly jsonSchema?: {
      readonly input: (options: { readonly target: string }) => JsonObject;
      readonly output: (options: { readonly target: string }) => JsonObject;
    };
  };
}

export function isStandardSchema(schema: object): schema is StandardSchema {
  return "~standard" in schema;
}

/** The schema as JSON Schema. Throws, with the fix, if its library gives none. */
export function toJsonSchema(schema: StandardSchema | JsonObject, side: "input" | "output" = "input"): JsonObject {
  if (!isStandardSchema(schema)) return schema;
  const { jsonSchema, vendor } = schema["~standard"];
  if (jsonSchema) return jsonSchema[side]({ target: "draft-2020-12" });
  const fix = vendor === "valibot"
    ? ' unless it is wrapped in toStandardJsonSchema from "@valibot/to-json-schema"'
    : "";
  throw new Error(`this ${vendor} schema cannot give its JSON Schema${fix}`);
}

/** The types and checks of Zod 4 that JSON Schema has too. */
const PLAIN_ZOD = [
  ...["object", "array", "tuple", "record", "union", "string", "number", "boolean", "null", "literal", "enum", "any"],
  ...["unknown", "optional", "nullable", "nonoptional", "default", "readonly", "describe", "meta", "string_format"],
  ...["min_length", "max_length", "length_equals", "greater_than", "less_than", "multiple_of", "number_format"],
];
/** The keys under which a Zod schema holds others. */
const INNER_ZOD = ["checks", "innerType", "element", "items", "rest", "options", "keyType", "valueType", "catchall"];
/** The name of our own format, for whatever `URL` parses. */
export const ANY_URL = "any-url";

/** Whether the schema is known to do nothing that its JSON form leaves out, as a refinement or a transform does. */
export function isPlain(schema: unknown, seen: Set<unknown> = new Set()): boolean {
  if (seen.has(schema)) return true;
  seen.add(schema);
  const def = Object(schema)._zod?.def;
  if (!PLAIN_ZOD.includes(def?.check ?? def?.type) || def.coerce || def.fn) return false;
  if (def.hostname || def.protocol || def.normalize || /[ims]/.test(def.pattern?.flags ?? "")) return false;
  if (def.check === "string_format" && !def.pattern && def.format !== "url") return false;
  if (def.pattern && !isUsablePattern(def.pattern.source)) return false;
  const inner = [...Object.values(def.shape ?? {}), ...INNER_ZOD.flatMap((key) => def[key] ?? [])];
  return inner.every((member) => isPlain(member, seen));
}

/**
 * The JSON form with formats as schema libraries mean them. A pattern beside a format is the library's own definition of
 * it, and a URL is whatever `URL` parses, such as one with "Köln" in its path.
 */
export function withLibraryFormats(jsonSchema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(jsonSchema), (_key, node) => {
    if (!isObject(node) || node.type !== "string") return node;
    if (node.pattern) delete node.format;
    else if (node.format === "uri") node.format = ANY_URL;
    return node;
  });
}
