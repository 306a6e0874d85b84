// What the commands make of the words that people really type.
import { assertEquals, assertMatch } from "@std/assert";
import { startDesk } from "./desk.ts";
import { assertFails, assertHas, assertPrints, folderWith, stdioServer } from "./kit.ts";

Deno.test("call and tools take an entry's key, and a tool's name after it may leave out its prefix", async () => {
  await using desk = await startDesk();
  await using folder = await folderWith({
    "mcp.json": {
      agents: { help: { card: desk.url }, off: { card: desk.url, disabled: true } },
      mcpServers: { my_files: stdioServer() },
    },
  });
  const call = (...args) => folder.run(["call", "--quiet", ...args]);
  assertPrints(await call("help", "hi", "-H", "x-team: blue"), "[hi] files= earlier=0\n");
  assertHas((await call("help", "book", "trip")).stderr, "call help Desk_book --reply-to");
  assertPrints(await call("my_files", "echo", "--data", '{"text": "hi"}'), "hi\n");
  assertFails(await call("off", "hi"), 1, "disabled");
  const { stdout } = await folder.run(["tools", "help"]);
  assertEquals([stdout.includes("Desk_echo"), stdout.includes("my_files")], [true, false]);
});

Deno.test("JSON that is given as text is a typed skill's input, and stays text for another", async () => {
  await using desk = await startDesk({ auth: () => ({ id: "ann" }) });
  await using folder = await folderWith();
  const call = (tool) => folder.run(["call", desk.url, tool, '{"order": "1042"}']);
  assertHas((await call("Desk_refund")).stdout, "Refund 1042?");
  assertHas((await call("Desk_echo")).stdout, '[{"order": "1042"}]');
  assertMatch((await folder.run(["tasks", "list", desk.url])).stdout, /REQUEST.*\n.* completed .* \{"order": "1042"\}/);
});
