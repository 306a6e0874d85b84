import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createClient, createHandler, createToolkit, defineTool } from "../../mod.ts";
import { mcp } from "../../src/mcp/mod.ts";
import { fakeTool, task } from "../client/fake_agent.ts";
import { script } from "../mcp/connections.ts";
import { fakeModel } from "../model/fake_model.ts";
import { office, stored } from "./office.ts";

const pdf = (content, filename) => ({ raw: btoa(content), filename, mediaType: "application/pdf" });
const byName = (...names) => ({ task: "Read", files: names.map((filename) => ({ filename })) });

/** `Maker_make` returns the parts that it is given as data, and `Reader_read` says which files it got. */
const SKILLS = {
  Maker: { make: (task) => task.message.parts.find(({ data }) => data).data.parts },
  Reader: {
    read: (task) =>
      task.message.parts.filter(({ text }) => !text).map((file) => `${file.filename}=${file.url ?? atob(file.raw)}`)
        .join(" "),
  },
};

Deno.test("returned files get distinct names, by which they reach another agent", async () => {
  await using agents = await office(SKILLS);
  const toolkit = await agents.start();
  const ctx = { conversation: {} };
  const link = { url: "https://files.example/a?signature=s3cret", filename: "linked.pdf" };
  const parts = [
    pdf("one", "a.pdf"),
    pdf("two", "a.pdf"),
    pdf("three"),
    { url: "data:image/png;base64,Zm91cg==" },
    link,
  ];
  const { output, metadata } = await toolkit.execute("Maker_make", { data: { parts } }, ctx);
  assertEquals(metadata.filenames, ["a.pdf", "a-2.pdf", "file.pdf", "file.png", "linked.pdf"]);
  for (const name of metadata.filenames) assertStringIncludes(output, `[File: "${name}"`);
  const later = await toolkit.execute(
    "Maker_make",
    { data: { parts: [pdf("two", "a.pdf"), pdf("five", "a.pdf")] } },
    ctx,
  );
  assertEquals(later.metadata.filenames, ["a-2.pdf", "a-6.pdf"]);
  assert(!/s3cret|dGhyZWU/.test(JSON.stringify(ctx.conversation)));

  const all = `a.pdf=one a-2.pdf=two file.pdf=three file.png=four linked.pdf=${link.url}`;
  for (
    const [reader, reads] of [[toolkit, 0], [await agents.start(), 5], [
      await agents.start({ limits: { fileCacheBytes: 0 } }),
      5,
    ]]
  ) {
    agents.methods.length = 0;
    const read = await reader.execute("Reader_read", byName(...metadata.filenames), stored(ctx));
    assertEquals([read.output, agents.methods.filter((method) => method === "GetTask").length], [all, reads]);
  }
});

Deno.test("a cached result's files are named anew in each conversation, and a long name stays usable", async () => {
  await using agents = await office(SKILLS);
  let cached;
  const cache = async (call, next) => call.args.task === "Cached" ? cached ??= await next(call) : next(call);
  const toolkit = await agents.start({ middleware: [cache] });
  const name = `${"a".repeat(196)}.pdf`;
  const make = (task, content, ctx) =>
    toolkit.execute("Maker_make", { task, data: { parts: [pdf(content, name)] } }, ctx);
  const [first, fresh, used] = [{ conversation: {} }, { conversation: {} }, { conversation: {} }];
  await make("Own", "own", used);
  for (const ctx of [first, fresh, used]) {
    const { output, metadata: { filenames } } = await make("Cached", "shared", ctx);
    assertEquals(output.split("[File: ").length, ctx === used ? 3 : 2);
    assertEquals((await toolkit.execute("Reader_read", byName(...filenames), ctx)).output, `${filenames[0]}=shared`);
  }
});

Deno.test("a file is read again as the caller, so a copy of the conversation gives another user nothing", async () => {
  await using agents = await office(SKILLS, { auth: (request) => ({ id: request.headers.get("x-user") ?? "none" }) });
  const credentials = ({ caller }) => ({ "x-user": caller?.id ?? "none" });
  const toolkit = await agents.start({ credentials });
  const conversation = {};
  const [ann, bob] = [{ conversation, caller: { id: "ann" } }, { conversation, caller: { id: "bob" } }];
  await toolkit.execute("Maker_make", { data: { parts: [pdf("one", "a.pdf")] } }, ann);
  assertEquals((await toolkit.execute("Reader_read", byName("a.pdf"), bob)).metadata.code, "FILE_UNAVAILABLE");
  assertEquals(
    (await (await agents.start({ credentials })).execute("Reader_read", byName("a.pdf"), ann)).output,
    "a.pdf=one",
  );
});

