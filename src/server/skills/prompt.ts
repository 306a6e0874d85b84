import { quote } from "../../lib/quote.ts";
import type { ChatMessage } from "../../model/chat.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { isReadableByModel } from "../skill_catalog.ts";
import { TaskError } from "./task_error.ts";

/** A message as a model reads it. A file that it cannot read is named, so that the model can say so. */
function promptOf(message: Message): string {
  return message.parts.map(textOfPart).join("\n");
}

export function chatOf(message: Message): ChatMessage {
  return { role: message.role === "user" ? "user" : "assistant", content: promptOf(message) };
}

function textOfPart(part: Part): string {
  if (part.text !== undefined) return part.text;
  if ("data" in part) return JSON.stringify(part.data);
  const file = JSON.stringify({ file: part.filename, mediaType: part.mediaType, url: part.url });
  return part.raw !== undefined && isReadableByModel(part)
    ? `${file}\n${decode(part.raw, part.filename)}`
    : `${file} (not shown)`;
}

function decode(base64: string, filename: string | undefined): string {
  try {
    const binary = atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    if (!(error instanceof TypeError)) throw new TaskError("A file in the message is not valid base64");
    const file = filename ? `The file ${quote(filename)}` : "A file in the message";
    throw new TaskError(`${file} is not UTF-8; save it as UTF-8, which Excel calls "CSV UTF-8"`);
  }
}
