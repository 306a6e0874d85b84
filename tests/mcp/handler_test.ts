import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { assert, assertEquals, assertNotEquals, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { CallcardError, ConfigError, createToolkit, defineTool } from "../../mod.ts";
import { bearerAuth } from "../../src/auth/mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { artifact, rawAgent, status, task } from "../cli/agents.ts";
import { clientOf, ECHO, httpClient, officialAgent, replyToOf, REVISIONS, textOf } from "./clients.ts";
import { listening } from "./official_server.ts";

const auth = bearerAuth({ ann: "token-of-ann", bob: "token-of-bob" });
const LIST = { jsonrpc: "2.0", id: 1, method: "tools/list" };
const HANG = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: ECHO, arguments: { task: "hang" } } };
const empty = await createToolkit({});

function post(body, headers) {
  return new Request("https://bridge.example/mcp", {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
}

async function refusal(responding) {
  const response = await responding;
  return [response.status, (await response.json()).error.message];
}

/** A bridge to the official agent. `client(options)` connects the official client to it. */
async function bridged(options) {
  const stack = new AsyncDisposableStack();
  const agent = stack.use(await officialAgent());
  const handler = createMcpHandler(await createToolkit({ agents: [{ card: agent.cardUrl }] }), options);
  const { url } = stack.use(listening(handler));
  stack.defer(handler.close);
  const client = async (options) => stack.use(await httpClient(url, options));
  return Object.assign(stack, { agent, handler, client });
}

/** Checks that the owner's question and context are out of the other's reach, and still within the owner's. */
async function assertApart(agent, owner, other) {
  const asked = await owner.call({ task: "ask" });
  const { taskId, contextId } = agent.runs.at(-1);
  for (const args of [{ task: "Paris", replyTo: taskId }, { waitFor: taskId }]) {
    assertStringIncludes(textOf(await other.call(args)), "is not from this conversation");
  }
  await other.call({ task: "hello" });
  assertNotEquals(agent.runs.at(-1).contextId, contextId);
  assertEquals(textOf(await owner.call({ task: "Oslo", replyTo: replyToOf(asked) })), "Booked for Oslo");
}

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`two anonymous clients share no task or context (${revision})`, async () => {
    await using bridge = await bridged();
    await assertApart(bridge.agent, await bridge.client({ mode }), await bridge.client({ mode }));
  });

  Deno.test(`two callers share no task or context, and each keeps a context of its own (${revision})`, async () => {
    await using bridge = await bridged({ auth });
    const ann = await bridge.client({ mode, token: "token-of-ann" });
    // Where there are sessions, Bob has even learnt the id of Ann's.
    const bob = await bridge.client({ mode, token: "token-of-bob", sessionId: ann.transport.sessionId });
    await assertApart(bridge.agent, ann, bob);
    await ann.call({ task: "hello" });
    assertEquals(bridge.agent.runs.at(-1).contextId, bridge.agent.runs[0].contextId);
  });

  Deno.test(`the conversation used longest ago is forgotten past the limit (${revision})`, async () => {
    await using bridge = await bridged({ limits: { conversations: 2 } });
    const asked = [];
    for (let count = 0; count < 3; count++) {
      const client = await bridge.client({ mode });
      asked.push({ client, replyTo: replyToOf(await client.call({ task: "ask" })) });
    }
    const answer = async ({ client, replyTo }) => textOf(await client.call({ task: "Oslo", replyTo }));
    assertEquals(await answer(asked[1]), "Booked for Oslo");
    assertStringIncludes(await answer(asked[0]), "is not from this conversation");
  });

  Deno.test(`a client that disconnects has its task canceled (${revision})`, async () => {
    await using bridge = await bridged();
    const client = await bridge.client({ mode });
    const [hanging, canceled] = [bridge.agent.nextHang(), bridge.agent.nextCancel()];
    await assertRejects(() => client.call({ task: "hang" }, { onprogress: () => client.close() }));
    assertEquals(await canceled, await hanging);
  });
}

