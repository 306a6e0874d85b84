// Node's modules are looked up when needed, never imported, so that a bundle for a Worker needs no shim.
import type * as childProcess from "node:child_process";
import type { Console } from "node:console";
import type process from "node:process";
import type { Readable } from "node:stream";
import { CallcardError } from "../lib/errors.ts";
import { runtimeEnv } from "./env.ts";
import type { Spawn } from "./run_program.ts";

/** What programs need in order to run at all. None of these holds a credential. */
const BASE_VARIABLES = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const WINDOWS_VARIABLES = [
  ...["APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT", "PROCESSOR_ARCHITECTURE"],
  ...["PROGRAMDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE", "WINDIR"],
];

/** What curl, Node, Deno, Python and Go read in order to work behind a company's proxy and its private CA. */
const NETWORK_VARIABLES = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  ...["NODE_USE_ENV_PROXY", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "DENO_CERT", "DENO_TLS_CA_STORE"],
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "UV_NATIVE_TLS"],
];

const MAX_UNREAD_BYTES = 32 * 2 ** 20;

/** A program to start, with its references expanded. */
export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

export type Child = childProcess.ChildProcessWithoutNullStreams;

/** The children that have yet to be killed. Each has its own process group, and would outlive a sudden exit. */
const running = new Set<Child>();

function killRunning(): void {
  for (const child of running) signalTree(child, "SIGKILL");
}

function nodeProcess(): typeof process {
  const found = (globalThis as { process?: typeof process }).process;
  if (found?.getBuiltinModule) return found;
  throw new CallcardError("UNSUPPORTED_RUNTIME", "MCP over stdio needs Deno, or Node 20.16 or later; use HTTP here");
}

export function isWindows(): boolean {
  return nodeProcess().platform === "win32";
}

export function isFolder(path: string): boolean {
  try {
    return nodeProcess().getBuiltinModule("node:fs").statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The variables that a child gets from this process, less those that it has of its own, in whichever case. */
export function inheritedVariables(ownNames: string[]): Record<string, string> {
  const own = ownNames.map((name) => name.toUpperCase());
  const env: Record<string, string> = {};
  for (const name of [...isWindows() ? WINDOWS_VARIABLES : BASE_VARIABLES, ...NETWORK_VARIABLES]) {
    if (own.includes(name.toUpperCase())) continue;
    try {
      const value = runtimeEnv(name);
      if (value !== undefined) env[name] = value;
    } catch {
      // A variable that Deno may not read is not passed on.
    }
  }
  return env;
}

/** Starts a program as the leader of a process group, since a launcher such as `npx` runs the server as its own child. */
export function startChild(spawn: Spawn, { command, args, env, cwd }: Program): Child {
  const runtime = nodeProcess();
  const child = spawn<Child>(command, args, { env, cwd, detached: !isWindows(), windowsHide: true });
  if (child.pid === undefined) return child;
  running.add(child);
  if (running.size === 1) {
    runtime.on("exit", killRunning);
    // `Deno.exit` fires only this one.
    globalThis.addEventListener?.("unload", killRunning);
  }
  return child;
}

/** Signals a child and everything that it started. */
export function signalTree(child: Child, signal: "SIGTERM" | "SIGKILL"): void {
  const runtime = nodeProcess();
  if (signal === "SIGKILL" && running.has(child)) {
    running.delete(child);
    if (running.size === 0) runtime.off("exit", killRunning);
  }
  try {
    if (!isWindows()) runtime.kill(-child.pid!, signal);
    else if (child.exitCode === null) {
      runtime.getBuiltinModule("node:child_process").execFileSync("taskkill", ["/T", "/F", "/PID", `${child.pid}`]);
    }
  } catch {
    // The group is gone already, or Deno may run only named programs, which allows signalling only the child itself.
    child.kill(signal);
  }
}

/**
 * Standard input, with each chunk passed through `rewrite`. Destroy it to stop reading. It pauses while much of standard
 * output is unread, which Node, unlike Deno, would queue without end.
 */
export function standardInput(rewrite: (chunk: Uint8Array) => string): Readable {
  const { stdin, stdout, getBuiltinModule } = nodeProcess();
  const rewritten = new (getBuiltinModule("node:stream").Transform)({
    transform: function pass(this: unknown, chunk, encoding, done): void {
      if (stdout.writableLength > MAX_UNREAD_BYTES) return void stdout.once("drain", () => pass(chunk, encoding, done));
      try {
        done(null, rewrite(chunk) || undefined);
      } catch (error) {
        done(error as Error);
      }
    },
  });
  return stdin.on("error", (error) => rewritten.destroy(error)).pipe(rewritten);
}

/** Sends everything that is written to the console to standard error, until the returned function is called. */
export function divertConsole(): () => void {
  const runtime = nodeProcess();
  const original = globalThis.console;
  const { Console: NodeConsole } = runtime.getBuiltinModule("node:console") as { Console: typeof Console };
  globalThis.console = new NodeConsole(runtime.stderr) as typeof original;
  return () => {
    globalThis.console = original;
  };
}
