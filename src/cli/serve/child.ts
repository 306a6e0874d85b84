// Runs `serve` in a second process: for `--watch`, and on Deno for a project's own packages.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import process from "node:process";
import { messageOf } from "../../lib/errors.ts";
import { sleep } from "../../lib/deadline.ts";
import { lockBeside } from "../../toolkit/lock/load_lock.ts";
import { isUrl } from "../arguments.ts";
import { DEFAULT_CONFIG } from "../config.ts";
import { type Cli, untilAborted } from "../context.ts";
import { hasSystemCode } from "../io.ts";
import { oneLine } from "../terminal.ts";
import { denoOptions, PROJECT_FILES, projectFolder } from "./project.ts";

/** The variable that tells the second process which process started it. */
const PARENT = "CALLCARD_PARENT";
const PARENT_CHECK_MS = 500;

export interface ServingChild {
  /** Gives the exit code. */
  ended: Promise<number>;
  /** Asks it to finish its tasks and end. */
  stop(): void;
}

/** Whether this is that second process. If so, it stops once its parent is gone, as it would have after `kill -9`. */
export function joinParent(): boolean {
  const parent = Number(process.env[PARENT]);
  delete process.env[PARENT];
  if (parent !== process.ppid) return false;
  setInterval(() => {
    if (process.ppid !== parent) process.exit(1);
  }, PARENT_CHECK_MS);
  return true;
}

/** The runtime's arguments that run this command again, from whichever folder. */
async function runtimeArguments(module: string | undefined, scratch: string): Promise<string[]> {
  const program = new URL("../program.ts", import.meta.url).href;
  if (!("Deno" in globalThis)) return [...process.execArgv, process.argv[1]];
  if (program.includes("/node_modules/")) return ["run", "-A", process.argv[1]];
  // `deno eval` finds the project's config from the folder that it starts in.
  const code = `import { main } from ${JSON.stringify(program)};
    Deno.chdir(${JSON.stringify(process.cwd())});
    Deno.exit(await main(Deno.args));`;
  return ["eval", ...await denoOptions(module, scratch), code, "--"];
}

function terminate(pid: number): void {
  try {
    process.kill(pid, "SIGTERM");
  } catch (error) {
    // It has ended just now.
    if (!hasSystemCode(error, "ESRCH")) throw error;
  }
}

export async function startChild(cli: Cli, module: string | undefined): Promise<ServingChild> {
  const scratch = mkdtempSync(join(tmpdir(), "callcard-"));
  let child: ChildProcess | undefined = undefined;
  const abandon = (): void => {
    process.off("exit", abandon);
    child?.kill("SIGKILL");
    rmSync(scratch, { recursive: true, force: true });
  };
  // A second Ctrl-C ends this process at once, and the child with it.
  process.on("exit", abandon);
  const args = await runtimeArguments(module, scratch).catch((error) => {
    abandon();
    throw error;
  });
  // The child reads each --env-file for itself, so that it sees a change.
  const inherited = Object.entries(process.env).filter(([name]) => !cli.loadedVariables.has(name));
  child = spawn(process.execPath, [...args, ...process.argv.slice(2)], {
    cwd: args[0] === "eval" && module ? projectFolder(module) : undefined,
    env: { ...Object.fromEntries(inherited), [PARENT]: `${process.pid}` },
    stdio: "inherit",
  });
  const ended = once(child, "exit").then(([code]) => code ?? 1).finally(() => {
    child = undefined;
    abandon();
  });
  // After `child.kill`, Deno reports the signal in place of the exit code.
  return { ended, stop: () => void (child?.pid && terminate(child.pid)) };
}

const MAX_FOLDERS = 2000;
/** An editor saves a file in several steps. */
const SETTLE_MS = 100;

function isCode(name: string): boolean {
  return /^[^.].*\.[cm]?[jt]sx?$/.test(name) || PROJECT_FILES.includes(name);
}

/** Tells what is not watched. Data files are not, since a skill that wrote one would restart itself. */
function ignoring(named: string[], trees: [root: string, matters: (name: string) => boolean][]): Ignores {
  const folders = new Set(named.map((path) => dirname(path)));
  return (given, stats) => {
    const path = resolve(given);
    if (!stats || named.includes(path) || folders.has(path)) return false;
    // A step that starts with a dot is hidden, or leads out of the tree.
    const within = trees.filter(([root]) =>
      !relative(root, path).split(sep).some((step) => /^(\.|node_modules$)/.test(step))
    );
    if (!stats.isDirectory()) return !within.some(([, matters]) => matters(basename(path)));
    if (within.length > 0 && folders.size < MAX_FOLDERS) folders.add(path);
    return !folders.has(path);
  };
}

type Ignores = (path: string, stats?: { isDirectory(): boolean }) => boolean;

/** Serves until `stop` aborts, and starts again after each change. A start that fails waits for the next change. */
export async function serveWatching(cli: Cli, module: string | undefined, stop: AbortSignal): Promise<number> {
  const { watch } = await import("chokidar");
  const config = cli.get("config") ?? DEFAULT_CONFIG;
  const named = [module ?? [], config, isUrl(config) ? [] : lockBeside(config), cli.all("env-file")].flat()
    .filter((path) => !isUrl(path)).map((path) => resolve(path));
  const trees: Parameters<typeof ignoring>[1] = cli.all("skills").map((root) => [root, (name) => /\.md$/i.test(name)]);
  if (module) trees.push([projectFolder(module), isCode]);
  const paths = [...named.map((path) => dirname(path)), ...trees.map(([root]) => resolve(root))];
  const watcher = watch([...new Set(paths)], { ignoreInitial: true, ignored: ignoring(named, trees) });
  cli.cleanUps.push(() => watcher.close());
  let changed = (_name: string): void => {};
  watcher.on("all", (event, path) => event.endsWith("Dir") || changed(basename(path)));
  watcher.on("error", (error) => cli.stderr.warning(`Cannot watch a file: ${messageOf(error)}`));
  const stopped = untilAborted(stop);
  await Promise.race([new Promise<void>((ready) => watcher.once("ready", ready)), stopped]);

  while (!stop.aborted) {
    const change = Promise.race([new Promise<string>((resolve) => changed = resolve), stopped]);
    const child = await startChild(cli, module).catch((error): ServingChild => {
      cli.stderr.error(messageOf(error));
      return { ended: Promise.resolve(1), stop() {} };
    });
    const code = await Promise.race([child.ended, change.then(() => undefined)]);
    // No change to a file mends a mistake in the command line.
    if (code === 2) return code;
    if (code) cli.stderr.hint("Waiting for a file to change");
    const name = await change;
    if (name) cli.stderr.line(oneLine(`${name} changed, so serve starts again`), "cyan");
    child.stop();
    await Promise.all([child.ended, sleep(SETTLE_MS)]);
  }
  return 0;
}
