import { Notifier } from "../../lib/notifier.ts";
import { usageOf } from "../../model/chat.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { withoutToken } from "../records/record.ts";
import { Refusal } from "../refusal.ts";
import { type RunSkill, skillRunner } from "../skills/skill_runner.ts";
import type { Ending } from "../skills/turn.ts";
import type { DueWork } from "./due_work.ts";
import { RunningTurn } from "./running_turn.ts";
import { tally } from "./tally.ts";

/** How long a skill that goes on after its turn was ended keeps its slot. */
const LINGER_MS = 60_000;
const STOP_ROUND_MS = 100;

/** What a turn counts for in the limits on running tasks, from before it is stored until its skill has returned. */
export interface Slot {
  readonly owner: string;
  /** About the size of its task. */
  bytes: number;
  state: "reserved" | "running" | "lingering" | "free";
  turn: RunningTurn | undefined;
}

interface StartOptions {
  /** Whether the skill may answer with a message in place of the task. */
  mayReplyDirectly?: boolean;
  /** The caller as `auth` gave it, with its token. A rerun has only the stored one. */
  caller?: Caller;
  runtime: RequestContext | undefined;
}

/** Runs the turns of this process, within the limits on running tasks. */
export class Runner {
  isStopping = false;
  readonly #server: ServerContext;
  readonly #dueWork: DueWork;
  readonly #runSkill: RunSkill;
  /** By task id. A task's next turn takes the place of one that is still winding up. */
  readonly #running = new Map<string, Slot>();
  /** With the time when each turn ended. They hold slots, or canceling would get round the limit. */
  readonly #lingering = new Map<Slot, number>();
  /** How many slots each owner holds. Kept only if that is limited. */
  readonly #counts = new Map<string, number>();
  readonly #idle = new Notifier();
  #slots = 0;
  #bytes = 0;

  constructor(server: ServerContext, dueWork: DueWork) {
    this.#server = server;
    this.#dueWork = dueWork;
    this.#runSkill = skillRunner(server);
  }

  /** The turn of this task that is running here. */
  turnOf(taskId: string): RunningTurn | undefined {
    return this.#running.get(taskId)?.turn;
  }

