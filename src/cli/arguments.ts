import { parseArgs } from "node:util";
import { closest } from "../config/closest.ts";
import { CallcardError } from "../lib/errors.ts";

/** A mistake in the command line, which exits with 2. */
export class UsageError extends CallcardError {
  override name = "UsageError";

  constructor(message: string) {
    super("USAGE", message);
  }
}

export interface CommandOption {
  name: string;
  short?: string;
  /** What the help calls its value. An option without one is a switch. */
  value?: string;
  repeats?: boolean;
  help: string;
}

export interface CommandLine {
  positionals: string[];
  has(name: string): boolean;
  get(name: string): string | undefined;
  all(name: string): string[];
}

function unknownOption(word: string, options: CommandOption[]): UsageError {
  // What follows "=" may be a secret.
  const [written] = word.split("=");
  const meant = closest(written, options.map(({ name }) => name)) ??
    options.find(({ name }) => `--${name}`.startsWith(written))?.name;
  const fix = meant ? `did you mean --${meant}?` : 'if it is not meant as an option, put "--" before it';
  return new UsageError(`Unknown option ${JSON.stringify(written)}; ${fix}`);
}

export function parseArguments(args: string[], options: CommandOption[]): CommandLine {
  const known = options.map(({ name, short, value }) => {
    const type = value ? "string" : "boolean";
    return [name, short ? { type, short } : { type }];
  });
  // Strict parsing would throw its own errors, which suggest nothing.
  const { tokens } = parseArgs({ args, options: Object.fromEntries(known), strict: false, tokens: true });
  const positionals: string[] = [];
  const values = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind === "positional") positionals.push(token.value);
    if (token.kind !== "option") continue;
    const option = options.find(({ name }) => name === token.name);
    if (!option) throw unknownOption(args[token.index], options);
    const { name, repeats } = option;
    const { value = "", inlineValue } = token;
    if (!option.value && inlineValue) throw new UsageError(`--${name} takes no value`);
    const isNextOption = !inlineValue && /^-./.test(value);
    if (option.value && (!value || isNextOption)) {
      throw new UsageError(`--${name} needs a value: --${name} ${option.value}`);
    }
    if (option.value && !repeats && values.has(name)) throw new UsageError(`--${name} may be given only once`);
    values.set(name, [...values.get(name) ?? [], value]);
  }
  return {
    positionals,
    has: (name) => values.has(name),
    get: (name) => values.get(name)?.[0],
    all: (name) => values.get(name) ?? [],
  };
}

/** The value of an option that takes one of a few words. */
export function choiceOf<Word extends string>(
  args: CommandLine,
  name: string,
  words: readonly Word[],
): Word | undefined {
  const given = args.get(name);
  const word = words.find((word) => word === given?.toLowerCase());
  if (given === undefined || word) return word;
  throw new UsageError(`--${name} must be one of ${words.join(", ")}, not ${JSON.stringify(given)}`);
}

/** The value of an option that takes a whole number from 1. */
export function countOf(args: CommandLine, name: string): number | undefined {
  const given = args.get(name);
  if (given === undefined) return undefined;
  if (/^[1-9]\d{0,8}$/.test(given)) return Number(given);
  throw new UsageError(`--${name} must be a whole number from 1, not ${JSON.stringify(given)}`);
}

/** The only positional argument, if there is one. */
export function onlyPositional({ positionals }: CommandLine): string | undefined {
  if (positionals.length > 1) throw new UsageError(`Unexpected argument ${JSON.stringify(positionals[1])}`);
  return positionals[0];
}
