// Checks the params of a request, and turns them into the model.
import type { JsonObject } from "../../../lib/json.ts";
import type { Message } from "../../message.ts";
import type { Call, ListTasksParams, Operation, PushConfig, SendParams } from "../../operations.ts";
import { readMessage, readPushConfig, readState } from "../read.ts";
import * as field from "./fields.ts";

const MAX_WEBHOOK_TEXT = 8192;

/** Checks the params of a 1.0 request. Unknown fields are ignored (§5.7). */
export function v1Call(op: Operation, params: JsonObject): Call {
  switch (op) {
    case "send":
    case "stream": {
      const config = field.optionalStruct(params.configuration, "configuration");
      const blocking = !field.optionalFlag(config?.returnImmediately, "configuration.returnImmediately");
      return { op, params: sendParams(params, config, "ROLE_USER", blocking, config?.taskPushNotificationConfig) };
    }
    case "listTasks":
      return { op, params: listParams(params) };
    case "createPush":
      return { op, params: { ...webhook(params), taskId: field.id(params.taskId, "taskId") } };
    case "getPush":
    case "deletePush":
      return { op, params: { taskId: field.id(params.taskId, "taskId"), id: field.id(params.id, "id") } };
    case "listPush": {
      const pageSize = field.optionalCount(params.pageSize, "pageSize") || undefined;
      const pageToken = field.optionalId(params.pageToken, "pageToken");
      return { op, params: { taskId: field.id(params.taskId, "taskId"), pageSize, pageToken } };
    }
    case "getTask": {
      const historyLength = field.optionalCount(params.historyLength, "historyLength");
      return { op, params: { id: field.id(params.id, "id"), historyLength } };
    }
    case "cancel":
    case "subscribe":
      return { op, params: { id: field.id(params.id, "id") } };
    case "extendedCard":
      return { op, params: {} };
  }
}

/** Checks the params of a 0.3 or toolnexus request. */
export function v03Call(op: Operation, params: JsonObject): Call {
  switch (op) {
    case "send":
    case "stream": {
      const config = field.optionalStruct(params.configuration, "configuration");
      // 0.3 states no default. Its SDKs block, and their clients count on it.
      const blocking = field.optionalFlag(config?.blocking, "configuration.blocking") ?? true;
      return { op, params: sendParams(params, config, "user", blocking, config?.pushNotificationConfig) };
    }
    case "createPush": {
      const taskId = field.id(params.taskId, "taskId");
      // Setting again without an id replaces the task's one unnamed webhook.
      return { op, params: { id: taskId, ...webhook(params.pushNotificationConfig), taskId } };
    }
    case "getPush":
    case "deletePush": {
      const check = op === "getPush" ? field.optionalId : field.id;
      const id = check(params.pushNotificationConfigId, "pushNotificationConfigId");
      return { op, params: { taskId: field.id(params.id, "id"), id } };
    }
    case "listPush":
      return { op, params: { taskId: field.id(params.id, "id") } };
    default:
      return v1Call(op, params);
  }
}

function sendParams(
  params: JsonObject,
  config: JsonObject | undefined,
  userRole: string,
  blocking: boolean,
  pushConfig: unknown,
): SendParams {
  return {
    message: checkedMessage(params.message, userRole),
    blocking,
    acceptedOutputModes: field.optionalTexts(config?.acceptedOutputModes, "configuration.acceptedOutputModes"),
    historyLength: field.optionalCount(config?.historyLength, "configuration.historyLength"),
    pushConfig: pushConfig == null ? undefined : webhook(pushConfig),
    metadata: field.optionalObject(params.metadata, "metadata"),
  };
}

