import { textsOf } from "../../../lib/json.ts";
import { isFile } from "../../file_content.ts";
import { ProtocolError } from "../../errors.ts";
import type { TaskEvent, TaskUpdate } from "../../event.ts";
import type { Part } from "../../message.ts";
import { isWaiting, type Task } from "../../task.ts";
import { v03Event, v03PushConfig, v03Task } from "../v03.ts";
import { v1Event, v1Task } from "../v1.ts";
import type { CallResult, ServedDialect } from "./exchange.ts";

function asText(part: Part): Part {
  if (part.text !== undefined) return part;
  if (!isFile(part)) return { text: JSON.stringify(part.data) };
  return { text: `[file ${textsOf([part.filename, part.mediaType, part.url]).join(" ")}]` };
}

/** toolnexus reads 0.3 shapes, but only text parts, and polls until a task is completed, failed or canceled. */
function readable(task: Task): Task {
  const message = task.status.message && { ...task.status.message, parts: task.status.message.parts.map(asText) };
  let { state } = task.status;
  let artifacts = task.artifacts?.map((artifact) => ({ ...artifact, parts: artifact.parts.map(asText) }));
  if (state === "rejected" || isWaiting(state)) state = "failed";
  if (state === "completed" && message) artifacts ??= [{ artifactId: "answer", parts: message.parts }];
  return { ...task, status: { ...task.status, state, message }, artifacts };
}

export const V1: ServedDialect = {
  traits: { dialect: "1.0", needsTask: false, subscribesToTurn: false },
  task: v1Task,
  event: v1Event,
  pushConfig: (config) => config,
  extensionsHeader: "a2a-extensions",
};

const V03: ServedDialect = {
  traits: { dialect: "0.3", needsTask: false, subscribesToTurn: true },
  task: v03Task,
  event: v03Event,
  pushConfig: v03PushConfig,
  extensionsHeader: "x-a2a-extensions",
};

/** Not `...V03`: a bundler keeps a spread, and with it this file in a bundle that only calls. */
export const TOOLNEXUS: ServedDialect = {
  traits: { dialect: "toolnexus", needsTask: true, subscribesToTurn: true },
  task: (task) => v03Task(readable(task)),
  event: (event) => event.type === "task" ? v03Task(readable(event.task)) : v03Event(event),
  pushConfig: v03PushConfig,
  extensionsHeader: "x-a2a-extensions",
};

/** The dialect that an `A2A-Version` asks for. Patch numbers do not count, and none at all means 0.3 (§3.6). */
export function dialectOf(version: string | null): ServedDialect {
  if (version === "1.0" || /^1(\.0(\.\d+)?)?$/.test(version ?? "")) return V1;
  if (!version || /^0\.[23](\.\d+)?$/.test(version)) return V03;
  throw new ProtocolError("VERSION_NOT_SUPPORTED", 'This agent speaks A2A 1.0 and 0.3: send "A2A-Version: 1.0"');
}

export function needsVersionHeader(): ProtocolError {
  return new ProtocolError("VERSION_NOT_SUPPORTED", 'This is an A2A 1.0 request: send it with "A2A-Version: 1.0"');
}

export function writeResult(dialect: ServedDialect, result: CallResult | TaskEvent): unknown {
  switch (result.type) {
    case "found":
      return dialect.task(result.task);
    case "tasks":
      return { ...result.page, tasks: result.page.tasks.map(dialect.task) };
    case "webhook":
      return dialect.pushConfig(result.config);
    case "webhooks":
      return dialect === V1 ? result.page : result.page.configs.map(dialect.pushConfig);
    case "deleted":
      return dialect === V1 ? {} : null;
    case "card":
      return result.card;
    default:
      return dialect.event(result);
  }
}

/** What to post to a webhook: 1.0 gets the update, and 0.3 the whole task at each change of status. */
export function writeNotification(
  dialect: string,
  update: TaskUpdate,
  task: Task,
): { contentType: string; body: string } | undefined {
  if (dialect === "1.0") return { contentType: "application/a2a+json", body: JSON.stringify(v1Event(update)) };
  if (update.type !== "status") return undefined;
  return { contentType: "application/json", body: JSON.stringify(v03Task({ ...task, status: update.status })) };
}
