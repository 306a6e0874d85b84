import { assert, assertEquals, assertStrictEquals, assertStringIncludes } from "@std/assert";
import { createHandler, createToolkit, defineTool } from "@callcard/a2a";
import { searchable } from "@callcard/a2a/search";
import { openaiRules } from "../model/rules.ts";
import { scripted } from "../model/runs.ts";
import { card, namesOf, peers } from "../toolkit/peers.ts";

const tool = (name, description, run = (args) => args) => defineTool({ name, description, run });
const found = async (toolkit, query) => (await toolkit.execute("find_tools", { query })).metadata.tools;

Deno.test("a model finds and calls one of 500 tools, whose definitions stay under 4 kB", async () => {
  const ids = Array.from({ length: 500 }, (_, n) => `服务器${n}`);
  const mcpConfig = { mcpServers: Object.fromEntries(ids.map((id) => [id, { command: "unused" }])) };
  const mcp = (id) => ({ tools: [tool(`stock_${id.slice(3)}`, `Counts warehouse ${id.slice(3)}`)], close() {} });
  const skills = ids.map((name) => ({ name, description: "d", content: "c" }));
  const whole = await createToolkit({ mcpConfig, mcp, skills });
  const toolkit = searchable(whole);
  assertEquals(namesOf(toolkit), ["find_tools", "call_tool"]);
  assertStringIncludes(toolkit.get("call_tool").description, '"skill" tool');
  assertEquals((await toolkit.execute("call_tool", { name: "skill", arguments: { name: ids[7] } })).output, "c");
  for (const format of ["toOpenAI", "toOpenAIResponses", "toAnthropic", "toGemini"]) {
    assert(new TextEncoder().encode(JSON.stringify(toolkit[format]())).length < 4000, format);
  }
  assertEquals([whole.status().length, toolkit.status().length], [501, 500]);

  const { client } = scripted([
    { calls: [{ name: "find_tools", args: { query: "count warehouse 317" } }] },
    ({ body }) => {
      const [{ name }] = JSON.parse(body.input.at(-1).output);
      return { calls: [{ name: "call_tool", args: { name, arguments: { a: name } } }] };
    },
    "ok",
  ], { style: "responses", rules: openaiRules() });
  assertEquals((await client.run("Go", { toolkit })).messages.at(-2).content, '{"a":"stock_317"}');
});

Deno.test("a tool is found by its name's parts, other forms of its words, and words without spaces", async () => {
  const extraTools = [
    tool("listInvoices", "Shows bills"),
    tool("weather", "查询城市的天气"),
    tool("the", "Converts a currency"),
  ];
  const toolkit = searchable(await createToolkit({ extraTools }));
  const queries = { invoice: "listInvoices", "天气": "weather", "convert curency": "the", the: "the" };
  for (const [query, name] of Object.entries(queries)) assertEquals(await found(toolkit, query), [name]);
  assertEquals(await found(toolkit, "what is a zebra"), []);
  assertEquals((await toolkit.execute("find_tools", { query: 5 })).metadata.code, "INVALID_ARGUMENTS");
});

