import type { JsonObject } from "../../lib/json.ts";
import { type Usage, usageOf } from "../../model/chat.ts";
import type { ArtifactUpdate } from "../../protocol/event.ts";
import { joinText, type Message } from "../../protocol/message.ts";
import type { Artifact, TaskState } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { TraceSpan } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { TaskReport } from "../options.ts";
import { notesOf, type RequestDetails, statusUpdate, withoutToken } from "../records/record.ts";
import { isGivenUp, isSameRemoteTask, isUnfinished, type RemoteTask, withRemoteTask } from "../records/remote_tasks.ts";
import { isStep, stepUpdate } from "../records/steps.ts";
import type { Ending, Turn } from "../skills/turn.ts";
import { HANDOVER, TaskWriter } from "./task_writer.ts";
import { TurnContent } from "./turn_content.ts";
import { turnSpan } from "./turn_span.ts";

/** About what a progress note takes in a store, besides its text. */
const STATUS_BYTES = 350;

export interface TurnOptions {
  /** Whether the skill may answer with a message in place of the task. */
  mayReplyDirectly: boolean;
  /** The caller as `auth` gave it, with its token. A rerun has only the stored one. */
  caller?: Caller;
  /** About the size of the task as the turn begins. */
  bytes: number;
}

interface TurnListeners {
  /** Called with each version that the turn stores. */
  onWrite(record: TaskRecord): void;
  /** Called with each unfinished remote task that was not stored before the task was given up. */
  onUnlisted(remote: RemoteTask): void;
  /** Called when `bytes` has changed. */
  onResize(): void;
}

/** One turn of one task, running in this process. Its skill sees only the `Turn` half. */
export class RunningTurn implements Turn {
  readonly taskId: string;
  readonly contextId: string;
  readonly owner: string;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  readonly metadata: JsonObject | undefined;
  readonly acceptedOutputModes: readonly string[];
  readonly trace: TraceSpan | undefined;
  readonly isRerun: boolean;
  readonly history: readonly Message[];
  readonly #server: ServerContext;
  readonly #writer: TaskWriter;
  readonly #listeners: TurnListeners;
  readonly #content: TurnContent;
  /** One for each step or send under way, which a handover waits for. */
  #handoverDelays: Set<object> | undefined;
  #wantsHandover = false;
  /** Whether the writer has closed with the task given up. */
  #isGivenUp = false;
  readonly #startedAt = Date.now();
  #isAnnounced: boolean;
  #hasArtifact = false;
  #skillReturned = false;
  #usage: Usage = usageOf(0, 0);
  #controller: AbortController | undefined;
  #abortReason: DOMException | undefined;

  /** `record` holds this turn's lease. */
  constructor(
    server: ServerContext,
    record: TaskRecord,
    { mayReplyDirectly, caller, bytes }: TurnOptions,
    listeners: TurnListeners,
  ) {
    const { lease } = notesOf(record);
    this.#server = server;
    this.#listeners = listeners;
    this.taskId = record.task.id;
    this.contextId = record.task.contextId!;
    this.owner = record.owner;
    this.caller = caller ?? lease?.caller;
    this.extensions = lease?.extensions ?? [];
    this.history = record.task.history ?? [];
    this.trace = turnSpan(server, record);
    this.isRerun = !!lease?.isRerun;
    this.#isAnnounced = !mayReplyDirectly;
    this.#content = new TurnContent(record.task, bytes, server.limits.taskBytes);
    const request = typeof lease?.request === "string"
      ? this.readStep(lease.request) as RequestDetails
      : lease?.request;
    this.metadata = request?.metadata;
    this.acceptedOutputModes = request?.acceptedOutputModes ?? [];
    const onInterrupt = (ending: Ending, goesOn: boolean): void => this.#abort(ending, goesOn);
    this.#writer = new TaskWriter(server, record, { onWrite: listeners.onWrite, onInterrupt });
  }

  // For the skill: see `Turn`.

  get skillName(): string | undefined {
    return this.#writer.notes.skill;
  }

  get question(): Message | undefined {
    const previous = this.history.at(-2);
    return previous?.role === "agent" ? previous : undefined;
  }

  get isOver(): boolean {
    return this.#writer.ending !== undefined;
  }

