import { type ParseErrorCode, printParseErrorCode, visit } from "jsonc-parser";
import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject, numberOf } from "../lib/json.ts";

/** Where a key is in a text. Both numbers start at 1. */
export interface TextPosition {
  line: number;
  column: number;
  /** The place of the same key, earlier in the same object. */
  earlier?: TextPosition;
}

/** A config's value, and the place of each key of each object in it. */
export interface Document {
  root: JsonObject;
  /** The keys that an object has more than once. */
  repeats: Map<JsonObject, Set<string>>;
  placeOf(holder: JsonObject, key: string): TextPosition | undefined;
}

/** The parser recurses, so without a limit a deep text would overflow the stack. */
const MAX_DEPTH = 256;

const MISTAKES: Record<string, string> = {
  PropertyNameExpected: "expected a key in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: "expected a colon after the key",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: 'a "}" is missing',
  CloseBracketExpected: 'a "]" is missing',
  EndOfFileExpected: 'there is more after the end; keep everything inside one "{" and "}"',
  UnexpectedEndOfComment: 'this comment has no "*/"',
  UnexpectedEndOfString: "this string has no closing quote on its line",
  UnexpectedEndOfNumber: "this number is incomplete",
  InvalidUnicode: "this string has a lone backslash; write each one as \\\\",
  InvalidEscapeCharacter: "this string has a lone backslash; write each one as \\\\",
  InvalidCharacter: "this string has a tab or another control character; remove it, or write a tab as \\t",
};

/** Says what is wrong without quoting the text, which may be a secret. */
function explain(code: ParseErrorCode, token: string): string {
  const known = MISTAKES[printParseErrorCode(code)];
  if (known) return known;
  if (/[\0\uFFFD]/.test(token)) return "the file is not UTF-8; save it as UTF-8";
  const invisible = /[\p{Z}\p{C}]/u.exec(token)?.[0];
  if (invisible) {
    const hex = invisible.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    return `there is an invisible character (U+${hex}); replace it with a plain space`;
  }
  if (/^['‘’“”„«]/.test(token)) return 'JSON takes only straight double quotes (")';
  if (token.startsWith("#")) return 'a comment starts with "//", not "#"';
  if (token.startsWith("`")) return "this is a Markdown code fence; remove it";
  return "this is not JSON; put keys and text in double quotes, and write true, false and null in lower case";
}

/** A key as the parser met it. */
type KeyMet = [holder: JsonObject, key: string, line: number, column: number];

function indexPlaces(keys: KeyMet[]): Map<JsonObject, Map<string, TextPosition>> {
  const places = new Map<JsonObject, Map<string, TextPosition>>();
  for (const [holder, key, line, column] of keys) {
    const own = places.get(holder) ?? new Map<string, TextPosition>();
    places.set(holder, own.set(key, { line: line + 1, column: column + 1, earlier: own.get(key) }));
  }
  return places;
}

/** Parses JSON with comments and trailing commas. `name` is what an error calls the text. */
export function parseDocument(source: string, name: string): Document {
  const text = source.replace(/^\uFEFF+/, "");
  const repeats = new Map<JsonObject, Set<string>>();
  const top: unknown[] = [];
  const open: (JsonObject | unknown[])[] = [top];
  const keys: KeyMet[] = [];
  let key = "";

  const fail = (line: number, column: number, why: string): never => {
    throw new ConfigError("CONFIG_SYNTAX", `Cannot read ${name} at line ${line + 1}, column ${column + 1}: ${why}`);
  };
  const add = (value: unknown): void => {
    const parent = open[open.length - 1];
    if (Array.isArray(parent)) parent.push(value);
    // Assigning to this key would set the prototype.
    else if (key === "__proto__") {
      Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
    } else parent[key] = value;
  };
  const begin = (value: JsonObject | unknown[], line: number, column: number): void => {
    add(value);
    open.push(value);
    if (open.length > MAX_DEPTH) fail(line, column, `it is nested more than ${MAX_DEPTH} deep`);
  };
  visit(text, {
    onObjectBegin: (_offset, _length, line, column) => begin({}, line, column),
    onArrayBegin: (_offset, _length, line, column) => begin([], line, column),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
    onLiteralValue: (value, offset, length) =>
      add(typeof value === "number" ? numberOf(text.slice(offset, offset + length)) : value),
    onObjectProperty(property, _offset, _length, line, column) {
      key = property;
      const holder = open[open.length - 1] as JsonObject;
      keys.push([holder, key, line, column]);
      if (Object.hasOwn(holder, key)) repeats.set(holder, (repeats.get(holder) ?? new Set<string>()).add(key));
    },
    onError(code, offset, length, line, column) {
      const lacksBraces = typeof top[0] === "string" && text[offset] === ":";
      const why = lacksBraces
        ? 'the outer "{" and "}" are missing'
        : explain(code, text.slice(offset, offset + length));
      fail(line, column, why);
    },
  }, { allowTrailingComma: true, allowEmptyContent: true });

  const [root] = top;
  if (!isObject(root)) {
    return fail(0, 0, `it is ${top.length > 0 ? "not an object" : "empty"}; start with { "agents": {} }`);
  }
  // Most files have no mistake, so places are indexed only once one is asked for.
  let places: ReturnType<typeof indexPlaces> | undefined;
  return { root, repeats, placeOf: (holder, key) => (places ??= indexPlaces(keys)).get(holder)?.get(key) };
}
