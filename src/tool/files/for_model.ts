// What a model is given beyond a result's `output`: at most `limits.outputChars` of it, and a tool to read the rest.
import { CallcardError } from "../../lib/errors.ts";
import { type JsonObject, textOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { textOfFile } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import { failureOf } from "../failure.ts";
import type { HostedContext } from "../hosted.ts";
import { saverOf } from "../saving.ts";
import type { Tool, ToolResult } from "../tool.ts";
import { type FileKeeper, Shelf } from "./keeper.ts";
import { plainName, recordsIn } from "./records.ts";
import { showFile } from "../show_file.ts";

export const READER = "callcard_read_file";
/** Of a text that is cut, the share that comes from its end, where a log has its error and a task its question. */
const END_SHARE = 0.2;

/** The position itself, or the one before if it would split a surrogate pair. */
function boundary(text: string, at: number): number {
  return /[\udc00-\udfff]/.test(text[at] ?? "") ? at - 1 : at;
}

/** Says what is missing and how to read it, in as many words as leave half of `max` for the text. */
function noteFor(max: number, length: number, filename?: string): (missing: number, offset: number) => string {
  const name = filename && quote(filename);
  const how = (offset: number): string => `; to read them, call ${READER} with filename: ${name} and offset: ${offset}`;
  const notes: ReturnType<typeof noteFor>[] = [
    (missing, offset) => `\n[${missing} of ${length} characters left out${name ? how(offset) : ""}]\n`,
    (missing, offset) => `\n[${missing} left out${name ? `: read ${name} from ${offset}` : ""}]\n`,
    (missing) => `[+${missing}]`,
  ];
  return notes.find((note) => note(length, length).length <= max / 2) ?? (() => "");
}

/** At most `max` characters of a text from `offset` on. If some are left out, `endShare` of those given are its last. */
export function cutText(text: string, max: number, filename?: string, offset = 0, endShare = END_SHARE): string {
  if (text.length - offset <= max) return text.slice(offset);
  const note = noteFor(max, text.length, filename);
  const room = max - note(text.length, text.length).length;
  const tail = text.slice(boundary(text, text.length - Math.floor(room * endShare)));
  const headEnd = boundary(text, offset + room - tail.length);
  return text.slice(offset, headEnd) + note(text.length - tail.length - headEnd, headEnd) + tail;
}

/** Keeps an output that is too long for a model as a file, if there is anywhere to keep it, and gives its name. */
export async function keepIfLong(
  { output, metadata }: ToolResult,
  keeper: FileKeeper,
  ctx: HostedContext,
): Promise<string | undefined> {
  if (output.length <= keeper.outputChars || !(ctx.conversation ?? ctx.fileScope)) return undefined;
  const save = saverOf(ctx);
  const filename = new Shelf(keeper, ctx).add({ text: output, filename: "output.txt", mediaType: "text/plain" }, {
    taskId: metadata?.taskId,
  });
  // If this fails, a later request is told that there is no such file.
  await save?.();
  return filename;
}

export async function outputForModel(result: ToolResult, keeper: FileKeeper, ctx: HostedContext): Promise<string> {
  return cutText(result.output, keeper.outputChars, await keepIfLong(result, keeper, ctx));
}

/** Puts the user's files in the conversation, and gives them under their names in it. */
export async function nameUploads(
  files: readonly (File | Part)[],
  keeper: FileKeeper,
  ctx: HostedContext,
): Promise<Part[]> {
  const save = saverOf(ctx);
  const parts = await new Shelf(keeper, ctx).addUploads(files, { willBeShown: true });
  await save?.();
  return parts;
}

/** A user's message, followed by what a model is told of `ctx.files`. */
export async function withUploads(prompt: string, keeper: FileKeeper, ctx: HostedContext): Promise<string> {
  if (!ctx.files) return prompt;
  const parts = await nameUploads(ctx.files, keeper, ctx);
  return [prompt, ...parts.map((part) => showFile(part))].filter(Boolean).join("\n");
}

/** Whether the conversation has a text that a model was not shown whole. */
export function hasLongText({ conversation, fileScope = conversation }: HostedContext): boolean {
  return !!fileScope && recordsIn(fileScope).some(({ isLong }) => isLong);
}

/** The tool with which a model reads on. A toolkit does not list it, but its middleware sees what it reads. */
export function readerTool(keeper: FileKeeper): Tool {
  /** A file is read page by page, and decoded once. */
  let last: { part: Part; text: string } | undefined;

  async function textNamed(filename: string, ctx: HostedContext): Promise<string> {
    const shelf = new Shelf(keeper, ctx);
    await shelf.addUploads(ctx.files ?? []);
    const { part, redact } = await shelf.read(filename);
    if (part === last?.part) return last.text;
    const { text, problem = "is not text, or is only a link" } = part.text === undefined
      ? textOfFile(part) ?? {}
      : { text: part.text };
    if (text === undefined) throw new CallcardError("INVALID_ARGUMENTS", `the file ${quote(filename)} ${problem}`);
    last = { part, text: redact?.(text) ?? text };
    return last.text;
  }

  async function read(filename: string, offset: number, ctx: HostedContext): Promise<string> {
    const text = await textNamed(filename, ctx);
    if (!Number.isInteger(offset) || offset < 0 || offset > text.length) {
      throw new CallcardError("INVALID_ARGUMENTS", `"offset" must be a whole number from 0 to ${text.length}`);
    }
    return offset === text.length ? "[End of file]" : cutText(text, keeper.outputChars, filename, offset, 0);
  }

  const reader = keeper.wrap({
    name: READER,
    description: "Reads a text file of this conversation by its name, or the part of a result that was left out",
    inputSchema: {
      type: "object",
      properties: {
        filename: { type: "string" },
        offset: { type: "integer", description: "How many characters to skip" },
      },
      required: ["filename"],
    },
    annotations: { readOnlyHint: true },
    source: "custom",
    execute: (args, ctx = {}) =>
      read(textOf(args?.filename) ?? "", Number(args?.offset ?? 0), ctx)
        .then((output) => ({ output, isError: false }), failureOf),
  });

  /** Names recur from one conversation to the next, so middleware that caches by arguments is also given the file's id. */
  function execute(args: JsonObject, ctx: HostedContext = {}): Promise<ToolResult> {
    const name = plainName(textOf(args?.filename));
    const record = recordsIn(ctx.fileScope ?? ctx.conversation ?? {}).find((record) => record.name === name);
    return reader.execute({ ...args, id: record?.id ?? crypto.randomUUID() }, ctx);
  }
  return { ...reader, execute };
}

/** For a host that fixes its tools before it is known whether the one that reads on will be needed. */
export function withReader(tools: Tool[], keeper: FileKeeper): Tool[] {
  return !tools.length || tools.some(({ name }) => name === READER) ? tools : [...tools, readerTool(keeper)];
}
