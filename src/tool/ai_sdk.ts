import { CallcardError } from "../lib/errors.ts";
import { type JsonObject, textOf } from "../lib/json.ts";
import { Queue } from "../lib/queue.ts";
import { isFile, withRaw } from "../protocol/file_content.ts";
import type { Part } from "../protocol/message.ts";
import type { TaskState } from "../protocol/task.ts";
import { failureOf } from "./failure.ts";
import { cutText, keepIfLong, outputForModel, withReader } from "./files/for_model.ts";
import type { FileKeeper } from "./files/keeper.ts";
import { parametersOf } from "./formats.ts";
import type { HostedContext, HostedMetadata } from "./hosted.ts";
import { liveText } from "./live_text.ts";
import type { StandardSchema } from "./schema/standard.ts";
import type { Conversation, Tool, ToolContext, ToolEvent, ToolResult } from "./tool.ts";

/** What the `ai` package gives each call. */
interface AiSdkCallOptions {
  abortSignal?: AbortSignal;
  messages?: readonly { role: string }[];
}

/** A tool as the `ai` package takes it. */
export interface AiSdkTool {
  /** What it does. */
  description: string;
  /** Carries the JSON Schema. It lets any arguments through, since the tool checks its own. */
  inputSchema: StandardSchema<JsonObject>;
  /** Resolves to the tool's output. Rejects if that is an error, which `ai` passes to the model as one. */
  execute(args: JsonObject, options?: AiSdkCallOptions): Promise<string>;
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
  execute(args: JsonObject, options?: AiSdkCallOptions): AsyncIterable<AiSdkProgress | ToolResult>;
  /** What the model is shown of the last thing that was yielded. */
  toModelOutput(
    options: { output: AiSdkProgress | ToolResult | string },
  ): { type: "text" | "error-text"; value: string };
}

/** Every update is sent to the UI whole, so without a limit a long answer would cost the square of its length. */
const MAX_PROGRESS_TEXT = 2000;

/** Describes arguments to a model, and lets any through. */
export function schemaOf(parameters: JsonObject): StandardSchema<JsonObject> {
  const describe = (): JsonObject => structuredClone(parameters);
  const standard: StandardSchema<JsonObject>["~standard"] = {
    version: 1,
    vendor: "callcard",
    validate: (value) => ({ value: value as JsonObject }),
    jsonSchema: { input: describe, output: describe },
  };
  // `ai` adds `additionalProperties: false` to every object of a Standard Schema, which would leave a model unable to
  // fill a free-form argument. It does not change a schema that looks like one from its own `jsonSchema()`.
  const native = { [Symbol.for("vercel.ai.schema")]: true, jsonSchema: parameters, validate: undefined };
  return { ...native, "~standard": standard };
}

/** Gives the context of each call. */
function contextsOf(ctx: ToolContext): (options?: AiSdkCallOptions) => HostedContext {
  // With no conversation, the tools may serve many users. So files are known only to one run, which a user's message began.
  const scopes = new WeakMap<object, Conversation>();
  return ({ abortSignal, messages } = {}) => {
    const signal = abortSignal && ctx.signal ? AbortSignal.any([abortSignal, ctx.signal]) : abortSignal ?? ctx.signal;
    const request = ctx.conversation ? undefined : messages?.findLast(({ role }) => role === "user");
    if (request && !scopes.has(request)) scopes.set(request, {});
    return { ...ctx, signal, ...request && { fileScope: scopes.get(request) } };
  };
}

function byName<Made>(tools: Tool[], keeper: FileKeeper, make: (tool: Tool) => Made): Record<string, Made> {
  return Object.fromEntries(withReader(tools, keeper).map((tool) => [tool.name, make(tool)]));
}

export function toAiSdk(tools: Tool[], keeper: FileKeeper, given: ToolContext = {}): Record<string, AiSdkTool> {
  const contextOf = contextsOf(given);
  return byName(tools, keeper, (tool): AiSdkTool => ({
    description: tool.description,
    inputSchema: schemaOf(parametersOf(tool)),
    async execute(args, options) {
      const ctx = contextOf(options);
      const result = await tool.execute(args, ctx);
      const output = await outputForModel(result, keeper, ctx);
      if (result.isError) throw new CallcardError(result.metadata?.code ?? "TOOL_FAILED", output);
      return output;
    },
  }));
}

export function advance(progress: AiSdkProgress, event: ToolEvent): AiSdkProgress {
  if (event.type === "status") {
    return { ...progress, ...event.taskId && { taskId: event.taskId }, state: event.state, status: event.text };
  }
  return { ...progress, text: liveText(progress.text, event, MAX_PROGRESS_TEXT) };
}

/** A result as it is sent to a page, with each file's content only in `parts`. */
function forPage(result: ToolResult): ToolResult {
  const { parts, pieces, attachments, questionParts }: HostedMetadata = result.metadata ?? {};
  if (!Array.isArray(parts) || !parts.some((part) => isFile(Object(part)))) return result;
  function outline(part: Part): Part {
    const { raw, ...rest } = withRaw(part);
    return raw === undefined ? part : rest;
  }
  const outlines = {
    ...pieces && { pieces: pieces.map((piece) => piece.map(outline)) },
    ...attachments && { attachments: attachments.map(outline) },
    ...questionParts && { questionParts: questionParts.map(outline) },
  };
  return { ...result, metadata: { ...result.metadata, ...outlines } };
}

async function* runWithProgress(
  tool: Tool,
  args: JsonObject,
  keeper: FileKeeper,
  ctx: HostedContext,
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
  const last = await result;
  const outputFile = await keepIfLong(last, keeper, ctx);
  yield forPage(outputFile ? { ...last, metadata: { ...last.metadata, outputFile } } : last);
}

/** Mastra takes these tools too, but awaits what they return in place of reading it. */
function awaitable<Item>(items: AsyncGenerator<Item>): AsyncIterable<Item> {
  async function lastItem(): Promise<Item | undefined> {
    let last;
    for await (last of items);
    return last;
  }
  let last: Promise<Item | undefined> | undefined;
  return Object.assign(items, {
    then: (resolve: () => void, reject: () => void) => (last ??= lastItem()).then(resolve, reject),
  });
}

export function toAiSdkWithProgress(
  tools: Tool[],
  keeper: FileKeeper,
  given: ToolContext = {},
): Record<string, AiSdkProgressTool> {
  const contextOf = contextsOf(given);
  const toModelOutput: AiSdkProgressTool["toModelOutput"] = (call) => {
    // Mastra passes the result itself.
    const output = "isError" in call ? call as ToolResult : call.output;
    // A stored chat may hold a result from before `progress` was turned on, or a call that was stopped halfway.
    if (typeof output === "string") return { type: "text", value: cutText(output, keeper.outputChars) };
    if ("running" in output) return { type: "error-text", value: "The call was stopped before it had a result" };
    const value = cutText(output.output, keeper.outputChars, textOf(output.metadata?.outputFile));
    return { type: output.isError ? "error-text" : "text", value };
  };
  return byName(tools, keeper, (tool): AiSdkProgressTool => ({
    description: tool.description,
    inputSchema: schemaOf(parametersOf(tool)),
    execute: (args, options) => awaitable(runWithProgress(tool, args, keeper, contextOf(options))),
    toModelOutput,
  }));
}
