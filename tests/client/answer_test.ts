import { assertEquals, assertStringIncludes } from "@std/assert";
import { artifact, done, fakeTool, message, rpcError, status, task, v1Card } from "./fake_agent.ts";

const outputOf = async (...replies) => (await (await fakeTool(replies)).run()).output;
const withParts = (parts, fields) => task("completed", { artifacts: [{ artifactId: "a", parts }], ...fields });
const user = message("hi", { role: "ROLE_USER" });

Deno.test("the output is the artifacts and the closing status, and the agent's messages where no artifact has text", async () => {
  const said = { status: status("completed", "Status"), history: [user, message("Last")] };
  const artifacts = [{ artifactId: "a", parts: [{ text: "On" }, { text: "e" }] }, artifact("Two", "b")];
  assertEquals(await outputOf(task("completed", { ...said, artifacts })), "One\nTwo\nStatus");
  assertEquals(await outputOf(task("completed", { ...said, artifacts: [artifact("")] })), "Last\nStatus");
  assertEquals(await outputOf(task("completed", { history: said.history })), "Last");
  assertEquals(await outputOf(task("", { status: status("working", "Said") }), task("completed")), "Said");
});

Deno.test("an empty task is read once more for its history, and then says that it is empty", async () => {
  const history = ({ params }) => task("completed", { history: params.historyLength && [user, message("Found")] });
  assertEquals(await outputOf(history), "Found");
  const nothing = "A2A task t1 completed with no output";
  assertEquals(await outputOf(task("completed", { history: [message("Old question"), user] })), nothing);
  assertEquals(await outputOf(task("completed"), rpcError(-32001)), nothing);
  assertEquals(await outputOf(task("completed"), task("working")), nothing);
});

Deno.test("data is JSON, a file is a short description, and a part of no known kind is not hidden", async () => {
  assertEquals(await outputOf(withParts([{ data: [1] }])), "[1]");
  assertEquals(await outputOf(withParts([{ data: 0 }], { status: status("completed", "Here") })), "Here\n0");
  assertEquals(await outputOf(withParts([{ raw: "AAAAAA==", filename: "a\nb" }])), '[File: "a\\nb", 4 bytes]');
  assertEquals(await outputOf(withParts([{ url: `data:,${"x".repeat(30_000)}` }])), "[File: text/plain, 30000 bytes]");
  assertEquals(await outputOf(withParts([{ kind: "form", fields: 2 }])), '{"kind":"form","fields":2}');
  assertEquals(await outputOf(withParts([{ text: "a", filename: "", mediaType: "" }])), "a");
});

Deno.test("a state with no reason is an error all the same, and a waiting task gives its question", async () => {
  assertEquals(await outputOf(task("TASK_STATE_CANCELLED")), "A2A task t1 canceled");
  const { isError, metadata } = await (await fakeTool([task("", { status: status("auth-required", "Sign in") })]))
    .run();
  assertEquals([isError, metadata.question, metadata.code], [true, "Sign in", undefined]);
});

Deno.test("bad arguments are an error result, and nothing is sent", async () => {
  const { tool, calls } = await fakeTool();
  const bad = [null, {}, { task: 1 }, { task: "x", replyTo: "a", waitFor: "b" }, { task: "x", files: [{ raw: "é!" }] }];
  for (const args of bad) assertEquals((await tool.execute(args)).metadata.code, "INVALID_ARGUMENTS");
  assertEquals(calls, []);
});

Deno.test("arguments are taken as models write them", async () => {
  const { run, calls } = await fakeTool();
  await run({ task: "x", replyTo: "", waitFor: null, data: {}, files: null });
  await run({ task: "", data: '{"a":1}', files: ["https://f.example/a", { url: "https://f.example/b", raw: "" }] });
  assertEquals(calls.map(({ params }) => params.message.parts), [
    [{ text: "x" }],
    [{ data: { a: 1 } }, { url: "https://f.example/a" }, { url: "https://f.example/b" }],
  ]);
});

Deno.test("a skill that takes no text says so, and gets the data alone once it has refused the text", async () => {
  const card = v1Card({ defaultInputModes: ["application/json"] });
  const picky = ({ params }) => params.message.parts[0].text ? rpcError(-32005) : done();
  const { tool, run, calls } = await fakeTool(picky, { card });
  assertStringIncludes(tool.description, 'It takes application/json: pass "data"');
  const { output } = await run({ task: "x", data: { a: 1 } });
  assertEquals(output, '(The skill refused text, so it got only "data" and "files", and has not seen "task")\nok');
  assertEquals(calls[1].params.message.parts, [{ data: { a: 1 } }]);
  assertEquals((await run({ data: { a: 1 } })).output, "ok");
});

Deno.test("a listener that throws does not cost the answer", async () => {
  const onEvent = () => {
    throw new Error("oops");
  };
  assertEquals((await (await fakeTool()).run(undefined, { onEvent })).output, "ok");
});
