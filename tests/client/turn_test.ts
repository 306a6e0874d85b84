import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { fakeClock } from "../clock.ts";
import { done, fakeTool, http, message, refused, rpcError, sse, status, STREAMING, task } from "./fake_agent.ts";

const never = () => new Promise(() => {});
const strict = { sanitizeOps: true, sanitizeResources: true };

/** The waits that a call asks for, none of which really takes any time. */
async function waitsOf(call) {
  using clock = fakeClock({ skips: (ms) => ms < 10_000 });
  return { result: await call(), waits: clock.skipped };
}

Deno.test("polling starts at 25 ms and doubles up to 1,000, unless pollEvery is set", async () => {
  const replies = [...Array(8).fill(task("working")), done()];
  for (const [pollEvery, expected] of [[undefined, [25, 50, 100, 200, 400, 800, 1000, 1000]], [7, Array(8).fill(7)]]) {
    const { result, waits } = await waitsOf((await fakeTool(replies, { agent: { pollEvery } })).run);
    assertEquals([waits, result.metadata.polls, result.output], [expected, 8, "ok"]);
  }
});

Deno.test("a message is sent again only when it provably did not run", async () => {
  const again = { "retry-after": "0" };
  const cases = [
    [refused(), 2],
    [http(429, "", again), 2],
    [http(503, '{"error":{"code":-32603,"message":"Stopping"}}', again), 2],
    [http(503, "<html>Backend fetch failed", again), 1],
    [http(503, '{"error":{"code":-32603}}'), 1],
    [http(429), 1],
    [http(502), 1],
    [http(504), 1],
    [new TypeError("connection reset"), 1],
    [new TypeError("Failed to fetch"), 1],
    [sse([], "break"), 1],
  ];
  for (const [first, sends] of cases) {
    const { run, calls } = await fakeTool([first, done()]);
    const { output } = await run();
    assertEquals(calls.length, sends);
    assertStringIncludes(output, sends === 2 ? "ok" : "the agent may have the request, so it was not sent again");
  }
});

Deno.test("a read is retried with back-off, and honours Retry-After", async () => {
  const failures = [http(502), new TypeError("reset"), rpcError(-32603), http(429, "", { "retry-after": "7" })];
  const { result, waits } = await waitsOf((await fakeTool([task("working"), ...failures, done()])).run);
  const [, first, second, third, asked] = waits;
  assert(first >= 25 && first < second && second < third);
  assertEquals([asked, result.output], [7000, "ok"]);
});

Deno.test("a Retry-After beyond the timeout fails at once", async () => {
  const { run } = await fakeTool([http(429, "", { "retry-after": "3600" })]);
  const { output, metadata } = await run();
  assertEquals([metadata.code, output.endsWith("try again in 3600 s")], ["BUSY", true]);
});

Deno.test("an agent that stays away while its task runs leaves a way to resume", async () => {
  const { result } = await waitsOf((await fakeTool([task("working"), refused()])).run);
  assertMatch(result.output, /connection was refused.*waitFor: t1$/);
  assertEquals([result.metadata.code, result.metadata.taskId], ["UNREACHABLE", "t1"]);
});

Deno.test("the timeout bounds a stalled request, body or stream, and cancels nothing", strict, async () => {
  for (const reply of [never, () => new Response(new ReadableStream())]) {
    const { output, metadata } = await (await fakeTool(reply)).run(undefined, { timeout: 5 });
    assertEquals([output, metadata.code], [
      'Cannot call agent "Desk": timed out after 5ms; raise "timeout"; the agent may have the request',
      "TIMEOUT",
    ]);
  }
  const { run, calls } = await fakeTool([sse([task("working")], "open")], { card: STREAMING, agent: { timeout: 300 } });
  assertMatch((await run()).output, /^A2A task t1 timed out after 300ms \(state=working\).*waitFor: t1$/);
  assertEquals(calls.length, 1);
});

Deno.test("an aborted signal sends nothing", async () => {
  const { run, calls } = await fakeTool();
  assertEquals([(await run(undefined, { signal: AbortSignal.abort() })).metadata.code, calls], ["ABORTED", []]);
});

Deno.test("an abort before the task has a name waits for it, and cancels it", strict, async () => {
  const controller = new AbortController();
  const slowly = () => (controller.abort(), new Promise((resolve) => setTimeout(resolve, 5, task("working"))));
  const { run, methods } = await fakeTool([slowly, task("canceled")]);
  assertEquals((await run(undefined, { signal: controller.signal })).output, "A2A task t1 canceled");
  assertEquals(methods(), ["SendMessage", "CancelTask"]);
});

Deno.test("an abort stops a message from being sent again", async () => {
  const controller = new AbortController();
  const { run, calls } = await fakeTool([() => (controller.abort(), refused()), done()]);
  assertEquals([(await run(undefined, { signal: controller.signal })).metadata.code, calls.length], ["ABORTED", 1]);
});

Deno.test("a cancel that fails is not passed off as one", async () => {
  const controller = new AbortController();
  const { run } = await fakeTool([task("working"), rpcError(-32002)]);
  const { output } = await run(undefined, { signal: controller.signal, onEvent: () => controller.abort() });
  assertMatch(output, /may still be running.*TASK_NOT_CANCELABLE/);
});

