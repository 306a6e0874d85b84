import { isObject, type JsonObject } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import * as key from "./keys.ts";
import { checkEntry, type Dropped, type OnMistake, whyUnclear } from "./mistakes.ts";

/** What a server of any transport may have. */
export interface McpServerBase {
  /** Milliseconds to connect, and for one call. */
  timeout?: number;
  /** Starts each tool's name, in place of the server's name. */
  prefix?: string;
  /** The only tools to keep. */
  includeTools?: string[];
  /** Tools to leave out, even if `includeTools` names them. */
  excludeTools?: string[];
}

/** An MCP server that is a child process. Its strings may hold environment references. */
export interface McpStdioServer extends McpServerBase {
  /** The transport. */
  type: "stdio";
  /** The program to start. */
  command: string;
  /** Its arguments. */
  args?: string[];
  /** Variables to set for it. */
  env?: Record<string, string>;
  /** The folder to start it in. */
  cwd?: string;
}

/** An MCP server at a URL. Its strings may hold environment references. */
export interface McpHttpServer extends McpServerBase {
  /** The transport: streamable HTTP, falling back to SSE, or SSE alone. */
  type: "http" | "sse";
  /** The endpoint. */
  url: string;
  /** Sent with each request. */
  headers?: Record<string, string>;
}

/** An entry of `mcpServers`, in one shape whichever client it was written for. */
export type McpServerConfig = McpStdioServer | McpHttpServer;

const TRANSPORT: key.Key<McpServerConfig["type"]> = {
  expected: '"stdio", "http" or "sse"',
  read(value) {
    const name = key.TEXT.read(value)?.toLowerCase() ?? "";
    if (name === "stdio" || name === "local") return "stdio";
    if (/^(http|remote|streamable[-_]?http)$/.test(name)) return "http";
    return name === "sse" ? "sse" : undefined;
  },
};

/** A program, or opencode's one list of a program and its arguments. */
function readCommand(value: unknown): string[] | undefined {
  const [first, ...args] = key.readList(typeof value === "string" ? [value] : value, key.readScalar) ?? [];
  const program = key.TEXT.read(first);
  return program ? [program, ...args] : undefined;
}

/** Every client's spelling of every key. */
export const SERVER_KEYS = {
  type: TRANSPORT,
  transport: TRANSPORT,
  command: { expected: "a program, or a list of a program and its arguments", read: readCommand },
  args: { ...key.TEXTS, read: (value: unknown): string[] | undefined => key.readList(value, key.readScalar) },
  env: key.TEXT_MAP,
  environment: key.TEXT_MAP,
  cwd: key.TEXT,
  url: key.TEXT,
  httpUrl: key.TEXT,
  serverUrl: key.TEXT,
  headers: key.HEADERS,
  timeout: key.MILLISECONDS,
  prefix: key.TEXT,
  includeTools: key.TEXTS,
  tools: key.TEXTS,
  excludeTools: key.TEXTS,
  disabledTools: key.TEXTS,
};

/** To ignore one of these could start the wrong program. */
const FATAL_KEYS = ["type", "transport", "args"] as const;

export function looksLikeServer(value: unknown): boolean {
  return isObject(value) && ["command", "url", "httpUrl", "serverUrl"].some((name) => name in value);
}

/** The patterns that opencode's top-level `"tools": { "db_*": false }` turns off, if they may match a server's tools. */
export function turnedOff({ tools }: JsonObject, server: string): string[] {
  return Object.entries(isObject(tools) ? tools : {}).flatMap(([pattern, isOn]) => {
    const mayMatch = pattern.startsWith(`${server}_`) ||
      (pattern.includes("*") && server.startsWith(pattern.split("*")[0]));
    return mayMatch && key.BOOLEAN.read(isOn) === false ? [pattern] : [];
  });
}

/** The server that an entry describes, or why there is none. */
export function readServer(entry: JsonObject, alsoExcluded: string[]): McpServerConfig | Dropped {
  const fields = key.readFields(entry, SERVER_KEYS);
  const fatal = FATAL_KEYS.find((name) => entry[name] != null && !fields[name]);
  if (fatal) return { key: fatal, reason: `"${fatal}" must be ${SERVER_KEYS[fatal].expected}` };
  const unclear = whyUnclear(entry, SERVER_KEYS);
  if (unclear) return unclear;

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
  const named = fields.type ?? fields.transport;
  const type = named ?? (url ? "http" : "stdio");
  if (type !== "stdio" && url) return { type, url, ...(headers && { headers }), ...shared };
  if (type !== "stdio" || !fields.command) {
    if (named) return { reason: `its type needs a "${type === "stdio" ? "command" : "url"}"` };
    return { reason: `it needs a "command" or a "url"${looksLikeServer(entry) ? " that is a string" : ""}` };
  }
  const [command, ...args] = [...fields.command, ...fields.args ?? []];
  const env = (fields.env ?? fields.environment) && { ...fields.environment, ...fields.env };
  return { type, command, ...(args.length > 0 && { args }), ...(env && { env }), ...(cwd && { cwd }), ...shared };
}

export function checkServer(entry: JsonObject, read: McpServerConfig | Dropped, report: OnMistake): void {
  checkEntry(entry, SERVER_KEYS, report, "reason" in read ? read.key : undefined);
  if ("reason" in read) return;
  const unused = read.type === "stdio" ? ["url", "httpUrl", "serverUrl", "headers"] : ["command", "args", "cwd"];
  for (const name of unused.filter((name) => entry[name])) {
    report(entry, name, `"${name}" is ignored, since the server's type is "${read.type}"; remove it, or set "type"`);
  }
  if (read.type !== "stdio") return;
  if (!read.args && /^[\w.-]+ /.test(read.command)) {
    report(entry, "command", '"command" is started with no shell; put its arguments in "args"');
  }
  for (const [name, value] of Object.entries(read.env ?? {})) {
    if (!/%[A-Z_][A-Z\d_]{2,}%/.test(value)) continue;
    report(entry, entry.env ? "env" : "environment", `%NAME% in ${quote(name)} is not expanded; write \${NAME}`);
  }
}
