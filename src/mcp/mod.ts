/**
 * MCP in both directions: `mcp` connects the `mcpServers` of a config, and `createMcpHandler` and `serveMcpStdio` offer
 * a toolkit to MCP clients.
 *
 * @module
 */
export { createMcpHandler } from "./create_mcp_handler.ts";
export { mcp } from "./mcp.ts";
export { serveMcpStdio } from "./serve_mcp_stdio.ts";
