import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { z } from "zod";
import { createToolkit, defineTool } from "@callcard/a2a";
import { geminiParameters } from "../../src/tool/schema/gemini.ts";

const inputSchema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const echo = (inputSchema) => defineTool({ name: "t", description: "d", inputSchema, run: (args) => args });
const member = (schema) => geminiParameters({ properties: { a: schema } }).properties.a;
const ENCODED = member({});

const KEYWORDS = {
  string: ["enum", "format", "pattern", "minLength", "maxLength"],
  number: ["format", "minimum", "maximum"],
  integer: ["format", "minimum", "maximum"],
  boolean: [],
  array: ["items", "minItems", "maxItems"],
  object: ["properties", "required"],
};

/** The fields of Gemini's `Schema`, and the rules that its API is known to answer 400 for. */
function assertGemini(schema) {
  if (schema.anyOf) {
    assertEquals(Object.keys(schema), ["anyOf"]);
    return schema.anyOf.forEach(assertGemini);
  }
  const allowed = ["type", "description", "nullable", ...KEYWORDS[schema.type]];
  assertEquals(Object.keys(schema).filter((key) => !allowed.includes(key)), []);
  assert((schema.enum ?? []).every((value) => typeof value === "string" && value));
  assert([undefined, "date-time", "int32", "int64", "float", "double"].includes(schema.format));
  if (schema.type === "array") assertGemini(schema.items);
  if (schema.type !== "object") return;
  assert(Object.keys(schema.properties).length > 0);
  assert((schema.required ?? []).every((name) => Object.hasOwn(schema.properties, name)));
  Object.values(schema.properties).forEach(assertGemini);
}

Deno.test("a toolkit gives its tools in each provider's format", async () => {
  const toolkit = await createToolkit({ extraTools: [echo(inputSchema)] });
  const declared = { name: "t", description: "d", parameters: inputSchema };
  assertEquals(toolkit.toOpenAI(), [{ type: "function", function: declared }]);
  assertEquals(toolkit.toAnthropic(), [{ name: "t", description: "d", input_schema: inputSchema }]);
  assertEquals(toolkit.toGemini(), [{ functionDeclarations: [declared] }]);
  toolkit.toOpenAI()[0].function.parameters.required.push("changed");
  assertEquals(toolkit.get("t").inputSchema.required, ["city"]);
});

Deno.test("a tool without arguments has the empty form that each provider wants", async () => {
  const toolkit = await createToolkit();
  assertEquals(toolkit.toGemini(), []);
  toolkit.register({ ...echo(), inputSchema: {} });
  assertEquals(toolkit.toOpenAI()[0].function.parameters, { type: "object", properties: {} });
  assertEquals(toolkit.toGemini(), [{ functionDeclarations: [{ name: "t", description: "d" }] }]);
});

Deno.test("Gemini gets as much of a schema's meaning as it can take", () => {
  assertEquals(member({ type: ["string", "null"], format: "uri", default: "x" }), { type: "string", nullable: true });
  assertEquals(member({ const: "a" }), { type: "string", enum: ["a"] });
  assertEquals(member({ type: "integer", enum: [1, 2], description: "Size." }), {
    type: "integer",
    description: "Size. One of [1,2]",
  });
  assertEquals(member({ oneOf: [{ type: "number", minimum: 1 }, { type: "boolean" }] }), {
    anyOf: [{ type: "number", minimum: 1 }, { type: "boolean" }],
  });
  assertEquals(member({ type: "array" }), { type: "array", items: ENCODED });
  assertEquals(member({ allOf: [inputSchema, { required: ["gone"] }] }), inputSchema);
  const keywordsAsNames = { type: "object", properties: { $ref: { type: "string" }, const: { type: "string" } } };
  assertEquals(geminiParameters(keywordsAsNames), keywordsAsNames);
});

Deno.test("references are written out for Gemini, up to where they recur", () => {
  const node = { type: "object", properties: { next: { $ref: "#/$defs/node" } } };
  const parameters = geminiParameters({ $defs: { node }, properties: { a: node.properties.next, b: { $ref: "#" } } });
  assertEquals(parameters.properties, { a: { type: "object", properties: { next: ENCODED } }, b: ENCODED });
});

