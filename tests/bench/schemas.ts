// Checking a value against a schema, at a usual size and at ten times it.
import { jsonChecker } from "../../src/tool/schema/check.ts";
import { COSTLY } from "../tool/schemas.ts";
import { check, ratioRow, timed } from "./measure.ts";

const WORK = 1000;
const ROUNDS = 9;

export async function schemas() {
  const rows = [];
  for (const [name, { schema, valueOf, isValid }] of Object.entries(COSTLY)) {
    const checker = jsonChecker(schema);
    const figures = [[], []];
    // The first round warms up.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, size] of [100, 10].entries()) {
        // Both sizes get about the same time, and so the same share of garbage collection.
        const [value, checks] = [valueOf(size), WORK / size];
        const ms = await timed(async () => {
          for (let count = 0; count < checks; count++) check(name, "value" in await checker(value), isValid);
        });
        if (round > 0) figures[index].push(ms / checks);
      }
    }
    rows.push(ratioRow(`Schema check, ${name}, ten times the value / usual`, figures, "ms", { atMost: 12 }));
  }
  return rows;
}
