import { Validator } from "@cfworker/json-schema";
import { assert, assertEquals, assertFalse, assertStringIncludes } from "@std/assert";
import * as fc from "fast-check";
import { z } from "zod";
import { createToolkit, defineTool } from "@callcard/a2a";
import { mendSchema } from "../../src/tool/schema/mend.ts";
import { claudeRules, claudeSchemaFault, openaiRules, openaiSchemaFault } from "../model/rules.ts";
import { fails, scripted } from "../model/runs.ts";

const text = { type: "string" };
const anything = { description: "Any value" };
const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const mended = (schema) => mendSchema(schema, { plainNames: true });
const member = (schema) => mended(object({ a: schema })).schema.properties.a;
const allows = (schema, value) => new Validator(structuredClone(schema), "2020-12").validate(value).valid;
const echo = (inputSchema, name = "t") => defineTool({ name, description: "d", inputSchema, run: (args) => args });

const attachment = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("url"), name: z.string(), url: z.string() }),
  z.object({ kind: z.literal("text"), name: z.string(), text: z.string() }),
]);

Deno.test("a union at the top offers every branch's keys, and the tool still checks the whole schema", async () => {
  const toolkit = await createToolkit({ extraTools: [echo(attachment)] });
  assertEquals(toolkit.toOpenAIResponses()[0].parameters, {
    type: "object",
    properties: {
      kind: { anyOf: [{ ...text, const: "url" }, { ...text, const: "text" }] },
      name: text,
      url: text,
      text,
    },
    required: ["kind", "name"],
    description: 'Give at least the keys of one of these: (kind="url", name, url) or (kind="text", name, text).',
  });
  assert((await toolkit.execute("t", { kind: "url", name: "a", text: "b" })).isError);
  assertEquals(toolkit.status(), []);
});

Deno.test("bare arrays under the rarer keywords, repeated names and an empty list of types are mended", () => {
  const [bare, whole] = [{ type: "array" }, { type: "array", items: anything }];
  for (const keyword of ["unevaluatedProperties", "unevaluatedItems", "additionalItems", "contentSchema"]) {
    assertEquals(member({ [keyword]: bare }), { [keyword]: whole });
  }
  assertEquals(member({ dependencies: { a: bare, b: ["a"] } }), { dependencies: { a: whole, b: ["a"] } });
  assertEquals(member({ required: ["a", "a"], type: [] }), { required: ["a"] });
});

Deno.test("no provider refuses a request over a union, a bare array or an odd name", async () => {
  const schemas = [attachment, { allOf: [object({ list: { type: "array" } })] }, object({ "page[size]": text })];
  const toolkit = await createToolkit({ extraTools: schemas.map((schema, index) => echo(schema, `t${index}`)) });
  for (
    const [style, rules] of [["openai", openaiRules()], ["responses", openaiRules()], ["anthropic", claudeRules()]]
  ) {
    const { client } = scripted([{ calls: [{ name: "t2", args: { "page[size]": "5" } }] }, "ok"], { style, rules });
    assertEquals((await client.run("Go", { toolkit })).messages[2].content, '{"page[size]":"5"}');
  }
  assertEquals(toolkit.toOpenAI()[2].function.parameters, schemas[2]);
  assertStringIncludes(toolkit.toAnthropic()[2].input_schema.description, '"required":["page[size]"]');
  for (const { inputSchema: { jsonSchema } } of Object.values(toolkit.toAiSdk())) {
    assertFalse(openaiSchemaFault(jsonSchema) ?? claudeSchemaFault(jsonSchema));
  }
  const originals = toolkit.tools().map(({ inputSchema }) =>
    openaiSchemaFault(inputSchema) ?? claudeSchemaFault(inputSchema)
  );
  assert(originals.every(Boolean));
});

Deno.test("older spellings are mended, and values that only look like schemas are not touched", () => {
  assertEquals(member({ type: ["array", "null"] }), { type: ["array", "null"], items: anything });
  assertEquals(member({ type: "array", items: [text], additionalItems: false }), {
    type: "array",
    prefixItems: [text],
    items: anything,
    maxItems: 1,
  });
  assertEquals(member({ minimum: 0, exclusiveMinimum: true }), { minimum: 0, exclusiveMinimum: 0 });
  const lookalike = { default: { type: "array" }, properties: { type: text, required: text, items: text } };
  assertEquals(member(lookalike), lookalike);
  assertEquals(member({ default: null, description: null }), { default: null });
});

Deno.test("a reference still leads to its schema after the top is folded", () => {
  const { schema, faults } = mended({
    $ref: "#/$defs/Call%5BT%5D",
    $defs: { "Call[T]": object({ next: { $ref: "#" } }, []) },
    anyOf: [object({ from: { type: "integer" } }), object({ to: { $ref: "#/anyOf/0/properties/from" } })],
  });
  assertEquals([faults, allows(schema, { next: { to: 1 } }), allows(schema, { next: { to: "1" } })], [[], true, false]);
});

