import { assertEquals, assertStringIncludes } from "@std/assert";
import { agentTools, connect, createHandler, createToolkit } from "../../mod.ts";
import {
  artifact,
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  message,
  rpcError,
  sse,
  status,
  STREAMING,
  task,
  v1Card,
} from "./fake_agent.ts";

const after = (ms, reply) => () => new Promise((resolve) => setTimeout(() => resolve(reply), ms));

Deno.test("a detached abort names the task, in an event and in the result, and cancels nothing", async () => {
  for (const [ctx, reason] of [[{ onAbort: "detach" }], [{}, { detach: true }]]) {
    const controller = new AbortController();
    // The abort comes while the message is in flight.
    const { run, methods } = await fakeTool(() => {
      controller.abort(reason);
      return after(10, task("submitted"))();
    });
    const { metadata, events } = await run({ task: "hi" }, { ...ctx, signal: controller.signal });
    assertEquals([metadata.code, metadata.taskId, metadata.next], ["ABORTED", "t1", { waitFor: "t1" }]);
    assertEquals([events, methods()], [[{ type: "status", state: "submitted", taskId: "t1" }], ["SendMessage"]]);
  }
});

Deno.test("the default timeout yields to any other, and waits for a task to come back to", async () => {
  const cases = [
    [[task("working")], {}, {}, ["TIMEOUT", true]],
    [[after(40, task("working")), task("working")], {}, {}, ["TIMEOUT", true]],
    [[after(40, done())], {}, {}, [undefined, undefined]],
    [[task("working"), after(40, done())], { timeout: 5000 }, {}, [undefined, undefined]],
    [[task("working"), after(40, done())], {}, { timeout: 5000 }, [undefined, undefined]],
    [[task("working"), after(40, done())], {}, { defaultTimeout: 0 }, [undefined, undefined]],
  ];
  for (const [replies, agent, ctx, expected] of cases) {
    const { run } = await fakeTool(replies, { agent });
    const { output, metadata } = await run({ task: "hi" }, { defaultTimeout: 10, ...ctx });
    assertEquals([metadata.code, metadata.stillRunning], expected);
    if (metadata.code) assertStringIncludes(output, "timed out after 10ms");
  }
});

Deno.test("a tool cancels a task, and only a task that goes on is an error", async () => {
  const cases = [
    [[task("canceled")], false],
    [[rpcError(-32002), done()], false],
    [[rpcError(-32001)], false],
    [[rpcError(-32002), task("working")], true],
  ];
  for (const [replies, isError] of cases) {
    const { tool, methods } = await fakeTool(replies);
    assertEquals([(await tool.cancel("t1")).isError, methods()[0]], [isError, "CancelTask"]);
  }
  const { tool, calls } = await fakeTool();
  assertEquals([(await tool.cancel("t1", { conversation: {} })).metadata.code, calls], ["FOREIGN_TASK", []]);
});

Deno.test("a call uses the given ids, and derives one for a message in another form", async () => {
  const card = v1Card({ defaultInputModes: ["text/plain"] });
  const { run, calls } = await fakeTool([rpcError(-32005), done()], { card });
  await run({ task: "hi", data: { a: 1 } }, { messageId: "m7", contextId: "c9" });
  const sent = calls.map(({ params: { message } }) => [message.messageId, message.contextId]);
  assertEquals(sent, [["m7", "c9"], ["m7-2", "c9"]]);
});

Deno.test("an answer that the agent has already is not sent again, and the call gives what came of it", async () => {
  const history = [message("yes", { messageId: "m7", role: "ROLE_USER" })];
  const next = task("", { history, status: status("input-required", "And now?") });
  const { run, methods } = await fakeTool([task("working", { history }), next]);
  const { isError, metadata } = await run({ task: "yes", replyTo: "t1" }, { messageId: "m7", questionId: "q1" });
  assertEquals([isError, metadata.question, methods()], [false, "And now?", ["GetTask", "GetTask"]]);
});

Deno.test("a Callcard agent runs a repeated message once only for a caller that it knows", async () => {
  for (const [auth, expected] of [[() => ({ id: "ann" }), 1], [undefined, 2]]) {
    let runs = 0;
    const toolkit = await createToolkit({ skills: [{ name: "pay", description: "Pays", run: () => `${++runs}` }] });
    const handler = createHandler(toolkit, { auth });
    const [tool] = await agentTools({ card: CARD_URL }, { fetch: (url, init) => handler(new Request(url, init)) });
    await tool.execute({ task: "go" }, { messageId: "m7" });
    const { output } = await tool.execute({ task: "go" }, { messageId: "m7" });
    await handler.close();
    assertEquals([runs, output], [expected, `${expected}`]);
  }
});

Deno.test("a call follows its task through a server's stop, and a rerun doubles no text", async () => {
  const errorFrame = (reason) =>
    `data: ${
      JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32603, message: "No", data: [{ reason }] } })
    }\n\n`;
  const rerun = (text) => task("working", { artifacts: [artifact(text)] });
  const begun = [{ task: task("working") }, chunk("abc", false)];
  const endings = [[[errorFrame("STOPPED")]], [[errorFrame("STORE_UNAVAILABLE")]], [[], "break"], [[]]];
  for (const [frames, ending] of endings) {
    for (const whole of ["abcdef", "axcdef"]) {
      const polls = [rpcError(-32603), task("working"), rerun("a"), rerun(whole.slice(0, 4)), done(whole)];
      const { run } = await fakeTool([sse([...begun, ...frames], ending), ...polls], { card: STREAMING });
      const { output, text } = await run();
      assertEquals([output, text], [whole, whole]);
    }
  }
  const { run } = await fakeTool([sse([...begun, errorFrame("CRASHED")]), task("working")], { card: STREAMING });
  assertEquals((await run()).metadata.code, "INTERNAL_ERROR");
});

Deno.test("a send that may outlast Node's 300 s of silence learns its task first, and polls", async () => {
  for (const [timeout, returnImmediately] of [[undefined, false], [300_001, true], [0, true]]) {
    const { fetch, calls } = fakeAgent([task("working"), done()]);
    const desk = await connect({ card: CARD_URL, pollEvery: 1 }, { fetch });
    const { task: { status } } = await desk.send("hi", { timeout });
    assertEquals([status.state, calls[0].params.configuration.returnImmediately], ["completed", returnImmediately]);
  }
});

Deno.test("a send that polls does not take the question that it answers for a new one", async () => {
  const asked = task("", { status: status("input-required", "Which city?") });
  const { fetch } = fakeAgent([asked, asked, asked, done()]);
  const desk = await connect({ card: CARD_URL, pollEvery: 1, timeout: 0 }, { fetch });
  assertEquals((await desk.send({ taskId: "t1", parts: [{ text: "Oslo" }] })).task.status.state, "completed");
});

Deno.test("the default timeout ends a wait whose agent is silent", async () => {
  const { run } = await fakeTool(() => new Promise(() => {}));
  const { metadata } = await run({ waitFor: "t1" }, { defaultTimeout: 10, signal: AbortSignal.timeout(5000) });
  assertEquals([metadata.code, metadata.next], ["TIMEOUT", { waitFor: "t1" }]);
});
