// A2A 1.0. Its parts, artifacts and webhooks have the model's own shape. What is written here and in `v03.ts` is for
// `JSON.stringify`: it may hold `undefined`, and may share objects with the input.
import type { JsonObject } from "../../lib/json.ts";
import type { TaskEvent } from "../event.ts";
import type { Message } from "../message.ts";
import type { Operation } from "../operations.ts";
import type { Task, TaskState, TaskStatus } from "../task.ts";

/** The HTTP+JSON verb and path of an operation. `{name}` is the parameter of that name. */
export type Route = [verb: string, path: string];

export const V1_METHODS: Record<Operation, string> = {
  send: "SendMessage",
  stream: "SendStreamingMessage",
  getTask: "GetTask",
  cancel: "CancelTask",
  subscribe: "SubscribeToTask",
  listTasks: "ListTasks",
  createPush: "CreateTaskPushNotificationConfig",
  getPush: "GetTaskPushNotificationConfig",
  listPush: "ListTaskPushNotificationConfigs",
  deletePush: "DeleteTaskPushNotificationConfig",
  extendedCard: "GetExtendedAgentCard",
};

export const V1_ROUTES: Record<Operation, Route> = {
  send: ["POST", "/message:send"],
  stream: ["POST", "/message:stream"],
  getTask: ["GET", "/tasks/{id}"],
  cancel: ["POST", "/tasks/{id}:cancel"],
  subscribe: ["POST", "/tasks/{id}:subscribe"],
  listTasks: ["GET", "/tasks"],
  createPush: ["POST", "/tasks/{taskId}/pushNotificationConfigs"],
  getPush: ["GET", "/tasks/{taskId}/pushNotificationConfigs/{id}"],
  listPush: ["GET", "/tasks/{taskId}/pushNotificationConfigs"],
  deletePush: ["DELETE", "/tasks/{taskId}/pushNotificationConfigs/{id}"],
  extendedCard: ["GET", "/extendedAgentCard"],
};

const STATES: Record<TaskState, string> = {
  submitted: "TASK_STATE_SUBMITTED",
  working: "TASK_STATE_WORKING",
  "input-required": "TASK_STATE_INPUT_REQUIRED",
  "auth-required": "TASK_STATE_AUTH_REQUIRED",
  completed: "TASK_STATE_COMPLETED",
  canceled: "TASK_STATE_CANCELED",
  failed: "TASK_STATE_FAILED",
  rejected: "TASK_STATE_REJECTED",
  unknown: "TASK_STATE_UNSPECIFIED",
};

export function v1State(state: TaskState): string {
  return STATES[state];
}

export function v1Message(message: Message): JsonObject {
  return { ...message, role: message.role === "user" ? "ROLE_USER" : "ROLE_AGENT" };
}

function v1Status({ state, message, timestamp }: TaskStatus): JsonObject {
  return { state: v1State(state), message: message && v1Message(message), timestamp };
}

export function v1Task({ id, contextId, status, artifacts, history, metadata }: Task): JsonObject {
  return { id, contextId, status: v1Status(status), artifacts, history: history?.map(v1Message), metadata };
}

export function v1Event(event: TaskEvent): JsonObject {
  if (event.type === "task") return { task: v1Task(event.task) };
  if (event.type === "message") return { message: v1Message(event.message) };
  const { taskId, contextId, metadata } = event;
  if (event.type === "status") return { statusUpdate: { taskId, contextId, status: v1Status(event.status), metadata } };
  const { artifact, append, lastChunk } = event;
  return { artifactUpdate: { taskId, contextId, artifact, append, lastChunk, metadata } };
}
