import type { JsonObject } from "../lib/json.ts";
import { toAiSdk, toAiSdkWithProgress } from "../tool/ai_sdk.ts";
import { failure, failureOf } from "../tool/failure.ts";
import { type FileKeeper, KEEPER } from "../tool/files/keeper.ts";
import { toAnthropic, toGemini, toOpenAI, toOpenAIResponses } from "../tool/formats.ts";
import { decodeArguments } from "../tool/schema/gemini.ts";
import type { Tool, ToolContext } from "../tool/tool.ts";
import type { Toolkit } from "./toolkit.ts";

type ToolMethod = "execute" | "toOpenAI" | "toOpenAIResponses" | "toAnthropic" | "toGemini" | "toAiSdk";

/** The methods of a toolkit that follow from which tools it lists, and which it finds by name. */
export function toolMethods(
  tools: Toolkit["tools"],
  get: Toolkit["get"],
  keeper: FileKeeper,
): Pick<Toolkit, ToolMethod> & { [KEEPER]: FileKeeper } {
  const forAiSdk = (ctx?: ToolContext, options?: { progress?: boolean }): unknown =>
    options?.progress ? toAiSdkWithProgress(tools(), keeper, ctx) : toAiSdk(tools(), keeper, ctx);
  return {
    [KEEPER]: keeper,
    async execute(name, args = {}, ctx) {
      const tool = get(name);
      if (!tool) return failure("UNKNOWN_TOOL", `Unknown tool: ${name}`);
      try {
        return await tool.execute(decodeArguments(args, tool.inputSchema) as JsonObject, ctx);
      } catch (error) {
        return failureOf(error);
      }
    },
    toOpenAI: () => toOpenAI(tools()),
    toOpenAIResponses: () => toOpenAIResponses(tools()),
    toAnthropic: () => toAnthropic(tools()),
    toGemini: () => toGemini(tools()),
    toAiSdk: forAiSdk as Toolkit["toAiSdk"],
  };
}

/** A toolkit replaces a tool that has changed, so this tells whether its list has. */
export function areSameTools(before: Tool[], now: Tool[]): boolean {
  return before.length === now.length && before.every((tool, index) => tool === now[index]);
}
