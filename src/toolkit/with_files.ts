// Gives each of a toolkit's tools its conversation's files, and keeps the files that it returns.
import { limitsOf, type RemoteLimits } from "../client/options.ts";
import { rereadFile } from "../client/tools/reread_file.ts";
import { ConfigError } from "../lib/errors.ts";
import { type JsonObject, listOf } from "../lib/json.ts";
import { isFile, withRaw } from "../protocol/file_content.ts";
import { type FileKeeper, fileKeeper, Shelf } from "../tool/files/keeper.ts";
import { showFile } from "../tool/show_file.ts";
import type { HostedContext } from "../tool/hosted.ts";
import { afterSaving, saverOf } from "../tool/saving.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";

export function toolkitKeeper(limits: RemoteLimits | undefined, tools: () => Promise<Tool[]> | Tool[]): FileKeeper {
  const { outputChars, fileCacheBytes } = limitsOf(limits);
  if (!(outputChars >= 1 && fileCacheBytes >= 0)) {
    const message = '"limits.outputChars" must be a number above 0, and "limits.fileCacheBytes" one from 0 up';
    throw new ConfigError("INVALID_OPTION", message);
  }
  const keeper = fileKeeper({ outputChars: Math.floor(outputChars), fileCacheBytes });
  return { ...keeper, reread: async (record, ctx) => rereadFile(await tools(), record, ctx) };
}

/**
 * A tool of your own may put files in `metadata.parts` and say nothing of them, and a cached result names its files as
 * another conversation knew them. So a line is added for each file that the result does not name as this one does.
 */
function withFilenames(result: ToolResult, shelf: Shelf, { source }: Pick<Tool, "source">): ToolResult {
  const { parts, attachments = parts, filenames = [] } = result.metadata ?? {};
  const files = source === "custom" && !shelf.added.size ? listOf(attachments).map(Object).filter(isFile) : [];
  const lines = files.filter((part) => !filenames.includes(shelf.add(withRaw(part)))).map((part) =>
    showFile(part, shelf)
  );
  if (!shelf.added.size) return result;
  const output = [result.output, ...lines].filter(Boolean).join("\n");
  return { ...result, output, metadata: { ...result.metadata, filenames: [...shelf.added] } };
}

/** Runs a tool itself, once the middleware has passed the call on. */
export async function runWithFiles(
  tool: Pick<Tool, "source" | "execute">,
  args: JsonObject,
  ctx: HostedContext | undefined,
  keeper: FileKeeper,
): Promise<ToolResult> {
  if (!ctx || !(ctx.conversation ?? ctx.fileScope ?? ctx.files)) return await tool.execute(args, ctx);
  const save = saverOf(ctx);
  const shelf = new Shelf(keeper, ctx);
  await shelf.addUploads(ctx.files ?? ctx.attachments ?? []);
  const hosted: HostedContext = { ...ctx, shelf };
  return await afterSaving(save, withFilenames(await tool.execute(args, hosted), shelf, tool));
}
