// One generous reader for the tasks, messages and events of every dialect. Their shapes never contradict each other,
// and real peers mix them, so telling them apart first would only lose content.
import { isObject, type JsonObject, listOf, objectOf, textOf, textsOf } from "../../lib/json.ts";
import type { TaskEvent } from "../event.ts";
import type { Message, Part } from "../message.ts";
import type { PushConfig } from "../operations.ts";
import type { Artifact, Task, TaskState, TaskStatus } from "../task.ts";

const STATE = /^(submitted|working|(input|auth)-required|completed|failed|canceled|rejected)$/;

/** Sets an optional field only when there is something to set: the model has no `undefined` or empty placeholders. */
function put<T, K extends keyof T>(target: T, key: K, value: T[K] | undefined): void {
  if (value !== undefined) target[key] = value;
}

function someTexts(value: unknown): string[] | undefined {
  const texts = value === undefined ? undefined : textsOf(value);
  return texts?.length ? texts : undefined;
}

export function readState(value: unknown): TaskState {
  const spelt = String(textOf(value)).toLowerCase().replace(/^task_state_/, "");
  const state = spelt === "cancelled" ? "canceled" : spelt.replace("_", "-");
  return STATE.test(state) ? state as TaskState : "unknown";
}

/** A peer that writes every field has "" in those that are not set, so an empty one counts only where all are. */
function contentOf(wire: JsonObject, file: JsonObject): Part {
  const { text, data } = wire;
  const raw = file.raw ?? file.bytes ?? file.fileWithBytes;
  const url = file.url ?? file.uri ?? file.fileWithUri;
  const isEmpty = !(text || raw || url) && data == null;
  const isSet = (value: unknown): value is string => typeof value === "string" && (isEmpty || value !== "");
  return isSet(text) ? { text } : isSet(raw) ? { raw } : isSet(url) ? { url } : { data: "data" in wire ? data : wire };
}

/** A part of no known kind becomes a data part, so that its content is never hidden. */
export function readPart(wire: unknown): Part {
  if (!isObject(wire)) return typeof wire === "string" ? { text: wire } : { data: wire };
  const file = objectOf(wire.file) ?? wire;
  const part = contentOf(wire, file);
  put(part, "filename", textOf(wire.filename ?? file.name));
  put(part, "mediaType", textOf(wire.mediaType ?? file.mimeType));
  put(part, "metadata", objectOf(wire.metadata));
  return part;
}

export function readMessage(wire: JsonObject): Message {
  const message: Message = {
    messageId: textOf(wire.messageId) ?? "",
    role: wire.role === "ROLE_USER" || wire.role === "user" ? "user" : "agent",
    parts: listOf(wire.parts ?? wire.content).map(readPart),
  };
  put(message, "contextId", textOf(wire.contextId));
  put(message, "taskId", textOf(wire.taskId));
  put(message, "referenceTaskIds", someTexts(wire.referenceTaskIds));
  put(message, "extensions", someTexts(wire.extensions));
  put(message, "metadata", objectOf(wire.metadata));
  return message;
}

function readStatus(wire: unknown): TaskStatus {
  if (!isObject(wire)) return { state: readState(wire) };
  const status: TaskStatus = { state: readState(wire.state) };
  const said = typeof wire.message === "string" ? { parts: [wire.message] } : objectOf(wire.message);
  put(status, "message", said && readMessage(said));
  put(status, "timestamp", textOf(wire.timestamp));
  return status;
}

/** An artifact without an id is known by its place. */
function readArtifact(wire: JsonObject, place: unknown): Artifact {
  const artifact: Artifact = {
    artifactId: textOf(wire.artifactId) ?? `${typeof place === "number" ? place : 0}`,
    parts: listOf(wire.parts).map(readPart),
  };
  put(artifact, "name", textOf(wire.name));
  put(artifact, "description", textOf(wire.description));
  put(artifact, "extensions", someTexts(wire.extensions));
  put(artifact, "metadata", objectOf(wire.metadata));
  return artifact;
}

export function readTask(wire: JsonObject): Task {
  const task: Task = { id: textOf(wire.id) ?? "", status: readStatus(wire.status) };
  const artifacts = listOf(wire.artifacts).filter(isObject).map(readArtifact);
  const history = listOf(wire.history).filter(isObject).map(readMessage);
  put(task, "contextId", textOf(wire.contextId));
  if (artifacts.length) task.artifacts = artifacts;
  if (history.length) task.history = history;
  put(task, "metadata", objectOf(wire.metadata));
  return task;
}

/** A send's result or a stream's event, wrapped (1.0, HTTP+JSON) or bare (0.3, toolnexus). `undefined` if neither. */
export function readEvent(value: unknown): TaskEvent | undefined {
  if (!isObject(value)) return undefined;
  const wire = objectOf(value.artifactUpdate ?? value.statusUpdate ?? value.task ?? value.message ?? value.msg) ??
    value;
  const taskId = textOf(wire.taskId);
  let event: TaskEvent;
  if (isObject(wire.artifact)) {
    // A2A 0.1 names the task in `id`, and has the flags inside the artifact.
    const artifact = readArtifact(wire.artifact, wire.artifact.index);
    event = { type: "artifact", taskId: taskId ?? textOf(wire.id) ?? "", artifact };
    if (wire.append ?? wire.artifact.append) event.append = true;
    if (wire.lastChunk ?? wire.artifact.lastChunk) event.lastChunk = true;
  } else if (wire.status && textOf(wire.id)) return { type: "task", task: readTask(wire) };
  else if (wire.status && taskId) event = { type: "status", taskId, status: readStatus(wire.status) };
  else if (Array.isArray(wire.parts ?? wire.content)) return { type: "message", message: readMessage(wire) };
  else return undefined;
  put(event, "contextId", textOf(wire.contextId));
  put(event, "metadata", objectOf(wire.metadata));
  return event;
}

/** A webhook, flat (1.0) or nested beside its task's id (0.3). */
export function readPushConfig(outer: JsonObject): PushConfig {
  const wire = objectOf(outer.pushNotificationConfig) ?? outer;
  const config: PushConfig = { url: textOf(wire.url) ?? "" };
  put(config, "id", textOf(wire.id));
  put(config, "taskId", textOf(outer.taskId));
  put(config, "token", textOf(wire.token));
  const auth = objectOf(wire.authentication);
  const scheme = textOf(auth?.scheme) ?? textsOf(auth?.schemes)[0];
  const credentials = textOf(auth?.credentials);
  if (scheme) config.authentication = credentials ? { scheme, credentials } : { scheme };
  return config;
}
