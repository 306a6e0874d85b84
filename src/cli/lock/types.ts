// The module that `--types` writes. The converter prints some keywords as code, so it is given only a schema made here.
import { compile } from "@fumari/json-schema-to-typescript";
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import { normalize } from "../../tool/schema/normalize.ts";
import { propertiesOf, resolvePointer } from "../../tool/schema/parts.ts";
import { type Lock, readLock, withVisibleCharacters, writeLock } from "../../toolkit/lock/format.ts";

export const TYPES_MARK = 'Written by "callcard lock --types"';

const HEADER = `// ${TYPES_MARK}, which replaces any edit. Use it as createToolkit<Tools>(…).
// deno-fmt-ignore-file
// deno-lint-ignore-file
`;
const UNKNOWN = { tsType: "unknown" };
/** The converter's own name for an index signature, which it prints without quotes. */
const INDEX_KEY = "[k: string]";

function commentOf(description: unknown): JsonObject {
  // Compilers and editors act on tags such as `@ts-ignore`.
  const text = textOf(description)?.replace(/[\s\p{Cc}]+/gu, " ").replaceAll("*/", "*\\/").replaceAll("@", "\\@")
    .trim();
  return text ? { description: text } : {};
}

function objectOf(
  properties: [string, JsonObject][],
  required: string[],
  others: JsonObject | false = false,
): JsonObject {
  return { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: others };
}

/** Reduces a schema to its shape. What it refers to is added to `definitions`, under names that no card has chosen. */
function shapeOf(schema: JsonObject, definitions: Map<string, JsonObject>): JsonObject {
  const root = normalize(schema);
  const names = new Map<unknown, string>();
  const defined = new Set<unknown>();

  /** `aliases` are the definitions that lead here through no object or array. TypeScript refuses a circle of those. */
  function reference(target: unknown, aliases?: unknown[]): JsonObject {
    if (target === undefined || aliases?.includes(target)) return UNKNOWN;
    const name = names.get(target) ?? `Shape${definitions.size + 1}`;
    if (!names.has(target)) definitions.set(name, UNKNOWN);
    names.set(target, name);
    if (aliases) define(target, aliases);
    return { tsType: name };
  }

  function define(target: unknown, aliases: unknown[]): void {
    if (defined.has(target)) return;
    defined.add(target);
    definitions.set(names.get(target) as string, shape(target, [...aliases, target]));
  }

  function fields(node: JsonObject): JsonObject {
    const { additionalProperties: others, patternProperties } = node;
    const required = textsOf(node.required);
    const listed = { ...Object.fromEntries(required.map((name) => [name, true])), ...propertiesOf(node) };
    const described = (inner: unknown): JsonObject => ({ ...shape(inner), ...commentOf(Object(inner).description) });
    const properties = Object.entries(listed).filter(([name]) => name !== INDEX_KEY)
      .map(([name, inner]): [string, JsonObject] => [name, described(inner)]);
    if (properties.length === 0) return objectOf([], [], patternProperties ? UNKNOWN : shape(others));
    // Unless the schema asks for other fields, one that it does not list is taken for a misspelling.
    return objectOf(properties, required, others || patternProperties ? UNKNOWN : false);
  }

  function items({ items, prefixItems, minItems, maxItems }: JsonObject): JsonObject {
    const fixed = listOf(prefixItems).map((inner) => shape(inner));
    const isTuple = fixed.length > 0 && (items === false || maxItems === fixed.length) && minItems === fixed.length;
    if (isTuple) return { type: "array", items: fixed, minItems, maxItems: minItems };
    return { type: "array", items: fixed.length > 0 ? { anyOf: [...fixed, shape(items)] } : shape(items) };
  }

  function shape(node: unknown, aliases?: unknown[]): JsonObject {
    if (!isObject(node)) return node === false ? { tsType: "never" } : { ...UNKNOWN };
    const values = "const" in node ? [node.const] : listOf(node.enum);
    if (values.length > 0 && values.every((value) => typeof value !== "object" || value === null)) {
      return { anyOf: values.map((value) => ({ tsType: JSON.stringify(value) })) };
    }
    const types = textsOf([node.type ?? (node.properties ? "object" : node.items && "array")].flat());
    if (types.length > 0 && node.nullable === true) types.push("null");
    const own = types.map((type) => type === "object" ? fields(node) : type === "array" ? items(node) : { type });
    const [anyOf, oneOf, allOf] = [node.anyOf, node.oneOf, node.allOf]
      .map((list) => listOf(list).map((inner) => shape(inner, aliases)));
    const parts = [
      ...node.$ref ? [reference(resolvePointer(node.$ref, root), aliases)] : [],
      ...[own, anyOf, oneOf].flatMap((choices) => choices.length > 1 ? { anyOf: choices } : choices),
      ...allOf,
    ];
    return parts.length > 1 ? { allOf: parts } : { ...parts[0] ?? UNKNOWN };
  }

  const top = shape(root);
  // The loop also visits what is named meanwhile.
  for (const target of names.keys()) define(target, []);
  return top;
}

/** The converter leaves the layout to a formatter, which would be a hundred times its size. */
function indented(code: string): string {
  let depth = 0;
  return code.split("\n").map((line) => line.trim()).filter(Boolean).map((line) => {
    if (line.startsWith("}")) depth--;
    const isComment = line.startsWith("*");
    const indent = "  ".repeat(Math.max(0, depth)) + (isComment ? " " : "");
    if (!isComment && line.endsWith("{")) depth++;
    return `${indent}${line}\n`;
  }).join("");
}

export async function writeTypes(given: Lock): Promise<string> {
  // As it is stored, so that the order in which a card lists things makes no difference.
  const lock = readLock(JSON.parse(writeLock(given)), "the lock");
  const definitions = new Map<string, JsonObject>();
  const sideOf = (schema?: JsonObject): JsonObject => shapeOf(schema ?? {}, definitions);
  const tools = ([["a2a", "data"], ["mcp", "args"]] as const).flatMap(([kind, inputKey]) =>
    [...lock[kind].values()].flatMap(({ tools }) => tools).map(
      ({ name, description, input, output }): [string, JsonObject] => {
        const sides = objectOf([[inputKey, sideOf(input)], ["output", sideOf(output)]], [inputKey, "output"]);
        return [name, { ...sides, ...commentOf(description) }];
      },
    )
  );
  const declarations = [["Tools", objectOf(tools, tools.map(([name]) => name))] as const, ...definitions];
  const code = await Promise.all(declarations.map(([name, schema]) => {
    return compile(JSON.parse(JSON.stringify(schema)), name, { bannerComment: "", maxItems: -1 });
  }));
  return withVisibleCharacters([HEADER, ...code.map(indented)].join("\n"));
}
