import { textOf, textsOf } from "../lib/json.ts";
import { clip } from "../lib/quote.ts";
import { failure } from "../tool/failure.ts";
import type { Tool, ToolResult } from "../tool/tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { ToolIndex } from "./tool_index.ts";

const MAX_RESULTS = 5;
const MAX_SOURCES_LENGTH = 600;

/** Names the config's entries, so that a model knows what there is to look for. */
function describeSources(toolkit: Toolkit): string {
  const ids = textsOf(toolkit.status().map(({ id, tools }) => tools.length > 0 && id));
  return ids.length > 0 ? ` They come from: ${clip(ids.join(", ").replace(/\p{C}/gu, " "), MAX_SOURCES_LENGTH)}` : "";
}

export function findTools(toolkit: Toolkit): Tool {
  let index: ToolIndex | undefined;

  async function find(query: string | undefined): Promise<ToolResult> {
    if (!query?.trim()) return failure("INVALID_ARGUMENTS", '"query" is required: say in a few words what you need');
    await toolkit.ready();
    const tools = toolkit.tools();
    if (!index?.isOf(tools)) index = new ToolIndex(tools);
    const found = index.search(query, MAX_RESULTS);
    const output = found.length > 0
      ? JSON.stringify(found.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })))
      : `None of the ${tools.length} tools matches. Try other words.`;
    return { output, isError: false, metadata: { tools: found.map(({ name }) => name) } };
  }

  return {
    name: "find_tools",
    get description() {
      return "Searches the available tools and agents by keyword, and gives the best few with their input schemas. " +
        `Run one with call_tool.${describeSources(toolkit)}`;
    },
    inputSchema: {
      type: "object",
      properties: { query: { type: "string", description: "Keywords for what you need done, or a tool's name" } },
      required: ["query"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
    source: "custom",
    execute: (args) => find(textOf(args?.query)),
  };
}
