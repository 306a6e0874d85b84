// Silent connections, long waits and gateways, on a clock that jumps from one timer to the next.
import { assert, assertEquals } from "@std/assert";
import { connect } from "../../mod.ts";
import { deterministically, sleep } from "../simulation/determinism.ts";
import {
  artifact,
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  frame,
  http,
  rpcError,
  sse,
  status,
  STREAMING,
  task,
  update,
} from "./fake_agent.ts";

const test = (name, work) => Deno.test(name, () => deterministically(name, 24 * 3600_000, work));
const never = () => new Promise(() => {});
const toolOf = (replies, agent = {}, card?) => fakeTool(replies, { agent: { pollEvery: undefined, ...agent }, card });

/** A stream that gives each result after its own wait, and then stays open. */
function slowStream(...steps) {
  const body = new ReadableStream({
    async pull(controller) {
      if (!steps.length) return never();
      const [ms, result] = steps.shift();
      await sleep(ms);
      controller.enqueue(new TextEncoder().encode(typeof result === "string" ? result : frame(result)));
    },
  }, { highWaterMark: 0 });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

/** Answers a read with a working task for `ms`, and then with a finished one. */
function doneAfter(ms, answer = done()) {
  const doneAt = Date.now() + ms;
  return () => Date.now() < doneAt ? task("working") : answer;
}

test("an answer is seen within a sixth of its time, and five minutes take under 45 requests", async () => {
  for (const ms of [3000, 30_000, 200_000, 297_000]) {
    for (const card of [undefined, STREAMING]) {
      const first = card ? sse([{ task: task("working") }], "open") : task("working");
      const { run, requests } = await toolOf([first, doneAfter(ms)], {}, card);
      const { output, metadata } = await run();
      assertEquals(output, "ok");
      assert(metadata.ms <= ms + Math.max(ms / 6, card ? 10_000 : 0) + 1000, `${ms} ms took ${metadata.ms}`);
      assert(requests.length < 45, `${ms} ms took ${requests.length} requests`);
    }
  }
});

test("a read that stays silent, before or after its headers, is made again within seconds", async () => {
  const stalled = () => new Response(new ReadableStream());
  const { run } = await toolOf([task("working"), http(503), http(503), never, stalled, done()]);
  const { output, metadata } = await run();
  assertEquals([output, Math.floor(metadata.ms / 1000)], ["ok", 30]);

  const desk = await connect({ card: CARD_URL }, fakeAgent([never, done(), never, task("canceled")]));
  assertEquals((await desk.getTask("t1")).status.state, "completed");
  assertEquals((await desk.cancel("t1")).status.state, "canceled");
});

test("an agent that takes a minute over every read, or over its message, is waited for", async () => {
  const slowly = (reply) => () => sleep(60_000).then(() => reply);
  const { run, methods } = await toolOf([slowly(task("working")), slowly(done())]);
  assertEquals([(await run()).output, methods().filter((name) => name.startsWith("Send"))], ["ok", ["SendMessage"]]);
});

test("a slow stream is followed to its end, whatever its checks give", async () => {
  for (const check of [task("working"), () => rpcError(-32601), () => rpcError(-32001), () => http(502), never]) {
    const stream = slowStream(
      [0, { task: task("working") }],
      [100_000, chunk("a", false)],
      [100_000, chunk("b")],
      [0, update("completed")],
    );
    const { run, calls } = await toolOf([stream, check], {}, STREAMING);
    const { output, text, metadata } = await run();
    assertEquals([output, text, metadata.polls, calls.length < 25], ["ab", "ab", 0, true]);
  }
});

test("a stream that goes silent in mid-answer loses and repeats nothing", async () => {
  const silent = sse([{ task: task("working") }, chunk("one ", false)], "open");
  const { output, text, metadata } = await (await toolOf([silent, done("one two")], {}, STREAMING)).run();
  assertEquals([output, text, metadata.ms], ["one two", "one two", 11_000]);
});

test("a stream that speaks just after a check is believed over it", async () => {
  const stream = slowStream([0, { task: task("working") }], [10_500, chunk("unstored", false)], [
    0,
    update("completed"),
  ]);
  assertEquals((await (await toolOf([stream, task("completed")], {}, STREAMING)).run()).output, "unstored");
});

test("a silent answer's task is read, and the question that it answers is not taken for the next", async () => {
  const asked = task("", { status: status("input-required", "Which city?") });
  for (const silence of [never, sse([], "open")]) {
    const { run, methods } = await toolOf([asked, silence, asked, asked, done()], {}, STREAMING);
    assertEquals([(await run({ task: "Oslo", replyTo: "t1" })).output, methods().length], ["ok", 5]);
  }
});

test("a message whose response is lost is found among the agent's tasks, and never sent again", async () => {
  for (const [card, silence] of [[undefined, never], [STREAMING, never], [STREAMING, () => sse([], "open")]]) {
    const listed = (id, messageId) => task("working", { id, history: [{ messageId, role: "ROLE_USER", parts: [] }] });
    const agent = await toolOf(
      ({ rpc, params }) => {
        if (rpc === "GetTask") return done(params.id);
        if (rpc !== "ListTasks") return silence();
        return { tasks: [listed("t0", "another's"), listed("t1", agent.calls[0].params.message.messageId)] };
      },
      {},
      card,
    );
    const { output, metadata } = await agent.run();
    assertEquals([output, metadata.ms, agent.methods().slice(1)], ["t1", 11_000, ["ListTasks", "GetTask"]]);
    agent.calls.length = 0;
    assertEquals((await (await connect({ card: CARD_URL }, agent)).send("hi")).task.status.state, "completed");
  }
});

test("a held-back stream whose task was found by a list loses and repeats nothing", async () => {
  const stream = slowStream([100_000, { task: task("working") }], [0, chunk("a", false)], [0, update("completed")]);
  const running = task("working", { artifacts: [artifact("a")], history: [{ messageId: "m1", parts: [] }] });
  const { run } = await toolOf([stream, { tasks: [running] }, running], {}, STREAMING);
  const { output, text } = await run({ task: "hi" }, { messageId: "m1" });
  assertEquals([output, text], ["a", "a"]);
});

test("a silent stream is given up once its task is provably lost, and only then", async () => {
  const missing = () => rpcError(-32001);
  const named = [0, { task: task("working") }];
  const pings = (count) => Array(count).fill([15_000, ": ping\n\n"]);
  const end = [150_000, { task: done() }];
  const cases = [
    ["it was read before", [named, end], [task("working"), missing], "TASK_NOT_FOUND"],
    ["its keep-alives stopped", [named, ...pings(2), end], [missing], "TASK_NOT_FOUND"],
    ["its keep-alives go on", [named, ...pings(12), [0, end[1]]], [task("working"), missing], "ok"],
    ["one instance has it", [named, end], Array(9).fill([missing, task("working")]).flat(), "ok"],
    ["it may be stored only at its end", [[0, ": hello\n\n"], named, end], [missing], "ok"],
  ];
  for (const [name, steps, reads, expected] of cases) {
    const { output, metadata } = await (await toolOf([slowStream(...steps), ...reads], {}, STREAMING)).run();
    assertEquals([metadata.code ?? output, metadata.ms < 100_000], [expected, expected !== "ok"], name);
  }
  const { output } = await (await toolOf([slowStream(named), missing], {}, STREAMING)).run();
  assert(output.includes("may have crashed"), output);
});

test('with "wait", an answer is sent although the gateway does not implement reads', async () => {
  const { run } = await toolOf(({ rpc }) => rpc === "GetTask" ? http(501) : done(), { follow: "wait" });
  assertEquals((await run({ task: "Oslo", replyTo: "t1" })).output, "ok");
});

test("a stream whose reader is busy is not quiet", async () => {
  const chunks = Array.from({ length: 300 }, (_, n) => chunk("x", n > 0));
  const agent = fakeAgent([sse([{ task: task("working") }, ...chunks, update("completed")]), done()], STREAMING);
  let count = 0;
  for await (const _ of (await connect({ card: CARD_URL }, agent)).stream("hi")) if (!count++) await sleep(60_000);
  assertEquals([count, agent.methods()], [302, ["SendStreamingMessage"]]);
});

test("what a check finds is held to the size limit", async () => {
  const replies = [
    sse([{ task: task("working") }, chunk("x".repeat(1500), false, "b")], "open"),
    done("y".repeat(1500)),
  ];
  const { run } = await fakeTool(replies, { card: STREAMING, limits: { responseBytes: 3000 } });
  assertEquals((await run()).metadata.code, "LIMIT_EXCEEDED");
});

test('"follow" decides how a message is sent, whatever the card says', async () => {
  const cases = [
    ["stream", undefined, "SendStreamingMessage", false],
    ["poll", STREAMING, "SendMessage", true],
    ["wait", STREAMING, "SendMessage", false],
  ];
  for (const [follow, card, method, returnsAtOnce] of cases) {
    const { run, calls, fetch } = await toolOf(() => sleep(60_000).then(() => done()), { follow }, card);
    assertEquals((await run()).output, "ok");
    await (await connect({ card: CARD_URL, follow }, { fetch })).send("hi");
    const sent = calls.filter(({ params }) => params.message).map((
      { rpc, params },
    ) => [rpc, !!params.configuration.returnImmediately]);
    assertEquals(sent, [[method, returnsAtOnce], ["SendMessage", returnsAtOnce]]);
  }
});

test('an error names "follow" where a gateway may be its cause, and nowhere else', async () => {
  const cases = [
    [[task("working"), () => rpcError(-32601)], undefined, "wait"],
    [[task("working"), () => http(404)], undefined, "wait"],
    [[task("working"), () => http(403)], undefined, "wait"],
    [[task("working"), () => http(501)], undefined, "wait"],
    [[never], STREAMING, "poll"],
    [[sse([], "open")], STREAMING, "poll"],
    [[http(504)], STREAMING, "poll"],
    [[() => sleep(100_000).then(() => http(524))], STREAMING, "poll"],
    [[task("working"), task("working"), () => rpcError(-32001)], undefined, undefined],
    [[task("working"), () => http(503)], undefined, undefined],
    [[http(500)], STREAMING, undefined],
    [[never], undefined, undefined],
  ];
  for (const [replies, card, advice] of cases) {
    const { output, isError } = await (await toolOf(replies, {}, card)).run();
    assertEquals([isError, /"follow": "(\w+)"/.exec(output)?.[1]], [true, advice], output);
  }
});

test("a message that its host did not deliver is sent again, for as long as a session takes to start", async () => {
  const rpc = (code) => JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code, message: "Please retry" } });
  const cases = [
    [() => http(409, rpc(-32054)), true],
    [() => http(409, "{}", { "x-amzn-errortype": "RetryableConflictException:http://internal" }), true],
    [() => http(429, rpc(-32053)), true],
    [() => http(502, "", { "proxy-status": "edge; error=connection_refused" }), true],
    [() => http(425), true],
    [() => http(502, "", { "proxy-status": "edge; error=connection_terminated" }), false],
    [() => http(409, rpc(-32000)), false],
    [() => http(424, rpc(-32055)), false],
  ];
  for (const [refusal, isRepeated] of cases) {
    const readyAt = Date.now() + 12_000;
    const { run, calls } = await toolOf(() => Date.now() < readyAt ? refusal() : done());
    assertEquals([(await run()).output === "ok", calls.length > 1], [isRepeated, isRepeated]);
  }
  const { metadata } = await (await toolOf(cases[0][0])).run({ task: "hi" }, { messageId: "m1" });
  assertEquals([metadata.code, metadata.unsent], ["BUSY", true]);
});
