import { assert, assertEquals } from "@std/assert";
import { parseConfig } from "@callcard/a2a";
import schema from "../../mcp.schema.json" with { type: "json" };
import { AGENT_KEYS, OAUTH_KEYS } from "../../src/config/agent.ts";
import { SERVER_KEYS } from "../../src/config/mcp_server.ts";
import { checkerOf } from "../../src/tool/schema/check.ts";

const { agent, server } = schema.definitions;
const check = checkerOf(schema);
const oauth = { tokenUrl: "t", clientId: "i", clientSecret: "s" };
const VALUES = [
  ...["text", "", "5000", "10s", "true", "http", 5000, 0, -1, true],
  ...[[], ["A: b"], ["a"], [{}], { tokenUrl: {} }, oauth],
];

Deno.test("the schema describes exactly the keys that the parser reads", () => {
  const keys = (object) => Object.keys(object).filter((key) => !key.endsWith("abled")).sort();
  assertEquals(keys(agent.properties), keys(AGENT_KEYS));
  assertEquals(keys(agent.properties.oauth.properties), keys(OAUTH_KEYS));
  assertEquals(keys(server.properties), keys(SERVER_KEYS));
  assert(Object.values({ ...agent.properties, ...server.properties }).every(({ description }) => description));
});

Deno.test("the schema accepts a value for a key exactly when the parser can read it", async () => {
  const keysOf = ({ properties }) => [...Object.keys(properties), "description", "$comment", "unknown"];
  const configs = VALUES.flatMap((value) => [
    ...keysOf(agent).map((key) => ({ agents: { a: { card: "c", [key]: value } } })),
    ...keysOf(server).map((key) => ({ mcpServers: { a: { command: "c", url: "u", [key]: value } } })),
    { agents: { a: value } },
    { servers: { a: value } },
    { agents: value },
  ]);
  for (const config of configs) {
    // The schema cannot say that an entry has both a command and a URL.
    const problems = parseConfig(JSON.stringify(config)).problems.filter(({ message }) => !/type is/.test(message));
    assertEquals("value" in await check(config), problems.length === 0, JSON.stringify([config, problems]));
  }
});

Deno.test("the parser takes every transport that the schema offers", () => {
  for (const type of schema.definitions.transport.enum) {
    assert(parseConfig(JSON.stringify({ mcpServers: { a: { type, command: "c", url: "u" } } })).mcpServers.a, type);
  }
});
