import type { JsonObject } from "../lib/json.ts";
import type { ToolContext } from "../tool/tool.ts";
import { type PauseAnswer, type PauseQuestion, pausingTools, type ToolSet } from "./pausing_tools.ts";

/** What is needed of LangChain. */
export interface LangChain<Made> {
  /** From `langchain`. */
  tool(run: never, fields: never): Made;
  /** From `@langchain/langgraph`. */
  task<Result>(name: string, run: () => Result): () => Promise<Result>;
  /** From `@langchain/langgraph`. */
  interrupt(question: PauseQuestion): PauseAnswer | undefined;
}

interface CallConfig {
  signal?: AbortSignal;
  toolCall?: { id?: string };
  configurable?: { thread_id?: unknown };
}

/**
 * The `tools` of `createAgent` or a `ToolNode`. A question for a person is an `interrupt`. Every call gets `ctx`.
 *
 * @example
 * ```ts ignore
 * createAgent({ model, checkpointer, tools: toLangChain(toolkit, { tool, task, interrupt }) });
 * ```
 */
export function toLangChain<Made>(toolkit: ToolSet, langChain: LangChain<Made>, ctx?: ToolContext): Made[] {
  const { tool, task, interrupt } = langChain;
  return pausingTools(toolkit, ctx).map(({ name, description, parameters, start, answer }) => {
    /** On each resume this runs again from the top. A task that has finished gives its stored result, and sends nothing. */
    async function converse(args: JsonObject, signal?: AbortSignal): Promise<string> {
      let step = await task("callcard_call", () => start(args, signal))();
      while (step.question) {
        const { question } = step;
        const given = interrupt(question);
        step = await task("callcard_answer", () => answer(question, given, signal))();
      }
      return step.output;
    }

    async function run(args: JsonObject, { signal, toolCall, configurable }: CallConfig): Promise<string> {
      // With no thread, nothing could resume the run.
      if (configurable?.thread_id === undefined) return (await start(args, signal)).output;
      // Tasks and interrupts are known by their order, so each of a node's parallel calls counts in a task of its own.
      return await task(`${name}_${toolCall?.id}`, () => converse(args, signal))();
    }

    return tool(run as never, { name, description, schema: parameters, verboseParsingErrors: true } as never);
  });
}
