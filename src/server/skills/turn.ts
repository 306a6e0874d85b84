// The whole seam between `tasks/` and `skills/`. The runner gives `skillRunner` a `Turn` and gets back an `Ending`.
// Code in `skills/` never sees a record, a lease or a write, and code in `tasks/` never calls a skill or a model.
import type { JsonObject } from "../../lib/json.ts";
import type { Usage } from "../../model/chat.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { Artifact, TaskState } from "../../protocol/task.ts";
import type { Trace } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { RemoteTask } from "../records/remote_tasks.ts";

/** One turn of one task, as the code that runs its skill sees it. */
export interface Turn {
  readonly taskId: string;
  readonly contextId: string;
  /** The key under which the caller's tasks and conversations are stored. */
  readonly owner: string;
  /** Who sent the message that began the turn. A rerun has the same caller, but without its `token`. */
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  /** As the turn's request gave it. */
  readonly metadata: JsonObject | undefined;
  /** As the turn's request gave them. Empty if it named none. */
  readonly acceptedOutputModes: readonly string[];
  /** The W3C `baggage` of the turn's request. */
  readonly baggage: string | undefined;
  /** The turn's span, if the toolkit has telemetry. */
  readonly trace: Trace | undefined;
  /** Whether the turn was begun before, and cut short by a crash or a handover. */
  readonly isRerun: boolean;
  /** The stored messages, ending with this turn's. They must not be changed. */
  readonly history: readonly Message[];
  /** The skill that the task is for, or `undefined` while the model has yet to choose. */
  readonly skillName: string | undefined;
  /** True once the turn's end is decided. Later updates are dropped. */
  readonly isOver: boolean;
  /** Aborts when the turn is ended by anything but its skill. If the task goes on elsewhere, the reason is a `Detach`. */
  readonly signal: AbortSignal;

  /** Sets the skill that is stored with the task, and so gets the answer to a question. */
  setSkillName(name: string | undefined): void;
  /** Sets the tokens that the turn has used so far. */
  setUsage(usage: Usage): void;
  progress(text: string): void;
  /** Starts an artifact, in place of any with the same id, or with `append` adds to it. */
  writeArtifact(artifact: Artifact, options: { append: boolean }): void;
  /** Marks an artifact as whole. */
  closeArtifact(artifactId: string): void;
  /** A promise to wait for if the skill is too far ahead of the store, and otherwise nothing. */
  backpressure(): Promise<void> | undefined;
  /** Says that the turn will end with no further wait, so that its last output is stored in one write with its ending. */
  expectEnding(): void;
  /** Counts output towards `limits.taskBytes`, and throws `TaskError` past it. `heldBytes` is the memory that it holds. */
  countBytes(bytes: number, heldBytes?: number): void;
  /** A copy of what any run of this task saved under the name, or `undefined`. */
  readStep(name: string): unknown;
  /**
   * Stores a JSON value that callers are not shown, and resolves once it is durable. Rejects if the turn is over, or with
   * `TaskError` past `limits.taskBytes`. All that is set or saved in one tick is stored in one write.
   */
  saveStep(name: string, value: unknown): Promise<void>;
  /**
   * Called before work that a later run would repeat unless it is stored. A handover waits, for up to
   * `limits.graceMs`, for the function that this gives to be called. Rejects with the signal's reason if the turn is
   * over, or if it is being handed over and no running step needs the work.
   */
  delayHandover(options: { isInStep: boolean }): Promise<() => void>;
  /** Keeps the request open for work that may outlast the turn, on a runtime that would otherwise drop it. */
  keepAlive(work: Promise<unknown>): void;
  /** Records a remote task, or its new state. Unless it has finished, it is canceled if this task is given up. */
  setRemoteTask(remote: RemoteTask): void;
}

/** How a turn ends. */
export interface Ending {
  state: TaskState;
  /** The content of the status message. */
  said?: string | Part[];
  /** The caller gets `said` as a message, and never learns of the task. */
  direct?: boolean;
}
