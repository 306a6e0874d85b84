import { ConfigError } from "../lib/errors.ts";
import { checkName, invalidTool } from "../tool/define_tool.ts";
import { withSuffix } from "../tool/names.ts";
import type { Tool } from "../tool/tool.ts";
import { withMembers } from "../tool/with_members.ts";
import { toolWrapper } from "./middleware.ts";
import type { ToolkitOptions } from "./options.ts";
import { schemaProblems, toolkitStatus } from "./provider_problems.ts";
import { Source, type SourceSpec } from "./source.ts";
import type { SourceStatus } from "./toolkit.ts";

/** A toolkit's changing state: its sources, the user's own tools, and the list of tools that follows from them. */
export class ToolRegistry {
  /** Every tool under its final name, behind the middleware. Every route to a tool starts here. */
  tools: ReadonlyMap<string, Tool> = new Map();
  /** Each source's row of `status()`. */
  statuses: ReadonlyMap<Source, SourceStatus> = new Map();
  readonly #sources: Source[];
  readonly #ownTools = new Map<string, Tool>();
  readonly #wrap: (tool: Tool) => Tool;
  readonly #onProblem: NonNullable<ToolkitOptions["onProblem"]>;
  /** Each source's problems at the last update. `onProblem` is called only with new ones. */
  readonly #reported = new Map<Source, Set<string>>();
  /** The source to which each name was first given, whether or not it still has that tool. */
  readonly #holders = new Map<string, Source>();
  #closing?: Promise<unknown>;

  constructor(specs: SourceSpec[], { middleware, telemetry, onProblem = warn }: ToolkitOptions) {
    this.#sources = specs.map((spec) => new Source(spec));
    this.#wrap = toolWrapper(middleware, telemetry);
    this.#onProblem = onProblem;
  }

  status(): SourceStatus[] {
    const own = toolkitStatus([...this.#ownTools.values()], this.tools.size);
    return structuredClone([...this.statuses.values(), ...own]);
  }

  register(tools: readonly Tool[]): void {
    const added = new Map<string, Tool>();
    for (const tool of tools) {
      checkName(tool.name);
      if (typeof tool.execute !== "function") {
        throw invalidTool(tool.name, 'it has no "execute"; make it with defineTool');
      }
      if (this.#ownTools.has(tool.name) || added.has(tool.name)) {
        throw invalidTool(tool.name, "another tool has that name");
      }
      added.set(tool.name, tool);
    }
    for (const [name, tool] of added) this.#ownTools.set(name, tool);
    this.#update();
  }

  /** Adds and loads a source. One that is already there is loaded again, since a duplicate would rename its tools. */
  async add(spec: SourceSpec): Promise<SourceStatus> {
    if (this.#closing) throw new ConfigError("TOOLKIT_CLOSED", "Cannot add an agent: the toolkit is closed");
    let source = this.#sources.find((known) => known.spec.identity === spec.identity);
    if (!source) {
      source = new Source(spec);
      this.#sources.push(source);
    }
    await this.#load([source]);
    return this.statuses.get(source) as SourceStatus;
  }

  async refresh(failedOnly: boolean): Promise<void> {
    if (this.#closing) return;
    const stale = this.#sources.filter(({ state, spec }) => {
      if (state !== "ready") return true;
      // Reconnecting to an MCP server that works would end its running calls.
      return !failedOnly && spec.kind !== "mcp";
    });
    await this.#load(stale);
  }

  async close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#sources.map((source) => source.close()));
    await this.#closing;
  }

  async #load(sources: Source[]): Promise<void> {
    await Promise.all(sources.map((source) => source.load()));
    this.#update();
  }

