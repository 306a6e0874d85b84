import { assertEquals, assertStringIncludes } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { createMcpHandler, mcp } from "../../src/mcp/mod.ts";
import { ECHO, httpClient, officialAgent, textOf } from "./clients.ts";
import { script } from "./connections.ts";
import { listening, PIXEL, sessionful } from "./official_server.ts";

Deno.test("one config with both kinds of server, two agents and a dead entry gives one toolkit", async () => {
  await using first = await officialAgent();
  await using second = await officialAgent();
  await using web = listening(sessionful());
  const mcpConfig = {
    mcpServers: { local: script("./stdio_server.ts"), web: { url: web.url }, dead: { command: "callcard-no-such" } },
    agents: { first: { card: first.cardUrl }, second: { card: second.cardUrl, prefix: "second" } },
  };
  await using toolkit = await createToolkit({ mcpConfig, mcp, onProblem() {} });

  const rows = Object.fromEntries(toolkit.status().map((row) => [row.id, row]));
  assertEquals(Object.keys(rows).filter((id) => rows[id].state !== "ready"), ["dead"]);
  assertStringIncludes(rows.dead.problems[0], 'command "callcard-no-such" was not found');
  const calls = [["local_echo", "text"], ["web_echo", "text"], [ECHO, "task"], ["second_echo", "task"]];
  const results = await Promise.all(calls.map(([name, key]) => toolkit.execute(name, { [key]: "hi" })));
  assertEquals(results.map(({ output }) => output), ["hi", "hi", "echo: hi", "echo: hi"]);

  // An MCP server's tools cross the bridge too, files and all.
  await using bridge = listening(createMcpHandler(toolkit));
  await using client = await httpClient(bridge.url);
  const image = { type: "image", data: PIXEL, mimeType: "image/png" };
  const result = await client.callTool({ name: "local_give", arguments: { content: [image] } });
  assertEquals([textOf(result), result.content[1]], ["[file: file.png, image/png, 8 bytes]", image]);
});
