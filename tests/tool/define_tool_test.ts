import { assert, assertEquals, assertFalse, assertMatch, assertThrows } from "@std/assert";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";
import { ConfigError, defineTool } from "@callcard/a2a";

const tool = (rest) => defineTool({ name: "t", description: "d", run: (args) => args, ...rest });
const json = Object.freeze({
  type: "object",
  properties: { city: { type: "string" }, days: { type: "array", items: { type: "integer" } } },
  required: ["city"],
  additionalProperties: false,
});

Deno.test("what run returns or throws becomes the result", async () => {
  const result = (run) => tool({ run }).execute({});
  assertEquals(await result(() => "text"), { output: "text", isError: false });
  assertEquals(await result(() => Promise.resolve({ output: "x" })), { output: '{"output":"x"}', isError: false });
  assertEquals(await result(() => {}), { output: "", isError: false });
  assertEquals(await result(() => ({ output: "no", isError: true })), { output: "no", isError: true });
  const failed = { output: "boom", isError: true, metadata: { code: "TOOL_FAILED" } };
  assertEquals(await result(() => Promise.reject(new Error("boom"))), failed);
});

Deno.test("arguments that fail a JSON Schema never reach run, and the model is told which", async () => {
  let runs = 0;
  const weather = tool({ inputSchema: json, run: () => ++runs });
  const output = async (args) => (await weather.execute(args)).output;
  assertMatch(await output({}), /^Invalid arguments for tool "t": .*required property "city"$/);
  assertMatch(await output({ city: "a", days: [1, "x"] }), /^[^;]*: days\.1: .*Expected "integer"$/);
  assertMatch(await output({ city: "a", größe: 1 }), /"t": größe: Not allowed$/);
  assertEquals((await weather.execute(null)).metadata, { code: "INVALID_ARGUMENTS" });
  assertEquals(await output({ city: "a", days: undefined }), "1");
  assertEquals([weather.inputSchema, weather.source], [json, "custom"]);
});

Deno.test("Zod and Valibot schemas are shown as the same JSON Schema, and run gets what they parse", async () => {
  const schemas = [
    z.object({ city: z.string().min(2).describe("Where"), unit: z.enum(["c", "f"]).default("c") }),
    toStandardJsonSchema(v.object({
      city: v.pipe(v.string(), v.minLength(2), v.description("Where")),
      unit: v.optional(v.picklist(["c", "f"]), "c"),
    })),
  ];
  for (const inputSchema of schemas) {
    const weather = tool({ inputSchema });
    assertEquals(weather.inputSchema, {
      type: "object",
      properties: {
        city: { type: "string", minLength: 2, description: "Where" },
        unit: { type: "string", enum: ["c", "f"], default: "c" },
      },
      required: ["city"],
    });
    assertEquals((await weather.execute({ city: "Oslo" })).output, '{"city":"Oslo","unit":"c"}');
    assertMatch((await weather.execute({ city: "x", unit: "k" })).output, /"t": city: .+; unit: /);
  }
});

Deno.test("a bare Valibot schema is refused with the name of its wrapper, unless jsonSchema is beside it", async () => {
  const inputSchema = v.object({ city: v.string() });
  assertThrows(() => tool({ inputSchema }), ConfigError, 'toStandardJsonSchema from "@valibot/to-json-schema"');
  assertEquals((await tool({ inputSchema, jsonSchema: json }).execute({})).metadata.code, "INVALID_ARGUMENTS");
});

Deno.test("a schema that cannot describe itself needs jsonSchema beside it", async () => {
  const inputSchema = mini.object({ city: mini.string() });
  for (const schema of [inputSchema, v.object({ when: v.date() }), z.object({ when: z.date() })]) {
    assertThrows(() => tool({ inputSchema: schema }), ConfigError, 'pass "jsonSchema"');
  }
  const weather = tool({ inputSchema, jsonSchema: mini.toJSONSchema(inputSchema) });
  assertEquals(weather.inputSchema.properties, { city: { type: "string" } });
  assert((await weather.execute({})).isError);
});

Deno.test("a definition that a provider would refuse is an error at once", () => {
  assertThrows(() => tool({ name: "get weather" }), ConfigError, '"get weather": a name is');
  assertThrows(() => tool({ run: undefined }), ConfigError, '"run"');
  assertThrows(() => tool({ inputSchema: z.string() }), ConfigError, "must describe an object");
  assertThrows(() => tool({ inputSchema: { city: z.string() } }), ConfigError, "z.object()");
});

Deno.test("an abort or a timeout ends the call and aborts run's signal", { sanitizeOps: true }, async () => {
  let signal;
  const stuck = tool({ run: (_args, ctx) => new Promise(() => signal = ctx.signal) });
  assertEquals((await stuck.execute({}, { signal: AbortSignal.abort() })).metadata.code, "ABORTED");
  assertFalse(signal);
  assertEquals((await stuck.execute({}, { timeout: 1 })).output, 'Tool "t" timed out after 1ms');
  assert(signal.aborted);
  const controller = new AbortController();
  const call = stuck.execute({}, { signal: controller.signal, timeout: 60_000 });
  controller.abort();
  assertEquals((await call).metadata.code, "ABORTED");
});
