import type { JsonObject } from "../../lib/json.ts";
import { sizeAfter, sizeOf, sizeOfText } from "../../lib/size.ts";
import { catchUp, catchUpToLatest } from "../../protocol/catch_up.ts";
import { type ArtifactUpdate, type TaskEvent, taskIdOf, type TaskUpdate } from "../../protocol/event.ts";
import { type Fold, foldFrom } from "../../protocol/fold.ts";
import { RERUN } from "../../protocol/markers.ts";
import { joinText, type Message } from "../../protocol/message.ts";
import { isSettled, isTerminal, isWaiting, type Task, type TaskStatus } from "../../protocol/task.ts";
import { hasFailed, isInnerPart } from "../answer/conventions.ts";
import { messagePieces } from "../answer/messages.ts";
import { keptApart, type TurnRecord } from "../answer/pieces.ts";
import { overLimit } from "../errors.ts";
import type { RemoteLimits } from "../options.ts";
import type { AgentConfig } from "../transport/agent_config.ts";

/** Whether a snapshot still shows the question that has just been answered. The Python SDK drops its message. */
function stillAsks(now: TaskStatus, asked: TaskStatus): boolean {
  const id = asked.message?.messageId;
  return now.state === asked.state && now.timestamp === asked.timestamp && !!(now.timestamp || id) &&
    (!now.message || JSON.stringify(now.message) === JSON.stringify(asked.message));
}

/** A text of this length does not start the next one by chance. */
const LONG_TEXT = 200;

/** Whether a message repeats all of a long one, as when an agent sends its whole text so far each time. */
function outgrows(message: Message, before: Message): boolean {
  const [{ text = "" } = {}, ...others] = before.parts;
  return text.length >= LONG_TEXT && !others.length && !!message.parts[0]?.text?.startsWith(text);
}

/** A task that its framework marks as failed is so, though it says `completed`. Its message is then half an answer. */
function withTrueState(task: Task): Task {
  if (task.status.state !== "completed" || !hasFailed(task)) return task;
  return { ...task, status: { ...task.status, state: "failed" } };
}

/** What a chunk takes beyond its characters, once it is joined to a text. */
const CHUNK_BYTES = 32;

/** How much an object grows when `added` is merged into it. */
function growthOf(earlier: JsonObject = {}, added: JsonObject = {}): number {
  let size = 0;
  for (const key in added) {
    size += Object.hasOwn(earlier, key) ? sizeOf(added[key]) - sizeOf(earlier[key]) : sizeOf({ [key]: added[key] });
  }
  return size;
}

/** What one turn has learnt, from any mix of stream events and snapshots. */
export class TaskTracker {
  /** What decides the turn's answer. */
  readonly record: TurnRecord;
  readonly #limits: Required<RemoteLimits>;
  #fold?: Fold;
  /** The artifacts as they are shown, once that differs. Snapshots are compared with `#fold`, which has them as they were sent. */
  #shown?: Fold;
  /** The task as it stood before this turn answered its question. A late copy of that is not taken for a new one. */
  answered?: Task;
  /** A request to sign in that the caller already knows of, and that does not end the turn. */
  #knownSignIn?: TaskStatus;
  /** Whether the agent's latest event is a message, not a status. */
  endsWithMessage = false;
  /** Whether the oldest messages were dropped to keep within the size limit. */
  lostMessages = false;
  /** The size of each artifact, of all artifacts, of the kept messages and of the last of them. */
  #sizes = new Map<string, number>();
  #size = 0;
  #saidSize = 0;
  #lastSaidSize = 0;

  constructor({ limits, agent: { pieces } }: AgentConfig) {
    this.record = { said: [], appended: new Set(), pieces };
    this.#limits = limits;
  }

  get task(): Task | undefined {
    return this.#fold?.task;
  }

  /** Whether the task is finished, or waits for something that the caller has not yet been told of. */
  get isSettled(): boolean {
    return !!this.task && isSettled(this.task.status.state) && !this.#knownSignIn;
  }