function listParams(params: JsonObject): ListTasksParams {
  const status = field.optionalText(params.status, "status");
  // The JavaScript SDK writes a filter that its user left out as "UNRECOGNIZED".
  const state = status && !/^(TASK_STATE_UNSPECIFIED|UNRECOGNIZED)$/.test(status) ? readState(status) : undefined;
  if (state === "unknown") throw field.invalid("status", 'a state such as "TASK_STATE_WORKING"');
  const after = field.optionalText(params.statusTimestampAfter, "statusTimestampAfter");
  if (after && !(/^\d{4}-\d\d-\d\dT/.test(after) && Number.isFinite(Date.parse(after)))) {
    throw field.invalid("statusTimestampAfter", 'a time such as "2026-01-31T12:00:00Z"');
  }
  return {
    contextId: field.optionalId(params.contextId, "contextId"),
    state,
    statusTimestampAfter: after && new Date(after).toISOString(),
    pageSize: field.optionalCount(params.pageSize, "pageSize", 1, 100),
    pageToken: field.optionalText(params.pageToken, "pageToken", 1024),
    historyLength: field.optionalCount(params.historyLength, "historyLength"),
    includeArtifacts: field.optionalFlag(params.includeArtifacts, "includeArtifacts"),
  };
}

function webhook(value: unknown): PushConfig {
  const wire = field.struct(value, "pushNotificationConfig");
  const auth = field.optionalObject(wire.authentication, "authentication");
  field.optionalId(wire.id, "id");
  if (!field.optionalText(wire.url, "url", MAX_WEBHOOK_TEXT)) throw field.invalid("url", "a URL");
  const scheme = auth?.scheme ?? field.optionalTexts(auth?.schemes, "authentication.schemes")?.[0];
  for (const [name, text] of Object.entries({ token: wire.token, scheme, credentials: auth?.credentials })) {
    const header = field.optionalText(text, name, MAX_WEBHOOK_TEXT) ?? "";
    if (/[^ -~]/.test(header)) throw field.invalid(name, "printable ASCII, since it is sent in a header");
  }
  return readPushConfig({ pushNotificationConfig: wire });
}

/** A caller's message. The shared reader forgives anything, so what a server must refuse is checked first. */
function checkedMessage(value: unknown, userRole: string): Message {
  const wire = field.struct(value, "message");
  field.id(wire.messageId, "message.messageId");
  if (wire.role !== userRole) throw field.invalid("message.role", `"${userRole}"`);
  if (wire.kind != null && wire.kind !== "message") throw field.invalid("message.kind", '"message"');
  field.optionalId(wire.contextId, "message.contextId");
  field.optionalId(wire.taskId, "message.taskId");
  field.optionalTexts(wire.referenceTaskIds, "message.referenceTaskIds");
  field.optionalTexts(wire.extensions, "message.extensions");
  field.optionalObject(wire.metadata, "message.metadata");
  if (!Array.isArray(wire.parts) || !wire.parts.length) {
    throw field.invalid("message.parts", "a list of one or more parts");
  }
  return readMessage({ ...wire, parts: wire.parts.map(checkedPart) });
}

function checkedPart(value: unknown): JsonObject {
  const part = field.struct(value, "message.parts[]");
  const file = field.optionalObject(part.file, "part.file") ?? part;
  const raw = file.raw ?? file.bytes;
  const url = file.url ?? file.uri;
  const hasData = "data" in part;
  if (Number(part.text != null) + Number(hasData) + Number(raw != null) + Number(url != null) !== 1) {
    throw field.invalid("message.parts[]", "exactly one of text, data, a file's bytes and a file's URL");
  }
  const kind = part.text != null ? "text" : hasData ? "data" : "file";
  if (part.kind != null && part.kind !== kind) throw field.invalid("part.kind", `"${kind}" for what the part holds`);
  field.optionalText(part.text, "part.text");
  if (url != null && !field.optionalText(url, "part.url")) throw field.invalid("part.url", "a URL");
  if (raw != null && (typeof raw !== "string" || /[^\w+/=\r\n-]/.test(raw))) throw field.invalid("part.raw", "base64");
  field.optionalText(part.filename ?? file.name, "part.filename");
  field.optionalText(part.mediaType ?? file.mimeType, "part.mediaType");
  field.optionalObject(part.metadata, "part.metadata");
  return part;
}
