// A schema from a card or a question is someone else's text. It is measured before it is passed on.
import { isObject, type JsonObject } from "../../lib/json.ts";
import { isDeeperThan, resolvePointer } from "../../tool/schema/parts.ts";

/** A tool's schema goes into every request to a model. */
const MAX_LENGTH = 16_384;
const MAX_DEPTH = 32;

/** A schema that is fit to pass on, or else why it is not, as words that follow "its schema". */
export function checkSchema(given: unknown): { schema?: JsonObject; fault?: string } {
  const schema = given === true ? {} : given;
  if (!isObject(schema)) return { fault: "is not on the card as a JSON Schema, and URLs are not fetched" };
  if (isDeeperThan(schema, MAX_DEPTH)) return { fault: `is nested more than ${MAX_DEPTH} deep` };
  const refs: string[] = [];
  const json = JSON.stringify(schema, (key, value) => {
    if (key === "$ref" && typeof value === "string") refs.push(value);
    return value;
  });
  if (json.length > MAX_LENGTH) return { fault: `is over ${MAX_LENGTH} characters` };
  if (!refs.map((ref) => resolvePointer(ref, schema)).every((to) => isObject(to) || typeof to === "boolean")) {
    return { fault: 'has a "$ref" that points to no part of itself' };
  }
  return { schema };
}
