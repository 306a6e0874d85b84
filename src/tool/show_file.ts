// How a result's files are put to a model: a line for each, with its name in the conversation and any short text.
import { byteCount, describeFile, type FileLineOptions, textOfFile, withRaw } from "../protocol/file_content.ts";
import type { Part } from "../protocol/message.ts";

/** Where a file came from, and so how to get it again. */
export interface FileSource {
  /** The agent's key in the conversation. */
  agent?: string;
  taskId?: string;
  /** Hides the credentials of the call that it came from. */
  redact?(text: string): string;
}

/** One call's way to its conversation's files. A toolkit gives it to its tools. */
export interface FileShelf {
  /** Keeps a file, and gives its name, which no other file of the conversation has. */
  add(part: Part, source?: FileSource): string;
  /** The file of this name. Rejects if there is none, or it cannot be had. */
  find(name: string): Promise<Part>;
}

export const FILE_LIMITS = { outputChars: 100_000, fileCacheBytes: 2 ** 25 };
export const MAX_SHOWN_BYTES = 20_000;

/** A file's line, followed by its text if it is a small text file. */
export function showFile(given: Part, shelf?: FileShelf, source?: FileSource, options?: FileLineOptions): string {
  const part = withRaw(given);
  const line = describeFile({ ...part, filename: shelf?.add(part, source) ?? part.filename }, options);
  const { text, problem } = byteCount(part.raw ?? "") <= MAX_SHOWN_BYTES && textOfFile(part) || {};
  if (problem) return `${line} (not shown, since it ${problem})`;
  return text ? `${line}\n${source?.redact?.(text) ?? text}${text.endsWith("\n") ? "" : "\n"}[End of file]` : line;
}
