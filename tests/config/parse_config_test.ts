import { assert, assertEquals, assertFalse, assertMatch, assertStringIncludes, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { ConfigError, parseAgentsConfig, parseConfig, parseMcpConfig } from "@callcard/a2a";
import { closest } from "../../src/config/closest.ts";
import { inspectDocument } from "../../src/config/inspect.ts";
import { parseDocument } from "../../src/config/jsonc.ts";

const card = "https://desk.example/card.json";
const messages = (config) => parseConfig(JSON.stringify(config)).problems.map(({ message }) => message);

Deno.test("a file with comments, trailing commas, a byte-order mark and quoted values reads as a clean one", () => {
  const lines = [
    "\uFEFF{ // mine",
    '  "$schema": "./mcp.schema.json", "inputs": [{ "id": "x" }], "editor.fontSize": 12,',
    '  /* the peers */ "agents": {',
    `    "desk": { "card": "${card}", "timeout": "5000", "enabled": "true", "description": "Tickets", },`,
    `    "old": { "card": "${card}", "disabled": "true" },`,
    "  },",
    '  "servers": { "files": { "command": "files", "args": ["//share", "/* x */",], }, },',
    '  "a2a": { "name": "Mine" },',
    "}",
  ];
  for (const ending of ["\n", "\r\n", "\r"]) {
    assertEquals(parseConfig(lines.join(ending)), {
      agents: [{ card, timeout: 5000 }],
      mcpServers: { files: { type: "stdio", command: "files", args: ["//share", "/* x */"] } },
      a2a: { name: "Mine" },
      problems: [],
    });
  }
});

Deno.test("each mistake is explained at its line and column, in the order of the file", () => {
  const lines = [
    '\uFEFF{ "Agents": {}, "agents": {',
    `  "web": { "url": "${card}" },`,
    `  "desk": { "card": "${card}" },`,
    `  "desk": { "card": "second",`,
    '    "pollevery": 50, "haeders": {},',
    '    "timeout": "10s" },',
    '  "calc": { "card": "c", "timeout": 60 }',
    "} }",
  ];
  for (const ending of ["\n", "\r\n"]) {
    const { agents, problems } = parseConfig(lines.join(ending));
    assertEquals(agents, [{ card: "c", timeout: 60 }, { card: "second" }]);
    assertEquals(problems.map(({ line, column, id, message }) => [line, column, id, message]), [
      [1, 3, undefined, '"Agents" is ignored; did you mean "agents"?'],
      [2, 12, "web", 'Agent "web" is dropped: it has no "card"; did you mean "card" where it says "url"?'],
      [4, 3, "desk", 'Agent "desk": "desk" is a duplicate, so the one on line 3 is ignored; rename or merge them'],
      [5, 5, "desk", 'Agent "desk": "pollevery" is ignored; did you mean "pollEvery"?'],
      [5, 22, "desk", 'Agent "desk": "haeders" is ignored; did you mean "headers"?'],
      [
        6,
        5,
        "desk",
        'Agent "desk": "timeout" is ignored: it must be a positive number of milliseconds with no unit or separator, ' +
        "such as 10000 for ten seconds",
      ],
      [7, 26, "calc", 'Agent "calc": "timeout" is only 60 ms; if you meant seconds, write 60000'],
    ]);
  }
});

Deno.test("whatever the pure parsers pass over has exactly one problem, which quotes no value", () => {
  const agent = (entry) => ({ agents: { a: entry } });
  const server = (entry) => ({ mcpServers: { a: entry } });
  const oauth = { tokenUrl: "t", clientId: "i", clientSecret: "hunter2" };
  const cases = [
    [agent({}), /no "card"; add the URL/],
    [agent({ Card: card }), /where it says "Card"/],
    [agent({ agentCardUrl: card }), /where it says "agentCardUrl"/],
    [agent({ card: { name: "hunter2" } }), /"card" must be a string/],
    [agent("hunter2"), /must be an object such as/],
    [agent({ card, disabled: "yes" }), /dropped: "disabled" .* it must be true or false/],
    [agent({ card, disable: true }), /did you mean "disabled"/],
    [agent({ card, apiKey: "hunter2" }), /"apiKey" is ignored; the keys .* are card, headers/],
    [agent({ card, headers: "Authorization: hunter2" }), /"headers" is ignored: it must be an object/],
    [agent({ card, headers: { A: ["hunter2"] } }), /"A" in "headers" is ignored/],
    [agent({ card, headers: { A: "Bearer\u00A0hunter2" } }), /"A" in "headers" has a no-break/],
    [agent({ card, skills: [1] }), /dropped: "skills" .* it must be a list of strings/],
    [agent({ card, oauth: { clientSecret: "hunter2" } }), /"oauth" is ignored: it must be an object with "tokenUrl"/],
    [agent({ card, oauth: { ...oauth, scopes: "a" } }), /did you mean "scope"/],
    [server({ card }), /belongs under "agents"/],
    [server({ type: "ws", url: "wss://a" }), /dropped: "type" must be "stdio", "http" or "sse"/],
    [server({ type: "stdio" }), /needs a "command"/],
    [server({ command: "a", args: "hunter2" }), /dropped: "args" must be a list/],
    [server({ command: "npx -y hunter2" }), /put its arguments in "args"/],
    [server({ command: "a", url: "https://a" }), /"command" is ignored, since the server's type is "http"/],
    [server({ command: "a", envFile: ".env" }), /"envFile" is ignored/],
    [server({ command: "a", env: { KEY: "%API_KEY%" } }), /not expanded; write \$\{NAME\}/],
    [server({ command: "a", timeout: 600 }), /write 600000/],
    [{ mcpServers: { a2a: { command: "a" } } }, /rename the server/],
    [{ ...server({ command: "a" }), servers: { a: { command: "b" } } }, /duplicate of one in another block/],
    [{ agents: [{ card }] }, /"agents" is ignored: it must be an object/],
    [{ agent: { a: { card } } }, /did you mean "agents"/],
    [{ mcp_servers: { a: { command: "a" } } }, /did you mean "mcpServers"/],
    [{ mcpServer: { a: { command: "a" } } }, /did you mean "mcpServers"/],
    [{ desk: { card } }, /belongs inside "agents"/],
    [{ builtins: true }, /no built-in tools/],
  ];
  for (const [config, expected] of cases) {
    const found = messages(config);
    assertEquals(found.length, 1, JSON.stringify([config, found]));
    assertMatch(found[0], expected);
    assertFalse(found[0].includes("hunter2"));
  }
  assertMatch(messages(agent({ command: "npx" }))[0], /belongs under "mcpServers"/);
});

Deno.test("a repeated block, key or header is reported", () => {
  const text = '{"agents": {},\n"agents": {"a": {"card": "1",\n"card": "2", "headers": {"A": "1",\n"A": "2"}}}}';
  const { agents, problems } = parseConfig(text);
  assertEquals(agents, [{ card: "2", headers: { A: "2" } }]);
  assertEquals(problems.map(({ line }) => line), [2, 3, 4]);
});

Deno.test("other programs' settings are neither servers nor problems, but a file of only servers is read", () => {
  const settings = { theme: "dark", formatter: { command: "fmt" }, agent: { build: {} }, mcpServer: { name: "x" } };
  for (const config of [settings, { mcp: { allowed: ["a"] }, builtins: false, agents: { a: { disabled: true } } }]) {
    assertEquals(parseConfig(JSON.stringify(config)), { agents: [], mcpServers: {}, a2a: undefined, problems: [] });
  }
  assertEquals(parseConfig('{ "db": { "command": "db" } }').mcpServers, { db: { type: "stdio", command: "db" } });
});

Deno.test("broken JSON throws, naming the place and the cause but none of the text", () => {
  const cases = [
    ['{\n  "a": "hunter2"\n  "b": 2\n}', "line 3, column 3: a comma is missing"],
    ['{ "a": {\r\n}', 'line 2, column 2: a "}" is missing'],
    ['{ "a": hunter2 }', "line 1, column 8: this is not JSON"],
    ['{ "a": "hunter2 }', "no closing quote"],
    ['{ "a": "C:\\Users\\me" }', "lone backslash"],
    ["{ “a”: 1 }", "straight double quotes"],
    ["{ 'a': 1 }", "straight double quotes"],
    ['{\u00A0"a": 1 }', "invisible character (U+00A0)"],
    ["# mine\n{}", 'starts with "//"'],
    ["```json\n{}\n```", "code fence"],
    ['"agents": {}', 'the outer "{" and "}" are missing'],
    ["{} {}", "more after the end"],
    ["\uFFFD\uFFFD{\0}\0", "save it as UTF-8"],
    [" // nothing", "it is empty"],
    ["[]", "it is not an object"],
    ["[".repeat(100_000), "nested more than 256 deep"],
  ];
  for (const [text, expected] of cases) {
    const error = assertThrows(() => parseConfig(text), ConfigError, expected);
    assertEquals(error.code, "CONFIG_SYNTAX");
    assertFalse(error.message.includes("hunter2"));
  }
});

Deno.test("__proto__ is a key like any other", () => {
  const config = parseConfig(
    '{"__proto__": {"a2a": {}}, "mcpServers": {"__proto__": {"url": "u", "headers": {"__proto__": "x"}}}}',
  );
  assertEquals(config.a2a, undefined);
  assertEquals(
    JSON.stringify(config.mcpServers),
    '{"__proto__":{"type":"http","url":"u","headers":{"__proto__":"x"}}}',
  );
});

Deno.test("an inspection says of every entry whether it is on, off or dropped, and why", () => {
  const text = `{ "agents": {
    "on": { "card": "c" },
    "off": { "card": "c", "enabled": false },
    "bad": {} }, "mcpServers": { "files": { "command": "f", "disabled": true } } }`;
  const { entries } = inspectDocument(parseDocument(text, "mcp.json"));
  assertEquals(entries.map(({ id, source, state, reason }) => [id, source, state, reason]), [
    ["bad", "a2a", "dropped", 'it has no "card"; add the URL of the agent or of its card'],
    ["off", "a2a", "off", 'it has "enabled": false'],
    ["on", "a2a", "on", undefined],
    ["files", "mcp", "off", 'it has "disabled": true'],
  ]);
  assertStringIncludes(entries[0].problems[0].message, entries[0].reason);
  assertEquals(entries[0].problems[0].place.line, 4);
});

Deno.test("parseConfig agrees with the pure parsers on any config, and every problem points at a key", async () => {
  const key = fc.constantFrom("card", "command", "url", "args", "type", "headers", "oauth", "timeout", "disabled", "x");
  const value = fc.oneof(fc.constantFrom("sse", "5000", true), fc.jsonValue({ maxDepth: 2 }));
  const block = fc.dictionary(fc.string(), fc.oneof(fc.dictionary(key, value), value), { maxKeys: 4 });
  const property = fc.property(fc.record({ agents: block, mcpServers: block, mcp: block }), (config) => {
    const text = JSON.stringify(config, null, 1);
    const { agents, mcpServers, problems } = parseConfig(text);
    assertEquals(agents, parseAgentsConfig(JSON.parse(text).agents));
    assertEquals(mcpServers, parseMcpConfig(JSON.parse(text)));
    const lines = text.split("\n");
    assert(problems.every(({ line, column }) => lines[line - 1][column - 1] === '"'));
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

Deno.test("a suggestion is the nearest word, and there is none for a different word", () => {
  const words = ["card", "timeout", "prefix", "allowOrigins"];
  const suggestions = ["crad", "TIME_OUT", "allowedOrigins", "cost", ""].map((word) => closest(word, words));
  assertEquals(suggestions, ["card", "timeout", "allowOrigins", undefined, undefined]);
});

Deno.test("an entry is dropped when a key that may turn something off is misspelt or cannot be read", () => {
  const shared = [{ disabled: "yes" }, { disbled: true }, { allowedTools: ["a"] }, { disabled_tools: ["a"] }];
  const agents = [{ tools: ["a"] }, { disabledTools: ["a"] }, { skill: ["a"] }, { skills: {} }, { answer: "person" }];
  const configs = [
    ...[...shared, ...agents].map((keys) => ({ agents: { a: { card, ...keys } } })),
    ...[...shared, { excludeTool: ["a"] }, { tools: { a: false } }].map((keys) => ({
      mcp: { a: { url: card, ...keys } },
    })),
  ];
  for (const config of configs) {
    assertEquals([parseAgentsConfig(config.agents), parseMcpConfig(config)], [[], {}], JSON.stringify(config));
    assertMatch(messages(config).join(), /is dropped: "\w+" may turn something off/);
  }
});

Deno.test("a path whose backslashes became control characters is reported, and a script's line breaks are not", () => {
  const entriesWith = (text) => [{ command: text }, { args: ["-r", text] }, { cwd: text }, { env: { A: text } }];
  const isReported = (entry) => /backslash/.test(messages({ mcpServers: { a: { command: "a", ...entry } } }).join());
  for (const path of ["c:\temp\new files", "C:\\My Work\repo", "--root=.\bin x", "src\tools", "${HOME}\notes 2"]) {
    assertEquals(entriesWith(path).map(isReported), [true, true, true, true], path);
  }
  for (const text of ["C:\\temp\\notes", "for x in y:\n\tprint(x)", "-----BEGIN KEY-----\nabc\n", "\t"]) {
    assertFalse(entriesWith(text).some(isReported), text);
  }
  assertMatch(messages({ agents: { a: { card, tokenCommand: ["c:\tools\token.exe"] } } })[0], /backslash/);
});

Deno.test("a long id that is written as a number keeps its digits", () => {
  const { mcpServers } = parseConfig('{ "mcpServers": { "a": { "command": "a", "args": [9007199254740993] } } }');
  assertEquals(mcpServers.a.args, ["9007199254740993"]);
});
