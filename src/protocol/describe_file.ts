import { clip, quote } from "../lib/quote.ts";
import type { Part } from "./message.ts";

/** The ways in which one reader's line differs from the usual one. */
export interface FileLineOptions {
  /** Writes `[file: a.pdf, …]`, with nothing quoted or shortened. */
  verbatim?: boolean;
  /** What follows the opening bracket. */
  label?: string;
  /** What stands between the facts. */
  separator?: string;
  /** What to say of the file's size, in place of its URL or the count of its bytes. */
  size?: string;
}

export function byteCount(base64: string): number {
  return Math.floor(base64.replace(/==?$/, "").length * 3 / 4);
}

/** A file part as one line, such as `[File: "note.txt", text/plain, 10 bytes]`. A linked file shows its URL. */
export function describeFile({ raw = "", url, filename, mediaType }: Part, options: FileLineOptions = {}): string {
  const { verbatim, label = verbatim ? "file:" : "File:", separator = ", ", size } = options;
  const where = size ?? url ?? `${byteCount(raw)} bytes`;
  // A data: URL is the whole file.
  const maxWhere = where.startsWith("data:") ? 40 : 2000;
  const facts = verbatim
    ? [filename, mediaType, where]
    : [filename && quote(filename), mediaType && clip(mediaType, 100), clip(where, maxWhere)];
  return `[${label} ${facts.filter(Boolean).join(separator)}]`;
}
