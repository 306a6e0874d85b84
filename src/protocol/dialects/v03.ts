// A2A 0.3 over JSON-RPC, which 0.2 peers read too.
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { TaskEvent } from "../event.ts";
import type { Message, Part } from "../message.ts";
import type { Operation, PushConfig } from "../operations.ts";
import { type Artifact, isSettled, type Task, type TaskStatus } from "../task.ts";

export const V03_METHODS: Partial<Record<Operation, string>> = {
  send: "message/send",
  stream: "message/stream",
  getTask: "tasks/get",
  cancel: "tasks/cancel",
  subscribe: "tasks/resubscribe",
  createPush: "tasks/pushNotificationConfig/set",
  getPush: "tasks/pushNotificationConfig/get",
  listPush: "tasks/pushNotificationConfig/list",
  deletePush: "tasks/pushNotificationConfig/delete",
  extendedCard: "agent/getAuthenticatedExtendedCard",
};

/** 0.3 carries only objects as data, so any other value travels as `{ value }`. */
export function v03Data(data: unknown): JsonObject {
  return isObject(data) ? data : { value: data };
}

function v03Part({ text, data, raw, url, filename, mediaType, metadata }: Part): JsonObject {
  if (text !== undefined) return { kind: "text", text, metadata };
  if (raw === undefined && url === undefined) return { kind: "data", data: v03Data(data), metadata };
  return { kind: "file", file: { bytes: raw, uri: url, name: filename, mimeType: mediaType }, metadata };
}

export function v03Message(message: Message): JsonObject {
  return { kind: "message", ...message, parts: message.parts.map(v03Part) };
}

function v03Status(status: TaskStatus): JsonObject {
  return { ...status, message: status.message && v03Message(status.message) };
}

function v03Artifact(artifact: Artifact): JsonObject {
  return { ...artifact, parts: artifact.parts.map(v03Part) };
}

export function v03Task(task: Task): JsonObject {
  const artifacts = task.artifacts?.map(v03Artifact);
  return { kind: "task", ...task, status: v03Status(task.status), artifacts, history: task.history?.map(v03Message) };
}

export function v03Event(event: TaskEvent): JsonObject {
  if (event.type === "task") return v03Task(event.task);
  if (event.type === "message") return v03Message(event.message);
  const common = { ...event, type: undefined, kind: `${event.type}-update` };
  return event.type === "status"
    ? { ...common, status: v03Status(event.status), final: isSettled(event.status.state) }
    : { ...common, artifact: v03Artifact(event.artifact) };
}

/** The inner `pushNotificationConfig`, without its task. */
export function v03Webhook({ id, url, token, authentication: auth }: PushConfig): JsonObject {
  return { id, url, token, authentication: auth && { schemes: [auth.scheme], credentials: auth.credentials } };
}

export function v03PushConfig(config: PushConfig): JsonObject {
  return { taskId: config.taskId, pushNotificationConfig: v03Webhook(config) };
}