Deno.test("a mended schema passes both providers' rules, and allows every use of the keys that the original declares", async () => {
  const key = fc.constantFrom("a", "b", "c d");
  const { root } = fc.letrec((tie) => ({
    object: fc.record({
      properties: fc.dictionary(key, tie("member"), { maxKeys: 2 }),
      required: fc.uniqueArray(key, { maxLength: 1 }),
    }, { requiredKeys: [] }),
    root: fc.oneof(
      { maxDepth: 2 },
      tie("object"),
      fc.tuple(
        tie("object"),
        fc.constantFrom("anyOf", "oneOf", "allOf"),
        fc.array(tie("root"), { minLength: 1, maxLength: 3 }),
      ).map(([own, keyword, branches]) => ({ ...own, [keyword]: branches })),
    ),
    member: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(text, { type: "array" }, { const: 1 }, { $ref: "#/$defs/n" }),
      tie("object"),
    ),
  }));
  const values = fc.array(fc.dictionary(key, fc.constantFrom("x", 1, 2, [1], {}), { maxKeys: 2 }), { minLength: 10 });
  let allowed = 0;
  const property = fc.property(root, values, (generated, values) => {
    const original = JSON.parse(JSON.stringify({ ...generated, $defs: { n: { type: "number" } } }));
    const { schema } = mended(original);
    assertFalse(openaiSchemaFault(schema) ?? claudeSchemaFault(schema));
    for (const value of values.filter((value) => allows({ ...original, unevaluatedProperties: false }, value))) {
      allowed++;
      assert(allows(schema, value), JSON.stringify({ value, schema }));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
  assert(allowed > 300);
});

Deno.test("what cannot be kept is a problem of the tool's entry, with the fix", async () => {
  let deep = text;
  for (let depth = 0; depth < 5000; depth++) deep = { type: "array", items: deep };
  const cases = [
    [object({ "page[size]": text }), 'Anthropic refuses the name "page[size]"'],
    [object({ a: { type: "int" } }), '"type" in it is not valid'],
    [object({ a: { required: true } }), '"required" in it is not valid'],
    [object({ a: "string" }), "not a schema"],
    [object({ a: { $ref: "#/$defs/gone" } }), "leads nowhere"],
    [object({ deep }), "nested more than 64 deep"],
    [object({ a: { default: deep } }), '"default" in it is not valid'],
    [{ type: "array" }, "does not describe an object"],
  ];
  const tools = cases.map(([inputSchema], index) => ({
    name: `s_t${index}`,
    inputSchema,
    source: "mcp",
    execute() {},
  }));
  const toolkit = await createToolkit({
    mcpConfig: { mcpServers: { s: { command: "unused" } } },
    mcp: () => ({ tools, close() {} }),
    extraTools: [echo(cases[0][0], "own")],
    onProblem() {},
  });
  const [server, own] = toolkit.status();
  for (const [index, [, fault]] of cases.entries()) {
    for (const part of [`"s_t${index}"`, fault, '"excludeTools"']) assertStringIncludes(server.problems[index], part);
  }
  assertEquals([own.source, own.problems.length], ["toolkit", 1]);
  assertEquals(
    (await scripted(["ok"], { style: "anthropic", rules: claudeRules() }).client.run("Go", { toolkit })).text,
    "ok",
  );
});

Deno.test("the status warns of too many tools just when OpenAI would refuse them", async () => {
  const toolkit = await createToolkit({ extraTools: Array.from({ length: 128 }, (_, n) => echo(undefined, `t${n}`)) });
  const { client } = scripted(["ok"], { style: "responses", rules: openaiRules() });
  assertEquals([toolkit.status(), (await client.run("Go", { toolkit })).text], [[], "ok"]);
  toolkit.register(echo());
  assertStringIncludes(toolkit.status()[0].problems[0], "There are 129 tools");
  await fails(client.run("Go", { toolkit }), "MODEL_BAD_REQUEST", "128");
});

Deno.test("patterns and wild bounds reach a provider only in words, and the tool still checks them", async () => {
  const name = { ...text, pattern: "\\p{Lu}", minLength: 2, description: "Who" };
  assertEquals(member(name), { ...text, minLength: 2, description: "Who\nIt must match the pattern \\p{Lu}" });
  assert((await echo(object({ name })).execute({ name: "ann" })).isError);
  const wild = [{ minLength: 5, maxLength: 1 }, { minimum: -1e30 }, { maxItems: 5000 }, {
    patternProperties: { a: text },
  }];
  for (const schema of wild) {
    const [keyword] = Object.keys(schema);
    assertFalse(keyword in member(schema));
    assertStringIncludes(member(schema).description, keyword);
  }
});

Deno.test("llama.cpp gets no true or false as a schema, and references only to plainly named definitions", () => {
  const members = { any: true, none: false, next: { $ref: "#" }, odd: { $ref: "#/$defs/a%20b" } };
  const { schema } = mended({ ...object(members, []), $defs: { "a b": text } });
  assertFalse(/:(true|false)|"\$ref":"(?!#\/\$defs\/\w+")/.test(JSON.stringify(schema)));
  const calls = [{ any: 1, next: { next: { odd: "a" } } }, { none: 1 }, { next: { next: { odd: 1 } } }];
  assertEquals(calls.map((call) => allows(schema, call)), [true, false, false]);
});

Deno.test("unions at the top that refer to unions are folded without multiplying", () => {
  const eight = (item) => Array.from({ length: 8 }, (_, index) => item(index));
  const $defs = Object.fromEntries(
    eight((level) =>
      eight((place) => [`${level}_${place}`, {
        properties: { a: { title: `${level}_${place}` } },
        ...level < 7 && { anyOf: eight((next) => ({ $ref: `#/$defs/${level + 1}_${next}` })) },
      }])
    ).flat(),
  );
  const schema = { $ref: "#/$defs/0_0", $defs };
  assert(JSON.stringify(mended(schema)).length < JSON.stringify(schema).length * 8);
});
