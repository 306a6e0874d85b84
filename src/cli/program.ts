// Runs one command line, from its words to its exit code.
import { CallcardError, messageOf } from "../lib/errors.ts";
import { CommandError, parseArguments, UsageError } from "./arguments.ts";
import { COMMANDS } from "./commands.ts";
import { type Cli, createCli } from "./context.ts";
import { loadEnvFiles } from "./env_file.ts";
import { hasSystemCode, type Io, processIo } from "./io.ts";
import { openTerminal, type Terminal } from "./terminal.ts";

/** A command is loaded only when it runs. `run` gives the exit code. */
const LOADERS: Record<string, () => Promise<{ run(cli: Cli): Promise<number> }>> = {
  add: () => import("./add.ts"),
  check: () => import("./check.ts"),
  lock: () => import("./lock.ts"),
  card: () => import("./card.ts"),
  tools: () => import("./tools.ts"),
  call: () => import("./call.ts"),
  chat: () => import("./chat.ts"),
  tasks: () => import("./tasks.ts"),
  login: () => import("./login.ts"),
  logout: () => import("./login.ts").then(({ logout }) => ({ run: logout })),
  serve: () => import("./serve.ts"),
  mcp: () => import("./mcp.ts"),
};

/** One that fails does not keep the others from running. */
async function cleanUp(cli: Cli): Promise<void> {
  const last = cli.cleanUps.pop();
  if (last) await Promise.resolve().then(last).finally(() => cleanUp(cli));
}

async function dispatch(words: string[], io: Io, terminal: Terminal): Promise<number> {
  const args = parseArguments(words, io.program, terminal);
  if (typeof args === "number") return args;
  const cli = createCli(io, terminal, args);
  await loadEnvFiles(cli);
  const { run } = await LOADERS[args.commandName]();
  return await run(cli).finally(() => cleanUp(cli));
}

/** Runs the command and resolves to its exit code. All of its output is written by then, so the caller may exit. */
export async function main(words: string[], io: Io = processIo()): Promise<number> {
  const terminal = openTerminal(io);
  const { stdout, stderr } = terminal;
  try {
    const code = await dispatch(words, io, terminal);
    // A closed pipe, as with `| head`, is no failure, but a full disk is.
    const { aborted, reason } = stdout.closed;
    if (!aborted || hasSystemCode(reason, "EPIPE")) return code;
    throw new CommandError(`Cannot write to standard output: ${messageOf(reason)}`);
  } catch (error) {
    // Only an unexpected error, which is a bug in Callcard, is shown with its stack.
    const isBug = error instanceof Error && !(error instanceof CallcardError);
    stderr.error(isBug && error.stack ? error.stack : messageOf(error));
    if (!(error instanceof UsageError)) return 1;
    const known = COMMANDS.some(({ name }) => name === words[0]);
    stderr.hint(`For usage, run: ${io.program} ${known ? `${words[0]} ` : ""}--help`);
    return 2;
  }
}
