import type { JsonObject } from "../../../lib/json.ts";
import type { Message } from "../../message.ts";
import { readMessage } from "../read.ts";
import { id, invalid, optionalId, optionalObject, optionalText, optionalTexts, struct } from "./fields.ts";

/** A caller's message. The shared reader forgives anything, so what a server must refuse is checked first. */
export function checkedMessage(value: unknown, userRole: string): Message {
  const wire = struct(value, "message");
  id(wire.messageId, "message.messageId");
  if (wire.role !== userRole) throw invalid("message.role", `"${userRole}"`);
  if (wire.kind != null && wire.kind !== "message") throw invalid("message.kind", '"message"');
  optionalId(wire.contextId, "message.contextId");
  optionalId(wire.taskId, "message.taskId");
  optionalTexts(wire.referenceTaskIds, "message.referenceTaskIds");
  optionalTexts(wire.extensions, "message.extensions");
  optionalObject(wire.metadata, "message.metadata");
  if (!Array.isArray(wire.parts) || !wire.parts.length) throw invalid("message.parts", "a list of one or more parts");
  return readMessage({ ...wire, parts: wire.parts.map(checkedPart) });
}

function checkedPart(value: unknown): JsonObject {
  const part = struct(value, "message.parts[]");
  const file = optionalObject(part.file, "part.file") ?? part;
  const raw = file.raw ?? file.bytes;
  const url = file.url ?? file.uri;
  const hasData = "data" in part;
  if (Number(part.text != null) + Number(hasData) + Number(raw != null) + Number(url != null) !== 1) {
    throw invalid("message.parts[]", "exactly one of text, data, a file's bytes and a file's URL");
  }
  const kind = part.text != null ? "text" : hasData ? "data" : "file";
  if (part.kind != null && part.kind !== kind) throw invalid("part.kind", `"${kind}" for what the part holds`);
  optionalText(part.text, "part.text");
  if (url != null && !optionalText(url, "part.url")) throw invalid("part.url", "a URL");
  if (raw != null && (typeof raw !== "string" || /[^\w+/=\r\n-]/.test(raw))) throw invalid("part.raw", "base64");
  optionalText(part.filename ?? file.name, "part.filename");
  optionalText(part.mediaType ?? file.mimeType, "part.mediaType");
  optionalObject(part.metadata, "part.metadata");
  return part;
}
