import { quote } from "../../lib/quote.ts";
import type { ToolSpec } from "../../tool/tool_spec.ts";
import { schemaBreaks } from "./schema_breaks.ts";

/** What a skill with no schema takes as `data`. */
const UNTYPED = { type: "object" };

/** The promises of an MCP tool on which a caller may have decided to run it unasked, or twice. */
function promisesOf({ annotations: { readOnlyHint, destructiveHint, idempotentHint } = {} }: ToolSpec): string[] {
  return Object.entries({
    "read-only": readOnlyHint,
    "non-destructive": readOnlyHint || destructiveHint === false,
    idempotent: readOnlyHint || idempotentHint,
  }).flatMap(([promise, isMade]) => isMade ? promise : []);
}

/** Why a call that was written for the locked tool may go wrong with the live one, if there is a live one. */
export function breaksOf(locked: ToolSpec, live: ToolSpec | undefined): string[] {
  if (!live) return [`${quote(locked.id ?? locked.name)} is no longer offered`];
  const sides = (["input", "output"] as const).flatMap((side) => {
    const [before, after] = [locked[side], live[side]];
    if (before) return after ? schemaBreaks(side, before, after) : `the ${side} no longer has a schema`;
    return after && side === "input" ? schemaBreaks(side, UNTYPED, { ...after, additionalProperties: true }) : [];
  });
  const withdrawn = promisesOf(locked).find((promise) => !promisesOf(live).includes(promise));
  return withdrawn ? [...sides, `it no longer says that it is ${withdrawn}`] : sides;
}
