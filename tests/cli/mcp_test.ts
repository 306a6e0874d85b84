import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { assert, assertEquals, assertRejects } from "@std/assert";
import { accept, clientOf, httpClient, officialAgent, REVISIONS, textOf } from "../mcp/clients.ts";
import { listening } from "../mcp/official_server.ts";
import { agentGiving, deadUrl } from "./agents.ts";
import { assertFails, assertHas, CLI, denoEntry, ECHO, ENV, folderFor, folderWith, stdioServer } from "./kit.ts";

const TOOLS = [ECHO, "Demo_Agent_book_trip"];
const INITIALIZE = {
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
};

const lineOf = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name);

function stdioClient(folder, options, ...flags) {
  const parameters = {
    command: Deno.execPath(),
    args: [...CLI, "mcp", ...flags],
    cwd: folder.path,
    env: ENV,
    stderr: "ignore",
  };
  return clientOf(new StdioClientTransport(parameters), options);
}

/** Lists, calls, hears progress, answers a question and cancels. */
async function assertBridges(client, agent) {
  assertEquals(await namesOf(client), TOOLS);
  const progress = [];
  const streamed = await client.call({ task: "chunks" }, { onprogress: ({ message }) => progress.push(message) });
  assertEquals(textOf(streamed), "Hello, wörld");
  assert(progress.includes("Writing"));
  assertEquals(textOf(await client.call({ task: "ask" })), "Booked for Oslo");

  const [hanging, canceled, controller] = [agent.nextHang(), agent.nextCancel(), new AbortController()];
  const begun = Promise.withResolvers();
  const call = client.call({ task: "hang" }, { signal: controller.signal, onprogress: begun.resolve });
  const [taskId] = await Promise.all([hanging, begun.promise]);
  controller.abort();
  await assertRejects(() => call);
  assertEquals(await canceled, taskId);
}

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`The official ${revision} client lists, calls, answers and cancels an official agent over stdio`, async () => {
    await using agent = await officialAgent();
    await using folder = await folderFor(agent);
    await using client = await stdioClient(folder, { mode, onForm: () => accept("Oslo") });
    await assertBridges(client, agent);
  });
}

Deno.test("Over HTTP it does the same, for the holder of the token only, and leaves out its own entry", async () => {
  await using agent = await officialAgent();
  const own = deadUrl();
  const mcpServers = { callcard: { url: `${own}/mcp` } };
  await using folder = await folderWith({ "mcp.json": { agents: { demo: { card: agent.url } }, mcpServers } });
  const token = "a-long-random-token";
  const args = ["mcp", "--http", new URL(own).port, "--token-env", "MCP_TOKEN"];
  await using server = folder.start(args, { env: { MCP_TOKEN: token } });
  const [, url] = await server.until(/over MCP at (\S+)\n/);
  await assertRejects(() => httpClient(url));
  {
    await using client = await httpClient(url, { token, onForm: () => accept("Oslo") });
    await assertBridges(client, agent);
  }
  server.kill("SIGTERM");
  const result = await server.done;
  assertFails(result, 0, '"Authorization": "Bearer ${MCP_TOKEN}"');
  assert(!result.stderr.includes("warning"), result.stderr);
  assertFails(await folder.run(["mcp", "--public"]), 2, "goes with --http");
});

Deno.test("Initialize is answered while a peer is slow, the list waits for it, and output is only protocol", async () => {
  await using agent = await officialAgent();
  const gate = Promise.withResolvers();
  await using slow = listening(() => gate.promise.then(() => fetch(agent.cardUrl)));
  const agents = { dead: { card: deadUrl() }, slow: { card: `${slow.url}/card.json` } };
  await using folder = await folderWith({ "mcp.json": { agents } });
  await using server = folder.spawn(["mcp"], { stdin: "open" });
  await server.type([INITIALIZE, { id: 2, method: "tools/list" }, { id: 3, method: "ping" }].map(lineOf).join(""));
  await server.until(/"id":3/).finally(gate.resolve);
  await server.until(/"id":2/);
  await server.endInput();
  const { code, stdout, stderr } = await server.done;
  const replies = stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
  assertEquals([code, replies.map(({ id }) => id)], [0, [1, 3, 2]]);
  assertEquals(replies[2].result.tools.map(({ name }) => name), TOOLS);
  assertHas(stderr, 'agent "dead"');
});

