// Node's module is looked up when needed, never imported, so that a bundle for a browser needs no shim.
import { CallcardError } from "../lib/errors.ts";

/** What is used here of a child process. Node's own type would bring Node's types to every user. */
interface StartedProgram {
  stdin: { end(): void };
  stdout: ProgramOutput;
  stderr: ProgramOutput;
  on(event: "error", listener: (error: ProgramError) => void): StartedProgram;
  on(event: "close", listener: (code: number | null, signal: string | null) => void): StartedProgram;
  kill(): void;
}

interface ProgramOutput {
  setEncoding(encoding: "utf8"): { on(event: "data", listener: (text: string) => void): unknown };
}

interface ProgramError {
  name?: string;
  code?: string;
}

/** Node's `spawn`. */
export type Spawn = <Started = StartedProgram>(program: string, args: string[], options: object) => Started;

/** What a program printed. `failure` is set unless it exited with 0. */
export interface ProgramResult {
  stdout: string;
  stderr: string;
  failure?: string;
}

const MAX_OUTPUT_CHARS = 2 ** 20;

/** On Windows, `npx`, `gcloud` and `az` are batch files, which cross-spawn starts with their arguments escaped. */
export function loadSpawn(): Spawn {
  const { process } = globalThis as { process?: { platform: string; getBuiltinModule?(name: string): unknown } };
  const builtin = process?.getBuiltinModule?.("node:child_process") as { spawn: Spawn } | undefined;
  if (!builtin) throw new CallcardError("UNSUPPORTED_RUNTIME", "Starting a program needs Deno, or Node 20.16 or later");
  if (process?.platform !== "win32") return builtin.spawn;
  // Not imported: bundlers would put it in a page, and Miniflare refuses an import that they cannot see.
  const modules = process.getBuiltinModule?.("node:module") as { createRequire(from: string): (name: string) => Spawn };
  try {
    return modules.createRequire(import.meta.url)("cross-spawn");
  } catch {
    // Without the library in reach, as in a bundled app or on Deno with no node_modules, any .exe still starts.
    return builtin.spawn;
  }
}

/** The error's own message is not used, since it repeats the arguments. */
function describe({ name, code }: ProgramError): string {
  if (code === "UNSUPPORTED_RUNTIME") return "needs Deno, or Node 20.16 or later";
  if (name === "NotCapable") return "needs Deno's --allow-run and --allow-env";
  if (code === "ENOENT") return "was not found; give the program and each argument as items of a list";
  return `failed with ${code ?? name}`;
}

/** Runs a program to its end, with no shell, no input and this process's environment. Never rejects. */
export async function runProgram([program, ...args]: string[], signal: AbortSignal): Promise<ProgramResult> {
  const printed = { stdout: "", stderr: "" };
  try {
    const child = loadSpawn()(program, args, { signal, windowsHide: true });
    const failure = await new Promise<string | undefined>((resolve, reject) => {
      child.on("error", reject).on("close", (code, signal) => {
        resolve(code === 0 ? undefined : signal ? `failed with ${signal}` : `exited with ${code}`);
      });
      for (const stream of ["stdout", "stderr"] as const) {
        child[stream].setEncoding("utf8").on("data", (text) => {
          if (printed[stream].length <= MAX_OUTPUT_CHARS) return void (printed[stream] += text);
          child.kill();
          resolve(`printed more than ${MAX_OUTPUT_CHARS} characters`);
        });
      }
      child.stdin.end();
    });
    return { ...printed, failure };
  } catch (error) {
    return { ...printed, failure: describe(error as ProgramError) };
  }
}
