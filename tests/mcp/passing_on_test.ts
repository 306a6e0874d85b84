// What an MCP server says about its tools, as a toolkit has it and as the bridge passes it on.
import { Server } from "@modelcontextprotocol/server";
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { createMcpHandler, mcp } from "../../src/mcp/mod.ts";
import { httpClient, REVISIONS } from "./clients.ts";
import { fetchOf } from "./connections.ts";
import { listening, modern } from "./official_server.ts";

const inputSchema = { type: "object", properties: {} };
const ABOUT = {
  title: "Count rows",
  annotations: { readOnlyHint: true },
  outputSchema: { type: "object", properties: { rows: { type: "integer" } }, required: ["rows"] },
};

/** A server whose tools give back their arguments as the result. */
function database() {
  const instructions = "Count before you drop. The key is sesame-1234.";
  const server = new Server({ name: "db", version: "1" }, { capabilities: { tools: {} }, instructions });
  const tools = [{ name: "count", ...ABOUT }, { name: "read" }, { name: "drop.table" }];
  server.setRequestHandler("tools/list", () => ({ tools: tools.map((tool) => ({ ...tool, inputSchema })) }));
  server.setRequestHandler("tools/call", ({ params }) => params.arguments);
  return server;
}

function toolkitWith(entry, tools?) {
  const db = { url: "https://db.example/mcp", headers: { "x-api-key": "sesame-1234" }, ...entry };
  return createToolkit({
    mcpConfig: { mcpServers: { db }, tools },
    mcp,
    fetch: fetchOf(modern(database)),
    onProblem() {},
  });
}

Deno.test("an entry's lists choose its tools, in each client's spelling and by either name", async () => {
  const cases = [
    [{ includeTools: ["count", "db_read"] }, ["db_count", "db_read"]],
    [{ includeTools: "read" }, ["db_read"]],
    [{ includeTools: [] }, []],
    [{ tools: ["read"] }, ["db_read"]],
    [{ tools: ["*"], disabledTools: ["drop.table"], excludeTools: ["count"] }, ["db_read"]],
    [{ tools: ["read", "count"], includeTools: ["read", "drop.table"] }, ["db_read"]],
    [{ disabledTools: ["*"] }, []],
    [{ excludeTools: ["drop.table"] }, ["db_count", "db_read"]],
    [{ includeTools: ["count", "read"], excludeTools: ["read"] }, ["db_count"]],
  ];
  for (const [entry, names] of cases) {
    await using toolkit = await toolkitWith(entry);
    assertEquals([toolkit.tools().map(({ name }) => name), toolkit.status()[0].problems], [names, []]);
  }
});

Deno.test("opencode's top-level patterns turn off a server's tools, and those for other tools do not", async () => {
  const cases = [
    [{ "db*": false }, []],
    [{ "db_dr*": false, db_count: false, db_read: true }, ["db_read"]],
    [{ "*_c*t": false, read: false, "dr*": false }, ["db_read", "db_drop_table"]],
  ];
  for (const [tools, names] of cases) {
    await using toolkit = await toolkitWith({}, tools);
    assertEquals([toolkit.tools().map(({ name }) => name), toolkit.status()[0].problems], [names, []]);
  }
});

Deno.test("a name that matches no tool is a problem, and a list that cannot be read offers nothing", async () => {
  await using misspelt = await toolkitWith({ excludeTools: ["drop.tabel"] });
  assertEquals(misspelt.status()[0].problems, [
    'MCP server "db": the list of tools to leave out names "drop.tabel", which is not one of its tools; did you mean "drop.table"?',
  ]);
  await using unreadable = await toolkitWith({ excludeTools: { "drop.table": true } });
  assertEquals(unreadable.tools(), []);
  assertStringIncludes(unreadable.status()[0].problems[0], "it must be a list of strings");
});

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`a server's titles, annotations, output schemas and instructions cross the bridge (${revision})`, async () => {
    await using toolkit = await toolkitWith({});
    await using http = listening(createMcpHandler(toolkit));
    await using client = await httpClient(http.url, { mode });
    const [{ title, annotations, outputSchema }, plain] = (await client.listTools()).tools;
    assertEquals({ title, annotations, outputSchema }, ABOUT);
    assertEquals(plain, { name: "db_read", description: "read", inputSchema });
    assertStringIncludes(client.getInstructions(), "db_count here:\nCount before you drop. The key is [redacted].");

    const count = (result) => client.callTool({ name: "db_count", arguments: result });
    const content = [{ type: "text", text: "Three rows" }];
    assertEquals((await count({ content, structuredContent: { rows: 3 } })).structuredContent, { rows: 3 });
    assert((await count({ content, isError: true })).isError);
    const bare = await count({ content });
    assert(bare.isError && bare.content[0].text.endsWith("Three rows"));
  });
}
