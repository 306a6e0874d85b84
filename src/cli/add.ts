import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { readEditable, saveWithAgent } from "./add/config_file.ts";
import { type CommandLine, onlyPositional, UsageError } from "./arguments.ts";
import { examine } from "./check/examine.ts";
import { printEntry } from "./check/print.ts";
import type { CheckReport } from "./check/report.ts";
import { type ConfigChoice, configForUrl, DEFAULT_CONFIG, loadChoice } from "./config.ts";
import { entryKey } from "./entry_key.ts";
import { isWrittenSecret } from "./headers.ts";
import { interruption } from "./interrupt.ts";
import { commandLine } from "./invocation.ts";
import { stderr, stdout } from "./terminal.ts";
import { isUrl, parseUrl } from "./url.ts";

function keyOfCard(agents: JsonObject, url: string): string | undefined {
  const plain = (card: unknown): unknown => typeof card === "string" ? card.replace(/\/$/, "") : card;
  return Object.entries(agents).find(([, entry]) => isObject(entry) && plain(entry.card) === plain(url))?.[0];
}

function warnOfSecrets(path: string, url: string, headers: Record<string, string> = {}): void {
  for (const [name, value] of [...Object.entries(headers), ...parseUrl(url)?.searchParams ?? []]) {
    if (!isWrittenSecret(name, value)) continue;
    stderr.warning(`The value of "${name}" is now written out in ${path}; to keep it out, write \${NAME} there`);
  }
}

async function check(choice: ConfigChoice, signal: AbortSignal): Promise<CheckReport> {
  const report = await examine(choice, await loadChoice(choice), signal, () => stderr.status("Checking…"));
  stderr.clearStatus();
  return report;
}

export async function run(args: CommandLine): Promise<number> {
  const url = onlyPositional(args);
  if (!url || !isUrl(url)) throw new UsageError("Give the agent's URL, which starts with http:// or https://");
  const path = args.get("config") ?? DEFAULT_CONFIG;
  if (isUrl(path)) throw new UsageError("--config is the file to add the agent to, not a URL");
  const { agents } = await readEditable(path);
  const listedAs = keyOfCard(agents, url);
  if (listedAs !== undefined && !args.has("name")) {
    const fix = "edit that entry, or add a second with --name KEY";
    throw new ConfigError("CONFIG_INVALID", `That agent is already in ${path} as ${JSON.stringify(listedAs)}; ${fix}`);
  }

  const signal = interruption();
  let report = await check(configForUrl(args, url), signal);
  const [{ card, id }] = report.entries;
  const cardKey = card ? entryKey(card.name) : id;
  const key = args.get("name") ?? cardKey;
  // Two entries with one name on their cards would both have their tools renamed.
  const prefix = key !== cardKey && (listedAs !== undefined || Object.hasOwn(agents, cardKey)) ? key : undefined;
  const choice = configForUrl(args, url, { prefix });
  if (prefix && report.ok) report = await check(choice, signal);
  printEntry({ ...report.entries[0], id: key }, path);
  if (!report.ok) throw new ConfigError("CONFIG_INVALID", `The agent cannot work, so ${path} was not changed`);

  // Read again, since the file may have been edited during the check.
  const config = await readEditable(path);
  if (Object.hasOwn(config.agents, key)) {
    const fix = "choose another key with --name KEY";
    throw new ConfigError("CONFIG_INVALID", `There is already an agent ${JSON.stringify(key)} in ${path}; ${fix}`);
  }
  saveWithAgent(path, config, key, { card: url, prefix, headers: choice.headers });
  warnOfSecrets(path, url, choice.headers);
  const chat = commandLine("chat", key, ...args.has("config") ? ["--config", path] : []);
  stdout.line(`Added ${JSON.stringify(key)} to ${path}. To talk to it, run:\n  ${chat}`);
  return 0;
}
