// Checks a value in time that is in proportion to its size. Validators check a part anew for each branch that leads to
// it, which doubles with every level of a recursive union. This walk remembers, and counts its steps.
import { isObject, type JsonObject } from "../../lib/json.ts";
import { clip, quote } from "../../lib/quote.ts";
import type { Spend } from "./pattern.ts";
import { escapeKey, type Rule, type TextTest } from "./rules.ts";

/** Schemas within schemas, which is about three for each level of a value. The stack has room for this many. */
const MAX_DEPTH = 800;
/** A verdict that took fewer steps is not worth its memory. */
const MIN_REMEMBERED = 32;
const MAX_KEY = 200;

/** One way in which a value does not fit its schema. */
export interface SchemaProblem {
  /** A JSON Pointer into the value. */
  pointer: string;
  /** A JSON Pointer into the schema, if that is a JSON Schema. */
  keyword?: string;
  message: string;
}

interface Verdict {
  problems: SchemaProblem[];
  /** The keys or indexes that some keyword has covered, if the schema has an `unevaluated…` to ask. */
  covered?: Set<string | number>;
}

/** The state of one check. */
interface CheckRun {
  maxProblems: number;
  tracksCover: boolean;
  steps: number;
  spend: Spend;
  depth: number;
  /** For the targets of references, which are the only rules that can be reached in several ways. */
  verdicts: Map<Rule, Map<unknown, Verdict>>;
  /** Whether something has passed unchecked, so that a match no longer proves anything against a value. */
  isInDoubt: boolean;
}

/** One rule being applied to one value. */
interface Visit extends Verdict {
  run: CheckRun;
  rule: Rule;
}

function isFull({ run, problems }: Visit): boolean {
  return problems.length >= run.maxProblems;
}

function fits({ problems }: Verdict): boolean {
  return problems.length === 0;
}

function refuse({ rule, problems }: Visit, keyword: string, message: string): void {
  problems.push({ pointer: "", keyword: keyword ? `${rule.at}/${keyword}` : rule.at, message });
}

function passes(run: CheckRun, test: TextTest, text: string): boolean | undefined {
  run.spend(1 + text.length / 16);
  const result = test(text, run.spend);
  run.isInDoubt ||= result === undefined;
  return result;
}

/** Takes over the verdict of another rule on the same value. */
function adopt(visit: Visit, { problems, covered }: Verdict): void {
  visit.problems.push(...problems);
  visit.run.spend((covered?.size ?? 0) / 8);
  for (const key of covered ?? []) visit.covered?.add(key);
}

function checkMember(visit: Visit, rule: Rule | undefined, key: string | number, member: unknown): void {
  if (!rule || isFull(visit)) return;
  visit.covered?.add(key);
  for (const problem of evaluate(visit.run, rule, member).problems) {
    visit.problems.push({ ...problem, pointer: `/${escapeKey(clip(String(key), MAX_KEY))}${problem.pointer}` });
  }
}

function follow(run: CheckRun, target: Rule, value: unknown): Verdict {
  const known = run.verdicts.get(target)?.get(value);
  if (known) return known;
  const before = run.steps;
  const { problems, covered } = evaluate(run, target, value);
  const verdict = { problems, covered };
  if (run.steps - before > MIN_REMEMBERED) {
    run.verdicts.set(target, (run.verdicts.get(target) ?? new Map()).set(value, verdict));
  }
  return verdict;
}

function checkUnion(visit: Visit, keyword: "anyOf" | "oneOf", value: unknown): void {
  const { run, rule } = visit;
  const problems: SchemaProblem[] = [];
  let matches = 0;
  for (const branch of rule[keyword] ?? []) {
    const verdict = evaluate(run, branch, value);
    problems.push(...verdict.problems);
    if (!fits(verdict)) continue;
    matches++;
    adopt(visit, verdict);
    if (keyword === "anyOf" && !run.tracksCover) return;
  }
  if (matches === 0) {
    // The branch that got furthest into the value is most likely the one that was meant.
    visit.problems.push(...problems.sort((a, b) => b.pointer.length - a.pointer.length).slice(0, run.maxProblems));
    refuse(visit, keyword, "Instance does not match any of its choices");
  } else if (matches > 1 && keyword === "oneOf" && !run.isInDoubt) {
    refuse(visit, keyword, `Instance matches ${matches} choices, and must match exactly one`);
  }
}

