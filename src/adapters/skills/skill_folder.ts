import { open, readdir, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { quote } from "../../lib/quote.ts";
import { byCodePoint } from "../../config/keys.ts";
import type { SkillFiles } from "../../toolkit/skill.ts";

const MAX_BYTES = 256 * 1024;
/** How much of a file is read to tell whether to list it as text. */
const SAMPLE_BYTES = 1024;
const MAX_LISTED = 200;
const MAX_VISITED = 2000;

/** Hidden files, such as `.env`, hold secrets. The name `..` is refused by the same test. */
function isPrivate(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

/** The start of a file, if that is text. */
async function readStart(path: string, maxBytes: number): Promise<string | undefined> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(new Uint8Array(maxBytes), 0, maxBytes, 0);
    // `stream` tolerates a character that the limit cut in two.
    const stream = bytesRead === maxBytes;
    const text = new TextDecoder("utf-8", { fatal: true }).decode(buffer.subarray(0, bytesRead), { stream });
    return text.includes("\0") ? undefined : text;
  } finally {
    await file.close();
  }
}

/** The ordinary file that a path leads to, if that is inside the folder both as written and after every link. */
async function find(folder: string, path: string): Promise<{ realPath: string; size: number } | undefined> {
  const root = await realpath(folder);
  const isInside = (target: string): boolean => {
    const inner = relative(root, target);
    // A skill may lie in a project's own folder, beside the config and its keys.
    if (inner.toLowerCase() === "mcp.json") return false;
    return !isAbsolute(inner) && !inner.split(sep).some(isPrivate);
  };
  const written = resolve(root, path);
  if (!isInside(written)) return undefined;
  const realPath = await realpath(written);
  const info = isInside(realPath) ? await stat(realPath) : undefined;
  return info?.isFile() ? { realPath, size: info.size } : undefined;
}

async function read(folder: string, path: string, maxBytes = Infinity): Promise<string> {
  const refusal = (why: string): Error => new Error(`Cannot read ${quote(path)}: ${why}`);
  const found = await find(folder, path).catch(() => undefined);
  // One answer for what is missing and what is outside, so that it tells nothing about the rest of the disk.
  if (!found) throw refusal("the skill has no such file; load the skill to see its files");
  if (found.size > MAX_BYTES) throw refusal("it is larger than 256 KiB");
  const text = await readStart(found.realPath, Math.min(found.size + 1, maxBytes)).catch(() => undefined);
  if (text === undefined) throw refusal("it is not a readable UTF-8 text file");
  return text;
}

async function list(root: string): Promise<string[]> {
  const listed: string[] = [];
  // Nearer files come first. The loop also visits what is added meanwhile.
  const folders = [""];
  let visited = 0;
  for (const folder of folders) {
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
    for (const entry of entries.sort((a, b) => byCodePoint(a.name, b.name))) {
      visited++;
      if (visited > MAX_VISITED || listed.length === MAX_LISTED) return listed;
      const path = folder + entry.name;
      if (isPrivate(entry.name) || path.toLowerCase() === "skill.md") continue;
      if (entry.isDirectory()) folders.push(`${path}/`);
      else if (await read(root, path, SAMPLE_BYTES).then(() => true, () => false)) listed.push(path);
    }
  }
  return listed;
}

/** The text files in a skill's folder. A model chooses the paths, so nothing outside the folder is ever opened. */
export function skillFolder(folder: string): SkillFiles {
  const root = resolve(folder);
  return { list: () => list(root), read: (path) => read(root, path) };
}