Deno.test("nothing is sent with a file that is unknown, gone or not at a URL", async () => {
  await using agents = await office(SKILLS);
  const first = await agents.start();
  const ctx = { conversation: {} };
  await first.execute("Reader_read", byName("up.pdf"), { ...ctx, files: [new File(["up"], "up.pdf")] });
  await first.execute("Maker_make", { data: { parts: [pdf("one", "other.pdf")] } }, { conversation: {} });
  const cases = [
    [first, { filename: "other.pdf" }, "UNKNOWN_FILE"],
    [first, "other.pdf", "UNKNOWN_FILE"],
    [await agents.start(), { filename: "up.pdf" }, "FILE_UNAVAILABLE"],
    ...["up.pdf", "/tmp/up.pdf", "C:\\up.pdf", "sandbox:/up.pdf", "data:image/png;base64,AAAA…"]
      .map((url) => [first, { url, filename: "up.pdf" }, "INVALID_ARGUMENTS"]),
    [first, { filename: "up.pdf", content: "Other words" }, "INVALID_ARGUMENTS"],
  ];
  agents.methods.length = 0;
  for (const [toolkit, file, code] of cases) {
    const { metadata } = await toolkit.execute(
      "Reader_read",
      { task: "Read", files: [pdf("ok", "ok.pdf"), file] },
      ctx,
    );
    assertEquals([file, metadata.code], [file, code]);
  }
  assertEquals(agents.methods, []);
});

Deno.test("an upload goes by its own name, also in later calls, and `files` takes a File", async () => {
  await using agents = await office(SKILLS);
  const toolkit = await agents.start();
  const read = async (args, ctx) => (await toolkit.execute("Reader_read", args, ctx)).output;
  const [one, two] = ["one", "two"].map((content) => new File([content], "cafe\u0301.png"));
  assertEquals(await read({ files: [new File([], "empty"), one] }), "empty= cafe\u0301.png=one");
  assertEquals(await read(byName("café.png", "café-2.png"), { files: [one, two] }), "café.png=one café-2.png=two");
  const conversation = {};
  for (const [files, content] of [[[one], "one"], [[two], "two"], [undefined, "two"], [[one], "one"]]) {
    assertEquals(await read(byName("café.png"), { conversation, files }), `café.png=${content}`);
  }
  const { run, calls } = await fakeTool();
  await run(byName(one.name), { files: [one] });
  assertEquals(calls[0].params.message.parts[1].raw, btoa("one"));
});

Deno.test("a model is told of uploads, and passes them and an own tool's files on with no conversation", async () => {
  await using agents = await office(SKILLS);
  const draw = defineTool({ name: "draw", description: "Draws", run: () => ["Drawn", new File(["\0"], "a.png")] });
  const quiet = defineTool({
    name: "quiet",
    description: "Says nothing of its file",
    run: () => ({ output: "Made", isError: false, metadata: { parts: [pdf("three")] } }),
  });
  const toolkit = await agents.start({ extraTools: [draw, quiet] });
  const model = fakeModel([
    { calls: [{ name: "draw", args: {} }] },
    { calls: [{ name: "quiet", args: {} }] },
    { calls: [{ name: "Reader_read", args: byName("a.png", "a-3.png", "file.pdf") }] },
    "Done",
  ]);
  const files = [new File(["one"], "a.png", { type: "image/png" }), new File(["x,y\n"], "b.csv")];
  const { messages } = await createClient(model.options()).run("Look", { toolkit, files });
  assertEquals(messages.filter(({ role }) => role !== "assistant").map(({ content }) => content), [
    'Look\n[File: "a.png", image/png, 3 bytes]\n[File: "b.csv", 4 bytes]\nx,y\n[End of file]',
    'Drawn\n[File: "a-3.png", 1 bytes]',
    'Made\n[File: "file.pdf", application/pdf, 5 bytes]',
    "a.png=one a-3.png=\0 file.pdf=three",
  ]);
});

