// Agents behind a gateway or on a hosted platform.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { agentTools, connect } from "../../mod.ts";
import { SESSION_HEADER } from "../../src/client/calls/sessions.ts";
import {
  artifact,
  fakeAgent,
  fakeTool,
  http,
  message,
  ORIGIN,
  recorder,
  rpcError,
  task,
  v03Card,
  v1Card,
} from "./fake_agent.ts";

const KNOWN = "/.well-known/agent-card.json";

Deno.test("a repaired endpoint keeps the prefix under which the card was found, once", async () => {
  const cases = [
    [`${ORIGIN}/gw${KNOWN}`, "http://0.0.0.0:9000/", `${ORIGIN}/gw/`],
    [`${ORIGIN}/gw${KNOWN}?qualifier=b`, "http://0.0.0.0:9000", `${ORIGIN}/gw/?qualifier=b`],
    [`${ORIGIN}/gw${KNOWN}`, "http://localhost:9000/rpc", `${ORIGIN}/gw/rpc`],
    [`${ORIGIN}/gw${KNOWN}`, "http://[::]:9000/gw/rpc", `${ORIGIN}/gw/rpc`],
    [`${ORIGIN}/gw${KNOWN}`, "http://0.0.0.0/gwen", `${ORIGIN}/gw/gwen`],
    [`${ORIGIN}/gw/a2a/x${KNOWN}`, "http://0.0.0.0:9000/a2a/x", `${ORIGIN}/gw/a2a/x`],
    [`${ORIGIN}/e/a2a/v1/card`, "http://localhost:9999/", `${ORIGIN}/e/a2a/`],
    [`${ORIGIN}/gw${KNOWN}`, "http://desk.example/rpc", `${ORIGIN}/rpc`],
    [`${ORIGIN}:9000/gw${KNOWN}`, "http://0.0.0.0:9000/rpc", `${ORIGIN}:9000/rpc`],
    [`${ORIGIN}/cards/desk.json`, "http://0.0.0.0:9000/rpc", `${ORIGIN}/rpc`],
  ];
  for (const [card, url, expected] of cases) {
    const { fetch, requests } = recorder((request) => {
      if (request.method === "POST") return { result: task("completed") };
      return request.url === card ? v03Card({ url }) : http(404);
    });
    await (await connect({ card }, { fetch })).getTask("t1");
    assertEquals(requests.at(-1).url, expected);
  }
});

Deno.test("the card paths of Vertex, Foundry and Mastra are tried after the usual ones", async () => {
  const cases = [
    ["/engines/1/a2a", "/engines/1/a2a/v1/card", 4],
    ["/protocols/a2a/?api-version=1", "/protocols/a2a/agentCard/v1.0?api-version=1", 5],
    ["/api/a2a/desk", "/api/.well-known/desk/agent-card.json", 6],
    ["/api/.well-known/desk/", "/api/.well-known/desk/agent-card.json", 2],
  ];
  for (const [base, path, count] of cases) {
    const { fetch, requests } = recorder(({ url }) => url === ORIGIN + path ? v1Card() : http(404));
    await agentTools({ card: ORIGIN + base }, { fetch });
    assertEquals(requests.length, count, base);
  }
});

Deno.test("a failure to load a card gives its status, and whether it may pass", async () => {
  const cases = [
    [() => http(502), ["HTTP_ERROR", 502, true]],
    [() => http(401), ["UNAUTHENTICATED", 401, false]],
    [({ url }) => url.endsWith("/v1/card") ? http(200, "<html>") : http(404), ["CARD_NOT_FOUND", undefined, false]],
    [({ url }) => url.endsWith("/v1/card") ? http(401) : http(200, "<html>"), ["UNAUTHENTICATED", 401, false]],
    [({ url }) => url.endsWith("/agent.json") ? http(502) : http(403), ["FORBIDDEN", 403, true]],
  ];
  for (const [answer, expected] of cases) {
    const { code, status, retryable } = await assertRejects(() =>
      agentTools({ card: `${ORIGIN}/a` }, recorder(answer))
    );
    assertEquals([code, status, retryable], expected);
  }
});

/** Like AgentCore, with one machine for each session. Every machine uses the same ids, and answers with its own name. */
function agentCore() {
  const machines = new Set();
  let made = 0;
  return ({ rpc, headers }) => {
    const session = headers[SESSION_HEADER] ?? `session-${++made}`;
    if (rpc === "SendMessage") machines.add(session);
    const result = rpc === "SendMessage"
      ? { task: task("working") }
      : task("completed", { artifacts: [artifact(session)] });
    const response = machines.has(session) ? Response.json({ result }) : rpcError(-32001, "Task not found");
    response.headers.set(SESSION_HEADER, session);
    return response;
  };
}

Deno.test("a session is sent back within its conversation, also after a restart, and never in another", async () => {
  const replies = agentCore();
  const [ann, bob] = [{}, {}];
  const ask = async ({ run }, conversation, args = { task: "hi" }) => (await run(args, { conversation })).output;
  const first = await fakeTool(replies);
  assertEquals(await Promise.all([ask(first, ann), ask(first, bob)]), ["session-1", "session-2"]);
  assertEquals([await ask(first, ann), await ask(first, {}), await ask(first)], [
    "session-1",
    "session-3",
    "session-4",
  ]);
  const restarted = await fakeTool(replies);
  assertEquals(await ask(restarted, JSON.parse(JSON.stringify(bob))), "session-2");
  assertEquals(await ask(restarted, JSON.parse(JSON.stringify(ann)), { waitFor: "t1" }), "session-1");
});

Deno.test("a conversation keeps its session with an agent that names no task or context", async () => {
  const reply = () => Response.json({ result: { message: message("ok") } }, { headers: { [SESSION_HEADER]: "s" } });
  const { run, calls } = await fakeTool(reply);
  const ann = {};
  for (const conversation of [ann, ann, {}, undefined, undefined]) await run({ task: "hi" }, { conversation });
  assertEquals(calls.map(({ headers }) => headers[SESSION_HEADER] ?? ""), ["", "s", "", "", ""]);
});

Deno.test("the protocol client sends a task's session back", async () => {
  const { fetch, calls } = fakeAgent(agentCore());
  const desk = await connect({ card: ORIGIN }, { fetch });
  await desk.send("hi", { blocking: false });
  await desk.getTask("t1");
  await desk.listPushConfigs("t1");
  assertEquals(calls.map(({ headers }) => headers[SESSION_HEADER]), [undefined, "session-1", "session-1"]);
});

Deno.test("a configured session is kept, and is not stored", async () => {
  const { run } = await fakeTool(agentCore(), { agent: { headers: { [SESSION_HEADER.toUpperCase()]: "abc" } } });
  const conversation = {};
  assertEquals((await run({ task: "hi" }, { conversation })).output, "abc");
  assert(!JSON.stringify(conversation).includes("abc"));
});

Deno.test("the sessions in a conversation stop growing", async () => {
  let id = 1000;
  const { run } = await fakeTool(() =>
    Response.json({ result: task("completed", { id: `${id++}`, artifacts: [artifact("ok")] }) }, {
      headers: { [SESSION_HEADER]: "s" },
    })
  );
  const conversation = {};
  const sizes = [];
  while (sizes.length < 260) {
    await run({ task: "hi" }, { conversation });
    sizes.push(JSON.stringify(conversation).length);
  }
  assert(sizes[150] < sizes[190]);
  assertEquals(sizes[259], sizes[210]);
});
