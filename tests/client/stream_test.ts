import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import * as fc from "fast-check";
import { connect } from "../../mod.ts";
import {
  artifact,
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  frame,
  message,
  rpcError,
  sse,
  STREAMING,
  task,
  update,
} from "./fake_agent.ts";

const start = task("working");
const end = update("completed");
const sofar = (text) => task("working", { artifacts: [artifact(text)] });
const streamed = async (replies, options) => {
  const { run, methods } = await fakeTool(replies, { card: STREAMING, ...options });
  return { ...await run(), methods: methods() };
};

Deno.test("a stream that breaks, ends early or is damaged goes on by polling, with its text once", async () => {
  const head = [start, chunk("Hel"), chunk("lo")];
  for (const stream of [sse(head, "break"), sse(head), sse([...head, 'data: {"res\n\n', chunk("lost")])]) {
    const { output, events, methods } = await streamed([stream, sofar("Hel"), sofar("Hello, w"), done("Hello, wörld")]);
    assertEquals(events.flatMap((event) => event.text ?? []), ["Hel", "lo", ", w", "örld"]);
    assertEquals([output, methods], ["Hello, wörld", ["SendStreamingMessage", "GetTask", "GetTask", "GetTask"]]);
  }
});

Deno.test("a finished task that has less than was streamed replaces it", async () => {
  const { output, text } = await streamed([sse([start, chunk("Yes, or no")], "break"), done("Yes")]);
  assertEquals([output, text], ["Yes", "Yes"]);
});

Deno.test("a replaced artifact replaces the text, and one that only repeats or extends it does not", async () => {
  const texts = async (...items) =>
    (await streamed([sse([start, ...items, end])])).events.filter(({ type }) => type === "text");
  assertEquals(await texts(chunk("One", false, "first"), chunk("Draft"), chunk("Final", false), chunk("!")), [
    { type: "text", text: "One" },
    { type: "text", text: "\nDraft" },
    { type: "text", text: "One\nFinal", replace: true },
    { type: "text", text: "!" },
  ]);
  const repeated = await texts(chunk("a"), chunk("ab", false), chunk("ab", false));
  assertEquals(repeated, [{ type: "text", text: "a" }, { type: "text", text: "b" }]);
});

Deno.test("a last snapshot without artifacts keeps the chunks", async () => {
  assertEquals((await streamed([sse([start, chunk("kept"), task("completed")])])).output, "kept");
});

Deno.test("the state ends a turn, though the stream stays open", { sanitizeOps: true }, async () => {
  const { output, methods } = await streamed([sse([start, update("auth-required", "Sign in"), end], "open")]);
  assertEquals([output.split("\n")[0], methods.length], ["A2A task t1 auth-required: Sign in", 1]);
});

Deno.test("a stream that ends by itself is read to its end, so that its connection can be used again", async () => {
  const { run, calls } = await fakeTool([sse([start, chunk("a"), end])], { card: STREAMING });
  await run();
  assertEquals(calls[0].signal.aborted, false);
});

Deno.test("streams of unusual shape give their answer", async () => {
  const shapes = [
    sse([chunk("ok"), end]),
    sse([start, { message: message("ok") }, end]),
    sse([": hello\n\n", "event: ping\ndata: ping\n\n", { news: 1 }, done(), "data: [DONE]\n\n"]),
    Response.json({ result: done() }),
  ];
  for (const shape of shapes) {
    const { output, text, methods } = await streamed([shape]);
    assertEquals([output, text, methods.length], ["ok", "ok", 1]);
  }
});

Deno.test("a task whose stream ends with a message is read, since the message may not be its last", async () => {
  const { output } = await streamed([sse([start, { message: message("One moment") }]), done()]);
  assertEquals(output, "One moment\nok");
});

Deno.test("a frame may start with a record separator", async () => {
  assertEquals((await streamed([sse([frame(done()).replace("{", "\x1e{")])])).output, "ok");
});

Deno.test("a frame that cannot be read is made up for by reading the task, or else is an error", async () => {
  for (const unread of ["data: not JSON\n\n", { news: "b" }]) {
    const stream = () => sse([start, chunk("a"), unread, chunk("c"), end]);
    assertEquals((await streamed([stream(), done("abc")])).output, "abc");
    assert((await streamed([stream(), rpcError(-32001)])).isError);
    assert((await streamed([sse([{ message: message("a") }, unread])])).isError);
  }
});

