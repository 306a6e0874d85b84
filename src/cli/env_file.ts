import { parseEnv } from "node:util";
import { readTextFile } from "../platform/file.ts";
import { CommandError } from "./arguments.ts";
import type { Cli } from "./context.ts";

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
      throw new CommandError(`Cannot read ${JSON.stringify(path)} at line ${line}: ${why}`);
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

/** Sets the variables of `--env-file` that are not set yet. Of two that have one name, the later wins. */
export async function loadEnvFiles({ all, path, io, loadedVariables }: Cli): Promise<void> {
  for (const file of all("env-file")) {
    const text = (await readTextFile(path(file))).replace(/\r\n?/g, "\n");
    for (const [name, value] of parse(text, file)) {
      if (io.env(name) === undefined) loadedVariables.add(name);
      if (loadedVariables.has(name)) io.setEnv(name, value);
    }
  }
}
