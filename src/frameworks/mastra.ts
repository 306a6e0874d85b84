import type { JsonObject } from "../lib/json.ts";
import { schemaOf } from "../tool/ai_sdk.ts";
import type { ToolContext } from "../tool/tool.ts";
import { type PauseAnswer, type PauseQuestion, pausingTools, type ToolSet } from "./pausing_tools.ts";

/** A tool as a Mastra agent takes it. */
export interface MastraTool {
  /** Its name. */
  id: string;
  /** What it does. */
  description: string;
  /** Runs it, or resumes it with an answer. */
  execute(args: JsonObject, options: object): Promise<string | void>;
}

interface MastraCall {
  abortSignal?: AbortSignal;
  suspend(question: PauseQuestion): Promise<void>;
  suspendPayload?: PauseQuestion;
  resumeData?: PauseAnswer;
}

const FROM_MODEL = 'Error: "resumeData" is not an argument, and only a person may answer, so nothing was sent';

/**
 * The `tools` of a Mastra agent. A question for a person suspends its run. Every call gets `ctx`.
 *
 * @example
 * ```ts ignore
 * new Agent({ id, name, instructions, model, tools: toMastra(toolkit) });
 * ```
 */
export function toMastra(toolkit: ToolSet, ctx?: ToolContext): Record<string, MastraTool> {
  const tools = pausingTools(toolkit, ctx).map(({ name, description, parameters, start, answer }) => ({
    id: name,
    description,
    inputSchema: schemaOf(parameters),
    // Tells Mastra that the tool may suspend.
    suspendSchema: schemaOf({ type: "object" }),
    // Otherwise Mastra closes every object in the schema, and a model cannot fill a free-form `data`.
    strict: false,
    async execute(args: JsonObject, { abortSignal, suspend, suspendPayload, resumeData }: MastraCall) {
      // Mastra takes `resumeData` from the model's arguments too, and would later prefer that to the person's.
      if (!suspendPayload && resumeData != null) return FROM_MODEL;
      const step = await (suspendPayload ? answer(suspendPayload, resumeData, abortSignal) : start(args, abortSignal));
      return step.question ? await suspend(step.question) : step.output;
    },
  }));
  return Object.fromEntries(tools.map((tool) => [tool.id, tool]));
}