Deno.test("an anonymous client with no session waits for a task with its ticket", async () => {
  await using agent = await officialAgent();
  const toolkit = await createToolkit({ agents: [{ card: agent.cardUrl }] });
  const execute = (name, args, ctx) =>
    toolkit.execute(name, args, { ...ctx, timeout: args.waitFor ? undefined : 1000 });
  await using http = listening(createMcpHandler({ ...toolkit, execute }));
  await using client = await httpClient(http.url, { mode: REVISIONS[2026] });
  const [, waitFor] = /waitFor: (\S+~\S+)/.exec(textOf(await client.call({ task: "hang" })));
  agent.release();
  assertEquals(textOf(await client.call({ waitFor })), "echo: hang");
});

Deno.test("one client's cancellation does not end another's call of the same id", async () => {
  await using bridge = await bridged();
  const session = () => ({ "mcp-session-id": crypto.randomUUID() });
  const hanging = bridge.agent.nextHang();
  const response = await bridge.handler(post(HANG, session()));
  await hanging;
  const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: HANG.id } };
  assertEquals((await bridge.handler(post(cancel, session()))).status, 202);
  bridge.agent.release();
  assertStringIncludes(await response.text(), "echo: hang");
});

Deno.test("ending a session cancels its tasks, and its id is then refused", async () => {
  await using bridge = await bridged();
  const headers = { "mcp-session-id": crypto.randomUUID() };
  const [hanging, canceled] = [bridge.agent.nextHang(), bridge.agent.nextCancel()];
  const response = await bridge.handler(post(HANG, headers));
  const taskId = await hanging;
  const ended = await bridge.handler(new Request("https://bridge.example/mcp", { method: "DELETE", headers }));
  assertEquals([ended.status, await canceled, await response.text()], [204, taskId, ""]);
  for (const id of [headers["mcp-session-id"], "1"]) {
    assertEquals((await refusal(bridge.handler(post(LIST, { "mcp-session-id": id }))))[0], 404);
  }
});

Deno.test("calls past the limit get 429, and closing cancels the running ones and refuses the rest", async () => {
  await using bridge = await bridged({ limits: { runningTasks: 1 } });
  const hanging = bridge.agent.nextHang();
  const kept = [];
  await bridge.handler(post(HANG), { waitUntil: (work) => kept.push(work) });
  const taskId = await hanging;
  const busy = await bridge.handler(post(HANG));
  assertEquals([busy.headers.get("retry-after"), kept.length], ["1", 1]);
  assertEquals(await refusal(busy), [429, "At most 1 calls may run at once (limits.runningTasks)"]);

  let canceled;
  bridge.agent.nextCancel().then((id) => canceled = id);
  await bridge.handler.close();
  assertEquals(canceled, taskId);
  assertEquals((await refusal(bridge.handler(post(LIST))))[0], 503);
});

Deno.test("a request with a wrong token gets 401 and a challenge that says so", async () => {
  const handler = createMcpHandler(empty, { auth });
  const refused = await handler(post(LIST, { authorization: "Bearer wrong" }));
  assertEquals([refused.status, refused.headers.get("www-authenticate")], [
    401,
    'Bearer realm="agent", error="invalid_token"',
  ]);
  const allowed = await handler(post(LIST, { authorization: "Bearer token-of-ann" }));
  assertStringIncludes(await allowed.text(), '"tools":[]');
});

Deno.test("an error in auth is reported, and not shown to the caller", async () => {
  const errors = [];
  const failing = () => Promise.reject(new Error("db password"));
  const handler = createMcpHandler(empty, { auth: failing, onError: (error) => errors.push(error.message) });
  assertEquals([await refusal(handler(post(LIST))), errors], [[500, "Internal error"], ["db password"]]);
});

Deno.test("only pages from a listed origin may call", async () => {
  const origin = "https://app.example";
  const handler = createMcpHandler(empty, { cors: [origin] });
  assertEquals((await refusal(handler(post(LIST, { origin: "https://other.example" }))))[0], 403);
  const allowed = await handler(post(LIST, { origin }));
  assertEquals([allowed.status, allowed.headers.get("access-control-allow-origin")], [200, origin]);
  assertStringIncludes(allowed.headers.get("access-control-expose-headers"), "mcp-session-id");
  await allowed.text();

  const guarded = createMcpHandler(empty, { cors: [origin], auth });
  const preflight = await guarded(new Request("https://bridge.example/", { method: "OPTIONS", headers: { origin } }));
  assertEquals([preflight.status, preflight.headers.get("access-control-allow-methods")], [204, "POST, DELETE"]);
});