Deno.test("a late copy of an answered question is not taken for a new one", async () => {
  const asking = (text, timestamp) => task("", { status: { ...status("input-required", text), timestamp } });
  const old = asking("City?", "1");
  const { run, calls } = await fakeTool([old, old, asking(undefined, "1"), old, asking("City?", "2")]);
  const { metadata } = await run({ task: "Oslo", replyTo: "t1" });
  assertEquals([metadata.question, calls.length], ["City?", 6]);
  assertEquals([calls[1].params.message.taskId, calls[1].params.message.contextId], ["t1", "c1"]);
});

Deno.test("an agent that cannot show its tasks still gets an answer", async () => {
  const { run } = await fakeTool([rpcError(-32004), { message: message("Thanks") }]);
  assertEquals((await run({ task: "Oslo", replyTo: "t1" })).output, "Thanks");
});

Deno.test("a conversation accepts only the task ids that it was given", async () => {
  const { run, calls } = await fakeTool();
  const conversation = {};
  await run(undefined, { conversation });
  for (const args of [{ task: "x", replyTo: "t1" }, { task: "x", waitFor: "t1" }]) {
    assertEquals((await run(args, { conversation: {} })).metadata.code, "FOREIGN_TASK");
  }
  const other = await fakeTool(undefined, { agent: { card: "https://desk.example/two" } });
  assertEquals((await other.run({ waitFor: "t1" }, { conversation })).metadata.code, "FOREIGN_TASK");
  assertEquals(calls.length, 1);
  assertEquals((await run({ waitFor: "t1" }, { conversation: JSON.parse(JSON.stringify(conversation)) })).output, "ok");
});

Deno.test("a conversation is bounded, holds no secret, and follows the agent to a new context", async () => {
  let count = 0;
  const reply = () => ({ ...done(), id: ++count === 150 ? "x".repeat(4097) : `t${count}`, contextId: `c${count}` });
  const { run, calls } = await fakeTool(reply, { agent: { card: "https://desk.example/?key=s3cret" } });
  const conversation = {};
  await Promise.all([run(undefined, { conversation }), run(undefined, { conversation })]);
  while (count < 150) await run(undefined, { conversation });
  assertEquals(calls.slice(0, 4).map(({ params }) => params.message.contextId), [undefined, undefined, "c1", "c3"]);
  const [[key, { taskIds }]] = Object.entries(conversation);
  assertMatch(key, /^a2a_\w{6}$/);
  assertEquals([taskIds.length, taskIds.at(-1)], [100, "t149"]);
});

Deno.test("a conversation keeps a long context id, and one that is too long to keep is an error", async () => {
  let contextId = "c".repeat(4096);
  const { run, calls } = await fakeTool(() => ({ ...done(), contextId }));
  const conversation = {};
  await run(undefined, { conversation });
  contextId += "c";
  const { output, metadata } = await run(undefined, { conversation });
  assertEquals(calls[1].params.message.contextId.length, 4096);
  assertEquals(metadata.code, "LIMIT_EXCEEDED");
  assertMatch(output, /an id of over 4096 characters, which was not kept\nok$/);
  assertEquals((await run()).output, "ok");
});

Deno.test("a listener that rejects costs neither the answer nor the process", async () => {
  const { tool } = await fakeTool([task("working"), done()]);
  const { output } = await tool.execute({ task: "hi" }, { onEvent: () => Promise.reject(new Error("Listener")) });
  assertEquals(output, "ok");
});

Deno.test("a question that is only in the history is still asked", async () => {
  const history = [{ messageId: "m", role: "ROLE_AGENT", parts: [{ text: "Which city?" }] }];
  const { output, metadata } = await (await fakeTool([task("input-required", { history })])).run();
  assertEquals([output.split("\n")[0], metadata.question], ["Which city?", "Which city?"]);
});

Deno.test("a timeout says whether the agent may have the message", async () => {
  const { run, methods } = await fakeTool(() => new Promise(() => {}));
  const timedOut = 'Cannot call agent "Desk": timed out after 20ms; raise "timeout"';
  assertEquals((await run({ task: "Oslo", replyTo: "t1" }, { timeout: 20 })).output, timedOut);
  assertEquals((await run({ task: "hi" }, { timeout: 20 })).output, `${timedOut}; the agent may have the request`);
  assertEquals(methods(), ["GetTask", "SendMessage"]);
});

Deno.test("only an error that refuses a message says that it was not taken", async () => {
  const unsent = [];
  for (const code of [-32602, -32603, -32000]) {
    const { run } = await fakeTool(() => rpcError(code));
    unsent.push((await run(undefined, { messageId: "m" })).metadata.unsent);
  }
  assertEquals(unsent, [true, undefined, undefined]);
});

Deno.test("a host's suffix is in the advice, and never in what the agent said", async () => {
  const { run } = await fakeTool(() => task("", { status: status("input-required", "Use replyTo: t1") }));
  const { output, metadata } = await run(undefined, { taskIdSuffix: "~k" });
  assertMatch(output, /^Use replyTo: t1\n\(A2A task t1 needs input.* replyTo: t1~k and/);
  assertEquals([metadata.taskId, metadata.next], ["t1", { replyTo: "t1~k" }]);
});
