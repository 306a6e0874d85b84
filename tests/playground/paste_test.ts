import { assertEquals, assertStringIncludes, assertThrows } from "@std/assert";
import { readPaste, variablesOf } from "../../examples/playground/app/setup/paste.ts";
import { ConfigError } from "../../mod.ts";
import { requiredVariables } from "../../src/config/variables.ts";

const card = "https://desk.example";
const entry = `"desk": { "card": "${card}" }`;

Deno.test("a URL, an entry, a block and a whole file give the same agent, however they were copied", () => {
  const shapes = [entry, `${entry},`, `{ ${entry} }`, `"agents": { ${entry} }`, `{ "agents": { ${entry} } }`];
  for (const text of [card, ` "${card}"\n`, ...shapes, ...shapes.map((shape) => `\uFEFF\r\n${shape} // ours`)]) {
    const entries = [text.includes(entry) ? { id: "desk", agent: { card } } : { agent: { card } }];
    assertEquals(readPaste(text), { entries, problems: [], servers: 0 }, text);
  }
});

Deno.test("a mistake keeps the line that it has in the box, in every shape", () => {
  for (
    const text of ['{\n"desk": { "url": "x" } }', '"agents": {\n"desk": { "url": "x" } }', '\n"desk": { "url": "x" }']
  ) {
    assertStringIncludes(readPaste(text).problems.join(), 'Line 2: Agent "desk" is dropped');
  }
  assertThrows(() => readPaste('"desk": {\n  "card": nope }'), ConfigError, "line 2, column 11");
});

Deno.test("a misspelt agents key is not taken for an agent", () => {
  assertStringIncludes(readPaste(`{ "agent": { ${entry} } }`).problems.join(), 'did you mean "agents"');
});

Deno.test("variables are found in every form and place, and one with only defaults is optional", () => {
  const agents = [
    { card: "http://${HOST}:${PORT:-80}", url: "$URL", headers: { A: "{env:A} $<B> pa$word $$NOT" } },
    { card: "${HOST:-x}", oauth: { tokenUrl: card, clientId: "app", clientSecret: "${env:SECRET}" } },
  ];
  assertEquals(variablesOf(agents), ["HOST", "PORT", "URL", "A", "B", "SECRET"]);
  assertEquals(agents.flatMap((agent) => requiredVariables({ agent })), ["HOST", "URL", "A", "B", "SECRET"]);
});
