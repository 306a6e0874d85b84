// The files that go to an agent, and those that come back.
import { Buffer } from "node:buffer";
import { createReadStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { addAbortSignal, type Readable } from "node:stream";
import mime from "mime";
import { messageOf } from "../../lib/errors.ts";
import { extensionOf } from "../../lib/file_extension.ts";
import { whyUnreadable } from "../../platform/file.ts";
import type { Part } from "../../protocol/message.ts";
import { CommandError, isUrl, parseUrl } from "../arguments.ts";
import type { Cli } from "../context.ts";
import { hasSystemCode } from "../io.ts";

const MAX_BYTES = 32 * 2 ** 20;
/** With up to four bytes a character and a number after it, a name stays under the usual limit of 255 bytes. */
const MAX_STEM = 50;
const MAX_EXTENSION = 10;

/** Where `mime` is out of date or misleading. It takes TypeScript for video and Rust for XML, so those get no type. */
const TYPES = new Map<string, string | undefined>([
  [".yaml", "application/yaml"],
  [".yml", "application/yaml"],
  [".ts", undefined],
  [".mts", undefined],
  [".rs", undefined],
]);

export function mediaTypeOf(name: string): string | undefined {
  const extension = extname(name).toLowerCase();
  if (TYPES.has(extension)) return TYPES.get(extension);
  return mime.getType(extension) ?? undefined;
}

function unreadable(name: string, why: string): CommandError {
  return new CommandError(`Cannot read ${name}: ${why}`);
}

/** Stops at the limit, since a pipe or a device may have no end. */
async function readBytes(stream: Readable, name: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BYTES) throw unreadable(name, "it is larger than 32 MiB; give --file its URL");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readFile(cli: Cli, path: string): Promise<Buffer> {
  const name = JSON.stringify(path);
  try {
    return await readBytes(createReadStream(cli.path(path)), name);
  } catch (error) {
    throw error instanceof CommandError ? error : unreadable(name, whyUnreadable(error, path));
  }
}

function decode(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(name, "it is not UTF-8; save it as UTF-8, or attach it with --file");
  }
}

export async function readStandardInput(cli: Cli, signal?: AbortSignal): Promise<string> {
  if (cli.io.inputIsTerminal) cli.stderr.line("Type the input, and end it with Ctrl-D", "dim");
  if (signal) addAbortSignal(signal, cli.io.stdin());
  try {
    return decode(await readBytes(cli.io.stdin(), "standard input"), "standard input");
  } catch (error) {
    // The stream reports an abort with an error of its own, not with the signal's reason.
    signal?.throwIfAborted();
    throw error;
  }
}

export async function readText(cli: Cli, path: string): Promise<string> {
  return decode(await readFile(cli, path), JSON.stringify(path));
}

/** A URL is passed on for the agent to fetch. */
export async function readAttachment(cli: Cli, source: string): Promise<Part> {
  if (isUrl(source)) {
    const filename = basename(parseUrl(source)?.pathname ?? "");
    return { url: source, filename, mediaType: mediaTypeOf(filename) };
  }
  const raw = (await readFile(cli, source)).toString("base64");
  if (!raw) throw unreadable(JSON.stringify(source), "it is empty");
  return { raw, filename: basename(source), mediaType: mediaTypeOf(source) ?? "application/octet-stream" };
}

/** A plain name on any system: no folder, not hidden, not like an option, and not one of Windows's devices. */
function safeName({ filename = "", mediaType }: Part): [stem: string, extension: string] {
  const last = filename.slice(-1000).split(/[\\/]/).findLast(Boolean) ?? "";
  const name = last.replace(/[^\p{L}\p{M}\p{N} ._+,()-]/gu, "_").replace(/^[ .-]+|[ .]+$/g, "");
  if (!name) return ["file", extensionOf(mediaType)];
  const extension = extname(name).length > MAX_EXTENSION ? "" : extname(name);
  const stem = [...name.slice(0, name.length - extension.length)].slice(0, MAX_STEM).join("");
  const isDevice = /^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)/i.test(stem);
  return [isDevice ? `_${stem}` : stem, extension];
}

/** Saves a file's content in the folder of `--out`, and gives its path. */
export type OutFolder = (part: Part) => Promise<string>;

/** Makes the folder, so that a mistake in its path shows before the agent has done any work. */
export async function openOutFolder(cli: Cli): Promise<OutFolder | undefined> {
  const folder = cli.get("out");
  if (folder === undefined) return undefined;
  await mkdir(cli.path(folder), { recursive: true }).catch((error) => {
    const why = hasSystemCode(error, "EEXIST") ? "it is a file, not a folder" : messageOf(error);
    throw new CommandError(`Cannot save files in ${JSON.stringify(folder)}: ${why}`);
  });
  const triesByName = new Map<string, number>();
  return async (part) => {
    const [stem, extension] = safeName(part);
    while (true) {
      const tries = (triesByName.get(stem + extension) ?? 0) + 1;
      triesByName.set(stem + extension, tries);
      const path = join(folder, `${stem}${tries > 1 ? `-${tries}` : ""}${extension}`);
      try {
        // This fails on anything that is there, so it neither replaces a file nor follows a link.
        await writeFile(cli.path(path), Buffer.from(part.raw ?? "", "base64"), { flag: "wx" });
        return path;
      } catch (error) {
        if (hasSystemCode(error, "EEXIST")) continue;
        throw new CommandError(`Cannot save ${JSON.stringify(stem + extension)}: ${messageOf(error)}`);
      }
    }
  };
}
