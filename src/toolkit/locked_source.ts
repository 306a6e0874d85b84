// The tools of a source as its lock gives them. Each loads the source at its first call, and is held against it.
import { agentDefinition } from "../client/tools/agent_tools.ts";
import { CallcardError } from "../lib/errors.ts";
import { failureOf } from "../tool/failure.ts";
import type { HostedContext } from "../tool/hosted.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";
import type { ToolSpec } from "../tool/tool_spec.ts";
import { breaksOf } from "./lock/breaks.ts";
import type { LockEntry } from "./lock/format.ts";
import { type Loaded, loadSource, loadWithin, type Source, subjectOf } from "./source.ts";

const MAX_BREAKS = 5;

function serverDefinition(
  { name, description, title, annotations, input = {}, output }: ToolSpec,
): Omit<Tool, "execute"> {
  const optional = { ...title && { title }, ...annotations && { annotations }, ...output && { outputSchema: output } };
  // A copy, since frameworks change schemas in place.
  return structuredClone({ name, description, inputSchema: input, ...optional, source: "mcp" });
}

/** The live tool that stands behind a locked one, or why there is none. */
function match(source: Source, spec: ToolSpec, { tools, specs, shortfall }: Loaded): Tool | Error {
  const index = specs.findIndex(({ id }) => id === spec.id);
  const breaks = breaksOf(spec, specs[index]);
  if (breaks.length === 0) return tools[index];
  // The skill, or its schemas, may be on an extended card that did not load.
  if (shortfall) return shortfall;
  const more = breaks.length > MAX_BREAKS ? `; and ${breaks.length - MAX_BREAKS} more` : "";
  const message = `${subjectOf(source)} no longer fits the lock, so nothing was sent to "${spec.name}": ` +
    `${
      breaks.slice(0, MAX_BREAKS).join("; ")
    }${more}. "callcard check" shows the changes, and "callcard lock" accepts them`;
  return new CallcardError("TOOL_CHANGED", message);
}

function lockedTool(source: Source, spec: ToolSpec): Tool {
  const matches = new WeakMap<Loaded, Tool | Error>();

  function matched(loaded: Loaded): Tool | Error {
    if (!matches.has(loaded)) matches.set(loaded, match(source, spec, loaded));
    return matches.get(loaded) as Tool | Error;
  }

  async function forward(
    ctx: HostedContext = {},
    find: (loaded: Loaded) => Tool | Error,
    use: (tool: Tool, ctx: HostedContext) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    try {
      // A change may have been undone since it was seen.
      const isStale = !source.loaded || (find(source.loaded) instanceof Error && Date.now() >= source.loading.retryAt);
      const load = (): Promise<void> => loadSource(source, source.loaded !== undefined);
      const left = isStale ? await loadWithin(ctx, subjectOf(source), load) : ctx;
      if (!source.loaded) throw source.failure ?? new CallcardError("TOOLKIT_CLOSED", "The toolkit is closed");
      const found = find(source.loaded);
      if (found instanceof Error) throw found;
      return use(found, left);
    } catch (error) {
      const result = failureOf(error);
      return ctx.messageId ? { ...result, metadata: { ...result.metadata, unsent: true } } : result;
    }
  }

  const execute: Tool["execute"] = (args, ctx) => forward(ctx, matched, (tool, ctx) => tool.execute(args, ctx));
  if (source.kind === "mcp") return { ...serverDefinition(spec), execute };
  // A task belongs to its agent, so it can be canceled whatever has become of its skill.
  const anyTool = (loaded: Loaded): Tool | Error => loaded.tools[0] ?? matched(loaded);
  return {
    ...agentDefinition(spec),
    execute,
    cancel: (taskId, ctx) => forward(ctx, anyTool, (tool, ctx) => (tool as Required<Tool>).cancel(taskId, ctx)),
  };
}

/** Makes a source offer the tools of its entry in a lock, with no load until one is called. */
export function lockSource(source: Source, { tools: specs, instructions }: LockEntry): void {
  source.state = "ready";
  source.locked = { tools: specs.map((spec) => lockedTool(source, spec)), specs, instructions };
  source.pinned = new Set(specs.map(({ name }) => name));
}
