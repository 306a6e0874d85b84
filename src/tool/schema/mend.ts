// OpenAI and Anthropic answer 400 to a whole request over one tool's schema. This makes a copy that they accept.
// The tool still checks its arguments against the original.
import { type JsonObject, listOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { allowsObject, foldRoot } from "./fold_root.ts";
import { normalize, subschemas } from "./normalize.ts";
import { propertiesOf } from "./parts.ts";

/** A schema that providers accept. */
export interface MendedSchema {
  schema: JsonObject & { type: "object" };
  /** What was lost on the way, which only the tool's author can put right. */
  faults: string[];
}

const ANTHROPIC_NAME = /^[a-zA-Z0-9_.-]{1,64}$/;

/** OpenAI wants every array to have a schema for its items. */
function addItems(schema: JsonObject): void {
  if (![schema.type].flat().includes("array") || typeof schema.items === "object") return;
  if (schema.items === false) schema.maxItems = listOf(schema.prefixItems).length;
  schema.items = {};
}

/** Moves the properties whose names Anthropic refuses to the description. */
function describeOddNames(schema: JsonObject, faults: Set<string>): void {
  const members = Object.entries(propertiesOf(schema));
  const odd = new Map(members.filter(([name]) => !ANTHROPIC_NAME.test(name)));
  if (odd.size === 0) return;
  const required = textsOf(schema.required);
  const moved = { properties: Object.fromEntries(odd), required: required.filter((name) => odd.has(name)) };
  schema.description = textsOf([schema.description, `It also takes: ${JSON.stringify(moved)}`]).join("\n");
  schema.properties = Object.fromEntries(members.filter(([name]) => !odd.has(name)));
  if (schema.required) schema.required = required.filter((name) => !odd.has(name));
  delete schema.additionalProperties;
  delete schema.unevaluatedProperties;
  faults.add(`Anthropic refuses the name ${quote([...odd.keys()][0])}, so Claude is only told of it in words`);
}

/** With `plainNames`, every property's name is one that Anthropic accepts. */
export function mendSchema(given: unknown, { plainNames }: { plainNames: boolean }): MendedSchema {
  const faults = new Set<string>();
  const normal = normalize(given, faults);
  if (!allowsObject(normal)) faults.add("it does not describe an object, which is all that a model can send");
  const schema: MendedSchema["schema"] = { properties: {}, ...foldRoot(normal), type: "object" };
  // From the top down, so that what has gone into a description is not visited, and its escapes are never doubled.
  const nodes = new Set<JsonObject>([schema]);
  for (const node of nodes) {
    addItems(node);
    if (plainNames) describeOddNames(node, faults);
    for (const inner of subschemas(node)) nodes.add(inner);
  }
  return { schema, faults: [...faults] };
}
