// A tool's result as a page gets it, and as its chat keeps it: small, with links in place of files.
import { isFile, partOfFile } from "../protocol/file_content.ts";
import { joinText, type Part } from "../protocol/message.ts";
import { cutText, outputForModel } from "../tool/files/for_model.ts";
import type { FileKeeper } from "../tool/files/keeper.ts";
import { type HostedMetadata, withoutAdvice } from "../tool/hosted.ts";
import type { ToolContext, ToolResult } from "../tool/tool.ts";
import type { ChatFile, ChatToolOutput } from "./ai_package.ts";

export async function pageOutput(
  result: ToolResult,
  keeper: FileKeeper,
  ctx: ToolContext,
  keepFiles: (files: Part[]) => Promise<ChatFile[]>,
): Promise<ChatToolOutput> {
  const { state, parts, pieces = [parts ?? []], questionParts = [], data, code }: HostedMetadata = result.metadata ??
    {};
  const files = [...pieces.flat(), ...questionParts].filter(isFile);
  // An agent's `output` also has its files' contents and its question, which a page shows in other ways.
  const hasPieces = state && parts && (!result.isError || code === "PERSON_REQUIRED");
  const text = hasPieces ? pieces.map(joinText).filter(Boolean).join("\n") : withoutAdvice(result);
  const json = JSON.stringify(data) ?? "";
  const { outputChars } = keeper;
  if (text.length > outputChars) files.push(await partOfFile(new File([text], "answer.txt", { type: "text/plain" })));
  if (json.length > outputChars) {
    files.push(await partOfFile(new File([json], "data.json", { type: "application/json" })));
  }
  return {
    text: cutText(text, outputChars),
    isError: result.isError,
    data: json.length > outputChars ? undefined : data,
    files: await keepFiles(files),
    forModel: await outputForModel(result, keeper, ctx),
  };
}
