import { isObject, type JsonObject, listOf, textOf } from "../../../lib/json.ts";
import { RPC_CODES } from "../../errors.ts";
import type { TaskEvent } from "../../event.ts";
import type { PushConfigPage, TaskPage } from "../../operations.ts";
import { readEvent, readPushConfig, readState, readTask } from "../read.ts";
import type { Wire } from "./wire.ts";

/** An error as an agent gave it. The text is its own, so it is not yet safe to show. */
export interface WireError {
  /** The spec's reason, if it gave one that we know. */
  code?: string;
  text: string;
  /** What the error's `data` or `details` adds to its text. */
  details?: string;
  /** Set when the server says that its own trouble ended the request, and not the task's. */
  isInterruption?: true;
}

/** The reasons that a Callcard server gives for such trouble. */
const INTERRUPTIONS: unknown[] = ["STOPPED", "STOPPING", "STORE_UNAVAILABLE"];

/** Fields that label a detail, repeat the request, or trace the agent's code. They would crowd out the reason. */
const NOISE = /^(@type|domain|timestamp|input|ctx|stack(_?trace|Entries)?|traceback)$/i;
const MAX_DETAIL_DEPTH = 6;

/** Details of any shape, such as Google's field violations or Pydantic's errors, as one line that does not repeat `text`. */
function describeDetails(value: unknown, text: string, depth = 0): string {
  if (value === undefined || value === null || depth > MAX_DETAIL_DEPTH) return "";
  if (typeof value !== "object") return value === text || Object.hasOwn(RPC_CODES, `${value}`) ? "" : `${value}`;
  const described = Object.entries(value).map(([key, member]) => {
    const isHelpLink = key === "url" && "loc" in value;
    const said = NOISE.test(key) || isHelpLink ? "" : describeDetails(member, text, depth + 1);
    return said && !Array.isArray(value) ? `${key}: ${said}` : said;
  });
  return described.filter(Boolean).join(", ");
}

/** The error in a response's body or a stream's frame. `failed` says that the status or the frame's name shows one. */
export function readError(body: unknown, failed: boolean): WireError | undefined {
  if (!isObject(body) || !(body.error || failed)) return undefined;
  // 0.3's HTTP+JSON has the JSON-RPC error alone, with no `error` around it.
  const error = isObject(body.error) ? body.error : body;
  const reasons = listOf(error.details ?? error.data).map((detail) => isObject(detail) && detail.reason);
  const text = textOf(error.message) ?? JSON.stringify(body);
  let code = Object.entries(RPC_CODES).find(([name, number]) => number === error.code || reasons.includes(name))?.[0];
  // The Python SDK's 0.3 mode calls every error internal, and some HTTP+JSON servers give no reason.
  if ((!code || code === "INTERNAL_ERROR") && /^task\b.{0,200}not found/i.test(text)) code = "TASK_NOT_FOUND";
  // Without a message, the text is the whole body already.
  const extra = [error.details, error.data, error.detail, textOf(body.error)];
  const details = textOf(error.message) && describeDetails(extra, text);
  const isInterruption = reasons.some((reason) => INTERRUPTIONS.includes(reason));
  return { code, text, ...(details && { details }), ...(isInterruption && { isInterruption }) };
}

/** The result in a body or frame that holds no error. */
export function resultOf(wire: Wire, body: unknown): unknown {
  return wire.binding === "JSONRPC" && isObject(body) ? body.result : body;
}

/** The task, message or update in a result, or `undefined` if it holds none. */
export function eventOf(wire: Wire, result: unknown): TaskEvent | undefined {
  // Early Mastra streams a bare status, `{ state, message }`, before the task. Its message is not a reply.
  if (isObject(result) && result.state && result.message && readState(result.state) !== "completed") return undefined;
  const event = readEvent(result);
  if (event && wire.binding === "HTTP+JSON" && wire.dialect === "0.3") unwrapData(event);
  return event;
}

/** Takes each data part of 0.3's HTTP+JSON out of its extra `{ data }`, which looks like content. */
function unwrapData(event: TaskEvent): void {
  const { status, artifacts = [], history = [] } = event.type === "task" ? event.task : {};
  const own = event.type === "status" ? event.status.message : "artifact" in event ? event.artifact : undefined;
  for (const holder of [own, "message" in event ? event.message : status?.message, ...artifacts, ...history]) {
    for (const part of holder?.parts ?? []) if (isObject(part.data) && "data" in part.data) part.data = part.data.data;
  }
}

/** Protobuf peers leave out every field of an empty page. */
export function readTaskPage(wire: JsonObject): TaskPage {
  const tasks = listOf(wire.tasks).filter(isObject).map(readTask);
  const count = (value: unknown): number => typeof value === "number" ? value : tasks.length;
  const nextPageToken = textOf(wire.nextPageToken) ?? "";
  return { tasks, nextPageToken, pageSize: count(wire.pageSize), totalSize: count(wire.totalSize) };
}

/** 0.3 gives a bare array, and over HTTP+JSON no `taskId`. */
export function readPushConfigPage(result: unknown, taskId: string): PushConfigPage {
  const wire = isObject(result) ? result : { configs: result };
  const configs = listOf(wire.configs).filter(isObject).map((config) => ({ ...readPushConfig(config), taskId }));
  const nextPageToken = textOf(wire.nextPageToken);
  return nextPageToken ? { configs, nextPageToken } : { configs };
}
