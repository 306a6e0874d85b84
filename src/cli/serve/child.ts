// Runs `serve` in a second process: for `--watch`, and on Deno for a project's own packages.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import type { Cli } from "../context.ts";
import { hasSystemCode } from "../io.ts";
import { denoOptions, projectFolder } from "./project.ts";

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
