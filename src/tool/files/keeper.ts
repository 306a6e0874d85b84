// A toolkit's files: one bounded cache of their bytes, and each call's view of those that its conversation has.
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { LruMap } from "../../lib/lru_map.ts";
import { quote } from "../../lib/quote.ts";
import { byteCount, partOfFile, textOfFile, withRaw } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import type { HostedContext } from "../hosted.ts";
import type { Conversation, Tool } from "../tool.ts";
import { addRecord, digestOf, type FileRecord, plainName, recordsIn } from "./records.ts";
import { FILE_LIMITS, type FileShelf, type FileSource, MAX_SHOWN_BYTES } from "../show_file.ts";

/** A file's content. A result that was cut short is a part with `text`. */
export interface KeptFile extends Pick<FileSource, "redact"> {
  part: Part;
}

export interface FileKeeper {
  /** `limits.outputChars`. */
  outputChars: number;
  cache: LruMap<KeptFile>;
  /** Puts a tool behind the toolkit's middleware. */
  wrap(tool: Tool): Tool;
  /** Reads a file from the task that made it. Gives nothing if the task no longer has it. */
  reread?(record: FileRecord, ctx: HostedContext): Promise<KeptFile | undefined>;
}

/** Where a toolkit has its keeper. A spread of the toolkit takes it along. */
export const KEEPER = Symbol("files");

/** What an entry of the cache takes beside its content. */
const ENTRY_BYTES = 500;
const MAX_LISTED_NAMES = 20;

export function fileKeeper({ outputChars, fileCacheBytes } = FILE_LIMITS): FileKeeper {
  const weigh = ({ part: { raw, url, text = "" } }: KeptFile): number =>
    ENTRY_BYTES + (raw?.length ?? 2 * (url ?? text).length);
  return { outputChars, cache: new LruMap(fileCacheBytes, weigh), wrap: (tool) => tool };
}

/** A toolkit's keeper, or a new one for anything that only looks like a toolkit. */
export function keeperOf(toolkit: object | undefined): FileKeeper {
  return (toolkit as { [KEEPER]?: FileKeeper } | undefined)?.[KEEPER] ?? fileKeeper();
}

/** Every call of a run is given the same uploads, which are read once. */
const uploads = new WeakMap<File | Part, { part: Part; digest: string }>();

async function readUpload(file: File | Part): Promise<{ part: Part; digest: string }> {
  const known = uploads.get(file);
  if (known) return known;
  const part = file instanceof Blob ? await partOfFile(file) : withRaw(file);
  const upload = { part, digest: digestOf(part) };
  uploads.set(file, upload);
  return upload;
}

function isLongText(part: Part): boolean {
  if (part.text !== undefined) return true;
  return byteCount(part.raw ?? "") > MAX_SHOWN_BYTES && textOfFile(part, 1000)?.text !== undefined;
}

export class Shelf implements FileShelf {
  /** The names of the files that the call has returned. */
  readonly added = new Set<string>();
  readonly #keeper: FileKeeper;
  readonly #ctx: HostedContext;
  readonly #scopes: Conversation[];
  /** Whether any later call can find what this one adds. */
  readonly #isLinked: boolean;
  /** The call's own uploads, by their records' ids, which it has whatever the cache holds. */
  readonly #uploads = new Map<string, KeptFile>();
  /** Their records, by the names that they came with. */
  readonly #byOwnName = new Map<string, FileRecord>();

  constructor(keeper: FileKeeper, ctx: HostedContext) {
    const scopes = [ctx.fileScope, ctx.conversation].filter((scope) => !!scope);
    this.#keeper = keeper;
    this.#ctx = ctx;
    this.#isLinked = scopes.length > 0;
    this.#scopes = this.#isLinked ? scopes : [{}];
  }

