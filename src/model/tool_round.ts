import { messageOf } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { Queue } from "../lib/queue.ts";
import type { HostedContext } from "../tool/hosted.ts";
import type { ToolContext, ToolResult } from "../tool/tool.ts";
import { type ChatToolCall, parseArguments } from "./chat.ts";
import type { RunEvent, RunOptions, RunToolkit } from "./client.ts";

/** How many characters of malformed arguments are quoted back to the model. */
const MAX_QUOTED_LENGTH = 1000;

async function execute(
  call: ChatToolCall,
  args: JsonObject | undefined,
  run: RunToolkit["execute"],
  ctx: ToolContext,
): Promise<ToolResult> {
  if (!args) {
    const output =
      `The arguments were not a valid JSON object, so ${call.name} did not run. Correct them and call it ` +
      `again. They were: ${call.arguments.slice(0, MAX_QUOTED_LENGTH)}`;
    return { output, isError: true };
  }
  try {
    return await run(call.name, args, ctx);
  } catch (error) {
    return { output: messageOf(error), isError: true };
  }
}

/** What every call of a run is given. With no conversation, the run's files are known until it ends. */
export function contextOf({ conversation, onConversation, onAbort, files, caller, trace }: RunOptions): HostedContext {
  const given = Object.entries({ onConversation, onAbort, files, caller, trace }).filter(([, value]) =>
    value !== undefined
  );
  return { conversation, ...Object.fromEntries(given), ...!conversation && { fileScope: {} } };
}

/** Runs one reply's calls (at least one) in parallel, yielding their events. Returns the results in the calls' order. */
export async function* runTools(
  calls: ChatToolCall[],
  run: RunToolkit["execute"],
  ctx: ToolContext,
  signal: AbortSignal,
): AsyncGenerator<RunEvent, ToolResult[]> {
  const parsed = calls.map((call) => parseArguments(call.arguments));
  for (const [index, { id, name }] of calls.entries()) {
    yield { type: "tool-call", id, name, args: parsed[index] ?? {} };
    signal.throwIfAborted();
  }

  const results: ToolResult[] = [];
  const events = new Queue<RunEvent>();
  // One signal for each call, so that an abort cannot cancel the remote task of a call that has returned.
  const running = new Set<AbortController>();

  function abort(): void {
    for (const controller of running) controller.abort(signal.reason);
    events.end();
  }

  async function start(call: ChatToolCall, index: number): Promise<void> {
    const { id, name } = call;
    const controller = new AbortController();
    running.add(controller);
    const result = await execute(call, parsed[index], run, {
      ...ctx,
      signal: controller.signal,
      callId: id,
      onEvent(event) {
        if (running.has(controller)) events.push({ type: "tool-progress", id, name, event });
      },
    });
    running.delete(controller);
    results[index] = result;
    events.push({ type: "tool-result", id, name, result });
    if (running.size === 0) events.end();
  }

  signal.addEventListener("abort", abort);
  try {
    for (const [index, call] of calls.entries()) {
      signal.throwIfAborted();
      void start(call, index);
    }
    for await (const event of events) {
      signal.throwIfAborted();
      yield event;
    }
    signal.throwIfAborted();
    return results;
  } finally {
    signal.removeEventListener("abort", abort);
    abort();
  }
}
