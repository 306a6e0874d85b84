import { MAX_DELAY_MS } from "../../lib/wait.ts";
import { withTimeout } from "../../lib/with_timeout.ts";
import { RemoteError } from "../errors.ts";

/** The time limit of one operation, which may take several requests and can be shortened while it runs. */
export class Deadline {
  endsAt = Infinity;
  /** How long the work may go on after the caller aborts. No new request starts in that time. */
  graceMs = 0;
  readonly #controller = new AbortController();
  readonly #callerSignal?: AbortSignal;
  readonly #ms: number;
  #isRunning = false;
  #earlyTimer?: ReturnType<typeof setTimeout>;

  /** With `Infinity`, there is no time limit. */
  constructor(ms: number, callerSignal?: AbortSignal) {
    this.#ms = ms;
    this.#callerSignal = callerSignal;
  }

  /** For `fetch` and for waits: aborts when the time is up. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Throws if the caller has aborted or the time is up. */
  check(): void {
    if (this.#callerSignal?.aborted) throw new RemoteError("ABORTED", "the call was aborted");
    if (this.signal.aborted) throw new RemoteError("TIMEOUT", `timed out after ${this.#ms}ms; raise "timeout"`);
  }

  /** Ends the running work now. */
  abort(): void {
    if (this.#isRunning) this.#controller.abort();
  }

  /** Ends the running work within `ms`, unless it would end sooner anyway. */
  shorten(ms: number): void {
    const endsAt = Date.now() + ms;
    if (!this.#isRunning || endsAt >= this.endsAt) return;
    this.endsAt = endsAt;
    clearTimeout(this.#earlyTimer);
    this.#earlyTimer = setTimeout(() => this.#controller.abort(), Math.min(ms, MAX_DELAY_MS));
  }

  /** Runs the work, and rejects on time even if the work ignores `signal`. Leaves no timer or listener behind. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    this.check();
    this.#isRunning = true;
    this.endsAt = Date.now() + this.#ms;
    const onAbort = (): void => this.shorten(this.graceMs);
    this.#callerSignal?.addEventListener("abort", onAbort);
    try {
      return await withTimeout({ ms: this.#ms, controller: this.#controller }, work);
    } catch (error) {
      this.check();
      throw error;
    } finally {
      this.#isRunning = false;
      clearTimeout(this.#earlyTimer);
      this.#callerSignal?.removeEventListener("abort", onAbort);
    }
  }
}
