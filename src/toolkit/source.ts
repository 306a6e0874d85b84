// The agents and MCP servers of a toolkit: how each is made from the config, loaded and closed.
import type { Credentials } from "../client/credentials.ts";
import { loadAgent } from "../client/tools/agent_tools.ts";
import { type Agent, agent as copyAgent } from "../config/agent.ts";
import type { ConfigEntry, Finding } from "../config/inspect.ts";
import { CallcardError, ConfigError, messageOf } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import type { Tool } from "../tool/tool.ts";
import { type LoadedConfig, untrusted } from "./config_source.ts";
import type { SourceStatus, ToolkitOptions } from "./toolkit.ts";

/** The result of loading a source. */
export interface Loaded {
  tools: Tool[];
  problems?: string[];
  instructions?: string;
  /** Whether a temporary failure may have left some tools out. */
  incomplete?: boolean;
  needsLogin?: boolean;
  close?(): Promise<void>;
}

/** An agent, an MCP server, or the row for the config's own problems. */
export interface Source {
  id?: string;
  kind: SourceStatus["source"];
  /** How its latest load went. It never changes if there is no `load`. */
  state: SourceStatus["state"];
  /** Its mistakes in the config, or why it has no `load`. */
  problems: string[];
  /** Its card's URL as configured, or the server's name. Tools whose names collide get a suffix from it. */
  seed: string;
  /** The same for two entries that would load the same thing. */
  identity?: string;
  load?(signal: AbortSignal): Promise<Loaded>;
  /** What it offers. Until it has this, it has no row in `status()`. */
  loaded?: Loaded;
  loading?: { done: Promise<void>; controller: AbortController };
}

async function nextLoaded(source: Source, signal: AbortSignal): Promise<Loaded> {
  const before = source.loaded ?? { tools: [] };
  const { tools } = before;
  if (!source.load) return before;
  try {
    const loaded = await source.load(signal);
    source.state = "ready";
    return loaded.incomplete && tools.length > 0 ? { ...loaded, tools } : loaded;
  } catch (error) {
    if (signal.aborted) return before;
    source.state = "failed";
    const known = error instanceof CallcardError ? error : undefined;
    // Keeps the tools through a temporary failure, such as a restart, since a model in mid-conversation may call them.
    return known?.retryable && tools.length > 0
      ? { tools, problems: [`${known.message}; its tools are kept from the last card that loaded`] }
      : { tools: [], problems: [messageOf(error)], needsLogin: known?.code === "LOGIN_REQUIRED" };
  }
}

/** Loads it, or waits for the load under way. Never rejects. The old tools stay until the new ones replace them. */
export function loadSource(source: Source): Promise<void> {
  if (source.loading) return source.loading.done;
  const controller = new AbortController();
  // It starts a moment later, so that it can be aborted from its first step.
  const done = Promise.resolve().then(() => nextLoaded(source, controller.signal)).then((loaded) => {
    source.loaded = loaded;
    source.loading = undefined;
  });
  source.loading = { done, controller };
  return done;
}

export async function closeSource(source: Source): Promise<void> {
  source.loading?.controller.abort();
  // A connection may still arrive, and must not be left open.
  await source.loading?.done;
  await source.loaded?.close?.();
}

export function agentSource(given: Agent | string, options: ToolkitOptions, id?: string): Source {
  if (typeof given !== "string" && typeof given?.card !== "string") {
    throw new ConfigError("CONFIG_INVALID", 'An agent must be the URL of its card, or an object with a "card"');
  }
  const agent = copyAgent(typeof given === "string" ? { card: given } : given);
  const { env, fetch, credentials, verifyCard, limits } = options;
  // Only the first load may take a cached card, since a later one is a refresh.
  let loads = 0;
  return {
    id,
    kind: "a2a",
    state: "failed",
    problems: [],
    seed: agent.card,
    identity: JSON.stringify(agent),
    async load(signal) {
      const remote = { env, fetch, credentials, verifyCard, limits, signal, id, reload: loads++ > 0 };
      const loaded = await loadAgent(agent, remote);
      const { tools, connection, problems, incomplete } = loaded;
      const subject = `Agent ${quote(id ?? connection.card.name)}`;
      return { tools, incomplete, problems: problems.map((problem) => `${subject}: ${problem}`) };
    },
  };
}

function withLocation({ message, place }: Finding, { name }: LoadedConfig): string {
  return place ? `${name}:${place.line}:${place.column}: ${message}` : message;
}

/** Whoever writes a config chooses its ids and URLs, so one that is not trusted could collect any user's token. */
function withheld(credentials?: Credentials): Credentials | undefined {
  return credentials && (async (request) => {
    if (await credentials(request)) throw untrusted('be given "credentials"');
    return undefined;
  });
}

function entrySource(entry: ConfigEntry, config: LoadedConfig, options: ToolkitOptions): Source {
  const { id, agent, server } = entry;
  const { env } = config;
  const { mcp, fetch } = options;
  const problems = entry.problems.map((finding) => withLocation(finding, config));
  const source: Source = { id, kind: entry.source, state: "failed", problems, seed: id };
  if (agent?.tokenCommand && !config.mayStartCommands) {
    problems.push(`Cannot call agent ${quote(id)}: ${untrusted('run a "tokenCommand"').message}`);
    return source;
  }
  if (agent) {
    const credentials = config.mayStartCommands ? options.credentials : withheld(options.credentials);
    return { ...agentSource(agent, { ...options, env, credentials }, id), problems };
  }
  if (!server) return entry.state === "off" ? { ...source, state: "disabled" } : source;
  const subject = `MCP server ${quote(id)}`;
  if (!mcp) {
    problems.push(`${subject} is skipped; import { mcp } from "@callcard/a2a/mcp" and pass it to createToolkit`);
    return { ...source, state: "skipped" };
  }
  if (server.type === "stdio" && !config.mayStartCommands) {
    problems.push(`Cannot connect to ${subject}: ${untrusted("start commands").message}`);
    return source;
  }
  return { ...source, load: (signal) => mcp(id, server, { env, fetch, signal }) };
}

export function configSources(config: LoadedConfig, options: ToolkitOptions): Source[] {
  const problems = config.problems.map((finding) => withLocation(finding, config));
  const entries = config.entries.map((entry) => entrySource(entry, config, options));
  return problems.length > 0 ? [{ kind: "config", state: "ready", problems, seed: "" }, ...entries] : entries;
}
