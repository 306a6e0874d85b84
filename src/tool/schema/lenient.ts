// Another agent's schema cannot be passed on to someone's validator as it is: a pattern, a format or a chain of
// references could take minutes to check.
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
import { BOUND, normalize } from "./normalize.ts";
import { propertiesOf, resolvePointer } from "./parts.ts";

/** References are written out, until the copy has about this many characters. */
const MAX_LENGTH = 32_000;
const MAX_DEPTH = 32;
/** What even an empty schema takes, with the keyword or comma beside it. */
const NODE_LENGTH = 12;

/** Whether a keyword holds no other schema, and is quick to check. */
function isKept([keyword, value]: [string, unknown]): boolean {
  if (keyword === "enum") return listOf(value).length > 0;
  return /^(type|const|required|title|description|default)$/.test(keyword) || BOUND.test(keyword);
}

/** A copy with only the common keywords, which allows all that the schema allows. Its author checks the rest. */
export function lenientSchema(given: JsonObject, { allowsNewFields = false } = {}): JsonObject {
  const root = normalize(given);
  let room = MAX_LENGTH;

  function copy(schema: unknown, ancestors: unknown[]): JsonObject {
    room -= NODE_LENGTH;
    if (!isObject(schema) || room <= 0 || ancestors.length > MAX_DEPTH || ancestors.includes(schema)) return {};
    const inner = (member: unknown): JsonObject => copy(member, [...ancestors, schema]);
    // Before draft 2019-09, the keywords beside a reference do not count.
    if (schema.$ref) return inner(resolvePointer(schema.$ref, root));

    const result = Object.fromEntries(Object.entries(schema).filter(isKept));
    if (schema.nullable === true && result.type) result.type = [...new Set([result.type, "null"].flat())];
    const members = Object.entries(propertiesOf(schema));
    room -= JSON.stringify([result, members.map(([name]) => name)]).length;
    if (members.length) result.properties = Object.fromEntries(members.map(([name, member]) => [name, inner(member)]));
    const { additionalProperties: others = true, items, allOf, oneOf, anyOf = oneOf } = schema;
    const isOpen = others === true || schema.patternProperties || (allowsNewFields && (members.length > 0 || !others));
    if (!isOpen) result.additionalProperties = others && inner(others);
    if (isObject(items) && !schema.prefixItems) result.items = inner(items);
    if (allOf) result.allOf = listOf(allOf).map(inner);
    // Without their patterns, several branches of a `oneOf` may fit.
    if (anyOf) result.anyOf = listOf(anyOf).map(inner);
    return result;
  }

  return copy(root, []);
}
