import { assert, assertEquals, assertMatch } from "@std/assert";
import { join } from "node:path";
import { assertFails, assertHas, assertPrints, CLI, folderWith, ROOT } from "./kit.ts";

const SHOUT = `import { TaskError } from "@callcard/a2a";
export default { name: "shout", description: TaskError.name, run: (task) => task.text.toUpperCase() };`;
const OFF = { agents: { here: { card: "http://127.0.0.1:1", disabled: true } } };

Deno.test("Every command has help with examples, and the version is the package's", async () => {
  await using folder = await folderWith();
  const { version } = JSON.parse(await Deno.readTextFile(join(ROOT, "deno.json")));
  const overview = await folder.run(["--help"]);
  assertPrints(await folder.run(["--version"]), `callcard ${version}\n`);
  assertPrints(await folder.run(["call", "--version"]), `callcard ${version}\n`);
  const manual = await Deno.readTextFile(join(ROOT, "docs/reference/cli.md"));
  for (const name of ["add", "check", "card", "tools", "call", "chat", "tasks", "serve", "mcp"]) {
    assertMatch(overview.stdout, new RegExp(`^  ${name} `, "m"));
    const { code, stdout } = await folder.run([name, "--help"]);
    assertEquals(code, 0);
    assertHas(stdout, `Examples:\n  callcard ${name}`, "--env-file");
    assertEquals(stdout.split("\n").filter((line) => line.length > 80), []);
    for (const [option] of stdout.matchAll(/--[a-z-]+/g)) assertHas(manual, option);
  }
});

Deno.test("A mistake in the command line exits with 2 and says what was meant", async () => {
  await using folder = await folderWith();
  const cases = [
    [[], "Commands:"],
    [["chek"], "Did you mean check?"],
    [["--json", "check"], "the command comes before its options"],
    [["check", "--jsno"], "Did you mean --json?"],
    [["check", "--config", "--json"], "--config needs a value"],
    [["check", "--json=no"], "'--json=…'"],
    [["check", "-c", "a.json", "-c", "b.json"], "only once"],
    [["call", "a", "--as-person"], "goes with --reply-to"],
    [["call", "a", "--wait-for", "t", "--file", "f"], "does not go with --file"],
    [["check", "a.json", "b.json"], 'Unexpected argument "b.json"'],
    [["check", "a.json", "-c", "b.json"], "given twice"],
    [["tools", "--format", "bard"], "one of openai, anthropic, gemini"],
  ];
  for (const [args, text] of cases) assertFails(await folder.run(args), 2, text);
  const { stderr } = await folder.run(["mcp", "--token=hunter2"]);
  assert(stderr.includes("--token=…") && !stderr.includes("hunter2"), stderr);
});

Deno.test("A config that is missing or broken exits with 1 and says how to go on", async () => {
  await using folder = await folderWith({ "bad.json": '{\n  "agents": {}\n  "a2a": {}\n}' });
  assertFails(await folder.run(["tools"]), 1, "There is no mcp.json", "--config", '"card"');
  assertFails(await folder.run(["check", "localhost:8080"]), 1, "starts with http://");
  assertFails(await folder.run(["check", "bad.json"]), 1, "line 3, column 3", "a comma is missing");
  assertFails(await folder.run(["mcp", "bad.json"]), 1, "line 3, column 3");
});

Deno.test("Output that cannot be written is a failure", { ignore: Deno.build.os !== "linux" }, async () => {
  await using folder = await folderWith();
  const full = folder.exec("sh", ["-c", '"$@" > /dev/full', "sh", Deno.execPath(), ...CLI, "--help"]);
  assertFails(await full.done, 1, "Cannot write to standard output");
});

Deno.test("Under deno task, paths start from the user's folder; an inherited INIT_CWD changes nothing", async () => {
  await using folder = await folderWith({ "mcp.json": OFF });
  const task = ["task", "--config", join(ROOT, "deno.json"), "callcard"];
  assertHas((await folder.exec(Deno.execPath(), [...task, "check"]).done).stdout, "here (agent) off");
  assertHas((await folder.exec(Deno.execPath(), [...task, "check", "-h"]).done).stdout, "deno task callcard check");
  assertHas((await folder.spawn(["check"], { env: { INIT_CWD: ROOT } }).done).stdout, "here (agent) off");
});

Deno.test("The manual's install command gives a callcard that serves a module from another folder", async () => {
  await using folder = await folderWith({ "work/skills.ts": SHOUT });
  const [line] = /^deno install .*$/m.exec(await Deno.readTextFile(join(ROOT, "docs/reference/cli.md")));
  const env = { DENO_INSTALL_ROOT: folder.path, PATH: `${join(Deno.execPath(), "..")}:${Deno.env.get("PATH")}` };
  const installed = await folder.exec(Deno.execPath(), line.split(" ").slice(1), { cwd: ROOT, env }).done;
  assertEquals(installed.code, 0, installed.stderr);

  const callcard = (...args) => folder.exec(`${folder.path}/bin/callcard`, args, { cwd: `${folder.path}/work`, env });
  await using server = callcard("serve", "skills.ts", "--port", "0");
  const [url] = await server.until(/http:\S+(?=\n)/);
  assertPrints(await callcard("call", url, "hello").done, "HELLO\n");
  await folder.write("work/mcp.json", { mcpServers: { self: { command: "../bin/callcard", args: ["mcp", url] } } });
  assertPrints(await callcard("call", "self_Agent_shout", "again").done, "AGAIN\n");
});

Deno.test("The MCP, YAML and database packages are loaded only by what needs them", async () => {
  await using folder = await folderWith();
  const { stdout } = await folder.exec(Deno.execPath(), ["info", "--json", "src/cli/main.ts"], { cwd: ROOT }).done;
  const modules = new Map(JSON.parse(stdout).modules.map((module) => [module.specifier, module]));
  const starts = ["main", "check", "tools", "call", "serve"].map((name) => `/src/cli/${name}.ts`);
  const reached = new Set([...modules.keys()].filter((url) => starts.some((end) => url.endsWith(end))));
  assertEquals(reached.size, starts.length);
  for (const url of reached) {
    for (const { code, isDynamic } of modules.get(url)?.dependencies ?? []) {
      if (code && !isDynamic) reached.add(code.specifier);
    }
  }
  assertEquals(
    [...reached].filter((url) => /^npm:.*(modelcontext|yaml|postgres|chokidar|lockfile)|adapters\/sqlite/.test(url)),
    [],
  );
});
