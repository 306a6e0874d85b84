import { assertEquals, assertStringIncludes } from "@std/assert";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createHandler, createToolkit, serve } from "../../mod.ts";
import { CLI, denoEntry, folderWith, terminalTest } from "../cli/kit.ts";
import { startServer } from "../runtimes/programs.ts";
import { listen } from "../runtimes/servers.ts";
import { codeBlocks, freePort, onFreePort, recipe } from "./manual.ts";
import { root, run } from "./project.ts";

const order = {
  name: "order",
  description: "Takes an order",
  run: (task) => task.history.length === 1 ? task.ask("Which size?") : `${task.text} ${task.history[0].parts[0].text}`,
};
const serveCafe = async () => await serve(await createToolkit({ skills: [order] }), 0, { a2a: { name: "Cafe" } });

Deno.test("the README's first program runs on Deno", async () => {
  await using folder = await folderWith({ "main.mjs": onFreePort(codeBlocks("README.md", "js")[0]) });
  const printed = await run("deno", ["run", "-A", "--config", "deno.json", `${folder.path}/main.mjs`]);
  assertEquals(printed, "Shouter_shout HELLO\n");
});

terminalTest("the tutorial works as it is printed", async () => {
  const port = freePort();
  const blocks = (language) => codeBlocks("docs/tutorial.md", language).map((code) => onFreePort(code, port));
  const wordsOf = (line) => line.trim().split(" ").slice(1);
  const [[plain, asking], [calls, question], [config, editor]] = ["js", "console", "json"].map(blocks);
  const serveWords = [...wordsOf(blocks("sh").at(-1)), "--port", String(port)];
  await using folder = await folderWith({ "cafe.mjs": plain });
  {
    await using server = folder.spawn(serveWords);
    await server.until(/Serving Cafe/);
    for (const [command, ...printed] of calls.split("$ ").slice(1).map((step) => step.split("\n"))) {
      const { code, stdout, stderr } = await folder.run(wordsOf(command));
      assertEquals(code, 0, stderr);
      for (const part of printed.join("\n").split("  …\n")) assertStringIncludes(stdout, part);
    }
    assertEquals(await folder.read("mcp.json"), config);
  }

  await folder.write("cafe.mjs", asking);
  await using server = folder.spawn(serveWords);
  await server.until(/"cafe": .* left out/);
  await server.until(/Serving Cafe/);
  const [command, ...lines] = question.trim().slice(2).split("\n");
  await using call = folder.atTerminal(wordsOf(command), { NO_COLOR: "1" });
  await call.answer(/size \(.*: /, "large\n");
  const { stdout } = await call.done;
  for (const line of lines) assertStringIncludes(stdout, line);

  const args = JSON.parse(editor.replace("/full/path/to", folder.path)).mcpServers.callcard.args;
  const client = new Client({ name: "editor", version: "1" }, { capabilities: { elicitation: { form: {} } } });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { size: "small" } }));
  await client.connect(new StdioClientTransport({ ...denoEntry(...CLI, ...args), stderr: "ignore" }));
  const { content } = await client.callTool({ name: "Cafe_order", arguments: { task: "tea" } }).finally(() =>
    client.close()
  );
  assertEquals(content[0].text, "One small tea, coming up.");
});

Deno.test("the chat page's first program answers, with the config's agents as its model's tools", async () => {
  await using cafe = await serveCafe();
  await using model = listen(async (request) => {
    const delta = { content: `I have ${(await request.json()).tools[0].function.name}` };
    return new Response(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\n`);
  });
  await using folder = await folderWith({
    "main.ts": onFreePort(codeBlocks("docs/chat.md", "ts")[0].replace("http://127.0.0.1:11434", model.url)),
    "mcp.json": JSON.stringify({ agents: { cafe: { card: cafe.url } } }),
  });
  const args = ["run", "-A", "--config", `${root}tests/peers.json`, "main.ts"];
  await using server = await startServer(Deno.execPath(), args, { cwd: folder.path, stderr: "null" });
  const body = JSON.stringify({
    id: "1",
    messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "Hi" }] }],
  });
  const response = await fetch(server.url, { method: "POST", headers: { "content-type": "application/json" }, body });
  assertStringIncludes(await response.text(), "I have Cafe_order");
});

Deno.test("the delegating skill passes a question up and its answer down", async () => {
  await using cafe = await serveCafe();
  const toolkit = await createToolkit({ agents: [cafe.url], skills: [await recipe("serving.md", "lunch")] });
  const desk = createHandler(toolkit, { a2a: { name: "Desk" } });
  const caller = await createToolkit({
    agents: ["https://desk.test"],
    fetch: (url, init) => desk(new Request(url, init)),
  });
  const { metadata } = await caller.execute("Desk_lunch", { task: "tea" });
  assertEquals(metadata.question, "Which size?");
  const { output } = await caller.execute("Desk_lunch", { task: "large", ...metadata.next });
  assertEquals(output, "The cafe says: large tea");
  await desk.close();
});
