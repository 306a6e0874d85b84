// Another agent's schema cannot be given to a validator as it is. A pattern, a format or a chain of references could
// take minutes to check, and a malformed keyword would throw.
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../lib/json.ts";
import { JSON_TYPES, propertiesOf, resolvePointer } from "./schema_parts.ts";

/** References are written out, until the copy has about this many characters. */
const MAX_LENGTH = 32_000;
const MAX_DEPTH = 32;
const BOUND = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum)$/;

/** Whether a keyword that holds no other schema is well formed, and quick to check. */
function isKept([keyword, value]: [string, unknown]): boolean {
  if (keyword === "type") return [value].flat().length > 0 && [value].flat().every((type) => JSON_TYPES.includes(type));
  if (keyword === "enum") return listOf(value).length > 0;
  if (keyword === "required") return Array.isArray(value) && textsOf(value).length === value.length;
  if (keyword === "title" || keyword === "description") return !!textOf(value);
  return keyword === "const" || keyword === "default" || (BOUND.test(keyword) && typeof value === "number");
}

/** A copy with only the common keywords, which allows all that the schema allows. Its author checks the rest. */
export function lenientSchema(root: JsonObject): JsonObject {
  let room = MAX_LENGTH;

  function copy(schema: unknown, ancestors: unknown[]): JsonObject {
    if (!isObject(schema) || room <= 0 || ancestors.length > MAX_DEPTH || ancestors.includes(schema)) return {};
    const inner = (member: unknown): JsonObject => copy(member, [...ancestors, schema]);
    // Before draft 2019-09, the keywords beside a reference do not count.
    if (schema.$ref) return inner(resolvePointer(schema.$ref, root));

    const result = Object.fromEntries(Object.entries(schema).filter(isKept));
    const members = Object.entries(propertiesOf(schema));
    room -= JSON.stringify([result, members.map(([name]) => name)]).length;
    if (members.length) result.properties = Object.fromEntries(members.map(([name, member]) => [name, inner(member)]));
    const { additionalProperties: others, items } = schema;
    if (!schema.patternProperties && (others === false || isObject(others))) {
      result.additionalProperties = others && inner(others);
    }
    if (isObject(items) && !schema.prefixItems) result.items = inner(items);
    if (listOf(schema.allOf).length) result.allOf = listOf(schema.allOf).map(inner);
    // Without their patterns, several branches of a `oneOf` may fit.
    const branches = listOf(schema.anyOf ?? schema.oneOf);
    if (branches.length) result.anyOf = branches.map(inner);
    return result;
  }

  return copy(root, []);
}
