// What a caller keeps of a response, and how its work grows with one.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { fileURLToPath } from "node:url";
import { connect } from "../../mod.ts";
import { foldFrom } from "../../src/protocol/fold.ts";
import { CARD_URL, fakeAgent, fakeTool, message, sse, STREAMING, task, update } from "./fake_agent.ts";
import { SHAPES, toolWithStream } from "./streams.ts";

const limits = { responseBytes: 100_000 };
const put = (fields) => ({
  artifactUpdate: { taskId: "t1", append: true, artifact: { artifactId: "a", parts: [{ text: "x" }], ...fields } },
});
const streamOf = (count, eventOf) =>
  sse([{ task: task("working") }, ...Array.from({ length: count }, (_, n) => eventOf(n)), update("completed")]);

Deno.test("small values, metadata, names and ids all count towards the size limit", async () => {
  const long = "x".repeat(2000);
  const heavy = [
    () => put({ parts: [{ data: Array(100).fill({}) }] }),
    (n) => put({ metadata: { [`key${n}`]: long } }),
    (n) => put({ parts: [{ text: "x", filename: long + n }] }),
    (n) => ({ message: message("x", { messageId: long + n }) }),
    () => ({ message: message("x", { metadata: { long } }) }),
  ];
  for (const eventOf of heavy) {
    const { run } = await fakeTool([streamOf(100, eventOf)], { card: STREAMING, limits });
    assertEquals((await run()).metadata.code, "LIMIT_EXCEEDED");
  }
  const replaced = streamOf(100, () => put({ description: long, metadata: { long } }));
  assertEquals((await (await fakeTool([replaced], { card: STREAMING, limits })).run()).output, "x".repeat(100));
});

Deno.test("a response that is short as text is refused if its value is too large or too deep", async () => {
  const deep = JSON.parse("[".repeat(600) + "]".repeat(600));
  for (const [value, named] of [[Array(5000).fill({}), "limits.responseBytes"], [deep, "500"]]) {
    const { fetch } = fakeAgent([task("completed", { metadata: { value } })]);
    await assertRejects(async () => (await connect({ card: CARD_URL }, { fetch, limits })).getTask("t1"), Error, named);
  }
});

Deno.test("a chunk's metadata is added to what the fold has, without a copy and without changing the chunks", () => {
  const fold = foldFrom({ id: "t", status: { state: "working" } });
  const given = [{ a: 1 }, { b: 2 }, JSON.parse('{"__proto__":3}'), { a: 4 }].map(Object.freeze);
  const kept = given.map((metadata) => {
    fold.apply({ type: "artifact", taskId: "t", append: true, artifact: { artifactId: "a", parts: [], metadata } });
    return fold.artifact("a").metadata;
  });
  assertEquals([JSON.stringify(kept[3]), kept[1] === kept[3]], ['{"a":4,"b":2,"__proto__":3}', true]);
});

Deno.test("a listener is given text in proportion to the stream, and ends with the answer", async () => {
  for (const name of ["progress that is replaced between chunks", "two artifacts in turn"]) {
    let [shown, total] = ["", 0];
    const onEvent = ({ type, text, replace }) => {
      if (type === "text") [shown, total] = [replace ? text : shown + text, total + text.length];
    };
    const { output } = await (await toolWithStream(SHAPES[name], 3000)).execute({ task: "go" }, { onEvent });
    assertEquals(shown, output);
    // The whole answer at each step would be over 12,000 characters for each.
    assert(total < 3000 * 3000, `${name}: ${total}`);
  }
});

Deno.test("generated responses throw nothing, and each refusal has a code, within a heap of 80 MB", async () => {
  const [program, config] = ["generated_responses.ts", "../peers.json"].map((path) =>
    fileURLToPath(new URL(path, import.meta.url))
  );
  const args = ["run", "--no-check", "--v8-flags=--max-old-space-size=80", "--config", config, program];
  const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  assertEquals(new TextDecoder().decode(stdout).trim(), "All were handled", new TextDecoder().decode(stderr));
});
