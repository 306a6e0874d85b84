import { assertEquals } from "@std/assert";
import { bearerAuth } from "../../src/auth/mod.ts";
import { specFaults } from "../../src/cli/card_faults.ts";
import { rawAgent } from "./agents.ts";
import { startDesk } from "./desk.ts";
import { assertFails, assertHas, assertPrints, folderFor, folderWith } from "./kit.ts";

const SKILL = { id: "a", name: "A", description: "Does", tags: ["t"] };
const COMMON = {
  name: "N",
  description: "D",
  version: "1",
  capabilities: {},
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [SKILL],
};
const ENDPOINT = { url: "https://a.example", protocolBinding: "JSONRPC", protocolVersion: "1.0" };
const V1 = { ...COMMON, supportedInterfaces: [ENDPOINT] };
const V03 = { ...COMMON, url: "https://a.example", protocolVersion: "0.3.0", preferredTransport: "JSONRPC" };

Deno.test("Each fault of a card is named by its path, with the fix, by the card's own version", () => {
  const cases = [
    [{ ...V1, unknown: 1, provider: null }],
    [{ ...V03, description: "", skills: [] }],
    [{ ...V1, supportedInterfaces: [{ ...ENDPOINT, url: "a.example:443", protocolBinding: "GRPC" }] }],
    [{ ...V1, description: undefined }, 'description is missing; add "description": "What the agent does"'],
    [{ ...V1, skills: [{ ...SKILL, tags: [] }] }, 'skills[0].tags is empty; fill it in, like [ "orders" ]'],
    [{ ...V1, skills: [SKILL, SKILL] }, "skills[1].id is also that of an earlier skill"],
    [{ ...V03, skills: ["search"] }, 'skills[0] is text, and must be an object; write it like { "id": "search"'],
    [{ ...V03, provider: null }, "provider is null"],
    [{ ...V03, url: "/rpc" }, "url is not an absolute URL"],
    [{ ...V1, capabilities: { push_notifications: true } }, 'rename it to "pushNotifications"'],
    [{ ...V1, securitySchemes: { "a b": { type: "http" } } }, 'securitySchemes["a b"] must have exactly one of'],
    [{ ...V03, securitySchemes: { k: { type: "apiKey", name: "K", in: "body" } } }, 'securitySchemes.k.in is "body"'],
    [{ ...V03, protocolVersion: "1.0" }, "supportedInterfaces is missing"],
  ];
  for (const [card, expected] of cases) {
    const messages = specFaults(card).faults.map(({ message }) => message);
    assertEquals(messages.length, expected ? 1 : 0, messages.join("\n"));
    if (expected) assertHas(messages[0], expected);
  }
});

Deno.test("A served Callcard agent's card is printed, and follows both versions of the spec", async () => {
  await using desk = await startDesk({ auth: bearerAuth({ ann: "token-of-ann-123" }) });
  await using folder = await folderFor(desk);
  const { stdout } = await folder.run(["card", "demo"]);
  assertHas(stdout, "Desk", `endpoint  ${desk.url}/ (JSONRPC, 1.0)`, "Skill refund\n  about     Needs a person's");
  assertPrints(await folder.run(["card", desk.url, "--strict"]), "✓ The card follows A2A 1.0\n");
  const card = JSON.parse((await folder.run(["card", "--json"])).stdout);
  assertEquals(specFaults({ ...card, supportedInterfaces: undefined }), { spec: "0.3", faults: [] });
});

Deno.test("A card that works but breaks the spec fails --strict, and check says so", async () => {
  await using agent = rawAgent(() => Response.json({ error: { code: -32001 } }), { card: { skills: ["do"] } });
  await using folder = await folderFor(agent);
  const strict = await folder.run(["card", "--strict"]);
  assertHas(strict.stdout, "✗ description is missing", "✗ skills[0] is text");
  assertEquals([strict.code, agent.methods], [1, []]);
  assertHas((await folder.run(["check"])).stdout, 'spec      the card has 6 faults, which "card --strict" lists');
});

Deno.test("A card is printed even if its agent cannot be called", async () => {
  const capabilities = { extensions: [{ uri: "urn:pay", required: true }] };
  await using agent = rawAgent(() => [], { card: { capabilities } });
  await using folder = await folderFor(agent);
  assertHas((await folder.run(["card"])).stdout, "extension urn:pay (required)");
});

Deno.test("A card in a file is checked with its lines, and is not taken for a config", async () => {
  const text = JSON.stringify({ ...V1, version: 1 }, null, 2).replace('"D",', '"D", // About');
  await using folder = await folderWith({
    "card.json": `\uFEFF${text}`,
    "list.json": "[]",
    "mcp.json": { agents: {} },
  });
  const { code, stdout } = await folder.run(["card", "card.json", "--strict", "--json"]);
  const { ok, faults } = JSON.parse(stdout);
  assertEquals([code, ok, faults.map(({ path, line }) => [path, line])], [1, false, [[[], undefined], [
    ["version"],
    4,
  ]]]);
  assertHas(faults[0].message, "not plain JSON");
  assertFails(await folder.run(["check", "card.json"]), 1, "is an agent's card", "callcard card card.json --strict");
  assertFails(await folder.run(["card", "mcp.json"]), 1, "it is a config");
  assertFails(await folder.run(["card", "list.json"]), 1, "not an agent's card");
});
