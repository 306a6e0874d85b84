import type { ToolResult } from "../../tool/tool.ts";

/** Every sentence names an argument's value through this, so that `withTaskAlias` can replace it. */
function argument(name: "replyTo" | "waitFor", id: string): string {
  return `${name}: ${id}`;
}
/** A result that tells its reader to continue with `alias` in place of the task's id. Any other is returned as it is. */
export function withTaskAlias(result: ToolResult, alias: string): ToolResult {
  const { next, taskId, advice } = result.metadata ?? {};
  if (!next || !taskId || !advice) return result;
  const rename = (text: string): string =>
    text.replaceAll(argument("replyTo", taskId), () => argument("replyTo", alias))
      .replaceAll(argument("waitFor", taskId), () => argument("waitFor", alias));
  const aliased = next.replyTo ? { replyTo: alias } : { waitFor: alias };
  const metadata = { ...result.metadata, taskId: alias, next: aliased, advice: rename(advice) };
  return { ...result, output: rename(result.output), metadata };
}
