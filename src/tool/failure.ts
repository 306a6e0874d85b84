import { CallcardError, messageOf } from "../lib/errors.ts";
import type { ToolResult } from "./tool.ts";

export function failure(code: string, output: string): ToolResult {
  return { output, isError: true, metadata: { code } };
}

/** The result of a tool that threw. */
export function failureOf(thrown: unknown): ToolResult {
  return failure(thrown instanceof CallcardError ? thrown.code : "TOOL_FAILED", messageOf(thrown));
}
