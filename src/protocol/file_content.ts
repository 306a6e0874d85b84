// What is in a file part: its bytes, its text if it has any, and a line that describes it.
import type { Part } from "./message.ts";
import { textsOf } from "../lib/json.ts";
import { clip, quote } from "../lib/quote.ts";

const DATA_URL = /^data:([^,]*?)(;base64)?,/i;
const TEXT_TYPE = /^text\/|[/+-](json|jsonl|ndjson|xml|yaml|toml|csv|sql|javascript|sh)\s*(;|$)/i;
/** Labels that say nothing of the content. A browser on Windows gives a CSV file Excel's. */
const VAGUE_TYPE = /^(application\/(octet-stream|vnd\.ms-excel)\s*(;|$)|$)/i;
// deno-lint-ignore no-control-regex
const BINARY = /[\0-\b\x0e-\x19]/;
/** How many bytes `String.fromCharCode` is given at once, since each takes room on the stack. */
const CHUNK = 8192;

export function isFile(part: Part): boolean {
  return part.raw !== undefined || part.url !== undefined;
}

/** One character for each byte. A2A allows the URL-safe alphabet. Throws if it is not base64. */
export function binaryOf(base64: string): string {
  return atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
}

export function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const binary = binaryOf(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

export function base64Of(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += CHUNK) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK));
  }
  return btoa(binary);
}

/** A `File` or a `Blob` as a part. */
export async function partOfFile(file: Blob & { name?: string }): Promise<Part> {
  const raw = base64Of(new Uint8Array(await file.arrayBuffer()));
  return { raw, ...file.name && { filename: file.name }, ...file.type && { mediaType: file.type } };
}

/** A file in a `data:` URL as one with `raw`. Any other part is given back. */
export function withRaw(part: Part): Part {
  const { url = "", ...rest } = part;
  const [head, type, isBase64] = DATA_URL.exec(url) ?? [];
  if (!head) return part;
  // `unescape` gives a character for each byte, which `decodeURIComponent` refuses to do for what is not UTF-8.
  const body = unescape(encodeURI(url.slice(head.length).toWellFormed()).replaceAll("%25", "%"));
  return { ...rest, raw: isBase64 ? body : btoa(body), mediaType: part.mediaType ?? (type || "text/plain") };
}

/** What reading a file as text came to. `problem` goes after the file's name, in a sentence. */
export type FileText = { text: string; problem?: undefined } | { problem: string; text?: undefined };

/**
 * The text of a file that came as bytes or as a `data:` URL, or why a text file cannot be read. Gives nothing for a
 * link or a file of another kind. With `maxBytes`, only so much is read, and `text` is the start of the file.
 */
export function textOfFile(part: Part, maxBytes = Infinity): FileText | undefined {
  const { raw, mediaType = "", filename = "" } = withRaw(part);
  const isLabelled = TEXT_TYPE.test(mediaType);
  if (raw === undefined || !(isLabelled || VAGUE_TYPE.test(mediaType))) return undefined;
  const isMeantAsText = isLabelled || /\.(csv|tsv|txt)$/i.test(filename);
  let problem = "is not valid base64";
  try {
    const base64 = raw.replace(/\s/g, "");
    const start = base64.slice(0, Math.ceil(maxBytes / 3) * 4);
    const bytes = bytesOf(start);
    problem = 'is not UTF-8; save it as UTF-8, which Excel calls "CSV UTF-8"';
    const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
    const decoder = new TextDecoder(marked ?? /charset="?([\w-]+)/i.exec(mediaType)?.[1], { fatal: true });
    const text = decoder.decode(bytes, { stream: start.length < base64.length });
    if (!BINARY.test(text)) return { text };
  } catch {
    // `problem` names the step that failed.
  }
  return isMeantAsText ? { problem } : undefined;
}

/** The ways in which one reader's line differs from the usual one. */
export interface FileLineOptions {
  /** Writes `[file: a.pdf, …]`, with nothing quoted or shortened. */
  verbatim?: boolean;
  /** What to say of the file's size, in place of its URL or the count of its bytes. */
  size?: string;
}

export function byteCount(base64: string): number {
  return Math.floor(base64.replace(/==?$/, "").length * 3 / 4);
}

/** A file part as one line, such as `[File: "note.txt", text/plain, 10 bytes]`. A linked file shows its URL. */
export function describeFile({ raw = "", url, filename, mediaType }: Part, options: FileLineOptions = {}): string {
  const where = options.size ?? url ?? `${byteCount(raw)} bytes`;
  if (options.verbatim) return `[file: ${textsOf([filename, mediaType, where]).join(", ")}]`;
  // A data: URL is the whole file.
  const maxWhere = where.startsWith("data:") ? 40 : 2000;
  const facts = [filename && quote(filename), mediaType && clip(mediaType, 100), clip(where, maxWhere)];
  return `[File: ${textsOf(facts).join(", ")}]`;
}
