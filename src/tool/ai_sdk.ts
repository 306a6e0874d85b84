import { CallcardError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { Queue } from "../lib/queue.ts";
import type { TaskState } from "../protocol/task.ts";
import { failureOf } from "./failure.ts";
import { parametersOf } from "./formats.ts";
import { liveText } from "./live_text.ts";
import type { StandardSchema } from "./schema/standard.ts";
import type { Tool, ToolContext, ToolEvent, ToolResult } from "./tool.ts";

/** A tool as the `ai` package takes it. */
export interface AiSdkTool {
  /** What it does. */
  description: string;
  /** Carries the JSON Schema. It lets any arguments through, since the tool checks its own. */
  inputSchema: StandardSchema<JsonObject>;
  /** Resolves to the tool's output. Rejects if that is an error, which `ai` passes to the model as one. */
  execute(args: JsonObject, options?: { abortSignal?: AbortSignal }): Promise<string>;
}

/** How far a running tool has come. Each one replaces the last in the UI, so it holds all that is known. */
export interface AiSdkProgress {
  /** Distinguishes it from the `ToolResult` that comes last. */
  running: true;
  /** The remote task, by which a page that is reloaded can come back to it. */
  taskId?: string;
  /** The remote task's state. */
  state?: TaskState;
  /** What the agent last said that it is doing. */
  status?: string;
  /** The answer so far, or its last 2,000 characters. */
  text: string;
}

/** A tool for the `ai` package that reports its progress. */
export interface AiSdkProgressTool extends Omit<AiSdkTool, "execute"> {
  /** Yields progress, and last the whole result, failed or not. */
  execute(args: JsonObject, options?: { abortSignal?: AbortSignal }): AsyncIterable<AiSdkProgress | ToolResult>;
  /** What the model is shown of the last thing that was yielded. */
  toModelOutput(
    options: { output: AiSdkProgress | ToolResult | string },
  ): { type: "text" | "error-text"; value: string };
}

/** Every update is sent to the UI whole, so without a limit a long answer would cost the square of its length. */
const MAX_PROGRESS_TEXT = 2000;

function schemaOf(tool: Tool): StandardSchema<JsonObject> {
  const describe = (): JsonObject => parametersOf(tool);
  const standard: StandardSchema<JsonObject>["~standard"] = {
    version: 1,
    vendor: "callcard",
    validate: (value) => ({ value: value as JsonObject }),
    jsonSchema: { input: describe, output: describe },
  };
  // `ai` adds `additionalProperties: false` to every object of a Standard Schema, which would leave a model unable to
  // fill a free-form argument. It does not change a schema that looks like one from its own `jsonSchema()`.
  const native = { [Symbol.for("vercel.ai.schema")]: true, jsonSchema: describe(), validate: undefined };
  return { ...native, "~standard": standard };
}

function withSignal(ctx: ToolContext, abortSignal?: AbortSignal): ToolContext {
  const signal = abortSignal && ctx.signal ? AbortSignal.any([abortSignal, ctx.signal]) : abortSignal ?? ctx.signal;
  return { ...ctx, signal };
}

export function toAiSdk(tools: Tool[], ctx: ToolContext = {}): Record<string, AiSdkTool> {
  return Object.fromEntries(tools.map((tool): [string, AiSdkTool] => [tool.name, {
    description: tool.description,
    inputSchema: schemaOf(tool),
    async execute(args, { abortSignal } = {}) {
      const { output, isError, metadata } = await tool.execute(args, withSignal(ctx, abortSignal));
      if (isError) throw new CallcardError(metadata?.code ?? "TOOL_FAILED", output);
      return output;
    },
  }]));
}

function advance(progress: AiSdkProgress, event: ToolEvent): AiSdkProgress {
  if (event.type === "status") {
    return { ...progress, ...event.taskId && { taskId: event.taskId }, state: event.state, status: event.text };
  }
  return { ...progress, text: liveText(progress.text, event, MAX_PROGRESS_TEXT) };
}

async function* runWithProgress(
  tool: Tool,
  args: JsonObject,
  ctx: ToolContext,
): AsyncGenerator<AiSdkProgress | ToolResult> {
  const events = new Queue<ToolEvent>();
  function onEvent(event: ToolEvent): void {
    events.push(event);
    ctx.onEvent?.(event);
  }
  const run = async (): Promise<ToolResult> => await tool.execute(args, { ...ctx, onEvent });
  const result = run().catch(failureOf).finally(() => events.end());
  let progress: AiSdkProgress = { running: true, text: "" };
  for await (const event of events) {
    progress = advance(progress, event);
    yield progress;
  }
  yield await result;
}

const toModelOutput: AiSdkProgressTool["toModelOutput"] = ({ output }) => {
  // A stored chat may hold a result from before `progress` was turned on, or a call that was stopped halfway.
  if (typeof output === "string") return { type: "text", value: output };
  if ("running" in output) return { type: "error-text", value: "The call was stopped before it had a result" };
  return { type: output.isError ? "error-text" : "text", value: output.output };
};

export function toAiSdkWithProgress(tools: Tool[], ctx: ToolContext = {}): Record<string, AiSdkProgressTool> {
  return Object.fromEntries(tools.map((tool): [string, AiSdkProgressTool] => [tool.name, {
    description: tool.description,
    inputSchema: schemaOf(tool),
    execute: (args, { abortSignal } = {}) => runWithProgress(tool, args, withSignal(ctx, abortSignal)),
    toModelOutput,
  }]));
}
