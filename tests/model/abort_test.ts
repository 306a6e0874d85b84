import { assert, assertEquals, assertRejects, assertStrictEquals } from "@std/assert";
import { getEventListeners } from "node:events";
import { createClient } from "../../src/model/create_client.ts";
import { serveFakeModel, sse } from "./fake_model.ts";
import { fails, scripted, streamed, testEveryWay, toolkitOf } from "./runs.ts";
import { openaiFrames } from "./wire.ts";

const never = () => new Promise(() => {});
const reason = new Error("Enough");
const opening = openaiFrames({ text: ["a", "b"] }).slice(0, 2);
const test = (name, fn) => Deno.test({ name, sanitizeOps: true, sanitizeResources: true, fn });

testEveryWay("A signal that is already aborted sends nothing", async (setUp) => {
  const { ask, requests } = setUp(["ok"]);
  assertStrictEquals(await assertRejects(() => ask("Go", { signal: AbortSignal.abort(reason) })), reason);
  assertEquals(requests.length, 0);
});

testEveryWay("Aborting ends the request, even if fetch ignores its signal", async (setUp) => {
  const controller = new AbortController();
  const { ask, requests } = setUp([() => (controller.abort(reason), never())]);
  assertStrictEquals(await assertRejects(() => ask("Go", { signal: controller.signal })), reason);
  assert(requests[0].signal.aborted);
});

testEveryWay("Aborting ends a wait between retries", async (setUp) => {
  const controller = new AbortController();
  const busy = () => {
    setTimeout(() => controller.abort(reason), 20);
    return new Response(null, { status: 429, headers: { "retry-after": "200" } });
  };
  assertStrictEquals(await assertRejects(() => setUp([busy]).ask("Go", { signal: controller.signal })), reason);
});

testEveryWay("Aborting reaches running tools but not finished ones, and waits for neither", async (setUp) => {
  const controller = new AbortController();
  const signals = {};
  const toolkit = toolkitOf({
    quick: (_, { signal }) => (signals.quick = signal, "done"),
    deaf: (_, { signal }) => (signals.deaf = signal, setTimeout(() => controller.abort(reason)), never()),
  });
  const { ask, requests } = setUp([{ calls: [{ name: "quick" }, { name: "deaf" }] }, "ok"]);
  assertStrictEquals(await assertRejects(() => ask("Go", { toolkit, signal: controller.signal })), reason);
  assertEquals([signals.quick.aborted, signals.deaf.reason, requests.length], [false, reason, 1]);
});

testEveryWay("A finished run leaves no listener on the caller's signal", async (setUp) => {
  const { signal } = new AbortController();
  let during;
  const toolkit = toolkitOf({ t: () => `${during = getEventListeners(signal, "abort").length}` });
  await setUp([{ calls: [{ name: "t" }] }, "ok"]).ask("Go", { signal, toolkit });
  assertEquals([during, getEventListeners(signal, "abort").length], [1, 0]);
});

test("Leaving a stream early closes the connection", async () => {
  const closed = Promise.withResolvers();
  await using model = serveFakeModel([sse(opening, { hang: true, onCancel: closed.resolve })]);
  for await (const event of createClient(model.options()).stream("Go")) {
    assertEquals(event, { type: "text", text: "a" });
    break;
  }
  await closed.promise;
});

test("Leaving a stream early aborts running tools", async () => {
  let signal;
  const toolkit = toolkitOf({
    t: (_, ctx) => (signal = ctx.signal, ctx.onEvent({ type: "text", text: "…" }), never()),
  });
  for await (const event of scripted([{ calls: [{ name: "t" }] }]).client.stream("Go", { toolkit })) {
    if (event.type === "tool-progress") break;
  }
  assert(signal.aborted);
});

test("Leaving a stream while it waits for a silent tool aborts the tool at once", async () => {
  const started = Promise.withResolvers();
  const toolkit = toolkitOf({ t: (_, { signal }) => (started.resolve(signal), never()) });
  const events = scripted([{ calls: [{ name: "t" }] }]).client.stream("Go", { toolkit })[Symbol.asyncIterator]();
  await events.next();
  const pending = events.next();
  const signal = await started.promise;
  await events.return();
  assertEquals([signal.aborted, (await pending).done], [true, true]);
});

test("Leaving a stream at a tool call keeps the tool from starting", async () => {
  let ran = false;
  const toolkit = toolkitOf({ t: () => `${ran = true}` });
  for await (const event of scripted([{ calls: [{ name: "t" }] }]).client.stream("Go", { toolkit })) {
    if (event.type === "tool-call") break;
  }
  assertEquals(ran, false);
});

testEveryWay("An endpoint that never answers times out, is hung up on, and is not asked again", async (setUp) => {
  const signals = [];
  const { ask } = setUp([], { timeout: 10, fetch: (_url, { signal }) => (signals.push(signal), never()) });
  await fails(ask("Go"), "MODEL_TIMEOUT", 'sent nothing for 10 ms; raise "timeout"');
  assertEquals(signals.map(({ aborted }) => aborted), [true]);
});

test("A stream that stalls times out and is closed", async () => {
  const closed = Promise.withResolvers();
  const fetch = () => Promise.resolve(sse(opening, { hang: true, onCancel: closed.resolve }));
  await fails(streamed(scripted([], { timeout: 10, fetch }).client, "Go"), "MODEL_TIMEOUT");
  await closed.promise;
});

test("A slow reader is not taken for a stalled endpoint", async () => {
  const fetch = () => Promise.resolve(sse(openaiFrames({ text: ["a", "b"] })));
  const types = [];
  for await (const { type } of scripted([], { timeout: 10, fetch }).client.stream("Go")) {
    types.push(type);
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
  assertEquals(types, ["text", "text", "done"]);
});
