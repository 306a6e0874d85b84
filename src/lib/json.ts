/** A JSON object whose values have not been checked. */
export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): JsonObject | undefined {
  return isObject(value) ? value : undefined;
}

/** The value if it is a string with something in it. Protobuf agents write `""` for "not set". */
export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The value if it is an array, else an empty one. */
export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The non-empty strings in what should be an array of them. */
export function textsOf(value: unknown): string[] {
  return listOf(value).filter(textOf) as string[];
}

/** A whole number with fewer digits is always exact. Written out, since V8 then skips ahead, as it does not for `{16}`. */
const SIXTEEN_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
/** An escape, a quote or a long number. One pattern for a whole string would overflow the stack on a long one. */
const TOKEN = /\\.|"|[\d.eE+-]{16}[\d.eE+-]*/g;

/** The value of a JSON number, or its digits if it is a whole number for which JavaScript would write others. */
export function numberOf(written: string): number | string {
  const digits = /^(-?[1-9]\d*)(\.0+)?$/.exec(written)?.[1];
  return digits && String(Number(digits)) !== digits ? digits : Number(written);
}

/** A JSON text with quotes around the numbers that `numberOf` keeps as digits, for a parser that is not ours. */
export function quoteLongNumbers(text: string): string {
  if (!SIXTEEN_DIGITS.test(text)) return text;
  let inString = false;
  return text.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    const number = !inString && SIXTEEN_DIGITS.test(token) && numberOf(token);
    return typeof number === "string" ? `"${number}"` : token;
  });
}

/**
 * `JSON.parse` for text from outside. A whole number that JavaScript would change, such as a 64-bit id, is a string of
 * its digits. Node 20 does not show a reviver the source text, so such numbers are quoted and the text is read again.
 */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text);
  const quoted = quoteLongNumbers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** As `parseJson`, but `undefined` if the text is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** An object's fields with snake_case keys in camelCase, as protobuf's JSON allows. Anything else has no fields. */
export function fieldsOf(value: unknown): JsonObject {
  const camelCase = (key: string): string => key.replace(/(?<=[a-z\d])_([a-z])/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(objectOf(value) ?? {}).map(([key, field]) => [camelCase(key), field]));
}
