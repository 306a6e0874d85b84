// Runs the guides, as they are printed.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { agentTools, createToolkit, serve } from "../../mod.ts";
import { assertHas, denoEntry, folderWith, ROOT, stdioServer } from "../cli/kit.ts";
import { serveFakeModel } from "../model/fake_model.ts";
import { codeBlocks, freePort, onFreePort } from "./manual.ts";

const openingOf = (page) => onFreePort(codeBlocks(`docs/${page}`, "ts")[0]).replace("0.0.0.0", "127.0.0.1");
const RUN = ["run", "-A", "--config", `${ROOT}/tests/peers.json`, "main.ts"];
const startIn = (folder, options) => folder.exec(Deno.execPath(), RUN, options);

/** The agent that the tutorial leaves running. */
async function serveCafe() {
  const code = codeBlocks("docs/tutorial.md", "js").at(-1);
  const { order } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  return await serve(await createToolkit({ skills: [order] }), 0, { a2a: { name: "Cafe" } });
}

const configOf = (cafe) => ({ agents: { cafe: { card: cafe.url } } });

Deno.test("the guide to calling prints what its comments say", async () => {
  await using cafe = await serveCafe();
  const code = openingOf("calling.md");
  await using folder = await folderWith({ "main.ts": code, "mcp.json": configOf(cafe) });
  const stdout = [...code.matchAll(/ \/\/ (.*\n)/g)].map(([, line]) => line).join("");
  assertEquals(await startIn(folder).done, { code: 0, stdout, stderr: "" });
});

Deno.test("the guide to models carries an agent's question from one run to the next", async () => {
  await using cafe = await serveCafe();
  const resultIn = ({ body }) => body.messages.findLast(({ role }) => role === "tool").content;
  const order = (args) => ({ calls: [{ name: "Cafe_order", args }] });
  await using model = serveFakeModel([
    order({ task: "tea" }),
    (request) => resultIn(request).match(/Which size\?/)[0],
    (request) => order({ data: { size: "large" }, replyTo: resultIn(request).match(/[\da-f-]{36}/)[0] }),
    resultIn,
  ]);
  const code = openingOf("models.md").replace("http://127.0.0.1:11434", model.url);
  await using folder = await folderWith({ "main.ts": code, "mcp.json": configOf(cafe) });
  assertEquals(await startIn(folder).done, { code: 0, stdout: "Which size?\nOne large tea, coming up.\n", stderr: "" });
});

Deno.test("the guide to MCP gives an editor both an agent and a server", async () => {
  await using cafe = await serveCafe();
  const config = { ...configOf(cafe), mcpServers: { local: stdioServer() } };
  await using folder = await folderWith({ "main.ts": openingOf("mcp.md"), "mcp.json": config });
  const editor = new Client({ name: "editor", version: "1" }, { capabilities: { elicitation: { form: {} } } });
  editor.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { size: "small" } }));
  await editor.connect(new StdioClientTransport({ ...denoEntry(...RUN), cwd: folder.path, stderr: "ignore" }));
  await using _ = { [Symbol.asyncDispose]: () => editor.close() };
  const textOf = async (name, args) => (await editor.callTool({ name, arguments: args })).content[0].text;
  assertEquals(await textOf("Cafe_order", { task: "tea" }), "One small tea, coming up.");
  assertEquals(await textOf("local_echo", { text: "hi" }), "hi");
});

Deno.test("the guide to serving answers the command that it prints", async () => {
  await using folder = await folderWith({ "main.ts": openingOf("serving.md") });
  await using program = startIn(folder);
  const [, url, city] = await program.until(/callcard call (\S+) (\S+)\n/);
  assertEquals((await folder.run(["call", url, city])).stdout, "Booked: Oslo\n");
  assertHas((await folder.run(["call", url, "Atlantis"])).stderr, "There are no trips to Atlantis");
});

Deno.test("the guide to approvals pays once its reader says yes", async () => {
  await using folder = await folderWith({ "main.ts": openingOf("approvals.md") });
  await using program = startIn(folder, { stdin: "open" });
  await program.answer(/Pay the rent\? /, "yes\n");
  assertEquals(await program.done, { code: 0, stdout: "Pay the rent? Paid\n", stderr: "" });
});

Deno.test("the guide to deploying wants its token, stores its tasks and stops on a signal", async () => {
  await using folder = await folderWith({ "main.ts": openingOf("deploying.md") });
  await using program = startIn(folder, { env: { APP_TOKEN: "the-token" } });
  const [, card] = await program.until(/Serving at (\S+)\n/);
  const callWith = async (headers) => (await agentTools({ card, headers }))[0].execute({ task: "hi" });
  assertStringIncludes((await callWith({})).output, "401");
  assertEquals((await callWith({ Authorization: "Bearer the-token" })).output, "hi");
  program.kill("SIGTERM");
  assertEquals((await program.done).code, 0);
  assertEquals(folder.list(), ["main.ts", "tasks.db"]);
});

Deno.test("the guide to testing passes its own assertions", async () => {
  await import(`data:application/typescript,${encodeURIComponent(openingOf("testing.md"))}`);
});

Deno.test("the commands in the guide to debugging print what it shows", async () => {
  const skill = 'export default { name: "search", description: "Finds an order", run: () => "Sent" };';
  const [port, deadPort] = [freePort(), freePort()];
  const desk = { card: `http://127.0.0.1:${port}`, headers: { Authorization: "Bearer the-token" } };
  await using folder = await folderWith({ "desk.mjs": skill });
  await using server = folder.start(["serve", "desk.mjs", "--name", "Desk", "--store", "memory", "--port", `${port}`]);
  await server.until(/Serving Desk/);
  const travel = { card: `http://127.0.0.1:${deadPort}`, headers: { Authorization: "${TRAVEL_TOKEN}" } };
  await folder.write("mcp.json", { agents: { desk, travel } });
  for (const block of codeBlocks("docs/debugging.md", "console")) {
    const [command, ...lines] = onFreePort(block, port).trim().split("\n");
    const words = command.match(/"[^"]*"|\S+/g).slice(2).map((word) => word.replaceAll('"', ""));
    const { stdout, stderr } = await folder.run(words);
    assertHas(stdout + stderr, ...lines.map((line) => line.replace(/ *…$/, "")));
  }
});
