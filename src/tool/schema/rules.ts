// A JSON Schema made ready for `evaluate`: its references resolved, and its patterns and formats compiled.
import { format, type Schema } from "@cfworker/json-schema";
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { BOUND, normalize } from "./normalize.ts";
import { canonical, resolvePointer, typeOf } from "./parts.ts";
import { matcherOf, MAX_STATES, type Spend } from "./pattern.ts";
import { ANY_URL } from "./standard.ts";

/** The library's formats are regular expressions, which are quick only on short texts. */
const MAX_FORMATTED = 2048;
const PLAIN = /^(type|multipleOf|required|dependentRequired)$/;
const SINGLE = [
  ...["not", "if", "then", "else", "items", "contains", "unevaluatedItems"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
] as const;
const LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"] as const;

/** Gives `undefined` where the schema's author may mean something else by it than we would. */
export type TextTest = (text: string, spend: Spend) => boolean | undefined;

/** One schema, with rules in place of the schemas inside it. */
export interface Rule
  extends Partial<Record<typeof SINGLE[number] | "$ref", Rule>>, Partial<Record<typeof LISTS[number], Rule[]>> {
  /** Where it is, as a JSON Pointer. */
  at: string;
  /** The keywords that hold no schema and take bounded time, which the library checks. */
  plain: Schema | false;
  /** What checking those costs, in steps. */
  cost: number;
  /** For `const` and `enum`, which the library compares with each of their values in turn. */
  choices?: { keyword: string; allows: (value: unknown, spend: Spend) => boolean; message: string }[];
  texts?: { keyword: string; test: TextTest; message: string }[];
  uniqueItems?: boolean;
  minContains?: number;
  maxContains?: number;
  properties?: Map<string, Rule>;
  patternProperties?: [TextTest, Rule][];
  dependentSchemas?: [string, Rule][];
  /** At the top: whether any rule asks what the others have left unevaluated. */
  tracksCover?: boolean;
}

export function escapeKey(key: string): string {
  return key.replaceAll("~", "~0").replaceAll("/", "~1");
}

function choicesOf(schema: JsonObject): Rule["choices"] {
  return ["const", "enum"].filter((keyword) => keyword in schema).map((keyword) => {
    const values = keyword === "enum" ? listOf(schema.enum) : [schema.const];
    const texts = new Set(values.map(canonical));
    const types = new Set(values.map(typeOf));
    function allows(value: unknown, spend: Spend): boolean {
      if (!types.has(typeOf(value))) return false;
      const text = canonical(value);
      spend(text.length / 8);
      return texts.has(text);
    }
    const message = `Instance does not match ${keyword === "enum" ? "any of " : ""}${JSON.stringify(schema[keyword])}`;
    return { keyword, allows, message };
  });
}

function formatTest(name: string): TextTest | undefined {
  if (name === ANY_URL) return (text) => URL.canParse(text);
  // The library's own takes twice as long with each letter.
  if (name === "url") return (text) => /^(https?|ftp):\/\/\S+$/i.test(text) && URL.canParse(text);
  // Each language has a "regex" of its own, and a short one can take long to compile.
  if (name === "regex" || !Object.hasOwn(format, name)) return undefined;
  const isAddress = /^[ui]ri(-reference)?$/.test(name);
  // A `data:` URL may be of any length, and past its start is only a run of legal characters.
  return (text) =>
    text.length <= MAX_FORMATTED ? format[name](text) : isAddress && !/[\s"<>\\^`{|}]/.test(text) &&
      format[name](text.slice(0, MAX_FORMATTED).replace(/%.?$|[\ud800-\udbff]$/, ""));
}

/**
 * Throws if a pattern cannot be used. With `isForeign` it is then left unchecked, and a format, which by the standard
 * only describes a value, refuses none.
 */
export function ruleOf(given: JsonObject, isForeign: boolean): Rule {
  const root = normalize(given);
  // Before draft 2019-09, the keywords beside a reference do not count.
  const isOld = /draft-0\d/.test(String(root.$schema));
  const rules = new Map<unknown, Rule>();
  const references: [Rule, string][] = [];
  const room = { states: MAX_STATES };

  function patternTest(pattern: string): TextTest {
    try {
      const matches = matcherOf(pattern, room);
      // In Python and Rust, these classes take the letters and digits of every script.
      const isAmbiguous = isForeign && /\\[wdb]/i.test(pattern);
      return (text, spend) => matches(text, spend) ? true : isAmbiguous && /[^\0-\x7f]/.test(text) ? undefined : false;
    } catch (error) {
      if (isForeign) return () => undefined;
      throw new TypeError(`the pattern ${quote(pattern)} cannot be used: ${messageOf(error)}`);
    }
  }

  function textTests({ pattern, format: name }: Schema): Rule["texts"] {
    const hasFormat = name && formatTest(name);
    const test: TextTest = (text, spend) => (hasFormat && hasFormat(text, spend)) || (isForeign ? undefined : false);
    return [
      pattern && { keyword: "pattern", test: patternTest(pattern), message: `pattern ${quote(pattern)}` },
      hasFormat && { keyword: "format", test, message: `format "${name}"` },
    ].flatMap((entry) => entry || []);
  }

  function compile(source: unknown, at: string): Rule {
    if (!isObject(source)) return { at, plain: source ? {} : false, cost: 1 };
    const schema = isOld && source.$ref ? { $ref: source.$ref } : source;
    const members = (keyword: string): [string, Rule][] =>
      Object.entries(Object(schema[keyword])).map(([name, member]) => [
        name,
        compile(Array.isArray(member) ? { required: member } : member, `${at}/${keyword}/${escapeKey(name)}`),
      ]);
    const plain = Object.fromEntries(Object.entries(schema).filter(([key]) => PLAIN.test(key) || BOUND.test(key)));
    // OpenAPI's way to allow null.
    if (schema.nullable === true && plain.type) plain.type = [plain.type, "null"].flat();
    const { uniqueItems, minContains, maxContains } = schema as Schema;
    const cost = 1 + JSON.stringify(plain).length / 128;
    const rule: Rule = { at, plain, cost, uniqueItems, minContains, maxContains };
    rule.choices = choicesOf(schema);
    rule.texts = textTests(schema);
    rules.set(source, rule);
    if (schema.$ref) references.push([rule, String(schema.$ref)]);
    for (const key of SINGLE) if (key in schema) rule[key] = compile(schema[key], `${at}/${key}`);
    for (const key of LISTS.filter((key) => key in schema)) {
      rule[key] = listOf(schema[key]).map((member, index) => compile(member, `${at}/${key}/${index}`));
    }
    rule.properties = new Map(members("properties"));
    rule.patternProperties = members("patternProperties").map(([pattern, member]) => [patternTest(pattern), member]);
    rule.dependentSchemas = [...members("dependentSchemas"), ...members("dependencies")];
    return rule;
  }

  const top = compile(root, "");
  // The loop also visits what `compile` adds meanwhile.
  for (const [rule, reference] of references) {
    const target = resolvePointer(reference, root);
    rule.$ref = rules.get(target) ?? compile(target, reference.slice(1));
  }
  top.tracksCover = [...rules.values()].some((rule) => rule.unevaluatedItems || rule.unevaluatedProperties);
  return top;
}
