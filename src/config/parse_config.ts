import { isObject, type JsonObject } from "../lib/json.ts";
import type { Agent } from "./agent.ts";
import { type ConfigEntry, type Finding, inspectDocument, inspectObject, serverBlocks } from "./inspect.ts";
import { parseDocument } from "./jsonc.ts";
import type { McpServerConfig } from "./mcp_server.ts";

/** A mistake in a config file that does not stop the rest from being read. */
export interface ConfigProblem {
  /** What is wrong, and what to do. */
  message: string;
  /** The line of the key at fault, from 1. */
  line: number;
  /** Its column, from 1. */
  column: number;
  /** The entry that it is in, if any. */
  id?: string;
}

/** What an `mcp.json` says. */
export interface Config {
  /** The agents that are on, sorted by key. */
  agents: Agent[];
  /** The MCP servers that are on, by name. */
  mcpServers: Record<string, McpServerConfig>;
  /** The `a2a` block, which describes the card of an agent that you serve. */
  a2a: JsonObject | undefined;
  /** What was dropped or ignored, or looks wrong, in the order of the file. */
  problems: ConfigProblem[];
}

function toProblem({ message, place }: Finding, id?: string): ConfigProblem {
  const problem = { message, line: place?.line ?? 1, column: place?.column ?? 1 };
  return id === undefined ? problem : { ...problem, id };
}

function serversOf(entries: ConfigEntry[]): Record<string, McpServerConfig> {
  return Object.fromEntries(entries.flatMap(({ id, server }) => server ? [[id, server]] : []));
}

/**
 * Reads the text of an `mcp.json`, which may have comments, trailing commas and other programs' keys. Throws a
 * `ConfigError` that names the place if it is not JSON; every lesser mistake is in `problems`.
 *
 * @example
 * ```ts
 * import { parseConfig } from "@callcard/a2a";
 *
 * const { problems } = parseConfig('{ "agents": { "desk": { "url": "https://desk.example" } } }');
 * for (const { line, column, message } of problems) console.log(`${line}:${column} ${message}`);
 * ```
 */
export function parseConfig(text: string): Config {
  const { entries, a2a, problems } = inspectDocument(parseDocument(text, "the config"));
  return {
    agents: entries.flatMap(({ agent }) => agent ?? []),
    mcpServers: serversOf(entries),
    a2a,
    problems: [
      ...problems.map((finding) => toProblem(finding)),
      ...entries.flatMap(({ id, problems }) => problems.map((finding) => toProblem(finding, id))),
    ].sort((a, b) => a.line - b.line || a.column - b.column),
  };
}

/**
 * Gives the enabled servers under `mcpServers`, `servers` or `mcp` by name, each in one shape whichever client it was
 * written for. An object with none of those keys is taken as the block itself. Like `parseAgentsConfig`, it is pure and
 * leaves out what it cannot read.
 *
 * @example
 * ```ts
 * import { parseMcpConfig } from "@callcard/a2a";
 *
 * const servers = parseMcpConfig({ mcp: { files: { type: "local", command: ["npx", "files-server"] } } });
 * console.log(servers.files); // { type: "stdio", command: "npx", args: ["files-server"] }
 * ```
 */
export function parseMcpConfig(config: unknown): Record<string, McpServerConfig> {
  if (!isObject(config)) return {};
  return serversOf(inspectObject(serverBlocks(config).length > 0 ? config : { ...config, mcpServers: config }).entries);
}
