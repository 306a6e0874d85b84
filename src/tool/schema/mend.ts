// OpenAI, Anthropic and llama.cpp fail a whole request over one tool's schema. This makes a copy that they accept.
// The tool still checks its arguments against the original.
import { type JsonObject, listOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { allowsObject, foldRoot } from "./fold_root.ts";
import { BOUND, normalize, subschemas } from "./normalize.ts";
import { propertiesOf } from "./parts.ts";

/** A schema that providers accept. */
export interface MendedSchema {
  schema: JsonObject & { type: "object" };
  /** What was lost on the way, which only the tool's author can put right. */
  faults: string[];
}

const ANTHROPIC_NAME = /^[a-zA-Z0-9_.-]{1,64}$/;

/** llama.cpp writes out a rule for each repeat. */
const MAX_COUNT = 1000;

/** llama.cpp reads `true` and `false` only where they say whether an object may have other keys. */
function spellOutBooleans(schema: JsonObject): void {
  const spelled = (member: unknown): unknown =>
    member === true ? {} : member === false ? { not: {}, description: "Never give this" } : member;
  for (const keyword of ["properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"]) {
    const members = Object(schema[keyword]);
    for (const key of Object.keys(members)) members[key] = spelled(members[key]);
  }
}

/** Whether a provider may fail on a keyword, although the tool can check it. */
function isRisky(schema: JsonObject, keyword: string): boolean {
  // Each provider compiles patterns in a dialect of its own, and refuses much of the others'.
  if (keyword === "pattern" || keyword === "patternProperties") return true;
  if (!BOUND.test(keyword)) return false;
  const bound = Number(schema[keyword]);
  if (keyword.endsWith("imum")) return Math.abs(bound) > Number.MAX_SAFE_INTEGER;
  // llama.cpp runs out of memory on a least count that is above the greatest.
  const isUpsideDown = bound > Number(schema[keyword.replace("min", "max")]);
  return !Number.isInteger(bound) || bound < 0 || bound > MAX_COUNT || isUpsideDown;
}

/** Moves the keywords that a provider may fail on to the description. */
function describeRisky(schema: JsonObject): void {
  const risky = Object.entries(schema).filter(([keyword]) => isRisky(schema, keyword));
  if (risky.length === 0) return;
  if (schema.patternProperties) delete schema.additionalProperties;
  for (const [keyword] of risky) delete schema[keyword];
  const notes = risky.map(([keyword, value]) =>
    keyword === "pattern" ? `It must match the pattern ${value}` : `Its ${keyword}: ${JSON.stringify(value)}`
  );
  schema.description = textsOf([schema.description, ...notes]).join("\n");
}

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
    // To llama.cpp, an empty schema means an object.
    if (Object.keys(node).length === 0) node.description = "Any value";
    addItems(node);
    spellOutBooleans(node);
    describeRisky(node);
    if (plainNames) describeOddNames(node, faults);
    for (const inner of subschemas(node)) nodes.add(inner);
  }
  // llama.cpp takes no reference to the top.
  const recurring = [...nodes].filter(({ $ref }) => $ref === "#");
  for (const node of recurring) node.$ref = "#/$defs/callcard_top";
  if (recurring.length > 0) {
    const { $schema: _dialect, $defs, definitions: _definitions, ...top } = schema;
    schema.$defs = { ...Object($defs), callcard_top: structuredClone(top) };
  }
  return { schema, faults: [...faults] };
}
