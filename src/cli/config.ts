// Finds the config that a command is to use, and the agent in it.
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { RemoteOptions } from "../client/options.ts";
import type { Agent } from "../config/agent.ts";
import { type Env, references } from "../config/env.ts";
import type { ConfigEntry } from "../config/inspect.ts";
import { type Fetch, globalFetch } from "../http/fetch.ts";
import { CREDENTIAL_NAME } from "../http/redactor.ts";
import { withoutScheme } from "../http/secrets.ts";
import { textOf } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { loadConfig, type LoadedConfig } from "../toolkit/config_source.ts";
import { CommandError, isUrl, listed, parseUrl, suggestion, UsageError } from "./arguments.ts";
import type { Cli } from "./context.ts";
import { loginCredentials } from "./login/credentials.ts";
import { hideFromLog, loggedFetch } from "./request_log.ts";

export const DEFAULT_CONFIG = "mcp.json";

/** A config, with only the entry that was chosen if one was, and with the headers of `-H`. */
export interface ChosenConfig extends LoadedConfig {
  /** The path or URL that the user gave, if any. */
  given?: string;
  /** The file's real path. */
  file?: string;
  /** How its agents are reached. */
  remote: RemoteOptions & { env: Env; fetch: Fetch };
}

/** The one agent that a command is about. */
export interface ChosenAgent {
  agent: Agent;
  /** What to load it with. */
  options: ChosenConfig["remote"] & { id: string };
  /** The arguments that choose it again. */
  address: string[];
}

/** Whether a header or query parameter has a credential written out, rather than a reference to one. */
export function isWrittenSecret(name: string, value: string): boolean {
  return CREDENTIAL_NAME.test(name) && references(value).length === 0;
}

/** `-H`, whose values may hold references, as in an entry's "headers". */
export function headersOf(cli: Cli): Record<string, string> | undefined {
  if (!cli.has("header")) return undefined;
  return Object.fromEntries(
    cli.all("header").map((line) => {
      const [, name, value] = /^\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*(\S.*?)\s*$/.exec(line) ?? [];
      // The line is not repeated, since it may be a secret.
      if (!name) throw new UsageError("-H takes a name and a value, as in -H 'Authorization: Bearer ${TOKEN}'");
      if (isWrittenSecret(name, value)) cli.conceal(withoutScheme(value));
      return [name, value];
    }),
  );
}

/** The options that a printed command must repeat. A secret is left for the user to fill in. */
export function repeatedOptions(cli: Cli): string[] {
  const headers = Object.entries(headersOf(cli) ?? {})
    .flatMap(([name, value]) => ["-H", `${name}: ${isWrittenSecret(name, value) ? "YOUR VALUE" : value}`]);
  return [...cli.all("env-file").flatMap((path) => ["--env-file", path]), ...headers];
}

function withHeaders(entries: ConfigEntry[], more: Record<string, string> | undefined): ConfigEntry[] {
  if (!more) return entries;
  // A credential that is meant for one agent must not go to the others.
  const [entry, ...others] = entries.filter(({ state }) => state === "on");
  if (!entry?.agent || others.length > 0) {
    throw new UsageError('-H is for one agent: give its URL, or put the header in its "headers" in the config');
  }
  const replaced = Object.keys(more).map((name) => name.toLowerCase());
  const kept = Object.entries(entry.agent.headers ?? {}).filter(([name]) => !replaced.includes(name.toLowerCase()));
  return [{ ...entry, agent: { ...entry.agent, headers: { ...Object.fromEntries(kept), ...more } } }];
}

function notFound(cli: Cli, given: string | undefined, key: string | undefined): CommandError {
  const urlRule = "an agent's URL starts with http:// or https://";
  if (given !== undefined) {
    const looksLikeHost = /^(localhost|[\w.-]+:\d+|([\w-]+\.)+(?!json)[a-z]{2,})(\/|$)/i.test(given);
    return new CommandError(`Cannot read ${quote(given)}: it does not exist${looksLikeHost ? `; ${urlRule}` : ""}`);
  }
  if (key) return new CommandError(`Cannot find ${quote(key)}: there is no mcp.json to look it up in, and ${urlRule}`);
  return new CommandError(
    `There is no mcp.json in ${JSON.stringify(resolve(cli.path(".")))}; give a file or an agent's URL with --config, ` +
      'or create one like this:\n{ "agents": { "desk": { "card": "https://desk.example.com" } } }',
  );
}

/** The command that logs in to an entry. Away from a terminal, whoever reads it may be in another folder. */
function loginCommand(cli: Cli, given: string | undefined, id = ""): string {
  if (given && isUrl(given)) return cli.command("login", given);
  const { isTerminal } = cli.io.stderr;
  const option = (name: string, path: string): string[] => [name, isTerminal ? path : resolve(cli.path(path))];
  const config = isTerminal && !given ? [] : option("--config", given ?? DEFAULT_CONFIG);
  return cli.command("login", id, ...config, ...cli.all("env-file").flatMap((path) => option("--env-file", path)));
}

