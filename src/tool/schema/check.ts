import { messageOf } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { problemsOf, type SchemaProblem } from "./evaluate.ts";
import { escapeKey, ruleOf } from "./rules.ts";
import { isStandardSchema, type StandardSchema } from "./standard.ts";

const MAX_PROBLEMS = 20;
const MAX_MESSAGE = 1000;
/** A step is one schema applied to one small value. Usual schemas take less than one for each character. */
const STEPS_PER_CHARACTER = 8;
const SPARE_STEPS = 200_000;
const MAX_STEPS = 20_000_000;

/** What is wrong with a value: as sentences that name their field, and as data. */
export interface Misfit {
  issues: string[];
  problems: SchemaProblem[];
}

/** Resolves to the arguments as their schema parses them, or to a list of what is wrong with them. */
export type ArgumentChecker = (args: unknown) => Promise<{ value: unknown } | Misfit>;

function misfitOf(found: SchemaProblem[]): Misfit {
  // By sentence, since several branches of a union may have the same complaint.
  const byIssue = new Map(found.map((problem) => {
    const message = clip(problem.message, MAX_MESSAGE);
    const path = problem.pointer.slice(1).replaceAll("/", ".").replaceAll("~1", "/").replaceAll("~0", "~");
    return [path ? `${clip(path, MAX_MESSAGE)}: ${message}` : message, { ...problem, message }];
  }));
  return { issues: [...byIssue.keys()], problems: [...byIssue.values()] };
}

function checkStandard(schema: StandardSchema): ArgumentChecker {
  return async (args) => {
    const result = await schema["~standard"].validate(args);
    if (!result.issues) return result;
    return misfitOf(
      result.issues.slice(0, MAX_PROBLEMS).map(({ message, path = [] }) => {
        const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
        return { pointer: keys.map((key) => `/${escapeKey(key)}`).join(""), message };
      }),
    );
  };
}

/**
 * Throws if a pattern cannot be used. `isForeign` is for a schema from an agent or a server: what its author may mean
 * otherwise than we would, such as a format or a pattern in another dialect, is then not held against a value.
 */
export function jsonChecker(schema: JsonObject, { isForeign = false } = {}): ArgumentChecker {
  const rule = ruleOf(schema, isForeign);
  return (args) => {
    let problems: SchemaProblem[] = [];
    try {
      // As JSON, since a caller in code may well pass `undefined` for an optional argument.
      const json = JSON.stringify(args) ?? "null";
      const value = JSON.parse(json);
      const maxSteps = Math.min(SPARE_STEPS + STEPS_PER_CHARACTER * json.length, MAX_STEPS);
      problems = problemsOf(rule, value, 1, maxSteps).problems;
      if (problems.length === 0) return Promise.resolve({ value: args });
      // The first problem stands alone if it takes long to find more.
      problems = problemsOf(rule, value, MAX_PROBLEMS, SPARE_STEPS).problems;
    } catch (error) {
      if (problems.length === 0) problems = [{ pointer: "", message: `It cannot be checked: ${messageOf(error)}` }];
    }
    return Promise.resolve(misfitOf(problems));
  };
}

export function checkerOf(schema: StandardSchema | JsonObject): ArgumentChecker {
  return isStandardSchema(schema) ? checkStandard(schema) : jsonChecker(schema);
}
