import { Notifier, settlesWithin } from "../../lib/notifier.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import type { DueWork } from "../due/due_work.ts";
import { Refusal } from "../refusal.ts";
import { runSkill } from "../skills/skill_runner.ts";
import { type Slot, Turn, type TurnOptions } from "../turn/turn.ts";
import type { Ending } from "../turn/writer.ts";

/** How long a skill that goes on after its turn was ended keeps its slot. */
const LINGER_MS = 60_000;
const STOP_ROUND_MS = 100;
/** The most memory that a byte of text takes in a step, so that a task which is alone can reach `limits.taskBytes`. */
const HELD_PER_BYTE = 4;

/** A slot as its runner knows it. */
export interface TakenSlot extends Slot {
  readonly owner: string;
  bytes: number;
  /** How much of `bytes` came after it was admitted. */
  grownBytes: number;
  turn: Turn | undefined;
  /** When its turn ended before the skill returned. Such a skill holds its slot, or canceling would get round the limit. */
  endedAt: number | undefined;
}

/** Runs the turns of this process, within the limits on running tasks. */
export class Runner {
  isStopping = false;
  readonly #server: ServerContext;
  readonly #dueWork: DueWork;
  readonly #slots = new Set<TakenSlot>();
  readonly #neighbours: Set<Runner>;
  readonly #notifier = new Notifier();
  #bytes = 0;

  /** `neighbours` holds the runners that share `limits.runningBytes`, each for as long as it has a slot. */
  constructor(server: ServerContext, dueWork: DueWork, neighbours: Set<Runner> = new Set()) {
    this.#neighbours = neighbours;
    this.#server = server;
    this.#dueWork = dueWork;
  }

  /** The turns that are running here. */
  get turns(): Turn[] {
    return [...this.#slots].flatMap(({ turn, endedAt }) => turn && endedAt === undefined ? turn : []);
  }

  turnOf(taskId: string): Turn | undefined {
    for (const { turn, endedAt } of this.#slots) if (turn?.taskId === taskId && endedAt === undefined) return turn;
  }

  /** Takes a slot while a turn is being stored, or says why there is none. It must be given to `start` or `free`. */
  reserve(owner: string, bytes: number): TakenSlot | Refusal {
    if (this.isStopping) return new Refusal("STOPPING", "The agent is stopping and takes no new work: try again");
    if (this.#limitPassedBy(owner, bytes)) {
      for (const runner of this.#neighbours) runner.#freeLost();
      const limit = this.#limitPassedBy(owner, bytes);
      if (limit) return new Refusal("BUSY", `${limit}: try again`);
    }
    const slot: TakenSlot = {
      owner,
      bytes,
      grownBytes: 0,
      turn: undefined,
      endedAt: undefined,
      grow: (bytes, forced) => this.#grow(slot, bytes, forced),
      close: () => {
        if (slot.turn?.hasSkillReturned) return this.free(slot);
        slot.endedAt = Date.now();
        this.#notifier.notify();
      },
    };
    this.#slots.add(slot);
    this.#neighbours.add(this);
    this.#bytes += bytes;
    return slot;
  }

  /** Does nothing if the slot is already free. */
  free(slot: TakenSlot): void {
    if (this.#slots.delete(slot)) this.#bytes -= slot.bytes;
    if (!this.#slots.size) this.#neighbours.delete(this);
    this.#notifier.notify();
  }

  /** Runs the turn whose lease `record` holds, and gives its last record. Rejects if the store could not take that. */
  start(slot: TakenSlot, record: TaskRecord, options: TurnOptions): Promise<TaskRecord> {
    const { runtime } = options;
    const turn = slot.turn = new Turn(this.#server, this.#dueWork, record, slot, options);
    this.#dueWork.afterWrite(record, runtime);
    const finish = (ending: Ending): void => {
      if (slot.endedAt !== undefined) this.free(slot);
      turn.finish(ending);
    };
    const ending = runSkill(turn);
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

  /**
   * Past `limits.runningBytes` nothing is admitted, and a task may grow only by an even share of it. The one that has
   * grown most goes on, so that some work gets done. Gives the reason if the task must fail.
   */
  #grow(slot: TakenSlot, bytes: number, forced: boolean): string | undefined {
    if (!this.#slots.has(slot)) return undefined;
    const { runningBytes, taskBytes } = this.#server.limits;
    const grown = slot.grownBytes + bytes;
    const isOver = !forced && bytes > 0 && this.#sum((runner) => runner.#bytes) + bytes > runningBytes;
    const isRefused = isOver && grown > runningBytes / this.#sum((runner) => runner.#slots.size) &&
      (grown > Math.max(runningBytes, taskBytes * HELD_PER_BYTE) || !this.#hasGrownMost(slot));
    // What a refused task had added is about to go, and must not make others fail meanwhile.
    if (isRefused) bytes = -slot.grownBytes;
    slot.grownBytes += bytes;
    slot.bytes += bytes;
    this.#bytes += bytes;
    return isRefused ? tooMuchHeld(runningBytes) : undefined;
  }

  #hasGrownMost({ grownBytes }: TakenSlot): boolean {
    return [...this.#neighbours].every((runner) => [...runner.#slots].every((other) => other.grownBytes <= grownBytes));
  }

  #sum(measure: (runner: Runner) => number): number {
    let sum = 0;
    for (const runner of this.#neighbours) sum += measure(runner);
    return sum;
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
    // A task that is larger than the whole limit may run alone, since trying again would never help it.
    const isOver = this.#neighbours.size > 0 && this.#sum((runner) => runner.#bytes) + bytes > runningBytes;
    return isOver ? tooMuchHeld(runningBytes) : undefined;
  }
}

function tooMuchHeld(runningBytes: number): string {
  return `The agent's running tasks would hold more than ${runningBytes} bytes (limits.runningBytes)`;
}
