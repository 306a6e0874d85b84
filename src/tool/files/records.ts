// What a conversation keeps of its files: their names, and where each came from. It never has their bytes or URLs.
import { isObject, listOf } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import { hash } from "../names.ts";
import type { Conversation } from "../tool.ts";

export interface FileRecord {
  name: string;
  /** The name that it came with, if it was given another. */
  original?: string;
  /** Its key in the cache. It is random, so only a conversation that has the record reaches the bytes. */
  id: string;
  /** Tells it from the other files of its task. */
  digest: string;
  /** The agent's key in the conversation, and the task that made it. */
  agent?: string;
  taskId?: string;
  /** In a served agent's conversation: the served task that it was sent or returned to. */
  sentTo?: string;
  /** Whether it is a text that a model was not shown whole. */
  isLong?: true;
}

const KEY = "callcard_files";
const MAX_FILES = 500;
const MAX_NAME_LENGTH = 200;

export function digestOf({ raw, url, text }: Part): string {
  const content = raw ?? url ?? text ?? "";
  return `${content.length}-${hash(content)}`;
}

/** A name that a model can write back as it was shown. It is empty for a nameless file. */
export function plainName(filename = ""): string {
  return filename.slice(-MAX_NAME_LENGTH).toWellFormed().normalize().replace(/\p{Cc}/gu, " ").trim();
}

function nameOfType(mediaType = ""): string {
  const subtype = /^\w+\/([a-z\d]{2,5})(?:[+;\s]|$)/i.exec(mediaType)?.[1].toLowerCase();
  return subtype ? `file.${subtype === "plain" ? "txt" : subtype}` : "file";
}

/** The caller may have stored or edited the conversation, so it is outside data. */
function isRecord(value: unknown): value is FileRecord {
  return isObject(value) && [value.name, value.id, value.digest].every((field) => typeof field === "string");
}

/** A conversation's records, oldest first. Each is replaced and never changed, since copies of the list share them. */
export function recordsIn(conversation: Conversation): FileRecord[] {
  return listOf(Object(conversation[KEY]).list).filter(isRecord);
}

/**
 * Records a file among those of `conversations[0]`, and writes the change to all of them. It has its own name unless
 * another file has had that, and one that is already recorded keeps its name. With `takesName`, it is the earlier file
 * that gets another, unless `takesName` refuses for that one.
 */
export function addRecord(
  conversations: Conversation[],
  part: Part,
  facts: Omit<FileRecord, "name" | "id">,
  takesName?: (holder: FileRecord) => boolean,
): FileRecord {
  function write(list: FileRecord[], count: number): void {
    for (const conversation of conversations) conversation[KEY] = Object.freeze({ count, list });
  }
  let all = recordsIn(conversations[0]);
  const everHad = Number(Object(conversations[0][KEY]).count) || 0;
  const original = plainName(part.filename);
  const known = all.find((record) => record.digest === facts.digest && (record.original ?? record.name) === original);
  if (known) {
    const record = { ...known, ...facts };
    // Every call of a run brings the same uploads, which is no change to save.
    if (JSON.stringify(record) === JSON.stringify(known)) return known;
    write(all.map((other) => other === known ? record : other), everHad);
    return record;
  }
  const count = everHad + 1;
  const wanted = original || nameOfType(part.mediaType);
  const holder = all.find(({ name }) => name === wanted);
  let name = wanted;
  if (original && takesName && (!holder || takesName(holder))) {
    all = all.map((other) => other === holder ? { ...holder, name: numbered(wanted, count, all) } : other);
  } else if (holder || count > MAX_FILES) {
    // A model may still remember the name of a file that has been forgotten here.
    name = numbered(wanted, count, all);
  }
  const record = { name, ...name !== original && { original }, id: crypto.randomUUID(), ...facts };
  write([...all.slice(1 - MAX_FILES), record], count);
  return record;
}

/** `report.pdf` as `report-2.pdf`, with the first number from `number` on that gives a free name. */
function numbered(name: string, number: number, records: FileRecord[]): string {
  const free = plainName(name.replace(/(\.\w{1,10})?$/, `-${number}$1`));
  return records.some((record) => record.name === free) ? numbered(name, number + 1, records) : free;
}
