import { sleep } from "../../lib/deadline.ts";
import type { Task } from "../../protocol/task.ts";
import { codeOf } from "../errors.ts";
import { type CallContext, nextStep } from "./call_context.ts";
import { QUIET_MS, untilNextRead } from "./pace.ts";

/** How long a stream gets to catch up with a read. It is preferred, since some agents do not store all that they stream. */
const CATCH_UP_MS = 1000;

/** What a watch needs of the turn whose response it watches. */
interface WatchedTurn {
  /** Reads the task, and gives it if its turn is over. */
  readIfOver(context: CallContext): Promise<Task | undefined>;
  /** Called if the task's turn is over, and the response has still said nothing. */
  onOver(task: Task): void;
}

/**
 * Reads a task for as long as its response is quiet. Silence alone cannot tell a lost connection from a slow agent, so
 * the response is given up only for a read that shows the turn's end. A read that fails proves nothing.
 */
export class QuietWatch {
  /** When the response last gave an event. `Infinity` while it is the listener that keeps it waiting. */
  heardAt = Date.now();
  readonly #timer: ReturnType<typeof setTimeout>;
  /** Made only once it is needed, since most responses are over long before. */
  #context?: CallContext;

  constructor(call: CallContext, watched: WatchedTurn) {
    this.#timer = setTimeout(() => {
      const context = this.#context = nextStep(call);
      context.deadline.run(() => this.#watch(context, watched)).catch(() => {});
    }, QUIET_MS);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#context?.deadline.abort();
  }

  async #watch(context: CallContext, { readIfOver, onOver }: WatchedTurn): Promise<void> {
    while (true) {
      const { heardAt } = this;
      const quietMs = Math.max(0, Date.now() - heardAt);
      const task = quietMs >= QUIET_MS && await readIfOver(context).catch((error) => {
        // A gateway that passes on no reads is not asked again.
        if (codeOf(error) === "METHOD_NOT_FOUND") throw error;
      });
      if (task) await sleep(CATCH_UP_MS, context.deadline.signal);
      if (task && heardAt === this.heardAt) return onOver(task);
      await untilNextRead(context, quietMs < QUIET_MS ? QUIET_MS - quietMs : QUIET_MS, quietMs);
    }
  }
}
