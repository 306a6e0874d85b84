import { Validator } from "@cfworker/json-schema";
import { assert, assertEquals, assertMatch, assertRejects, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { z } from "zod";
import { ConfigError, createHandler, createToolkit, defineTool } from "@callcard/a2a";
import { jsonChecker } from "../../src/tool/schema/check.ts";
import { problemsOf } from "../../src/tool/schema/evaluate.ts";
import { matcherOf } from "../../src/tool/schema/pattern.ts";
import { ruleOf } from "../../src/tool/schema/rules.ts";
import { COSTLY, schemas, values } from "./schemas.ts";

const fits = async (schema, value, options) => "value" in await jsonChecker(schema, options)(value);
const issuesOf = async (schema, value) => (await jsonChecker(schema)(value)).issues;

Deno.test("ten times the value takes ten times the steps, whether it fits or not", () => {
  for (const [name, { schema, valueOf, isValid }] of Object.entries(COSTLY)) {
    const [small, large] = [10, 100].map((size) => problemsOf(ruleOf(schema, false), valueOf(size), 20, 1e7));
    assertEquals([name, small.problems.length === 0, large.problems.length === 0], [name, isValid, isValid]);
    assert(large.steps <= small.steps * 12, `${name}: ${small.steps} steps, and then ${large.steps}`);
  }
});

Deno.test("a check that would take too long or go too deep is refused with its limit", async () => {
  const wide = { items: { allOf: Array(1000).fill({ type: "integer" }) } };
  assertMatch((await issuesOf(wide, Array(1000).fill(1)))[0], /cannot be checked: it takes more than \d+ steps/);
  const deep = JSON.parse("[".repeat(1000) + "]".repeat(1000));
  assertMatch((await issuesOf({ items: { $ref: "#" } }, deep))[0], /more than 800 schemas deep/);
});

Deno.test("a report is short however much is wrong, and starts with the deepest cause in a union", async () => {
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`${index}`.padEnd(2000, "k"), 1]));
  const issues = await issuesOf({ additionalProperties: { type: "string" } }, many);
  assertEquals(issues.length, 20);
  assert(issues.join().length < 6000);
  const filter = { op: "and", args: [{ op: "or", args: [{ op: "and", args: 5 }] }] };
  assertMatch((await issuesOf(COSTLY["recursive union"].schema, filter))[0], /^args\.0\.args\.0\.args: .*"array"/);
  const tool = defineTool({ name: "t", description: "d", inputSchema: z.object({ a: z.array(z.string()) }), run() {} });
  assertEquals((await tool.execute({ a: Array(500).fill(1) })).output.split("; ").length, 20);
});

Deno.test("generated schemas and values get the same verdict as from the library's own walk", async () => {
  await fc.assert(
    fc.asyncProperty(schemas, fc.array(values, { minLength: 6, maxLength: 6 }), async (schema, some) => {
      const [ours, theirs] = [jsonChecker(schema), new Validator(JSON.parse(JSON.stringify(schema)), "2020-12", false)];
      for (const value of some) assertEquals("value" in await ours(value), theirs.validate(value).valid);
    }),
    { seed: 22, numRuns: 400 },
  );
});

Deno.test("generated schemas whose references multiply are checked and passed on within a heap of 64 MB", async () => {
  const script = new URL("capped_schemas.ts", import.meta.url).href;
  const flags = ["--no-check", "--config", "tests/peers.json", "--v8-flags=--max-old-space-size=64"];
  const { success, stderr } = await new Deno.Command(Deno.execPath(), { args: ["run", "-A", ...flags, script] })
    .output();
  assert(success, new TextDecoder().decode(stderr));
});

Deno.test("references are followed by pointer, anchor and id, and a circle of them ends", async () => {
  const $defs = { a: { $anchor: "count", type: "integer" }, "b c": { $id: "name.json", type: "string" } };
  const cases = [["#count", 1], ["name.json", "a"], ["#/$defs/b%20c", "a"], ["https://shop.example/name.json", "a"]];
  for (const [$ref, value] of cases) {
    const schema = { $id: "https://shop.example/order.json", items: { $ref }, $defs };
    assertEquals([await fits(schema, [value]), await fits(schema, [null])], [true, false]);
  }
  const circle = { allOf: [{ $ref: "#" }, { type: "string" }] };
  assertEquals([await fits(circle, "a"), await fits(circle, 1)], [true, false]);
});