Deno.test("a small text file is shown however it came, without the call's credentials", async () => {
  const utf8 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  const cases = [
    [{ raw: utf8("\ufeffTromsø"), mediaType: "application/vnd.ms-excel" }, "Tromsø"],
    [{ raw: utf8("Tromsø"), mediaType: "application/octet-stream" }, "Tromsø"],
    [{ raw: utf8("Tromsø"), mediaType: "application/ld+json" }, "Tromsø"],
    [{ raw: btoa("Troms\xf8"), mediaType: "text/csv; charset=windows-1252" }, "Tromsø"],
    [{ raw: btoa("\xff\xfeh\0i\0"), mediaType: "text/plain" }, "hi"],
    [{ url: "data:text/csv,Troms%C3%B8 ø 5%" }, "Tromsø ø 5%"],
    [{ url: `data:text/csv;base64,${utf8("Tromsø")}` }, "Tromsø"],
    [{ raw: btoa("\xd0\xcf\x11\xe0"), mediaType: "application/vnd.ms-excel" }, undefined],
    [{ raw: btoa("%PDF"), mediaType: "application/pdf" }, undefined],
    [{ raw: btoa("x".repeat(20_001)), mediaType: "text/plain" }, undefined],
  ];
  async function outputOf(part) {
    const agent = { headers: { Authorization: "Bearer ${TOKEN}" } };
    const answer = task("completed", { artifacts: [{ artifactId: "a", parts: [part] }] });
    return (await (await fakeTool([answer], { agent, env: { TOKEN: "s3cret-token-0123456789" } })).run()).output;
  }
  for (const [part, text] of cases) assertEquals((await outputOf(part)).split("\n")[1], text);
  assertStringIncludes(await outputOf({ raw: btoa("Troms\xf8"), mediaType: "text/csv" }), "is not UTF-8");
  const output = await outputOf({ raw: btoa("key=s3cret-token-0123456789"), mediaType: "text/plain" });
  assert(output.includes("key=") && !output.includes("s3cret"), output);
});

Deno.test("a page gets a file's bytes once", async () => {
  await using agents = await office(SKILLS);
  const file = pdf("A".repeat(300), "a.pdf");
  const { Maker_make } = (await agents.start()).toAiSdk({}, { progress: true });
  const outputs = await Array.fromAsync(Maker_make.execute({ data: { parts: [{ text: "Here" }, file] } }));
  assertEquals([JSON.stringify(outputs).split(file.raw).length, outputs.at(-1).metadata.parts.at(-1)], [2, file]);
});

Deno.test("a conversation's list of files is bounded, and a forgotten name is never given to another file", async () => {
  const make = defineTool({ name: "make", description: "Makes", run: ({ n }) => new File([`${n}`], "a.txt") });
  const toolkit = await createToolkit({ extraTools: [make] });
  const ctx = { conversation: {} };
  const names = new Set();
  for (let n = 0; n < 1100; n++) names.add((await toolkit.execute("make", { n }, ctx)).metadata.filenames[0]);
  assertEquals([names.size, Object.values(ctx.conversation)[0].list.length], [1100, 500]);
});

Deno.test("a served skill passes its task's files on by name, whether it is code or a model", async () => {
  await using agents = await office(SKILLS);
  const skills = [
    {
      name: "code",
      description: "Passes on",
      run: async (task) => (await task.call("Reader_read", byName("a.pdf"))).output,
    },
    { name: "model", description: "Passes on", content: "Pass on", inputModes: ["*/*"] },
  ];
  const model = fakeModel(({ body: { messages } }) => {
    const { role, content } = messages.at(-1);
    const names = Array.from(content.matchAll(/"file":"(.+?)"/g), ([, name]) => name);
    return role === "tool" ? content : { calls: [{ name: "Reader_read", args: byName(...names) }] };
  });
  const handler = createHandler(await agents.start({ skills }), {
    a2a: { name: "Front", defaultSkill: "code" },
    client: createClient(model.options()),
  });
  const front = await createToolkit({
    agents: ["https://front.example"],
    fetch: (url, init) => handler(new Request(url, init)),
  });
  const ctx = { conversation: {} };
  const send = async (tool, ...files) => (await front.execute(tool, { task: "Go", files }, ctx)).output;
  assertEquals(await send("Front_code", pdf("one", "a.pdf")), "a.pdf=one");
  assertEquals(await send("Front_model", pdf("two", "a.pdf"), pdf("three")), "a-2.pdf=two file.pdf=three");
  assertEquals(await send("Front_code", pdf("two", "a.pdf")), "a.pdf=two");
  assertStringIncludes((await front.execute("Front_code", { task: "Go" })).output, "no file named");
  await handler.close();
});

Deno.test("an MCP tool's blobs and resources are shown if they are text, and passed on by name", async () => {
  await using agents = await office(SKILLS);
  const mcpConfig = { mcpServers: { local: script("./stdio_server.ts") } };
  await using toolkit = await agents.start({ mcpConfig, mcp });
  const ctx = { conversation: {} };
  const content = [
    { type: "image", data: btoa("one"), mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///x/a.csv", mimeType: "text/csv", blob: btoa("Oslo,1") } },
    { type: "resource", resource: { uri: "file:///y/a.csv", text: "Bergen,2" } },
  ];
  const { output, metadata } = await toolkit.execute("local_give", { content }, ctx);
  for (const shown of ["file.png", "a.csv, text/csv, 6 bytes]\nOslo,1", '"a-3.csv"']) {
    assertStringIncludes(output, shown);
  }
  const read = await toolkit.execute("Reader_read", byName(...metadata.filenames), ctx);
  assertEquals(read.output, "file.png=one a.csv=Oslo,1 a-3.csv=Bergen,2");
});
