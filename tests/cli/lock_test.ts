import { assert, assertEquals, assertMatch } from "@std/assert";
import { listening } from "../mcp/official_server.ts";
import { ASK, INTEGER, object, releasedAgent, SPLIT } from "../toolkit/releases.ts";
import { deadUrl } from "./agents.ts";
import { assertFails, assertHas, assertPrints, folderWith, stdioServer } from "./kit.ts";

async function served(skills) {
  const agent = await releasedAgent(skills);
  const server = listening((request) => agent.fetch(request));
  return Object.assign(agent, server, { url: new URL(server.url).origin });
}

const toolsIn = async (folder) => {
  const { agents, mcpServers } = JSON.parse(await folder.read("mcp.lock.json"));
  return Object.entries({ ...agents, ...mcpServers }).map(([key, { tools }]) => `${key}: ${Object.keys(tools)}`);
};

Deno.test("one lock serves two deployments, holds nothing of either, and is what the other commands use", async () => {
  const [token, tenant] = ["a-token-of-staging", "tenant-of-staging"];
  const skills = (said) => [SPLIT, { ...ASK, description: `Answers\u202e for ${said}` }];
  await using staging = await served(skills(`${tenant} with ${token}`));
  await using production = await served(skills("tenant-in-production with a-production-token").reverse());
  const bill = { card: "${BILL_URL}", headers: { Authorization: "Bearer ${TOKEN}", "X-Tenant": "${TENANT}" } };
  await using folder = await folderWith({ "mcp.json": { agents: { bill }, mcpServers: { own: stdioServer() } } });
  const env = { BILL_URL: staging.url, TOKEN: token, TENANT: tenant };
  assertHas((await folder.run(["lock"], { env })).stdout, "bill: 2 tools locked", "own: ");
  const text = await folder.read("mcp.lock.json");
  assertEquals(text.match(/staging|127\.0|\u202e|waitFor|deno/), null);
  assertHas(text, "${TENANT}");

  await folder.write("mcp.lock.json", text.replaceAll("\n", "\r\n"));
  assertEquals((await folder.run(["lock", "bill"], { env })).code, 0);
  assertEquals(await folder.read("mcp.lock.json"), text.replaceAll("\n", "\r\n"));

  const other = { env: { BILL_URL: production.url, TOKEN: "a-production-token", TENANT: "tenant-in-production" } };
  await production.release(skills("someone"), "Renamed");
  await folder.write("mcp.json", { agents: { bill }, mcpServers: { own: { command: "no-such-program" } } });
  assertHas((await folder.run(["tools"], other)).stdout, "Bill_ask", "own_about");
  assertEquals(production.methods, []);
  assertPrints(await folder.run(["call", "Bill_ask", "hi"], other), "answer\n");
});

Deno.test("check shows every difference from the lock, and fails only for one that breaks", async () => {
  await using agent = await served();
  await using folder = await folderWith({ "mcp.json": { agents: { bill: { card: agent.url } } } });
  await folder.run(["lock"]);
  const check = async () => {
    const { code, stdout } = await folder.run(["check", "--json"]);
    return [code, JSON.parse(stdout).entries[0].differences.filter(({ message }) => !/^"description/.test(message))];
  };
  assertEquals(await check(), [0, []]);

  const input = object({ ...SPLIT.input.properties, tip: INTEGER }, ["cents"]);
  await agent.release([{ ...SPLIT, input }, ASK, { ...ASK, name: "pay" }]);
  assertEquals(await check(), [0, [
    { tool: "Bill_split", message: '"input.properties.tip" is new', breaking: false },
    { tool: "Bill_pay", message: "it is new", breaking: false },
  ]]);

  await agent.release([{ ...SPLIT, output: object({ perPerson: INTEGER }) }], "Billing");
  const { code, stdout } = await folder.run(["check"]);
  assertEquals(code, 1);
  assertHas(stdout, "no longer fits the lock", `"each" is gone`, '"ask" is no longer offered', '"Billing_split"');
  assertEquals([(await folder.run(["lock"])).code, await check()], [0, [0, []]]);
});

Deno.test("an entry that is down or off keeps what it had, and one that has left the config is dropped", async () => {
  await using agent = await served([ASK]);
  const entry = (prefix, more) => ({ card: agent.url, prefix, ...more });
  const agents = { a: entry("A"), b: entry("B"), c: entry("C"), d: entry("D") };
  await using folder = await folderWith({ "mcp.json": { agents } });
  await folder.run(["lock"]);
  await agent.release([ASK, SPLIT]);
  await folder.write("mcp.json", {
    agents: { a: entry("A"), b: entry("B", { card: deadUrl() }), c: entry("C", { disabled: true }), e: entry("E") },
  });
  assertEquals((await folder.run(["lock", "e"])).code, 0);
  assertEquals(await toolsIn(folder), ["a: A_ask", "b: B_ask", "c: C_ask", "d: D_ask", "e: E_ask,E_split"]);
  assertFails(await folder.run(["lock"]), 0, 'Agent "b" keeps what it had');
  assertEquals(await toolsIn(folder), ["a: A_ask,A_split", "b: B_ask", "c: C_ask", "e: E_ask,E_split"]);
  assertFails(await folder.run(["lock", "b"]), 1, "refused");
  assertFails(await folder.run(["lock", "z"]), 2, 'no entry "z"');
  await folder.write("mcp.json", { agnets: agents });
  await folder.run(["lock"]);
  assertEquals((await toolsIn(folder)).length, 4);
});

Deno.test("add keeps a lock up to date and makes none, and a newcomer takes no locked name", async () => {
  await using first = await served([ASK]);
  await using second = await served([ASK]);
  await using folder = await folderWith();
  await folder.run(["add", first.url, "--name", "one"]);
  assertEquals(folder.list(), ["mcp.json"]);
  await folder.run(["lock"]);
  await folder.run(["add", second.url, "--name", "another"]);
  const tools = await toolsIn(folder);
  assertMatch(tools.join(), /^another: Bill_ask_\w{6},one: Bill_ask$/);
  await folder.run(["lock"]);
  assertEquals(await toolsIn(folder), tools);
  assertEquals((await folder.run(["check"])).stdout.match(/changed/), null);
});

Deno.test("no command replaces a lock that it cannot read, or a file of the user's own", async () => {
  await using agent = await served([ASK]);
  const files = { "mcp.json": "{}", "mcp.lock.json": '{ "version": 2 }', "mine.ts": "export {};" };
  await using folder = await folderWith(files);
  for (const words of [["lock"], ["check"], ["tools"], ["add", agent.url]]) {
    assertFails(await folder.run(words), 1, "upgrade Callcard");
  }
  assertFails(await folder.run(["lock", "--types", "mine.ts"]), 1, "was not written by this command");
  assertFails(await folder.run(["lock", agent.url]), 2, "beside a config file");
  for (const [name, text] of Object.entries(files)) assert(await folder.read(name) === text, name);
});
