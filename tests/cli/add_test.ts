import { assert, assertEquals } from "@std/assert";
import { join } from "node:path";
import { bearerAuth } from "../../src/auth/mod.ts";
import { insertAgent } from "../../src/cli/add.ts";
import { parseDocument } from "../../src/config/jsonc.ts";
import { deadUrl, rawAgent, rpcError } from "./agents.ts";
import { startDesk } from "./desk.ts";
import { assertFails, assertHas, assertPrints, folderWith } from "./kit.ts";

const ENTRY = { card: "u" };

Deno.test("An agent is added in the file's own layout, and each comment stays with its line", () => {
  const cases = [
    ["{}\n", '{\n  "agents": {\n    "n": {\n      "card": "u"\n    }\n  }\n}\n'],
    ['{ "agents": { "a": 1 } }', '{ "agents": { "a": 1, "n": { "card": "u" } } }'],
    [
      '{\r\n\t"agents": {\r\n\t\t"a": 1 // About a\r\n\t\t// "b": 2\r\n\t}\r\n}',
      '{\r\n\t"agents": {\r\n\t\t"a": 1, // About a\r\n\t\t// "b": 2\r\n\t\t"n": {\r\n\t\t\t"card": "u"\r\n\t\t}\r\n\t}\r\n}',
    ],
    [
      '// Top\n{\n    "x": [1,2],\n    "agents": {},\n}',
      '// Top\n{\n    "x": [1,2],\n    "agents": {\n        "n": {\n            "card": "u"\n        }\n    },\n}',
    ],
  ];
  for (const [before, after] of cases) assertEquals(insertAgent(before, "n", ENTRY), after);
});

Deno.test("Whatever stands between the tokens, only the agent is added and every comment is kept", () => {
  const gaps = ["", " ", "\n", "\r\n  ", "/* }, */", "// },\n", "\n\t/* a\n b */ ", " // c\r"];
  const files = [
    '{ "agents" : { "a" : { } , } , }',
    '{ "agents" : { "a" : 1 } , "b" : 2 }',
    '{ "agents" : 1 , "agents" : { } }',
    '{ "b" : "}" }',
    "{ }",
  ];
  let seed = 1;
  const gap = () => gaps[(seed = seed * 48271 % 2147483647) % gaps.length];
  const comments = (text) => text.match(/\/\*[^]*?\*\/|\/\/.*/g);
  for (let round = 0; round < 2000; round++) {
    const text = files[round % files.length].replace(/^| |$/g, gap);
    const { root } = parseDocument(text, "before");
    const edited = insertAgent(text, "n", ENTRY);
    assertEquals(parseDocument(edited, edited).root, { ...root, agents: { ...root.agents, n: ENTRY } }, edited);
    assertEquals(comments(edited), comments(text), edited);
  }
});

Deno.test("add checks an agent with its header, and writes an entry that works", async () => {
  const env = { DESK_TOKEN: "token-of-ann-123" };
  await using desk = await startDesk({ auth: bearerAuth({ ann: env.DESK_TOKEN }) });
  await using folder = await folderWith();
  assertFails(await folder.run(["add", desk.url]), 1, "mcp.json was not changed");
  assertEquals(folder.list(), []);

  const added = await folder.run(["add", desk.url, "-H", "Authorization: Bearer ${DESK_TOKEN}"], { env });
  assertHas(added.stdout, "✓ desk (agent) on, works", "callcard chat desk");
  const entry = { card: desk.url, headers: { Authorization: "Bearer ${DESK_TOKEN}" } };
  assertEquals(JSON.parse(await folder.read("mcp.json")), { agents: { desk: entry } });
  assertPrints(await folder.run(["call", "Desk_echo", "hi"], { env }), "[hi] files= earlier=0\n");
  assertFails(await folder.run(["add", `${desk.url}/`]), 1, 'already in mcp.json as "desk"');

  const second = await folder.run(["add", desk.url, "--name", "two", "-H", "Authorization: Bearer ${DESK_TOKEN}"], {
    env,
  });
  assert(second.stdout.includes("two_echo"), second.stdout + second.stderr);
  for (const tool of ["Desk_echo", "two_echo"]) assertEquals((await folder.run(["call", tool, "hi"], { env })).code, 0);
});

Deno.test('add suggests "tools": "one" only for a card that lists inner tools as skills', async () => {
  for (const [tags, isSuggested] of [[["llm", "tools"], true], [["tool"], true], [["search"], false]]) {
    const card = { skills: [{ id: "weather", name: "weather", description: "Looks up", tags }] };
    await using agent = rawAgent(() => rpcError(-32001, "Task not found"), { card });
    await using folder = await folderWith();
    const { code, stderr } = await folder.run(["add", agent.url]);
    assertEquals([code, stderr.includes('add "tools": "one"')], [0, isSuggested], stderr);
  }
});

Deno.test("add keeps a file's link, mode and byte order mark, and never replaces an entry or a broken file", async () => {
  await using desk = await startDesk();
  const saved = `\uFEFF{\n  "agents": {\n    "desk": { "card": "${deadUrl()}" } // Old\n  }\n}\n`;
  await using folder = await folderWith({ "real.json": saved, "bad.json": '{ "agents": {} "a": 1 }' });
  const real = join(folder.path, "real.json");
  await Deno.symlink(real, join(folder.path, "mcp.json"));
  await Deno.chmod(real, 0o640);
  assertFails(await folder.run(["add", desk.url]), 1, 'already an agent "desk"', "--name");
  assertFails(await folder.run(["add", desk.url, "-c", "bad.json"]), 1, "a comma is missing");

  const added = await folder.run(["add", desk.url, "--name", "new", "-H", "X-Api-Key: written-out-secret"]);
  assertFails(added, 0, '"X-Api-Key" is now written out');
  assert(!(added.stdout + added.stderr).includes("written-out-secret"));
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await Deno.readFile(real));
  assert(text.startsWith(saved.split(" // Old")[0] + ', // Old\n    "new": {'), text);
  assertEquals([(await Deno.stat(real)).mode & 0o777, folder.list()], [0o640, ["bad.json", "mcp.json", "real.json"]]);

  const checked = await folder.run(["check", "new", "--json"]);
  assertEquals([checked.code, JSON.parse(checked.stdout).entries.map(({ id }) => id)], [0, ["new"]]);
  assertEquals((await folder.run(["check", "desk", "-c", "real.json"])).code, 1);
});
