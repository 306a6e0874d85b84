import { specTypeSchemas } from "@modelcontextprotocol/server";
import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { z } from "zod";
import { answerIn, formFor } from "../../src/mcp/serving/form.ts";

const filled = (schema, content) => answerIn({ action: "accept", content }, formFor(schema).layout)?.args;

Deno.test("each property of a schema becomes the field that fits it, and any other value is typed as JSON", () => {
  const schema = z.toJSONSchema(z.object({
    approved: z.boolean().describe("Go ahead?"),
    size: z.enum(["S", "M"]),
    count: z.int().min(1).max(9),
    note: z.string().regex(/^(a+)+$/).max(20).nullable().optional(),
    tags: z.array(z.enum(["x", "y"])),
    ids: z.array(z.number()).optional(),
  }));
  assertEquals(formFor(schema).requestedSchema, {
    type: "object",
    properties: {
      approved: { type: "boolean", description: "Go ahead?" },
      size: { type: "string", enum: ["S", "M"] },
      count: { type: "integer", minimum: 1, maximum: 9 },
      note: { type: "string", maxLength: 20 },
      tags: { type: "array", items: { type: "string", enum: ["x", "y"] } },
      ids: { type: "string", description: 'JSON that matches {"type":"array","items":{"type":"number"}}' },
    },
    required: ["approved", "size", "count", "tags"],
  });
  assertEquals(filled(schema, { approved: false, note: "12", ids: "[1, 2]" }), {
    data: { approved: false, note: "12", ids: [1, 2] },
  });
  assertEquals(filled(schema, { ids: " " }), { data: {} });
});

Deno.test("an answer that is not an object has one field, and keeps its type", () => {
  assertEquals(filled({ type: "boolean" }, { answer: false }), { data: "false" });
  assertEquals(filled({ type: "string" }, { answer: "12" }), { data: '"12"' });
  assertEquals(filled({ type: "object" }, { answer: '{ "a": 1 }' }), { data: '{"a":1}' });
  assertEquals(filled(undefined, { answer: "12" }), { task: "12" });
  assertEquals([filled(undefined, { answer: "" }), filled({ type: "boolean" }, {})], [undefined, undefined]);
});

Deno.test("any schema gives a form that the official package accepts", () => {
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom("email", ["a", "b"], ["string", "null"]));
  const { schema } = fc.letrec((tie) => ({
    schema: fc.record({
      type: fc.constantFrom("string", "integer", "boolean", "array", "object", ["number", "null"], 7),
      ...Object.fromEntries(["title", "default", "format", "enum", "minimum", "required"].map((key) => [key, junk])),
      items: tie("inner"),
      anyOf: fc.array(tie("inner"), { maxLength: 2 }),
      properties: fc.dictionary(fc.constantFrom("a", "b"), tie("inner")),
    }, { requiredKeys: [] }),
    inner: fc.oneof({ maxDepth: 2 }, junk, tie("schema")),
  }));
  const holds = fc.property(schema, (given) => {
    const form = { message: "?", requestedSchema: formFor(given).requestedSchema };
    assertEquals(specTypeSchemas.ElicitRequestFormParams["~standard"].validate(form).issues, undefined);
  });
  fc.assert(holds, { seed: 14, numRuns: 300 });
});

Deno.test("a form follows a schema's references, as Pydantic writes them", () => {
  const size = { $ref: "#/$defs/Size" };
  const $defs = {
    Size: { type: "string", enum: ["s", "m"] },
    Order: { properties: { size: { anyOf: [size, { type: "null" }] }, spares: { type: "array", items: size } } },
  };
  assertEquals(formFor({ $ref: "#/$defs/Order", $defs }).requestedSchema.properties, {
    size: $defs.Size,
    spares: { type: "array", items: $defs.Size },
  });
});

Deno.test("a form has a field for each property, however many there are", () => {
  const properties = Object.fromEntries(Array.from({ length: 80 }, (_, index) => [`p${index}`, { type: "string" }]));
  assertEquals(formFor({ properties }).requestedSchema.properties, properties);
});
