// Finds the config that a command is to use, and opens its toolkit.
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { ConfigError } from "../lib/errors.ts";
import type { Agent } from "../config/agent.ts";
import { closest } from "../config/closest.ts";
import type { ConfigEntry } from "../config/inspect.ts";
import { type Fetch, globalFetch } from "../http/fetch.ts";
import type { RemoteOptions } from "../client/options.ts";
import { loadConfig, type LoadedConfig } from "../toolkit/config_source.ts";
import { createToolkit } from "../toolkit/create_toolkit.ts";
import type { ToolkitOptions } from "../toolkit/options.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { type CommandLine, UsageError } from "./arguments.ts";
import { closeAtEnd } from "./closing.ts";
import { connector } from "./connector.ts";
import { headersOf, mergeHeaders } from "./headers.ts";
import { commandLine } from "./invocation.ts";
import { loginCredentials } from "./login/credentials.ts";
import { listed, readVariable } from "./printable.ts";
import { hideFromLog, loggedFetch } from "./request_log.ts";
import { commandTelemetry } from "./telemetry.ts";
import { stderr } from "./terminal.ts";
import { isUrl, parseUrl } from "./url.ts";

export const DEFAULT_CONFIG = "mcp.json";

export interface ConfigChoice {
  /** The path or URL that the user gave, if any. */
  given?: string;
  /** A file's path, or a config with one agent. */
  mcpConfig: string | object;
  /** The file's real path. */
  file?: string;
  /** The key of the only entry to use. */
  entry?: string;
  /** From `-H`. */
  headers?: Record<string, string>;
  /** Whether its tools are offered behind two that find and call them. */
  search?: boolean;
  /** From `--env-file`. */
  envFiles: string[];
  fetch: Fetch;
}

function configNotFound(given: string | undefined): ConfigError {
  const looksLikeHost = /^(localhost|[\w.-]+:\d+|([\w-]+\.)+(?!json)[a-z]{2,})(\/|$)/i.test(given ?? "");
  const message = given === undefined
    ? `There is no ${DEFAULT_CONFIG} in ${
      JSON.stringify(process.cwd())
    }; give a file or an agent's URL with --config, ` +
      'or create one like this:\n{ "agents": { "desk": { "card": "https://desk.example.com" } } }'
    : `Cannot read ${JSON.stringify(given)}: it does not exist` +
      (looksLikeHost ? "; an agent's URL starts with http:// or https://" : "");
  return new ConfigError("FILE_UNREADABLE", message);
}

function settingsOf(args: CommandLine): Pick<ConfigChoice, "headers" | "search" | "envFiles" | "fetch"> {
  return {
    headers: headersOf(args),
    search: args.has("search"),
    envFiles: args.all("env-file"),
    fetch: args.has("verbose") ? loggedFetch : globalFetch,
  };
}

/** The config of the one agent at a URL. `more` adds keys to its entry. */
export function configForUrl(args: CommandLine, url: string, more: Partial<Agent> = {}): ConfigChoice {
  const id = parseUrl(url)?.host ?? "agent";
  return { given: url, mcpConfig: { agents: { [id]: { card: url, ...more } } }, ...settingsOf(args) };
}

/** `positional` is the argument that a command takes in place of `--config`. */
export function chooseConfig(args: CommandLine, positional?: string): ConfigChoice {
  if (positional !== undefined && args.has("config")) {
    throw new UsageError("The config is given twice: as an argument and with --config");
  }
  const given = positional ?? args.get("config");
  if (given && isUrl(given)) return configForUrl(args, given);
  const path = given ?? DEFAULT_CONFIG;
  if (!existsSync(path)) throw configNotFound(given);
  return { given, mcpConfig: path, file: realFile(path), ...settingsOf(args) };
}

/** A pipe, as in `--config <(…)`, has no real path. */
function realFile(path: string): string | undefined {
  return statSync(path).isFile() ? realpathSync(path) : undefined;
}

/** Whether a word is meant as a file rather than as the key of an entry. */
export function namesFile(word: string): boolean {
  return /\.jsonc?$/i.test(word) || (existsSync(word) && !statSync(word).isDirectory());
}