export function checkKey(key: string, { name, entries }: Pick<LoadedConfig, "name" | "entries">): void {
  const ids = entries.map(({ id }) => id);
  if (ids.includes(key)) return;
  throw new UsageError(`There is no entry ${JSON.stringify(key)} in ${name}; ${suggestion(key, ids, "entries")}`);
}

/** Reads a file, or makes the config of the one agent at a URL. With a key, it keeps only that entry. */
export async function readConfig(
  cli: Cli,
  given: string | undefined,
  keyOrChoice?: string | ((entries: ConfigEntry[]) => string | undefined),
): Promise<ChosenConfig> {
  const headers = headersOf(cli);
  const source = given && isUrl(given)
    ? { agents: { [parseUrl(given)?.host ?? "agent"]: { card: given } } }
    : cli.path(given ?? DEFAULT_CONFIG);
  const isPath = typeof source === "string";
  if (isPath && !existsSync(source)) throw notFound(cli, given, textOf(keyOrChoice));
  // A pipe, as in `--config <(…)`, has no real path.
  const file = isPath && statSync(source).isFile() ? realpathSync(source) : undefined;
  const variable = (name: string): string | undefined => {
    hideFromLog(cli, cli.io.env(name) ?? "");
    return cli.variable(name);
  };
  const loaded = await loadConfig(source, { env: variable });
  const name = isPath ? given ?? DEFAULT_CONFIG : loaded.name;

  const key = typeof keyOrChoice === "function" ? keyOrChoice(loaded.entries) : keyOrChoice;
  const entries = loaded.entries.filter(({ id }) => key === undefined || id === key);
  if (key !== undefined) checkKey(key, { name, entries: loaded.entries });
  const fetch: Fetch = cli.has("verbose") ? (url, init) => loggedFetch(cli, url, init) : globalFetch;
  const credentials = loginCredentials(cli, loaded.env, (id) => loginCommand(cli, given, id));
  const remote = { env: loaded.env, fetch, credentials };
  return { ...loaded, name, given, file, remote, entries: withHeaders(entries, headers) };
}

/** `positional` is the argument that a command takes in place of `--config`. */
export function chooseConfig(cli: Cli, positional?: string): Promise<ChosenConfig> {
  if (positional !== undefined && cli.has("config")) {
    throw new UsageError("The config is given twice: as an argument and with --config");
  }
  return readConfig(cli, positional ?? cli.get("config"));
}

/** The config of a command whose argument, if it has one, is an agent's URL or the key of an entry. */
export function chooseEntry(cli: Cli, word: string | undefined): Promise<ChosenConfig> {
  return word === undefined || isUrl(word) ? chooseConfig(cli, word) : readConfig(cli, cli.get("config"), word);
}

/** Whether a word is meant as a file rather than as a URL or the key of an entry. */
export function namesFile({ path }: Cli, word: string): boolean {
  return !isUrl(word) && (/\.jsonc?$/i.test(word) || (existsSync(path(word)) && !statSync(path(word)).isDirectory()));
}

/** `word` is an agent's URL or its key in the config. Without it, the config must have only one agent. */
export async function chooseAgent(cli: Cli, word: string | undefined): Promise<ChosenAgent> {
  const config = await chooseEntry(cli, word);
  const agents = config.entries.filter(({ agent }) => agent);
  if (agents.length > 1) throw new UsageError(`Name the agent: a URL, or one of ${listed(agents.map(({ id }) => id))}`);
  const { id, agent, reason = "it is an MCP server, not an agent" } = agents[0] ?? config.entries[0] ?? {};
  if (!agent) {
    const message = word === undefined || isUrl(word)
      ? `There is no agent that is on in ${config.name}; give an agent's URL`
      : `Cannot use ${JSON.stringify(id)}: ${reason}`;
    throw new CommandError(message);
  }
  const { given } = config;
  const place = given && isUrl(given) ? [given] : [id, ...given ? ["--config", given] : []];
  return { agent, options: { ...config.remote, id }, address: [...place, ...repeatedOptions(cli)] };
}

/** A config whose agents have these keys too. */
export function withAgentKeys(config: ChosenConfig, more: Partial<Agent>): ChosenConfig {
  const entries = config.entries.map((entry) => ({ ...entry, agent: entry.agent && { ...entry.agent, ...more } }));
  return { ...config, entries };
}

/** The key that an agent of this name would have under "agents". */
export function entryKey(name: string): string {
  return name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.slice(0, 6).join("-") ?? "agent";
}
