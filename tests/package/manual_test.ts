import { assertEquals, assertStringIncludes } from "@std/assert";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createToolkit, serve } from "../../mod.ts";
import { CLI, denoEntry, folderWith, terminalTest } from "../cli/kit.ts";
import { scripted } from "../model/runs.ts";
import { codeBlocks, freePort, onFreePort, recipe } from "./manual.ts";
import { run } from "./project.ts";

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

Deno.test("the chat route lets a user answer an agent's question in the next request, and no other user", async () => {
  await using cafe = await serveCafe();
  const toolkit = await createToolkit({ agents: [cafe.url] });
  const saved = new Map();
  const chatRoute = await recipe("recipes.md", "chatRoute");
  async function say(user, args) {
    const route = chatRoute(scripted([{ calls: [{ name: "Cafe_order", args }] }, "Done"]).client, toolkit, saved);
    const body = JSON.stringify({ chat: "1", text: args.task });
    const response = await route(new Request("https://app.test", { method: "POST", body }), { id: user });
    assertEquals(await response.json(), { text: "Done" });
    return JSON.parse(saved.get(JSON.stringify([user, "1"]))).messages.at(-2).content;
  }
  const [, replyTo] = /replyTo: ([\w-]+)/.exec(await say("ann", { task: "tea" }));
  assertStringIncludes(await say("bob", { task: "small", replyTo }), "not from this conversation");
  assertEquals(await say("ann", { task: "large", replyTo }), "large tea");
});

Deno.test("the delegating skill passes a question up and its answer down", async () => {
  await using cafe = await serveCafe();
  const desk = await (await recipe("recipes.md", "deskAgent"))(cafe.url);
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

Deno.test("a skill is tested without a port", async () => {
  const tool = await (await recipe("recipes.md", "toolFor"))(order);
  assertEquals((await tool.execute({ task: "tea" })).metadata.question, "Which size?");
});