Deno.test("an error frame is an error, named or not, unless the task turns out to have ended", async () => {
  const error = 'data: {"error":{"code":-32603,"message":"Crashed"}}\r\n\r\n';
  for (const replies of [[sse([error])], [sse(["event: error\ndata: Crashed\n\n"])], [sse([start, error]), start]]) {
    const { output, isError } = await streamed(replies);
    assert(isError);
    assertStringIncludes(output, '"Crashed"');
  }
  const { output } = await streamed([sse([start, error]), task("failed")]);
  assertEquals(output, 'A2A task t1 failed: it answered INTERNAL_ERROR "Crashed"');
});

Deno.test("a response, an event and the assembled answer each stop at limits.responseBytes", async () => {
  const options = { limits: { responseBytes: 10_000 } };
  const endless = function* (item) {
    yield start;
    while (true) yield item;
  };
  const big = "x".repeat(6000);
  for (const reply of [done(big + big), sse(endless("data: x")), sse(endless(chunk(big)))]) {
    const { output, metadata } = await streamed([reply], options);
    assertEquals(metadata.code, "LIMIT_EXCEEDED");
    assertStringIncludes(output, '"limits.responseBytes"');
  }
  const replaced = sse([start, chunk(big, false), chunk(big, false), end]);
  assertEquals((await streamed([replaced], options)).output, big);
});

Deno.test("any split of a stream's bytes, with any line ending, gives the same result", async () => {
  const items = [start, chunk("Hé"), update("working", "思考中"), chunk("😀\r\n"), chunk("two", false, "b"), end];
  const { events, output } = await streamed([sse(items)]);
  assertEquals(output, "Hé😀\r\n\ntwo");
  const property = fc.property(
    fc.constantFrom("\n", "\r\n", "\r"),
    fc.array(fc.nat(), { size: "large" }),
    async (eol, cuts) => {
      const bytes = new TextEncoder().encode(items.map(frame).join("").replaceAll("\n", eol));
      const at = [0, ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b)];
      const result = await streamed([sse(at.map((from, index) => bytes.slice(from, at[index + 1])))]);
      assertEquals([result.output, result.events], [output, events]);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 150 });
});

Deno.test("100,000 chunks become one part", async () => {
  const { metadata, text } = await streamed([sse([start, ...Array(100).fill(frame(chunk("ab")).repeat(1000)), end])]);
  assertEquals([metadata.parts.length, text.length], [1, 200_000]);
});

const open = async (replies) => {
  const fake = fakeAgent(replies, STREAMING);
  return { ...fake, connection: await connect({ card: CARD_URL, pollEvery: 1 }, fake) };
};

Deno.test("a connection's stream goes on after a break with updates only", async () => {
  const { connection } = await open([sse([start, chunk("a")], "break"), done("ab")]);
  const events = await Array.fromAsync(connection.stream("hi"));
  assertEquals(events.map((event) => event.artifact?.parts[0].text ?? event.type), ["task", "a", "b", "status"]);
});

Deno.test("a slow consumer slows the reading, and leaving ends the request", { sanitizeOps: true }, async () => {
  let pulled = 0;
  const { connection, calls } = await open([sse(function* () {
    yield start;
    while (++pulled < 10_000) yield chunk("a");
  }())]);
  for await (const _ of connection.stream("hi")) {
    await new Promise((resolve) => setTimeout(resolve));
    break;
  }
  assert(pulled < 1000);
  assertEquals([calls.length, calls[0].signal.aborted], [1, true]);
});

Deno.test("a connection's stream yields what came before it failed", async () => {
  const { connection } = await open([sse([start], "open")]);
  const controller = new AbortController();
  const { code } = await assertRejects(async () => {
    for await (const _ of connection.stream("hi", { signal: controller.signal })) controller.abort();
  });
  assertEquals(code, "ABORTED");
});

Deno.test("a subscription to a waiting task follows it into its next turn", async () => {
  const { connection } = await open([
    sse([task("input-required"), update("working"), update("input-required")], "open"),
  ]);
  assertEquals((await Array.fromAsync(connection.subscribe("t1"))).length, 3);
});
