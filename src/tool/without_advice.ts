import type { HostedMetadata } from "./hosted.ts";
import type { ToolResult } from "./tool.ts";

/** A result's output without the advice, which is meant for a model. */
export function withoutAdvice({ output, metadata }: ToolResult): string {
  const { advice = "" }: HostedMetadata = metadata ?? {};
  return output.replace(advice, "");
}