  /** The turns that are running here. */
  get turns(): RunningTurn[] {
    return Array.from(this.#running.values(), ({ turn }) => turn!);
  }

  /** Takes a slot while a turn is being stored, or says why there is none. It must be given to `start` or `free`. */
  reserve(owner: string, bytes: number): Slot | Refusal {
    if (this.isStopping) return new Refusal("STOPPING", "The agent is stopping and takes no new work: try again");
    if (this.#limitPassedBy(owner, bytes)) {
      this.#freeLost();
      const limit = this.#limitPassedBy(owner, bytes);
      if (limit) return new Refusal("BUSY", `${limit}: try again`);
    }
    const slot: Slot = { owner, bytes, state: "reserved", turn: undefined };
    this.#count(slot, 1);
    return slot;
  }

  /** Does nothing if the slot is already free. */
  free(slot: Slot): void {
    if (slot.state === "free") return;
    if (slot.state === "running") this.#running.delete(slot.turn!.taskId);
    if (slot.state === "lingering") this.#lingering.delete(slot);
    slot.state = "free";
    this.#count(slot, -1);
    if (this.isStopping && this.#isIdle()) this.#idle.notify();
  }

  /** Runs the turn whose lease `record` holds, and gives its last record. Rejects if the store could not take that. */
  start(
    slot: Slot,
    record: TaskRecord,
    { mayReplyDirectly = false, caller, runtime }: StartOptions,
  ): Promise<TaskRecord> {
    let hasReturned = false;
    const turn: RunningTurn = new RunningTurn(this.#server, record, caller, {
      slot,
      grow: (bytes) => {
        slot.bytes += bytes;
        if (slot.state !== "free") this.#bytes += bytes;
      },
      onWrite: (written) => this.#dueWork.afterWrite(written, runtime, turn.caller),
      onUnlisted: (remote) => this.#dueWork.cancelUnlisted(turn.taskId, remote, turn.caller, runtime),
      onClose: (last) => this.#close(slot, turn, last, hasReturned),
    });
    turn.mayReplyDirectly = mayReplyDirectly;
    const earlier = this.#running.get(turn.taskId);
    if (earlier) this.free(earlier);
    this.#running.set(turn.taskId, slot);
    slot.state = "running";
    slot.turn = turn;
    this.#dueWork.afterWrite(record, runtime);
    const finish = (ending: Ending): void => {
      hasReturned = true;
      if (slot.state === "lingering") this.free(slot);
      turn.finish(ending);
    };
    const run = (): Ending | Promise<Ending> => this.#runSkill(turn, runtime);
    const ending = turn.trace ? turn.trace.activate(run) : run();
    if ("then" in ending) ending.then(finish);
    else finish(ending);
    const done = turn.write();
    // The turn has reported any failure, and there may be nobody waiting for the task.
    const settled = done.catch(() => {});
    runtime?.waitUntil?.(settled);
    return done;
  }

  /** Refuses new turns, hands over those that can run again, and fails the rest if they outlast the grace period. */
  async stop(): Promise<void> {
    this.isStopping = true;
    const { graceMs, leaseMs } = this.#server.limits;
    // The default store ends with this process, so no other instance could take a turn up.
    const handsOver = this.#server.options.store !== undefined;
    const failAt = Date.now() + graceMs;
    // A turn may yet start in a reserved slot, or choose its skill, so one round may not reach them all.
    while (!this.#isIdle() && Date.now() < failAt + leaseMs) {
      const graceLeft = failAt - Date.now();
      for (const turn of this.turns) {
        if (handsOver) turn.handOver({ mayWait: graceLeft > 0 });
        if (graceLeft <= 0) turn.interrupt({ state: "failed", said: "The server stopped before the task finished" });
      }
      await this.#idle.wait(graceLeft > 0 ? Math.min(graceLeft, STOP_ROUND_MS) : STOP_ROUND_MS);
    }
  }

  #close(slot: Slot, turn: RunningTurn, last: TaskRecord | undefined, hasReturned: boolean): void {
    const { limits, options, reportTurn } = this.#server;
    this.free(slot);
    if (!hasReturned && this.#lingering.size < limits.runningTasks) {
      slot.state = "lingering";
      this.#lingering.set(slot, Date.now());
      this.#count(slot, 1);
    }
    if (!options.onTask) return;
    const { taskId, contextId, skillName: skill, usage = usageOf(0, 0) } = turn;
    const state = last?.task.status.state ?? "failed";
    const ms = Date.now() - turn.startedAt;
    reportTurn({ taskId, contextId, skill, state, caller: withoutToken(turn.caller), ms, usage });
  }

  /** Frees the slots of skills that never return, and of turns that Workers ended without letting them close. */
  #freeLost(): void {
    const now = Date.now();
    for (const [slot, endedAt] of this.#lingering) if (endedAt + LINGER_MS < now) this.free(slot);
    for (const slot of this.#running.values()) {
      if (slot.turn!.lease.until + this.#server.limits.leaseMs < now) this.free(slot);
    }
  }

  /** The limit that one more turn would pass, in words for its caller. */
  #limitPassedBy(owner: string, bytes: number): string | undefined {
    const { runningTasks, runningBytes, runningTasksPerCaller } = this.#server.limits;
    if (this.#slots >= runningTasks) return `The agent is running ${runningTasks} tasks (limits.runningTasks)`;
    const own = this.#counts.get(owner) ?? 0;
    if (own >= runningTasksPerCaller) return `You have ${own} tasks running (limits.runningTasksPerCaller)`;
    // A task that is larger than the whole limit may run alone, since trying again would never help it.
    if (this.#slots > 0 && this.#bytes + bytes > runningBytes) {
      return `The agent's running tasks would hold more than ${runningBytes} bytes (limits.runningBytes)`;
    }
  }

  #count({ owner, bytes }: Slot, change: 1 | -1): void {
    this.#slots += change;
    this.#bytes += change * bytes;
    if (owner && this.#server.limits.runningTasksPerCaller !== Infinity) tally(this.#counts, owner, change);
  }

  #isIdle(): boolean {
    return this.#slots === this.#lingering.size;
  }
}
