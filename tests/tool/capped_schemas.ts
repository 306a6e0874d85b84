// Run by check_test.ts, with a small heap.
import { assert } from "@std/assert";
import * as fc from "fast-check";
import { jsonChecker } from "../../src/tool/schema/check.ts";
import { geminiParameters } from "../../src/tool/schema/gemini.ts";
import { lenientSchema } from "../../src/tool/schema/lenient.ts";
import { mendSchema } from "../../src/tool/schema/mend.ts";
import { tangledSchemas, values } from "./schemas.ts";

await fc.assert(
  fc.asyncProperty(tangledSchemas, values, async (schema, value) => {
    const checked = await jsonChecker(schema, { isForeign: true })(value);
    assert(JSON.stringify(checked).length < 20_000 && !JSON.stringify(checked).includes("cannot be checked"));
    for (const copy of [lenientSchema(schema), mendSchema(schema, { plainNames: true }), geminiParameters(schema)]) {
      assert(JSON.stringify(copy ?? {}).length < JSON.stringify(schema).length * 8 + 50_000);
    }
  }),
  { seed: 22, numRuns: Number(Deno.args[0] ?? 60) },
);
