import { sleep } from "../../lib/wait.ts";
import { usageOf } from "../../model/chat.ts";
import { outsideRequest } from "../../platform/async_context.ts";
import { RERUN } from "../../protocol/markers.ts";
import { sizeOf } from "../../lib/size.ts";
import { StoreError, type TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext, TaskReport } from "../options.ts";
import type { WebhookSender } from "../push/webhook_sender.ts";
import { changeOf, type Lease, notesOf, type RecordChange, statusUpdate } from "../records/record.ts";
import { isStep } from "../records/steps.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import type { RemoteCanceller } from "./remote_canceller.ts";
import type { Runner } from "./runner.ts";

/** A skill that kills its process must not do so for ever. */
const MAX_ATTEMPTS = 3;
const SWEEP_SIZE = 100;
/** How long a turn in this process gets to renew a lease that has lapsed. */
const RENEWAL_MS = 50;

/**
 * Fails or runs again the tasks whose runner has died. Any caller's request may be the one that finds them, so the
 * skills and webhook deliveries that it starts run outside that request's async context.
 */
export class Recovery {
  readonly #server: ServerContext;
  readonly #runner: Runner;
  readonly #webhookSender: WebhookSender;
  readonly #canceller: RemoteCanceller;

  constructor(server: ServerContext, runner: Runner, webhookSender: WebhookSender, canceller: RemoteCanceller) {
    this.#canceller = canceller;
    this.#server = server;
    this.#runner = runner;
    this.#webhookSender = webhookSender;
  }

  /** Reads a task. If its runner has died, the task is first failed or run again, so no reader sees it stuck. */
  async load(id: string, runtime?: RequestContext, known?: TaskRecord): Promise<TaskRecord | undefined> {
    const { store, skillCatalog } = this.#server;
    let record = await store.get(id, known);
    const localTurn = record && lapsedLease(record) && this.#runner.turnOf(id);
    if (localTurn) {
      // The runner is in this very process, which may only have been too busy to renew the lease.
      localTurn.renewLease();
      await sleep(RENEWAL_MS);
      record = await store.get(id, record);
    }
    const lease = record && lapsedLease(record);
    if (!record || !lease) return record;
    const mayRunAgain = skillCatalog.get(notesOf(record).skill)?.retry && lease.attempt < MAX_ATTEMPTS;
    return await (mayRunAgain ? this.#runAgain(record, runtime) : this.#fail(record, runtime));
  }

  /** Deals with every task that is due: lapsed leases, and webhooks and remote cancels that nobody is seeing to. */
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
        if (!record) return;
        this.#canceller.retryDue(record, runtime);
        await this.#deliverDue(record, runtime);
      }));
    }
  }

  async #fail(lapsed: TaskRecord, runtime: RequestContext | undefined): Promise<TaskRecord> {
    const { record, written } = await updateWithRetry(this.#server.store, lapsed, interruption).catch((error) => {
      if (!(error instanceof StoreError && error.code === "STORE_FULL")) throw error;
      // Readers are still told that it failed. A later sweep stores that, once there is room.
      this.#server.report(error, lapsed.task.id);
      return { record: interruption(lapsed)!.next, written: false };
    });
    if (written) {
      this.#canceller.afterWrite(record, runtime);
      await outsideRequest(() => this.#server.reportTurn(interruptionReport(lapsed)));
    }
    await this.#deliverDue(record, runtime);
    return record;
  }

  async #runAgain(lapsed: TaskRecord, runtime: RequestContext | undefined): Promise<TaskRecord> {
    // Without a slot, the task is left for another instance or a later sweep.
    const demand = { owner: lapsed.owner, bytes: sizeOf(lapsed.task) };
    if (!this.#runner.hasSlotFor(demand)) return lapsed;
    const { store, limits } = this.#server;
    return await this.#runner.withSlot(demand, async (start) => {
      const { record, written } = await updateWithRetry(store, lapsed, (current) => takeOver(current, limits.leaseMs));
      if (!written) return record;
      await outsideRequest(() => {
        const { turn } = start(record, { mayReplyDirectly: false, runtime });
        // Moves the task on from `submitted`.
        turn.progress();
      });
      return record;
    });
  }

  #deliverDue(record: TaskRecord, runtime: RequestContext | undefined): Promise<void> {
    return outsideRequest(() => this.#webhookSender.deliverDue(record, runtime));
  }
}

function lapsedLease(record: TaskRecord): Lease | undefined {
  const { lease } = notesOf(record);
  return lease && lease.until <= Date.now() ? lease : undefined;
}

/** Fails a task whose lease has lapsed. */
function interruption(record: TaskRecord): RecordChange | undefined {
  const reason = "The task was interrupted: the server that ran it stopped responding";
  return lapsedLease(record) && changeOf(record, [statusUpdate(record.task, "failed", reason)]);
}

/** What `onTask` is told of a turn whose process died. Its usage died with it. */
function interruptionReport(lapsed: TaskRecord): TaskReport {
  const { id: taskId, contextId } = lapsed.task;
  const { skill, lease } = notesOf(lapsed);
  const ms = lease?.acceptedAt ? Date.now() - lease.acceptedAt : 0;
  return { taskId, contextId: contextId!, skill, state: "failed", caller: lease?.caller, ms, usage: usageOf(0, 0) };
}

/**
 * Gives a lapsed turn a new lease, with the same caller. Going back to `submitted` makes the store write the task whole,
 * without the artifacts of the attempt that was cut short. Its steps are kept.
 */
function takeOver(record: TaskRecord, leaseMs: number): RecordChange | undefined {
  const old = lapsedLease(record);
  if (!old) return undefined;
  const { artifacts, ...rest } = record.task;
  const task = { ...rest, metadata: { ...rest.metadata, [RERUN]: true } };
  const kept = artifacts?.filter((artifact, place) => place < old.kept || isStep(artifact));
  const cleared = { ...record, task: kept?.length ? { ...task, artifacts: kept } : task };
  const lease: Lease = {
    ...old,
    since: record.version + 1,
    until: Date.now() + leaseMs,
    writes: 0,
    attempt: old.attempt + 1,
    isRerun: true,
  };
  return changeOf(cleared, [statusUpdate(task, "submitted")], { lease });
}