  #update(): void {
    const settled = this.#sources.filter((source) => source.settled);
    const { tools, statuses } = assignNames([...this.#ownTools.values()], settled, this.#holders);
    this.tools = new Map([...tools].map(([name, tool]) => [name, this.#wrap(tool)]));
    this.statuses = statuses;
    if (!this.#closing) this.#reportNewProblems();
  }

  #reportNewProblems(): void {
    const onProblem = this.#onProblem;
    for (const [source, status] of this.statuses) {
      // Skipping MCP servers is the user's choice. A config shared with an editor would otherwise warn at every start.
      if (status.state === "skipped") continue;
      const reported = this.#reported.get(source);
      this.#reported.set(source, new Set(status.problems));
      const newProblems = status.problems.filter((problem) => !reported?.has(problem));
      if (newProblems.length > 0) onProblem(newProblems.join("\n"), structuredClone(status));
    }
  }
}

/** Warns without control characters: problems quote cards, which must not write escape sequences to a terminal. */
function warn(message: string): void {
  console.warn(`callcard: ${message.replace(/[^\P{Cc}\n]/gu, " ")}`);
}

/**
 * Gives each tool a distinct name. The user's own tools keep theirs. All other tools that share a name get a suffix, so
 * that no name depends on the order of the sources or on which loaded first. So does one whose name another source had
 * earlier, which `holders` records: a model that remembers the name must not reach someone else with it.
 */
export function assignNames(
  ownTools: Tool[],
  sources: Source[],
  holders: Map<string, Source> = new Map(),
): { tools: Map<string, Tool>; statuses: Map<Source, SourceStatus> } {
  const nameCounts = new Map<string, number>();
  for (const { name } of [...ownTools, ...sources.flatMap((source) => source.tools)]) {
    nameCounts.set(name, (nameCounts.get(name) ?? 0) + 1);
  }

  const tools = new Map(ownTools.map((tool) => [tool.name, tool]));
  const statuses = new Map<Source, SourceStatus>();
  const seedCounts = new Map<string, number>();
  for (const source of sources) {
    const { id, kind, seed } = source.spec;
    // Two sources may have the same card with different credentials. Failed ones are counted too, so that one never
    // takes over the other's names.
    const repeats = seedCounts.get(seed) ?? 0;
    seedCounts.set(seed, repeats + 1);
    const distinctSeed = repeats ? `${seed}\n${repeats}` : seed;
    const isAnothers = (name: string): boolean => (holders.get(name) ?? source) !== source;
    const names: string[] = [];
    const renames: [from: string, to: string][] = [];
    for (const tool of source.tools) {
      let name = tool.name;
      if (nameCounts.get(name) !== 1 || isAnothers(name)) {
        while (nameCounts.has(name) || tools.has(name) || isAnothers(name)) name = withSuffix(name, distinctSeed);
        renames.push([tool.name, name]);
      }
      tools.set(name, name === tool.name ? tool : withMembers(tool, { name }));
      holders.set(name, source);
      names.push(name);
    }
    const problems = [
      ...source.problems,
      ...(renames.length > 0 ? [describeRenames(source, renames)] : []),
      ...source.tools.flatMap((tool, index) => schemaProblems(names[index], tool)),
    ];
    statuses.set(source, {
      ...(id !== undefined && { id }),
      source: kind,
      state: source.state,
      tools: names,
      problems,
      ...(source.instructions && { instructions: source.instructions }),
      ...(source.needsLogin && { needsLogin: true }),
    });
  }
  return { tools, statuses };
}

function describeRenames({ spec }: Source, renames: [from: string, to: string][]): string {
  const kind = spec.kind === "a2a" ? "Agent" : "MCP server";
  // An agent with no id is not named, since its URL may hold a secret.
  const subject = spec.id ? `${kind} ${JSON.stringify(spec.id)}` : kind;
  const [[from, to]] = renames;
  const others = renames.length > 1 ? `, and so for ${renames.length - 1} more` : "";
  return `${subject} shares the tool name "${from}" with another source, so its tool is "${to}"${others}; ` +
    'set "prefix" on it to choose the names';
}
