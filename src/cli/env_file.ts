import process from "node:process";
import { parseEnv } from "node:util";
import { ConfigError } from "../lib/errors.ts";
import { runtimeEnv } from "../platform/env.ts";
import { readTextFile } from "../platform/file.ts";

/** A comment, a blank line, or a variable with its quoted value (which may span lines) and the rest of its line. */
const ENTRY =
  /[^\S\n]*(?:#[^\n]*|(?:export[^\S\n]+)?([\w.-]+)[^\S\n]*=[^\S\n]*("[^"]*"|'[^']*'|`[^`]*`)?([^\n]*))?(?:\n|$)/y;

/** Why a value could be read in two ways. The reason never repeats the value, since it may be a secret. */
function ambiguity(quoted: string | undefined, rest: string): string | undefined {
  if (quoted) {
    return /^\s*(#|$)/.test(rest) ? undefined : "goes on after its closing quote; use the other kind of quote";
  }
  if (/^["'`]/.test(rest)) return "has no closing quote";
  if (/^[“”‘’„]/.test(rest)) return 'is in curly quotes; use straight ones (")';
  return /^[^#]*[^\s#]#/.test(rest) ? 'has a "#", which would start a comment; put the value in quotes' : undefined;
}

/** Checks each entry, then gives it alone to `parseEnv`, which would skip a bad line or run it into the next. */
function parse(text: string, path: string): [string, string][] {
  const variables: [string, string][] = [];
  ENTRY.lastIndex = 0;
  for (let start = 0; start < text.length; start = ENTRY.lastIndex) {
    const fail = (why: string): never => {
      const line = text.slice(0, start).split("\n").length;
      throw new ConfigError("ENV_FILE_INVALID", `Cannot read ${JSON.stringify(path)} at line ${line}: ${why}`);
    };
    const [entry, name, quoted, rest] = ENTRY.exec(text) ?? fail("write each variable as NAME=value");
    if (entry.includes("\0")) fail("the file is not UTF-8; save it as UTF-8");
    if (!name) continue;
    const fault = ambiguity(quoted, rest);
    if (fault) fail(`the value of "${name}" ${fault}`);
    const { value = "" } = parseEnv(`value=${quoted ?? rest.trim()}`) as { value?: string };
    variables.push([name, value]);
  }
  return variables;
}

/** The names that `loadEnvFiles` has set. */
export const loadedVariables: Set<string> = new Set();

/** Sets the variables that are not set yet. Of two that have one name, the later wins. */
export async function loadEnvFiles(paths: string[]): Promise<void> {
  const variables = new Map<string, string>();
  for (const path of paths) {
    const text = (await readTextFile(path)).replace(/\r\n?/g, "\n");
    for (const [name, value] of parse(text, path)) variables.set(name, value);
  }
  for (const [name, value] of variables) {
    if (runtimeEnv(name) !== undefined) continue;
    process.env[name] = value;
    loadedVariables.add(name);
  }
}
