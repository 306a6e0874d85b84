// The official client reads messages with `JSON.parse`, which would round a 64-bit id in a tool's structured result.
import { type JsonObject, tryParse } from "../../lib/json.ts";
import { MAX_MESSAGE_BYTES, tooLarge } from "./errors.ts";

/** A tool's result, written again with such numbers as strings. Other messages stay: a schema's bounds must be numbers. */
function exactMessage(text: string): string {
  const message = text.includes('"structuredContent"') && tryParse(text) as { result?: JsonObject } | undefined;
  return message && message.result?.structuredContent !== undefined ? JSON.stringify(message) : text;
}

/** Makes a function that takes the chunks of a child's output or of an event stream, and gives its finished lines. */
export function exactLines(): (chunk: Uint8Array) => string {
  const decoder = new TextDecoder();
  let unfinished = "";
  return (chunk) => {
    const text = decoder.decode(chunk, { stream: true });
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const lines = end ? unfinished + text.slice(0, end) : "";
    unfinished = end ? text.slice(end) : unfinished + text;
    if (unfinished.length > MAX_MESSAGE_BYTES) throw tooLarge();
    return lines.replace(/\{[^\r\n]*/g, exactMessage);
  };
}

export function exactResponse(response: Response, isEventStream: boolean): Response {
  if (!isEventStream || !response.ok || !response.body || response.status === 204) {
    return Object.assign(response, { json: async () => JSON.parse(exactMessage(await response.text())) });
  }
  const linesOf = exactLines();
  const encoder = new TextEncoder();
  const rewriter = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, controller) => controller.enqueue(encoder.encode(linesOf(chunk))),
  });
  return new Response(response.body.pipeThrough(rewriter), response);
}
