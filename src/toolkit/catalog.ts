// What follows from a toolkit's sources: a distinct name for each tool, and the rows of `status()`.
import { withSuffix } from "../tool/names.ts";
import { mendSchema } from "../tool/schema/mend.ts";
import type { Tool } from "../tool/tool.ts";
import { copyTool } from "./middleware.ts";
import type { Source } from "./source.ts";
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
function schemaProblems(name: string, tool: Tool): string[] {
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

function describeRenames({ id, kind }: Source, renames: [from: string, to: string][]): string {
  const noun = kind === "a2a" ? "Agent" : "MCP server";
  // An agent with no id is not named, since its URL may hold a secret.
  const subject = id ? `${noun} ${JSON.stringify(id)}` : noun;
  const [[from, to]] = renames;
  const others = renames.length > 1 ? `, and so for ${renames.length - 1} more` : "";
  return `${subject} shares the tool name "${from}" with another source, so its tool is "${to}"${others}; ` +
    'set "prefix" on it to choose the names';
}

/**
 * Gives each tool a distinct name. The user's own tools keep theirs. All other tools that share a name get a suffix, so
 * that no name depends on the order of the sources or on which loaded first. So does one whose name another source had
 * earlier, which `holders` records: a model that remembers the name must not reach someone else with it.
 */
export function catalogOf(
  ownTools: Tool[],
  sources: Source[],
  holders: Map<string, Source>,
): { tools: Map<string, Tool>; rows: Map<Source, SourceStatus> } {
  const nameCounts = new Map<string, number>();
  for (const { name } of [...ownTools, ...sources.flatMap(({ loaded }) => loaded?.tools ?? [])]) {
    nameCounts.set(name, (nameCounts.get(name) ?? 0) + 1);
  }

  const tools = new Map(ownTools.map((tool) => [tool.name, tool]));
  const rows = new Map<Source, SourceStatus>();
  const seedCounts = new Map<string, number>();
  for (const source of sources) {
    const { id, kind, state, seed, loaded } = source;
    // Two sources may have the same card with different credentials. Failed ones are counted too, so that one never
    // takes over the other's names.
    const repeats = seedCounts.get(seed) ?? 0;
    seedCounts.set(seed, repeats + 1);
    const distinctSeed = repeats ? `${seed}\n${repeats}` : seed;
    if (!loaded) continue;
    const isAnothers = (name: string): boolean => (holders.get(name) ?? source) !== source;
    const names: string[] = [];
    const renames: [from: string, to: string][] = [];
    for (const tool of loaded.tools) {
      let name = tool.name;
      if (nameCounts.get(name) !== 1 || isAnothers(name)) {
        while (nameCounts.has(name) || tools.has(name) || isAnothers(name)) name = withSuffix(name, distinctSeed);
        renames.push([tool.name, name]);
      }
      tools.set(name, name === tool.name ? tool : copyTool(tool, { name }));
      holders.set(name, source);
      names.push(name);
    }
    const problems = [
      ...source.problems,
      ...loaded.problems ?? [],
      ...(renames.length > 0 ? [describeRenames(source, renames)] : []),
      ...loaded.tools.flatMap((tool, index) => schemaProblems(names[index], tool)),
    ];
    const { instructions, needsLogin } = loaded;
    const extras = { ...(instructions && { instructions }), ...(needsLogin && { needsLogin }) };
    rows.set(source, { ...(id !== undefined && { id }), source: kind, state, tools: names, problems, ...extras });
  }
  return { tools, rows };
}