/** The keywords that apply other schemas to the same value. */
function checkInPlace(visit: Visit, value: unknown): void {
  const { run, rule } = visit;
  const apply = (other: Rule): Verdict => evaluate(run, other, value);
  if (rule.$ref) adopt(visit, follow(run, rule.$ref, value));
  for (const member of rule.allOf ?? []) if (!isFull(visit)) adopt(visit, apply(member));
  if (rule.anyOf && !isFull(visit)) checkUnion(visit, "anyOf", value);
  if (rule.oneOf && !isFull(visit)) checkUnion(visit, "oneOf", value);
  if (rule.not && fits(apply(rule.not)) && !run.isInDoubt) refuse(visit, "not", 'Instance matched "not" schema');
  if (rule.if) {
    const condition = apply(rule.if);
    if (fits(condition)) adopt(visit, condition);
    const branch = fits(condition) ? !run.isInDoubt && rule.then : rule.else;
    if (branch) adopt(visit, apply(branch));
  }
  for (const [key, dependent] of rule.dependentSchemas ?? []) {
    run.spend(1 / 8);
    if (isObject(value) && Object.hasOwn(value, key) && !isFull(visit)) adopt(visit, apply(dependent));
  }
}

function checkObject(visit: Visit, object: JsonObject, keys: string[]): void {
  const { run, rule } = visit;
  for (const key of keys) {
    if (isFull(visit)) return;
    if (rule.propertyNames && !fits(evaluate(run, rule.propertyNames, key))) {
      refuse(visit, "propertyNames", `The name ${quote(key)} is not allowed`);
    }
    let isNamed = rule.properties?.has(key);
    checkMember(visit, rule.properties?.get(key), key, object[key]);
    for (const [test, member] of rule.patternProperties ?? []) {
      const isMatch = passes(run, test, key);
      if (isMatch) checkMember(visit, member, key, object[key]);
      isNamed ||= isMatch !== false;
    }
    if (!isNamed) checkMember(visit, rule.additionalProperties, key, object[key]);
  }
}

function checkArray(visit: Visit, items: unknown[]): void {
  const { run, rule } = visit;
  const { prefixItems, contains, minContains = 1, maxContains = Infinity } = rule;
  let contained = 0;
  for (let index = 0; index < items.length && !isFull(visit); index++) {
    checkMember(visit, prefixItems?.[index] ?? rule.items, index, items[index]);
    if (contains && fits(evaluate(run, contains, items[index]))) {
      contained++;
      visit.covered?.add(index);
    }
  }
  if (!contains || isFull(visit)) return;
  if (contained < minContains) refuse(visit, "contains", `Fewer than ${minContains} items match "contains"`);
  if (contained > maxContains && !run.isInDoubt) {
    refuse(visit, "maxContains", `More than ${maxContains} items match "contains"`);
  }
}

function evaluate(run: CheckRun, rule: Rule, value: unknown): Verdict {
  const keys = isObject(value) ? Object.keys(value) : undefined;
  const length = typeof value === "string" ? value.length / 16 : (keys ?? value as unknown[] | null)?.length ?? 0;
  run.spend(1 + (rule.assertions.length + length) / 8);
  if (++run.depth > MAX_DEPTH) throw new RangeError(`it goes more than ${MAX_DEPTH} schemas deep`);

  const visit: Visit = { run, rule, problems: [], covered: run.tracksCover ? new Set() : undefined };
  for (const [keyword, assertion] of rule.assertions) {
    const message = !isFull(visit) && assertion(value, run.spend);
    if (message) refuse(visit, keyword, message);
  }
  if (!isFull(visit)) checkInPlace(visit, value);
  if (keys) checkObject(visit, value as JsonObject, keys);
  else if (Array.isArray(value)) checkArray(visit, value);
  else if (typeof value === "string") {
    for (const { keyword, test, message } of rule.texts ?? []) {
      if (!isFull(visit) && passes(run, test, value) === false) {
        refuse(visit, keyword, `String does not match ${message}`);
      }
    }
  }
  const rest = keys ? rule.unevaluatedProperties : Array.isArray(value) && rule.unevaluatedItems;
  if (rest && fits(visit) && !run.isInDoubt) {
    for (const key of keys ?? (value as unknown[]).keys()) {
      if (!visit.covered?.has(key)) checkMember(visit, rest, key, Object(value)[key]);
    }
  }
  run.depth--;
  if (isFull(visit)) visit.problems.length = run.maxProblems;
  return visit;
}

/** What is wrong with a JSON value, and the steps that it took. Throws a `RangeError` once it is past a limit. */
export function problemsOf(
  rule: Rule,
  value: unknown,
  maxProblems: number,
  maxSteps: number,
): { problems: SchemaProblem[]; steps: number } {
  function spend(steps: number): void {
    if ((run.steps += steps) > maxSteps) throw new RangeError(`it takes more than ${maxSteps} steps`);
  }
  const { tracksCover = false } = rule;
  const run: CheckRun = { maxProblems, tracksCover, steps: 0, spend, depth: 0, verdicts: new Map(), isInDoubt: false };
  return { problems: evaluate(run, rule, value).problems, steps: run.steps };
}