Deno.test("a pattern matches what RegExp matches", () => {
  const atom = fc.constantFrom("a", "b", ".", "[ab]", "[^a]", "\\w", "\\s", "\\p{L}", "[\\]\\-]");
  const count = fc.constantFrom("", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "*?");
  const joined = (...pieces) => fc.tuple(...pieces).map((texts) => texts.join(""));
  const { pattern } = fc.letrec((tie) => ({
    pattern: fc.array(tie("piece"), { maxLength: 3 }).map((pieces) => pieces.join("")),
    piece: fc.oneof(
      { maxDepth: 2 },
      joined(atom, count),
      fc.constantFrom("^", "$", "\\b", "|"),
      joined(tie("pattern").map((inner) => `(${inner})`), count),
      joined(fc.constantFrom("(?=", "(?!", "(?<=", "(?<!"), tie("pattern"), fc.constant(")")),
    ),
  }));
  const texts = fc.array(fc.string({ unit: fc.constantFrom(..."ab -\né"), maxLength: 5 }), { minLength: 8 });
  fc.assert(
    fc.property(pattern, texts, (pattern, texts) => {
      const matches = matcherOf(pattern);
      for (const text of texts) assertEquals(matches(text, () => {}), new RegExp(pattern, "u").test(text));
    }),
    { seed: 22, numRuns: 500 },
  );
});

Deno.test("a pattern in Python's, Go's or Java's spelling works", async () => {
  const cases = [
    ["^(?P<year>\\d{4})\\-\\d{,2}$", "2027-1", "2027-123"],
    ["^(?i)ab$", "AB", "ABC"],
    ["\\A[\\w-.]+\\Z", "a-b.c", "a b"],
    ["^[[:alpha:]]\\pL\\x{e9}\\z", "aßé", "1ßé"],
    ["^{a}\\_$", "{a}_", "a_"],
    ["^(?=.*😀)(?<!a).$", "😀", "a"],
  ];
  for (const [pattern, good, bad] of cases) {
    assertEquals([pattern, await fits({ pattern }, good), await fits({ pattern }, bad)], [pattern, true, false]);
  }
});

Deno.test("any other pattern is refused when its tool or skill is defined", async () => {
  for (
    const pattern of [
      "a++",
      "(?>a)",
      "(?x)a b",
      "(a)\\1",
      "\\Qa\\E",
      "[a-z&&[^b]]",
      "[]a]",
      "a\\",
      "\\p{Alnum}",
      "(a",
      "(a{999}){999}",
    ]
  ) {
    const schema = { type: "object", patternProperties: { [pattern]: {} } };
    const define = () => defineTool({ name: "t", description: "d", inputSchema: schema, run() {} });
    assertThrows(define, ConfigError, `the pattern ${JSON.stringify(pattern)} cannot be used`);
  }
  for (const [member, why] of [[{ pattern: "a++" }, "cannot be used"], [{ $ref: "#/$defs/gone" }, "leads nowhere"]]) {
    const skills = [{ name: "s", description: "d", input: { properties: { member } }, run() {} }];
    await assertRejects(async () => createHandler(await createToolkit({ skills })), ConfigError, why);
  }
});

Deno.test("a format is checked on a text of any length", async () => {
  const long = "a".repeat(100_000);
  const cases = [
    ["url", "https://shop.example/a", `http://${long} !`],
    ["uri", `data:text/plain;base64,${long}`, `data:${long} !`],
    ["email", "ann@shop.example", `ann@${long}`],
  ];
  for (const [format, good, bad] of cases) {
    assertEquals([await fits({ format }, good), await fits({ format }, bad)], [true, false]);
  }
});

Deno.test("someone else's schema is not held against a value where its author may mean something else", async () => {
  const verdicts = (schema, ...some) => Promise.all(some.map((value) => fits(schema, value, { isForeign: true })));
  assertEquals(await verdicts({ pattern: "^\\w+$" }, "Köln", "a b"), [true, false]);
  assertEquals(await verdicts({ type: "string", format: "date-time" }, "2027-01-01T10:00", 1), [true, false]);
  assertEquals(await verdicts({ type: "string", nullable: true }, null, 1), [true, false]);
  const codes = ["a++", "b++"].map((pattern) => ({ type: "string", pattern }));
  assertEquals(await verdicts({ oneOf: codes, not: codes[1] }, "a", 1), [true, false]);
});

Deno.test("a number that JavaScript would round is refused as too large, and not as a string", async () => {
  const check = jsonChecker({ type: "integer" });
  assertMatch((await check("12345678901234567891")).issues[0], /^12345678901234567891 is too large to be exact/);
  assertMatch((await check("12")).issues[0], /type "string" is invalid/);
});
