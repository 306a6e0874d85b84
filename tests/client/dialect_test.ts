import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { connect, ProtocolError } from "../../mod.ts";
import { CARD_URL, done, fakeAgent, fakeTool, http, rpcError, task, v03Card, v1Card } from "./fake_agent.ts";

const toolnexus = ({ rpc, params }) => {
  if (rpc === "SendMessage") return { id: "t1", contextId: params.message.contextId, status: { state: "submitted" } };
  if (rpc !== "GetTask") return rpcError(-32601);
  return params.id === "t1" ? { ...done(), contextId: undefined } : rpcError(-32001);
};

Deno.test("a 1.0 request has the version, the flag and no stray field", async () => {
  const { run, calls } = await fakeTool(undefined, {
    card: v1Card({}, { tenant: "" }),
    agent: { extensions: ["a", "b"] },
  });
  await run();
  const [{ headers, params }] = calls;
  assertEquals([headers["a2a-version"], headers["a2a-extensions"], headers["content-type"]], [
    "1.0",
    "a,b",
    "application/json",
  ]);
  const { messageId } = params.message;
  assertEquals(params, {
    message: { messageId, role: "ROLE_USER", parts: [{ text: "hi" }], metadata: { skillId: "help" } },
    configuration: { returnImmediately: true },
  });
});

Deno.test("a 0.3 request has no version, its own flag and its own extension header", async () => {
  const { run, calls } = await fakeTool(undefined, { card: v03Card(), agent: { extensions: ["a"] } });
  await run();
  const [{ rpc, headers, params }] = calls;
  assertEquals([rpc, headers["a2a-version"], headers["x-a2a-extensions"]], ["message/send", undefined, "a"]);
  assertEquals([params.configuration, params.message.parts], [{ blocking: false, acceptedOutputModes: [] }, [{
    kind: "text",
    text: "hi",
  }]]);
});

Deno.test("toolnexus is found by falling back, is remembered, and never gets a 1.0 body", async () => {
  const cards = [v03Card(), v03Card({ protocolVersion: "1.0" }), v03Card({ capabilities: { streaming: true } })];
  for (const card of cards) {
    const { run, calls, methods } = await fakeTool(toolnexus, { card });
    assertEquals((await run()).output, "ok");
    assertEquals(methods().slice(-3), ["message/send", "SendMessage", "GetTask"]);
    const before = calls.length;
    await run();
    assertEquals(methods().slice(before), ["SendMessage", "GetTask"]);
    for (const { params } of calls) assert(params.id || params.message.parts[0].kind === "text");
  }
});

Deno.test("toolnexus's turns are linked by a context of our own", async () => {
  const { run, calls } = await fakeTool(toolnexus, { card: v03Card() });
  const conversation = {};
  await run(undefined, { conversation });
  await run({ task: "Oslo", replyTo: "t1" }, { conversation });
  await run();
  const [first, second, apart] = calls.filter(({ rpc }) => rpc === "SendMessage").map(({ params }) =>
    params.message.contextId
  );
  assert(first && first === second && first !== apart);
});

Deno.test("toolnexus gets data as text, and a file is refused rather than dropped", async () => {
  const { run, calls } = await fakeTool(toolnexus, { card: v03Card() });
  await run({ task: "hi", data: { a: 1 } });
  assertEquals(calls[1].params.message.parts.map((part) => part.text), ["hi", '\n{"a":1}']);
  const { metadata } = await run({ task: "hi", files: [{ raw: "AA==" }] });
  assertEquals([metadata.code, calls.length], ["CONTENT_TYPE_NOT_SUPPORTED", 3]);
});

