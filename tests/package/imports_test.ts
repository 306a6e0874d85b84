import { assert, assertEquals } from "@std/assert";
import { posix } from "node:path";
import { VENDORED } from "../../scripts/build.ts";
import { filesIn, manifest, read } from "./project.ts";

/** From the top down. Folders that share a row do not import each other. */
const LAYERS = [
  ["lib"],
  ["config"],
  ["protocol"],
  ["tool"],
  ["platform"],
  ["http"],
  ["client"],
  ["toolkit"],
  ["model", "search"],
  ["stores"],
  ["server"],
  ["auth", "chat", "frameworks", "mcp", "otel"],
  ["adapters"],
  ["cli"],
];

const folderOf = (path) => /^src\/(\w+)\//.exec(path)?.[1] ?? "";
const layerOf = (path) => LAYERS.findIndex((row) => row.includes(folderOf(path)));
const codeOf = (path) => read(path).replace(/\/\*[^]*?\*\/|^\s*\/\/.*/gm, "");

function importsOf(path) {
  const found = [...codeOf(path).matchAll(/(?:\bfrom |\bimport[ (])"([^"]+)"[;)]/g)].map((match) => match[1]);
  return found.map((name) => name.startsWith(".") ? posix.join(posix.dirname(path), name) : name);
}

const files = filesIn("src", ".ts");
const edges = files.flatMap((from) => importsOf(from).filter((to) => to.endsWith(".ts")).map((to) => [from, to]));

Deno.test("a folder imports only from those above it, and the server never from the client", () => {
  assert(edges.length > files.length);
  assertEquals(files.filter((path) => layerOf(path) < 0), []);
  assertEquals(edges.filter(([from, to]) => folderOf(from) !== folderOf(to) && layerOf(to) >= layerOf(from)), []);
  assertEquals(edges.filter(([from, to]) => folderOf(from) === "server" && folderOf(to) === "client"), []);
});

/** An import as the folder that holds both its ends sees it: from one of its files or subfolders to another. */
function betweenSiblings([from, to]) {
  const [fromParts, toParts] = [from.split("/"), to.split("/")];
  const depth = fromParts.findIndex((part, index) => part !== toParts[index]) + 1;
  return [fromParts.slice(0, depth).join("/"), toParts.slice(0, depth).join("/")];
}

/** The circles that a depth-first walk of these links finds. */
function circlesIn(links) {
  const targets = Map.groupBy(links, ([from]) => from);
  const finished = new Set();
  const circles = new Set();
  function visit(node, path) {
    if (path.includes(node)) circles.add([...path.slice(path.indexOf(node)), node].join(" > "));
    else if (!finished.has(node)) {
      for (const [, to] of targets.get(node) ?? []) visit(to, [...path, node]);
      finished.add(node);
    }
  }
  for (const node of targets.keys()) visit(node, []);
  return [...circles];
}

Deno.test("within every folder, its files and subfolders import each other in one direction", () => {
  const example = [["src/a/x.ts", "src/b/y.ts"], ["src/b/z.ts", "src/a/w.ts"]];
  assertEquals(circlesIn(example.map(betweenSiblings)), ["src/a > src/b > src/a"]);
  assertEquals(circlesIn(edges.map(betweenSiblings)), []);
});

Deno.test("no two types have one name", () => {
  const declaration = /^(?:export )?(?:abstract )?(?:class|interface|type) (\w+)/gm;
  const types = files.flatMap((path) => [...codeOf(path).matchAll(declaration)].map(([, name]) => ({ name, path })));
  assert(types.length > 100);
  const groups = Map.groupBy(types, ({ name }) => name).values();
  assertEquals([...groups].filter((group) => group.length > 1), []);
});

Deno.test("only the dialects' folder knows how a dialect spells things", () => {
  const spelling = /TASK_STATE_|ROLE_(USER|AGENT)|message\/(send|stream)|"SendMessage"|returnImmediately/;
  assertEquals(files.filter((path) => !path.includes("/dialects/") && spelling.test(codeOf(path))), []);
});

Deno.test("only the platform, the adapters and the command use a runtime's own API", () => {
  const portable = files.filter((path) => !["platform", "adapters", "cli"].includes(folderOf(path)));
  assertEquals(portable.filter((path) => /\b(Deno|process|Bun)\.\w|"(node|cloudflare):/.test(codeOf(path))), []);
});

Deno.test("the core reaches three small packages and nothing of Node's", () => {
  const reached = new Set(["mod.ts"]);
  for (const path of reached) if (path.endsWith(".ts")) importsOf(path).forEach((name) => reached.add(name));
  const outside = [...reached].filter((name) => !name.endsWith(".ts"));
  assertEquals(outside.sort(), ["@cfworker/json-schema", "eventsource-parser", "jsonc-parser"]);
});

Deno.test("nothing uses a part of the language that Node 20 lacks", () => {
  const newer =
    /Promise\.(withResolvers|try)|(Map|Object)\.groupBy|fromAsync|RegExp\.escape|\.(toBase64|union|difference|intersection)\(|\.(values|keys|entries)\(\)\.(map|filter|some|every|find|toArray)\(/;
  assertEquals(files.filter((path) => newer.test(codeOf(path))), []);
});

Deno.test("package.json has the name, version and entries of deno.json, and each package that the source imports", () => {
  const { name, version, exports, dependencies } = JSON.parse(read("package.json"));
  assertEquals([name, version], [manifest.name, manifest.version]);
  for (const [entry, path] of Object.entries(manifest.exports)) {
    assertEquals(exports[entry], path.replace(/^\.(.*)\.ts$/, "./dist$1.js"));
  }
  const imported = files.flatMap(importsOf).filter((name) => !/^(node|cloudflare):|\.ts$/.test(name));
  const packages = imported.map((name) => /^(@[^/]+\/)?[^/]+/.exec(name)[0]).filter((name) => !VENDORED[name]);
  // It is imported on Windows alone, under a name that bundlers do not see.
  packages.push("cross-spawn");
  const versions = packages.map((name) => [name, manifest.imports[name].replace(`npm:${name}@`, "")]);
  assertEquals(dependencies, Object.fromEntries(versions));
});
