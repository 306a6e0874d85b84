import { assert, assertEquals } from "@std/assert";
import { existsSync } from "node:fs";
import { posix } from "node:path";
import { AGENT_KEYS, OAUTH_KEYS } from "../../src/config/agent.ts";
import { SERVER_KEYS } from "../../src/config/mcp_server.ts";
import { filesIn, read, root, run, scratch } from "./project.ts";

const pages = ["README.md", "CHANGELOG.md", ...filesIn("docs", ".md")];

/** Programs that compile only if types are inferred, and wrong uses are refused. */
const typeTests = filesIn("tests", "inference.ts");

Deno.test("the code in the manual, the examples and the tests of types type-check", async () => {
  // Not `deno check --doc-only`, which moves a block's exports above what they use.
  await using folder = await scratch();
  // `test:peers` checks that page, as it has the frameworks.
  const blocks = pages.filter((page) => page !== "docs/frameworks.md").flatMap((page) =>
    [...read(page).matchAll(/^```ts\n([^]*?)^```/gm)].map(([, code], n) => {
      const path = `${folder.path}/${posix.basename(page)}.${n + 1}.ts`;
      Deno.writeTextFileSync(path, code);
      return path;
    })
  );
  assert(blocks.length > 10);
  await run("deno", ["check", "--config", "tests/peers.json", ...blocks, ...filesIn("examples", ".ts"), ...typeTests]);
});

Deno.test("every link in the manual leads to a file and a heading, and the README lists every page", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map((match) =>
      match[1].toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-")
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
      const target = path ? posix.join(posix.dirname(page), path) : page;
      return !existsSync(root + target) || (anchor && !anchorsOf(target).includes(anchor));
    }).map(([link]) => page + link)
  );
  assertEquals(broken, []);
  assertEquals(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`)), []);
});

Deno.test("every code that the library's errors are made with is in the manual", () => {
  const made = /(?:Error|Refusal|Transient)\(\s*"([A-Z_]+)"|"((?:CARD|MCP|MODEL|STORE)_[A-Z_]+)"/g;
  const source = filesIn("src", ".ts").filter((path) => !path.startsWith("src/cli/")).map(read).join("\n");
  const codes = new Set([...source.matchAll(made)].map((match) => match[1] ?? match[2]));
  assert(codes.size > 80);
  assertEquals([...codes].filter((code) => !read("docs/reference/errors.md").includes(`\`${code}\``)), []);
});

Deno.test("every export, and every key of the config's entries, is in the manual", () => {
  const manual = filesIn("docs", ".md").map(read).join("\n");
  const code = manual.match(/^```[^]*?^```|`[^`]+`/gm).join(" ");
  const exported = Object.values(JSON.parse(read("tests/package/exports.json"))).flat();
  const names = new Set([...exported, ...[AGENT_KEYS, OAUTH_KEYS, SERVER_KEYS].flatMap(Object.keys)]);
  assertEquals([...names.difference(new Set(code.match(/\w+/g)))], []);
});

Deno.test("every file that the architecture page names exists", () => {
  const named = [...read("docs/architecture.md").matchAll(/`([\w/]+\.ts)`/g)].map(([, path]) => path);
  const files = ["mod.ts", ...["src", "scripts", "tests"].flatMap((folder) => filesIn(folder, ".ts"))];
  assert(named.length > 20);
  assertEquals(named.filter((path) => !files.some((file) => `/${file}`.endsWith(`/${path}`))), []);
});
