// A bridge with one tool, and plain requests to it.
import { createToolkit, defineTool } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";

export const LIST = { method: "tools/list" };
export const callOf = (args = {}, _meta) => ({ method: "tools/call", params: { name: "do", arguments: args, _meta } });

export async function bridgeWith(run, options) {
  const toolkit = await createToolkit({ extraTools: [defineTool({ name: "do", description: "Does it", run })] });
  return createMcpHandler(toolkit, { auth: (request) => ({ id: request.headers.get("x-user") }), ...options });
}

export function post(user, message, more) {
  const accept = "application/json, text/event-stream";
  return new Request("https://bridge.example/mcp", {
    method: "POST",
    headers: { "content-type": "application/json", accept, ...user && { "x-user": user }, ...more },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
  });
}