/** The config of a command whose argument, if it has one, is an agent's URL or the key of an entry. */
export function chooseEntry(args: CommandLine, word: string | undefined): ConfigChoice {
  if (word === undefined || isUrl(word)) return chooseConfig(args, word);
  if (!args.has("config") && !existsSync(DEFAULT_CONFIG)) {
    const why = `there is no ${DEFAULT_CONFIG} to look it up in, and an agent's URL starts with http:// or https://`;
    throw new ConfigError("FILE_UNREADABLE", `Cannot find ${JSON.stringify(word)}: ${why}`);
  }
  return { ...chooseConfig(args), entry: word };
}

/** Reads a variable that a config refers to. */
function configVariable(name: string): string | undefined {
  const value = readVariable(name);
  if (value) hideFromLog(value);
  return value;
}

/** The command that logs in to an entry. Away from a terminal, whoever reads it may be in another folder. */
function loginCommand({ given, file, envFiles }: ConfigChoice, id = ""): string {
  if (given && isUrl(given)) return commandLine("login", given);
  const path = stderr.isTerminal ? given : file ?? given;
  const envWords = envFiles.flatMap((name) => ["--env-file", stderr.isTerminal ? name : resolve(name)]);
  return commandLine("login", id, ...path ? ["--config", path] : [], ...envWords);
}

/** How every command reaches agents. `loaded` is the config, if the command has read it itself. */
export function remoteOptions(choice: ConfigChoice, loaded?: LoadedConfig): RemoteOptions {
  const env = loaded?.env ?? configVariable;
  return { env, fetch: choice.fetch, credentials: loginCredentials(env, (id) => loginCommand(choice, id)) };
}

function entriesWithKey(key: string, { entries, name }: LoadedConfig): ConfigEntry[] {
  const found = entries.filter(({ id }) => id === key);
  if (found.length > 0) return found;
  const keys = entries.map(({ id }) => id);
  const meant = closest(key, keys);
  const known = keys.length > 0 ? `its entries are ${listed(keys)}` : "it has none";
  const fix = meant ? `did you mean ${JSON.stringify(meant)}?` : known;
  throw new UsageError(`There is no entry ${JSON.stringify(key)} in ${name}; ${fix}`);
}

/** Reads the config, keeps the chosen entry if there is one, and gives its agent the headers of `-H`. */
export async function loadChoice(choice: ConfigChoice): Promise<LoadedConfig> {
  const config = await loadConfig(choice.mcpConfig, { env: configVariable });
  const entries = choice.entry === undefined ? config.entries : entriesWithKey(choice.entry, config);
  if (!choice.headers) return { ...config, entries };
  // A credential that is meant for one agent must not go to the others.
  const [entry, ...others] = entries.filter(({ state }) => state === "on");
  if (!entry?.agent || others.length > 0) {
    throw new UsageError('-H is for one agent: give its URL, or put the header in its "headers" in the config');
  }
  const agent = { ...entry.agent, headers: mergeHeaders(entry.agent.headers, choice.headers) };
  return { ...config, entries: [{ ...entry, agent }] };
}

async function toolkitConfig(choice: ConfigChoice): Promise<ToolkitOptions> {
  if (!choice.headers) return { mcpConfig: choice.mcpConfig, ...remoteOptions(choice) };
  const config = await loadChoice(choice);
  const [{ id, agent }] = config.entries;
  return { mcpConfig: { agents: { [id]: agent } }, ...remoteOptions(choice, config) };
}

/** The config's tools, with each problem as a warning unless `options` says otherwise. It is closed when the command ends. */
export async function openToolkit(config: ConfigChoice, options: ToolkitOptions): Promise<Toolkit> {
  const warned = new Set<string>();
  const toolkit = await createToolkit({
    ...await toolkitConfig(config),
    mcp: connector(config.file),
    telemetry: await commandTelemetry(),
    onProblem(_message, { source, problems }) {
      // That row says that there are too many tools to offer them all.
      if (source === "toolkit" && config.search) return;
      for (const problem of problems) {
        if (!warned.has(problem)) stderr.warning(problem);
        warned.add(problem);
      }
    },
    ...options,
  });
  closeAtEnd(toolkit);
  if (!config.search) return toolkit;
  const { searchable } = await import("../search/mod.ts");
  return searchable(toolkit);
}
