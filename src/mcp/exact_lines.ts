// The official packages would round a 64-bit id, and replace the bytes that are not UTF-8, both in silence.
import { type JsonObject, quoteLongNumbers, tryParse } from "../lib/json.ts";

const [LF, CR] = [0x0a, 0x0d];

/** A message with such numbers as strings, if it is a tool's result. Others stay: a schema's bounds must be numbers. */
export function exactResult(text: string): string {
  const quoted = quoteLongNumbers(text);
  const message = quoted === text ? undefined : tryParse(text) as { result?: JsonObject } | undefined;
  return message?.result?.structuredContent === undefined ? text : quoted;
}

export interface LineRules {
  /** Rewrites the JSON in a line. */
  exact(json: string): string;
  /** Called with what can be read of a line that is not UTF-8. The line is left out. */
  onGarbled(json: unknown): void;
  maxBytes: number;
  tooLarge(): Error;
}

/** Makes a function that takes each chunk of standard input, a child's output or a stream, and gives its whole lines. */
export function exactLines({ exact, onGarbled, maxBytes, tooLarge }: LineRules): (chunk: Uint8Array) => string {
  const strict = new TextDecoder("utf-8", { fatal: true });
  let unfinished: Uint8Array[] = [];
  let length = 0;

  function finishLine(): string {
    const bytes = new Uint8Array(length);
    unfinished.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
    [unfinished, length] = [[], 0];
    let line = "";
    try {
      line = strict.decode(bytes);
    } catch {
      onGarbled(tryParse(new TextDecoder().decode(bytes)));
    }
    return line.replace(/\{[^\r\n]*/, exact);
  }

  return (chunk) => {
    let lines = "";
    for (let start = 0, at = 0; at < chunk.length; at++) {
      const endsLine = chunk[at] === LF || chunk[at] === CR;
      if (!endsLine && at < chunk.length - 1) continue;
      unfinished.push(chunk.subarray(start, at + 1));
      length += at + 1 - start;
      start = at + 1;
      if (length > maxBytes) throw tooLarge();
      if (endsLine) lines += finishLine();
    }
    return lines;
  };
}
