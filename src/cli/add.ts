import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { parseDocument } from "../config/jsonc.ts";
import { messageOf } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { readTextFile } from "../platform/file.ts";
import { insertAgent } from "./add/insert.ts";
import { isUrl, onlyPositional, parseUrl } from "./arguments.ts";
import { isCard } from "./card/faults.ts";
import { printEntry } from "./check.ts";
import { examine } from "./check/examine.ts";
import { DEFAULT_CONFIG, entryKey, headersOf, isWrittenSecret, readConfig, withAgentKeys } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { CommandError, UsageError } from "./errors.ts";

const BYTE_ORDER_MARK = "\uFEFF";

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

/** Replaces a file in one step, so that a full disk cannot leave half of it. Its mode, and any link to it, are kept. */
function replaceFile(path: string, text: string): void {
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true });
    return writeFileSync(path, text);
  }
  const real = realpathSync(path);
  accessSync(real, constants.W_OK);
  const mark = readFileSync(real, "utf8").startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const draft = `${real}.${crypto.randomUUID()}`;
  try {
    writeFileSync(draft, mark + text, { mode: 0o600, flag: "wx" });
    chmodSync(draft, statSync(real).mode);
    renameSync(draft, real);
  } finally {
    rmSync(draft, { force: true });
  }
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
  try {
    replaceFile(cli.path(path), insertAgent(config.text, key, { card: url, prefix, headers }));
  } catch (error) {
    throw new CommandError(`Cannot write ${JSON.stringify(path)}: ${messageOf(error)}`);
  }
  for (const [name, value] of [...Object.entries(headers ?? {}), ...parseUrl(url)?.searchParams ?? []]) {
    if (!isWrittenSecret(name, value)) continue;
    cli.stderr.warning(`The value of "${name}" is now written out in ${path}; to keep it out, write \${NAME} there`);
  }
  const chat = cli.command("chat", key, ...cli.has("config") ? ["--config", path] : []);
  cli.stdout.line(`Added ${JSON.stringify(key)} to ${path}. To talk to it, run:\n  ${chat}`);
  return 0;
}
