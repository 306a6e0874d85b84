import { sleep } from "../../lib/deadline.ts";
import { sizeOfText } from "../../lib/size.ts";
import { type Usage, usageOf } from "../../model/chat.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import type { Message } from "../../protocol/message.ts";
import { type Artifact, isWaiting } from "../../protocol/task.ts";
import type { StoreError, TaskRecord } from "../../stores/store.ts";
import type { TraceSpan } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import { forgetSchemas } from "../answer_schemas.ts";
import type { ServerContext } from "../context.ts";
import type { DueWork } from "../due/due_work.ts";
import type { RequestContext } from "../options.ts";
import { notesOf, type RequestDetails, statusUpdate, traceIdOf, withoutToken } from "../records/record.ts";
import { isGivenUp, isSameRemoteTask, isUnfinished, type RemoteTask, withRemoteTask } from "../records/remote_tasks.ts";
import { isStep, StepLog } from "../records/steps.ts";
import { TaskError } from "./task_error.ts";
import { BATCH_SIZE, type Ending, HANDOVER, TurnWriter } from "./writer.ts";

/** About what a progress note takes in a store, besides its text. */
const STATUS_BYTES = 350;

/** What a turn counts for in the limits on running tasks, from before it is stored until its skill has returned. */
export interface Slot {
  /** About the size of its task. */
  readonly bytes: number;
  /** Adds to `bytes`. Unless it is `forced`, that may be refused, with the reason. */
  grow(bytes: number, forced: boolean): string | undefined;
  /** Called when nothing more will be written. */
  close(): void;
}

/** What a turn has of the request that runs it. */
export interface TurnOptions {
  mayReplyDirectly?: boolean;
  /** The caller as `auth` gave it, with its token. A rerun has only the stored one. */
  caller?: Caller;
  runtime: RequestContext | undefined;
}

/** One turn of one task, running in this process: what its skill does, turned into updates for its writer. */
export class Turn extends TurnWriter {
  readonly taskId: string;
  readonly contextId: string;
  /** The key under which the caller's tasks and conversations are stored. */
  readonly owner: string;
  readonly caller: Caller | undefined;
  readonly request: RequestDetails;
  readonly trace: TraceSpan | undefined;
  /** The stored messages, ending with this turn's. They must not be changed. */
  readonly history: readonly Message[];
  usage: Usage = usageOf(0, 0);
  /** Whether the skill may still answer with a message: the caller has not been given the task, and it has no artifact. */
  mayReplyDirectly: boolean;
  hasSkillReturned = false;
  protected readonly slot: Slot;
  readonly #dueWork: DueWork;
  readonly #runtime: RequestContext | undefined;
  /** Most tasks have none. */
  #steps: StepLog | undefined;
  /** This turn's output and the steps of all turns, which together must stay within `limits.taskBytes`. */
  #usedBytes: number;
  /** How many steps and sends are under way, which a handover waits for. */
  #handoverDelays = 0;
  #wantsHandover = false;
  #isClosed = false;

  constructor(server: ServerContext, dueWork: DueWork, record: TaskRecord, slot: Slot, options: TurnOptions) {
    super(server, record);
    const { task } = record;
    this.slot = slot;
    this.#dueWork = dueWork;
    this.#runtime = options.runtime;
    this.mayReplyDirectly = !!options.mayReplyDirectly;
    this.taskId = task.id;
    this.contextId = task.contextId!;
    this.owner = record.owner;
    this.caller = options.caller ?? this.lease.caller;
    this.history = task.history ?? [];
    this.trace = turnSpan(server, record);
    this.#steps = task.artifacts && new StepLog(task);
    this.#usedBytes = this.#steps?.bytes ?? 0;
    const { request = {} } = this.lease;
    this.request = typeof request === "string" ? this.readStep(request) as RequestDetails : request;
    if (task.status.state === "submitted") this.progress("");
  }

  // For the skill.

  /** True once the turn's end is decided. Later updates are dropped. */
  get isOver(): boolean {
    return this.ending !== undefined;
  }

  /** Sets the skill that is stored with the task, and so gets the answer to a question. */
  setSkillName(name: string | undefined): void {
    this.skillName = name;
    this.hasNewNotes = true;
  }