Deno.test("a schema whose references multiply stays small", () => {
  const level = (depth) => ({
    properties: Object.fromEntries([..."abcdefgh"].map((key) => [key, { $ref: `#/$defs/${depth + 1}` }])),
  });
  const $defs = Object.fromEntries(Array.from({ length: 30 }, (_, depth) => [depth, level(depth)]));
  assert(JSON.stringify(geminiParameters({ $defs, ...level(0) })).length < 500_000);
});

Deno.test("a union at the top becomes one object for Gemini", () => {
  const union = z.union([z.object({ op: z.literal("get") }), z.object({ op: z.literal("set"), to: z.boolean() })]);
  assertEquals(geminiParameters(echo(union).inputSchema), {
    type: "object",
    properties: {
      op: { anyOf: [{ type: "string", enum: ["get"] }, { type: "string", enum: ["set"] }] },
      to: { type: "boolean" },
    },
    required: ["op"],
    description: 'Give at least the keys of one of these: (op="get") or (op="set", to).',
  });
});

Deno.test("a free-form value that Gemini wrote as JSON reaches the tool as the value", async () => {
  const toolkit = await createToolkit({ extraTools: [echo(z.object({ tags: z.record(z.string(), z.number()) }))] });
  const [key] = toolkit.toGemini()[0].functionDeclarations[0].parameters.properties.tags.required;
  assertEquals((await toolkit.execute("t", { tags: { [key]: '{"a":1}' } })).output, '{"tags":{"a":1}}');
});

Deno.test("any schema at all becomes one that Gemini accepts", async () => {
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), { arbitrary: tie("schema"), weight: 4 });
    const type = fc.constantFrom(...Object.keys(KEYWORDS), "null", "toString");
    const list = fc.array(inner, { maxLength: 2 });
    return {
      schema: fc.record({
        type: fc.oneof(type, fc.array(type, { maxLength: 3 })),
        properties: fc.dictionary(fc.constantFrom("a", "b", "__proto__"), inner, { maxKeys: 2 }),
        required: fc.subarray(["a", "b", "c"]),
        items: inner,
        anyOf: list,
        allOf: list,
        enum: fc.subarray(["", "a", 1, null, {}]),
        format: fc.constantFrom("uri", "date-time"),
        description: fc.constantFrom("d", 1),
        $ref: fc.constantFrom("#", "#/properties/a", "#/none/none", "https://schemas.example"),
        additionalProperties: fc.boolean(),
      }, { requiredKeys: [] }),
    };
  });
  const property = fc.property(schema, (root) => {
    const parameters = geminiParameters(root);
    if (!parameters) return;
    assertEquals(parameters.type, "object");
    assertGemini(parameters);
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
});

Deno.test("a json_encoded key that the tool's schema has is left alone, and other values get another", async () => {
  const own = { type: "object", properties: { json_encoded: { type: "string" } } };
  const value = { json_encoded: "[1]" };
  const received = async (inputSchema, args) => {
    const toolkit = await createToolkit({ extraTools: [echo(inputSchema)] });
    return JSON.parse((await toolkit.execute("t", args)).output);
  };
  assertEquals(await received(own, value), value);
  assertEquals(geminiParameters(own), own);

  const places = [
    [own, value],
    [{ $ref: "#/$defs/own" }, value],
    [{ allOf: [own] }, value],
    [{ anyOf: [{ type: "null" }, own] }, value],
    [{ required: ["json_encoded"] }, value],
    [{ items: own }, [value, value]],
    [{ prefixItems: [{ type: "number" }, own] }, [1, value]],
    [{ additionalProperties: own }, { k: value }],
    [{ patternProperties: { "^k": own } }, { k: value }],
  ];
  for (const [schema, a] of places) {
    const inputSchema = { $defs: { own }, properties: { a: schema, free: {} } };
    const [key] = geminiParameters(inputSchema).properties.free.required;
    assertEquals(await received(inputSchema, { a, free: { [key]: "[1]" } }), { a, free: [1] });
  }
});
