// Reads a command line by the table in `commands.ts`, and says what is wrong with one.
import { Command, CommanderError, Option } from "commander";
import { closest } from "../config/closest.ts";
import { CallcardError } from "../lib/errors.ts";
import { textsOf } from "../lib/json.ts";
import { IDENTITY } from "../mcp/identity.ts";
import { ABOUT, COMMANDS, type CommandSpec, EXIT_CODES, type OptionSpec } from "./commands.ts";
import type { Terminal } from "./terminal.ts";

/** A failure of the command itself, which exits with 1. Only its message is shown. */
export class CommandError extends CallcardError {
  constructor(message: string) {
    super("CONFIG_INVALID", message);
  }
}

/** A mistake in the command line, which exits with 2. */
export class UsageError extends CommandError {}

const MAX_LISTED = 12;

/** The first few names, and a count of the rest. */
export function listed(names: string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** What to say about a wrong name: the one that was probably meant, or else all that there are. */
export function suggestion(word: string, names: string[], noun: string): string {
  const meant = closest(word, names);
  if (meant) return `did you mean ${JSON.stringify(meant)}?`;
  return names.length > 0 ? `the ${noun} are ${listed(names)}` : `there are no ${noun}`;
}

const HELP_WIDTH = 80;
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export interface CommandLine {
  commandName: string;
  positionals: string[];
  has(name: string): boolean;
  get(name: string): string | undefined;
  all(name: string): string[];
}

/** An option whose values are gathered in a list. */
function optionOf({ name, short, value, repeats, help }: OptionSpec, words: string[]): Option {
  const option = new Option(`${short ? `-${short}, ` : ""}--${name}${value ? ` <${value}>` : ""}`, help);
  if (!value) return option;
  return option.argParser((given, earlier?: string[]) => {
    // Commander would take the next option for the value.
    const isNextOption = /^-./.test(given) && words.includes(given);
    if (!given || isNextOption) throw new UsageError(`--${name} needs a value: --${name} ${value}`);
    if (earlier && !repeats) throw new UsageError(`--${name} may be given only once`);
    return [...earlier ?? [], given];
  });
}

function commandLineOf({ name: commandName, options }: CommandSpec, parsed: Command): CommandLine {
  const valueOf = (name: string): string[] | true | undefined =>
    parsed.getOptionValue(new Option(`--${name}`).attributeName());
  const has = (name: string): boolean => valueOf(name) !== undefined;
  const all = (name: string): string[] => textsOf(valueOf(name));
  for (const { name, needs, conflicts = [] } of options.filter(({ name }) => has(name))) {
    if (needs && !has(needs)) throw new UsageError(`--${name} goes with --${needs}`);
    if (conflicts.some(has)) throw new UsageError(`--${name} does not go with --${conflicts.find(has)}`);
  }
  return { commandName, positionals: parsed.args, has, all, get: (name) => all(name)[0] };
}

function usageError({ code, message }: CommanderError, [first]: string[]): UsageError {
  // What follows "=" may be a secret.
  const text = message.replace(/^error: ./, (start) => start.slice(-1).toUpperCase()).replace(/=.*'/s, "=…'");
  if (code !== "commander.unknownOption" || text.includes("Did you mean")) return new UsageError(text);
  const fix = first.startsWith("-") ? "the command comes before its options" : 'if it is text, put "--" before it';
  return new UsageError(`${text}; ${fix}`);
}

/** Gives an exit code in place of a command line if it has printed the help or the version, as it does on `terminal`. */
export function parseArguments(words: string[], program: string, terminal?: Terminal): CommandLine | number {
  const examplesText = (examples: string[]): string => ["\nExamples:", ...examples].join(`\n  ${program} `);
  const version = `${IDENTITY.name} ${IDENTITY.version}`;
  const root = new Command(program).exitOverride().enablePositionalOptions().configureOutput({
    writeOut: (text) => terminal?.stdout.write(text),
    writeErr: (text) => terminal?.stderr.write(text),
    outputError() {},
    getOutHasColors: () => false,
    getErrHasColors: () => false,
  });
  root.configureHelp({ helpWidth: HELP_WIDTH, subcommandTerm: (command) => command.name() })
    .usage("COMMAND [options]").description(ABOUT).version(version)
    .addHelpText("after", `${examplesText(COMMANDS.map(({ examples }) => examples[0]))}\n\n${EXIT_CODES}`);

  let parsed: CommandLine | undefined;
  for (const spec of COMMANDS) {
    const { name, summary, about, usage, options, examples } = spec;
    const command = root.command(name).summary(summary).description(`${summary}.\n\n${about}`)
      .usage(usage.join(`\n       ${program} ${name} `)).addHelpText("after", examplesText(examples));
    for (const option of options) command.addOption(optionOf(option, words));
    command.version(version).allowExcessArguments().action(() => void (parsed = commandLineOf(spec, command)));
  }
  try {
    root.parse(words, { from: "user" });
    return parsed!;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    if (error.code === "commander.help") return 2;
    throw usageError(error, words);
  }
}

/** The value of an option that takes one of a few words. */
export function choiceOf<Word extends string>(
  cli: CommandLine,
  name: string,
  words: readonly Word[],
): Word | undefined {
  const given = cli.get(name);
  const word = words.find((word) => word === given?.toLowerCase());
  if (given === undefined || word) return word;
  throw new UsageError(`--${name} must be one of ${words.join(", ")}, not ${JSON.stringify(given)}`);
}

/** The value of an option that takes a whole number from 1. */
export function countOf(cli: CommandLine, name: string): number | undefined {
  const given = cli.get(name);
  if (given === undefined) return undefined;
  if (/^[1-9]\d{0,8}$/.test(given)) return Number(given);
  throw new UsageError(`--${name} must be a whole number from 1, not ${JSON.stringify(given)}`);
}

/** The only positional argument, if there is one. */
export function onlyPositional({ positionals }: CommandLine): string | undefined {
  if (positionals.length > 1) throw new UsageError(`Unexpected argument ${JSON.stringify(positionals[1])}`);
  return positionals[0];
}

/** The milliseconds of an option that takes a time. A bare number is milliseconds, as in the config. */
export function durationOf(cli: CommandLine, name: string, { allowsZero = false } = {}): number | undefined {
  const given = cli.get(name);
  if (given === undefined) return undefined;
  const [, number, unit = "ms"] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/.exec(given) ?? [];
  const ms = Math.ceil(Number(number) * UNITS[unit]);
  if (ms > 0 || (ms === 0 && allowsZero)) return ms;
  throw new UsageError(`--${name} must be a time such as 500ms, 30s or 10m, not ${JSON.stringify(given)}`);
}

export function portOf(cli: CommandLine): number | undefined {
  const given = cli.get("port");
  if (given === undefined) return undefined;
  if (/^\d+$/.test(given) && Number(given) < 65536) return Number(given);
  throw new UsageError(`--port must be a number from 0 to 65535, not ${JSON.stringify(given)}`);
}

export function isUrl(word: string): boolean {
  return /^https?:\/\//i.test(word);
}

/** `URL.parse`, which Node 20.16 lacks. */
export function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}
