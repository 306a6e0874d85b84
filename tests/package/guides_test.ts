// Runs the guides to serving an agent, as they are printed.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { agentTools } from "../../mod.ts";
import { assertHas, folderWith, ROOT } from "../cli/kit.ts";
import { codeBlocks, freePort, onFreePort } from "./manual.ts";

const openingOf = (page) => onFreePort(codeBlocks(`docs/${page}`, "ts")[0]).replace("0.0.0.0", "127.0.0.1");
const startIn = (folder, options) =>
  folder.exec(Deno.execPath(), ["run", "-A", "--config", `${ROOT}/tests/peers.json`, "main.ts"], options);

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
