import { ConfigError, messageOf } from "../lib/errors.ts";

interface Files {
  readFile(path: string | URL): Promise<Uint8Array>;
}

interface FileGlobals {
  Deno?: Files & { cwd(): string };
  process?: { cwd?(): string; getBuiltinModule?(name: string): Files | undefined };
}

/** Why a file or folder could not be read, with the fix. */
export function whyUnreadable(error: unknown, path: string | URL): string {
  const { name, code } = error as { name?: string; code?: string };
  if (name === "NotCapable") return `Deno may not read it; run it with --allow-read=${path}`;
  if (code === "ENOENT") return "it does not exist";
  if (code === "EISDIR") return "it is a folder, not a file";
  if (code === "ENOTDIR") return "it is a file, not a folder";
  if (code === "EACCES") return "this user may not read it";
  return messageOf(error);
}

/** Reads a UTF-8 file on Deno or Node. It imports nothing, so that a bundle for a browser needs no shim. */
export async function readTextFile(path: string | URL): Promise<string> {
  const fail = (why: string, cause?: unknown): never => {
    throw new ConfigError("FILE_UNREADABLE", `Cannot read ${JSON.stringify(String(path))}: ${why}`, { cause });
  };
  const runtime = globalThis as FileGlobals;
  const files = runtime.Deno ?? runtime.process?.getBuiltinModule?.("node:fs/promises");
  if (!files) return fail("only Deno and Node 20.16 or later can read files; pass a URL or a parsed object");
  const bytes = await files.readFile(path).catch((error) => fail(whyUnreadable(error, path), error));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return fail("it is not UTF-8; save it as UTF-8");
  }
}

/** The absolute path of the folder that holds a file. */
export function folderOf(file: string | URL): string {
  // A `file:` URL has a slash before a Windows drive letter.
  const path = typeof file === "string" ? file : decodeURIComponent(file.pathname).replace(/^\/(?=\w:)/, "");
  const runtime = globalThis as FileGlobals;
  const absolute = /^(\w:)?[\\/]/.test(path) ? path : `${(runtime.Deno ?? runtime.process)?.cwd?.()}/${path}`;
  // Each piece but a drive letter starts with its separator. The last is the file's name.
  const pieces: string[] = [];
  for (const piece of absolute.split(/(?=[\\/])/).slice(0, -1)) {
    if (piece.slice(1) === "..") pieces.pop();
    else if (piece.slice(1) !== ".") pieces.push(piece);
  }
  return pieces.join("") || "/";
}
