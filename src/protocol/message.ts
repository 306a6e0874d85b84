import type { JsonObject } from "../lib/json.ts";

/** One piece of content. Exactly one of `text`, `data`, `raw` and `url` is set. */
export interface Part {
  /** Plain text. */
  text?: string;
  /** Any JSON value. */
  data?: unknown;
  /** A file's bytes, in base64. */
  raw?: string;
  /** Where a file can be fetched. */
  url?: string;
  /** The file's name, as its sender gave it: not safe to use as a path. */
  filename?: string;
  /** The content's media type. */
  mediaType?: string;
  /** Free-form extra data. */
  metadata?: JsonObject;
}

/** One thing said by the caller or the agent. */
export interface Message {
  /** Made by the sender. Empty where the peer gave none. */
  messageId: string;
  /** Who said it. */
  role: "user" | "agent";
  /** The content. */
  parts: Part[];
  /** The conversation that it belongs to. */
  contextId?: string;
  /** The task that it belongs to or answers. */
  taskId?: string;
  /** Other tasks that it refers to. */
  referenceTaskIds?: string[];
  /** The URIs of the extensions that contributed to it. */
  extensions?: string[];
  /** Free-form extra data. `skillId` names the skill to run. */
  metadata?: JsonObject;
}

/** Picks the parts whose text must never be joined with that of other parts, such as an agent's thoughts. */
export type KeepApart = (part: Part) => boolean;

/** The text parts, joined with nothing: they may be the chunks of one streamed text. */
export function joinText(parts: readonly Part[] | undefined): string {
  let text = "";
  for (const part of parts ?? []) text += part.text ?? "";
  return text;
}

/** The parts with each run of text as one. */
export function runs(parts: readonly Part[], keepApart?: KeepApart): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined[joined.length - 1];
    const isSameKind = last && keepApart?.(last) === keepApart?.(part);
    if (isSameKind && last.text !== undefined && part.text !== undefined) last.text += part.text;
    else joined.push({ ...part });
  }
  return joined;
}
