// toolnexus has the method names of 1.0 and the bodies of 0.3.
import type { JsonObject } from "../../../lib/json.ts";
import { ProtocolError } from "../../errors.ts";
import type { Message, Part } from "../../message.ts";
import { v03Message } from "../v03.ts";

/** It drops every part but text without a word, so what can be said as text is. */
function asText(part: Part): Part {
  if (part.raw !== undefined) {
    throw new ProtocolError("CONTENT_TYPE_NOT_SUPPORTED", "a toolnexus agent takes no files; give the content as text");
  }
  return part.text === undefined ? { text: `\n${part.url ?? JSON.stringify(part.data)}` } : part;
}

/** It makes no `contextId` and ignores `taskId`, so only a context that the caller opens can link its turns. */
export function toolnexusMessage(message: Message): JsonObject {
  const { contextId = message.messageId, parts } = message;
  return v03Message({ ...message, contextId, parts: parts.map(asText) });
}