  /** Made on first use, since most quick skills never look at it. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  setSkillName(name: string | undefined): void {
    this.#writer.setNotes({ skill: name });
  }

  setUsage(usage: Usage): void {
    this.#usage = usage;
  }

  progress(text?: string): void {
    const { taskBytes } = this.#server.limits;
    const length = text?.length ?? 0;
    if (length > taskBytes) {
      // A skill may report progress from a timer, where nothing would catch an error.
      this.interrupt({ state: "failed", said: `A progress note is larger than ${taskBytes} bytes (limits.taskBytes)` });
      return;
    }
    const update = statusUpdate({ id: this.taskId, contextId: this.contextId }, "working", text);
    this.#writer.countSuperseded(STATUS_BYTES + length, this.bytes);
    this.#writer.addProgress(update, STATUS_BYTES + length);
  }

  writeArtifact(artifact: Artifact, { append }: { append: boolean }): void {
    const update = this.#artifactUpdate(artifact);
    if (append) update.append = true;
    this.#hasArtifact = true;
    this.#writer.add(update);
  }

  closeArtifact(artifactId: string): void {
    if (this.#writer.markLastChunk(artifactId)) return;
    const emptyChunk = this.#artifactUpdate({ artifactId, parts: [{ text: "" }] });
    this.#writer.add({ ...emptyChunk, append: true, lastChunk: true });
  }

  backpressure(): Promise<void> | undefined {
    return this.#writer.backpressure();
  }

  expectEnding(): void {
    this.#writer.expectEnding();
  }

  countBytes(bytes: number): void {
    this.#content.addOutput(bytes);
    this.#listeners.onResize();
  }

  readStep(name: string): unknown {
    const json = this.#content.getStep(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  async saveStep(name: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value) ?? "null";
    const replaced = this.#content.getStep(name);
    this.#content.setStep(name, json);
    this.#listeners.onResize();
    if (replaced) this.#writer.countSuperseded(replaced.length, this.bytes);
    this.#writer.add(stepUpdate({ id: this.taskId, contextId: this.contextId }, name, json));
    if (!await this.#writer.flush()) throw this.#abortReason ?? new DOMException("The turn is over", "AbortError");
  }

  async delayHandover({ isInStep }: { isInStep: boolean }): Promise<() => void> {
    const { signal } = this;
    if (this.#wantsHandover && !isInStep && !signal.aborted) {
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    }
    signal.throwIfAborted();
    const delays = this.#handoverDelays ??= new Set();
    const release = (): void => {
      if (delays.delete(release) && this.#wantsHandover) this.handOver({ mayWait: true });
    };
    delays.add(release);
    return release;
  }

  setRemoteTask({ tool, taskId, agent, state }: RemoteTask): void {
    const tasks = this.#writer.notes.remote?.tasks ?? [];
    const known = tasks.find((other) => isSameRemoteTask(other, { tool, taskId, state }));
    const remote = { tool, taskId, agent: agent ?? known?.agent, state };
    this.#writer.setNotes({ remote: { caller: withoutToken(this.caller), tasks: withRemoteTask(tasks, remote) } });
    if (known) return;
    if (this.#isGivenUp && isUnfinished(remote)) this.#listeners.onUnlisted(remote);
    // A change of state can wait for the next write, but nobody else can cancel a task whose id is not stored.
    this.#writer.flush();
  }

  // For the rest of `tasks/`.

  /** About how much of the task this process holds. */
  get bytes(): number {
    return this.#content.bytes;
  }

  get skillReturned(): boolean {
    return this.#skillReturned;
  }

  get leaseUntil(): number {
    return this.#writer.leaseUntil;
  }

  /** Whether the caller may know the task's id. Until then, a reply can still take the task's place. */
  get isAnnounced(): boolean {
    return this.#isAnnounced;
  }

  /** Rules out a direct reply, so that the caller can be given the task. False if the skill has already made one. */
  announce(): boolean {
    this.#isAnnounced = true;
    return !this.#writer.ending?.direct;
  }

  /** Stores the turn's updates until it is over, and gives its last record. Rejects if the store could not take it. */
  async write(): Promise<TaskRecord> {
    const record = await this.#writer.run().catch((error) => {
      this.trace?.end({ error });
      throw error;
    });
    this.trace?.end({ status: record.task.status, skill: this.skillName, usage: this.#usage });
    this.#isGivenUp = isGivenUp(record.task.status.state);
    if (!this.#isGivenUp) return record;
    const listed = notesOf(record).remote?.tasks ?? [];
    for (const remote of this.#writer.notes.remote?.tasks.filter(isUnfinished) ?? []) {
      if (!listed.some((other) => isSameRemoteTask(other, remote))) this.#listeners.onUnlisted(remote);
    }
    return record;
  }

  /** Called when the skill has returned. */
  finish(ending: Ending): void {
    this.#skillReturned = true;
    const needsTask = this.#isAnnounced || this.#hasArtifact;
    this.#writer.finish(ending.direct && needsTask ? { ...ending, direct: false } : ending);
  }

  /** Ends the turn without waiting for its skill. Safe to call from another request. */
  interrupt(ending: Ending): void {
    this.#writer.interrupt(ending);
  }

  /** Leaves the turn for another instance to run, if its skill allows that. With `mayWait`, once nothing delays it. */
  handOver({ mayWait }: { mayWait: boolean }): void {
    if (!this.#writer.mayRunAgain) return;
    this.#wantsHandover = true;
    if (!mayWait || !this.#handoverDelays?.size) this.#writer.interrupt(HANDOVER);
  }

  /** Has the lease renewed now if that is due, without waiting for the writer's timer. */
  renewLease(): void {
    this.#writer.wake();
  }

  /** What `onTask` is told, once the turn has left the task in `state`. */
  report(state: TaskState): TaskReport {
    const { taskId, contextId, skillName: skill } = this;
    const caller = withoutToken(this.caller);
    return { taskId, contextId, skill, state, caller, ms: Date.now() - this.#startedAt, usage: this.#usage };
  }

  #artifactUpdate(artifact: Artifact): ArtifactUpdate {
    // An id may come from another agent, which must not be able to write this task's steps.
    const shown = isStep(artifact) ? { ...artifact, artifactId: `_${artifact.artifactId}` } : artifact;
    return { type: "artifact", taskId: this.taskId, contextId: this.contextId, artifact: shown };
  }

  /** With `detach`, the task goes on elsewhere. */
  #abort({ state, said }: Ending, detach: boolean): void {
    const reason = typeof said === "string" ? said : joinText(said);
    this.#abortReason = new DOMException(reason || `The task is ${state}`, "AbortError");
    // Agents' tools read this, and leave their remote tasks running.
    if (detach) Object.assign(this.#abortReason, { detach });
    this.#controller?.abort(this.#abortReason);
  }
}
