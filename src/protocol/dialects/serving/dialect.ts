import { describeFile } from "../../describe_file.ts";
import { ProtocolError } from "../../errors.ts";
import type { TaskEvent, TaskUpdate } from "../../event.ts";
import type { Part } from "../../message.ts";
import { isWaiting, type Task } from "../../task.ts";
import { v03 } from "../v03.ts";
import { v1 } from "../v1.ts";
import type { Writer } from "../writer.ts";
import type { CallResult, ServedDialect } from "./exchange.ts";

function asText(part: Part): Part {
  if (part.text !== undefined) return part;
  if (part.raw === undefined && part.url === undefined) return { text: JSON.stringify(part.data) };
  return { text: describeFile(part, { verbatim: true, label: "file", separator: " ", size: part.url ?? "" }) };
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

/** Not `...v03`: a bundler keeps a spread, and with it this file in a bundle that only calls. */
const toolnexus: Writer = {
  message: (message) => v03.message(message),
  pushConfig: (config) => v03.pushConfig(config),
  task: (task) => v03.task(readable(task)),
  event: (event) => event.type === "task" ? toolnexus.task(event.task) : v03.event(event),
};

export const V1: ServedDialect = {
  traits: { dialect: "1.0", needsTask: false, subscribesToTurn: false },
  writer: v1,
  extensionsHeader: "a2a-extensions",
};

const V03: ServedDialect = {
  traits: { dialect: "0.3", needsTask: false, subscribesToTurn: true },
  writer: v03,
  extensionsHeader: "x-a2a-extensions",
};

export const TOOLNEXUS: ServedDialect = {
  traits: { dialect: "toolnexus", needsTask: true, subscribesToTurn: true },
  writer: toolnexus,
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
  const { writer } = dialect;
  switch (result.type) {
    case "found":
      return writer.task(result.task);
    case "tasks":
      return { ...result.page, tasks: result.page.tasks.map(writer.task) };
    case "webhook":
      return writer.pushConfig(result.config);
    case "webhooks":
      return dialect === V1 ? result.page : result.page.configs.map(writer.pushConfig);
    case "deleted":
      return dialect === V1 ? {} : null;
    case "card":
      return result.card;
    default:
      return writer.event(result);
  }
}

/** What to post to a webhook: 1.0 gets the update, and 0.3 the whole task at each change of status. */
export function writeNotification(
  dialect: string,
  update: TaskUpdate,
  task: Task,
): { contentType: string; body: string } | undefined {
  if (dialect === "1.0") return { contentType: "application/a2a+json", body: JSON.stringify(v1.event(update)) };
  if (update.type !== "status") return undefined;
  const event: TaskEvent = { type: "task", task: { ...task, status: update.status } };
  return { contentType: "application/json", body: JSON.stringify(v03.event(event)) };
}
