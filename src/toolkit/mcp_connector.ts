import type { Env } from "../config/env.ts";
import type { McpServerConfig } from "../config/mcp_server.ts";
import type { Fetch } from "../http/fetch.ts";
import type { Tool } from "../tool/tool.ts";

/** What a toolkit gives its connector. */
export interface McpConnectOptions {
  /** Where the references in the server's config get their values. The connector expands them. */
  env: Env;
  /** Makes HTTP requests. Default: the runtime's `fetch`. */
  fetch?: Fetch;
  /** Aborting it stops the attempt to connect. */
  signal?: AbortSignal;
  /** To be called with the server's new list, whenever it has changed. */
  onToolsChanged?(listing: McpListing): void;
}

/** What an MCP server offers. */
export interface McpListing {
  /** Its tools, named `<server>_<tool>`, or `<prefix>_<tool>` if its config has a `prefix`. */
  tools: Tool[];
  /** The server's own name for each tool, by which a lock finds it. */
  ownNames?: string[];
  /** What the server says about how to use its tools. */
  instructions?: string;
  /** Mistakes that were tolerated, each with its fix. They are shown in `status()` as they are. */
  problems?: string[];
}

/** A connected MCP server. */
export interface McpConnection extends McpListing {
  /** Reads the list again over the same connection. */
  list?(signal?: AbortSignal): Promise<McpListing>;
  /** Disconnects, and ends the child process if there is one. */
  close(): Promise<void>;
}

/**
 * Connects one entry of `mcpServers`; `mcp` from `@callcard/a2a/mcp` is one. If it rejects, it leaves nothing running,
 * and its message is shown in `status()` as it is.
 */
export type McpConnector = (
  name: string,
  server: McpServerConfig,
  options: McpConnectOptions,
) => Promise<McpConnection>;
