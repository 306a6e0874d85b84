import { isObject, type JsonObject, listOf, textOf } from "../../../lib/json.ts";
import type { PushConfigPage, TaskPage } from "../../operations.ts";
import { readPushConfig, readTask } from "../read.ts";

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
