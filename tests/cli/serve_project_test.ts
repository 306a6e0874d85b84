import { assert, assertEquals, assertRejects } from "@std/assert";
import { agentTools, connect } from "../../mod.ts";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { serveFakeModel } from "../model/fake_model.ts";
import { deadUrl } from "./agents.ts";
import { assertFails, assertPrints, ECHO, folderFor, folderWith, ROOT, stdioServer } from "./kit.ts";

const ZOD = JSON.parse(await Deno.readTextFile(`${ROOT}/tests/peers.json`)).imports.zod.split("@")[1];
const HAIKU = "---\nname: haiku\ndescription: Writes a haiku\n---\nUse 5-7-5.";

const skillGiving = (answer, imports = "") =>
  `${imports}\nexport default { name: "a", description: "A", run: async (task) => ${answer} };`;

async function serving(folder, args, env, start = folder.spawn) {
  const server = start(["serve", "--port", "0", "--json", ...args], { env });
  const [line] = await server.until(/^\{.*\n/);
  return Object.assign(server, JSON.parse(line));
}

async function answerOf(url) {
  const [tool] = await agentTools({ card: url });
  return (await tool.execute({ task: "hi" })).output;
}

Deno.test("A module imports the packages of its package.json, at the installed version, and nothing is written", async () => {
  const imports = 'import { z } from "zod"; import "zod/mini"; import { TaskError } from "@callcard/a2a";';
  await using folder = await folderWith({
    "app/package.json": { dependencies: { zod: "*" } },
    "app/node_modules/zod/package.json": { name: "zod", version: ZOD },
    "app/src/skills.ts": skillGiving('{ throw new TaskError(Object.values(z.core.version).join(".")) }', imports),
  });
  await using server = await serving(folder, ["app/src/skills.ts"]);
  assert((await answerOf(server.url)).endsWith(`failed: ${ZOD}`));
  server.kill("SIGTERM");
  assertFails(await server.done, 0);
  assertEquals(folder.list(), ["app", "callcard-app-src-skills.ts.sqlite"]);
  assertEquals(folder.list("app"), ["node_modules", "package.json", "src"]);
});

Deno.test("A module imports what its deno.json maps, and kill -9 leaves no server behind", async () => {
  await using folder = await folderWith({
    "deno.jsonc": `{ "imports": { "zod": "npm:zod@${ZOD}", "@/": "./lib/" }, } // Ours`,
    "lib/word.ts": 'export const word = "mapped";',
    "skills.ts": skillGiving("z.string().parse(word)", 'import { z } from "zod"; import { word } from "@/word.ts";'),
  });
  await using server = await serving(folder, ["skills.ts", "--store", "memory"]);
  assertEquals(await answerOf(server.url), "mapped");
  server.kill("SIGKILL");
  // The output ends only when the second process has gone too.
  await server.done;
  await assertRejects(() => fetch(server.url));
});

Deno.test("A module in a workspace imports another member by its name", async () => {
  await using folder = await folderWith({
    "deno.json": { workspace: ["./app", "./lib"] },
    "lib/deno.json": { name: "@me/lib", exports: "./mod.ts" },
    "lib/mod.ts": 'export default "member";',
    "app/deno.json": {},
    "app/skills.ts": skillGiving("word", 'import word from "@me/lib";'),
  });
  await using server = await serving(folder, ["app/skills.ts", "--store", "memory"]);
  assertEquals(await answerOf(server.url), "member");
  server.kill("SIGTERM");
  await server.done;
});

Deno.test("--watch serves each change to the code or a file of variables, and outlives a mistake", async () => {
  const url = deadUrl();
  await using folder = await folderWith({
    ".env": "WORD=one",
    "lib/mark.ts": 'export default "!";',
    "skills.ts": skillGiving('Deno.env.get("WORD") + mark', 'import mark from "./lib/mark.ts";'),
  });
  await using server = folder.spawn(["serve", "skills.ts", "--watch", "--env-file", ".env", "-p", new URL(url).port]);
  const started = (count) => server.until(new RegExp(`(Serving [^]*){${count}}`));
  await started(1);
  assertEquals(await answerOf(url), "one!");
  await folder.write("written_by_a_skill.json", {});
  await folder.write("lib/mark.ts", "export default ;");
  await server.until(/Waiting for a file to change/);
  await folder.write("lib/mark.ts", 'export default "?";');
  await started(2);
  assertEquals(await answerOf(url), "one?");
  await folder.write(".env", "WORD=two");
  await started(3);
  assertEquals(await answerOf(url), "two?");
  await folder.write("node_modules/a/index.js", "");
  await folder.write(".hidden/a.ts", "");
  await folder.write("made/later/new.ts", "");
  await started(4);
  await folder.write("mcp.json", {});
  await started(5);
  server.kill("SIGINT");
  const { code, stderr } = await server.done;
  assertEquals([code, stderr.match(/\S+(?= changed)/g)], [0, ["mark.ts", "mark.ts", ".env", "new.ts", "mcp.json"]]);
});

Deno.test("On SIGTERM a retry task is handed over, and the next start finishes it without repeating its step", async () => {
  await using folder = await folderWith({
    "skills.ts": `export default { name: "a", description: "A", retry: true, async run(task) {
      const first = await task.step("first", () => Deno.env.get("RUN"));
      console.error("Stepped");
      if (Deno.env.get("RUN") === "1") await new Promise((resolve) => task.signal.addEventListener("abort", resolve));
      return first + " then " + Deno.env.get("RUN");
    } };`,
  });
  await using first = await serving(folder, ["skills.ts"], { RUN: "1" });
  const { task } = await (await connect({ card: first.url })).send("go", { blocking: false });
  await first.until(/Stepped/);
  first.kill("SIGTERM");
  assertEquals((await first.done).code, 0);
  await using second = await serving(folder, ["skills.ts"], { RUN: "2" });
  assertPrints(await folder.run(["call", second.url, "--wait-for", task.id]), "1 then 2\n");
});

Deno.test("With no model, a skill can call the config's agents, and with --mcp its servers", async () => {
  await using peer = await startSdk1();
  const calls =
    `(await task.call("${ECHO}", { task: "a" })).output + (await task.call("local_echo", { text: "b" })).output`;
  await using folder = await folderWith({
    "mcp.json": { agents: { demo: { card: peer.url } }, mcpServers: { local: stdioServer() } },
    "skills.ts": skillGiving(calls),
  });
  await using server = await serving(folder, ["skills.ts", "--store", "memory", "--mcp"], {}, folder.start);
  assertEquals(await answerOf(server.url), "echo: ab");
  server.kill("SIGTERM");
  await server.done;
});

Deno.test("--max-tokens, --param, --style and --search reach the model, and OpenAI's own address gets Responses", async () => {
  await using peer = await startSdk1();
  const call = { name: "call_tool", args: { name: ECHO, arguments: { task: "frog" } } };
  await using model = serveFakeModel([{ calls: [call] }, "An old pond"]);
  await using folder = await folderFor(peer, { "skills/haiku/SKILL.md": HAIKU });
  const base = ["--skills", "skills", "--model", "m1", "--store", "memory"];
  const params = ["--param", "temperature=0.2", "--param", "service_tier=flex", "--max-tokens", "99"];
  await using server = await serving(
    folder,
    [
      ...base,
      "--base-url",
      model.url,
      "--style",
      "responses",
      "--search",
      ...params,
    ],
    {},
    folder.start,
  );
  assertEquals([await answerOf(server.url), peer.runs[0].text], ["An old pond", "frog"]);
  const { temperature, service_tier, max_output_tokens, tools } = model.requests[0].body;
  assertEquals([temperature, service_tier, max_output_tokens], [0.2, "flex", 99]);
  const names = tools.map(({ name }) => name);
  assertEquals([names.includes("find_tools"), names.includes(ECHO)], [true, false]);

  // No task is sent, so nothing reaches OpenAI.
  await using idle = await serving(folder, base, { OPENAI_API_KEY: "not-a-real-key" });
  assert(idle.model.includes("https://api.openai.com (responses style)"), idle.model);
  const bad = await folder.run(["serve", ...base, "--base-url", model.url, "--param", "reasoning={effort: low}"]);
  assertFails(bad, 2, "--param reasoning is not JSON");
});
