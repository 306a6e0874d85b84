// `add`. It edits by insertions alone: jsonc-parser's own `modify` reformats the neighbouring lines, and moves a comment
// at the end of the last line onto the new key.
import { existsSync } from "node:fs";
import { createScanner, type Node, parseTree } from "jsonc-parser";
import { parseDocument } from "../config/jsonc.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { readTextFile } from "../platform/file.ts";
import { findLock, lockBeside } from "../toolkit/lock/load_lock.ts";
import { CommandError, isUrl, onlyPositional, parseUrl, UsageError } from "./arguments.ts";
import { isCard } from "./card_faults.ts";
import { examine, printEntry } from "./check.ts";
import { DEFAULT_CONFIG, entryKey, headersOf, isWrittenSecret, readConfig, withAgentKeys } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { renewLock } from "./lock/renew.ts";
import { replaceFile } from "./replace_file.ts";

/** The spaces or tabs before an offset, if nothing else is before it on its line. */
function indentAt(text: string, offset: number): string | undefined {
  const lineStart = Math.max(text.lastIndexOf("\n", offset - 1), text.lastIndexOf("\r", offset - 1)) + 1;
  const before = text.slice(lineStart, offset);
  return lineStart > 0 && /^[ \t]*$/.test(before) ? before : undefined;
}

function isCommaNext(text: string, offset: number): boolean {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === ",";
}

/** Makes `key` the last of `holder`, an object that is `depth` levels into the file. `unit` is one level's indent. */
function append(text: string, holder: Node, depth: number, unit: string, key: string, value: JsonObject): string {
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const close = holder.offset + holder.length - 1;
  const last = holder.children?.at(-1);
  const lastEnd = last ? last.offset + last.length : holder.offset + 1;
  const hasComma = isCommaNext(text, lastEnd);
  const head = text.slice(0, lastEnd) + (last && !hasComma ? "," : "");
  const between = text.slice(lastEnd, close);
  const lines = `${JSON.stringify(key)}: ${JSON.stringify(value, null, unit)}${hasComma ? "," : ""}`.split("\n");

  const closeIndent = indentAt(text, close);
  if (last && closeIndent === undefined) {
    // The object ends on a line with other things, so the new key joins that line.
    const comments = between.trimEnd();
    const inline = lines.map((line) => line.trim()).join(" ");
    return `${head}${comments} ${inline}${between.slice(comments.length)}${text.slice(close)}`;
  }
  const outer = closeIndent ?? unit.repeat(depth);
  const indent = (last && indentAt(text, last.offset)) ?? outer + unit;
  const block = lines.map((line) => indent + line + newline).join("");
  const kept = closeIndent === undefined
    ? between.trimEnd() + newline
    : between.slice(0, between.length - outer.length);
  return head + kept + block + outer + text.slice(close);
}

/** The text of a config with one more agent. The text is an object, and so is its "agents" if it has that key. */
export function insertAgent(text: string, key: string, entry: JsonObject): string {
  const root = parseTree(text, [], { allowTrailingComma: true })!;
  const [first] = root.children ?? [];
  const unit = (first && indentAt(text, first.offset)) || "  ";
  // Of two keys with one name, the later counts.
  const agents = root.children?.findLast(({ children }) => children?.[0].value === "agents")?.children?.[1];
  return agents ? append(text, agents, 1, unit, key, entry) : append(text, root, 0, unit, "agents", { [key]: entry });
}

/** A config's text, without a byte order mark, and its agents. A file that is missing or blank has none. */
async function readEditable(cli: Cli, path: string): Promise<{ text: string; agents: JsonObject }> {
  const text = existsSync(cli.path(path)) ? await readTextFile(cli.path(path)) : "";
  if (!text.trim()) return { text: "{}\n", agents: {} };
  const { root, root: { agents = {} } } = parseDocument(text, JSON.stringify(path));
  if (isObject(agents) && !isCard(root)) return { text, agents };
  const why = isCard(root)
    ? "it is an agent's card, not a config"
    : 'its "agents" must be an object, as in "agents": {}';
  throw new CommandError(`Cannot add to ${JSON.stringify(path)}: ${why}`);
}

function keyOfCard(agents: JsonObject, url: string): string | undefined {
  const plain = (card: unknown): unknown => typeof card === "string" ? card.replace(/\/$/, "") : card;
  return Object.entries(agents).find(([, entry]) => isObject(entry) && plain(entry.card) === plain(url))?.[0];
}

export async function run(cli: Cli): Promise<number> {
  const url = onlyPositional(cli);
  if (!url || !isUrl(url)) throw new UsageError("Give the agent's URL, which starts with http:// or https://");
  const path = cli.get("config") ?? DEFAULT_CONFIG;
  if (isUrl(path)) throw new UsageError("--config is the file to add the agent to, not a URL");
  const { agents } = await readEditable(cli, path);
  const listedAs = keyOfCard(agents, url);
  if (listedAs !== undefined && !cli.has("name")) {
    const fix = "edit that entry, or add a second with --name KEY";
    throw new CommandError(`That agent is already in ${path} as ${JSON.stringify(listedAs)}; ${fix}`);
  }

  // A lock that cannot be read is found before anything is changed.
  const lockPath = lockBeside(cli.path(path));
  await findLock(lockPath);

  const signal = interruption(cli);
  const alone = await readConfig(cli, url);
  let report = await examine(cli, alone, signal);
  const [{ card, id }] = report.entries;
  const cardKey = card ? entryKey(card.name) : id;
  const key = cli.get("name") ?? cardKey;
  // Two entries with one name on their cards would both have their tools renamed.
  const prefix = key !== cardKey && (listedAs !== undefined || Object.hasOwn(agents, cardKey)) ? key : undefined;
  if (prefix && report.ok) report = await examine(cli, withAgentKeys(alone, { prefix }), signal);
  printEntry(cli, { ...report.entries[0], id: key }, path);
  if (!report.ok) throw new CommandError(`The agent cannot work, so ${path} was not changed`);

  // Read again, since the file may have been edited during the check.
  const config = await readEditable(cli, path);
  if (Object.hasOwn(config.agents, key)) {
    const fix = "choose another key with --name KEY";
    throw new CommandError(`There is already an agent ${JSON.stringify(key)} in ${path}; ${fix}`);
  }
  const headers = headersOf(cli);
  replaceFile(cli.path(path), insertAgent(config.text, key, { card: url, prefix, headers }), path);
  for (const [name, value] of [...Object.entries(headers ?? {}), ...parseUrl(url)?.searchParams ?? []]) {
    if (!isWrittenSecret(name, value)) continue;
    cli.stderr.warning(`The value of "${name}" is now written out in ${path}; to keep it out, write \${NAME} there`);
  }
  if (report.entries[0].listsInnerTools) {
    cli.stderr.hint(
      'Its card lists its inner tools as skills, and each runs the same agent; add "tools": "one" to its entry',
    );
  }
  const old = await findLock(lockPath);
  if (old) await renewLock(cli, { ...await readConfig(cli, path, key), lockPath }, { old, signal });
  const chat = cli.command("chat", key, ...cli.has("config") ? ["--config", path] : []);
  cli.stdout.line(`Added ${JSON.stringify(key)} to ${path}. To talk to it, run:\n  ${chat}`);
  return 0;
}
