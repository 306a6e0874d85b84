// One run of the command: its arguments, its terminal, and what it has to close.
import { resolve } from "node:path";
import process from "node:process";
import { isCredentialName, Redactor } from "../http/redactor.ts";
import { CallcardError } from "../lib/errors.ts";
import { shellWord } from "../lib/quote.ts";
import type { CommandLine } from "./arguments.ts";
import type { Io } from "./io.ts";
import type { Terminal } from "./terminal.ts";

/** A shorter value is a placeholder, and hiding it would garble answers. */
const MIN_SECRET_LENGTH = 8;
/** `deno task` and `npx` pass on a signal that the terminal has already sent, so one Ctrl-C arrives more than once. */
const SAME_SIGNAL_MS = 500;

export interface Cli extends CommandLine, Terminal {
  io: Io;
  /** Whether a person can be asked: they see the prompt, and type the answer. */
  isInteractive: boolean;
  /** What `--verbose` hides as well. It is stricter, since hiding a tenant's name in an answer would garble it. */
  logSecrets: Redactor;
  /** The variables that `--env-file` has set. */
  loadedVariables: Set<string>;
  /** Run when the command ends, the latest first. Node 20 and 22 cannot parse `await using`. */
  cleanUps: (() => unknown)[];
  /** Keeps a value out of everything that is printed from now on. */
  conceal(secret?: string): void;
  /** Reads a variable, and conceals it if it is a credential: a card, or a served skill's error, may repeat one. */
  variable(name: string): string | undefined;
  /** Where a path that the user gave leads. */
  path(given: string): string;
  /** A command that is safe to paste into a shell, although an agent may have chosen some of its words. */
  command(...words: string[]): string;
}

export function createCli(io: Io, terminal: Terminal, args: CommandLine): Cli {
  const conceal = (secret = ""): void => terminal.secrets.hide(secret, MIN_SECRET_LENGTH);
  return {
    ...args,
    ...terminal,
    io,
    isInteractive: io.inputIsTerminal && io.stderr.isTerminal,
    logSecrets: new Redactor(),
    loadedVariables: new Set(),
    cleanUps: [],
    conceal,
    variable(name) {
      if (isCredentialName(name)) conceal(io.env(name));
      return io.env(name);
    },
    path: (given) => io.cwd ? resolve(io.cwd, given) : given,
    command: (...words) => [io.program, ...words.map(shellWord)].join(" "),
  };
}

/** Calls back at each of these signals, until the result is called. */
export function onSignals({ io, stderr }: Cli, names: string[], callback: () => void): () => void {
  const listener = (): void => {
    // An empty status takes the place of the "^C" that the terminal has echoed.
    stderr.status("");
    callback();
  };
  for (const name of names) io.signals.on(name, listener);
  return () => names.forEach((name) => io.signals.off(name, listener));
}

/** Aborts when the user or the system asks the program to stop. Asking again ends it at once. */
export function interruption(cli: Cli, { byCtrlC = true } = {}): AbortSignal {
  const controller = new AbortController();
  let askedAt = Infinity;
  const bySystem = process.platform === "win32" ? [] : ["SIGTERM", "SIGHUP"];
  onSignals(cli, byCtrlC ? ["SIGINT", ...bySystem] : bySystem, () => {
    if (Date.now() - askedAt > SAME_SIGNAL_MS) process.exit(1);
    askedAt = Math.min(askedAt, Date.now());
    controller.abort(new CallcardError("ABORTED", "Interrupted"));
  });
  if (!byCtrlC) onSignals(cli, ["SIGINT"], () => {});
  return controller.signal;
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
}
