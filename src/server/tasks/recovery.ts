import { sleep } from "../../lib/deadline.ts";
import { sizeOf } from "../../lib/size.ts";
import { usageOf } from "../../model/chat.ts";
import { outsideRequest } from "../../platform/async_context.ts";
import { StoreError, type TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import type { DueWork } from "../due/due_work.ts";
import type { RequestContext } from "../options.ts";
import { notesOf } from "../records/record.ts";
import { interrupted, lapsedLease, takenOver } from "../records/transitions.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import { Refusal } from "../refusal.ts";
import type { Runner } from "./runner.ts";

/** A skill that kills its process must not do so for ever. */
const MAX_ATTEMPTS = 3;
const SWEEP_SIZE = 100;
/** How long a turn in this process gets to renew a lease that has lapsed. */
const RENEWAL_MS = 50;

/**
 * Fails or runs again the tasks whose runner has died. Any caller's request may be the one that finds them, so the code
 * that this calls runs outside that request's async context.
 */
export class Recovery {
  readonly #server: ServerContext;
  readonly #runner: Runner;
  readonly #dueWork: DueWork;

  constructor(server: ServerContext, runner: Runner, dueWork: DueWork) {
    this.#server = server;
    this.#runner = runner;
    this.#dueWork = dueWork;
  }

  /** The one loop over all that is due: lapsed leases, and webhooks and remote cancels that nobody is seeing to. */
  async sweep(runtime?: RequestContext): Promise<void> {
    const visited = new Set<string>();
    while (!this.#runner.isStopping) {
      // Those that stay due, such as a retry that finds no slot, must not hide the ones behind them.
      const due = await this.#server.store.due(Date.now(), visited.size + SWEEP_SIZE);
      const ids = due.filter((id) => !visited.has(id));
      if (!ids.length) return;
      await Promise.all(ids.map(async (id) => {
        visited.add(id);
        const record = await this.load(id, runtime);
        if (record) this.#dueWork.startDue(record, runtime);
      }));
    }
  }

  /** Reads a task. If its runner has died, the task is first failed or run again, so no reader sees it stuck. */
  async load(id: string, runtime?: RequestContext, known?: TaskRecord): Promise<TaskRecord | undefined> {
    const { store, skillCatalog } = this.#server;
    let record = await store.get(id, known);
    const localTurn = record && lapsedLease(record) && this.#runner.turnOf(id);
    if (localTurn) {
      // The runner is in this very process, which may only have been too busy to renew the lease.
      localTurn.wake();
      await sleep(RENEWAL_MS);
      record = await store.get(id, record);
    }
    const lease = record && lapsedLease(record);
    if (!record || !lease) return record;
    const mayRunAgain = skillCatalog.get(notesOf(record).skill)?.retry && lease.attempt < MAX_ATTEMPTS;
    return await (mayRunAgain ? this.#runAgain(record, runtime) : this.#fail(record, runtime));
  }

  async #fail(lapsed: TaskRecord, runtime: RequestContext | undefined): Promise<TaskRecord> {
    const { store, report, reportTurn } = this.#server;
    const { id: taskId, contextId = "" } = lapsed.task;
    const { record, written } = await updateWithRetry(store, lapsed, interrupted).catch((error) => {
      if (!(error instanceof StoreError && error.code === "STORE_FULL")) throw error;
      // Readers are still told that it failed. A later sweep stores that, once there is room.
      report(error, taskId);
      return { record: interrupted(lapsed)!.next, written: false };
    });
    if (!written) return record;
    this.#dueWork.afterWrite(record, runtime);
    const { skill, lease } = notesOf(lapsed);
    const ms = lease?.acceptedAt ? Date.now() - lease.acceptedAt : 0;
    // The turn's usage died with its process.
    const usage = usageOf(0, 0);
    await outsideRequest(() =>
      reportTurn({ taskId, contextId, skill, state: "failed", caller: lease?.caller, ms, usage })
    );
    return record;
  }

  async #runAgain(lapsed: TaskRecord, runtime: RequestContext | undefined): Promise<TaskRecord> {
    const { store, limits } = this.#server;
    const slot = this.#runner.reserve(lapsed.owner, sizeOf(lapsed.task));
    // The task is left for another instance or a later sweep.
    if (slot instanceof Refusal) return lapsed;
    try {
      const { record, written } = await updateWithRetry(store, lapsed, (current) => takenOver(current, limits.leaseMs));
      if (written) await outsideRequest(() => this.#runner.start(slot, record, { runtime }));
      return record;
    } finally {
      if (!slot.turn) this.#runner.free(slot);
    }
  }
}
