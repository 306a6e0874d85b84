// Schemas and values for the checker's tests and its benchmark.
import * as fc from "fast-check";

const list = (length, item) => Array.from({ length }, (_, index) => item(index));
const operator = (op) => ({
  type: "object",
  properties: { args: { type: "array", items: { $ref: "#" } }, op: { const: op } },
});
const filters = { anyOf: [operator("and"), operator("or")] };
const nested = (depth, last) => list(depth, String).reduce((inner) => ({ args: [inner], op: "or" }), { op: last });

/** Schemas on which a plain validator's time grows faster than the value, and a value of any size for each. */
export const COSTLY = {
  "recursive union": { schema: filters, valueOf: (size) => nested(size, "or"), isValid: true },
  "recursive union's faults": { schema: filters, valueOf: (size) => nested(size, "xor"), isValid: false },
  "unique items": {
    schema: { uniqueItems: true },
    valueOf: (size) => list(size * 50, (index) => ({ id: 10_000 + index })),
    isValid: true,
  },
  "backtracking pattern": {
    schema: { pattern: "^(?=.*a)(\\w+ ?)*$" },
    valueOf: (size) => `${"a".repeat(size * 100)}!`,
    isValid: false,
  },
  "URL format": { schema: { format: "url" }, valueOf: (size) => `http://${"a".repeat(size * 100)} !`, isValid: false },
  "references that multiply": {
    schema: {
      items: { $ref: "#/$defs/0" },
      $defs: { ...list(12, (index) => ({ allOf: list(4, () => ({ $ref: `#/$defs/${index + 1}` })) })), 12: {} },
    },
    valueOf: (size) => list(size, (index) => [index]),
    isValid: true,
  },
};

const key = fc.constantFrom("a", "b", "c");
const small = fc.nat(2);
const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const byKey = (item) => fc.dictionary(key, item, { noNullPrototype: true });

export const { values } = fc.letrec((tie) => ({
  values: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 0, 1, 1.5, 0.07, -3, 1e21, "", "a", "ab", "😀"),
    few(tie("values")),
    byKey(tie("values")),
  ),
}));

const plain = fc.oneof(
  fc.boolean(),
  fc.record({ type: fc.constantFrom("string", "integer", "object", "array", ["number", "null"]) }),
  fc.record({ enum: few(values, 1) }),
  fc.record({ required: key.map((name) => [name]), minItems: small, minLength: small }),
  fc.record({ maxItems: small, maxLength: small, minProperties: small, maxProperties: small }, { requiredKeys: [] }),
  fc.dictionary(fc.constantFrom("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), small),
  fc.record({ multipleOf: fc.constantFrom(0.01, 0.5, 3) }),
  fc.constantFrom({ uniqueItems: true }, { pattern: "^a" }, { dependentRequired: { a: ["b"] } }, { const: [] }),
);

/** `inner` is for the value's members, and `same` for the value itself. */
function withKeywords(same, inner) {
  const keywords = Object.entries({
    ...Object.fromEntries(["anyOf", "oneOf", "allOf"].map((name) => [name, few(same, 1)])),
    ...{ not: same, if: same, then: same, else: same, dependentSchemas: byKey(same) },
    ...{ properties: byKey(inner), patternProperties: byKey(inner), additionalProperties: inner, propertyNames: inner },
    ...{ items: inner, prefixItems: few(inner, 1), contains: inner, minContains: small, maxContains: small },
    ...{ unevaluatedProperties: inner, unevaluatedItems: inner },
  }).map(([name, value]) => fc.tuple(fc.constant(name), value));
  return fc.array(fc.oneof(...keywords), { minLength: 1, maxLength: 4 }).map(Object.fromEntries);
}

function schemaOf(depth) {
  const same = depth > 0 ? fc.oneof(plain, schemaOf(depth - 1)) : plain;
  return withKeywords(same, fc.oneof(same, fc.constant({ $ref: "#" })));
}

/** Schemas that recur only inside the value. */
export const schemas = schemaOf(2);

/** Schemas whose definitions refer to each other many times over, and in circles. */
export const tangledSchemas = (() => {
  const reference = fc.nat(11).map((index) => ({ $ref: `#/$defs/${index}` }));
  const wide = fc.tuple(
    fc.constantFrom("anyOf", "oneOf", "allOf"),
    fc.array(reference, { minLength: 10, maxLength: 30 }),
  )
    .map(([keyword, members]) => ({ [keyword]: members }));
  const definition = fc.oneof(wide, withKeywords(reference, reference), fc.record({ properties: byKey(wide) }), plain);
  return fc.tuple(wide, fc.array(definition, { minLength: 12, maxLength: 12 }))
    .map(([top, definitions]) => ({ ...top, $defs: { ...definitions } }));
})();
