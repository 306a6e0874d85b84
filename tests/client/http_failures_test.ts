import { assert, assertEquals, assertFalse, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { agentTools, connect, parseAgentsConfig } from "../../mod.ts";
import {
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  frame,
  http,
  message,
  recorder,
  redirect,
  rpcError,
  sse,
  STREAMING,
  task,
  update,
  v03Card,
} from "./fake_agent.ts";

const outputOf = async (replies, options) => (await (await fakeTool(replies, options)).run()).output;
const failing = (error, status = 200) => () => Response.json({ error }, { status });
const record = (result, indent) => JSON.stringify({ jsonrpc: "2.0", id: 1, result }, null, indent);

Deno.test("an error's details reach the output, in any shape", async () => {
  const violation = {
    "@type": "google.rpc.BadRequest",
    fieldViolations: [{ field: "parts", description: "no quota" }],
  };
  const replies = [
    failing({ code: -32603, message: "Internal error", data: "no quota" }),
    failing({ code: -32000, message: "x".repeat(400), data: { stack: "y".repeat(400), error: { why: "no quota" } } }),
    failing({ code: -32602, message: "Invalid", data: [{ loc: ["a"], input: "z".repeat(400), msg: "no quota" }] }),
    failing({ code: 400, message: "Invalid", details: [violation] }, 400),
    failing({ code: 403, message: "Denied", details: [{ reason: "X", metadata: { limit: "no quota" } }] }, 403),
  ];
  for (const reply of replies) assertStringIncludes(await outputOf(reply), "no quota");
});

Deno.test("an error's details show no credential", async () => {
  const reply = failing({ code: -32602, message: "No", data: { got: "Bearer s3cret-value" } });
  const output = await outputOf(reply, { agent: { headers: { Authorization: "Bearer s3cret-value" } } });
  assertStringIncludes(output, "got: Bearer [redacted]");
});

Deno.test("a protocol error keeps its HTTP status", async () => {
  const desk = await connect({ card: CARD_URL }, fakeAgent(failing({ code: -32602, message: "No" }, 400)));
  const { name, status } = await assertRejects(() => desk.getTask("t1"));
  assertEquals([name, status], ["ProtocolError", 400]);
});

Deno.test("the URL is blamed only when nothing has shown it to be right", async () => {
  for (const card of [undefined, STREAMING]) {
    for (
      const reply of [() => http(404), () => http(200, "<html>"), () => Response.json({ up: 1 })]
    ) {
      assertStringIncludes(await outputOf(reply, { card }), 'set "url"');
    }
    const right = [
      [{ unknown: 1 }],
      [() => sse([])],
      [() => sse(['data: {"jsonrpc\n\n'])],
      [() => http(200, '{"jsonrpc":"2.0","resu')],
      [() => Response.json(done())],
      [{ task: task("working") }, () => http(404)],
      [{ task: task("working") }, () => http(200, "<html>")],
    ];
    for (const replies of right) {
      const { isError, output } = await (await fakeTool(replies, { card })).run();
      assert(isError && !output.includes('"url"'), output);
    }
  }
});

Deno.test("a stream of bare text is reported as the stream's fault", async () => {
  assertMatch(await outputOf(() => http(200, "It is 4 C."), { card: STREAMING }), /nor a stream of events.* streams$/);
});

Deno.test("a refused redirect shows its target, without secrets", async () => {
  const cases = [
    [redirect(307, "http://desk.example/rpc/"), /to "http:\/\/desk.example\/rpc\/".*https:\/\/ form/],
    [redirect(302, "/login;sid=hunter2?token=hunter2#hunter2"), /to "https:\/\/desk.example\/login".*sign-in/],
    [redirect(307, "https://ann:hunter2@other.example/a"), /to "https:\/\/other.example\/a"/],
    [redirect(301, "/hunter2/rpc"), /to "https:\/\/desk.example\/\[redacted\]\/rpc"/],
  ];
  for (const [reply, pattern] of cases) {
    const output = await outputOf([reply], { agent: { headers: { "X-Key": "hunter2" } } });
    assertMatch(output, pattern);
  }
});

Deno.test("an agent that speaks only A2A 0.1 is named as such, and no other is", async () => {
  const tags = {
    code: -32600,
    message: "Validation error",
    data: [{ msg: "expected tags: 'tasks/send', 'tasks/get'" }],
  };
  const cases = [
    [() => rpcError(-32601), v03Card(), true],
    [() => rpcError(-32601), STREAMING, true],
    [failing(tags, 400), v03Card(), true],
    [() => http(400), v03Card({ protocolVersion: "0.1.0" }), true],
    [() => rpcError(-32600), v03Card({ authentication: { schemes: ["Bearer"] } }), true],
    [() => rpcError(-32600), v03Card(), false],
    [() => http(401), v03Card({ protocolVersion: "0.1.0" }), false],
  ];
  for (const [reply, card, named] of cases) assertEquals((await outputOf(reply, { card })).includes("A2A 0.1"), named);
});

Deno.test("a stream is read whatever its label, its separator and its pieces", async () => {
  const answer = 'It is "4}" \\ {é';
  const events = [{ task: task("working") }, chunk(answer, false), update("completed")];
  const bodies = [
    events.map(frame).join(""),
    events.map(frame).join("").slice(0, -1),
    events.map(frame).join("").slice(0, -2),
    events.map(frame).join("").replaceAll("\n", "\r\n").slice(0, -3),
    events.map((event) => `\x1e${record(event)}\n`).join(""),
    events.map((event) => record(event)).join("\n"),
    `[${events.map((event) => record(event, 2)).join(",")}]`,
    [{ state: "working", message: message("Thinking") }, done(answer)].map((event) => `${record(event)}\x1e`).join(""),
  ];
  for (const body of bodies) {
    for (const type of ["text/event-stream", "text/plain", "text/html", "application/json"]) {
      for (const pieces of [[body], [...new TextEncoder().encode(body)].map((byte) => Uint8Array.of(byte))]) {
        const { run, calls } = await fakeTool([
          () => new Response(sse(pieces).body, { headers: { "content-type": type } }),
        ], { card: STREAMING });
        assertEquals([(await run()).output, calls.length], [answer, 1], body);
      }
    }
  }
});

Deno.test("a last event that was cut short is not taken for the end", async () => {
  for (const write of [frame, record]) {
    const cut = () =>
      sse([write({ task: task("working") }), write(chunk("It is", false)), write(chunk(" 4 C.")).slice(0, -9)]);
    assertEquals(await outputOf([cut, done("It is 4 C.")], { card: STREAMING }), "It is 4 C.");
  }
});

Deno.test("a JSON record that never ends is refused at the limit", async () => {
  const endless = () => sse(['{"a":"', "x".repeat(600), "x".repeat(600)], "open");
  assertMatch(await outputOf(endless, { card: STREAMING, limits: { responseBytes: 1000 } }), /limits.responseBytes/);
});

Deno.test("a token request carries audience, resource and params, and a refusal shows no secret among them", async () => {
  const params = { organization: "${ORG}", api_key: "literal-secret", audience: "loses" };
  const oauth = {
    tokenUrl: "https://login.example/t",
    clientId: "i",
    clientSecret: "s",
    audience: "${API}",
    resource: "urn:r",
    params,
  };
  const { fetch, requests } = recorder(({ body }) => Response.json({ error: body }, { status: 400 }));
  const [config] = parseAgentsConfig({ desk: { card: CARD_URL, oauth } });
  const { message } = await assertRejects(() => agentTools(config, { fetch, env: { API: "urn:a", ORG: "org-77" } }));
  const form = {
    grant_type: "client_credentials",
    organization: "org-77",
    api_key: "literal-secret",
    audience: "urn:a",
    resource: "urn:r",
  };
  assertEquals(requests.map(({ body }) => Object.fromEntries(new URLSearchParams(body))), [form, {
    ...form,
    client_id: "i",
    client_secret: "s",
  }]);
  assertStringIncludes(message, "api_key=[redacted]");
  assertFalse(message.includes("org-77"));
});
