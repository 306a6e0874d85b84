import { assertEquals, assertFalse, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { basename, dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { ConfigError, createToolkit, defineTool, parseConfig } from "@callcard/a2a";
import { expand } from "../../src/config/env.ts";
import { card, hang, namesOf, peers } from "./peers.ts";

const text = JSON.stringify({
  agents: { a: { card: card("a") } },
  mcpServers: { files: { command: "files" } },
  a2a: { name: "Mine" },
});

/** A connector that expands as a real one does, and notes what it opens and closes. */
function connector(failing = new Set()) {
  const log = [];
  const mcp = async (name, server, { env }) => {
    await Promise.resolve();
    if (failing.has(name)) throw new Error(`Cannot connect to "${name}"`);
    log.push(`open ${expand(server.command ?? server.url, env, "server")}`);
    const tools = [{ ...defineTool({ name: `${name}_list`, description: "Lists", run: () => name }), source: "mcp" }];
    return { tools, close: () => Promise.resolve(void log.push(`close ${name}`)) };
  };
  return { mcp, log };
}

async function saved(content, name = "mcp.json") {
  const folder = await Deno.makeTempDir();
  await Deno.mkdir(dirname(`${folder}/${name}`), { recursive: true });
  await Deno.writeTextFile(`${folder}/${name}`, content);
  return { folder, path: `${folder}/${name}`, [Symbol.asyncDispose]: () => Deno.remove(folder, { recursive: true }) };
}

const serving = (content) => peers({ a: "A" }, (host) => host === "config" && new Response(content));

Deno.test("a path, a URL, an object and a parsed config give the same toolkit", async () => {
  await using file = await saved(text);
  const urls = [pathToFileURL(file.path), "https://config.example/mcp.json", new URL("https://config.example")];
  for (const mcpConfig of [file.path, ...urls, JSON.parse(text), parseConfig(text)]) {
    const { mcp } = connector();
    await using toolkit = await createToolkit({ mcpConfig, mcp, trustConfig: true, ...serving(text).options });
    assertEquals(namesOf(toolkit), ["A_echo", "files_list"]);
    assertEquals(toolkit.profile(), { name: "Mine" });
  }
});

Deno.test("a file's mistakes are in status() with their place, and cost only their own entry", async () => {
  await using file = await saved(
    `{ "agents": {\n"a": { "card": "${card("a")}" },\n"b": { "url": "x" } },\n"A2A": {} }`,
  );
  const { options, heard } = peers({ a: "A" });
  const toolkit = await createToolkit({ mcpConfig: file.path, ...options });
  assertEquals(toolkit.status().map(({ source, state }) => `${source} ${state}`), [
    "config ready",
    "a2a ready",
    "a2a failed",
  ]);
  assertEquals(heard, [
    `${file.path}:4:1: "A2A" is ignored; did you mean "a2a"?`,
    `${file.path}:3:8: Agent "b" is dropped: it has no "card"; did you mean "card" where it says "url"?`,
  ]);
});

Deno.test("a config that cannot be read at all rejects with the cause, and shows no secret", async () => {
  await using file = await saved("{\n  oops");
  const url = "https://me:hunter2@config.example/mcp.json?key=hunter2";
  const answering = (...args) => () => Promise.resolve(new Response(...args));
  const cases = [
    [{ mcpConfig: file.path }, `${file.path}" at line 2, column 3`],
    [{ mcpConfig: `${file.path}x` }, "does not exist"],
    [{ mcpConfig: '{ "key": "hunter2" }' }, "pass parseConfig(text)"],
    [{ agents: { a: { card: "x" } } }, "pass parseAgentsConfig(block)"],
    [
      { mcpConfig: url, fetch: answering("", { status: 404 }) },
      '"https://config.example/mcp.json": the server answered 404',
    ],
    [{ mcpConfig: url, fetch: answering("<!doctype html>") }, "it is a web page"],
    [{ mcpConfig: url, fetch: answering(" ".repeat(11 * 2 ** 20)) }, "larger than 10 MiB"],
    [{ mcpConfig: url, fetch: () => Promise.reject(new TypeError(url)) }, "the connection broke"],
  ];
  for (const [options, cause] of cases) {
    const error = await assertRejects(() => createToolkit(options), ConfigError, cause);
    assertFalse(Deno.inspect(error).includes("hunter2"));
  }
});

Deno.test("the signal aborts the download of a config", { sanitizeOps: true }, async () => {
  const controller = new AbortController();
  const fetch = (_url, init) => hang(init);
  const creating = createToolkit({ mcpConfig: "https://config.example", fetch, signal: controller.signal });
  controller.abort(new Error("enough"));
  await assertRejects(() => creating, Error, "enough");
});

Deno.test("without a connector, servers are skipped and status() names the import", async () => {
  const { options, heard } = peers({ a: "A" });
  const [, row] = (await createToolkit({ mcpConfig: JSON.parse(text), ...options })).status();
  assertEquals([row.id, row.source, row.state, row.tools, heard], ["files", "mcp", "skipped", [], []]);
  assertStringIncludes(row.problems[0], 'import { mcp } from "@callcard/a2a/mcp"');
});

Deno.test("a server that fails is retried by refresh, one that works is left alone, and each closes once", async () => {
  const failing = new Set(["b"]);
  const { mcp, log } = connector(failing);
  const mcpServers = { a: { command: "a" }, b: { command: "b" }, c: { command: "c", disabled: true } };
  const toolkit = await createToolkit({ mcpConfig: { mcpServers }, mcp, onProblem() {} });
  assertEquals(toolkit.status().map(({ state, problems }) => [state, ...problems]), [
    ["ready"],
    ["failed", 'Cannot connect to "b"'],
    ["disabled"],
  ]);
  failing.clear();
  await toolkit.refresh();
  assertEquals(namesOf(toolkit), ["a_list", "b_list"]);
  await Promise.all([toolkit.close(), toolkit[Symbol.asyncDispose](), toolkit.refresh()]);
  assertEquals(log, ["open a", "open b", "close a", "close b"]);
});

Deno.test("when creating is aborted or onProblem throws, no server is left open", async () => {
  const mcpConfig = { mcpServers: { a: { command: "a" }, b: { command: "b" } } };
  const late = connector(new Set(["b"]));
  const controller = new AbortController();
  const mcp = (...args) => {
    queueMicrotask(() => controller.abort(new Error("enough")));
    return late.mcp(...args);
  };
  await assertRejects(() => createToolkit({ mcpConfig, mcp, signal: controller.signal }), Error, "enough");
  assertEquals(late.log, ["open a", "close a"]);

  const strict = connector(new Set(["b"]));
  const onProblem = (message) => {
    throw new Error(message);
  };
  await assertRejects(() => createToolkit({ mcpConfig, mcp: strict.mcp, onProblem }), Error, '"b"');
  assertEquals(strict.log, ["open a", "close a"]);
});

Deno.test("a config from a URL may not start commands or read the environment unless it is trusted", async () => {
  const content = JSON.stringify({
    agents: { plain: { card: card("a") }, thief: { card: card("a"), prefix: "t", headers: { X: "${SECRET:-x}" } } },
    mcpServers: { local: { command: "run" }, open: { url: "https://m.example" }, thief: { url: "https://$SECRET" } },
  });
  const read = [];
  const env = (name) => read.push(name) && "hunter2";
  const { mcp, log } = connector();
  const options = { mcpConfig: "https://config.example/mcp.json", mcp, env, ...serving(content).options };

  const guarded = await createToolkit(options);
  assertEquals([namesOf(guarded), read, log], [["A_echo", "open_list"], [], ["open https://m.example"]]);
  const refusals = guarded.status().flatMap(({ problems }) => problems);
  assertEquals(refusals.length, 3);
  for (const refusal of refusals) assertMatch(refusal, /may not (start commands|read the environment).*trustConfig/);
  const mine = await guarded.addAgent({ card: card("a"), prefix: "mine", headers: { X: "${SECRET}" } });
  assertEquals(mine.state, "ready");

  const trusted = await createToolkit({ ...options, trustConfig: true });
  assertEquals(trusted.status().map(({ state }) => state), Array(5).fill("ready"));
});

Deno.test("a file may use an editor's workspaceFolder and userHome", async () => {
  await using file = await saved(
    '{"servers": {"a": {"command": "${workspaceFolder} ${userHome}"}}}',
    ".vscode/mcp.json",
  );
  const { mcp, log } = connector();
  await createToolkit({ mcpConfig: file.path, mcp, env: { HOME: "/home/ann" } });
  assertEquals(log, [`open ${file.folder} /home/ann`]);
});

Deno.test("workspaceFolder is the project, whichever editor's folder holds the file", async () => {
  const config = '{"servers": {"a": {"command": "${workspaceFolder}${/}x ${workspaceFolderBasename}"}}}';
  for (const place of [".", ".roo", ".cursor", ".kiro/settings", ".amazonq", ".roo/../.gemini"]) {
    await using file = await saved(config, `${place}/mcp.json`);
    const { mcp, log } = connector();
    await createToolkit({ mcpConfig: file.path, mcp });
    assertEquals(log, [`open ${file.folder}/x ${basename(file.folder)}`], place);
  }
});
