// An MCP form is flat, and has only text, numbers, booleans and choices. Any other value is typed in as JSON.
import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import { isObject, type JsonObject, listOf, textOf, textsOf, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { unwrapSchema } from "../../tool/schema_parts.ts";

type FormSchema = ElicitRequestFormParams["requestedSchema"];
type FormField = FormSchema["properties"][string];

/** The one field of a form whose answer is not an object. */
const ANSWER = "answer";
const ANSWER_TITLE = "Your answer";
const FORMATS = ["email", "uri", "date", "date-time"];
const MAX_SCHEMA_CHARS = 500;

/** How to turn a form's fields back into the answer. */
export interface FormLayout {
  /** `text` and `value` forms have one field. An `object` form has one for each property. */
  kind: "text" | "value" | "object";
  /** The fields that hold JSON text. */
  jsonFields: string[];
}

/** The form for a question. Without a schema, it takes a line of text. */
export function formFor(schema: JsonObject | undefined): { requestedSchema: FormSchema; layout: FormLayout } {
  let kind: FormLayout["kind"] = "object";
  const root = schema ?? {};
  let object = unwrapSchema(root, root);
  if (!isObject(object.properties) || Object.keys(object.properties).length === 0) {
    kind = schema ? "value" : "text";
    const answer = { title: ANSWER_TITLE, ...schema ? object : { type: "string" } };
    object = { properties: { [ANSWER]: answer }, required: [ANSWER] };
  }
  const jsonFields: string[] = [];
  const fields = Object.entries(object.properties as JsonObject).map(([name, given]): [string, FormField] => {
    const property = unwrapSchema(given, root);
    const field = plainField(property, root);
    if (!field) jsonFields.push(name);
    return [
      name,
      { ...pick(property, "string", ["title", "description"]), ...field ?? jsonField(property) } as FormField,
    ];
  });
  const properties = Object.fromEntries(fields);
  const required = textsOf(object.required).filter((name) => Object.hasOwn(properties, name));
  return { requestedSchema: { type: "object", properties, required }, layout: { kind, jsonFields } };
}

/** The tool's arguments for what the user filled in, or nothing if the reply holds no answer. The agent checks them. */
export function argumentsFrom(reply: unknown, { kind, jsonFields }: FormLayout): JsonObject | undefined {
  if (!isObject(reply) || reply.action !== "accept" || !isObject(reply.content)) return undefined;
  if (kind === "text") return textOf(reply.content[ANSWER]) ? { task: reply.content[ANSWER] } : undefined;
  const values = Object.fromEntries(
    Object.entries(reply.content).flatMap(([name, value]) => {
      if (!jsonFields.includes(name) || typeof value !== "string") return [[name, value]];
      if (value.trim() === "") return [];
      const parsed = tryParse(value);
      return [[name, parsed === undefined ? value : parsed]];
    }),
  );
  if (kind === "object") return { data: values };
  // A tool reads a string in `data` as JSON, which keeps the text "12" apart from the number.
  return values[ANSWER] === undefined ? undefined : { data: JSON.stringify(values[ANSWER]) };
}

/** The keywords that are set to a value of the right type. A client refuses a whole form for one that is not. */
function pick(schema: JsonObject, type: "string" | "number" | "boolean", keywords: string[]): JsonObject {
  // deno-lint-ignore valid-typeof
  return Object.fromEntries(keywords.filter((key) => typeof schema[key] === type).map((key) => [key, schema[key]]));
}

/** The values and labels of a choice among strings, in any of the ways that JSON Schema has to write one. */
function choicesOf(schema: JsonObject): { const: string; title: string }[] | undefined {
  const values = schema.const === undefined ? schema.enum : [schema.const];
  const options = values ? listOf(values).map((value) => ({ const: value })) : listOf(schema.oneOf ?? schema.anyOf);
  const choices = options.filter(isObject).flatMap(({ const: value, title }) =>
    typeof value === "string" ? [{ const: value, title: textOf(title) ?? value }] : []
  );
  return choices.length > 0 && choices.length === options.length ? choices : undefined;
}

/** The field for a value that a form can show as it is. */
function plainField(schema: JsonObject, root: JsonObject): JsonObject | undefined {
  const { type, format, items } = schema;
  const choices = choicesOf(schema);
  if (choices) {
    // Older clients know only `enum`.
    const hasTitles = choices.some((choice) => choice.title !== choice.const);
    const options = hasTitles ? { oneOf: choices } : { enum: choices.map((choice) => choice.const) };
    return { type: "string", ...options, ...pick(schema, "string", ["default"]) };
  }
  switch (type) {
    case "boolean":
      return { type, ...pick(schema, "boolean", ["default"]) };
    case "number":
    case "integer":
      return { type, ...pick(schema, "number", ["minimum", "maximum", "default"]) };
    case "string":
      return {
        type,
        ...pick(schema, "number", ["minLength", "maxLength"]),
        ...pick(schema, "string", FORMATS.includes(format as string) ? ["format", "default"] : ["default"]),
      };
    case "array": {
      const values = choicesOf(unwrapSchema(items, root))?.map((choice) => choice.const);
      const limits = pick(schema, "number", ["minItems", "maxItems"]);
      return values && { type, items: { type: "string", enum: values }, ...limits };
    }
  }
}

function jsonField({ title: _title, description, $schema: _dialect, ...rest }: JsonObject): JsonObject {
  const hint = `JSON that matches ${clip(JSON.stringify(rest), MAX_SCHEMA_CHARS)}`;
  return { type: "string", description: textOf(description) ? `${description} (${hint})` : hint };
}
