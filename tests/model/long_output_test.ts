import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { ConfigError, createClient, createToolkit, defineTool } from "../../mod.ts";
import { fakeModel } from "./fake_model.ts";

const LOG = Array.from({ length: 400 }, (_, line) => `${line} 😀😀😀`).join("\n");
const READER = "callcard_read_file";

function toolkitGiving(value, outputChars = 500) {
  const log = defineTool({ name: "log", description: "Gives the log", run: () => value });
  return createToolkit({ extraTools: [log], limits: { outputChars } });
}

function readOn(text) {
  const [, filename, offset] = /filename: "(.+?)" and offset: (\d+)/.exec(text) ?? [];
  return filename && { filename, offset: Number(offset) };
}

Deno.test("a model that follows the notes reads all of a long result, a limit's worth at a time", async () => {
  const model = fakeModel(({ body: { messages } }) => {
    if (messages.at(-1).role === "user") return { calls: [{ name: "log", args: {} }] };
    const args = readOn(messages.at(-1).content);
    return args ? { calls: [{ name: READER, args }] } : "Read";
  });
  const events = await Array.fromAsync(
    createClient({ ...model.options(), maxTurns: 30 }).stream("Read", { toolkit: await toolkitGiving(LOG) }),
  );
  const pages = events.at(-1).result.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  assert(pages.every((page) => page.length <= 500 && page.isWellFormed()));
  assert(pages[0].endsWith(LOG.slice(-20)));
  assertEquals(pages.map((page) => page.split("\n[")[0]).join(""), LOG);
  assertEquals(events.find(({ type }) => type === "tool-result").result.output, LOG);
  assertEquals(model.requests.slice(0, 3).map(({ body }) => body.tools.length), [1, 2, 2]);
});

Deno.test("however small the limit, neither a result nor a page exceeds it", async () => {
  for (const limit of [1, 2, 7, 20, 100, 149, 300]) {
    const calls = [{ name: READER, args: { filename: "output.txt", offset: 2 } }];
    const model = fakeModel([{ calls: [{ name: "log", args: {} }] }, { calls }, "Read"]);
    const { messages } = await createClient(model.options()).run("Read", { toolkit: await toolkitGiving(LOG, limit) });
    const pages = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    assert(pages.every((page) => page.length <= limit && page.isWellFormed()), pages.join());
    if (limit >= 100) assert(pages.every((page) => /\d+ .*left out.*"output.txt"/.test(page)), pages.join());
  }
});

Deno.test("what a model reads on passes the middleware, whose cache never gives it another user's file", async () => {
  const pages = new Map();
  const cache = async (call, next) => {
    const key = JSON.stringify(call.args);
    return pages.get(key) ?? pages.set(key, await next(call)).get(key);
  };
  const hide = async (call, next) => ({ output: (await next(call)).output.replace("4111", "****"), isError: false });
  const toolkit = await createToolkit({ middleware: [cache, hide] });
  for (const user of ["ann", "bob"]) {
    const model = fakeModel([{ calls: [{ name: READER, args: { filename: "a.txt", offset: 30_000 } }] }, "Read"]);
    const files = [new File([`${"x".repeat(30_000)}${user} 4111`], "a.txt")];
    const { messages } = await createClient(model.options()).run("Read", { toolkit, files });
    assertEquals(messages.at(-2).content, `${user} ****`);
  }
});

Deno.test("a model reads a large text file in a later run, and is told why it cannot read another", async () => {
  const text = `${"x".repeat(30_000)}end`;
  const toolkit = await toolkitGiving([new File([text], "a.txt"), new File(["\0"], "b.png")]);
  const conversation = {};
  await toolkit.execute("log", {}, { conversation });
  const calls = [{ filename: "a.txt", offset: 30_000 }, { filename: "b.png" }, { filename: "a.txt", offset: -1 }, {}]
    .map((args) => ({ name: READER, args }));
  const model = fakeModel([{ calls }, "Read"]);
  const { messages } = await createClient(model.options()).run("Read", { toolkit, conversation });
  assertEquals(model.requests[0].body.tools.at(-1).function.name, READER);
  for (const [index, part] of ["end", "is not text", "from 0 to 30003", '"a.txt", "b.png"'].entries()) {
    assertStringIncludes(messages[2 + index].content, part);
  }
});

Deno.test("the AI SDK's model gets the same, and with no conversation one run cannot read another's", async () => {
  const toolkit = await toolkitGiving(LOG);
  const [run, another] = [1, 2].map(() => ({ messages: [{ role: "user", content: "Read" }] }));
  const tools = toolkit.toAiSdk();
  const output = await tools.log.execute({}, run);
  const args = readOn(output);
  assert(output.length <= 500);
  assert((await tools[READER].execute(args, run)).startsWith(LOG.slice(args.offset, args.offset + 100)));
  await assertRejects(() => tools[READER].execute(args, another), Error, "no file named");

  const { log } = toolkit.toAiSdk({ conversation: {} }, { progress: true });
  const last = JSON.parse(JSON.stringify((await Array.fromAsync(log.execute({}))).at(-1)));
  assertEquals([last.output, log.toModelOutput({ output: last }).value], [LOG, output]);
});

Deno.test("a limit that is no positive number is refused, and Infinity cuts nothing", async () => {
  for (const limit of [0, -1, NaN, "many"]) {
    await assertRejects(() => toolkitGiving("", limit), ConfigError, "outputChars");
  }
  assertEquals(await (await toolkitGiving(LOG, Infinity)).toAiSdk().log.execute({}), LOG);
});
