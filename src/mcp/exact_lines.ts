// The official packages read messages with `JSON.parse`, which would round a 64-bit id.
import { type JsonObject, quoteLongNumbers, tryParse } from "../lib/json.ts";

/** A message with such numbers as strings, if it is a tool's result. Others stay: a schema's bounds must be numbers. */
export function exactResult(text: string): string {
  const quoted = quoteLongNumbers(text);
  const message = quoted === text ? undefined : tryParse(text) as { result?: JsonObject } | undefined;
  return message?.result?.structuredContent === undefined ? text : quoted;
}

/**
 * Makes a function that takes the chunks of standard input, a child's output or an event stream, and gives its finished
 * lines, with the JSON in each passed through `exact`.
 */
export function exactLines(
  exact: (json: string) => string,
  maxChars: number,
  tooLarge: () => Error,
): (chunk: Uint8Array) => string {
  const decoder = new TextDecoder();
  let unfinished = "";
  return (chunk) => {
    const text = decoder.decode(chunk, { stream: true });
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const lines = end ? unfinished + text.slice(0, end) : "";
    unfinished = end ? text.slice(end) : unfinished + text;
    if (unfinished.length > maxChars) throw tooLarge();
    return lines.replace(/\{[^\r\n]*/g, exact);
  };
}