  /** Whether the task still shows the request to sign in that `waitThroughSignIn` found. */
  get awaitsSignIn(): boolean {
    return !!this.#knownSignIn;
  }

  /** Takes in an event, and returns what is new in it: a message, the task the first time, or updates to the task. */
  apply(event: TaskEvent): TaskEvent[] {
    if (this.#isForeign(event)) return this.#applyForeign(event);
    if (event.type === "message") {
      if (event.message.role === "user") return [];
      this.endsWithMessage = true;
      this.#keep(event.message, false);
      return [event];
    }
    const followsMessage = this.endsWithMessage;
    this.endsWithMessage = false;
    if (event.type === "task") return this.#applySnapshot(withTrueState(event.task));
    if (this.#fold) return [this.#update(this.#fold, followsMessage ? this.#withReply(event) : event, true)];

    // The stream began with an update, so its task has to be made up.
    const { taskId: id, contextId } = event;
    const before = id === this.answered?.id || !id ? this.answered : undefined;
    const started = this.#start({ ...before, id, ...(contextId && { contextId }), status: { state: "working" } });
    return [started, ...this.apply(event)];
  }

  /** Whether a snapshot shows the turn's end. Some agents store nothing until then, and show the last turn's meanwhile. */
  isEndedBy({ status }: Task): boolean {
    const isSame = (known: TaskStatus): boolean =>
      stillAsks(status, known) || (status.state === known.state && status.timestamp === known.timestamp &&
        JSON.stringify(status.message?.parts) === JSON.stringify(known.message?.parts));
    return isSettled(status.state) && ![this.task, this.answered].some((task) => task && isSame(task.status));
  }

  /** If the task asks for a sign-in, keeps the turn open until its status changes. */
  waitThroughSignIn(): void {
    if (this.task?.status.state === "auth-required") this.#knownSignIn = this.task.status;
  }

  /** Keeps a message, since it may turn out to be a token of the answer. */
  #keep(message: Message, isStatus: boolean): void {
    const before = this.record.said.at(-1)?.message;
    const replaces = this.record.pieces === "last" || (isStatus && message.messageId === before?.messageId);
    if (before && replaces && outgrows(message, before)) {
      this.record.said.pop();
      this.#saidSize -= this.#lastSaidSize;
    }
    const size = this.#lastSaidSize = sizeAfter(message, before);
    this.#saidSize += size;
    if (this.#saidSize > this.#limits.responseBytes) {
      if (!isStatus) throw overLimit("the answer's size", this.#limits, "responseBytes");
      // A long task may send any number of notes.
      this.record.said = [];
      this.#saidSize = size;
      this.lostMessages = true;
    }
    this.record.said.push({ message, isStatus, isLate: !!this.task?.artifacts });
  }

  #noteStatus({ state, message }: TaskStatus): void {
    if (message?.role === "agent" && !isSettled(state)) this.#keep(message, true);
    const known = this.#knownSignIn;
    const isSame = state === known?.state &&
      (!message || JSON.stringify(message.parts) === JSON.stringify(known.message?.parts));
    if (!isSame) this.#knownSignIn = undefined;
  }

  /** Takes the history of a settled task. That of a running one would be out of date by the end. */
  noteHistory({ id, status, history }: Task): void {
    if (id === this.task?.id && history && isSettled(status.state)) this.record.history = history;
  }

  /** Puts an answer that came only in message events, as Agno's does, into the status that completes its task. */
  #withReply(update: TaskUpdate): TaskUpdate {
    if (update.type !== "status" || update.status.state !== "completed") return update;
    if (update.status.message || this.task?.artifacts) return update;
    const events = this.record.said.filter(({ isStatus }) => !isStatus);
    const parts = keptApart(messagePieces(this.record, events).flatMap(({ parts }) => parts));
    this.record.gathered = { ...this.record.said[this.record.said.length - 1].message, parts };
    return { ...update, status: { ...update.status, message: this.record.gathered } };
  }

