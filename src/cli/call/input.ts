import { Buffer } from "node:buffer";
import { createReadStream } from "node:fs";
import { basename } from "node:path";
import process from "node:process";
import { addAbortSignal, type Readable } from "node:stream";
import { ConfigError } from "../../lib/errors.ts";
import { whyUnreadable } from "../../platform/file.ts";
import type { Part } from "../../protocol/message.ts";
import { inputIsTerminal, stderr } from "../terminal.ts";
import { isUrl, parseUrl } from "../url.ts";
import { mediaTypeOf } from "./media_types.ts";

const MAX_BYTES = 32 * 2 ** 20;

function unreadable(name: string, why: string): ConfigError {
  return new ConfigError("FILE_UNREADABLE", `Cannot read ${name}: ${why}`);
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

async function readFile(path: string): Promise<Buffer> {
  const name = JSON.stringify(path);
  try {
    return await readBytes(createReadStream(path), name);
  } catch (error) {
    throw error instanceof ConfigError ? error : unreadable(name, whyUnreadable(error, path));
  }
}

function decode(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(name, "it is not UTF-8; save it as UTF-8, or attach it with --file");
  }
}

export async function readStandardInput(signal?: AbortSignal): Promise<string> {
  if (inputIsTerminal()) stderr.line("Type the input, and end it with Ctrl-D", "dim");
  if (signal) addAbortSignal(signal, process.stdin);
  try {
    return decode(await readBytes(process.stdin, "standard input"), "standard input");
  } catch (error) {
    // The stream reports an abort with an error of its own, not with the signal's reason.
    signal?.throwIfAborted();
    throw error;
  }
}

export async function readText(path: string): Promise<string> {
  return decode(await readFile(path), JSON.stringify(path));
}

/** A URL is passed on for the agent to fetch. */
export async function readAttachment(source: string): Promise<Part> {
  if (isUrl(source)) {
    const filename = basename(parseUrl(source)?.pathname ?? "");
    return { url: source, filename, mediaType: mediaTypeOf(filename) };
  }
  const raw = (await readFile(source)).toString("base64");
  if (!raw) throw unreadable(JSON.stringify(source), "it is empty");
  return { raw, filename: basename(source), mediaType: mediaTypeOf(source) ?? "application/octet-stream" };
}