Deno.test("It ends, and leaves no child, when its client goes or it gets SIGTERM", async () => {
  await using folder = await folderWith({ "mcp.json": { mcpServers: { local: stdioServer("stubborn") } } });
  for (const stop of [(server) => server.endInput(), (server) => server.kill("SIGTERM")]) {
    await using server = folder.spawn(["mcp"], { stdin: "open" });
    await server.type(
      [INITIALIZE, { id: 2, method: "tools/call", params: { name: "local_about" } }].map(lineOf).join(""),
    );
    const [, pid] = await server.until(/"pid":(\d+)/);
    await stop(server);
    assertEquals((await server.done).code, 0);
    assertEquals((await folder.exec("sh", ["-c", `kill -0 ${pid}`]).done).code, 1);
  }
  assertEquals((await folder.spawn(["mcp"]).done).code, 0);
});

Deno.test("Its own entry adds no tools and starts no chain, under any launcher; another config's does add", async () => {
  await using agent = await officialAgent();
  const agents = { demo: { card: agent.url } };
  const command = [Deno.execPath(), ...CLI].map((word) => `"${word}"`).join(" ");
  const mcpServers = {
    plain: { command: "./callcard", args: ["mcp", "--config", "${workspaceFolder}/mcp.json"] },
    hidden: { ...denoEntry(), command: "sh", args: ["launch.sh"] },
    nested: denoEntry(...CLI, "mcp", "other.json"),
  };
  await using folder = await folderWith({
    "mcp.json": { agents, mcpServers },
    "other.json": { agents },
    "callcard": "#!/bin/sh\necho plain >> starts",
    // The count ends a chain of processes if the guard is ever broken.
    "launch.sh": `echo hidden >> starts; [ $(wc -l < starts) -le 3 ] && exec ${command} mcp`,
  });
  await Deno.chmod(`${folder.path}/callcard`, 0o755);
  await using client = await stdioClient(folder);
  assertEquals(await namesOf(client), [...TOOLS, ...TOOLS.map((name) => `nested_${name}`)]);
  assertEquals(await folder.read("starts"), "hidden\n");
  const { code, stdout } = await folder.run(["check"]);
  assertEquals(code, 0);
  assertHas(stdout, 'it is "callcard mcp" on this same file');
});

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`A ${revision} client is told when an agent that was down has brought its tools`, async () => {
    await using agent = await officialAgent();
    let isUp = false;
    await using late = listening(() => isUp ? fetch(agent.cardUrl) : new Response(null, { status: 404 }));
    await using folder = await folderFor({ url: `${late.url}/card.json` });
    const changed = Promise.withResolvers();
    const listChanged = { tools: { onChanged: (_error, tools) => changed.resolve(tools) } };
    await using client = await stdioClient(folder, { mode, listChanged });
    assertEquals(await namesOf(client), []);
    isUp = true;
    assertEquals((await changed.promise).map(({ name }) => name), TOOLS);
  });
}

Deno.test("A file that is too large for stdio is left out, and the connection lasts", async () => {
  const files = [{ raw: "A".repeat(11_000_000), filename: "big.bin" }, { raw: "AAAA", filename: "small.bin" }];
  await using agent = agentGiving([{ text: "Here" }, ...files]);
  await using folder = await folderFor(agent);
  await using client = await stdioClient(folder);
  const { content } = await client.callTool({ name: "Raw_do", arguments: { task: "go" } });
  assertHas(content[0].text, "Here", "big.bin");
  assertEquals([content.length, content[1].resource.blob], [3, "AAAA"]);
  assertHas(content[2].text, "1 of this result's parts did not fit");
  assertEquals(await namesOf(client), ["Raw_do"]);
});

Deno.test("After --wait, a long task is answered with the way to go on, and is not canceled", async () => {
  await using agent = await officialAgent();
  await using folder = await folderFor(agent);
  await using client = await stdioClient(folder, {}, "--wait", "300ms");
  const result = await client.call({ task: "hang" }, { timeout: 40_000 });
  assertHas(textOf(result), "waitFor");
  assertEquals([!!result.isError, agent.canceled.length], [false, 0]);
});
