import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Validator } from "@cfworker/json-schema";
import { matchesMediaType } from "../../src/protocol/extensions/media_type_schemas.ts";
import { loadAgent } from "../../src/client/tools/agent_tools.ts";
import { skillInputIn } from "../../src/client/tools/input_schema.ts";
import { CARD_URL, done, fakeAgent, fakeTool, task, v03Card, v1Card } from "./fake_agent.ts";

const SCHEMAS = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
const HINTS = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";
const ORDER = "application/vnd.example.seed-order.v1+json";
const PRICE = "application/vnd.example.seed-price.v1+json";
const order = { type: "object", required: ["plant"], properties: { plant: { type: "string", pattern: "^(a+)+$" } } };
const price = { type: "object", properties: { cents: { type: "integer" }, currency: { const: "NOK" } } };
const hints = [{ skillId: "price", canonicalInputMode: ORDER, canonicalOutputMode: PRICE }];
const skills = [{ id: "price", inputModes: ["text/plain", ORDER], outputModes: ["text/plain", PRICE] }, { id: "chat" }];

/** A card's fields, with the list of skills in the first extension, in the second, or in neither. */
function typed({ input = { schema: order }, output = price, place = "hints", required = false } = {}) {
  const schemas = [{ mediaType: ORDER, ...input }, { mediaType: PRICE, schema: output }];
  const extensions = [{ uri: SCHEMAS, required, params: { schemas, ...(place === "inline" && { skills: hints }) } }];
  if (place === "hints") extensions.push({ uri: HINTS, required, params: { skills: hints } });
  return { skills, capabilities: { extensions } };
}

const answering = (...parts) => task("completed", { artifacts: [{ artifactId: "a", parts }] });

async function load(card, agent = {}) {
  const fake = fakeAgent([done()], card);
  return { ...fake, ...await loadAgent({ card: CARD_URL, ...agent }, { fetch: fake.fetch, env: {} }) };
}

Deno.test("a typed skill's tool has its schemas, in either version of the draft, and other tools are as before", async () => {
  const [untyped] = (await load(v1Card())).tools;
  assertEquals([skillInputIn(untyped.inputSchema), "outputSchema" in untyped], [undefined, false]);
  assertEquals(
    untyped.inputSchema.properties.task.description,
    "What you want from the agent, or your answer to its question",
  );
  for (const place of ["inline", "hints", "neither"]) {
    const { tools: [tool, chat], problems } = await load(v1Card(typed({ place })));
    assertEquals(skillInputIn(tool.inputSchema), order);
    assertEquals(tool.outputSchema, price);
    assertEquals([chat.inputSchema, "outputSchema" in chat], [untyped.inputSchema, false]);
    assertEquals(problems.filter((problem) => problem.includes("schema")), []);
  }
});

Deno.test("a typed call labels its data, asks for typed output and gives its value", async () => {
  const value = { cents: 450, currency: "NOK" };
  const reply = answering({ data: { other: true } }, { data: value, mediaType: `${PRICE}; charset=utf-8` });
  const { run, calls } = await fakeTool([reply], { card: v1Card(typed({ required: true })) });
  // The pattern would take years on this text.
  const data = { plant: "a".repeat(100) + "!" };
  const { metadata } = await run({ data });
  const [{ params, headers }] = calls;
  assertEquals([params.message.parts, metadata.data], [[{ data, mediaType: ORDER }], value]);
  assertEquals(params.configuration.acceptedOutputModes, [PRICE, "text/plain"]);
  assertEquals(headers["a2a-extensions"], `${SCHEMAS},${HINTS}`);
  assertStringIncludes((await run({})).output, '"data" or "task" is required');
});

Deno.test("in 0.3 the skill's id stands in for the media type, and a value that is no object is unwrapped", async () => {
  const card = v03Card(typed({ input: { schema: { type: "string" } }, output: { type: "array" } }));
  const { run, calls } = await fakeTool([answering({ kind: "data", data: { value: [1, 2] } })], { card });
  const { metadata } = await run({ data: "42" });
  const { message } = calls[0].params;
  assertEquals([message.parts, message.metadata], [[{ kind: "data", data: { value: "42" } }], { skillId: "price" }]);
  assertEquals(metadata.data, [1, 2]);
});

