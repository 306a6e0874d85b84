import { assertEquals, assertRejects, assertStrictEquals, assertStringIncludes, assertThrows } from "@std/assert";
import { ConfigError, createToolkit, defineTool } from "@callcard/a2a";
import { namesOf } from "./peers.ts";

const tool = (name) => defineTool({ name, description: "d", run: () => name });
const haiku = { name: "haiku", description: "Writes\na haiku", content: "Use 5-7-5." };
const sum = { name: "sum", description: "Adds", run: () => "2" };

Deno.test("an empty toolkit has no tools, and asking for built-in ones points to the alternatives", async () => {
  assertEquals((await createToolkit({ builtins: false })).tools(), []);
  const error = await assertRejects(() => createToolkit({ builtins: true }), ConfigError, "defineTool");
  assertStringIncludes(error.message, "mcpServers");
});

Deno.test("an unknown name, or a tool that throws, gives an error result", async () => {
  const broken = { ...tool("broken"), execute: () => Promise.reject(new Error("boom")) };
  const toolkit = await createToolkit({ extraTools: [broken] });
  const unknown = { output: "Unknown tool: constructor", isError: true, metadata: { code: "UNKNOWN_TOOL" } };
  assertEquals(await toolkit.execute("constructor", {}), unknown);
  const { output, isError } = await toolkit.execute("broken", {});
  assertEquals([output, isError], ["boom", true]);
});

Deno.test("a tool gets the caller's arguments and context", async () => {
  const args = { list: [{ bytes: new Uint8Array(1) }], none: null };
  const ctx = { conversation: {} };
  const spy = { ...tool("spy"), execute: (...given) => given };
  const given = await (await createToolkit({ extraTools: [spy] })).execute("spy", args, ctx);
  assertEquals(given[0], args);
  assertStrictEquals(given[1].conversation, ctx.conversation);
});

Deno.test("register adds all of its tools or, if one is taken or illegal, none", async () => {
  const toolkit = (await createToolkit({ extraTools: [tool("a")] })).register(tool("b"));
  assertThrows(() => toolkit.register(tool("c"), tool("a")), ConfigError, "another tool has that name");
  assertThrows(() => toolkit.register({ ...tool("c"), name: "c d" }), ConfigError, "a name is");
  assertThrows(() => toolkit.register({ name: "c", run() {} }), ConfigError, "defineTool");
  assertEquals(namesOf(toolkit), ["a", "b"]);
});

Deno.test("the skill tool loads a content skill by name, and the prompt lists those skills", async () => {
  const toolkit = await createToolkit({ skills: [haiku, sum], extraTools: [tool("a")] });
  assertEquals([namesOf(toolkit), toolkit.get("skill").source], [["skill", "a"], "skill"]);
  assertEquals((await toolkit.execute("skill", { name: "haiku" })).output, "Use 5-7-5.");
  const { output, isError } = await toolkit.execute("skill", { name: "sum" });
  assertEquals([output, isError], ["Unknown skill: sum. The skills are: haiku", true]);
  assertEquals(toolkit.skillsPrompt().split("\n").slice(1), ["- haiku: Writes a haiku"]);
  assertEquals(toolkit.skills(), [haiku, sum]);
});

Deno.test("without content skills there is no skill tool and no prompt", async () => {
  const toolkit = await createToolkit({ skills: [sum] });
  assertEquals([toolkit.tools(), toolkit.skillsPrompt()], [[], ""]);
});

Deno.test("a skill that could never run is an error at once", async () => {
  const cases = [
    [[haiku, haiku], "another skill has that name"],
    [[{ ...haiku, name: "" }], 'needs a "name"'],
    [[{ name: "a", content: "c" }], 'needs a "description"'],
    [[{ ...haiku, ...sum }], "keep one"],
    [[{ name: "a", description: "d" }], 'needs "content"'],
  ];
  for (const [skills, cause] of cases) await assertRejects(() => createToolkit({ skills }), ConfigError, cause);
});

Deno.test("a tool that is renamed and wrapped keeps its other members, and its server's instructions are listed", async () => {
  const hints = { title: "Reads", annotations: { readOnlyHint: true } };
  class Reader {
    #canceled = "canceled";
    name = "read";
    outputSchema = { type: "object" };
    execute = () => ({ output: "", isError: false });
    cancel(taskId) {
      return `${this.#canceled} ${taskId}`;
    }
  }
  const toolkit = await createToolkit({
    mcpConfig: { mcpServers: { files: { command: "unused" } } },
    mcp: () => ({ tools: [Object.assign(new Reader(), hints)], instructions: "Read first", close() {} }),
    extraTools: [defineTool({ name: "read", description: "d", ...hints, run() {} })],
    middleware: [(call, next) => next(call)],
    onProblem() {},
  });
  const [own, renamed] = toolkit.tools();
  for (const { title, annotations } of [own, renamed]) assertEquals({ title, annotations }, hints);
  assertEquals([renamed.outputSchema, renamed.cancel("t1")], [{ type: "object" }, "canceled t1"]);
  assertEquals([toolkit.status()[0].tools, toolkit.status()[0].instructions], [[renamed.name], "Read first"]);
});
