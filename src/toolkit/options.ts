import type { Agent } from "../config/agent.ts";
import type { RemoteOptions } from "../client/options.ts";
import type { Telemetry } from "../tool/telemetry.ts";
import type { Tool } from "../tool/tool.ts";
import type { McpConnector } from "./mcp_connector.ts";
import type { ToolMiddleware } from "./middleware.ts";
import type { Skill, TypedSkill } from "./skill.ts";
import type { SourceStatus } from "./toolkit.ts";

/** Options of `createToolkit`. Aborting `signal` stops the toolkit from being created, and has no effect after that. */
export interface ToolkitOptions extends RemoteOptions {
  /** An `mcp.json`: its path, its URL, its parsed JSON, or what `parseConfig` made of it. */
  mcpConfig?: string | URL | object;
  /** Lets a config that was fetched from a URL start commands, read the environment and get `credentials`. Default: false. */
  trustConfig?: boolean;
  /** Agents to add to those in the config, as descriptors or the URLs of their cards. */
  agents?: readonly (Agent | string)[];
  /** The skills that a server publishes. A model can load those that have `content` with the `skill` tool. */
  skills?: readonly (Skill | TypedSkill)[];
  /** Tools of your own, such as those from `defineTool`. */
  extraTools?: readonly Tool[];
  /** Functions that wrap every call of every tool, however it was reached. The first is outermost. Default: none. */
  middleware?: readonly ToolMiddleware[];
  /** Records traces: pass `otel()` from `@callcard/a2a/otel`. Handlers and model runs take it from their toolkit. */
  telemetry?: Telemetry;
  /** Connects the config's `mcpServers`: pass `mcp` from `@callcard/a2a/mcp`. Without it they are skipped. */
  mcp?: McpConnector;
  /** There are no built-in shell or file tools, so only `false` is accepted. */
  builtins?: false;
  /** Called when an entry has new problems, with one to a line and its row of `status()`. Default: `console.warn`. */
  onProblem?: (message: string, status: SourceStatus) => void;
}
