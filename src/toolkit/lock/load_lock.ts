import { parseDocument } from "../../config/jsonc.ts";
import { messageOf } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import { folderOf, readTextFile } from "../../platform/file.ts";
import { damaged, type Lock, LOCK_FILE, readLock } from "./format.ts";

export function lockBeside(config: string | URL): string {
  return `${folderOf(config)}/${LOCK_FILE}`;
}

function parseLock(text: string, name: string): Lock {
  if (/^(<{7}|>{7}) /m.test(text)) throw damaged(name, "it has a merge conflict");
  if (!/^\s*[{/]/.test(text)) throw damaged(name, text.trim() ? "it is not a JSON object" : "it is empty");
  let document;
  try {
    document = parseDocument(text, "it");
  } catch (error) {
    throw damaged(name, messageOf(error).replace("Cannot read it ", ""));
  }
  const [[repeated] = []] = document.repeats.values();
  if (repeated !== undefined) throw damaged(name, `it has the key ${quote(repeated)} twice in one object`);
  return readLock(document.root, name);
}

/** Reads a lock that is given as a path or as its parsed JSON. */
export async function loadLock(source: string | URL | object): Promise<Lock> {
  if (typeof source !== "string" && !(source instanceof URL)) return readLock(source, 'the option "lock"');
  const location = String(source);
  if (/^\s*(\{|https?:|$)/i.test(location)) throw damaged('the option "lock"', "it must be a path or parsed JSON");
  return parseLock(await readTextFile(/^file:/i.test(location) ? new URL(location) : location), quote(location));
}

/** Reads a lock that need not exist. `onDenied` is told if Deno may not even look for it. */
export function findLock(path: string, onDenied?: (message: string) => void): Promise<Lock | undefined> {
  return loadLock(path).catch((error) => {
    if (onDenied && error.cause?.name === "NotCapable") onDenied(error.message);
    else if (error.cause?.code !== "ENOENT") throw error;
    return undefined;
  });
}
