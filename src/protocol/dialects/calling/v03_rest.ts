// A2A 0.3 over HTTP+JSON is the JSON form of that version's protobuf, unlike its JSON-RPC.
import { isObject, type JsonObject } from "../../../lib/json.ts";
import type { TaskEvent } from "../../event.ts";
import type { Message, Part } from "../../message.ts";
import { v03Data } from "../v03.ts";
import { v1Message } from "../v1.ts";

function restPart({ text, data, raw, url, mediaType }: Part): JsonObject {
  if (text !== undefined) return { text };
  if (raw === undefined && url === undefined) return { data: { data: v03Data(data) } };
  return { file: { fileWithBytes: raw, fileWithUri: url, mimeType: mediaType } };
}

/** File names, a part's metadata and `referenceTaskIds` have no field here, and a strict peer refuses unknown ones. */
export function v03RestMessage(message: Message): JsonObject {
  return { ...v1Message(message), parts: undefined, referenceTaskIds: undefined, content: message.parts.map(restPart) };
}

/** Takes each data part out of its extra `{ data }`, which the common reader cannot tell from content. */
export function unwrapData(event: TaskEvent): void {
  const { status, artifacts = [], history = [] } = event.type === "task" ? event.task : {};
  const own = event.type === "status" ? event.status.message : "artifact" in event ? event.artifact : undefined;
  for (const holder of [own, "message" in event ? event.message : status?.message, ...artifacts, ...history]) {
    for (const part of holder?.parts ?? []) if (isObject(part.data) && "data" in part.data) part.data = part.data.data;
  }
}