  /** Whether an event names a task other than the one that the turn's first event named. */
  #isForeign(event: TaskEvent): boolean {
    const id = taskIdOf(event);
    const own = this.task?.id ?? this.record.said[0]?.message.taskId;
    return !!id && !!own && id !== own;
  }

  /** JS SDK 0.3 reports a crash under a new id, so a failure is taken from any task. Nothing else is. */
  #applyForeign(event: TaskEvent): TaskEvent[] {
    if (!this.task || event.type === "message" || event.type === "artifact") return [];
    const { status } = event.type === "task" ? event.task : event;
    return status.state === "failed" ? this.apply({ type: "status", taskId: this.task.id, status }) : [];
  }

  /** Counts an artifact's new size. */
  #resize(id: string, size: number): void {
    this.#size += size - (this.#sizes.get(id) ?? 0);
    this.#sizes.set(id, size);
    if (this.#size > this.#limits.responseBytes) throw overLimit("the answer's size", this.#limits, "responseBytes");
  }

  /** Folds in an artifact's update, and counts what it adds in time proportional to the update alone. */
  #addArtifact(fold: Fold, update: ArtifactUpdate): void {
    const { artifactId: id, parts, metadata, ...rest } = update.artifact;
    const earlier = update.append && fold.artifact(id);
    if (!earlier) {
      this.#resize(id, sizeAfter(update.artifact, fold.task.artifacts?.at(-1)));
      return fold.apply(update);
    }
    this.record.appended?.add(id);
    const { length } = earlier.parts;
    const grown = this.#sizes.get(id)! + growthOf({ ...earlier }, rest) + growthOf(earlier.metadata, metadata);
    fold.apply(update);
    const wasJoined = fold.artifact(id)!.parts.length === length;
    const added = wasJoined ? CHUNK_BYTES + sizeOfText(joinText(parts)) : sizeAfter(parts, [earlier.parts[length - 1]]);
    this.#resize(id, grown + added);
  }

  #start(task: Task): TaskEvent {
    task.artifacts?.forEach((artifact, place, all) =>
      this.#resize(artifact.artifactId, sizeAfter(artifact, all[place - 1]))
    );
    this.#fold = foldFrom(task, isInnerPart);
    this.record.task = this.#fold.task;
    this.#noteStatus(task.status);
    this.noteHistory(task);
    return { type: "task", task };
  }

  #update(fold: Fold, update: TaskUpdate, isStreamed = false): TaskUpdate {
    if (update.type === "artifact") {
      const { parts } = update.artifact;
      const apart = keptApart(parts, !isStreamed);
      if (apart !== parts) this.#shown ??= foldFrom(structuredClone(fold.task), isInnerPart);
      this.#shown?.apply(apart === parts ? update : { ...update, artifact: { ...update.artifact, parts: apart } });
      this.record.artifacts = this.#shown?.task.artifacts;
      this.#addArtifact(fold, update);
    } else {
      this.#noteStatus(update.status);
      this.record.statusMetadata = update.metadata;
      fold.apply(update);
    }
    return update;
  }

  #applySnapshot(snapshot: Task): TaskEvent[] {
    const fold = this.#fold;
    const answered = this.answered;
    const { id, status, history, metadata } = snapshot;
    const isStale = id === answered?.id && isWaiting(status.state) && stillAsks(status, answered.status);
    const task: Task = isStale ? { ...snapshot, status: { state: "working" } } : snapshot;
    if (!fold) return [this.#start(task)];
    if (isTerminal(fold.task.status.state) && !isTerminal(task.status.state)) return [];
    if (history) fold.task.history = history;
    if (metadata) fold.task.metadata = metadata;
    this.noteHistory(task);
    // Some agents do not store all that they stream, so only a task that says it was run again can have lost any.
    const updatesTo = metadata?.[RERUN] && isSettled(task.status.state) ? catchUpToLatest : catchUp;
    return updatesTo(fold.task, task, isInnerPart).map((update) => this.#update(fold, update));
  }
}
