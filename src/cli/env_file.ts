import { readTextFile } from "../platform/file.ts";
import { CommandError } from "./arguments.ts";
import type { Cli } from "./context.ts";

/** A comment, a blank line, or a variable with its quoted value (which may span lines) and the rest of its line. */
const ENTRY =
  /[^\S\n]*(?:#[^\n]*|(?:export[^\S\n]+)?([\w.-]+)[^\S\n]*=[^\S\n]*("[^"]*"|'[^']*'|`[^`]*`)?([^\n]*))?(?:\n|$)/y;

/** A value that starts with a drive, a share, a dot or a variable, and then a backslash. */
const WINDOWS_PATH = /^(?:[A-Za-z]:|\\|\.\.?|~|%\w+%)\\/;
/** Signs that `\n` may be no line break: another backslash, or a file's extension. */
const LIKE_A_PATH = /\\[^nr]|\\n\S*\.[A-Za-z]\w{0,4}$/;
const PATH_NAME = /(PATH|DIR|FOLDER|FILE|HOME|ROOT)S?$/i;

/** Whether a quoted value has `\n` for a line break, as a key in PEM does. A Windows path is read as it was typed. */
function hasLineBreaks(quoted: string): boolean {
  return quoted.startsWith('"') && quoted.includes("\\n") && !WINDOWS_PATH.test(quoted.slice(1));
}

function valueOf(quoted: string | undefined, rest: string): string {
  if (!quoted) return rest.replace(/#.*/, "").trim();
  return (hasLineBreaks(quoted) ? quoted.replaceAll("\\n", "\n") : quoted).slice(1, -1);
}

/** Why a value could be read in two ways. The reason never repeats the value, since it may be a secret. */
function ambiguity(name: string, quoted: string | undefined, rest: string): string | undefined {
  if (quoted && hasLineBreaks(quoted) && (PATH_NAME.test(name) || LIKE_A_PATH.test(quoted.slice(1, -1)))) {
    return 'has "\\n", which in double quotes is a line break; put a path in single quotes, or break the line there';
  }
  if (quoted) {
    return /^\s*(#|$)/.test(rest) ? undefined : "goes on after its closing quote; use the other kind of quote";
  }
  if (/^["'`]/.test(rest)) return "has no closing quote";
  if (/^[“”‘’„]/.test(rest)) return 'is in curly quotes; use straight ones (")';
  return /^[^#]*[^\s#]#/.test(rest) ? 'has a "#", which would start a comment; put the value in quotes' : undefined;
}

/** Node's `parseEnv` would skip a bad line or run it into the next, and break a Windows path at `\n`. */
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
    const fault = ambiguity(name, quoted, rest);
    if (fault) fail(`the value of "${name}" ${fault}`);
    variables.push([name, valueOf(quoted, rest)]);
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
