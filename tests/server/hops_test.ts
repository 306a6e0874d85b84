import { assert, assertEquals, assertMatch } from "@std/assert";
import { AsyncLocalStorage } from "node:async_hooks";
import { connect, createClient, createToolkit } from "../../mod.ts";
import { createMcpHandler, mcp } from "../../src/mcp/mod.ts";
import { otel } from "../../src/otel/mod.ts";
import { calling, restartable, settled } from "./delegation_kit.ts";
import { aborted, agentWith, caller, gate, message, ORIGIN, saidBy, skill, stateOf, test } from "./kit.ts";

/** Runs a request as another process would: without the async context of the turn that made it. */
const elsewhere = AsyncLocalStorage.snapshot();

/** An agent whose `seen` has the baggage of each message that it is sent. */
async function listener() {
  const agent = await agentWith([skill(() => "ok")]);
  const seen = [];
  const handler = (
    request,
  ) => (request.method === "POST" && seen.push(request.headers.get("baggage")), agent.handler(request));
  return { ...agent, handler, seen };
}

const passOn = skill(async (task) => (await task.call("peer_test", { task: "Go" })).output);
const sendWith = (agent, baggage) => caller(agent.handler, { baggage }).send("Go");

/** Calls the agent's one skill, and then repeats what that said. */
const delegatingModel = () =>
  createClient({
    style: "openai",
    model: "m",
    baseUrl: "https://model.test/v1",
    apiKey: "k",
    fetch(_url, { body }) {
      const { role, content } = JSON.parse(body).messages.at(-1);
      const call = { id: "1", type: "function", function: { name: "peer_test", arguments: '{"task":"Go"}' } };
      const reply = role === "tool" ? { content } : { tool_calls: [call] };
      return Promise.resolve(Response.json({ choices: [{ message: reply, finish_reason: "stop" }] }));
    },
  });

const ROUTES = {
  "task.call": async (agent, toolkit) => (await toolkit.addAgent(calling(agent).agents[0]), passOn.run),
  "a model": async (agent, toolkit) => void await toolkit.addAgent(calling(agent).agents[0]),
  "a toolkit of the skill's own": async (agent) => {
    const own = await createToolkit(calling(agent));
    return async () => (await own.execute("peer_test", { task: "Go" })).output;
  },
  connect: (agent) => async () =>
    JSON.stringify(await (await connect({ card: ORIGIN }, { fetch: calling(agent).fetch })).send("Go")),
};

for (const [name, route] of Object.entries(ROUTES)) {
  test(`an agent that calls itself through ${name} is told to stop at limits.hops`, async () => {
    const self = {};
    let [run, turns] = [undefined, 0];
    const code = skill((task) => run(task));
    const only = name === "a model" ? { name: "test", description: "Asks", content: "Ask." } : code;
    const options = { client: delegatingModel(), limits: { hops: 3 }, onTask: () => turns++ };
    await using agent = await agentWith([only], options, { fetch: calling(self).fetch });
    run = await route(Object.assign(self, agent), agent.toolkit);
    assertMatch(JSON.stringify(await agent.send("Go")), /more than 3 agents \(limits.hops\).*answer it yourself/);
    assertEquals([turns, agent.errors], [5, []]);
  });
}

test("others' members are passed on once each, beside the entry's own and with tracing", async () => {
  await using peer = await listener();
  const entry = { headers: { Baggage: "desk=1" } };
  await using agent = await agentWith([passOn], {}, { ...calling(peer, entry), telemetry: otel() });
  await sendWith(agent, "tenant=a%20b;p=1, callcard.hops=2,junk, tenant=a%20b, callcard.hops = 4;x");
  await sendWith(agent, "callcard.hops=-7,callcard.hops=many");
  await sendWith(agent, `huge=${"x".repeat(9000)},${Array.from({ length: 99 }, (_, key) => `k${key}=v`)}`);
  assertEquals(peer.seen.slice(0, 2), ["callcard.hops=5,tenant=a%20b;p=1,desk=1", "callcard.hops=1,desk=1"]);
  assert(peer.seen[2].startsWith("callcard.hops=1,k0=v,") && peer.seen[2].endsWith(",k62=v,desk=1"));
  assertEquals(stateOf(await sendWith(agent, `callcard.hops=${"9".repeat(400)}`)), "REJECTED");
  assertMatch(saidBy(await sendWith(agent, "callcard.hops=9")), /more than 8 agents/);
});

test("a call that no served task makes has no baggage, which a page's CORS rules might not allow", async () => {
  await using peer = await listener();
  await (await createToolkit(calling(peer))).execute("peer_test", { task: "Go" });
  assertEquals(peer.seen, [null]);
  await using agent = await agentWith(undefined, { cors: ["https://app.test"] });
  const asks = { origin: "https://app.test", "access-control-request-headers": "baggage" };
  assertEquals(
    (await agent.request("OPTIONS", "/", undefined, asks)).headers.get("access-control-allow-headers"),
    "baggage",
  );
});

test("the count outlives a restart", async () => {
  await using peer = await listener();
  const began = gate();
  let runs = 0;
  const run = async (task) => runs++ ? passOn.run(task) : (began.open(), await aborted(task.signal), "");
  await using agent = await restartable([skill(run, { retry: true })], {}, calling(peer));
  const params = { message: message("Go"), configuration: { returnImmediately: true } };
  const baggage = `callcard.hops=5,long=${"x".repeat(2000)}`;
  const { task } = await agent.ok("SendMessage", params, { baggage });
  await began;
  await agent.restart();
  await settled(agent, task);
  assertEquals(peer.seen, [baggage.replace("5", "6")]);
});

test("the count passes through the bridge", async () => {
  await using peer = await listener();
  const bridge = createMcpHandler(await createToolkit(calling(peer)));
  const mcpConfig = { mcpServers: { bridge: { url: "http://localhost/mcp" } } };
  const fetch = (url, init) => elsewhere(bridge, new Request(url, init));
  const run = async (task) => (await task.call("bridge_peer_test", { task: "Go" })).output;
  await using agent = await agentWith([skill(run)], {}, { mcp, mcpConfig, fetch });
  await sendWith(agent, "callcard.hops=2,tenant=a");
  await agent.toolkit.close();
  await bridge.close();
  assertEquals(peer.seen, ["callcard.hops=3,tenant=a"]);
});
