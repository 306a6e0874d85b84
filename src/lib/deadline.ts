/** The longest delay that `setTimeout` takes; a longer one fires at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** Resolves after `ms`, or rejects with the signal's reason. Leaves no timer or listener behind. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, Math.min(ms, MAX_DELAY_MS));
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** When to stop waiting, and with what error. */
export interface TimeoutOptions {
  /** Without it, or with `Infinity`, there is no time limit. */
  ms?: number;
  signal?: AbortSignal;
  /** How long the work may go on after `signal` aborts. */
  graceMs?: number;
  /** Makes the error for when the time is up. By default, an `AbortError`. */
  timedOut?(): Error;
  /** Makes the error for when `signal` aborts. By default, the signal's reason. */
  aborted?(): Error;
  /** The controller to abort, for a caller that needs its signal before the work starts. */
  controller?: AbortController;
}

/** The time limit of one piece of work, which can be shortened while it runs. */
export class Deadline {
  endsAt = Infinity;
  graceMs?: number;
  /** For requests and waits: aborts when the work must end. */
  readonly signal: AbortSignal;
  readonly #controller: AbortController;
  readonly #options: TimeoutOptions;
  #isRunning = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(options: TimeoutOptions) {
    this.#options = options;
    this.#controller = options.controller ?? new AbortController();
    this.signal = this.#controller.signal;
    this.graceMs = options.graceMs;
  }

  #reason(): unknown {
    const { signal, aborted, timedOut } = this.#options;
    return signal?.aborted ? aborted?.() ?? signal.reason : timedOut?.();
  }

  /** Throws if the time is up, or the caller has aborted, even within the grace. */
  check(): void {
    if (this.#options.signal?.aborted) throw this.#reason();
    this.signal.throwIfAborted();
  }

  /** Ends the running work now, as if its time were up unless there is another `reason`. */
  abort(reason?: unknown): void {
    if (this.#isRunning) this.#controller.abort(reason ?? this.#reason());
  }

  /** Ends the running work within `ms`, unless it would end sooner anyway. */
  shorten(ms: number): void {
    const endsAt = Date.now() + ms;
    if (!this.#isRunning || endsAt >= this.endsAt) return;
    this.endsAt = endsAt;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.abort(), Math.min(ms, MAX_DELAY_MS));
  }

  /** Rejects on time whether or not the work notices, or when its controller is aborted. Leaves no timer behind. */
  async run<T>(work: (controller: AbortController) => Promise<T>): Promise<T> {
    const { ms = Infinity, signal } = this.#options;
    const onAbort = (): void => this.graceMs === undefined ? this.abort() : this.shorten(this.graceMs);
    this.check();
    this.#isRunning = true;
    this.shorten(ms);
    signal?.addEventListener("abort", onAbort);
    try {
      return await new Promise((resolve, reject) => {
        this.signal.addEventListener("abort", () => reject(this.signal.reason));
        work(this.#controller).then(resolve, reject);
      });
    } catch (error) {
      if (!this.signal.aborted) this.check();
      throw error;
    } finally {
      this.#isRunning = false;
      clearTimeout(this.#timer);
      signal?.removeEventListener("abort", onAbort);
    }
  }
}

/** Runs work within a deadline of its own. */
export function withTimeout<T>(options: TimeoutOptions, work: (controller: AbortController) => Promise<T>): Promise<T> {
  return new Deadline(options).run(work);
}
