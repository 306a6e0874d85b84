import type { JsonObject } from "../lib/json.ts";
import type { Message } from "./message.ts";
import type { Artifact, Task, TaskStatus } from "./task.ts";

/** A task's status changed. */
export interface StatusUpdate {
  /** Tells the events apart. */
  type: "status";
  /** The task. */
  taskId: string;
  /** The task's conversation. */
  contextId?: string;
  /** The new status. */
  status: TaskStatus;
  /** Free-form extra data. */
  metadata?: JsonObject;
}

/** A task gained an artifact, or more of one. */
export interface ArtifactUpdate {
  /** Tells the events apart. */
  type: "artifact";
  /** The task. */
  taskId: string;
  /** The task's conversation. */
  contextId?: string;
  /** The artifact, or with `append` its next parts. */
  artifact: Artifact;
  /** Whether the parts add to the artifact with this id; otherwise it is new or replaced. */
  append?: boolean;
  /** Whether the artifact is now whole. */
  lastChunk?: boolean;
  /** Free-form extra data. */
  metadata?: JsonObject;
}

/** A change to a task. */
export type TaskUpdate = StatusUpdate | ArtifactUpdate;

/** What a send gives: the task as it stands, or a direct reply. */
export type SendResult = { type: "task"; task: Task } | { type: "message"; message: Message };

/** One item of a stream, which is a single reply, or a task followed by its updates. */
export type TaskEvent = SendResult | TaskUpdate;

/** The task that an event is or names. A direct reply may name none. */
export function taskIdOf(event: TaskEvent): string | undefined {
  if (event.type === "task") return event.task.id;
  return event.type === "message" ? event.message.taskId : event.taskId;
}
