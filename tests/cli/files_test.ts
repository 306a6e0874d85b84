import { assertEquals } from "@std/assert";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { listening, modern, PIXEL } from "../mcp/official_server.ts";
import { agentGiving } from "./agents.ts";
import { assertHas, assertPrints, ECHO, folderFor, folderWith } from "./kit.ts";

Deno.test("Data is printed and files are described; without --out nothing is saved", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  const result = await folder.run(["call", ECHO, "parts"]);
  const lines = [
    "Here is the report.",
    JSON.stringify({ total: 3, ok: true }, null, 2),
    '[File: "note.txt", text/plain, 10 bytes]',
    '[File: "report.pdf", application/pdf, https://files.example/report.pdf]',
  ];
  assertPrints(result, `${lines.join("\n")}\n`);
  assertHas(result.stderr, `--wait-for ${agent.runs[0].taskId} --out DIR`);
  assertEquals(folder.list(), ["mcp.json"]);
});

Deno.test("Files land directly in --out whatever their names, and replace or follow nothing", async () => {
  await using folder = await folderWith({ "out/kept.txt": "mine", "outside.txt": "mine" });
  await Deno.symlink("../outside.txt", `${folder.path}/out/link.txt`);
  await Deno.symlink("../new.txt", `${folder.path}/out/dangling.txt`);
  const names = [
    ["../up.txt", "up.txt"],
    [`${folder.path}/absolute.txt`, "absolute.txt"],
    ["..\\..\\windows.txt", "windows.txt"],
    ["..", "file"],
    [".envrc", "envrc"],
    ["-rf", "rf"],
    ["NUL.txt", "_NUL.txt"],
    ["a:b\0\x1b\u202e$(c).txt", "a_b____(c).txt"],
    [`${"語".repeat(300)}.txt`, `${"語".repeat(50)}.txt`],
    ["kept.txt", "kept-2.txt"],
    ["kept.txt", "kept-3.txt"],
    ["link.txt", "link-2.txt"],
    ["dangling.txt", "dangling-2.txt"],
  ];
  await using agent = agentGiving(names.map(([filename], index) => ({ filename, raw: btoa(`${index}`) })));
  const { code, stdout } = await folder.run(["call", agent.url, "go", "--out", "out", "--json"]);
  assertEquals([code, JSON.parse(stdout).saved], [0, names.map(([, name]) => `out/${name}`)]);
  for (const [index, [, name]] of names.entries()) assertEquals(await folder.read(`out/${name}`), `${index}`);
  assertEquals([await folder.read("out/kept.txt"), await folder.read("outside.txt")], ["mine", "mine"]);
  assertEquals(folder.list(), ["out", "outside.txt"]);
});

Deno.test("A file at a URL is never fetched, and one in a data: URL is saved", async () => {
  let fetched = 0;
  await using host = listening(() => new Response(`${++fetched}`));
  await using agent = agentGiving([
    { url: host.url, filename: "far.txt" },
    { url: `data:text/plain;base64,${btoa("near")}`, mediaType: "text/plain" },
  ]);
  await using folder = await folderWith();
  const { stderr } = await folder.run(["call", agent.url, "go", "-o", "new/folder"]);
  assertHas(stderr, "Saved new/folder/file.txt");
  assertEquals(
    [fetched, folder.list("new/folder"), await folder.read("new/folder/file.txt")],
    [0, ["file.txt"], "near"],
  );
});

Deno.test("An MCP tool's image is saved too", async () => {
  await using server = listening(modern());
  await using folder = await folderWith({ "mcp.json": { mcpServers: { web: { url: server.url } } } });
  const data = JSON.stringify({ content: [{ type: "image", data: PIXEL, mimeType: "image/png" }] });
  assertEquals((await folder.run(["call", "web_give", "--data", data, "--out", "out"])).code, 0);
  assertEquals((await Deno.readFile(`${folder.path}/out/file.png`)).toBase64(), PIXEL);
});

Deno.test("A file in a data: URL is saved, whether or not that is in base64", async () => {
  await using agent = agentGiving([{ url: "data:text/csv,a%2Cb" }, { url: "data:text/plain;base64,aGk=" }]);
  await using folder = await folderWith();
  assertEquals((await folder.run(["call", agent.url, "go", "--out", "out"])).code, 0);
  assertEquals([await folder.read("out/file.csv"), await folder.read("out/file.txt")], ["a,b", "hi"]);
});
