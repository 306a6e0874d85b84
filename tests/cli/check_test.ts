import { assert, assertEquals, assertMatch } from "@std/assert";
import { startSdk03 } from "../interop/sdk_03_server.ts";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { listening, sessionful } from "../mcp/official_server.ts";
import { deadUrl, rawAgent, rpcError } from "./agents.ts";
import { assertHas, assertPrints, ECHO, folderWith, stdioServer } from "./kit.ts";

async function reportOf(folder, options) {
  const { code, stdout } = await folder.run(["check", "--json"], options);
  const report = JSON.parse(stdout);
  assertEquals(code, report.ok ? 0 : 1);
  return { ...report, ...Object.fromEntries(report.entries.map((entry) => [entry.id, entry])) };
}

Deno.test("Two MCP servers, two agents and a dead entry give one toolkit, and check explains the dead one", async () => {
  await using one = await startSdk1();
  await using old = await startSdk03();
  await using web = listening(sessionful());
  const dead = deadUrl();
  await using folder = await folderWith({
    "mcp.json": {
      agents: { one: { card: one.url }, old: { card: old.url, prefix: "old" }, dead: { card: dead } },
      mcpServers: { local: stdioServer(), web: { url: web.url } },
    },
  });

  const { code, stdout } = await folder.run(["check"]);
  assertEquals(code, 1);
  assertMatch(stdout, /✗ dead \(agent\) on, cannot work\n.*\n +error +cannot reach .*check that .* is running/);
  assertHas(stdout, "✓ one (agent) on, works", "1.0 over JSONRPC", "0.3 over JSONRPC", `${one.url}/rpc`, ECHO);
  assertHas(stdout, "✓ local (MCP server) on, works", "✓ web (MCP server) on, works", "4 working, 1 failing");
  assertEquals([one.runs, old.runs], [[], []]);

  const listed = await folder.run(["tools", "--json"]);
  assertEquals(listed.code, 0);
  assertHas(listed.stderr, 'warning: Cannot call agent "dead"');
  const { entries } = await reportOf(folder);
  assertEquals(JSON.parse(listed.stdout).map(({ name }) => name), entries.flatMap(({ tools }) => tools));
  for (const tool of [ECHO, "old_echo"]) assertPrints(await folder.run(["call", tool, "hi"]), "echo: hi\n");
  for (const tool of ["local_echo", "web_echo"]) {
    assertPrints(await folder.run(["call", tool, "--data", '{"text": "hi"}']), "hi\n");
  }
});

Deno.test("Entries that are off or dropped, mistakes and every unset variable are shown with their places", async () => {
  await using folder = await folderWith({
    "mcp.json": `{
  "agents": {
    "asleep": { "card": "\${NOT_NEEDED}", "disabled": true },
    "keyed": { "card": "\${DESK_URL}", "headers": { "A": "\${DESK_KEY} \${MAYBE:-x}" }, "timout": 5000 },
    "wrong": { "url": "http://127.0.0.1:1" }
  },
  "mcpservers": { "a": { "command": "a" } },
  "mcpServers": { "gone": { "command": "no-such-program", "args": ["--key=hunter2"] } },
  "a2a": { "version": 2 }
}`,
  });
  const { code, stdout } = await folder.run(["check"]);
  assertEquals(code, 1);
  assertHas(stdout, '- asleep (agent) off\n  because   it has "disabled": true', "unset     DESK_URL, DESK_KEY\n");
  assertHas(stdout, 'mcp.json:4:86: "timout" is ignored; did you mean "timeout"?');
  assertHas(stdout, '✗ wrong (agent) dropped\n  error     mcp.json:5:16: it has no "card"');
  assertHas(
    stdout,
    'mcp.json:7:3: "mcpservers" is ignored',
    '"a2a.version" must be',
    '"no-such-program" was not found',
  );
  assert(!stdout.includes("hunter2"));

  const { asleep, keyed, wrong } = await reportOf(folder);
  assertEquals([asleep.state, keyed.error.code, wrong.state], ["off", "ENV_UNSET", "dropped"]);
  assertEquals([wrong.problems[0].line, wrong.problems[0].column], [5, 16]);
});

Deno.test("A warning or an entry that is off does not fail the check; a dropped entry does", async () => {
  await using agent = rawAgent(() => rpcError(-32001, "No"), { card: { skills: ["plain"] } });
  const agents = { a: { card: agent.url }, b: { card: agent.url }, off: { enabled: false } };
  await using folder = await folderWith({ "mcp.json": { agents } });
  const { code, stdout } = await folder.run(["check"]);
  assertEquals(code, 0);
  assertHas(stdout, "The card has skills that are plain strings; make each an object", 'set "prefix"');
  assertEquals(agent.methods, ["GetTask", "GetTask"]);
  await folder.write("mcp.json", { agents: { ...agents, none: {} } });
  assertEquals((await folder.run(["check"])).code, 1);
});