Deno.test("a bad request is refused with its reason", async () => {
  const handler = createMcpHandler(empty, { limits: { requestBytes: 100, jsonDepth: 5 } });
  const cases = [
    [post({ ...LIST, padding: "x".repeat(100) }), 413, "limits.requestBytes"],
    [post("[[[[[[]]]]]]"), 400, "limits.jsonDepth"],
    [post("{"), 400, "not valid JSON"],
    [post(""), 400, "no body"],
    [post("null"), 400, "JSON-RPC"],
    [post(LIST, { "content-type": "text/plain" }), 415, "Content-Type"],
    [new Request("https://bridge.example/"), 405, "streamable HTTP"],
  ];
  for (const [request, status, reason] of cases) {
    const [actual, message] = await refusal(handler(request));
    assertEquals(actual, status, message);
    assertStringIncludes(message, reason);
  }
});

Deno.test("a wrong limit is refused when the handler is made", () => {
  assertThrows(() => createMcpHandler(empty, { limits: { taskMs: 1 } }), ConfigError, 'no "limits.taskMs"');
  assertThrows(() => createMcpHandler(empty, { limits: { conversations: 0 } }), ConfigError, "1 or more");
});

Deno.test("the server has the given name, lists the skills, and leaves another tool's replyTo alone", async () => {
  const execute = (args) => Promise.resolve({ output: args.replyTo, isError: false });
  const toolkit = await createToolkit({
    skills: [{ name: "haiku", description: "Writes haiku", content: "Five, seven, five." }],
    extraTools: [{
      name: "mail",
      description: "Sends mail",
      inputSchema: { type: "object" },
      source: "custom",
      execute,
    }],
  });
  await using http = listening(createMcpHandler(toolkit, { name: "poet", version: "2.0.0" }));
  await using client = await httpClient(http.url, { mode: REVISIONS[2026] });
  assertEquals(client.getServerVersion(), { name: "poet", version: "2.0.0" });
  assert(client.getInstructions().includes("Writes haiku"));
  const { content } = await client.callTool({ name: "mail", arguments: { replyTo: "ann@example.com" } });
  assertEquals(content, [{ type: "text", text: "ann@example.com" }]);
});

