// A JSON Schema made ready for `evaluate`: its references resolved, and its patterns and formats compiled.
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { type Assertion, assertionsOf, formatTest } from "./assertions.ts";
import { normalize } from "./normalize.ts";
import { resolvePointer } from "./parts.ts";
import { matcherOf, MAX_STATES, type Spend } from "./pattern.ts";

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
  assertions: [keyword: string, Assertion][];
  texts?: { keyword: string; test: TextTest; message: string }[];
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

  function textTests({ pattern, format: name }: { pattern?: string; format?: string }): Rule["texts"] {
    const hasFormat = name && formatTest(name);
    const test: TextTest = (text) => (hasFormat && hasFormat(text)) || (isForeign ? undefined : false);
    return [
      pattern && { keyword: "pattern", test: patternTest(pattern), message: `pattern ${quote(pattern)}` },
      hasFormat && { keyword: "format", test, message: `format "${name}"` },
    ].flatMap((entry) => entry || []);
  }

  function compile(source: unknown, at: string): Rule {
    if (!isObject(source)) return { at, assertions: source ? [] : [["", () => "Not allowed"]] };
    const schema = isOld && source.$ref ? { $ref: source.$ref } : source;
    const members = (keyword: string): [string, Rule][] =>
      Object.entries(Object(schema[keyword])).map(([name, member]) => [
        name,
        compile(Array.isArray(member) ? { required: member } : member, `${at}/${keyword}/${escapeKey(name)}`),
      ]);
    const { minContains, maxContains } = schema as Record<string, number>;
    const rule: Rule = { at, assertions: assertionsOf(schema), texts: textTests(schema), minContains, maxContains };
    rules.set(source, rule);
    if (schema.$ref) references.push([rule, String(schema.$ref)]);
    for (const key of SINGLE) if (key in schema) rule[key] = compile(schema[key], `${at}/${key}`);
    for (const key of LISTS.filter((key) => key in schema)) {
      rule[key] = listOf(schema[key]).map((member, index) => compile(member, `${at}/${key}/${index}`));
    }
    rule.properties = new Map(members("properties"));
    rule.patternProperties = members("patternProperties").map(([pattern, member]) => [patternTest(pattern), member]);
    rule.dependentSchemas = ["dependentSchemas", "dependentRequired", "dependencies"].flatMap(members);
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