  addUsage({ inputTokens = 0, outputTokens = 0 }: Partial<Usage>): void {
    this.usage = usageOf(this.usage.inputTokens + inputTokens, this.usage.outputTokens + outputTokens);
  }

  progress(text = ""): void {
    const { taskBytes } = this.server.limits;
    if (this.ending) return;
    if (text.length > taskBytes) {
      // A skill may report progress from a timer, where nothing would catch an error.
      this.interrupt({ state: "failed", said: `A progress note is larger than ${taskBytes} bytes (limits.taskBytes)` });
      return;
    }
    this.supersededBytes += STATUS_BYTES + text.length;
    // Progress cannot be made to wait, and not every store compacts its log. So a note may replace the one before it.
    if (this.queue.length >= BATCH_SIZE || this.supersededBytes > taskBytes) {
      const place = this.queue.findLastIndex(({ type }) => type === "status");
      if (place >= 0) this.queue.splice(place, 1);
    }
    this.add(statusUpdate(this.record.task, "working", text));
  }

  /** Starts an artifact, in place of any with the same id, or with `append` adds to it. */
  writeArtifact(artifact: Artifact, { append }: { append: boolean }): void {
    // An id may come from another agent, which must not be able to write this task's steps.
    if (isStep(artifact)) artifact = { ...artifact, artifactId: `_${artifact.artifactId}` };
    const update: TaskUpdate = { type: "artifact", taskId: this.taskId, contextId: this.contextId, artifact };
    if (append) update.append = true;
    this.mayReplyDirectly = false;
    this.add(update);
  }

  /** Marks an artifact as whole. */
  closeArtifact(artifactId: string): void {
    const newest = this.queue.at(-1);
    if (newest?.type !== "artifact" || newest.artifact.artifactId !== artifactId) {
      this.writeArtifact({ artifactId, parts: [{ text: "" }] }, { append: true });
    }
    const last = this.queue.at(-1);
    if (!this.ending && last?.type === "artifact") last.lastChunk = true;
  }

  /** A promise to wait for if the skill is too far ahead of the store. */
  backpressure(): Promise<void> | undefined {
    // The pause lets the event loop run other work, even if the store answers at once.
    return this.queue.length >= BATCH_SIZE ? this.flush().then(() => sleep(0)) : undefined;
  }

  /** Counts output or a step, and throws `TaskError` past a limit. `heldBytes` is the memory that it holds. */
  countBytes(bytes: number, heldBytes = bytes, subject?: string): void {
    const { taskBytes } = this.server.limits;
    if (this.#usedBytes + bytes > taskBytes) {
      subject ??= this.#steps?.bytes ? "The answer and the stored steps are" : "The answer is";
      throw new TaskError(`${subject} larger than ${taskBytes} bytes (limits.taskBytes)`);
    }
    this.#usedBytes += bytes;
    // A finished answer is about to leave, so refusing it would lose work and free nothing sooner.
    const said = this.slot.grow(heldBytes, this.expectsEnding);
    if (!said) return;
    this.interrupt({ state: "failed", said });
    throw new TaskError(said);
  }

