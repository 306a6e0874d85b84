import { assertEquals, assertMatch } from "@std/assert";
import { createToolkit } from "@callcard/a2a";
import { mcp } from "@callcard/a2a/mcp";

const only = (key, type = "string") => ({ type: "object", properties: { [key]: { type } }, required: [key] });

/** A toolkit with a server that lists these pages of tools, and answers a call with its arguments. */
function shop(...pages) {
  const results = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "s", version: "1" },
    }),
    "tools/list": ({ cursor = 0 } = {}) => ({
      tools: pages[cursor],
      nextCursor: pages[+cursor + 1] ? `${+cursor + 1}` : null,
    }),
    "tools/call": (params) => ({ content: [], structuredContent: params.arguments }),
  };
  async function fetch(url, init) {
    const request = new Request(url, init);
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const result = results[method]?.(params);
    return Response.json({ jsonrpc: "2.0", id, ...result ? { result } : { error: { code: -32601, message: "No" } } });
  }
  return createToolkit({
    mcpConfig: { mcpServers: { shop: { url: "https://shop.example" } } },
    mcp,
    fetch,
    onProblem() {},
  });
}

Deno.test("a server's odd tools are mended or left out, with a problem for each, and the others work", async () => {
  const deep = JSON.parse('{"not":'.repeat(300) + "{}" + "}".repeat(300));
  await using toolkit = await shop([
    { name: "stock", description: null, inputSchema: only("item") },
    { name: "union", inputSchema: { anyOf: [only("id"), only("item")] } },
    { name: "bare" },
    { name: "text", inputSchema: { type: "string" } },
  ], [
    null,
    { name: "deep", inputSchema: deep },
    { name: "loose", inputSchema: { type: "object", required: true, properties: [] } },
    { name: "promise", inputSchema: only("item"), outputSchema: "none" },
  ]);
  const [{ tools, problems }] = toolkit.status();
  assertEquals(tools, ["stock", "union", "bare", "loose", "promise"].map((name) => `shop_${name}`));
  for (const name of tools) assertEquals((await toolkit.execute(name, { item: "tea" })).output, '{"item":"tea"}');
  const named = problems.map((problem) => /tool "(?:shop_)?(\w*)"/i.exec(problem)[1]);
  assertEquals(named.sort(), ["", "bare", "deep", "loose", "promise", "text", "union"]);
});

Deno.test("an MCP tool's answer that breaks its output schema is an error", async () => {
  await using toolkit = await shop([{
    name: "count",
    inputSchema: { type: "object" },
    outputSchema: only("n", "integer"),
  }]);
  assertEquals((await toolkit.execute("shop_count", { n: 7 })).metadata.data, { n: 7 });
  const { output, metadata } = await toolkit.execute("shop_count", { n: "many" });
  assertEquals([metadata.code, metadata.data], ["OUTPUT_MISMATCH", undefined]);
  assertMatch(output, /n: .*"integer"[^]*\{"n":"many"\}/);
});
