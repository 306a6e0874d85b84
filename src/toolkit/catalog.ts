// What follows from a toolkit's sources: a distinct name for each tool, and the rows of `status()`.
import { CallcardError, messageOf } from "../lib/errors.ts";
import { clip } from "../lib/quote.ts";
import { withSuffix } from "../tool/names.ts";
import { mendSchema } from "../tool/schema/mend.ts";
import type { Tool } from "../tool/tool.ts";
import { copyTool } from "./middleware.ts";
import { type Source, subjectOf } from "./source.ts";
import type { SourceStatus } from "./toolkit.ts";

/** OpenAI refuses a request with more. */
const MAX_TOOLS = 128;
const MAX_FAULTS = 3;
const MAX_LIST_CHARS = 1000;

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

function describeRenames(source: Source, renames: [from: string, to: string][]): string {
  const [[from, to]] = renames;
  const others = renames.length > 1 ? `, and so for ${renames.length - 1} more` : "";
  return `${subjectOf(source)} shares the tool name "${from}" with another source, so its tool is "${to}"${others}; ` +
    'set "prefix" on it to choose the names';
}

function toolsOf({ locked, loaded }: Source): Tool[] {
  return (locked ?? loaded)?.tools ?? [];
}

/** What its latest load found wrong. */
function loadProblems({ state, failure, loaded, locked }: Source): string[] {
  if (state !== "failed" || failure === undefined) return loaded?.problems ?? [];
  const kept = !locked && loaded?.tools.length ? "; its tools are kept from the last time that it loaded" : "";
  return [messageOf(failure) + kept];
}

/**
 * Gives each tool a distinct name. The user's own tools keep theirs, and then locked tools do. All others that share a
 * name get a suffix, so that no name depends on the order of the sources or on which loaded first. So does one whose
 * name another source had earlier, which `holders` records: a model that remembers it must not reach someone else.
 */
export function catalogOf(
  ownTools: Tool[],
  sources: Source[],
  holders: Map<string, Source>,
): { tools: Map<string, Tool>; rows: Map<Source, SourceStatus> } {
  const nameCounts = new Map<string, number>();
  for (const { name } of [...ownTools, ...sources.flatMap(toolsOf)]) {
    nameCounts.set(name, (nameCounts.get(name) ?? 0) + 1);
  }

  const tools = new Map(ownTools.map((tool) => [tool.name, tool]));
  const rows = new Map<Source, SourceStatus>();
  const seedCounts = new Map<string, number>();
  for (const source of sources) {
    const { id, kind, state, seed, loaded, locked, pinned, failure } = source;
    // Two sources may have the same card with different credentials. Failed ones are counted too, so that one never
    // takes over the other's names.
    const repeats = seedCounts.get(seed) ?? 0;
    seedCounts.set(seed, repeats + 1);
    const distinctSeed = repeats ? `${seed}\n${repeats}` : seed;
    const isAnothers = (name: string): boolean => (holders.get(name) ?? source) !== source;
    const names: string[] = [];
    const renames: [from: string, to: string][] = [];
    for (const tool of toolsOf(source)) {
      let name = tool.name;
      if (pinned?.has(name) ? tools.has(name) : nameCounts.get(name) !== 1 || isAnothers(name)) {
        while (nameCounts.has(name) || tools.has(name) || isAnothers(name)) name = withSuffix(name, distinctSeed);
        renames.push([tool.name, name]);
      }
      tools.set(name, name === tool.name ? tool : copyTool(tool, { name }));
      holders.set(name, source);
      names.push(name);
    }
    const problems = [
      ...source.problems,
      ...(renames.length > 0 ? [describeRenames(source, renames)] : []),
      // A locked tool's faults were shown when it was locked, and finding them again would slow every start.
      ...loaded ? toolsOf(source).flatMap((tool, index) => schemaProblems(names[index], tool)) : [],
      ...loadProblems(source),
    ];
    const instructions = (locked ?? loaded)?.instructions;
    const needsLogin = failure instanceof CallcardError && failure.code === "LOGIN_REQUIRED";
    const extras = { ...(instructions && { instructions }), ...(needsLogin && { needsLogin }) };
    rows.set(source, { ...(id !== undefined && { id }), source: kind, state, tools: names, problems, ...extras });
  }
  return { tools, rows };
}

/** A sentence that names the tools which an entry has lost, and those that it has gained, which may be the same ones. */
export function describeLosses(source: Source, before: string[], after: string[]): string[] {
  const without = (names: string[], others: Set<string>): string =>
    clip(names.filter((name) => !others.has(name)).map((name) => `"${name}"`).join(", "), MAX_LIST_CHARS);
  const [lost, gained] = [without(before, new Set(after)), without(after, new Set(before))];
  return lost ? [`${subjectOf(source)} no longer has ${lost}${gained && `, and now has ${gained}`}`] : [];
}
