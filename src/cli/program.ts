// Runs one command line, from its words to its exit code.
import { CallcardError, messageOf } from "../lib/errors.ts";
import { IDENTITY } from "../mcp/identity.ts";
import { type CommandLine, parseArguments, UsageError } from "./arguments.ts";
import { closeAll } from "./closing.ts";
import { type Command, COMMANDS, findCommand } from "./commands.ts";
import { loadEnvFiles } from "./env_file.ts";
import { commandHelp, overview } from "./help.ts";
import { enterUserFolder, PROGRAM } from "./invocation.ts";
import { hasSystemCode } from "./system_error.ts";
import { stderr, stdout } from "./terminal.ts";

/** Each command is loaded only when it runs. `run` gives the exit code. */
const MODULES: Record<Command["name"], () => Promise<{ run(args: CommandLine): Promise<number> }>> = {
  add: () => import("./add.ts"),
  check: () => import("./check.ts"),
  card: () => import("./card.ts"),
  tools: () => import("./tools.ts"),
  call: () => import("./call.ts"),
  chat: () => import("./chat.ts"),
  tasks: () => import("./tasks.ts"),
  login: () => import("./login.ts"),
  logout: () => import("./logout.ts"),
  serve: () => import("./serve.ts"),
  mcp: () => import("./mcp.ts"),
};

function show(text: string): number {
  stdout.line(text);
  return 0;
}

async function dispatch([word, ...rest]: string[]): Promise<number> {
  const version = `${IDENTITY.name} ${IDENTITY.version}`;
  if (word === undefined) {
    stderr.line(overview());
    return 2;
  }
  if (word === "--version" || word === "-V") return show(version);
  if (word === "--help" || word === "-h" || word === "help") {
    return show(rest.length > 0 ? commandHelp(findCommand(rest[0])) : overview());
  }
  const command = findCommand(word);
  const args = parseArguments(rest, command.options);
  if (args.has("help")) return show(commandHelp(command));
  if (args.has("version")) return show(version);
  enterUserFolder();
  await loadEnvFiles(args.all("env-file"));
  const { run } = await MODULES[command.name]();
  return await run(args).finally(closeAll);
}

/** Runs the command and resolves to its exit code. All of its output is written by then, so the caller may exit. */
export async function main(words: string[]): Promise<number> {
  try {
    const code = await dispatch(words);
    // A closed pipe, as with `| head`, is no failure, but a full disk is.
    const { aborted, reason } = stdout.closed;
    if (!aborted || hasSystemCode(reason, "EPIPE")) return code;
    throw new CallcardError("FILE_UNWRITABLE", `Cannot write to standard output: ${messageOf(reason)}`);
  } catch (error) {
    // Only an unexpected error, which is a bug in Callcard, is shown with its stack.
    const isBug = error instanceof Error && !(error instanceof CallcardError);
    stderr.error(isBug && error.stack ? error.stack : messageOf(error));
    if (!(error instanceof UsageError)) return 1;
    const known = COMMANDS.some(({ name }) => name === words[0]);
    stderr.line(`For usage, run: ${PROGRAM} ${known ? `${words[0]} ` : ""}--help`, "dim");
    return 2;
  }
}
