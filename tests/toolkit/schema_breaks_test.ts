import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Validator } from "@cfworker/json-schema";
import { schemaBreaks } from "../../src/toolkit/lock/schema_breaks.ts";
import { INTEGER, object } from "./releases.ts";

const TEXT = { type: "string" };
const list = (items, more) => ({ type: "array", items, ...more });
const tree = (value) => ({ $ref: "#/$defs/N", $defs: { N: object({ value, next: list({ $ref: "#/$defs/N" }) }) } });
const kind = (name, more) => object({ kind: { const: name }, ...more });

Deno.test("a wider input and a narrower output fit, and the reverse of each breaks", () => {
  const narrowAndWide = [
    [INTEGER, { type: "number" }],
    [TEXT, { type: ["string", "null"] }],
    [TEXT, { anyOf: [TEXT, { type: "null" }] }],
    [TEXT, {}],
    [{ enum: ["a"] }, { enum: ["a", "b"] }],
    [{ enum: ["a", "b"] }, TEXT],
    [{ ...TEXT, maxLength: 5 }, { ...TEXT, maxLength: 9 }],
    [{ ...TEXT, pattern: "^a" }, TEXT],
    [{ ...INTEGER, exclusiveMinimum: 0 }, { ...INTEGER, minimum: 0 }],
    [list(INTEGER), list({ type: "number" })],
    [list(TEXT, { minItems: 1 }), list(TEXT)],
    [{ type: "array", prefixItems: [TEXT] }, { type: "array" }],
    [object({ a: TEXT }), object({ a: TEXT }, [])],
    [{ type: "object", additionalProperties: INTEGER }, { type: "object", additionalProperties: { type: "number" } }],
    [{ oneOf: [kind("a"), kind("b")] }, { oneOf: [kind("c"), kind("b"), kind("a")] }],
    [{ allOf: [object({ a: TEXT }), object({ b: INTEGER })] }, object({ a: TEXT, b: { type: "number" } })],
    [tree(INTEGER), tree({ type: "number" })],
  ];
  for (const [narrow, wide] of narrowAndWide) {
    const counts = [["input", narrow, wide], ["output", wide, narrow], ["input", wide, narrow], [
      "output",
      narrow,
      wide,
    ]]
      .map((comparison) => Math.sign(schemaBreaks(...comparison).length));
    assertEquals(counts, [0, 0, 1, 1], JSON.stringify([narrow, wide]));
  }
});

Deno.test("another way to say the same, a new note and a new optional field are harmless", () => {
  const pairs = [
    [object({ a: TEXT }), { ...object({ a: { ...TEXT, description: "A", default: "x" } }), title: "T", $id: "urn:t" }],
    [object({ a: TEXT, b: TEXT }), object({ b: TEXT, a: TEXT })],
    [object({ a: TEXT }), { ...object({ a: { $ref: "#/definitions/A" } }), definitions: { A: TEXT } }],
    [{ enum: ["a", "b"] }, { oneOf: [{ const: "b" }, { const: "a" }] }],
    [{ type: ["string", "null"] }, { anyOf: [{ type: "null" }, TEXT] }],
    [{ ...object({ a: TEXT }), additionalProperties: false }, object({ a: TEXT, b: TEXT }, ["a"])],
    [object({ a: TEXT }), { ...object({ a: TEXT, b: TEXT }, ["a"]), additionalProperties: false }],
    [{ type: "object" }, object({ b: TEXT }, [])],
  ];
  for (const [locked, live] of pairs) {
    for (const side of ["input", "output"]) assertEquals(schemaBreaks(side, locked, live), [], JSON.stringify(live));
  }
});

Deno.test("a break names its field, even one that is named like a keyword", () => {
  const items = (name) => object({ lines: list(object({ [name]: TEXT }, [])) });
  assertEquals(schemaBreaks("output", items("description"), items("title")), [
    `the output's "lines[].description" is gone`,
  ]);
  assertEquals(schemaBreaks("input", object({ a: TEXT }), object({ a: TEXT, constructor: TEXT })), [
    `the input's "constructor" is now required`,
  ]);
});

Deno.test("schemas that would take too long to compare count as changed", () => {
  const doubling = (leaf) => {
    const $defs = { 0: leaf };
    for (let n = 1; n < 60; n++) {
      $defs[n] = object({ a: { $ref: `#/$defs/${n - 1}` }, b: { $ref: `#/$defs/${n - 1}` } });
    }
    return { $ref: "#/$defs/59", $defs };
  };
  assertEquals(schemaBreaks("input", doubling(TEXT), doubling(TEXT)), []);
  assertStringIncludes(schemaBreaks("input", doubling(TEXT), doubling(INTEGER)).join(), "too intricate");
});

Deno.test("when two random schemas are said to fit, a validator finds no value that shows otherwise", () => {
  let seed = 23;
  const pick = (choices) => choices[(seed = seed * 48271 % 0x7fffffff) % choices.length];
  const leaves = [{}, TEXT, INTEGER, { type: "number", minimum: 1 }, { maximum: 1 }, { enum: ["a", 1] }, { const: 2 }];
  const schema = (depth) =>
    !depth ? pick([...leaves, { type: ["string", "null"], minLength: 1 }, { not: TEXT }]) : pick([
      () => schema(0),
      () => list(schema(depth - 1), pick([{}, { maxItems: 1 }])),
      () => object({ a: schema(depth - 1) }, pick([[], ["a"]])),
      () => ({ [pick(["anyOf", "allOf"])]: [schema(depth - 1), schema(depth - 1)] }),
    ])();
  const scalars = [null, true, "", "a", 0, 1, 2, 1.5];
  const nest = (inner) => [...scalars, [], {}, ...inner.flatMap((value) => [[value], [value, 1], { a: value }])];
  const values = nest(nest(scalars));
  const valid = (schema) => {
    const validator = new Validator(structuredClone(schema), "2020-12");
    return values.filter((value) => validator.validate(value).valid);
  };
  let fitting = 0;
  for (let round = 0; round < 1500; round++) {
    const [narrow, wide] = [schema(2), schema(2)];
    if (schemaBreaks("output", wide, narrow).length > 0) continue;
    fitting++;
    const allowed = new Set(valid(wide));
    assertEquals(valid(narrow).filter((value) => !allowed.has(value)), [], JSON.stringify([narrow, wide]));
  }
  assert(fitting > 50);
});
