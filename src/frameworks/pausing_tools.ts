// A call as a series of steps with a person's answer between each two. A framework stores the steps, which are JSON.
import type { JsonObject } from "../lib/json.ts";
import { outputForModel, withReader } from "../tool/files/for_model.ts";
import { keeperOf } from "../tool/files/keeper.ts";
import { parametersOf } from "../tool/formats.ts";
import { answerPause, calledName, type PausedResult, pauseOf } from "../tool/pause.ts";
import type { PersonAnswer, PersonQuestion } from "../tool/pause.ts";
import type { ToolContext } from "../tool/tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";

/** What a paused run asks of a person. */
export interface PauseQuestion extends PersonQuestion {
  /** Made here, and not shown to the model. */
  id: string;
}

/** What resumes the run. */
export interface PauseAnswer extends PersonAnswer {
  /** The question's `id`. Without it, a framework may give the answer to a parallel or a later question. */
  id: string;
}

/** With a `question` the call is paused, and otherwise `output` is for the model. */
export interface CallStep {
  output: string;
  question?: PauseQuestion;
}

export interface PausingTool {
  name: string;
  description: string;
  parameters: JsonObject;
  start(args: JsonObject, signal?: AbortSignal): Promise<CallStep>;
  answer(question: PauseQuestion, answer: PauseAnswer | undefined, signal?: AbortSignal): Promise<CallStep>;
}

export type ToolSet = Pick<Toolkit, "tools" | "get">;

const NO_ID = 'An answer needs the "id" of its question';

export function pausingTools(toolkit: ToolSet, given: ToolContext = {}): PausingTool[] {
  const keeper = keeperOf(toolkit);

  async function step(
    signal: AbortSignal | undefined,
    run: (ctx: ToolContext) => Promise<PausedResult>,
  ): Promise<CallStep> {
    const ctx = { ...given, signal: AbortSignal.any([signal, given.signal].filter((signal) => !!signal)) };
    const { result, question } = await run(ctx);
    // A failure is not thrown, since LangChain ends the run for one if the agent has any tool middleware.
    const output = (result.isError ? "Error: " : "") + await outputForModel(result, keeper, ctx);
    return { output, question: question && { ...question, id: crypto.randomUUID() } };
  }

  return withReader(toolkit.tools(), keeper).map((tool) => ({
    name: tool.name,
    description: tool.description,
    parameters: parametersOf(tool),
    start: (args, signal) =>
      step(signal, async (ctx) => pauseOf(calledName(tool, args), await tool.execute(args, ctx))),
    async answer(question, answer, signal) {
      if (answer?.id === question.id) return await step(signal, (ctx) => answerPause(toolkit, question, answer, ctx));
      // Another id is no mistake: LangGraph offers one answer to each of the calls that are paused.
      return { output: "", question: answer?.id ? question : { ...question, problem: NO_ID } };
    },
  }));
}
