import process from "node:process";
import { CallcardError } from "../lib/errors.ts";
import { stderr } from "./terminal.ts";

/** `deno task` and `npx` pass on a signal that the terminal has already sent, so one Ctrl-C arrives more than once. */
const SAME_SIGNAL_MS = 500;

/**
 * Aborts when the user or the system asks the program to stop. Asking again ends it at once. Without `byCtrlC`, Ctrl-C
 * is left to `untilCtrlC`.
 */
export function interruption({ byCtrlC = true } = {}): AbortSignal {
  const controller = new AbortController();
  let askedAt = Infinity;
  const stop = (): void => {
    // An empty status takes the place of the "^C" that the terminal has echoed.
    stderr.status("");
    if (Date.now() - askedAt > SAME_SIGNAL_MS) process.exit(1);
    askedAt = Math.min(askedAt, Date.now());
    controller.abort(new CallcardError("INTERRUPTED", "Interrupted"));
  };
  process.on("SIGINT", byCtrlC ? stop : () => {});
  if (process.platform !== "win32") {
    process.on("SIGTERM", stop);
    process.on("SIGHUP", stop);
  }
  return controller.signal;
}

/** Runs work that Ctrl-C aborts, while the program goes on. */
export async function untilCtrlC<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => {
    stderr.status("");
    controller.abort();
  };
  process.on("SIGINT", abort);
  try {
    return await work(controller.signal);
  } finally {
    process.off("SIGINT", abort);
  }
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
}
