import type { JsonObject } from "../lib/json.ts";
import type { Message } from "./message.ts";
import type { Task, TaskState } from "./task.ts";

/** A webhook that is told about a task's progress. */
export interface PushConfig {
  /** Unique within its task. The agent makes one if it is left out. */
  id?: string;
  /** The task. */
  taskId?: string;
  /** Where to post. */
  url: string;
  /** Sent back in `X-A2A-Notification-Token`. */
  token?: string;
  /** Sent back in `Authorization`. */
  authentication?: { scheme: string; credentials?: string };
}

/** A message and how to handle it. */
export interface SendParams {
  /** What to say. */
  message: Message;
  /** Whether to wait until the task is finished or waiting. Always explicit, since the dialects' defaults differ. */
  blocking: boolean;
  /** The media types that the caller can use. */
  acceptedOutputModes?: string[];
  /** How many of the latest messages to return. */
  historyLength?: number;
  /** A webhook for the task. */
  pushConfig?: PushConfig;
  /** Free-form extra data about the request. */
  metadata?: JsonObject;
}

/** Which tasks to list. */
export interface ListTasksParams {
  /** Only those of this conversation. */
  contextId?: string;
  /** Only those in this state. */
  state?: TaskState;
  /** Only those whose status was set at or after this ISO 8601 time. */
  statusTimestampAfter?: string;
  /** From 1 to 100; 50 by default. */
  pageSize?: number;
  /** The `nextPageToken` of the page before. */
  pageToken?: string;
  /** How many of each task's latest messages to return. */
  historyLength?: number;
  /** Whether to return artifacts. */
  includeArtifacts?: boolean;
}

/** A page of tasks, newest status first. */
export interface TaskPage {
  /** The tasks of this page. */
  tasks: Task[];
  /** Empty on the last page. */
  nextPageToken: string;
  /** The page size that was used. */
  pageSize: number;
  /** How many tasks match, on all pages. */
  totalSize: number;
}

/** A page of a task's webhooks. */
export interface PushConfigPage {
  /** The webhooks of this page. */
  configs: PushConfig[];
  /** Absent on the last page. */
  nextPageToken?: string;
}

/** One request to an agent, in no dialect. */
export type Call =
  | { op: "send" | "stream"; params: SendParams }
  | { op: "getTask"; params: { id: string; historyLength?: number } }
  | { op: "listTasks"; params: ListTasksParams }
  | { op: "cancel" | "subscribe"; params: { id: string } }
  | { op: "createPush"; params: PushConfig & { taskId: string } }
  | { op: "getPush" | "deletePush"; params: { taskId: string; id?: string } }
  | { op: "listPush"; params: { taskId: string; pageSize?: number; pageToken?: string } }
  | { op: "extendedCard"; params: Record<never, never> };

export type Operation = Call["op"];