  /**
   * Takes in the user's files, and gives them under their names. Unless a model is about to be told those, an upload
   * takes its own name from any earlier file, since that name is all that its sender knows it by.
   */
  async addUploads(files: readonly (File | Part)[], { willBeShown = false } = {}): Promise<Part[]> {
    if (!Array.isArray(files) || files.some((file) => Object(file) !== file)) {
      throw new CallcardError("INVALID_OPTION", '"files" must be a list of File objects');
    }
    const takesName = willBeShown ? undefined : ({ id }: FileRecord): boolean => !this.#uploads.has(id);
    return (await Promise.all(files.map(readUpload))).map(({ part, digest }) => {
      const record = this.#keep({ part }, { digest }, takesName);
      const ownName = record.original ?? record.name;
      this.#uploads.set(record.id, { part });
      if (ownName && !this.#byOwnName.has(ownName)) this.#byOwnName.set(ownName, record);
      return { ...part, filename: record.name };
    });
  }

  add(part: Part, { agent, taskId, redact }: FileSource = {}): string {
    const { name } = this.#keep({ part, redact }, {
      digest: digestOf(part),
      ...taskId && { taskId, ...agent && { agent } },
    });
    this.added.add(name);
    return name;
  }

  async find(name: string): Promise<Part> {
    const { part: { raw, url, text, mediaType } } = await this.read(name);
    const content = text === undefined ? { raw, url } : await partOfFile(new Blob([text]));
    return { ...content, filename: plainName(name), mediaType };
  }

  /** The content of the file of this name: from the cache, or else from the task that made it. */
  async read(name: string): Promise<KeptFile> {
    const record = this.#recordOf(name);
    const { cache, reread } = this.#keeper;
    const unavailable = (why: string): CallcardError =>
      new CallcardError("FILE_UNAVAILABLE", `the file ${quote(name)} ${why}`);
    const cached = this.#uploads.get(record.id) ?? cache.get(this.#keyOf(record));
    if (cached) return cached;
    const stored = record.sentTo ? await this.#ctx.served?.filesSentTo(record.sentTo) : undefined;
    const part = stored?.map(withRaw).find((part) => digestOf(part) === record.digest);
    if (part) return { part };
    if (!record.taskId) throw unavailable("is no longer kept; ask the user for it, or whether to make it again");
    // It was a long result, which only its tool can put together.
    if (!record.agent) {
      throw unavailable(`is no longer kept; call its tool with waitFor: ${record.taskId}, and try again`);
    }
    const file = await reread?.(record, this.#ctx).catch((error) => {
      // A served skill asks its caller to sign in again on the second.
      if (["ABORTED", "CALLER_TOKEN_MISSING"].includes(error?.code)) throw error;
      throw unavailable(`could not be read from the task that made it (${messageOf(error)})`);
    });
    if (!file) throw unavailable("is no longer in the task that made it; have it made again");
    cache.set(this.#keyOf(record), file);
    return file;
  }

  #recordOf(given: string): FileRecord {
    const all = recordsIn(this.#scopes[0]);
    const wanted = plainName(given);
    // A run tells its model which name each upload was given. Code knows only their own.
    const upload = this.#ctx.callId === undefined && this.#byOwnName.get(wanted);
    if (upload) return upload;
    const [record, ...others] = all.filter(({ name }) => name === wanted);
    // Two requests that ran at once may each have given the name away.
    if (others.some(({ digest }) => digest !== record.digest)) {
      throw new CallcardError("UNKNOWN_FILE", `two files are named ${quote(given)}; have one made under another name`);
    }
    if (record) return record;
    const names = all.slice(-MAX_LISTED_NAMES).map(({ name }) => quote(name)).join(", ");
    const known = names ? `use one of ${names}` : this.#isLinked ? "it has none" : 'the call has no "conversation"';
    throw new CallcardError("UNKNOWN_FILE", `this conversation has no file named ${quote(given)}; ${known}`);
  }

  #keep(
    file: KeptFile,
    facts: Omit<FileRecord, "name" | "id">,
    takesName?: (holder: FileRecord) => boolean,
  ): FileRecord {
    if (this.#ctx.served) facts.sentTo = this.#ctx.served.taskId;
    if (isLongText(file.part)) facts.isLong = true;
    const record = addRecord(this.#scopes, file.part, facts, takesName);
    if (this.#isLinked) this.#keeper.cache.set(this.#keyOf(record), file);
    return record;
  }

  /** Another caller with a copy of the conversation gets only what the agent will show to them. */
  #keyOf({ id }: FileRecord): string {
    return `${id} ${this.#ctx.caller?.id ?? ""}`;
  }
}
