import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { connect, createClient, createToolkit } from "../../mod.ts";
import { createMcpHandler, mcp } from "../../src/mcp/mod.ts";
import { folderWith } from "../cli/kit.ts";
import { CARD_URL, done, fakeAgent, fakeTool, http, ORIGIN, recorder } from "../client/fake_agent.ts";

const VALUES = { HOST: ORIGIN, TOKEN: "a-secret-token" };
const each = (wrap) => Object.fromEntries(Object.entries(VALUES).map(([name, value]) => [name, wrap(value)]));
const ENVS = [
  (name) => Promise.resolve(VALUES[name]),
  each((value) => ({ get: () => Promise.resolve(value) })),
  each((value) => Promise.resolve(value)),
  Promise.resolve(VALUES),
];
const headers = { Authorization: "Bearer ${TOKEN}" };

Deno.test("an agent in a config file, its token endpoint, a model and an MCP server wait for their secrets", async () => {
  await using folder = await folderWith({ "mcp.json": { agents: { a: { card: "${HOST}", headers } } } });
  const server = createMcpHandler(await createToolkit({}));
  for (const env of ENVS) {
    const agent = fakeAgent(({ headers }) => done(`You sent ${headers.authorization}`));
    await using toolkit = await createToolkit({ mcpConfig: `${folder.path}/mcp.json`, env, fetch: agent.fetch });
    assertEquals((await toolkit.execute("Desk_help", { task: "hi" })).output, "You sent Bearer [redacted]");

    const { fetch, requests } = recorder(({ url, method, headers, body }) =>
      url.endsWith("/mcp") ? server(new Request(url, { method, headers, body })) : http(403)
    );
    const oauth = { tokenUrl: "${HOST}/token", clientId: "c", clientSecret: "${TOKEN}" };
    await assertRejects(() => connect({ card: CARD_URL, oauth }, { env, fetch }), Error, "403");
    const model = { baseUrl: "${HOST}", apiKey: "${TOKEN}", style: "openai", model: "m" };
    await assertRejects(() => createClient({ ...model, env, fetch }).run("hi"), Error, "403");
    await (await mcp("srv", { type: "http", url: "${HOST}/mcp", headers }, { env, fetch })).close();
    const sent = new Set([...agent.requests, ...requests].map(({ headers }) => headers.authorization));
    assertEquals([...sent], [`Bearer ${VALUES.TOKEN}`, `Basic ${btoa(`c:${VALUES.TOKEN}`)}`]);
  }
  await server.close();
});

Deno.test("a server's program waits for its secrets", async () => {
  const args = ["eval", "--no-config", "console.error(`length ` + Deno.env.get(`KEY`).length)"];
  const server = { type: "stdio", command: Deno.execPath(), args, env: { KEY: "${TOKEN}" } };
  await assertRejects(() => mcp("srv", server, { env: ENVS[0] }), Error, "length 14");
});

Deno.test("a secret is read for each request, and a store that fails is named and asked again", async () => {
  let secret = () => "first-token";
  const { run, calls } = await fakeTool(undefined, {
    agent: { headers },
    env: { TOKEN: { get: () => secret() } },
  });
  secret = () => Promise.reject(new Error("the vault is sealed"));
  assertMatch((await run()).output, /variable "TOKEN", and "env" failed: the vault is sealed/);
  secret = () => "second-token";
  assert(!(await run()).isError);
  assertEquals(calls.map(({ headers }) => headers.authorization), ["Bearer second-token"]);
});

Deno.test("a store that never answers is given up on", async () => {
  const env = () => new Promise(() => {});
  await assertRejects(() => connect({ card: "${HOST}", timeout: 5 }, { env }), Error, "timed out");
  const model = { baseUrl: "${HOST}", style: "openai", model: "m", env, timeout: 5 };
  await assertRejects(() => createClient(model).run("hi"), Error, '"env" gave no value');
  await assertRejects(() => mcp("srv", { type: "http", url: "${HOST}", timeout: 5 }, { env }), Error, "timeout");
});
