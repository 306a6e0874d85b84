import type { JsonObject } from "../../lib/json.ts";
import { sleep } from "../../lib/deadline.ts";
import { type Usage, usageOf } from "../../model/chat.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import type { Message } from "../../protocol/message.ts";
import type { Artifact } from "../../protocol/task.ts";
import type { StoreError, TaskRecord } from "../../stores/store.ts";
import type { TraceSpan } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { notesOf, type RequestDetails, statusUpdate, traceIdOf, withoutToken } from "../records/record.ts";
import { isGivenUp, isSameRemoteTask, isUnfinished, type RemoteTask, withRemoteTask } from "../records/remote_tasks.ts";
import { isStep, StepLog } from "../records/steps.ts";
import { TaskError } from "../skills/task_error.ts";
import type { Ending, Turn } from "../skills/turn.ts";
import type { DueWork } from "./due_work.ts";
import { BATCH_SIZE, HANDOVER, TurnWriter } from "./turn_writer.ts";

/** About what a progress note takes in a store, besides its text. */
const STATUS_BYTES = 350;

/** What a turn is given by its runner. */
export interface TurnHost {
  readonly dueWork: DueWork;
  readonly runtime: RequestContext | undefined;
  /** The caller as `auth` gave it, with its token. A rerun has only the stored one. */
  readonly caller: Caller | undefined;
  /** Has about the size of the task, which `grow` adds to. */
  readonly slot: { readonly bytes: number };
  grow(bytes: number): void;
  onClose(): void;
}

/** One turn of one task, running in this process: what its skill does, turned into updates for its writer. */
export class RunningTurn extends TurnWriter implements Turn {
  readonly taskId: string;
  readonly contextId: string;
  readonly owner: string;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  readonly metadata: JsonObject | undefined;
  readonly acceptedOutputModes: readonly string[];
  readonly baggage: string | undefined;
  readonly trace: TraceSpan | undefined;
  readonly isRerun: boolean;
  readonly history: readonly Message[];
  usage: Usage = usageOf(0, 0);
  /** Whether the skill may still answer with a message: the caller has not been given the task, and it has no artifact. */
  mayReplyDirectly = false;
  hasSkillReturned = false;
  readonly #host: TurnHost;
  /** Most tasks have none. */
  #steps: StepLog | undefined;
  /** This turn's output and the steps of all turns, which together must stay within `limits.taskBytes`. */
  #usedBytes = 0;
  /** How many steps and sends are under way, which a handover waits for. */
  #handoverDelays = 0;
  #wantsHandover = false;
  #isClosed = false;

  constructor(server: ServerContext, record: TaskRecord, host: TurnHost) {
    super(server, record);
    const { task } = record;
    this.#host = host;
    this.taskId = task.id;
    this.contextId = task.contextId!;
    this.owner = record.owner;
    this.caller = host.caller ?? this.lease.caller;
    this.extensions = this.lease.extensions ?? [];
    this.history = task.history ?? [];
    this.trace = turnSpan(server, record);
    this.isRerun = !!this.lease.isRerun;
    this.#steps = task.artifacts && new StepLog(task);
    this.#usedBytes = this.#steps?.bytes ?? 0;
    const { request } = this.lease;
    const details = typeof request === "string" ? this.readStep(request) as RequestDetails : request;
    this.metadata = details?.metadata;
    this.baggage = details?.baggage;
    this.acceptedOutputModes = details?.acceptedOutputModes ?? [];
    if (task.status.state === "submitted") this.progress("");
  }

  // For the skill: see `Turn`.

  get isOver(): boolean {
    return this.ending !== undefined;
  }

  setSkillName(name: string | undefined): void {
    this.skillName = name;
    this.hasNewNotes = true;
  }

  setUsage(usage: Usage): void {
    this.usage = usage;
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

  writeArtifact(artifact: Artifact, { append }: { append: boolean }): void {
    // An id may come from another agent, which must not be able to write this task's steps.
    if (isStep(artifact)) artifact = { ...artifact, artifactId: `_${artifact.artifactId}` };
    const update: TaskUpdate = { type: "artifact", taskId: this.taskId, contextId: this.contextId, artifact };
    if (append) update.append = true;
    this.mayReplyDirectly = false;
    this.add(update);
  }

  closeArtifact(artifactId: string): void {
    const newest = this.queue.at(-1);
    if (newest?.type !== "artifact" || newest.artifact.artifactId !== artifactId) {
      this.writeArtifact({ artifactId, parts: [{ text: "" }] }, { append: true });
    }
    const last = this.queue.at(-1);
    if (!this.ending && last?.type === "artifact") last.lastChunk = true;
  }

  backpressure(): Promise<void> | undefined {
    // The pause lets the event loop run other work, even if the store answers at once.
    return this.queue.length >= BATCH_SIZE ? this.flush().then(() => sleep(0)) : undefined;
  }

  countBytes(bytes: number, heldBytes = bytes): void {
    this.#spend(bytes, this.#steps?.bytes ? "The answer and the stored steps are" : "The answer is");
    this.#host.grow(heldBytes - bytes);
  }

  readStep(name: string): unknown {
    const json = this.#steps?.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  async saveStep(name: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value) ?? "null";
    const replaced = this.#steps?.get(name);
    this.#spend(json.length + (replaced === undefined ? name.length : -replaced.length), "The stored steps are");
    this.supersededBytes += replaced?.length ?? 0;
    this.#steps ??= new StepLog(this.record.task);
    this.add(this.#steps.save(this.record.task, name, json));
    if (!await this.flush()) throw this.abortReason ?? new DOMException("The turn is over", "AbortError");
  }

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

  keepAlive(work: Promise<unknown>): void {
    this.#host.runtime?.waitUntil?.(work.catch(() => {}));
  }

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

  get bytes(): number {
    return this.#host.slot.bytes;
  }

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
    this.#host.dueWork.afterWrite(record, this.#host.runtime, this.caller);
  }

  protected onClose(error?: StoreError): void {
    const { taskId, contextId, skillName: skill, usage, record: { task: { status } } } = this;
    this.#isClosed = true;
    this.trace?.end(error ? { error } : { status, skill, usage });
    if (this.remote) this.#cancelUnlisted(this.remote.tasks);
    this.#host.onClose();
    if (!this.server.options.onTask) return;
    const state = error ? "failed" : status.state;
    const ms = Date.now() - this.startedAt;
    this.server.reportTurn({ taskId, contextId, skill, state, caller: withoutToken(this.caller), ms, usage });
  }

  /** Throws `TaskError`, and counts nothing, past `limits.taskBytes`. */
  #spend(bytes: number, subject: string): void {
    const { taskBytes } = this.server.limits;
    if (this.#usedBytes + bytes > taskBytes) {
      throw new TaskError(`${subject} larger than ${taskBytes} bytes (limits.taskBytes)`);
    }
    this.#usedBytes += bytes;
    this.#host.grow(bytes);
  }

  /** Cancels those that were not stored before the task was given up. */
  #cancelUnlisted(remotes: RemoteTask[]): void {
    if (!isGivenUp(this.record.task.status.state)) return;
    const listed = notesOf(this.record).remote?.tasks ?? [];
    for (const remote of remotes.filter(isUnfinished)) {
      if (listed.some((other) => isSameRemoteTask(other, remote))) continue;
      this.#host.dueWork.cancelUnlisted(this.taskId, remote, this.caller, this.#host.runtime);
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