Deno.test("a read falls back too, and what toolnexus lacks is refused without a request", async () => {
  const { fetch, methods } = fakeAgent(toolnexus, v03Card());
  const connection = await connect({ card: CARD_URL, pollEvery: 1 }, { fetch });
  assertEquals((await assertRejects(() => connection.getTask("made-up"), ProtocolError)).code, "TASK_NOT_FOUND");
  assertEquals((await assertRejects(() => connection.cancel("t1"), ProtocolError)).code, "UNSUPPORTED_OPERATION");
  assertEquals([connection.dialect, methods()], ["toolnexus", ["tasks/get", "GetTask"]]);
  assertEquals((await connection.send("hi")).task.status.state, "completed");
});

Deno.test("a strict 1.0 server behind a 0.3 card is reached once it has refused toolnexus's body", async () => {
  const strict = ({ rpc, params }) =>
    rpc !== "SendMessage" ? rpcError(-32601) : params.message.kind ? rpcError(-32602) : done();
  const { run, methods } = await fakeTool(strict, { card: v03Card() });
  assertEquals([(await run()).output, methods()], ["ok", ["message/send", "SendMessage", "SendMessage"]]);
});

Deno.test("no other error leads to another dialect", async () => {
  for (const reply of [rpcError(-32603), rpcError(-32602), rpcError(-32600), http(500), http(404)]) {
    const { run, calls } = await fakeTool([reply, done()], { card: v03Card() });
    assertEquals([(await run()).isError, calls.length], [true, 1]);
  }
});

Deno.test("when no dialect works, each is tried once and the card's own error is reported", async () => {
  const { run, methods } = await fakeTool(({ rpc }) => rpcError(-32601, `No ${rpc}`), { card: v03Card() });
  assertStringIncludes((await run()).output, 'METHOD_NOT_FOUND "No message/send"');
  assertEquals(methods(), ["message/send", "SendMessage", "SendMessage"]);
});

Deno.test("errors are read in every shape that servers give them", async () => {
  const rest = v1Card({}, { protocolBinding: "HTTP+JSON" });
  const json = (status, body) => () => Response.json(body, { status });
  const cases = [
    [v1Card(), json(400, { error: { code: -32700, message: "x", data: null } }), "PARSE_ERROR"],
    [v1Card(), json(200, { error: { code: -32603, message: "Task not found", data: "x" } }), "TASK_NOT_FOUND"],
    [v1Card(), json(200, { error: { code: 7 } }), "AGENT_ERROR"],
    [v1Card(), json(200, { error: "Out of credit" }), "AGENT_ERROR"],
    [v1Card(), json(200, { result: null }), "BAD_RESPONSE"],
    [v1Card(), () => http(200, "<html>"), "BAD_RESPONSE"],
    [v1Card(), () => http(404, "<html>"), "HTTP_ERROR"],
    [
      rest,
      json(400, { error: { code: 400, details: [{ reason: "UNSUPPORTED_OPERATION" }] } }),
      "UNSUPPORTED_OPERATION",
    ],
    [rest, json(404, { error: { code: 404, message: "Task t9 not found" } }), "TASK_NOT_FOUND"],
    [rest, json(404, { code: -32001, message: "x" }), "TASK_NOT_FOUND"],
    [rest, () => http(404, "<html>"), "METHOD_NOT_FOUND"],
  ];
  for (const [card, reply, code] of cases) {
    const connection = await connect({ card: CARD_URL }, fakeAgent(reply, card));
    assertEquals((await assertRejects(() => connection.getTask("t9"))).code, code);
  }
});

Deno.test("an id stays one segment of an HTTP+JSON route", async () => {
  const card = v1Card({}, { url: "/api/?k=1", protocolBinding: "HTTP+JSON", tenant: "a/b" });
  const { fetch, calls } = fakeAgent(() => Response.json(task("working", { id: "../x?y#z" })), card);
  const connection = await connect({ card: CARD_URL }, { fetch });
  await connection.getTask("../x?y#z", { historyLength: 0 });
  assertEquals((await assertRejects(() => connection.getTask(".."))).code, "INVALID_PARAMS");
  assertEquals(calls.map(({ url }) => url), [
    "https://desk.example/api/a%2Fb/tasks/..%2Fx%3Fy%23z?k=1&historyLength=0",
  ]);
});
