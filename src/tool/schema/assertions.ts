// The keywords that hold no other schema.
import { format } from "@cfworker/json-schema";
import { isObject, type JsonObject, listOf, numberOf } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { sortedJson, typeOf } from "./parts.ts";
import type { Spend } from "./pattern.ts";
import { ANY_URL } from "./standard.ts";

/** The library's formats are regular expressions, which are quick only on short texts. */
const MAX_FORMATTED = 2048;

/** Says what is wrong with a value, if anything. */
export type Assertion = (value: unknown, spend: Spend) => string | false;

const BOUNDS: Record<string, [holds: (value: number, bound: number) => boolean, otherwise: string]> = {
  minimum: [(value, bound) => value >= bound, "is less than"],
  maximum: [(value, bound) => value <= bound, "is greater than"],
  exclusiveMinimum: [(value, bound) => value > bound, "is less than or equal to"],
  exclusiveMaximum: [(value, bound) => value < bound, "is greater than or equal to"],
  multipleOf: [isMultiple, "is not a multiple of"],
};

const COUNTS: Record<string, (value: unknown) => number | false> = {
  Length: (value) => typeof value === "string" && value.replace(/[\u{10000}-\u{10ffff}]/gu, "_").length,
  Items: (value) => Array.isArray(value) && value.length,
  Properties: (value) => isObject(value) && Object.keys(value).length,
};

/** In decimal, since 0.07 / 0.01 is a little more than 7. */
function isMultiple(value: number, step: number): boolean {
  const [[digits, exponent], [stepDigits, stepExponent]] = [value, step].map((number) => {
    const [whole, fraction = "", power] = /(\d)(?:\.(\d+))?e(.+)/.exec(number.toExponential())!.slice(1);
    return [BigInt(whole + fraction), BigInt(Number(power) - fraction.length)];
  });
  const least = exponent < stepExponent ? exponent : stepExponent;
  return step > 0 && digits * 10n ** (exponent - least) % (stepDigits * 10n ** (stepExponent - least)) === 0n;
}

function isOneOf(values: unknown[], message: string): Assertion {
  const [texts, types] = [new Set(values.map((value) => sortedJson(value))), new Set(values.map(typeOf))];
  return (value, spend) => {
    if (!types.has(typeOf(value))) return message;
    const text = sortedJson(value);
    spend(text.length / 8);
    return !texts.has(text) && message;
  };
}

const isUnique: Assertion = (value, spend) => {
  const firstIndexes = new Map<string, number>();
  for (const [index, item] of listOf(value).length > 1 ? listOf(value).entries() : []) {
    const text = sortedJson(item);
    spend(1 + text.length / 8);
    if (firstIndexes.has(text)) return `Duplicate items at indexes ${firstIndexes.get(text)} and ${index}`;
    firstIndexes.set(text, index);
  }
  return false;
};

function assertionsFor(keyword: string, given: unknown, schema: JsonObject): Assertion[] {
  if (keyword === "type") {
    // `nullable` is OpenAPI's way to allow null.
    const types = [given, schema.nullable === true ? "null" : []].flat();
    const expected = `Expected "${types.join('", "')}"`;
    const takesNumbers = types.includes("number") || types.includes("integer");
    return [(value) => {
      if (types.includes(typeOf(value)) || (Number.isInteger(value) && types.includes("integer"))) return false;
      // It may have been sent as a number, which `parseJson` keeps as its digits.
      const isLongNumber = takesNumbers && typeof value === "string" && numberOf(value) === value;
      return isLongNumber
        ? `${clip(value, 40)} is too large to be exact as a number; the schema must take it as a string`
        : `Instance type "${typeOf(value)}" is invalid. ${expected}`;
    }];
  }
  if (keyword === "required") {
    return listOf(given).map((name) => (value) =>
      isObject(value) && !Object.hasOwn(value, name as string) && `Instance does not have required property "${name}"`
    );
  }
  if (keyword === "const") return [isOneOf([given], `Instance does not match ${JSON.stringify(given)}`)];
  if (keyword === "enum") return [isOneOf(listOf(given), `Instance does not match any of ${JSON.stringify(given)}`)];
  if (keyword === "uniqueItems" && given) return [isUnique];
  const bound = given as number;
  if (Object.hasOwn(BOUNDS, keyword)) {
    const [holds, otherwise] = BOUNDS[keyword];
    return [(value) => typeof value === "number" && !holds(value, bound) && `${value} ${otherwise} ${bound}`];
  }
  const [, side, counted] = /^(min|max)(Length|Items|Properties)$/.exec(keyword) ?? [];
  if (!side) return [];
  const unit = counted === "Length" ? "characters" : counted.toLowerCase();
  return [(value) => {
    const count = COUNTS[counted](value);
    if (count === false) return false;
    if (side === "min") return count < bound && `It has too few ${unit} (${count} < ${bound})`;
    return count > bound && `It has too many ${unit} (${count} > ${bound})`;
  }];
}

/** A normalized schema's assertions, by keyword, apart from its `pattern` and `format`. */
export function assertionsOf(schema: JsonObject): [string, Assertion][] {
  return Object.entries(schema).flatMap(([keyword, given]) =>
    assertionsFor(keyword, given, schema).map((assertion): [string, Assertion] => [keyword, assertion])
  );
}

export function formatTest(name: string): ((text: string) => boolean) | undefined {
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
