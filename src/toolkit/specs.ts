// Makes a `SourceSpec` for each agent and MCP server of a toolkit.
import { type Agent, agent as copyAgent } from "../config/agent.ts";
import type { ConfigEntry, Finding } from "../config/inspect.ts";
import { ConfigError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { loadAgent } from "../client/tools/agent_tools.ts";
import type { Credentials } from "../client/credentials.ts";
import { type LoadedConfig, untrusted } from "./config_source.ts";
import type { ToolkitOptions } from "./options.ts";
import type { SourceSpec } from "./source.ts";

export function agentSpec(given: Agent | string, options: ToolkitOptions, id?: string): SourceSpec {
  if (typeof given !== "string" && typeof given?.card !== "string") {
    throw new ConfigError("CONFIG_INVALID", 'An agent must be the URL of its card, or an object with a "card"');
  }
  const agent = copyAgent(typeof given === "string" ? { card: given } : given);
  const { env, fetch, credentials, verifyCard, limits } = options;
  return {
    id,
    kind: "a2a",
    state: "failed",
    problems: [],
    seed: agent.card,
    identity: JSON.stringify(agent),
    async load(signal) {
      const loaded = await loadAgent(agent, { env, fetch, credentials, verifyCard, limits, signal, id });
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

function entrySpec(entry: ConfigEntry, config: LoadedConfig, options: ToolkitOptions): SourceSpec {
  const { id, agent, server } = entry;
  const { env } = config;
  const { mcp, fetch } = options;
  const problems = entry.problems.map((finding) => withLocation(finding, config));
  const spec: SourceSpec = { id, kind: entry.source, state: "failed", problems, seed: id };
  if (agent?.tokenCommand && !config.mayStartCommands) {
    problems.push(`Cannot call agent ${quote(id)}: ${untrusted('run a "tokenCommand"').message}`);
    return spec;
  }
  if (agent) {
    const credentials = config.mayStartCommands ? options.credentials : withheld(options.credentials);
    return { ...agentSpec(agent, { ...options, env, credentials }, id), problems };
  }
  if (!server) return entry.state === "off" ? { ...spec, state: "disabled" } : spec;
  const subject = `MCP server ${quote(id)}`;
  if (!mcp) {
    problems.push(`${subject} is skipped; import { mcp } from "@callcard/a2a/mcp" and pass it to createToolkit`);
    return { ...spec, state: "skipped" };
  }
  if (server.type === "stdio" && !config.mayStartCommands) {
    problems.push(`Cannot connect to ${subject}: ${untrusted("start commands").message}`);
    return spec;
  }
  return { ...spec, load: (signal) => mcp(id, server, { env, fetch, signal }) };
}

export function configSpecs(config: LoadedConfig, options: ToolkitOptions): SourceSpec[] {
  const problems = config.problems.map((finding) => withLocation(finding, config));
  const entries = config.entries.map((entry) => entrySpec(entry, config, options));
  return problems.length > 0 ? [{ kind: "config", state: "ready", problems, seed: "" }, ...entries] : entries;
}

/** Moves the descriptors in what `parseConfig` returns, which are a list and not a block, to `agents`. */
export function withParsedAgents(options: ToolkitOptions): ToolkitOptions {
  const { mcpConfig, agents = [] } = options;
  if (!Array.isArray(agents)) {
    throw new ConfigError(
      "CONFIG_INVALID",
      '"agents" must be a list; for an agents block, pass parseAgentsConfig(block)',
    );
  }
  if (!isObject(mcpConfig) || !Array.isArray(mcpConfig.agents)) return options;
  return { ...options, mcpConfig: { ...mcpConfig, agents: undefined }, agents: [...mcpConfig.agents, ...agents] };
}
