// A tool's `outputSchema` is a promise to the code that reads `metadata.data`, whoever gives the answer.
import type { ErrorCode } from "../lib/error_codes.ts";
import { type JsonObject, tryParse } from "../lib/json.ts";
import { type ArgumentChecker, jsonChecker } from "./schema/check.ts";
import type { Tool, ToolResult } from "./tool.ts";

/** Made at a tool's first answer, since most tools of a large toolkit are never called. */
const checkers = new WeakMap<JsonObject, ArgumentChecker>();

/** A locked tool's answer is held to its live schema, which fits the lock's but may allow more fields. */
export const LIVE_OUTPUT: unique symbol = Symbol("live output");

export interface CheckedTool extends Tool {
  [LIVE_OUTPUT]?(): JsonObject | undefined;
}

/** The result, or an error if it is a finished answer that does not fit the tool's `outputSchema`. */
export async function withCheckedOutput(tool: CheckedTool, result: ToolResult): Promise<ToolResult> {
  const outputSchema = tool.outputSchema && (tool[LIVE_OUTPUT]?.() ?? tool.outputSchema);
  if (!outputSchema || result.isError || result.metadata?.next) return result;
  const check = checkers.get(outputSchema) ?? jsonChecker(outputSchema, { isForeign: true });
  checkers.set(outputSchema, check);
  // Some agents and servers give their data only as JSON text.
  const { data = tryParse(result.output), ...metadata } = result.metadata ?? {};
  const checked = data === undefined ? { issues: ["it has no data"] } : await check(data);
  if ("value" in checked) return { ...result, metadata: { ...metadata, data } };
  // The work is done and may have had effects, so the answer is kept, but not where code would trust its type.
  const output =
    `Tool "${tool.name}" ran, but its answer does not fit its output schema: ${checked.issues.join("; ")}\n` +
    `Its answer was:\n${result.output}`;
  return { output, isError: true, metadata: { ...metadata, code: "OUTPUT_MISMATCH" satisfies ErrorCode } };
}
