import { CallcardError } from "../../lib/errors.ts";
import { isFile, withRaw } from "../../protocol/file_content.ts";
import type { KeptFile } from "../../tool/files/keeper.ts";
import { digestOf, type FileRecord } from "../../tool/files/records.ts";
import type { ToolContext } from "../../tool/tool.ts";
import { withWholeFiles } from "../answer/pieces.ts";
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
  return await client.run(ctx, async (context) => {
    for (const historyLength of HISTORY_LENGTHS) {
      const { artifacts = [], status, history = [] } = await client.getTask(context, id, historyLength);
      const parts = [...artifacts, status.message, ...history].flatMap((holder) => holder?.parts ?? []);
      const whole = artifacts.flatMap(({ parts }) => withWholeFiles(parts));
      const part = [...new Set([...parts, ...whole])].filter(isFile).map(withRaw).find((part) =>
        digestOf(part) === digest
      );
      if (part) return { part, redact: (text: string) => context.config.inAnswers.redact(text) };
    }
  });
}
