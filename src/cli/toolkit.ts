// Opens a config's tools. One of its MCP servers may be `callcard mcp` on that same config.
import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { skillInputIn } from "../client/tools/input_schema.ts";
import { expand } from "../config/env.ts";
import type { McpServerConfig } from "../config/mcp_server.ts";
import type { JsonObject } from "../lib/json.ts";
import { expandHome } from "../platform/env.ts";
import { fieldsOf, type SchemaField } from "../tool/fields.ts";
import type { Telemetry } from "../tool/telemetry.ts";
import type { Tool } from "../tool/tool.ts";
import { gatherToolkit } from "../toolkit/create_toolkit.ts";
import type { McpConnection, McpConnector } from "../toolkit/mcp_connector.ts";
import type { Toolkit, ToolkitOptions } from "../toolkit/toolkit.ts";
import { parseArguments } from "./arguments.ts";
import { type ChosenConfig, DEFAULT_CONFIG } from "./config.ts";
import type { Cli } from "./context.ts";

/** The variable that lists the configs which parent processes have open. Any launcher, such as `npx`, passes it on. */
const OPEN_CONFIGS = "CALLCARD_CONFIGS";

/** Stands in for the connection to an entry that is this same server. */
export const NO_TOOLS: McpConnection = { tools: [], close: () => Promise.resolve() };

/** Identifies a config in that list. It is a hash because a path could hold a comma or a `${…}`. */
function configHash(file: string): string {
  return createHash("sha256").update(file).digest("hex").slice(0, 16);
}

function openConfigs(cli: Cli): string[] {
  return cli.io.env(OPEN_CONFIGS)?.split(",") ?? [];
}

/** Whether this process was started by an entry of the file that it is about to read. */
export function startedFrom(cli: Cli, file: string | undefined): boolean {
  return file !== undefined && openConfigs(cli).includes(configHash(file));
}

/** Whether a server's command line is plainly `callcard mcp` on this file. */
export function isOwnEntry(cli: Cli, server: McpServerConfig, { file, env }: ChosenConfig): boolean {
  if (server.type !== "stdio") return false;
  try {
    const [cwd, ...words] = [server.cwd ?? ".", server.command, ...server.args ?? []].map((word) =>
      expandHome(expand(word, env, ""), env, "")
    );
    const at = words.indexOf("mcp");
    if (at < 1 || !/(^|[\\/])(callcard(\.\w+)?$|@callcard\/)|^jsr:@callcard\//.test(words[at - 1])) return false;
    const args = parseArguments(words.slice(at), "");
    if (typeof args === "number") return false;
    return realpathSync(resolve(cli.path(cwd), args.positionals[0] ?? args.get("config") ?? DEFAULT_CONFIG)) === file;
  } catch {
    // Starting it will show what is wrong with it.
    return false;
  }
}

/** Loads the MCP client only once a server needs it. */
export function connector(cli: Cli, config: ChosenConfig): McpConnector {
  return async (name, server, options) => {
    if (isOwnEntry(cli, server, config)) return NO_TOOLS;
    const { mcp } = await import("../mcp/mod.ts");
    if (server.type !== "stdio" || !config.file) return await mcp(name, server, options);
    const env = { ...server.env, [OPEN_CONFIGS]: [...openConfigs(cli), configHash(config.file)].join(",") };
    return await mcp(name, { ...server, env, cwd: server.cwd ?? cli.io.cwd }, options);
  };
}

/** The toolkit's `telemetry` when Deno exports traces. Otherwise OpenTelemetry is not even loaded. */
export async function commandTelemetry(cli: Cli): Promise<Telemetry | undefined> {
  if (!["true", "1"].includes(cli.io.env("OTEL_DENO") ?? "")) return undefined;
  const { otel } = await import("../otel/mod.ts");
  return otel();
}

/** The config's tools, with each problem as a warning unless `options` says otherwise. */
export async function openToolkit(cli: Cli, config: ChosenConfig, options: ToolkitOptions): Promise<Toolkit> {
  const toolkit = await gatherToolkit({
    ...config.remote,
    mcp: connector(cli, config),
    telemetry: await commandTelemetry(cli),
    onProblem: (message) => cli.stderr.warning(message),
    ...options,
  }, config);
  cli.cleanUps.push(toolkit.close);
  if (!cli.has("search")) return toolkit;
  const { searchable } = await import("../search/mod.ts");
  return searchable(toolkit);
}

/** The schema of a typed skill's input. */
export function skillInputOf({ source, inputSchema }: Tool): JsonObject | undefined {
  return source === "a2a" ? skillInputIn(inputSchema) : undefined;
}

/** The top level of what `--data` holds: an MCP tool's arguments, or a typed skill's input. */
export function parametersOf(tool: Tool): SchemaField[] {
  const schema = tool.source === "a2a" ? skillInputOf(tool) ?? {} : tool.inputSchema;
  return fieldsOf(schema, tool.inputSchema, 1).filter(({ path }) => path.length > 0);
}

export function describeParameters(tool: Tool): string {
  return parametersOf(tool).map(({ path: [name], isRequired }) => isRequired ? name : `${name}?`).join(", ");
}
