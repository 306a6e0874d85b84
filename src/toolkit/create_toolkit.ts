import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { checkName, invalidTool } from "../tool/define_tool.ts";
import type { Tool } from "../tool/tool.ts";
import { catalogOf, toolkitStatus } from "./catalog.ts";
import { loadConfig } from "./config_source.ts";
import { toolWrapper } from "./middleware.ts";
import type { Skill } from "./skill.ts";
import { checkSkills, contentSkills, skillsPrompt, skillTool } from "./skill_tool.ts";
import { agentSource, closeSource, configSources, loadSource, type Source } from "./source.ts";
import { toolMethods } from "./tool_methods.ts";
import type { SourceStatus, Toolkit, ToolkitOptions } from "./toolkit.ts";

const NO_BUILTINS = "There are no built-in tools, since a served agent would hand them to remote callers; " +
  'make your own with defineTool, or name a server under "mcpServers"';

/** A skill with `output` differs from other code skills only in the type that `run` gives, which the server checks. */
function skillsOf({ skills = [] }: ToolkitOptions): Skill[] {
  return [...skills] as Skill[];
}

/** Warns without control characters: problems quote cards, which must not write escape sequences to a terminal. */
function warn(message: string): void {
  console.warn(`callcard: ${message.replace(/[^\P{Cc}\n]/gu, " ")}`);
}

/** Throws unless all of the tools can be used together. */
function checkOwnTools(tools: Tool[]): void {
  const names = new Set<string>();
  for (const { name, execute } of tools) {
    checkName(name);
    if (typeof execute !== "function") throw invalidTool(name, 'it has no "execute"; make it with defineTool');
    if (names.has(name)) throw invalidTool(name, "another tool has that name");
    names.add(name);
  }
}

/** A toolkit whose sources have yet to be loaded, by its first `refresh`. */
function toolkitOf(sources: Source[], options: ToolkitOptions, profile?: JsonObject): Toolkit {
  const { middleware, telemetry, onProblem = warn } = options;
  const wrap = toolWrapper(middleware, telemetry);
  const skills = skillsOf(options);
  const prompt = skillsPrompt(contentSkills(skills));
  /** The source to which each name was first given, whether or not it still has that tool. */
  const holders = new Map<string, Source>();
  let ownTools: Tool[] = [];
  /** Every tool under its final name, behind the middleware. Every route to a tool starts here. */
  let tools = new Map<string, Tool>();
  let rows = new Map<Source, SourceStatus>();
  let closing: Promise<unknown> | undefined;

  function update(): void {
    const before = rows;
    ({ tools, rows } = catalogOf(ownTools, sources, holders));
    for (const [name, tool] of tools) tools.set(name, wrap(tool));
    if (closing) return;
    for (const [source, row] of rows) {
      // Skipping MCP servers is the user's choice. A config shared with an editor would otherwise warn at every start.
      if (row.state === "skipped") continue;
      const reported = new Set(before.get(source)?.problems);
      const added = row.problems.filter((problem) => !reported.has(problem));
      if (added.length > 0) onProblem(added.join("\n"), structuredClone(row));
    }
  }

  async function close(): Promise<void> {
    await (closing ??= Promise.allSettled(sources.map(closeSource)));
  }

  const list = (): Tool[] => [...tools.values()];
  const get = (name: string): Tool | undefined => tools.get(name);
  const toolkit: Toolkit = {
    ...telemetry && { telemetry },
    tools: list,
    get,
    ...toolMethods(list, get),
    register(...added) {
      checkOwnTools([...ownTools, ...added]);
      ownTools = [...ownTools, ...added];
      update();
      return toolkit;
    },
    async addAgent(agent) {
      const added = agentSource(agent, options);
      if (closing) throw new ConfigError("TOOLKIT_CLOSED", "Cannot add an agent: the toolkit is closed");
      // One that is already there is loaded again, since a duplicate would rename its tools.
      const source = sources.find(({ identity }) => identity === added.identity) ?? added;
      if (source === added) sources.push(source);
      await loadSource(source);
      update();
      return structuredClone(rows.get(source) as SourceStatus);
    },
    async refresh({ failedOnly = false } = {}) {
      if (closing) return;
      // Reconnecting to an MCP server that works would end its running calls.
      const stale = sources.filter(({ state, kind }) => state !== "ready" || (!failedOnly && kind !== "mcp"));
      await Promise.all(stale.map(loadSource));
      update();
    },
    status: () => structuredClone([...rows.values(), ...toolkitStatus(ownTools, tools.size)]),
    skills: () => [...skills],
    skillsPrompt: () => prompt,
    profile: () => profile,
    close,
    [Symbol.asyncDispose]: close,
  };
  return toolkit;
}

/** Moves the descriptors in what `parseConfig` returns, which are a list and not a block, to `agents`. */
function withParsedAgents(options: ToolkitOptions): ToolkitOptions {
  const { mcpConfig, agents = [] } = options;
  if (!Array.isArray(agents)) {
    const message = '"agents" must be a list; for an agents block, pass parseAgentsConfig(block)';
    throw new ConfigError("CONFIG_INVALID", message);
  }
  if (!isObject(mcpConfig) || !Array.isArray(mcpConfig.agents)) return options;
  return { ...options, mcpConfig: { ...mcpConfig, agents: undefined }, agents: [...mcpConfig.agents, ...agents] };
}

/**
 * Gathers tools from agents, MCP servers, skills and your own code. All entries load at once, and one that is dead, slow
 * or invalid loses only its own tools: `status()` says why. It rejects only if the options are wrong, the config
 * cannot be read at all, or `signal` aborts.
 *
 * @example
 * ```ts
 * import { createToolkit, defineTool } from "@callcard/a2a";
 *
 * await using toolkit = await createToolkit({
 *   mcpConfig: { agents: { desk: { card: "https://desk.example", disabled: true } } },
 *   extraTools: [defineTool({ name: "now", description: "Tells the time", run: () => new Date().toISOString() })],
 * });
 * console.log(toolkit.status(), await toolkit.execute("now", {}));
 * ```
 */
export async function createToolkit(options: ToolkitOptions = {}): Promise<Toolkit> {
  const { mcpConfig, agents = [], extraTools = [], builtins, signal } = withParsedAgents(options);
  if (builtins) throw new ConfigError("NO_BUILTINS", NO_BUILTINS);
  checkSkills(skillsOf(options));
  signal?.throwIfAborted();

  const config = mcpConfig === undefined ? undefined : await loadConfig(mcpConfig, options);
  const sources = config ? configSources(config, options) : [];
  for (const agent of agents) sources.push(agentSource(agent, options));
  // Agents come before servers, whether the config or `agents` names them.
  sources.sort((a, b) => Number(a.kind === "mcp") - Number(b.kind === "mcp"));
  const toolkit = toolkitOf(sources, options, config?.a2a);
  const loadable = contentSkills(toolkit.skills());
  toolkit.register(...loadable.length > 0 ? [skillTool(loadable)] : [], ...extraTools);

  signal?.throwIfAborted();
  signal?.addEventListener("abort", toolkit.close);
  try {
    await toolkit.refresh();
    signal?.throwIfAborted();
    return toolkit;
  } catch (error) {
    await toolkit.close();
    throw error;
  } finally {
    signal?.removeEventListener("abort", toolkit.close);
  }
}
