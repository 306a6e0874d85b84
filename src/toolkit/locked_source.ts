// The tools of a source as its lock gives them. A call loads the source if need be, and is held against it.
import { agentDefinition } from "../client/tools/agent_tools.ts";
import { REMOTE, type Remote, type RemoteTool } from "../client/tools/remote_tool.ts";
import { CallcardError } from "../lib/errors.ts";
import { textOf } from "../lib/json.ts";
import { type CheckedTool, LIVE_OUTPUT } from "../tool/checked_output.ts";
import { failureOf } from "../tool/failure.ts";
import type { HostedContext } from "../tool/hosted.ts";
import type { Tool, ToolContext } from "../tool/tool.ts";
import type { ToolSpec } from "../tool/tool_spec.ts";
import { breaksOf } from "./lock/schema_breaks.ts";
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
  const shown = breaks.slice(0, MAX_BREAKS);
  if (breaks.length > MAX_BREAKS) shown.push(`and ${breaks.length - MAX_BREAKS} more`);
  const what = `${subjectOf(source)} no longer fits the lock, so nothing was sent to "${spec.name}"`;
  const fix = '"callcard check" shows the changes, and "callcard lock" accepts them';
  return new CallcardError("TOOL_CHANGED", `${what}: ${shown.join("; ")}. ${fix}`);
}

function lockedTool(source: Source, spec: ToolSpec): RemoteTool & CheckedTool {
  const matches = new WeakMap<Loaded, Tool | Error>();

  function matched(loaded: Loaded): Tool | Error {
    if (!matches.has(loaded)) matches.set(loaded, match(source, spec, loaded));
    return matches.get(loaded) as Tool | Error;
  }

  /** A task belongs to its agent, so it can be read or canceled whatever has become of its skill. */
  const anyTool = (loaded: Loaded): Tool | Error =>
    loaded.tools[loaded.specs.findIndex(({ id }) => id === spec.id)] ?? loaded.tools[0] ?? matched(loaded);

  /** Throws unless `find` gives a live tool. */
  async function live(find: typeof matched, ctx: ToolContext = {}): Promise<{ tool: Tool; ctx: ToolContext }> {
    const { loaded, loading } = source;
    // A change may have been undone since it was seen.
    const hasChanged = !!loaded && find(loaded) instanceof Error;
    const hasExpired = find === matched && Date.now() >= (loaded?.freshUntil ?? Infinity);
    if (!loaded || ((hasChanged || hasExpired) && Date.now() >= loading.retryAt)) {
      ctx = await loadWithin(ctx, subjectOf(source), () => loadSource(source, hasChanged));
    }
    if (!source.loaded) throw source.failure ?? new CallcardError("TOOLKIT_CLOSED", "The toolkit is closed");
    const tool = find(source.loaded);
    if (tool instanceof Error) throw tool;
    return { tool, ctx };
  }

  const key = source.conversationKey;
  const execute: Tool["execute"] = (args, given?: HostedContext) =>
    live(key && textOf(args?.waitFor) ? anyTool : matched, given).then(
      ({ tool, ctx }) => tool.execute(args, ctx),
      (error) => {
        const result = failureOf(error);
        return given?.messageId ? { ...result, metadata: { ...result.metadata, unsent: true } } : result;
      },
    );
  function liveOutput(): Tool["outputSchema"] {
    const tool = source.loaded && matched(source.loaded);
    return tool instanceof Error ? undefined : tool?.outputSchema;
  }

  if (key === undefined) return { ...serverDefinition(spec), [LIVE_OUTPUT]: liveOutput, execute };
  const client: Remote["client"] = async () => ((await live(anyTool)).tool as Required<RemoteTool>)[REMOTE].client();
  return {
    ...agentDefinition(spec),
    [REMOTE]: { key, name: spec.name, skillId: spec.id, client },
    [LIVE_OUTPUT]: liveOutput,
    execute,
    cancel: (taskId, given) =>
      live(anyTool, given).then(({ tool, ctx }) => (tool as Required<Tool>).cancel(taskId, ctx), failureOf),
  };
}

/** Makes a source offer the tools of its entry in a lock, with no load until one is called. */
export function lockSource(source: Source, { tools: specs, instructions }: LockEntry): void {
  source.state = "ready";
  source.locked = { tools: specs.map((spec) => lockedTool(source, spec)), specs, instructions };
  source.pinned = new Set(specs.map(({ name }) => name));
}
