import type { JsonObject } from "../lib/json.ts";
import type { Message, Part } from "./message.ts";

/** Where a task stands: running, waiting for the caller, or finished for good. */
export type TaskState =
  | "submitted"
  | "working"
  | "input-required"
  | "auth-required"
  | "completed"
  | "failed"
  | "canceled"
  | "rejected"
  | "unknown";

/** A task's state and what the agent said about it. */
export interface TaskStatus {
  /** Where the task stands. */
  state: TaskState;
  /** The progress note, question or reason. */
  message?: Message;
  /** When the status was set, in ISO 8601. */
  timestamp?: string;
}

/** A result of a task. */
export interface Artifact {
  /** Unique within its task. */
  artifactId: string;
  /** The content. */
  parts: Part[];
  /** A name for people. */
  name?: string;
  /** A description for people. */
  description?: string;
  /** The URIs of the extensions that contributed to it. */
  extensions?: string[];
  /** Free-form extra data. */
  metadata?: JsonObject;
}

/** A unit of work that an agent does for a caller. */
export interface Task {
  /** Made by the agent. */
  id: string;
  /** The conversation that it belongs to. */
  contextId?: string;
  /** Where it stands. */
  status: TaskStatus;
  /** Its results so far. */
  artifacts?: Artifact[];
  /** Its messages, oldest first. */
  history?: Message[];
  /** Free-form extra data. */
  metadata?: JsonObject;
}

/** Finished for good. */
export function isTerminal(state: TaskState): boolean {
  return state === "completed" || state === "failed" || state === "canceled" || state === "rejected";
}

/** Stopped until the caller answers. */
export function isWaiting(state: TaskState): boolean {
  return state === "input-required" || state === "auth-required";
}

/** The turn is over: the task is finished or waiting. */
export function isSettled(state: TaskState): boolean {
  return isTerminal(state) || isWaiting(state);
}
