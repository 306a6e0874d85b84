import { type OutputUnit, type Schema, Validator } from "@cfworker/json-schema";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { isStandardSchema, type StandardSchema } from "./standard.ts";

/** For a longer value, only the first field that does not fit is reported. */
const MAX_FULLY_REPORTED = 4000;
const MAX_PROBLEMS = 20;

/** One way in which a value does not fit its schema. */
export interface SchemaProblem {
  /** A JSON Pointer into the value. */
  pointer: string;
  /** A JSON Pointer into the schema, if that is a JSON Schema. */
  keyword?: string;
  message: string;
}

/** What is wrong with a value: as sentences that name their field, and as data. */
export interface Misfit {
  issues: string[];
  problems: SchemaProblem[];
}

/** Resolves to the arguments as their schema parses them, or to a list of what is wrong with them. */
export type ArgumentChecker = (args: unknown) => Promise<{ value: unknown } | Misfit>;

function misfitOf(problems: SchemaProblem[]): Misfit {
  const issues = problems.map(({ pointer, message }) => {
    const path = pointer.slice(1).replaceAll("/", ".").replaceAll("~1", "/").replaceAll("~0", "~");
    return path ? `${path}: ${message}` : message;
  });
  return { issues, problems };
}

function checkStandard(schema: StandardSchema): ArgumentChecker {
  return async (args) => {
    const result = await schema["~standard"].validate(args);
    if (!result.issues) return result;
    return misfitOf(result.issues.map(({ message, path = [] }) => {
      const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
      return { pointer: keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""), message };
    }));
  };
}

/** False for the enclosing keywords that the validator reports along with the one that failed. */
function isCause({ keyword }: OutputUnit): boolean {
  return !["properties", "additionalProperties", "items", "prefixItems", "allOf", "$ref"].includes(keyword);
}

/** The validator also takes a property that failed its own schema for one that has no schema. */
function withoutEchoes(causes: OutputUnit[]): OutputUnit[] {
  const failed = causes.filter(({ keyword }) => keyword !== "false");
  return causes.filter(({ keyword, instanceLocation }) =>
    keyword !== "false" ||
    !failed.some((other) => `${other.instanceLocation}/`.startsWith(`${instanceLocation}/`))
  );
}

/** A class, a count, an escape, or a bracket that is part of none of them. */
const PIECE = /\[(?:\\.|[^\\\]])*\]|\{\d+(?:,\d*)?\}|\\[pPu]\{[^}]*\}|\\.|[{}\]]/g;

function literal(character: string): string {
  return `\\u{${character.codePointAt(0)!.toString(16)}}`;
}

function mendPiece(piece: string): string {
  if (piece.length === 1) return literal(piece);
  const escaped = piece.replace(/\\(.)/g, (escape, next) => /[a-z\d]/i.test(next) ? escape : literal(next));
  return piece.startsWith("[") ? escaped.replace(/(?<=\\[dsw])-|-(?=\\[dsw])/gi, literal) : escaped;
}

/**
 * The same pattern in a form that compiles with the `u` flag, which the validator sets. Without that flag JavaScript, like
 * Python, also takes `\-`, `[\w-.]` and a lone `{`.
 */
function unicodePattern(pattern: string): string {
  try {
    new RegExp(pattern, "u");
    return pattern;
  } catch {
    return pattern.replace(PIECE, mendPiece);
  }
}

/** The validator writes to the schema that it is given, and throws on a pattern that is not in its own dialect. */
function validatorCopy(schema: JsonObject): Schema {
  return JSON.parse(JSON.stringify(schema), (key, value) => {
    if (key === "pattern" && typeof value === "string") return unicodePattern(value);
    if (key !== "patternProperties" || !isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([pattern, member]) => [unicodePattern(pattern), member]));
  });
}

function checkJson(schema: JsonObject): ArgumentChecker {
  const draft = /draft-0([47])/.exec(String(schema.$schema))?.[1] as "4" | "7" | undefined;
  const validatorOf = (stopsEarly: boolean): Validator =>
    new Validator(validatorCopy(schema), draft ?? "2020-12", stopsEarly);
  const validator = validatorOf(true);
  return (args) => {
    // It throws on `undefined`, which a caller in code may well pass for an optional argument.
    const json = JSON.stringify(args);
    const first = validator.validate(JSON.parse(json));
    if (first.valid) return Promise.resolve({ value: args });
    const { errors } = json.length > MAX_FULLY_REPORTED ? first : validatorOf(false).validate(JSON.parse(json));
    const problems = withoutEchoes(errors.filter(isCause)).slice(0, MAX_PROBLEMS).map((
      { instanceLocation, keywordLocation, keyword, error },
    ) => ({
      pointer: decodeURI(instanceLocation).slice(1),
      keyword: decodeURI(keywordLocation).slice(1),
      message: keyword === "false" ? "Not allowed" : error.replace(/\.$/, ""),
    }));
    return Promise.resolve(misfitOf(problems));
  };
}

export function checkerOf(schema: StandardSchema | JsonObject): ArgumentChecker {
  return isStandardSchema(schema) ? checkStandard(schema) : checkJson(schema);
}
