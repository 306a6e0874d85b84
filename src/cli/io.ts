// All that a run of the command takes from its process, so that a test can stand in for the process.
import { Buffer } from "node:buffer";
import type { EventEmitter } from "node:events";
import { writeSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import type { Readable } from "node:stream";
import { isatty } from "node:tty";
import { runtimeEnv } from "../platform/env.ts";

/** Standard output or standard error. */
export interface Sink {
  isTerminal: boolean;
  columns(): number;
  /** Writes all of the text before it returns, or throws. */
  write(text: string): void;
}

/** A terminal, MCP on stdio, a model's key and the second process of `serve` are always those of the real process. */
export interface Io {
  /** What the user typed to start the command. */
  program: string;
  /** Where paths start, if not in the process's folder. */
  cwd?: string;
  env(name: string): string | undefined;
  setEnv(name: string, value: string): void;
  stdin(): Readable;
  inputIsTerminal: boolean;
  stdout: Sink;
  stderr: Sink;
  /** Emits signals and uncaught errors. */
  signals: Pick<EventEmitter, "on" | "off">;
}

const FULL_PIPE_WAIT_MS = 1;

/** Whether an error came from the operating system with this code, such as `EEXIST`. */
export function hasSystemCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** Blocks until every byte is written, so that nothing is lost when the process exits. */
function writeAll(fd: number, bytes: Uint8Array): void {
  let written = 0;
  while (written < bytes.length) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (!hasSystemCode(error, "EAGAIN")) throw error;
      // The pipe is full and in non-blocking mode, so sleep while its reader catches up.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_WAIT_MS);
    }
  }
}

function sink(fd: number, name: "stdout" | "stderr"): Sink {
  const write = (text: string): void => writeAll(fd, Buffer.from(text));
  return { isTerminal: isatty(fd), columns: () => process[name].columns, write };
}

export function processIo(): Io {
  // `deno task` moves to the checkout, and leaves the user's folder in `INIT_CWD`. Every descendant of any task or npm
  // script inherits that variable, so it counts only in the checkout.
  const isInCheckout = import.meta.dirname && resolve(import.meta.dirname, "../..") === process.cwd();
  const userFolder = isInCheckout && process.env.INIT_CWD;
  if (userFolder) process.chdir(userFolder);
  return {
    program: userFolder ? "deno task callcard" : "callcard",
    env: runtimeEnv,
    setEnv: (name, value) => void (process.env[name] = value),
    stdin: () => process.stdin,
    inputIsTerminal: isatty(0),
    stdout: sink(1, "stdout"),
    stderr: sink(2, "stderr"),
    signals: process,
  };
}
