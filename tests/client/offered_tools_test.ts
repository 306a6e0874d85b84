import { assert, assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { agent, agentTools, parseConfig } from "../../mod.ts";
import { loadAgent } from "../../src/client/tools/agent_tools.ts";
import { CARD_URL, done, fakeAgent, http, rpcError, v03Card, v1Card } from "./fake_agent.ts";

const headers = { "X-Key": "k" };
const PUBLIC = v1Card({ capabilities: { extendedAgentCard: true } });
const EXTENDED = v1Card({ skills: [{ id: "audit" }, { id: "help", description: "Helps more." }] });
const names = (tools) => tools.map((tool) => tool.name);

Deno.test("the skills of an extended card become tools when the entry has credentials", async () => {
  for (const card of [PUBLIC, v03Card({ supportsAuthenticatedExtendedCard: true })]) {
    const { fetch, calls } = fakeAgent([EXTENDED, done()], card);
    assertEquals(names(await agentTools({ card: CARD_URL }, { fetch })), ["Desk_help"]);
    assertEquals(calls, []);
    const tools = await agentTools({ card: CARD_URL, headers }, { fetch });
    assertEquals(names(tools), ["Desk_help", "Desk_audit"]);
    assertStringIncludes(tools[0].description, "Helps more.");
    await tools[1].execute({ task: "hi" });
    assertEquals([calls[0].headers["x-key"], calls[1].params.message.metadata.skillId], ["k", "audit"]);
  }
});

Deno.test("a failure to get the extended card keeps the public tools, and is a problem", async () => {
  const verifyCard = (json) => assertEquals(json.skills.length, 1);
  const cases = [
    [() => http(401), false],
    [() => rpcError(-32007), false],
    [() => ({}), false],
    [() => EXTENDED, false, { verifyCard }],
    [() => http(502), true],
    [() => new Promise(() => {}), true, { limits: { cardMs: 200 } }],
  ];
  for (const [reply, mayPass, options] of cases) {
    const { fetch } = fakeAgent(reply, PUBLIC);
    const { tools, problems, shortfall } = await loadAgent({ card: CARD_URL, headers }, { fetch, ...options });
    assertEquals([names(tools), shortfall.retryable], [["Desk_help"], mayPass]);
    assertMatch(problems.join(), /extended card was not loaded/);
  }
});

Deno.test("skills may name one that only the extended card has", async () => {
  const config = { card: CARD_URL, headers, skills: ["audit"] };
  const { tools, problems } = await loadAgent(config, fakeAgent([EXTENDED], PUBLIC));
  assertEquals([names(tools), problems], [["Desk_audit"], []]);
  assertEquals(
    (await assertRejects(() => loadAgent(config, fakeAgent(() => http(401), PUBLIC)))).code,
    "UNAUTHENTICATED",
  );
});

Deno.test('"tools": "one" gives one tool that lists the kept skills and names none in its message', async () => {
  const skills = [{ id: "a", description: "Adds\nup." }, { id: "b", name: "Bake" }, { id: "c" }];
  const { fetch, calls } = fakeAgent([done()], v1Card({ skills }));
  const entry = { card: CARD_URL, tools: "one", skills: ["a", "b"] };
  const { agents, problems } = parseConfig(JSON.stringify({ agents: { desk: entry } }));
  assertEquals([agents, problems], [[agent(entry)], []]);
  const tools = await agentTools(agents[0], { fetch });
  assertEquals(names(tools), ["Desk"]);
  assertMatch(tools[0].description, /\n- a: Adds up\.\n- Bake$/);
  assertEquals((await tools[0].execute({ task: "hi" })).output, "ok");
  assertEquals(calls[0].params.message.metadata?.skillId, undefined);
});

Deno.test("the one tool's description is bounded", async () => {
  const skills = Array.from({ length: 500 }, (_, id) => ({ id, description: "x".repeat(1000) }));
  const [{ description }] = await agentTools({ card: CARD_URL, tools: "one" }, fakeAgent([], v1Card({ skills })));
  assert(description.length < 4000 && description.endsWith("and 450 more"));
});