for (const [revision, mode] of Object.entries(REVISIONS)) {
  Deno.test(`a burst of calls cannot pass the limit while auth is pending (${revision})`, async () => {
    const BURST = 20;
    const [allArrived, allSeen, finish] = [Promise.withResolvers(), Promise.withResolvers(), Promise.withResolvers()];
    const counts = { arrived: 0, started: 0, refused: 0 };
    function count(name) {
      counts[name]++;
      if (counts.arrived === BURST) allArrived.resolve();
      if (counts.started + counts.refused === BURST) allSeen.resolve();
    }
    let isBurst = false;
    async function slowAuth() {
      if (isBurst) {
        count("arrived");
        await allArrived.promise;
      }
      return { id: "ann" };
    }
    function run() {
      if (isBurst) count("started");
      return finish.promise;
    }
    const toolkit = await createToolkit({ extraTools: [defineTool({ name: ECHO, description: "Waits", run })] });
    const handler = createMcpHandler(toolkit, { auth: slowAuth, limits: { runningTasks: 2 } });
    // With no socket in between, every request takes each step at the same time.
    async function fetch(url, init) {
      const response = await handler(new Request(url, init));
      if (response.status === 429) count("refused");
      return response;
    }
    const transport = new StreamableHTTPClientTransport(new URL("https://bridge.example/mcp"), { fetch });
    await using client = await clientOf(transport, { mode });

    isBurst = true;
    const calls = Promise.allSettled(Array.from({ length: BURST }, () => client.call({})));
    await allSeen.promise;
    finish.resolve("done");
    await calls;
    assertEquals(counts, { arrived: BURST, started: 2, refused: BURST - 2 });
    isBurst = false;
    assertEquals(textOf(await client.call({})), "done");
    await handler.close();
  });

  Deno.test(`a tool gets the caller that auth gave (${revision})`, async () => {
    const whoami = defineTool({ name: ECHO, description: "Names the caller", run: (_args, ctx) => ctx.caller.id });
    await using http = listening(createMcpHandler(await createToolkit({ extraTools: [whoami] }), { auth }));
    await using ann = await httpClient(http.url, { mode, token: "token-of-ann" });
    await using bob = await httpClient(http.url, { mode, token: "token-of-bob" });
    assertEquals((await Promise.all([ann.call({}), bob.call({})])).map(textOf), ["ann", "bob"]);
  });

  Deno.test(`an agent is called with the credentials made from each caller's token (${revision})`, async () => {
    await using agent = rawAgent(({ headers }) => {
      const user = headers.get("x-user") === "for token-of-ann" ? "Ann" : "someone else";
      return [task(), artifact([{ text: user }]), status("COMPLETED")];
    });
    const credentials = ({ caller }) => caller && { "x-user": `for ${caller.token}` };
    await using http = listening(createMcpHandler(await createToolkit({ agents: [agent.url], credentials }), { auth }));
    for (const [token, user] of [["token-of-ann", "Ann"], ["token-of-bob", "someone else"]]) {
      await using client = await httpClient(http.url, { mode, token });
      assertEquals(textOf(await client.callTool({ name: "Raw_do", arguments: { task: "Who?" } })), user);
    }
  });

  Deno.test(`progress shows an agent's notes, but not its thoughts (${revision})`, async () => {
    const thinking = status("WORKING", "A secret plan");
    thinking.statusUpdate.status.message.parts[0].metadata = { adk_thought: true };
    const answer = artifact([{ text: "Another secret", metadata: { adk_thought: true } }, { text: "4" }]);
    const events = [task(), thinking, status("WORKING", "Looking it up"), answer, status("COMPLETED")];
    await using agent = rawAgent(() => events);
    const toolkit = await createToolkit({ agents: [{ card: agent.url }] });
    await using http = listening(createMcpHandler(toolkit));
    await using client = await httpClient(http.url, { mode });
    const messages = [];
    const onprogress = ({ message }) => messages.push(message);
    const result = await client.callTool({ name: toolkit.tools()[0].name, arguments: { task: "go" } }, { onprogress });
    assertEquals(textOf(result), "4");
    assert(messages.includes("Looking it up") && messages.includes("4"), messages.join());
    assertEquals(messages.filter((message) => message.includes("secret")), []);
  });
}

Deno.test("a call that is refused before it starts does not count against the limit", async () => {
  const now = defineTool({ name: "now", description: "Tells the time", run: () => "noon" });
  const handler = createMcpHandler(await createToolkit({ extraTools: [now] }), { limits: { runningTasks: 1 } });
  const call = { ...HANG, params: { name: "now" } };
  await (await handler(post({ ...call, params: {} }))).text();
  await (await handler(post({ ...call, id: undefined }))).text();
  await (await handler(post(call, { accept: "text/html" }))).text();
  assertStringIncludes(await (await handler(post(call))).text(), "noon");
});

Deno.test("an agent whose card needs a login has a stand-in tool that gives the command, until the user has logged in", async () => {
  await using agent = rawAgent(() => []);
  let hasLoggedIn = false;
  function credentials() {
    if (!hasLoggedIn) throw new CallcardError("LOGIN_REQUIRED", "you are not logged in; run: callcard login desk");
  }
  const mcpConfig = { agents: { desk: { card: agent.url } } };
  const toolkit = await createToolkit({ mcpConfig, credentials, onProblem() {} });
  await using http = listening(createMcpHandler(toolkit));
  await using client = await httpClient(http.url);
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  assertEquals(await names(), ["desk_needs_login"]);
  const result = await client.callTool({ name: "desk_needs_login" });
  assert(result.isError && textOf(result).includes("run: callcard login desk"), textOf(result));
  hasLoggedIn = true;
  assertStringIncludes(textOf(await client.callTool({ name: "desk_needs_login" })), "tools are: Raw_do");
  assertEquals(await names(), ["Raw_do"]);
});
