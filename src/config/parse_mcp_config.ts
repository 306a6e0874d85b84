import { isObject, type JsonObject } from "../lib/json.ts";
import { byCodePoint, offSwitch, unclearRestriction } from "./entries.ts";
import type { McpServerConfig } from "./mcp_server.ts";
import {
  readBoolean,
  readFields,
  readHeaders,
  readMilliseconds,
  readScalar,
  readString,
  readStrings,
  readTextMap,
} from "./values.ts";

/** The keys of other blocks. `mcpServer` is where toolnexus describes the server that it offers. */
export const NEVER_SERVERS: readonly string[] = ["agents", "a2a", "builtins", "mcpServer"];

export function readTransport(value: unknown): McpServerConfig["type"] | undefined {
  const name = readString(value)?.toLowerCase() ?? "";
  if (name === "stdio" || name === "local") return "stdio";
  if (/^(http|remote|streamable[-_]?http)$/.test(name)) return "http";
  return name === "sse" ? "sse" : undefined;
}

export function readArguments(value: unknown): string[] | undefined {
  return Array.isArray(value) && value.every((item) => readScalar(item) !== undefined) ? value.map(String) : undefined;
}

/** A program, or opencode's one list of a program and its arguments. */
export function readCommand(value: unknown): string[] | undefined {
  const [first, ...args] = readArguments(typeof value === "string" ? [value] : value) ?? [];
  const program = readString(first);
  return program ? [program, ...args] : undefined;
}

/** Every client's spelling of every key. */
export const SERVER_READERS = {
  type: readTransport,
  transport: readTransport,
  command: readCommand,
  args: readArguments,
  env: readTextMap,
  environment: readTextMap,
  cwd: readString,
  url: readString,
  httpUrl: readString,
  serverUrl: readString,
  headers: readHeaders,
  timeout: readMilliseconds,
  prefix: readString,
  includeTools: readStrings,
  tools: readStrings,
  excludeTools: readStrings,
  disabledTools: readStrings,
};

/** To ignore one of these could start the wrong program. */
const FATAL_KEYS = ["type", "transport", "args"] as const;

/** The unreadable key, if any, for which a server is dropped. */
export function fatalKey(entry: JsonObject): typeof FATAL_KEYS[number] | undefined {
  return FATAL_KEYS.find((key) => entry[key] != null && !SERVER_READERS[key](entry[key]));
}

/** The patterns that opencode's top-level `"tools": { "db_*": false }` turns off, if they may match a server's tools. */
export function turnedOff({ tools }: JsonObject, server: string): string[] {
  return Object.entries(isObject(tools) ? tools : {}).flatMap(([pattern, isOn]) => {
    const mayMatch = pattern.startsWith(`${server}_`) ||
      (pattern.includes("*") && server.startsWith(pattern.split("*")[0]));
    return mayMatch && readBoolean(isOn) === false ? [pattern] : [];
  });
}

export function readServer(entry: JsonObject, alsoExcluded: string[]): McpServerConfig | undefined {
  if (fatalKey(entry) || unclearRestriction(entry, SERVER_READERS)) return undefined;
  const fields = readFields(entry, SERVER_READERS);
  const { timeout, prefix, headers, cwd } = fields;
  // Copilot writes `"tools": ["*"]` for all of them. Of two lists, a tool has to be in both.
  const [allowed, alsoAllowed] = [fields.includeTools, fields.tools].filter((list) => list && !list.includes("*"));
  const includeTools = allowed?.filter((name) => alsoAllowed?.includes(name) ?? true);
  const excludeTools = [...fields.excludeTools ?? [], ...fields.disabledTools ?? [], ...alsoExcluded];
  const shared = {
    ...(timeout && { timeout }),
    ...(prefix && { prefix }),
    ...(includeTools && { includeTools }),
    ...(excludeTools.length > 0 && { excludeTools }),
  };
  const url = fields.httpUrl ?? fields.url ?? fields.serverUrl;
  const type = fields.type ?? fields.transport ?? (url ? "http" : "stdio");
  if (type !== "stdio") return url ? { type, url, ...(headers && { headers }), ...shared } : undefined;
  if (!fields.command) return undefined;
  const [command, ...args] = [...fields.command, ...fields.args ?? []];
  const env = (fields.env ?? fields.environment) && { ...fields.environment, ...fields.env };
  return { type, command, ...(args.length > 0 && { args }), ...(env && { env }), ...(cwd && { cwd }), ...shared };
}

export function looksLikeServer(value: unknown): boolean {
  return isObject(value) && ["command", "url", "httpUrl", "serverUrl"].some((key) => key in value);
}

/** The objects of a config that list servers. Of two servers with one name, the one in the earlier object counts. */
export function serverBlocks({ mcpServers, servers, mcp }: JsonObject): JsonObject[] {
  // VS Code's settings.json has `"mcp": { "servers": … }`.
  const nested = isObject(mcp) && isObject(mcp.servers) && !looksLikeServer(mcp.servers);
  return [mcpServers, servers, nested ? mcp.servers : mcp].filter(isObject);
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
  const blocks = serverBlocks(config);
  const entries = new Map((blocks.length > 0 ? blocks : [config]).reverse().flatMap(Object.entries));
  return Object.fromEntries(
    [...entries.keys()].sort(byCodePoint).flatMap((name) => {
      const entry: unknown = entries.get(name);
      const server = isObject(entry) && !NEVER_SERVERS.includes(name) && !offSwitch(entry) &&
        readServer(entry, turnedOff(config, name));
      return server ? [[name, server]] : [];
    }),
  );
}
