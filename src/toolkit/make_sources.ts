// From the entries of a config, and of its lock, to a toolkit's sources.
import { conversationKey } from "../client/calls/conversation.ts";
import type { Credentials } from "../client/options.ts";
import { loadAgent } from "../client/tools/agent_tools.ts";
import { type Agent, agent as copyAgent } from "../config/agent.ts";
import type { ConfigEntry, Finding } from "../config/inspect.ts";
import type { McpServerConfig } from "../config/mcp_server.ts";
import { keepsSkill, keepsTool } from "../config/tool_filter.ts";
import { ConfigError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { sortedJson } from "../tool/schema/parts.ts";
import type { ToolSpec } from "../tool/tool_spec.ts";
import { type LoadedConfig, untrusted } from "./config_source.ts";
import type { Lock, LockEntry } from "./lock/format.ts";
import { lockSource } from "./locked_source.ts";
import type { McpConnection, McpConnectOptions, McpConnector, McpListing } from "./mcp_connector.ts";
import { type Loaded, newSource, type Source, subjectOf } from "./source.ts";
import type { ToolkitOptions } from "./toolkit.ts";

type SourceOptions = ToolkitOptions & { locked?: ToolSpec[] };

/** For a card that names no lifetime, which would otherwise cost a request before every call. */
const CARD_LIFETIME_MS = 60_000;

export function agentSource(given: Agent | string, options: SourceOptions, id?: string): Source {
  if (typeof given !== "string" && typeof given?.card !== "string") {
    throw new ConfigError("CONFIG_INVALID", 'An agent must be the URL of its card, or an object with a "card"');
  }
  const agent = copyAgent(typeof given === "string" ? { card: given } : given);
  const { env, fetch, credentials, verifyCard, limits, locked } = options;
  let latest: { json: string; loaded: Loaded } | undefined;
  return {
    ...newSource("a2a", "pending", id),
    conversationKey: conversationKey(agent),
    seed: agent.card,
    identity: JSON.stringify(agent),
    needsToken: !!(agent.oauth ?? credentials),
    async load(signal, reload) {
      const remote = { env, fetch, credentials, verifyCard, limits, signal, id, reload, locked };
      const { connection, problems, ...offered } = await loadAgent(agent, remote);
      const subject = `Agent ${quote(id ?? connection.card.name)}`;
      const json = JSON.stringify([connection.card.json, offered.specs, problems]);
      // While the card stays the same so do the tools, which know the agent's dialect and its open questions.
      if (reload || json !== latest?.json) {
        latest = { json, loaded: { ...offered, problems: problems.map((problem) => `${subject}: ${problem}`) } };
      }
      const hasLifetime = offered.freshUntil > Date.now();
      return { ...latest.loaded, freshUntil: hasLifetime ? offered.freshUntil : Date.now() + CARD_LIFETIME_MS };
    },
  };
}

function fromListing({ tools, ownNames = [], problems, instructions }: McpListing): Loaded {
  const specs = tools.map(({ name, description, title, annotations, inputSchema, outputSchema }, index): ToolSpec => (
    { name, id: ownNames[index] ?? name, description, title, annotations, input: inputSchema, output: outputSchema }
  ));
  return { tools, specs, problems, instructions };
}

/** Once it is connected, a load only reads the list again: to connect anew would end the calls that are running. */
function serverSource(
  base: Source,
  server: McpServerConfig,
  mcp: McpConnector,
  options: McpConnectOptions,
): Source {
  let connection: McpConnection | undefined;
  function onToolsChanged(listing: McpListing): void {
    source.loaded = fromListing(listing);
    source.onChange?.();
  }
  const source: Source = {
    ...base,
    state: "pending",
    async load(signal) {
      if (connection) return connection.list ? fromListing(await connection.list(signal)) : source.loaded as Loaded;
      const made = await mcp(base.seed, server, { ...options, signal, onToolsChanged });
      // A load that was given up for dead may have come to life.
      if (connection) await made.close();
      return fromListing(connection ??= made);
    },
    close: async () => await connection?.close(),
  };
  return source;
}

export function withLocation({ message, place }: Finding, { name }: LoadedConfig): string {
  return place ? `${name}:${place.line}:${place.column}: ${message}` : message;
}

/** Whoever writes a config chooses its ids and URLs, so one that is not trusted could collect any user's token. */
function withheld(credentials?: Credentials): Credentials | undefined {
  return credentials && (async (request) => {
    if (await credentials(request)) throw untrusted('be given "credentials"');
    return undefined;
  });
}

function entrySource(entry: ConfigEntry, config: LoadedConfig, options: SourceOptions): Source {
  const { id, agent, server } = entry;
  const { env } = config;
  const { mcp, fetch } = options;
  const problems = entry.problems.map((finding) => withLocation(finding, config));
  const source: Source = { ...newSource(entry.source, "failed", id), problems };
  if (agent?.tokenCommand && !config.mayStartCommands) {
    problems.push(`Cannot call agent ${quote(id)}: ${untrusted('run a "tokenCommand"').message}`);
    return source;
  }
  if (agent) {
    const credentials = config.mayStartCommands ? options.credentials : withheld(options.credentials);
    return { ...agentSource(agent, { ...options, env, credentials }, id), problems };
  }
  if (!server) return entry.state === "off" ? { ...source, state: "disabled" } : source;
  const subject = subjectOf(source);
  if (!mcp) {
    problems.push(`${subject} is skipped; import { mcp } from "@callcard/a2a/mcp" and pass it to createToolkit`);
    return { ...source, state: "skipped" };
  }
  if (server.type === "stdio" && !config.mayStartCommands) {
    problems.push(`Cannot connect to ${subject}: ${untrusted("start commands").message}`);
    return source;
  }
  return serverSource(source, server, mcp, { env, fetch });
}

/** The keys of an entry that choose and name its tools. None of them can hold a reference. */
export function settingsOf({ agent, server }: ConfigEntry): JsonObject {
  const { prefix, skills, tools, includeTools, excludeTools }: Partial<Agent & McpServerConfig> = agent ?? server ?? {};
  const settings = { prefix, skills, tools: tools === "one" ? tools : undefined, includeTools, excludeTools };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** The lock's tools that the config still keeps: one that the user has left out must not wait for a new lock to go. */
export function stillKept({ agent, server }: ConfigEntry, { tools }: LockEntry): ToolSpec[] {
  return tools.filter(({ id, name, skillName }) =>
    id === undefined || (agent ? keepsSkill(agent, id, skillName ?? id) : server && keepsTool(server, id, name))
  );
}

function lockedEntrySource(entry: ConfigEntry, config: LoadedConfig, options: ToolkitOptions, lock: Lock): Source {
  const locked = lock[entry.source].get(entry.id);
  // The card is read as the lock's tools need it, so that a skill that is gone is a change and not a fault of the config.
  const tools = locked?.tools.some(({ id }) => id === undefined) ? "one" as const : "each" as const;
  const agent = entry.agent && locked ? { ...entry.agent, tools, skills: undefined } : entry.agent;
  const source = entrySource({ ...entry, agent }, config, { ...options, locked: locked?.tools });
  if (!source.load) return source;
  if (entry.agent) source.identity = JSON.stringify(copyAgent(entry.agent));
  const fix = 'run "callcard lock"';
  if (!locked) {
    source.problems.push(`${subjectOf(source)} is not in the lock, so it chooses its own tools; ${fix}`);
    return source;
  }
  const isCurrent = sortedJson(locked.settings) === sortedJson(settingsOf(entry));
  if (!isCurrent) source.problems.push(`${subjectOf(source)} was locked with other tools or another prefix; ${fix}`);
  lockSource(source, isCurrent ? locked : { ...locked, tools: stillKept(entry, locked) });
  return source;
}

export function configSources(config: LoadedConfig, options: ToolkitOptions, lock?: Lock): Source[] {
  const problems = config.problems.map((finding) => withLocation(finding, config));
  const entries = config.entries.map((entry) =>
    lock ? lockedEntrySource(entry, config, options, lock) : entrySource(entry, config, options)
  );
  return problems.length > 0 ? [{ ...newSource("config", "ready"), problems }, ...entries] : entries;
}
