// Gives each of a toolkit's tools its conversation's files, and keeps the files that it returns.
import { limitsOf, type RemoteLimits } from "../client/options.ts";
import { rereadFile } from "../client/tools/reread_file.ts";
import { ConfigError } from "../lib/errors.ts";
import { type JsonObject, listOf } from "../lib/json.ts";
import { isFile } from "../protocol/file_content.ts";
import type { Part } from "../protocol/message.ts";
import { failureOf } from "../tool/failure.ts";
import { type FileKeeper, fileKeeper, Shelf } from "../tool/files/keeper.ts";
import { showFile } from "../tool/show_file.ts";
import type { HostedContext } from "../tool/hosted.ts";
import { afterSaving, saverOf } from "../tool/saving.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";
import type { RunTool } from "./middleware.ts";

export function toolkitKeeper(limits: RemoteLimits | undefined, tools: () => Promise<Tool[]> | Tool[]): FileKeeper {
  const { outputChars, fileCacheBytes } = limitsOf(limits);
  if (!(outputChars >= 1 && fileCacheBytes >= 0)) {
    const message = '"limits.outputChars" must be a number above 0, and "limits.fileCacheBytes" one from 0 up';
    throw new ConfigError("INVALID_OPTION", message);
  }
  const keeper = fileKeeper({ outputChars: Math.floor(outputChars), fileCacheBytes });
  return { ...keeper, reread: async (record, ctx) => rereadFile(await tools(), record, ctx) };
}

/** A tool of your own may put files in `metadata.parts` and say nothing of them, so their lines are added here. */
function withFilenames(result: ToolResult, shelf: Shelf, { source }: Tool): ToolResult {
  // One that has names already ran another tool of a toolkit.
  const isSilent = source === "custom" && !shelf.added.size && !result.metadata?.filenames;
  const files = isSilent ? listOf(result.metadata?.parts).filter((part): part is Part => isFile(Object(part))) : [];
  const output = [result.output, ...files.map((part) => showFile(part, shelf))].filter(Boolean).join("\n");
  return shelf.added.size
    ? { ...result, output, metadata: { ...result.metadata, filenames: [...shelf.added] } }
    : result;
}

async function runWithFiles(tool: Tool, args: JsonObject, ctx: HostedContext, keeper: FileKeeper): Promise<ToolResult> {
  const save = saverOf(ctx);
  const shelf = new Shelf(keeper, ctx);
  const uploads = ctx.files ?? ctx.attachments;
  if (uploads) await shelf.addUploads(uploads);
  const hosted: HostedContext = { ...ctx, shelf };
  return await afterSaving(save, withFilenames(await tool.execute(args, hosted), shelf, tool));
}

/** Runs a tool itself, once the middleware has passed the call on. */
export function toolRunner(keeper: FileKeeper): RunTool {
  return (tool, args, ctx?: HostedContext) => {
    const hasFiles = ctx && (ctx.conversation ?? ctx.fileScope ?? ctx.files);
    return hasFiles ? runWithFiles(tool, args, ctx, keeper).catch(failureOf) : tool.execute(args, ctx);
  };
}
