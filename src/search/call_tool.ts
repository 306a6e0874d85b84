import { isObject, type JsonObject, textOf, tryParse } from "../lib/json.ts";
import { LruMap } from "../lib/lru_map.ts";
import { quote } from "../lib/quote.ts";
import { failure } from "../tool/failure.ts";
import type { Tool, ToolContext, ToolMetadata } from "../tool/tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";

const MAX_OPEN_TASKS = 10_000;
/** The system prompt and a skill's instructions name this tool, which the model has no other way to call. */
const SKILL_NOTE = ' It also runs the "skill" tool, whose arguments are a skill\'s "name" and an optional "file".';

/**
 * The call that the arguments of `call_tool` ask for, or `undefined` if they are malformed. Keys beside `name` and
 * `arguments` join the arguments, since a result tells the model to "call this tool again with replyTo".
 */
function innerCall(given: JsonObject): { name: string; args: JsonObject } | undefined {
  const { name: givenName, arguments: givenArgs, ...beside } = given;
  const name = textOf(givenName);
  // Gemini, and some other models, write a free-form object as JSON text.
  const isEncoded = isObject(givenArgs) && Object.keys(givenArgs).join() === "json_encoded";
  const written = isEncoded ? givenArgs.json_encoded : givenArgs ?? {};
  const args = typeof written === "string" ? tryParse(written || "{}") : written;
  return name && isObject(args) ? { name, args: { ...beside, ...args } } : undefined;
}

export function callTool(toolkit: Toolkit): Tool {
  /** For `cancel`: the tool that left each task open, by the agent's name, since two agents may use one task id. */
  const openTasks = new LruMap<Map<string | undefined, string>>(MAX_OPEN_TASKS);
  const keyOf = (taskId: string, ctx?: ToolContext): string => JSON.stringify([ctx?.caller?.id, taskId]);

  function track(name: string, { taskId, agent, next }: ToolMetadata, ctx?: ToolContext): void {
    if (!taskId) return;
    const key = keyOf(taskId, ctx);
    if (next) openTasks.set(key, (openTasks.get(key) ?? new Map()).set(agent, name));
    else openTasks.get(key)?.delete(agent);
  }

  return {
    name: "call_tool",
    description: "Runs a tool that find_tools gave. When its result says to call the tool again with replyTo or " +
      "waitFor, use the same name and put that in the arguments." +
      (toolkit.get("skill")?.source === "skill" ? SKILL_NOTE : ""),
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The tool's exact name" },
        arguments: { type: "object", description: "Its arguments, following its inputSchema" },
      },
      required: ["name"],
    },
    source: "custom",
    target: innerCall,
    async execute(given, ctx) {
      const call = innerCall({ ...given });
      if (!call) return failure("INVALID_ARGUMENTS", 'Give the tool\'s "name", and its "arguments" as an object');
      const { name, args } = call;
      const result = await toolkit.execute(name, args, ctx);
      if (!toolkit.get(name)) return { ...result, output: `${result.output}. Look for it with find_tools` };
      track(name, result.metadata ?? {}, ctx);
      return { ...result, metadata: { ...result.metadata, tool: name } };
    },
    async cancel(taskId, ctx) {
      const [name, another] = openTasks.get(keyOf(taskId, ctx))?.values() ?? [];
      const result = name && !another ? await toolkit.get(name)?.cancel?.(taskId, ctx) : undefined;
      const fix = "use the tool that its result names in metadata.tool";
      return result ?? failure("UNKNOWN_TOOL", `Cannot tell which tool can cancel the task ${quote(taskId)}; ${fix}`);
    },
  };
}
