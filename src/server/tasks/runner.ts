import { Notifier } from "../../lib/notifier.ts";
import type { TaskState } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import type { WebhookSender } from "../push/webhook_sender.ts";
import { Refusal } from "../refusal.ts";
import { type RunSkill, skillRunner } from "../skills/skill_runner.ts";
import type { Ending } from "../skills/turn.ts";
import type { RemoteCanceller } from "./remote_canceller.ts";
import { RunningTurn, type TurnOptions } from "./running_turn.ts";
import { type SlotDemand, Slots } from "./slots.ts";

/** How long a skill that goes on after its turn was ended keeps its slot. */
const LINGER_MS = 60_000;
const STOP_ROUND_MS = 100;

export interface StartedTurn {
  turn: RunningTurn;
  /** The turn's last record. Rejects if the store could not take it. */
  done: Promise<TaskRecord>;
}

export interface StartOptions extends Omit<TurnOptions, "bytes"> {
  runtime: RequestContext | undefined;
}

/** Runs the turn whose lease `record` holds, in the slot that was reserved for it. */
export type StartTurn = (record: TaskRecord, options: StartOptions) => StartedTurn;

/**
 * Runs the turns of this process, and alone takes and frees their slots. A slot is reserved while
 * its turn is being stored, running until the turn's end is stored, and then lingering if the skill has not returned.
 */
export class Runner {
  readonly #server: ServerContext;
  readonly #webhookSender: WebhookSender;
  readonly #canceller: RemoteCanceller;
  readonly #runSkill: RunSkill;
  readonly #slots: Slots;
  readonly #reserved = new Set<SlotDemand>();
  /** By task id. A task's next turn takes over the slot of one that is still winding up. */
  readonly #running = new Map<string, RunningTurn>();
  /** With the time when each turn ended. They hold slots, or canceling would get round the limit. */
  readonly #lingering = new Map<RunningTurn, number>();
  readonly #idle = new Notifier();
  #isStopping = false;

  constructor(server: ServerContext, webhookSender: WebhookSender, canceller: RemoteCanceller) {
    this.#canceller = canceller;
    this.#server = server;
    this.#webhookSender = webhookSender;
    this.#runSkill = skillRunner(server);
    this.#slots = new Slots(server.limits);
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Whether `withSlot` would find a slot now. */
  hasSlotFor(demand: SlotDemand): boolean {
    return !this.#refusalOf(demand);
  }

  /**
   * Reserves a slot while `prepare` stores a turn, or rejects if there is none. If `prepare` calls `start`, which it may
   * do once, the turn keeps the slot. Otherwise the slot is freed when `prepare` settles.
   */
  async withSlot<T>(demand: SlotDemand, prepare: (start: StartTurn) => Promise<T>): Promise<T> {
    const refusal = this.#refusalOf(demand);
    if (refusal) throw refusal;
    this.#reserved.add(demand);
    this.#slots.take(demand);
    try {
      return await prepare((record, options) => {
        this.#unreserve(demand);
        return this.#start(record, options, demand.bytes);
      });
    } finally {
      this.#unreserve(demand);
      this.#notifyIfIdle();
    }
  }

  /** The turn of this task that is running here. */
  turnOf(taskId: string): RunningTurn | undefined {
    return this.#running.get(taskId);
  }

  /** The turns that are running here. */
  get turns(): Iterable<RunningTurn> {
    return this.#running.values();
  }

  /** Refuses new turns, hands over those that can run again, and fails the rest if they outlast the grace period. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    const { graceMs, leaseMs } = this.#server.limits;
    // The default store ends with this process, so no other instance could take a turn up.
    const handsOver = this.#server.options.store !== undefined;
    const failAt = Date.now() + graceMs;
    // A turn may yet start in a reserved slot, or choose its skill, so one round may not reach them all.
    while (!this.#isIdle() && Date.now() < failAt + leaseMs) {
      const graceLeft = failAt - Date.now();
      for (const turn of this.#running.values()) {
        if (handsOver) turn.handOver({ mayWait: graceLeft > 0 });
        if (graceLeft <= 0) turn.interrupt({ state: "failed", said: "The server stopped before the task finished" });
      }
      await this.#idle.wait(graceLeft > 0 ? Math.min(graceLeft, STOP_ROUND_MS) : STOP_ROUND_MS);
    }
  }

  #unreserve(demand: SlotDemand): void {
    this.#reserved.delete(demand);
    this.#slots.free(demand);
  }

  #start(record: TaskRecord, options: StartOptions, bytes: number): StartedTurn {
    const { runtime } = options;
    const turn: RunningTurn = new RunningTurn(this.#server, record, { ...options, bytes }, {
      onWrite: (written) => {
        this.#webhookSender.deliverDue(written, runtime);
        this.#canceller.afterWrite(written, runtime, turn.caller);
      },
      onUnlisted: (remote) => this.#canceller.cancelUnlisted(turn.taskId, remote, turn.caller, runtime),
      onResize: () => this.#slots.recount(turn),
    });
    const earlier = this.#running.get(turn.taskId);
    if (earlier) this.#slots.free(earlier);
    this.#running.set(turn.taskId, turn);
    this.#slots.take(turn);
    this.#webhookSender.deliverDue(record, runtime);
    const run = (): Promise<Ending> => this.#runSkill(turn, runtime);
    const running = turn.trace ? turn.trace.activate(run) : run();
    running.then((ending) => {
      if (this.#lingering.delete(turn)) this.#slots.free(turn);
      turn.finish(ending);
    });
    const done = this.#write(turn);
    // The writer has reported any failure, and there may be nobody waiting for the task.
    const settled = done.catch(() => {});
    runtime?.waitUntil?.(settled);
    return { turn, done };
  }

  async #write(turn: RunningTurn): Promise<TaskRecord> {
    let state: TaskState = "failed";
    try {
      const record = await turn.write();
      state = record.task.status.state;
      return record;
    } finally {
      if (!turn.skillReturned && this.#lingering.size < this.#server.limits.runningTasks) {
        this.#lingering.set(turn, Date.now());
      }
      this.#forget(turn);
      if (this.#server.options.onTask) this.#server.reportTurn(turn.report(state));
    }
  }

  #forget(turn: RunningTurn): void {
    if (this.#running.get(turn.taskId) === turn) this.#running.delete(turn.taskId);
    if (!this.#lingering.has(turn)) this.#slots.free(turn);
    this.#notifyIfIdle();
  }

  /** Frees the slots of skills that never return, and of turns that Workers ended without running their `finally`. */
  #forgetLost(): void {
    const now = Date.now();
    for (const [turn, endedAt] of this.#lingering) {
      if (endedAt + LINGER_MS >= now) continue;
      this.#lingering.delete(turn);
      this.#slots.free(turn);
    }
    for (const turn of this.#running.values()) {
      if (turn.leaseUntil + this.#server.limits.leaseMs < now) this.#forget(turn);
    }
  }

  #refusalOf(demand: SlotDemand): Refusal | undefined {
    if (this.#isStopping) return new Refusal("STOPPING", "The agent is stopping and takes no new work: try again");
    if (!this.#slots.limitPassedBy(demand)) return undefined;
    this.#forgetLost();
    const limit = this.#slots.limitPassedBy(demand);
    return limit === undefined ? undefined : new Refusal("BUSY", `${limit}: try again`);
  }

  #isIdle(): boolean {
    return this.#reserved.size === 0 && this.#running.size === 0;
  }

  #notifyIfIdle(): void {
    if (this.#isIdle()) this.#idle.notify();
  }
}