  /** A copy of what any run of this task saved under the name. */
  readStep(name: string): unknown {
    const json = this.#steps?.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Stores a JSON value that callers are not shown. All that is set or saved in one tick is stored in one write. */
  async saveStep(name: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value) ?? "null";
    const replaced = this.#steps?.get(name);
    // The text is held twice: by its name, and in the log.
    const heldBytes = 2 * (sizeOfText(json) - sizeOfText(replaced ?? ""));
    this.countBytes(json.length + (replaced ? -replaced.length : name.length), heldBytes, "The stored steps are");
    this.supersededBytes += replaced?.length ?? 0;
    this.#steps ??= new StepLog(this.record.task);
    this.add(this.#steps.save(this.record.task, name, json));
    if (!await this.flush()) throw this.abortReason ?? new DOMException("The turn is over", "AbortError");
  }

  /**
   * Called before work that a later run would repeat unless it is stored. A handover waits, for up to `limits.graceMs`,
   * for the function that this gives to be called. Rejects with the signal's reason if the turn is over, or if it is
   * being handed over and no running step needs the work.
   */
  async delayHandover({ isInStep }: { isInStep: boolean }): Promise<() => void> {
    const { signal } = this;
    if (this.#wantsHandover && !isInStep && !signal.aborted) {
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    }
    signal.throwIfAborted();
    let isReleased = false;
    this.#handoverDelays++;
    return () => {
      if (!isReleased) this.#handoverDelays--;
      isReleased = true;
      if (this.#wantsHandover) this.handOver({ mayWait: true });
    };
  }

  /** Keeps the request open for work that may outlast the turn, on a runtime that would otherwise drop it. */
  keepAlive(work: Promise<unknown>): void {
    this.#runtime?.waitUntil?.(work.catch(() => {}));
  }

  /** Records a remote task, or its new state. Unless it has finished, it is canceled if this task is given up. */
  setRemoteTask({ tool, taskId, agent, state }: RemoteTask): void {
    const tasks = this.remote?.tasks ?? [];
    const known = tasks.find((other) => isSameRemoteTask(other, { tool, taskId, state }));
    const remote = { tool, taskId, agent: agent ?? known?.agent, state };
    this.remote = { caller: withoutToken(this.caller), tasks: withRemoteTask(tasks, remote) };
    this.hasNewNotes = true;
    if (known) return;
    if (this.#isClosed) this.#cancelUnlisted([remote]);
    // A change of state can wait for the next write, but nobody else can cancel a task whose id is not stored.
    this.flush();
  }

  // For the runner and the writer.

  /** Ends the turn as its skill decided. */
  finish(ending: Ending): void {
    this.hasSkillReturned = true;
    this.ending ??= ending.direct && !this.mayReplyDirectly ? { ...ending, direct: false } : ending;
    this.wake();
  }

  /** Leaves the turn for another instance to run, if its skill allows that. With `mayWait`, once nothing delays it. */
  handOver({ mayWait }: { mayWait: boolean }): void {
    if (!this.mayRunAgain()) return;
    this.#wantsHandover = true;
    if (!mayWait || !this.#handoverDelays) this.interrupt(HANDOVER);
  }

  protected onWrite(record: TaskRecord): void {
    this.#dueWork.afterWrite(record, this.#runtime, this.caller);
  }

  protected onClose(error?: StoreError): void {
    const { taskId, contextId, skillName: skill, usage, record: { task: { status } } } = this;
    this.#isClosed = true;
    this.trace?.end(error ? { error } : { status, skill, usage });
    if (this.remote) this.#cancelUnlisted(this.remote.tasks);
    if (!isWaiting(status.state)) forgetSchemas(taskId);
    this.slot.close();
    if (!this.server.options.onTask) return;
    const state = error ? "failed" : status.state;
    const ms = Date.now() - this.startedAt;
    this.server.reportTurn({ taskId, contextId, skill, state, caller: withoutToken(this.caller), ms, usage });
  }

  /** Cancels those that were not stored before the task was given up. */
  #cancelUnlisted(remotes: RemoteTask[]): void {
    if (!isGivenUp(this.record.task.status.state)) return;
    const listed = notesOf(this.record).remote?.tasks ?? [];
    for (const remote of remotes.filter(isUnfinished)) {
      if (listed.some((other) => isSameRemoteTask(other, remote))) continue;
      this.#dueWork.cancelUnlisted(this.taskId, remote, this.caller, this.#runtime);
    }
  }
}

/**
 * Starts the span of the turn whose lease the record holds. It goes by what is stored, so it is the same for a rerun in
 * another process. A task stays in the trace that it began in: an answer from another trace is only linked to.
 */
function turnSpan({ toolkit, profile }: ServerContext, record: TaskRecord): TraceSpan | undefined {
  if (!toolkit.telemetry) return undefined;
  const { trace: first, lease } = notesOf(record);
  const request = lease?.trace;
  const isSameTrace = traceIdOf(request?.traceparent) === traceIdOf(first);
  const { id: taskId, contextId = "", history } = record.task;
  return toolkit.telemetry.trace(isSameTrace ? request : { traceparent: first }).start({
    type: "turn",
    agent: profile.name ?? "Agent",
    taskId,
    contextId,
    message: history?.at(-1),
    link: isSameTrace ? undefined : request,
  });
}