Deno.test("The read tells a working endpoint from a broken one, however the server words it", async () => {
  const page = (status) => () => new Response("<h1>Hello</h1>", { status });
  const cases = {
    spec: ["works", () => rpcError(-32001, "Nope")],
    internal: ["works", () => rpcError(-32603, "Error: task 123 does not exist")],
    plain: ["works", () => new Response("No such task", { status: 400 })],
    restList: ["works", ({ url }) => url.includes("/tasks/") ? page(404)() : Response.json({ tasks: [] }), "HTTP+JSON"],
    "token-crash": ["unproven", () => rpcError(-32603, "Internal error")],
    noTasks: ["unproven", () => rpcError(-32601, "Method not found")],
    onlyStreams: ["unproven", () => Response.json({ detail: "Invalid request" }, { status: 400 })],
    validator: ["unproven", page(422)],
    crash: ["unproven", page(500)],
    restNoReads: ["unproven", page(501), "HTTP+JSON"],
    throttled: ["unproven", page(429)],
    badKey: ["fails", () => new Response("API key not valid", { status: 400 })],
    gateway: ["fails", page(502)],
    refusedInside: ["fails", () => rpcError(-32000, "Invalid API key")],
    unauthorized: ["fails", page(401)],
    website: ["fails", page(200)],
    wrongPath: ["fails", page(404)],
    restWrongPath: ["fails", page(404), "HTTP+JSON"],
  };
  await using stack = new AsyncDisposableStack();
  const agents = Object.entries(cases).map((
    [id, [, answer, binding]],
  ) => [id, { card: stack.use(rawAgent(answer, { binding })).url, prefix: id }]);
  await using folder = await folderWith({ "mcp.json": { agents: Object.fromEntries(agents) } });
  const report = await reportOf(folder);
  for (const [id, [verdict]] of Object.entries(cases)) assertEquals([id, report[id].verdict], [id, verdict]);
  assertEquals([report.unauthorized.card.name, report.unauthorized.error.code], ["Raw", "UNAUTHENTICATED"]);
});

Deno.test("The dialect shown is the one that worked, and a URL does for a config", async () => {
  await using agent = rawAgent((_, { method }) => rpcError(method === "tasks/get" ? -32001 : -32601, "No"));
  await using folder = await folderWith();
  const { code, stdout } = await folder.run(["check", agent.url]);
  assertEquals(code, 0);
  assertHas(stdout, "0.3 over JSONRPC", "Raw_do");
});

Deno.test("A URL's query is left out of the errors too", async () => {
  const url = `${deadUrl()}/?api_key=hunter2`;
  await using folder = await folderWith({ "mcp.json": { agents: { a: { card: url } }, mcpServers: { m: { url } } } });
  const { code, stdout } = await folder.run(["check", "--json"]);
  assertEquals([code, stdout.includes("hunter2")], [1, false]);
  assertHas(stdout, "refused");
});

Deno.test("An accepted read proves nothing of an agent that may speak only 0.1, or that asks for credentials", async () => {
  const unversioned = { card: { supportedInterfaces: undefined, url: "/rpc" } };
  const onlyReads = (_, { method }) => rpcError(method === "tasks/get" ? -32001 : -32601, "No");
  await using old = rawAgent(onlyReads, { card: { ...unversioned.card, authentication: { schemes: ["public"] } } });
  await using newer = rawAgent(onlyReads, unversioned);
  const card = { securitySchemes: { key: { type: "http", scheme: "bearer" } }, security: [{ key: [] }] };
  await using guarded = rawAgent(() => rpcError(-32001, "No"), { card });
  const agents = {
    old: { card: old.url },
    newer: { card: newer.url },
    bare: { card: guarded.url },
    keyed: { card: guarded.url, headers: { Authorization: "Bearer abc" } },
  };
  await using folder = await folderWith({ "mcp.json": { agents } });
  const report = await reportOf(folder);
  assertEquals(Object.keys(agents).map((id) => report[id].verdict), ["unproven", "works", "unproven", "works"]);
  assertHas(report.old.proof, "A2A 0.1");
  assertHas(report.bare.proof, '"headers"');
});

Deno.test("A schema that no mending makes fit for a provider is a warning, with the fix", async () => {
  const inputSchema = { type: "object", properties: { "two words": { type: "string" } } };
  await using web = listening(async (request) => {
    const { id, method, params } = request.method === "POST" ? await request.json() : {};
    const results = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "web", version: "1" } },
      "tools/list": { tools: [{ name: "odd", inputSchema }] },
    };
    if (id === undefined) return new Response(null, { status: method ? 202 : 405 });
    const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No" } };
    return Response.json({ jsonrpc: "2.0", id, ...reply });
  });
  await using folder = await folderWith({ "mcp.json": { mcpServers: { web: { url: web.url } } } });
  const { code, stdout } = await folder.run(["check"]);
  assertMatch(stdout, /warning .*web_odd.*"two words".*excludeTools/);
  assertEquals(code, 0);
});

Deno.test("More tools than a provider takes is a warning, with the fix", async () => {
  const skills = Array.from({ length: 129 }, (_, index) => ({ id: `s${index}` }));
  await using agent = rawAgent(() => rpcError(-32001, "No such task"), { card: { skills } });
  await using folder = await folderWith();
  const { code, stdout } = await folder.run(["check", agent.url]);
  assertMatch(stdout, /warning +There are 129 tools.*--search/);
  assertEquals(code, 0);
});
