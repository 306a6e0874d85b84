import { assertEquals, assertStringIncludes } from "@std/assert";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createToolkit } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { bridgeSuite } from "./bridge_suite.ts";
import { clientOf, ECHO, httpClient, officialAgent, REVISIONS } from "./clients.ts";
import { script } from "./connections.ts";
import { listening } from "./official_server.ts";

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`an official agent works over stdio, in the ${revision} revision`, async (t) => {
    await using agent = await officialAgent();
    const transport = () => new StdioClientTransport(script("./stdio_bridge.ts", agent.cardUrl));
    await bridgeSuite(t, agent, (onForm) => clientOf(transport(), { mode, onForm }));
  });

  Deno.test(`an official agent works over HTTP, in the ${revision} revision`, async (t) => {
    await using agent = await officialAgent();
    await using toolkit = await createToolkit({ agents: [{ card: agent.cardUrl }] });
    await using http = listening(createMcpHandler(toolkit));
    await bridgeSuite(t, agent, (onForm) => httpClient(http.url, { mode, onForm }));
  });
}

Deno.test("stdio carries only the protocol, and a client that goes has its tasks canceled before serving ends", async () => {
  await using agent = await officialAgent();
  const { command, ...options } = script("./stdio_bridge.ts", agent.cardUrl);
  const process = new Deno.Command(command, { ...options, stdin: "piped", stdout: "piped", stderr: "piped" }).spawn();
  const clientInfo = { name: "test", version: "1" };
  const requests = [
    { method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
    { method: "tools/call", params: { name: "chatty" } },
    { method: "tools/call", params: { name: ECHO, arguments: { task: "hang" } } },
  ].map((request, id) => `${JSON.stringify({ jsonrpc: "2.0", id, ...request })}\n`);
  const [hanging, canceled] = [agent.nextHang(), agent.nextCancel()];
  const input = process.stdin.getWriter();
  await input.write(new TextEncoder().encode(requests.join("")));
  const taskId = await hanging;
  await input.close();

  const { code, stdout, stderr } = await process.output();
  assertEquals([code, await canceled], [0, taskId]);
  assertEquals(new TextDecoder().decode(stdout).trim().split("\n").map((line) => JSON.parse(line).id), [0, 1]);
  assertStringIncludes(new TextDecoder().decode(stderr), "stray line");
});

Deno.test("a request on stdio that is not UTF-8 is refused with the reason, and runs nothing", async () => {
  const { command, ...options } = script("./stdio_bridge.ts");
  const process = new Deno.Command(command, { ...options, stdin: "piped", stdout: "piped", stderr: "piped" }).spawn();
  const request = { jsonrpc: "2.0", id: 7, method: "tools/call", params: { name: "chatty", arguments: { a: "ø" } } };
  const input = process.stdin.getWriter();
  await input.write(Uint8Array.from(`${JSON.stringify(request)}\n`, (char) => char.charCodeAt(0)));
  await input.close();
  const { stdout, stderr } = await process.output();
  const { id, error } = JSON.parse(new TextDecoder().decode(stdout));
  assertEquals([id, error.message, stderr.length], [7, "The message is not UTF-8", 0]);
});
