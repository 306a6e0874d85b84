import { assertEquals } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { allSaid } from "../../src/client/answer/messages.ts";
import { CARD_URL, fakeAgent, fakeTool, sse, STREAMING, task, update } from "./fake_agent.ts";

const file = (bytes, filename?, mediaType?) => ({ raw: btoa(bytes), filename, mediaType });
const streamOf = (parts) =>
  sse([
    { task: task("working") },
    ...parts.map((part, n) => ({
      artifactUpdate: { taskId: "t1", append: n > 0, artifact: { artifactId: "a", parts: [part] } },
    })),
    update("completed"),
  ]);

Deno.test("the chunks of a file are one file, and appended files of their own stay apart", async () => {
  const cases = [
    [[file("a,b\n", "x.csv"), file("1,2\n", "x.csv"), file("3", "x.csv")], ["a,b\n1,2\n3"]],
    [[file("\x89PNG\xff", "x.png", "image/png"), file("\0\xfe")], ["\x89PNG\xff\0\xfe"]],
    [[file("a", "x.csv"), file("b"), file("c", "y.csv"), file("d", "y.csv")], ["ab", "cd"]],
    [[file("\x89PNG1", "x.png", "image/png"), file("\x89PNG2", "x.png", "image/png")], ["\x89PNG1", "\x89PNG2"]],
    [[file("a"), file("b")], ["a", "b"]],
  ];
  for (const [parts, expected] of cases) {
    const { metadata } = await (await fakeTool([streamOf(parts)], { card: STREAMING })).run();
    assertEquals(metadata.parts.map(({ raw }) => atob(raw)), expected);
  }
});

Deno.test("a file that came in chunks is passed on whole, also from its task after a restart", async () => {
  const parts = [file("a,b\n", "x.csv"), file("1,2", "x.csv")];
  const stored = task("completed", { artifacts: [{ artifactId: "a", parts }] });
  const { fetch, calls } = fakeAgent([streamOf(parts), stored], STREAMING);
  const conversation = {};
  const call = async (args) => {
    await using toolkit = await createToolkit({ agents: [{ card: CARD_URL }], fetch });
    return await toolkit.execute("Desk_help", args, { conversation });
  };
  assertEquals((await call({ task: "make it" })).metadata.filenames, ["x.csv"]);
  await call({ files: [{ filename: "x.csv" }] });
  assertEquals(calls.findLast(({ params }) => params.message).params.message.parts.map(({ raw }) => atob(raw)), [
    "a,b\n1,2",
  ]);
});

Deno.test("what was heard is matched to a long history without limit in order, and within a bound out of order", () => {
  const tokens = Array.from({ length: 20_000 }, (_, n) => ` token ${n};`);
  const message = (text) => ({ messageId: "", role: "agent", parts: [{ text }] });
  const history = [message(`${tokens.join("")} The end`)];
  const countOf = (heard) =>
    allSaid({ history, said: heard.map((text) => ({ message: message(text), isStatus: true })) }).length;
  assertEquals(countOf(tokens), 1);
  assertEquals(countOf(tokens.slice(0, 500).reverse()), 1);
  const searches = Math.floor(2 ** 28 / history[0].parts[0].text.length);
  assertEquals(countOf(tokens.slice(1, 2001).reverse()), 1 + 2000 - searches);
});
