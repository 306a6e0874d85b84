import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { nodeTest, startServer } from "../runtimes/programs.ts";
import { codeBlocks, onFreePort } from "./manual.ts";
import { filesIn, read, root, run, scratch } from "./project.ts";

const program = join(root, "tests/package/round_trip.ts");

/** Makes a repository of the working files, so that a test sees changes that are not yet committed. Gives its URL. */
async function repositoryAt(origin) {
  const { files } = JSON.parse(read("package.json"));
  const paths = [
    ".gitignore",
    "deno.json",
    "package.json",
    "README.md",
    "LICENSE",
    "mod.ts",
    "src",
    "scripts",
    ...files,
  ];
  for (const path of paths) if (path !== "dist") cpSync(join(root, path), join(origin, path), { recursive: true });
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Copy"]]) {
    await run("git", args, { cwd: origin });
  }
  return pathToFileURL(origin).href;
}

Deno.test("a clone links into an empty Deno project, and importing the core downloads only its three packages", async () => {
  await using folder = await scratch();
  const [origin, project, cache] = ["origin", "project", "cache"].map((name) => join(folder.path, name));
  await run("git", ["clone", await repositoryAt(origin), "callcard"], { cwd: folder.path });

  mkdirSync(project);
  await Deno.writeTextFile(join(project, "deno.json"), "{}");
  await run("deno", ["link", "../callcard"], { cwd: project });
  copyFileSync(program, join(project, "main.ts"));
  assertEquals(await run("deno", ["run", "--check", "main.ts"], { cwd: project }), "HELLO\n");

  // `deno link` installs and locks all that the package declares, whereas an import fetches only what it reaches.
  await Deno.remove(join(project, "deno.lock"));
  assertEquals(await run("deno", ["run", "main.ts"], { cwd: project, env: { DENO_DIR: cache } }), "HELLO\n");
  const [registry] = readdirSync(join(cache, "npm"));
  assertEquals(readdirSync(join(cache, "npm", registry)).sort(), ["@cfworker", "eventsource-parser", "jsonc-parser"]);
});

nodeTest("an install from a git URL runs the README's program and the command, and has the manual", async (_, node) => {
  await using folder = await scratch();
  const cwd = join(folder.path, "project");
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), "{}");
  const url = await repositoryAt(join(folder.path, "origin"));
  await run("npm", ["install", "--prefer-offline", "--no-audit", `git+${url}`], { cwd });

  writeFileSync(join(cwd, "readme.mjs"), onFreePort(codeBlocks("README.md", "js")[0]));
  assertEquals(await run(node, ["readme.mjs"], { cwd }), "Shouter_shout HELLO\n");
  writeFileSync(join(cwd, "skills.mjs"), 'export default [{ name: "hi", description: "Greets", run: () => "Hi" }];');
  const args = ["serve", "skills.mjs", "--port", "0", "--store", "memory", "--json"];
  await using agent = await startServer(join(cwd, "node_modules/.bin/callcard"), args, { cwd, stderr: "null" });
  writeFileSync(join(cwd, "mcp.json"), JSON.stringify({ agents: { greeter: { card: agent.url.replace(/".*/, "") } } }));
  assertStringIncludes(await run("npx", ["--no", "callcard", "check"], { cwd }), "works");

  const installed = join(cwd, "node_modules/@callcard/a2a");
  assert(existsSync(join(installed, "dist/mod.d.ts")));
  const pages = ["README.md", "CHANGELOG.md", ...filesIn("docs", ".md")];
  const targets = pages.map((page) => join(installed, page)).flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) => join(dirname(page), path))
  );
  assert(targets.length > pages.length);
  assertEquals(targets.filter((path) => !existsSync(path)), []);
});
