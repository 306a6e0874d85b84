import { assertEquals } from "@std/assert";
import { entries, manifest, read, run } from "./project.ts";

async function symbolsOf(path) {
  const { nodes } = JSON.parse(await run("deno", ["doc", "--json", path]));
  return Object.values(nodes)[0].symbols;
}

const symbols = Object.fromEntries(
  await Promise.all(Object.entries(manifest.exports).map(async ([name, path]) => [name, await symbolsOf(path)])),
);

Deno.test("the public exports are those in exports.json, so that none is removed or added unnoticed", () => {
  const names = Object.entries(symbols).map(([entry, list]) => [entry, list.map(({ name }) => name).sort()]);
  assertEquals(Object.fromEntries(names), JSON.parse(read("tests/package/exports.json")));
});

Deno.test("every exported function has an example, and every example runs", async () => {
  const lacking = Object.values(symbols).flat().filter(({ declarations }) =>
    declarations.some(({ kind }) => kind === "function") &&
    !declarations.some(({ jsDoc }) => jsDoc?.tags?.some(({ kind }) => kind === "example"))
  );
  assertEquals(lacking.map(({ name }) => name), []);
  await run("deno", ["test", "--doc", "-A", "--config", "tests/peers.json", "mod.ts", "src"]);
});

Deno.test("the package can be published, with no slow types and nothing undocumented", async () => {
  await run("deno", ["publish", "--dry-run", "--allow-dirty"]);
  // The types of options and results are documented where they are used, and need not be exported themselves.
  const report = await run("deno", ["doc", "--lint", ...entries]).catch((error) => error.message);
  assertEquals(report.match(/error\[(?!private-type-ref)[^]*?\n\n/g), null);
});
