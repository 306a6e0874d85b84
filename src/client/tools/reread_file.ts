import { CallcardError } from "../../lib/errors.ts";
import { isFile, withRaw } from "../../protocol/file_content.ts";
import type { KeptFile } from "../../tool/files/keeper.ts";
import { digestOf, type FileRecord } from "../../tool/files/records.ts";
import type { ToolContext } from "../../tool/tool.ts";
import { startCall } from "../calls/call_context.ts";
import { REMOTE, type RemoteTool } from "./remote_tool.ts";

/** The history is asked for only if the file is not elsewhere, since it also has every file that was sent. */
const HISTORY_LENGTHS = [0, 1_000_000];

/** Reads a file from the task that made it, as `ctx.caller`. It is found by its content, so no other takes its place. */
export async function rereadFile(
  tools: RemoteTool[],
  { agent, taskId: id = "", digest }: FileRecord,
  ctx: ToolContext,
): Promise<KeptFile | undefined> {
  const client = await tools.map((tool) => tool[REMOTE]).find((remote) => remote && remote.key === agent)?.client();
  if (!client) throw new CallcardError("UNKNOWN_TOOL", "its agent has not loaded");
  const context = startCall(client.config, ctx, ctx.timeout ?? client.timeout);
  const { inAnswers } = context.config;
  return await context.deadline.run(async () => {
    for (const historyLength of HISTORY_LENGTHS) {
      const task = await client.requestTask(context, { op: "getTask", params: { id, historyLength } });
      const parts = [...task.artifacts ?? [], task.status.message, ...task.history ?? []]
        .flatMap((holder) => holder?.parts ?? []);
      const part = parts.filter(isFile).map(withRaw).find((part) => digestOf(part) === digest);
      if (part) return { part, redact: (text: string) => inAnswers.redact(text) };
    }
  }).catch((error) => Promise.reject(context.config.explain(error)));
}
