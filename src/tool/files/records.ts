// What a conversation keeps of its files: their names, and where each came from. It never has their bytes or URLs.
import { isObject, type JsonObject, listOf } from "../../lib/json.ts";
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

/** The records of `conversations[0]`, with the changes written to all of them. */
export class FileRecords {
  readonly #conversations: Conversation[];

  constructor(conversations: Conversation[]) {
    this.#conversations = conversations;
  }

  get all(): FileRecord[] {
    return recordsIn(this.#conversations[0]);
  }

  /** How many files the conversation has ever had. */
  get #count(): number {
    return Number((Object(this.#conversations[0][KEY]) as JsonObject).count) || 0;
  }

  /**
   * Records a file, under its own name unless another file has had that. One that is already recorded keeps its name.
   * With `takesName`, it is the earlier file that gets another, unless `takesName` refuses for that one.
   */
  add(part: Part, facts: Omit<FileRecord, "name" | "id">, takesName?: (holder: FileRecord) => boolean): FileRecord {
    let { all } = this;
    const original = plainName(part.filename);
    const known = all.find((record) => record.digest === facts.digest && (record.original ?? record.name) === original);
    if (known) {
      const record = { ...known, ...facts };
      // Every call of a run brings the same uploads, which is no change to save.
      if (JSON.stringify(record) === JSON.stringify(known)) return known;
      this.#write(all.map((other) => other === known ? record : other), this.#count);
      return record;
    }
    const count = this.#count + 1;
    const wanted = original || nameOfType(part.mediaType);
    const holder = all.find(({ name }) => name === wanted);
    let name = wanted;
    if (original && takesName && (!holder || takesName(holder))) {
      const moved = holder && { ...holder, name: numbered(wanted, count, all) };
      all = all.map((other) => moved && other === holder ? moved : other);
    } // A model may still remember the name of a file that has been forgotten here.
    else if (holder || count > MAX_FILES) name = numbered(wanted, count, all);
    const record = { name, ...name !== original && { original }, id: crypto.randomUUID(), ...facts };
    this.#write([...all.slice(1 - MAX_FILES), record], count);
    return record;
  }

  #write(list: FileRecord[], count: number): void {
    for (const conversation of this.#conversations) conversation[KEY] = Object.freeze({ count, list });
  }
}

/** `report.pdf` as `report-2.pdf`, with the first number from `number` on that gives a free name. */
function numbered(name: string, number: number, records: FileRecord[]): string {
  const free = plainName(name.replace(/(\.\w{1,10})?$/, `-${number}$1`));
  return records.some((record) => record.name === free) ? numbered(name, number + 1, records) : free;
}
