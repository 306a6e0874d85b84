// From a call's `files` to the parts that are sent.
import { isObject, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { readPart } from "../../protocol/dialects/read.ts";
import { isFile, partOfFile, withRaw } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { RemoteError } from "../errors.ts";

const BASE64 = /^[\w+/=\s-]*$/;
const FORMS = 'each of "files" needs the "filename" of a file in this conversation, a "url", or base64 as "raw"';

/** A model may make one up from a file's name, as `sandbox:/a.pdf`, or copy one that it was shown only the start of. */
function isAddress(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { host, protocol } = new URL(url);
  const { raw } = withRaw({ url });
  return raw === undefined ? !!host || protocol === "file:" || protocol === "urn:" : BASE64.test(raw);
}

/** Without a toolkit, nothing keeps what agents return, so only the call's own uploads have names. */
function findFile(name: string, { shelf, files = [] }: HostedContext): Promise<Part> {
  if (shelf) return shelf.find(name);
  const [file, another] = files.filter((file) => file.name === name);
  if (file && !another) return partOfFile(file);
  const fix = 'a returned file is passed on only by a toolkit, within a "conversation"';
  throw new RemoteError("UNKNOWN_FILE", `"ctx.files" has no one file named ${quote(name)}; ${fix}`);
}

async function readFile(file: unknown, ctx: HostedContext): Promise<Part | []> {
  if (file instanceof Blob) return await partOfFile(file);
  const fields = isObject(file)
    ? file
    : typeof file === "string" && !isAddress(file)
    ? { filename: file }
    : { url: file };
  const filled = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  if (!Object.keys(filled).length) return [];
  // A part's metadata says such things as who gave an answer, so no argument may set it.
  const { metadata: _dropped, ...part } = readPart(filled);
  const { raw, url, filename } = part;
  if (url ? isAddress(url) : raw && BASE64.test(raw)) return part;
  // Content under a key of the model's own making must not be swapped for a file of the same name.
  const isName = Object.keys(filled).every((key) => /^(filename|name|mediaType|mimeType)$/.test(key));
  if (filename && isName && !isFile(part)) return await findFile(filename, ctx);
  throw new RemoteError("INVALID_ARGUMENTS", url ? `${quote(url)} is not a URL; ${FORMS}` : FORMS);
}

/** Rejects unless every file can be had. An empty item is a model's filler, and a local model may write JSON text. */
export async function readFiles(given: unknown, ctx: HostedContext): Promise<Part[]> {
  const files = [typeof given === "string" && tryParse(given) || given || []].flat();
  const parts: (Part | [])[] = [];
  // In turn, so that a file which is named twice is fetched once.
  for (const file of files) parts.push(await readFile(file, ctx));
  return parts.flat();
}
