// A Worker that offers an agent, and the tools of an MCP server, from its bindings.
import { createToolkit } from "../../mod.ts";
import { createMcpHandler, mcp } from "../../src/mcp/mod.ts";

// A Worker notices a disconnect only at its second keep-alive. Those that are as frequent as promised come sooner here.
const { setInterval } = globalThis;
globalThis.setInterval = (run, ms) => setInterval(run, ms <= 2000 ? ms / 20 : ms);

let handler;
let lasting;

export default {
  async fetch(request, env, context) {
    if (new URL(request.url).pathname === "/connect") {
      const mcpServers = { http: { url: "${SERVER}" }, sse: { url: "${OLD_SERVER}" }, child: { command: "true" } };
      const toolkit = await createToolkit({ mcpConfig: { mcpServers }, mcp, env, onProblem() {} });
      const results = await Promise.all(["http", "sse"].map((name) => toolkit.execute(`${name}_echo`, { text: name })));
      await toolkit.close();
      return Response.json([results.map(({ output }) => output), toolkit.status().flatMap(({ problems }) => problems)]);
    }
    const { pathname, search } = new URL(request.url);
    if (pathname === "/later") {
      const mcpServers = {
        modern: { url: "${SERVER}" },
        sessionful: { url: "${SESSION_SERVER}" },
        old: { url: "${OLD_SERVER}" },
      };
      lasting ??= await createToolkit({ mcpConfig: { mcpServers }, mcp, env });
      return new Response((await lasting.execute(`${search.slice(1)}_echo`, { text: search.slice(1) })).output);
    }
    handler ??= createMcpHandler(await createToolkit({ agents: [{ card: "${CARD}" }], env }));
    return handler(request, context);
  },
};
