import { Validator } from "@cfworker/json-schema";
import { assert, assertEquals, assertFalse } from "@std/assert";
import { z } from "zod";
import { createHandler, createToolkit, defineSkill } from "@callcard/a2a";
import { claudeSchemaFault, openaiSchemaFault } from "../model/rules.ts";

/** Leaves out the last choice for `data`, which is there for answers and takes any object. */
function allows(schema, value) {
  const copy = structuredClone(schema);
  copy.properties.data.anyOf.pop();
  return new Validator(copy, "2020-12").validate(value).valid;
}

async function typedToolkit(input) {
  const skills = [
    defineSkill({ name: "ship", description: "Ships", input, run: (task) => JSON.stringify(task.input) }),
  ];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Post" } });
  return await createToolkit({
    agents: ["https://post.example"],
    fetch: (url, init) => handler(new Request(url, init)),
  });
}

const address = z.object({ city: z.string() }).meta({ id: "Address" });
const box = z.object({
  kg: z.number(),
  get inside() {
    return z.array(box).optional();
  },
});
const order = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("letter"), to: address }),
  z.object({ kind: z.literal("parcel"), to: address, box, size: z.tuple([z.number(), z.number()]) }),
]);
const parcel = { kind: "parcel", to: { city: "Oslo" }, box: { kg: 2, inside: [{ kg: 1 }] }, size: [1, 2] };

Deno.test("a typed skill's unions and references keep their meaning for OpenAI, Anthropic and the AI SDK", async () => {
  const cases = [
    [order, parcel, [{ to: { city: 5 } }, { box: { kg: 2, inside: [{}] } }, { kind: "pigeon" }, { size: ["1", 2] }]],
    [box, parcel.box, [{ inside: [{ kg: "1" }] }]],
  ];
  for (const [input, good, changes] of cases) {
    const toolkit = await typedToolkit(input);
    const schemas = [
      toolkit.toOpenAI()[0].function.parameters,
      toolkit.toOpenAIResponses()[0].parameters,
      toolkit.toAnthropic()[0].input_schema,
      toolkit.toAiSdk().Post_ship.inputSchema.jsonSchema,
    ];
    for (const schema of schemas) {
      assertFalse(openaiSchemaFault(schema) ?? claudeSchemaFault(schema));
      assertEquals(allows(schema, { data: good }), true);
      for (const change of changes) {
        assertFalse(allows(schema, { data: { ...good, ...change } }), JSON.stringify(change));
      }
    }
    assertEquals(toolkit.status()[0].problems, []);
  }
});

Deno.test("Gemini gets a typed skill's references written out, and what it sends reaches the skill whole", async () => {
  const toolkit = await typedToolkit(order);
  const { parameters } = toolkit.toGemini()[0].functionDeclarations[0];
  assertFalse(/\$ref|\$defs|oneOf/.test(JSON.stringify(parameters)));
  const data = { ...parcel, box: { kg: 2, inside: [{ json_encoded: '{"kg":1}' }] } };
  assertEquals([allows(parameters, { data }), allows(parameters, { data: { ...data, to: { city: 5 } } })], [
    true,
    false,
  ]);
  assertEquals(JSON.parse((await toolkit.execute("Post_ship", { data })).output), parcel);
});

Deno.test("no provider's format makes a card's schema many times its size", async () => {
  const list = (length, item) => Array.from({ length }, (_, index) => item(index));
  const holding = (count, member) => ({
    type: "object",
    properties: Object.fromEntries(list(count, (index) => [`p${index}`, member])),
  });
  const chain = (length, link, last) => ({
    $ref: "#/$defs/0",
    $defs: { ...list(length, (index) => link({ $ref: `#/$defs/${index + 1}` })), [length]: last },
  });
  for (
    const input of [
      chain(30, (next) => holding(2, next), { type: "string" }),
      chain(3, (next) => holding(10, next), { enum: list(1200, String) }),
      chain(3, (next) => holding(10, next), { type: "string", description: "x".repeat(8000) }),
      holding(1, { description: "x".repeat(8000), anyOf: list(400, () => ({ type: "string" })) }),
      holding(1, { ...holding(200, { type: "string" }), type: list(300, () => "object") }),
      list(11, String).reduce((inner) => ({ properties: { "odd name": inner } }), holding(200, { type: "string" })),
    ]
  ) {
    const toolkit = await typedToolkit(input);
    for (const tools of [toolkit.toOpenAI(), toolkit.toAnthropic(), toolkit.toGemini()]) {
      const { length } = JSON.stringify(tools);
      assert(length < JSON.stringify(input).length * 8 + 40_000, `${length} characters`);
    }
  }
});

Deno.test("a skill whose input requires nothing takes empty data beside the text", async () => {
  const toolkit = await typedToolkit(z.object({ kg: z.number().default(1) }));
  assertEquals((await toolkit.execute("Post_ship", { task: "As usual", data: {} })).output, '{"kg":1}');
});
