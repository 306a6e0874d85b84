import { assert, assertEquals } from "@std/assert";
import { loadEnvFiles } from "../../src/cli/env_file.ts";
import { artifact, rawAgent, status, task } from "./agents.ts";
import { assertFails, folderWith } from "./kit.ts";

const NAMES = ["A", "B", "C", "D", "E", "F"];

Deno.test("Variables load as people write them; a later file wins, and the environment wins over both", async () => {
  let headers;
  await using agent = rawAgent((request) => {
    headers = NAMES.map((name) => request.headers.get(`x-${name}`));
    return [task(), artifact([{ text: "ok" }]), status("COMPLETED")];
  });
  const sent = Object.fromEntries(NAMES.map((name) => [`x-${name}`, `<\${${name}}>`]));
  await using folder = await folderWith({
    "mcp.json": { agents: { raw: { card: agent.url, headers: sent } } },
    "one.env": "\uFEFFexport A = pa$word # why\r\n\r\n  # note\r\nB= \r\nC='x#y'\r\nPEM=\"1\r\nD=no\"\r\nE=1\r\nF=1",
    "two.env": "D=d\rE=2\r",
  });
  const args = ["call", "Raw_do", "hi", "--env-file", "one.env", "--env-file=two.env"];
  assertEquals((await folder.run(args, { env: { F: "set" } })).code, 0);
  assertEquals(headers, ["<pa$word>", "<>", "<x#y>", "<d>", "<2>", "<set>"]);
});

Deno.test("A line that could be misread is refused by its number, without its value", async () => {
  await using folder = await folderWith({ "mcp.json": {} });
  const cases = [
    ["B: hunter2", "NAME=value"],
    ["B=hunter2#x", 'has a "#"'],
    ['B="hunter2', "no closing quote"],
    ['B="hunter2"x"', "after its closing quote"],
    ["B=“hunter2”", "curly quotes"],
    [String.raw`B="hunter2\new.pem"`, "single quotes"],
  ];
  for (const [line, why] of cases) {
    await folder.write(".env", `A=1\n${line}\n`);
    const result = await folder.run(["check", "--env-file", ".env"]);
    assertFails(result, 1, '".env" at line 2', why);
    assert(!result.stderr.includes("hunter2"));
  }
  assertFails(await folder.run(["check", "--env-file", "none"]), 1, 'none": it does not exist');
});

Deno.test("A Windows path is read as it was typed, and a key's \\n as a line break", async () => {
  const typed = [String.raw`"C:\new\tools\"`, String.raw`C:\new`, String.raw`"\\nas\notes"`, String.raw`'data\new'`];
  await using folder = await folderWith({
    ".env": [...typed, String.raw`"-----BEGIN KEY-----\nabc\n"`].map((value, at) => `${NAMES[at]}=${value}`).join("\n"),
  });
  const read = [];
  const io = { env() {}, setEnv: (_name, value) => read.push(value) };
  await loadEnvFiles({ all: () => [".env"], path: (name) => `${folder.path}/${name}`, io, loadedVariables: new Set() });
  assertEquals(read, [...typed.map((value) => value.replace(/["']/g, "")), "-----BEGIN KEY-----\nabc\n"]);
});
