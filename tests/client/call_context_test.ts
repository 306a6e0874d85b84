import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { agentTools, connect } from "../../mod.ts";
import { Http } from "../../src/client/transport/http.ts";
import { CARD_URL, done, fakeAgent, fakeTool, sse, STREAMING, task, v1Card } from "./fake_agent.ts";

/** Replaces a method until the end of the block, and keeps the arguments of each call. */
function spy(object, name, replacement = object[name]) {
  const original = object[name];
  const calls = [];
  object[name] = function (...args) {
    calls.push(args);
    return replacement.apply(this, args);
  };
  return { calls, [Symbol.dispose]: () => object[name] = original };
}

Deno.test("every request of a call reaches the transport with that call's caller, even the cancel", async () => {
  const controller = new AbortController();
  const { run, methods } = await fakeTool(({ rpc }) => {
    if (rpc === "GetTask") controller.abort();
    return task(rpc === "CancelTask" ? "canceled" : "working");
  });
  using sent = spy(Http.prototype, "send");
  await run({ task: "hi" }, { caller: { id: "ann" }, signal: controller.signal });
  assertEquals(methods(), ["SendMessage", "GetTask", "CancelTask"]);
  assertEquals(sent.calls.map((args) => args.at(-1).caller.id), ["ann", "ann", "ann"]);
});

Deno.test("a timeout of 0 means no limit, in the call and in the entry", async () => {
  const slow = () => new Promise((resolve) => setTimeout(() => resolve(done()), 30));
  for (const [agent, ctx] of [[{ timeout: 10_000 }, { timeout: 0 }], [{ timeout: 0 }, {}]]) {
    const { run } = await fakeTool([task("working"), slow], { agent });
    assertEquals((await run({ task: "hi" }, ctx)).output, "ok");
  }
});

Deno.test("a misspelt limit gives a warning that lists the real ones", async () => {
  for (const open of [agentTools, connect]) {
    using warned = spy(console, "warn", () => {});
    await open({ card: CARD_URL }, { fetch: fakeAgent().fetch, limits: { cardMs: 5000, responseByte: 10 } });
    assertEquals(warned.calls.length, 1);
    assertStringIncludes(warned.calls[0][0], '"limits.responseByte" is not a limit');
    assertStringIncludes(warned.calls[0][0], "responseBytes");
  }
});

Deno.test("a connection refuses a task other than the one that it asked for", async () => {
  for (const card of [v1Card(), STREAMING]) {
    const { fetch } = fakeAgent(({ rpc }) => rpc === "SubscribeToTask" ? sse([{ task: done() }]) : done(), card);
    const desk = await connect({ card: CARD_URL }, { fetch });
    for (const read of [desk.getTask, desk.cancel, (id) => Array.fromAsync(desk.subscribe(id))]) {
      await read("t1");
      const error = await assertRejects(() => read("t2"), Error, 'asked for task "t2" and answered with another, "t1"');
      assertEquals(error.code, "BAD_RESPONSE");
    }
  }
});

Deno.test("outside a conversation, a caller gets only its own AgentCore session", async () => {
  const header = "x-amzn-bedrock-agentcore-runtime-session-id";
  const { run, calls } = await fakeTool(() =>
    Response.json({ jsonrpc: "2.0", result: done() }, { headers: { [header]: "session-of-ann" } })
  );
  await run({ task: "hi" }, { caller: { id: "ann" } });
  for (const id of ["robert", "ann"]) await run({ waitFor: "t1" }, { caller: { id } });
  assertEquals(calls.map(({ headers }) => headers[header]), [undefined, undefined, "session-of-ann"]);
});
