// What a Node project gets from the tarball alone: on the Node in PATH, and on each that CALLCARD_TEST_NODES lists.
import { assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { SendMessageRequest, Task } from "a2a-sdk-1";
import { ClientFactory } from "a2a-sdk-1/client";
import { copyFileSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { nodeTest, startServer } from "../runtimes/programs.ts";
import { codeBlocks, onFreePort } from "./manual.ts";
import { manifest, root, run, scratch } from "./project.ts";
import { TYPED_PROJECT } from "./typed_calls.ts";

const PEERS = ["typescript@5.9.3", "esbuild@0.25.12", "express@5.3.0", "fastify@5.12.10", "compression@1.8.2"];
const SKILLS = 'export const skills = [{ name: "shout", description: "Louder", run: (t) => t.text.toUpperCase() }];';

async function checkTypes(cwd, node) {
  copyFileSync(join(root, "tests/package/round_trip.ts"), join(cwd, "main.ts"));
  const entries = Object.keys(manifest.exports).filter((name) => name !== "./cli");
  const lines = entries.map((name, n) => `export * as entry${n} from "${manifest.name}${name.slice(1)}";\n`);
  writeFileSync(join(cwd, "all.ts"), lines.join(""));
  const flags = ["--strict", "--module", "nodenext", "--lib", "es2022,dom"];
  mkdirSync(join(cwd, "typed"));
  for (const [name, text] of Object.entries(TYPED_PROJECT)) writeFileSync(join(cwd, "typed", name), text);
  await run(node, ["node_modules/.bin/callcard", "lock", "typed/mcp.json", "--types", "typed/tools.ts"], { cwd });
  await run(node, ["node_modules/typescript/bin/tsc", ...flags, "main.ts", "all.ts", "typed/calls.ts"], { cwd });
}

/** As Lambda and the CDK build: one file, run where there is no `node_modules`. */
async function runBundled(cwd, node, format) {
  const names = Object.keys(manifest.exports).map((name) => manifest.name + name.slice(1));
  const program = `${names.map((name, n) => `import * as entry${n} from "${name}";`).join("\n")}
    import { parseConfig } from "@callcard/a2a";
    import { loadSkills } from "@callcard/a2a/skills";
    globalThis.kept = [${names.map((_, n) => `entry${n}`)}];
    const [agent] = parseConfig('{ "agents": { /* One */ "desk": { "card": "https://desk.test" } } }').agents;
    loadSkills(".").then(([skill]) => console.log(agent.card, skill.description));`;
  writeFileSync(join(cwd, "lambda.js"), program);
  await using out = await scratch();
  const outfile = join(out.path, format === "esm" ? "main.mjs" : "main.cjs");
  const flags = ["--bundle", "--platform=node", `--format=${format}`, `--outfile=${outfile}`];
  await run(join(cwd, "node_modules/.bin/esbuild"), ["lambda.js", ...flags], { cwd });
  mkdirSync(join(out.path, "greet"));
  writeFileSync(join(out.path, "greet/SKILL.md"), "---\nname: greet\ndescription: Greets\n---\nSay hello.");
  assertEquals(await run(node, [outfile], { cwd: out.path }), "https://desk.test Greets\n");
}

async function useCommand(cwd, node) {
  const env = { PATH: dirname(node) + delimiter + Deno.env.get("PATH"), NO_COLOR: "1" };
  const callcard = join(cwd, "node_modules/.bin/callcard");
  writeFileSync(join(cwd, "skills.mjs"), SKILLS);
  const args = ["serve", "skills.mjs", "--name", "Shouter", "--port", "0", "--store", "memory", "--json"];
  await using agent = await startServer(callcard, args, { cwd, env, stderr: "null" });
  const card = agent.url.replace(/".*/, "");
  writeFileSync(join(cwd, "mcp.json"), JSON.stringify({ agents: { shouter: { card } } }));

  assertStringIncludes(await run("npx", ["--no", "callcard", "check"], { cwd, env }), "works");
  assertEquals(await run("npx", ["--no", "callcard", "call", "Shouter_shout", "hi"], { cwd, env }), "HI\n");
  const chat = await run("sh", ["-c", "printf 'one\\ntwo\\n' | npx --no callcard chat shouter"], { cwd, env });
  assertEquals(chat, "ONE\nTWO\n");
  writeFileSync(join(cwd, "broken.mjs"), "const a = 1;\nconst b = {;\n");
  const refusal = await run("sh", ["-c", `"${callcard}" serve broken.mjs 2>&1 || true`], { cwd, env });
  assertStringIncludes(refusal, "at broken.mjs:2");
  const client = new Client({ name: "editor", version: "1" });
  await client.connect(new StdioClientTransport({ command: callcard, args: ["mcp"], cwd, env, stderr: "ignore" }));
  try {
    const { content } = await client.callTool({ name: "Shouter_shout", arguments: { task: "over mcp" } });
    assertEquals(content[0].text, "OVER MCP");
  } finally {
    await client.close();
  }
  assertEquals((await agent.stop()).code, 0);
}

async function serveInCommonJsProject(cwd, node) {
  mkdirSync(join(cwd, "commonjs"), { recursive: true });
  writeFileSync(join(cwd, "commonjs/package.json"), '{ "type": "commonjs" }');
  for (const code of [SKILLS, `import "@callcard/a2a";\n${SKILLS}`]) {
    writeFileSync(join(cwd, "commonjs/skills.js"), code);
    const args = ["node_modules/.bin/callcard", "serve", "commonjs/skills.js", "--port", "0"];
    await assertRejects(() => run(node, args, { cwd }), Error, "Node reads it as CommonJS");
  }
}

async function callExpressExample(cwd, node) {
  copyFileSync(join(root, "examples/express.mjs"), join(cwd, "express.mjs"));
  await using app = await startServer(node, ["express.mjs"], { cwd, env: { PORT: "0" } });
  const answers = [];
  for (const path of ["shouter", "greeter"]) {
    const client = await new ClientFactory().createFromUrl(`${app.url}/${path}/.well-known/agent-card.json`, "");
    const message = { messageId: path, role: "ROLE_USER", parts: [{ text: "hi" }] };
    const options = { serviceParameters: { Authorization: "Bearer demo" } };
    const task = await client.sendMessage(SendMessageRequest.fromJSON({ message }), options);
    answers.push(Task.toJSON(task).artifacts[0].parts[0].text);
  }
  assertEquals(answers, ["HI", "Hello, demo"]);
  assertEquals((await fetch(`${app.url}/greeter/tasks`)).status, 401);
  assertEquals((await app.stop()).code, 0);
}

nodeTest("the tarball in an empty Node project", async (t, nodeInPath) => {
  await using folder = await scratch();
  const cwd = folder.path;
  const nodes = Deno.env.get("CALLCARD_TEST_NODES")?.split(delimiter) ?? [nodeInPath];
  await run("deno", ["task", "pack", join(cwd, "callcard.tgz")]);
  writeFileSync(join(cwd, "package.json"), '{ "type": "module", "private": true }');
  // The first Node is the oldest, so it is the one that dependencies' `engines` are held to.
  const env = { PATH: dirname(nodes[0]) + delimiter + Deno.env.get("PATH") };
  await run("npm", ["install", "--prefer-offline", "--no-audit", "--engine-strict", "./callcard.tgz"], { cwd, env });
  await run("npm", ["install", "--prefer-offline", "--no-audit", ...PEERS], { cwd, env });
  cpSync(join(root, "tests/package/node"), cwd, { recursive: true });
  const plugin = codeBlocks("docs/deploying.md", "js").find((code) => code.includes("agentPlugin"));
  writeFileSync(join(cwd, "agent_plugin.mjs"), plugin);

  await t.step(
    "has types for every entry and for a lock's tools, with no types of Node's or Deno's",
    () => checkTypes(cwd, nodes[0]),
  );
  for (const format of ["esm", "cjs"]) {
    await t.step(`has entries that all load when bundled as ${format}`, () => runBundled(cwd, nodes[0], format));
  }
  for (const node of nodes) {
    const version = (await run(node, ["--version"])).trim();
    await t.step(`${version} loads every entry, the schema and the manifest`, async () => {
      assertEquals(await run(node, ["main.js"], { cwd }), "HELLO\n");
      await run(node, ["all.js"], { cwd });
      const script = 'require("@callcard/a2a/package.json").name + require("@callcard/a2a/mcp.schema.json").type';
      assertEquals(await run(node, ["--input-type=commonjs", "-p", script], { cwd }), "@callcard/a2aobject\n");
    });
    await t.step(`${version} runs the README's first program`, async () => {
      writeFileSync(join(cwd, "readme.mjs"), onFreePort(codeBlocks("README.md", "js")[0]));
      assertEquals(await run(node, ["readme.mjs"], { cwd }), "Shouter_shout HELLO\n");
    });
    await t.step(`${version} serves with node:http, Express and Fastify`, async () => {
      assertMatch(await run(node, ["--test", "--test-reporter=tap", "serving.mjs"], { cwd }), /# pass [1-9]\d/);
    });
    await t.step(`${version} runs the command`, () => useCommand(cwd, node));
    await t.step(
      `${version} says how to serve a module in a CommonJS project`,
      () => serveInCommonJsProject(cwd, node),
    );
    await t.step(`${version} serves two agents in Express to the official client`, () => callExpressExample(cwd, node));
  }
});
