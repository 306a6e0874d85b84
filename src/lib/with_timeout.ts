import { MAX_DELAY_MS } from "./wait.ts";

/** When to stop waiting, and with what error. */
export interface TimeoutOptions {
  /** Without it, or with `Infinity`, there is no time limit. */
  ms?: number;
  signal?: AbortSignal;
  /** Makes the error for when the time is up. By default, an `AbortError`. */
  timedOut?(): Error;
  /** Makes the error for when `signal` aborts. By default, the signal's reason. */
  aborted?(): Error;
  /** The controller to abort, for a caller that needs its signal before the work starts. */
  controller?: AbortController;
}

/**
 * Rejects when the time is up or the signal aborts, whether or not the work notices. The work is given a controller
 * that is aborted at that moment; aborting it earlier also ends the wait. Leaves no timer or listener behind.
 */
export async function withTimeout<T>(
  { ms = Infinity, signal, timedOut, aborted, controller = new AbortController() }: TimeoutOptions,
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  const abortReason = (): unknown => aborted ? aborted() : signal?.reason;
  if (signal?.aborted) throw abortReason();
  const onAbort = (): void => controller.abort(abortReason());
  const onTimeout = (): void => controller.abort(timedOut?.());
  const timer = ms === Infinity ? undefined : setTimeout(onTimeout, Math.min(ms, MAX_DELAY_MS));
  signal?.addEventListener("abort", onAbort);
  try {
    return await new Promise((resolve, reject) => {
      controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
      work(controller).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
  }
}
