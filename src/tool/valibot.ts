// Converts a bare Valibot schema to JSON Schema. Frozen: it stays for programs that rely on it and gains no new cases,
// since `@valibot/to-json-schema` is the documented route. Every constraint that it leaves out is reported.
import type { JsonObject } from "../lib/json.ts";

/** The documented properties of Valibot's schemas and actions. Each has the few that its `type` calls for. */
interface ValibotNode {
  kind: string;
  type: string;
  pipe?: ValibotNode[];
  entries: Record<string, ValibotNode>;
  options: unknown[];
  items: ValibotNode[];
  item: ValibotNode;
  wrapped: ValibotNode;
  key: ValibotNode;
  value: ValibotNode;
  rest?: ValibotNode;
  default?: unknown;
  literal?: unknown;
  requirement?: unknown;
  description?: string;
  title?: string;
}

/** Where a schema is inside the whole, and the list that collects the constraints left out. */
interface SchemaLocation {
  path: string[];
  omitted: string[];
}

function inside({ path, omitted }: SchemaLocation, key: string): SchemaLocation {
  return { path: [...path, key], omitted };
}

function reportOmitted({ path, omitted }: SchemaLocation, constraint: string): void {
  omitted.push(path.length > 0 ? `${constraint} at ${JSON.stringify(path.join("."))}` : constraint);
}

const OPTIONAL = ["optional", "exact_optional", "nullish"];
const FORMATS: Record<string, string> = {
  email: "email",
  url: "uri",
  uuid: "uuid",
  iso_date: "date",
  iso_timestamp: "date-time",
};

function ofAction({ type, requirement, description, title }: ValibotNode, schema: JsonObject): JsonObject {
  const [min, max] = schema.type === "array" ? ["minItems", "maxItems"] : ["minLength", "maxLength"];
  if (type === "description") return { description };
  if (type === "title") return { title };
  if (type === "integer") return { type };
  if (type === "non_empty") return { [min]: 1 };
  if (type in FORMATS) return { format: FORMATS[type] };
  if (type === "regex" && requirement instanceof RegExp && !/[ims]/.test(requirement.flags)) {
    return { pattern: requirement.source };
  }
  if (typeof requirement !== "number") return {};
  const bounds: Record<string, JsonObject> = {
    min_length: { [min]: requirement },
    max_length: { [max]: requirement },
    length: { [min]: requirement, [max]: requirement },
    min_value: { minimum: requirement },
    max_value: { maximum: requirement },
    gt_value: { exclusiveMinimum: requirement },
    lt_value: { exclusiveMaximum: requirement },
    multiple_of: { multipleOf: requirement },
  };
  return bounds[type] ?? {};
}

function ofObject({ type, entries, rest }: ValibotNode, location: SchemaLocation): JsonObject {
  const required = Object.keys(entries).filter((key) => !OPTIONAL.includes(entries[key].type));
  return {
    type: "object",
    properties: Object.fromEntries(
      Object.entries(entries).map(([key, entry]) => [key, describe(entry, inside(location, key))]),
    ),
    ...(required.length > 0 && { required }),
    ...(type === "strict_object" && { additionalProperties: false }),
    ...(rest && { additionalProperties: describe(rest, inside(location, "*")) }),
  };
}

function ofSchema(node: ValibotNode, location: SchemaLocation): JsonObject {
  const describeHere = (inner: ValibotNode): JsonObject => describe(inner, location);
  const describeMember = (inner: ValibotNode): JsonObject => describe(inner, inside(location, "*"));
  const fallback = node.default !== undefined && typeof node.default !== "function" && { default: node.default };
  switch (node.type) {
    case "string":
    case "number":
    case "boolean":
    case "null":
      return { type: node.type };
    case "any":
    case "unknown":
      return {};
    case "literal":
      return { type: typeof node.literal, const: node.literal };
    case "picklist":
    case "enum":
      return { ...(node.options.every((item) => typeof item === "string") && { type: "string" }), enum: node.options };
    case "optional":
    case "exact_optional":
    case "undefinedable":
      return { ...describeHere(node.wrapped), ...fallback };
    case "nullable":
    case "nullish":
      return { anyOf: [describeHere(node.wrapped), { type: "null" }], ...fallback };
    case "non_optional":
      return describeHere(node.wrapped);
    case "array":
      return { type: "array", items: describeMember(node.item) };
    case "tuple":
    case "strict_tuple":
    case "loose_tuple":
      if (node.type === "strict_tuple") reportOmitted(location, "the length of strict_tuple");
      return { type: "array", prefixItems: node.items.map(describeMember), items: {}, minItems: node.items.length };
    case "object":
    case "strict_object":
    case "loose_object":
    case "object_with_rest":
      return ofObject(node, location);
    case "record":
      if (node.key.type !== "string" || node.key.pipe) reportOmitted(location, "the key schema of record");
      return { type: "object", additionalProperties: describeMember(node.value) };
    case "union":
    case "variant":
      return { anyOf: (node.options as ValibotNode[]).map(describeHere) };
    case "intersect":
      return { allOf: (node.options as ValibotNode[]).map(describeHere) };
    default:
      throw new Error(`Valibot's "${node.type}" has no JSON Schema here`);
  }
}

function describe(node: ValibotNode, location: SchemaLocation): JsonObject {
  if (!node.pipe) return ofSchema(node, location);
  const [first, ...steps] = node.pipe;
  const schema = describe(first, location);
  let transformed = false;
  for (const step of steps) {
    if (step.kind === "metadata") {
      Object.assign(schema, ofAction(step, schema));
    } else if (step.kind === "transformation") {
      if (step.type !== "trim") transformed = true;
    } else {
      // A check after a transformation is about its result, not about what the model writes.
      const keywords = step.kind === "validation" && !transformed ? ofAction(step, schema) : {};
      if (Object.keys(keywords).length === 0) reportOmitted(location, step.type);
      for (const [keyword, value] of Object.entries(keywords)) {
        if (losesConstraint(keyword, schema[keyword], value)) reportOmitted(location, `an earlier ${keyword}`);
        schema[keyword] = value;
      }
    }
  }
  return schema;
}

/** Whether replacing a keyword's value lets through something that the old value refused. */
function losesConstraint(keyword: string, before: unknown, after: unknown): boolean {
  if (before === undefined || before === after || keyword === "type") return false;
  if (/min/i.test(keyword)) return Number(after) < Number(before);
  if (/max/i.test(keyword)) return Number(after) > Number(before);
  return true;
}

/**
 * The JSON Schema of what a Valibot schema accepts, and the constraints that it leaves out. Throws for a schema that
 * JSON cannot carry, such as a date.
 */
export function valibotJsonSchema(schema: object): { jsonSchema: JsonObject; omitted: string[] } {
  const omitted: string[] = [];
  const jsonSchema = describe(schema as ValibotNode, { path: [], omitted });
  return { jsonSchema, omitted };
}
