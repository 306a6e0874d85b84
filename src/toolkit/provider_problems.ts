// What would keep a model from using a toolkit's tools, as lines for `status()`.
import { mendSchema } from "../tool/schema/mend.ts";
import type { Tool } from "../tool/tool.ts";
import type { SourceStatus } from "./toolkit.ts";

/** OpenAI refuses a request with more. */
const MAX_TOOLS = 128;
const MAX_FAULTS = 3;

const FIXES: Partial<Record<Tool["source"], string>> = {
  a2a: "ask the agent's owner to correct it",
  mcp: 'ask the server\'s author to correct it, or leave the tool out with "excludeTools"',
};

const faultsByTool = new WeakMap<Tool, string>();

/** What is wrong with the schema of the tool that has this name in its toolkit, if anything. */
export function schemaProblems(name: string, tool: Tool): string[] {
  const faults = faultsByTool.get(tool) ??
    mendSchema(tool.inputSchema, { plainNames: true }).faults.slice(0, MAX_FAULTS).join("; ");
  faultsByTool.set(tool, faults);
  return faults ? [`Tool "${name}" has a faulty schema: ${faults}; ${FIXES[tool.source] ?? "correct it"}`] : [];
}

/** The row for the problems that belong to no entry. There is none if there are no problems. */
export function toolkitStatus(ownTools: Tool[], toolCount: number): SourceStatus[] {
  const problems = ownTools.flatMap((tool) => schemaProblems(tool.name, tool));
  if (toolCount > MAX_TOOLS) {
    problems.push(
      `There are ${toolCount} tools, and OpenAI refuses a request with more than ${MAX_TOOLS}; use searchable(toolkit) ` +
        'or --search, or have fewer with "tools": "one" on an agent or "includeTools" on an MCP server',
    );
  }
  return problems.length > 0 ? [{ source: "toolkit", state: "ready", tools: [], problems }] : [];
}
