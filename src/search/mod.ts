/**
 * Lets a model search a large toolkit, in place of reading every tool's definition in every request.
 *
 * @module
 */

import { keeperOf } from "../tool/files/keeper.ts";
import { toolMethods } from "../toolkit/tool_methods.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { callTool } from "./call_tool.ts";
import { findTools } from "./find_tools.ts";

/**
 * A view of a toolkit that lists two tools: `find_tools({ query })` and `call_tool({ name, arguments })`. `get` and
 * `execute` still reach every tool by its own name.
 *
 * @example
 * ```ts
 * import { createToolkit, defineTool } from "@callcard/a2a";
 * import { searchable } from "@callcard/a2a/search";
 *
 * const now = defineTool({ name: "now", description: "Tells the time", run: () => new Date().toISOString() });
 * await using toolkit = searchable(await createToolkit({ extraTools: [now] }));
 * console.log((await toolkit.execute("find_tools", { query: "time" })).output);
 * console.log((await toolkit.execute("call_tool", { name: "now", arguments: {} })).output);
 * ```
 */
export function searchable(toolkit: Toolkit): Toolkit {
  const listed = [findTools(toolkit), callTool(toolkit)];
  const tools: Toolkit["tools"] = () => [...listed];
  const getListed: Toolkit["get"] = (name) => listed.find((tool) => tool.name === name);
  const methods = toolMethods(tools, getListed, keeperOf(toolkit));
  const view: Toolkit = {
    ...toolkit,
    ...methods,
    tools,
    get: (name) => getListed(name) ?? toolkit.get(name),
    execute: (name, args, ctx) => (getListed(name) ? methods : toolkit).execute(name, args, ctx),
    register(...added) {
      toolkit.register(...added);
      return view;
    },
    // That row is about what a provider refuses, and no provider is sent these tools' definitions.
    status: () => toolkit.status().filter(({ source }) => source !== "toolkit"),
  };
  return view;
}