Deno.test("an untyped answer has a value only when it has one data part", async () => {
  const valueOf = async (...parts) => (await (await fakeTool([answering(...parts)])).run()).metadata.data;
  assertEquals(await valueOf({ text: "Here" }, { data: { value: 0 } }), { value: 0 });
  assertEquals(await valueOf({ data: 1 }, { data: 2 }), undefined);
  assertEquals(
    await valueOf({ data: { id: "f" }, metadata: { adk_type: "function_call" } }, { text: "Hi" }),
    undefined,
  );
});

Deno.test("a schema's references still hold inside the tool's own", async () => {
  const schema = {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    $id: "https://seeds.example/order",
    type: "object",
    properties: { count: { $ref: "#/$defs/a%20count" }, next: { $ref: "#" }, spare: { $ref: "#/properties/count" } },
    $defs: { "a count": { type: "integer" } },
  };
  const [tool] = (await load(v1Card(typed({ input: { schema } })))).tools;
  // Without the choice that is there for answers, and takes any object.
  tool.inputSchema.properties.data.anyOf.pop();
  const fits = (data) => new Validator(tool.inputSchema, "2020-12").validate({ data }).valid;
  const values = [{ count: 1, next: { spare: 2 } }, { count: "1" }, { next: { count: "1" } }, { spare: "1" }];
  assertEquals(values.map(fits), [true, false, false, false]);
});

Deno.test("a schema that cannot be used leaves today's tool and a problem, and nothing is fetched", async () => {
  const nested = (depth) => JSON.parse('{"not":'.repeat(depth) + "{}" + "}".repeat(depth));
  const cases = [
    [{ url: "https://seeds.example/order.json#/$defs/order" }, "URLs are not fetched"],
    [{ schema: false }, "not on the card as a JSON Schema"],
    [{ schema: order, dialect: "https://avro.example/1" }, "not on the card as a JSON Schema"],
    [{ schema: { $ref: "https://seeds.example/order.json" } }, '"$ref"'],
    [{ schema: { $ref: "#/$defs/missing" } }, '"$ref"'],
    [{ schema: { $ref: "#/__proto__" } }, '"$ref"'],
    [{ schema: { $ref: "#/%E0%A4" } }, '"$ref"'],
    [{ schema: nested(500) }, "nested more than 32"],
    [{ schema: { description: "x".repeat(20_000) } }, "over 16384"],
  ];
  for (const [input, expected] of cases) {
    const { tools: [tool, chat], problems, requests } = await load(v1Card(typed({ input })));
    assertEquals([tool.inputSchema, tool.outputSchema, requests.length], [chat.inputSchema, price, 1]);
    assert(problems.some((problem) => problem.includes('Skill "price"') && problem.includes(expected)), expected);
  }
});

Deno.test("a typed skill on the extended card is typed", async () => {
  const card = v1Card({ capabilities: { extendedAgentCard: true } });
  const { fetch } = fakeAgent([v1Card(typed())], card);
  const { tools } = await loadAgent({ card: CARD_URL, headers: { "X-Key": "k" } }, { fetch });
  assertEquals(skillInputIn(tools.find(({ name }) => name === "Desk_price").inputSchema), order);
});

Deno.test("a media type matches whatever its case, if it has every declared parameter", () => {
  const given = ['A/B+JSON; V="1"; x=2', "a/b+json", "a/b+json;v=2", "a/c+json;v=1", undefined];
  assertEquals(given.map((type) => matchesMediaType("a/b+json; v=1", type)), [true, false, false, false, false]);
});

Deno.test("a 64-bit bound in a card's schema stays a number, and an id that is named like one keeps its digits", async () => {
  const schema = { properties: { maxId: { maximum: "<big>" } }, examples: [{ maxId: "<big>" }] };
  const card = JSON.stringify(v1Card(typed({ input: { schema } }))).replaceAll('"<big>"', "9223372036854775807");
  const { tools: [tool] } = await loadAgent({ card: CARD_URL }, { fetch: () => Promise.resolve(new Response(card)) });
  assertEquals(skillInputIn(tool.inputSchema), {
    properties: { maxId: { maximum: 2 ** 63 } },
    examples: [{ maxId: "9223372036854775807" }],
  });
});