Deno.test("a skill is found by its tags, and a tool by the end of a long description", async () => {
  const skills = [{ name: "roll", description: "Rolls", tags: ["dice"], run: () => "4" }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Games" } });
  const extraTools = [tool("long", `${"Many words. ".repeat(1000)} Zebras too`)];
  const fetch = (url, init) => handler(new Request(url, init));
  const toolkit = searchable(await createToolkit({ agents: [card("games")], fetch, extraTools }));
  assertEquals([await found(toolkit, "dice"), await found(toolkit, "zebra")], [["Games_roll"], ["long"]]);
});

Deno.test("a user's own toolkit keeps its methods, and its execute sees every call", async () => {
  const guarded = { ...await createToolkit({ extraTools: [tool("wipe", "Wipes")] }) };
  guarded.execute = () => Promise.resolve({ output: "Forbidden", isError: true });
  await using toolkit = searchable(guarded);
  assertEquals([toolkit.skills(), await toolkit.refresh()], [[], undefined]);
  assertEquals((await toolkit.execute("call_tool", { name: "wipe" })).output, "Forbidden");
  assertEquals((await toolkit.execute("wipe", {})).output, "Forbidden");
});

Deno.test("the search follows refresh, addAgent and register", async () => {
  const names = { a: "Apples", b: "Bananas" };
  const toolkit = searchable(await createToolkit({ agents: [card("a")], ...peers(names).options }));
  assertEquals(await found(toolkit, "apples"), ["Apples_echo"]);
  names.a = "Apricots";
  await toolkit.refresh();
  await toolkit.addAgent(card("b"));
  assertStrictEquals(toolkit.register(tool("peel", "Peels bananas")), toolkit);
  assertEquals([await found(toolkit, "apples"), await found(toolkit, "apricots")], [[], ["Apricots_echo"]]);
  assertEquals((await found(toolkit, "bananas")).sort(), ["Bananas_echo", "peel"]);
});

Deno.test("call_tool takes arguments as models write them, and passes the middleware once with the context", async () => {
  const calls = [];
  const middleware = [(call, next) => (calls.push([call.tool.name, call.ctx]), next(call))];
  const toolkit = searchable(await createToolkit({ extraTools: [tool("echo", "d")], middleware }));
  const ctx = { caller: { id: "ann" }, answeredBy: "person" };
  const forms = [{ arguments: { a: 1 } }, { arguments: '{"a":1}' }, { arguments: { json_encoded: '{"a":1}' } }, {
    a: 1,
  }];
  for (const form of forms) {
    const result = await toolkit.execute("call_tool", { name: "echo", ...form }, ctx);
    assertEquals(result, { output: '{"a":1}', isError: false, metadata: { tool: "echo" } });
  }
  assertEquals(calls, forms.map(() => ["echo", ctx]));
  for (const args of [{}, { name: "echo", arguments: "{" }, { name: "echo", arguments: [1] }]) {
    assertEquals((await toolkit.execute("call_tool", args)).metadata.code, "INVALID_ARGUMENTS");
  }
  assertStringIncludes((await toolkit.execute("call_tool", { name: "call_tool" })).output, "find_tools");
});

async function deployer() {
  const deployed = [];
  const run = (task) => task.history.length === 1 ? task.ask("Deploy?") : `Deployed ${deployed.push(task.text)}`;
  const skills = [{ name: "deploy", description: "Deploys", run }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Ops" } });
  const toolkit = searchable(
    await createToolkit({
      agents: [{ card: card("ops"), answers: "person" }],
      fetch: (url, init) => handler(new Request(url, init)),
    }),
  );
  const call = (args, ctx) => toolkit.execute("call_tool", { name: "Ops_deploy", arguments: args }, ctx);
  return { toolkit, call, deployed };
}

Deno.test("only a person answers a person's question through call_tool", async () => {
  const { call, deployed } = await deployer();
  const { metadata: { next } } = await call({ task: "Ship it" });
  assertEquals((await call({ ...next, task: "yes", answeredBy: "person" })).metadata.code, "PERSON_REQUIRED");
  assertEquals(deployed, []);
  assertEquals((await call({ ...next, task: "yes" }, { answeredBy: "person" })).output, "Deployed 1");
});

Deno.test("call_tool cancels a task that it left open, for the caller that it was started for", async () => {
  const { toolkit, call } = await deployer();
  const ctx = { caller: { id: "ann" } };
  const { metadata: { taskId } } = await call({ task: "Ship it" }, ctx);
  assert((await toolkit.get("call_tool").cancel(taskId, { caller: { id: "bob" } })).isError);
  assertEquals((await toolkit.get("call_tool").cancel(taskId, ctx)).isError, false);
  assertEquals((await call({ waitFor: taskId }, ctx)).metadata.state, "canceled");
});
