import { Notifier, settlesWithin } from "../../lib/notifier.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Caller } from "../../tool/tool.ts";
import { loadBeforeSkill } from "../../toolkit/late_loading.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { type RunSkill, skillRunner } from "../skills/skill_runner.ts";
import type { Ending } from "../skills/turn.ts";
import type { DueWork } from "./due_work.ts";
import { RunningTurn } from "./running_turn.ts";

/** How long a skill that goes on after its turn was ended keeps its slot. */
const LINGER_MS = 60_000;
const STOP_ROUND_MS = 100;

/** What a turn counts for in the limits on running tasks, from before it is stored until its skill has returned. */
export interface Slot {
  readonly owner: string;
  /** About the size of its task. */
  bytes: number;
  turn: RunningTurn | undefined;
  /** When its turn ended before the skill returned. Such a skill holds its slot, or canceling would get round the limit. */
  endedAt: number | undefined;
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
  readonly #slots = new Set<Slot>();
  readonly #neighbours: Set<Runner>;
  readonly #notifier = new Notifier();
  #bytes = 0;

  /** `neighbours` holds the runners that share `limits.runningBytes`, each for as long as it has a slot. */
  constructor(server: ServerContext, dueWork: DueWork, neighbours: Set<Runner> = new Set()) {
    this.#neighbours = neighbours;
    this.#server = server;
    this.#dueWork = dueWork;
    this.#runSkill = skillRunner(server);
  }

  /** The turns that are running here. */
  get turns(): RunningTurn[] {
    return [...this.#slots].flatMap(({ turn, endedAt }) => turn && endedAt === undefined ? turn : []);
  }

  turnOf(taskId: string): RunningTurn | undefined {
    for (const { turn, endedAt } of this.#slots) if (turn?.taskId === taskId && endedAt === undefined) return turn;
  }

  /** Takes a slot while a turn is being stored, or says why there is none. It must be given to `start` or `free`. */
  reserve(owner: string, bytes: number): Slot | Refusal {
    if (this.isStopping) return new Refusal("STOPPING", "The agent is stopping and takes no new work: try again");
    if (this.#limitPassedBy(owner, bytes)) {
      for (const runner of this.#neighbours) runner.#freeLost();
      const limit = this.#limitPassedBy(owner, bytes);
      if (limit) return new Refusal("BUSY", `${limit}: try again`);
    }
    const slot: Slot = { owner, bytes, turn: undefined, endedAt: undefined };
    this.#slots.add(slot);
    this.#neighbours.add(this);
    this.#bytes += bytes;
    return slot;
  }

  /** Does nothing if the slot is already free. */
  free(slot: Slot): void {
    if (this.#slots.delete(slot)) this.#bytes -= slot.bytes;
    if (!this.#slots.size) this.#neighbours.delete(this);
    this.#notifier.notify();
  }

  /** Runs the turn whose lease `record` holds, and gives its last record. Rejects if the store could not take that. */
  start(
    slot: Slot,
    record: TaskRecord,
    { mayReplyDirectly = false, caller, runtime }: StartOptions,
  ): Promise<TaskRecord> {
    const turn: RunningTurn = slot.turn = new RunningTurn(this.#server, record, {
      dueWork: this.#dueWork,
      runtime,
      caller,
      slot,
      grow: (bytes) => {
        slot.bytes += bytes;
        if (this.#slots.has(slot)) this.#bytes += bytes;
      },
      onClose: () => {
        if (turn.hasSkillReturned) this.free(slot);
        else slot.endedAt = Date.now();
        this.#notifier.notify();
      },
    });
    turn.mayReplyDirectly = mayReplyDirectly;
    this.#dueWork.afterWrite(record, runtime);
    const finish = (ending: Ending): void => {
      if (slot.endedAt !== undefined) this.free(slot);
      turn.finish(ending);
    };
    const run = (): Ending | Promise<Ending> => this.#runSkill(turn);
    const begin = (): Ending | Promise<Ending> => turn.trace ? turn.trace.activate(run) : run();
    const loading = loadBeforeSkill(this.#server.toolkit)?.catch(this.#server.report);
    const ending = loading?.then((): Ending | Promise<Ending> => turn.isOver ? { state: "canceled" } : begin()) ??
      begin();
    if ("then" in ending) ending.then(finish);
    else finish(ending);
    const done = turn.write();
    // The turn has reported any failure, and there may be nobody waiting for the task.
    const settled = done.catch(() => {});
    // A skill whose turn was ended has yet to clean up, and a Worker drops whatever it has not been told to wait for.
    runtime?.waitUntil?.(
      settled.then(() => turn.hasSkillReturned || settlesWithin(Promise.resolve(ending), LINGER_MS)),
    );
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
    while ([...this.#slots].some(({ endedAt }) => endedAt === undefined) && Date.now() < failAt + leaseMs) {
      const graceLeft = failAt - Date.now();
      for (const turn of this.turns) {
        if (handsOver) turn.handOver({ mayWait: graceLeft > 0 });
        if (graceLeft <= 0) turn.interrupt({ state: "failed", said: "The server stopped before the task finished" });
      }
      await this.#notifier.wait(graceLeft > 0 ? Math.min(graceLeft, STOP_ROUND_MS) : STOP_ROUND_MS);
    }
  }

  /** Frees the slots of skills that never return, and of turns that Workers ended without letting them close. */
  #freeLost(): void {
    const now = Date.now();
    for (const slot of this.#slots) {
      const { turn, endedAt } = slot;
      if (!turn) continue;
      const lostAt = endedAt === undefined ? turn.lease.until + this.#server.limits.leaseMs : endedAt + LINGER_MS;
      if (lostAt < now) this.free(slot);
    }
  }

  /** The limit that one more turn would pass, in words for its caller. */
  #limitPassedBy(owner: string, bytes: number): string | undefined {
    const { runningTasks, runningBytes, runningTasksPerCaller } = this.#server.limits;
    const { size } = this.#slots;
    if (size >= runningTasks) return `The agent is running ${runningTasks} tasks (limits.runningTasks)`;
    let own = 0;
    if (owner && size >= runningTasksPerCaller) { for (const slot of this.#slots) if (slot.owner === owner) own++; }
    if (own >= runningTasksPerCaller) return `You have ${own} tasks running (limits.runningTasksPerCaller)`;
    for (const runner of this.#neighbours) bytes += runner.#bytes;
    // A task that is larger than the whole limit may run alone, since trying again would never help it.
    if (this.#neighbours.size > 0 && bytes > runningBytes) {
      return `The agent's running tasks would hold more than ${runningBytes} bytes (limits.runningBytes)`;
    }
  }
}
