import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { withCheckedOutput } from "../tool/checked_output.ts";
import { failure, failureOf } from "../tool/failure.ts";
import type { FileKeeper } from "../tool/files/keeper.ts";
import type { Telemetry } from "../tool/telemetry.ts";
import type { Tool, ToolContext, ToolResult } from "../tool/tool.ts";
import { runWithFiles } from "./with_files.ts";

/** One call of a tool, as middleware sees it. */
export interface ToolCall {
  /** The tool, under its name in the toolkit. Its own `execute` skips this toolkit's middleware. */
  tool: Tool;
  /** The arguments, before the tool has checked them. */
  args: JsonObject;
  /** The call's context, or an empty object if none was given. */
  ctx: ToolContext;
}

/**
 * Wraps every call of a toolkit's tools. `next` runs the remaining middleware and then the tool, and never rejects.
 * Pass it a changed call, call it again to retry, or return a result without calling it.
 */
export type ToolMiddleware = (
  call: ToolCall,
  next: (call: ToolCall) => Promise<ToolResult>,
) => ToolResult | Promise<ToolResult>;

/** A plain copy with some members replaced. The members are named, since a spread leaves out what a class defines. */
export function copyTool(tool: Tool, replaced: Partial<Tool>): Tool {
  const { name, description, inputSchema, source, execute, cancel } = tool;
  const methods = { execute: execute.bind(tool), ...(cancel && { cancel: cancel.bind(tool) }) };
  return { ...tool, name, description, inputSchema, source, ...methods, ...replaced };
}

/** Makes a function that puts a tool behind the middleware and the check of its output. */
export function toolWrapper(
  keeper: FileKeeper,
  given: readonly ToolMiddleware[] = [],
  telemetry?: Telemetry,
): (tool: Tool) => Tool {
  if (!Array.isArray(given) || given.some((item) => typeof item !== "function")) {
    const message = '"middleware" must be a list of functions, such as [(call, next) => next(call)]';
    throw new ConfigError("INVALID_OPTION", message);
  }
  if (telemetry && typeof telemetry.trace !== "function") {
    throw new ConfigError("INVALID_OPTION", '"telemetry" must be the result of otel(), from "@callcard/a2a/otel"');
  }
  const middleware: ToolMiddleware[] = [...given];
  const wrappers = new WeakMap<Tool, Tool>();
  const originals = new WeakMap<Tool, Tool>();

  async function run(call: ToolCall, index: number): Promise<ToolResult> {
    try {
      if (index === middleware.length) {
        // Middleware may redirect a call to `toolkit.get(name)`, which must not start the chain again.
        const tool = originals.get(call.tool) ?? call.tool;
        return await withCheckedOutput(tool, await runWithFiles(tool, call.args, call.ctx, keeper));
      }
      let hasPassedOn = false;
      const result = await middleware[index](call, (nextCall = call) => {
        hasPassedOn = true;
        return run(nextCall, index + 1);
      });
      if (typeof result?.output === "string") {
        // A result of the middleware's own, as from a cache, has files that the conversation has yet to be given.
        const execute = (): Promise<ToolResult> => Promise.resolve(result);
        return hasPassedOn ? result : await runWithFiles({ source: "custom", execute }, {}, call.ctx, keeper);
      }
      const problem = `middleware[${index}] gave no result; return next(call), or { output, isError }`;
      return failure("TOOL_FAILED", `Cannot run the tool "${call.tool.name}": ${problem}`);
    } catch (error) {
      return failureOf(error);
    }
  }

  /** Records a call, with its middleware, as a span, which the tool gets as `ctx.trace`. */
  async function runAll(call: ToolCall): Promise<ToolResult> {
    if (!telemetry) return await run(call, 0);
    const { tool: { name, source }, args, ctx } = call;
    const span = (ctx.trace ?? telemetry.trace()).start({ type: "tool", name, source, args, callId: ctx.callId });
    const result = await span.activate(() => run({ ...call, ctx: { ...ctx, trace: span } }, 0));
    span.end({ result });
    return result;
  }

  return (tool) => {
    const known = wrappers.get(tool);
    if (known) return known;
    // Middleware gets copies, so that assigning to them does not change objects that the caller uses again.
    const wrapper = copyTool(tool, {
      execute: (args = {}, ctx) => runAll({ tool, args: isObject(args) ? { ...args } : args, ctx: { ...ctx } }),
    });
    wrappers.set(tool, wrapper);
    originals.set(wrapper, tool);
    return wrapper;
  };
}
