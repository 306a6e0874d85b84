// Reads a JSON Schema as the fields of a form. The schema is an agent's own, so its patterns are never run, and only
// references into itself are followed. The agent checks the answer against all of it.
import { isObject, type JsonObject, listOf, textOf, textsOf, tryParse } from "../lib/json.ts";
import { clip } from "../lib/quote.ts";
import { propertiesOf, unwrapSchema } from "./schema/parts.ts";

export interface SchemaField {
  /** The keys that lead to it. Empty if it is the whole answer. */
  path: string[];
  isRequired: boolean;
  /** Absent if the schema names no single type. */
  type?: string;
  choices?: unknown[];
  /** What to show for each choice. */
  titles?: string[];
  /** For a list, what each item is. */
  item?: FieldKind;
  about?: string;
  default?: unknown;
  /** Its own schema, for titles, bounds and the like. */
  schema: JsonObject;
}

type FieldKind = Pick<SchemaField, "type" | "choices" | "titles" | "item">;

const MAX_DEPTH = 4;
const MAX_FIELDS = 50;
const SIMPLE_TYPES = ["string", "number", "integer", "boolean"];
const TYPE_HINTS = new Map(
  Object.entries({ string: "text", number: "number", integer: "whole number", boolean: "yes/no" }),
);

function kindOf(schema: JsonObject): FieldKind {
  const branches = listOf(schema.anyOf ?? schema.oneOf ?? [schema]);
  const constants = branches.filter(isObject).filter((branch) => "const" in branch);
  const options = constants.length === branches.length
    ? constants
    : listOf(schema.enum).map((value): JsonObject => ({ const: value }));
  const type = textOf(schema.type);
  // A box that must be ticked is still a yes or a no.
  if (options.length === 0 || type === "boolean") return { type };
  const titles = options.map((option) => option !== schema && textOf(option.title) || wordFor(option.const));
  return { type, choices: options.map((option) => option.const), titles };
}

/**
 * `root` is what references start from, and `depth` is how many levels of objects are taken apart. A nested form that
 * would be too long is one field, for JSON.
 */
export function fieldsOf(whole: JsonObject, root: JsonObject = whole, depth = MAX_DEPTH): SchemaField[] {
  function* walk(value: unknown, path: string[], isRequired: boolean): Generator<SchemaField> {
    const schema = unwrapSchema(value, root);
    const properties = Object.entries(propertiesOf(schema));
    // An optional object is one field, so that it can be skipped whole.
    if (properties.length > 0 && isRequired && path.length < depth) {
      const required = new Set(textsOf(schema.required));
      for (const [name, property] of properties) yield* walk(property, [...path, name], required.has(name));
      return;
    }
    const kind = kindOf(schema);
    const item = kind.type === "array" ? kindOf(unwrapSchema(schema.items, root)) : undefined;
    yield {
      path,
      isRequired,
      ...kind,
      item: item?.choices || SIMPLE_TYPES.includes(item?.type ?? "") ? item : undefined,
      about: textOf(schema.description) ?? textOf(schema.title),
      default: schema.default,
      schema,
    };
  }

  const fields: SchemaField[] = [];
  for (const field of walk(whole, [], true)) {
    if (fields.push(field) > MAX_FIELDS && depth > 1) return [{ path: [], isRequired: true, schema: whole }];
  }
  return fields;
}

export function labelOf({ path }: SchemaField): string {
  return clip(path.join("."), 100) || "answer";
}

export function wordFor(value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** What to type for a field, such as "whole number". */
export function hintFor({ type, choices, item }: FieldKind): string {
  if (choices) return clip(choices.map(wordFor).join("/"), 300);
  return item ? `${hintFor(item)}, with commas between` : TYPE_HINTS.get(type ?? "") ?? "JSON";
}

function readChoice(text: string, choices: unknown[]): unknown {
  const exact = choices.find((choice) => wordFor(choice) === text);
  return exact !== undefined ? exact : choices.find((choice) => wordFor(choice).toLowerCase() === text.toLowerCase());
}

/** Refuses "1,234", which is one number in London and another in Berlin, and one that JavaScript would round. */
function readNumber(text: string, type: string): number | undefined {
  const number = /^[+-]?(\d+|\d*\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  const mustBeWhole = type === "integer" || !/[.e]/i.test(text);
  return (mustBeWhole ? Number.isSafeInteger(number) : Number.isFinite(number)) ? number : undefined;
}

/** The value that a typed line stands for, or `undefined` if it does not fit the field. */
export function readField(line: string, { type, choices, item }: FieldKind): unknown {
  const text = line.trim();
  if (choices) return readChoice(text, choices);
  if (type === "string") return text;
  if (type === "number" || type === "integer") return readNumber(text, type);
  if (type === "boolean") {
    if (/^(y|yes|true)$/i.test(text)) return true;
    return /^(n|no|false)$/i.test(text) ? false : undefined;
  }
  if (!item || text.startsWith("[")) return tryParse(text);
  const items = text.split(",").filter((piece) => piece.trim()).map((piece) => readField(piece, item));
  return items.includes(undefined) ? undefined : items;
}

/** The answer that these values make up. A field without a value is left out. */
export function assemble(values: [SchemaField, unknown][]): unknown {
  // Without a prototype, a key such as "__proto__" is a key like any other.
  const answer: JsonObject = Object.create(null);
  for (const [{ path }, value] of values) {
    if (path.length === 0) return value;
    let holder = answer;
    for (const key of path.slice(0, -1)) holder = (holder[key] ??= Object.create(null)) as JsonObject;
    holder[path[path.length - 1]] = value;
  }
  return JSON.parse(JSON.stringify(answer));
}

/** An answer for `--data` with a blank for each required value. It is not JSON until they are filled in. */
export function answerTemplate(fields: SchemaField[]): string {
  const blanks = fields.map((field): [SchemaField, unknown] => {
    const word = field.type === "boolean" ? "true or false" : (field.type ?? "value").toUpperCase();
    const blank = field.choices ? hintFor(field).replace(/\W+/g, " or ") : word;
    return [field, field.isRequired ? `<${blank}>` : undefined];
  });
  return JSON.stringify(assemble(blanks), null, 1).replace(/"(<[^"]*>)"/g, "$1").replace(/\n */g, " ");
}
