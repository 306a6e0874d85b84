import { pendingTasks } from "../client/tools/pending.ts";
import { ConfigError } from "../lib/errors.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { mayDoIo } from "../platform/may_do_io.ts";
import { checkName, invalidTool } from "../tool/define_tool.ts";
import { failure, failureOf } from "../tool/failure.ts";
import type { Tool } from "../tool/tool.ts";
import { catalogOf, describeLosses, toolkitStatus } from "./catalog.ts";
import { loadConfig, type LoadedConfig } from "./config_source.ts";
import { lateLoader } from "./late_loading.ts";
import type { Lock } from "./lock/format.ts";
import { findLock, loadLock } from "./lock/load_lock.ts";
import { agentSource, configSources } from "./make_sources.ts";
import { toolWrapper } from "./middleware.ts";
import { closeSource, loadMissing, loadSource, retryDue, type Source, whyMissing } from "./source.ts";
import type { Skill } from "./skill.ts";
import { checkSkills, contentSkills, skillsPrompt, skillTool } from "./skill_tool.ts";
import { toolMethods } from "./tool_methods.ts";
import type { SourceStatus, Toolkit, ToolkitOptions, TypedToolkit } from "./toolkit.ts";
import { toolkitKeeper } from "./with_files.ts";

const NO_BUILTINS = "There are no built-in tools, since a served agent would hand them to remote callers; " +
  'make your own with defineTool, or name a server under "mcpServers"';

const NO_KEY = "An agent that is given in a list has no key, so it is not locked; " +
  'put it in the "agents" block of the config, and pass that as a path or as JSON';

const NOT_READY = "Cannot list the tools yet: a Worker loads them only when they are needed; " +
  'pass a "lock" with every entry, or await toolkit.ready() in the request or skill first';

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

/** A toolkit whose sources have yet to be loaded, by its first `ready` or its first call of a tool that it lacks. */
function toolkitOf(sources: Source[], options: ToolkitOptions, profile?: JsonObject): Toolkit {
  const { middleware, telemetry, onProblem = warn } = options;
  const keeper = toolkitKeeper(options.limits, readyTools);
  const wrap = keeper.wrap = toolWrapper(keeper, middleware, telemetry);
  const skills = skillsOf(options);
  const prompt = skillsPrompt(contentSkills(skills));
  /** The source to which each name was first given, whether or not it still has that tool. */
  const holders = new Map<string, Source>();
  let ownTools: Tool[] = [];
  /** Every tool under its final name, behind the middleware. Every route to a tool starts here. */
  let tools = new Map<string, Tool>();
  let rows = new Map<Source, SourceStatus>();
  let reportedRows = rows;
  let closing: Promise<unknown> | undefined;
  /** The first tools are named all at once, so that no name depends on which source was the quickest. */
  let isStarting = sources.some(({ state }) => state === "pending");
  for (const source of sources) source.onChange = () => isStarting || update();

  function update(): void {
    ({ tools, rows } = catalogOf(ownTools, sources, holders));
    for (const [name, tool] of tools) tools.set(name, wrap(tool));
    if (closing || isStarting) return;
    const before = reportedRows;
    reportedRows = rows;
    for (const [source, row] of rows) {
      // Skipping MCP servers is the user's choice. A config shared with an editor would otherwise warn at every start.
      if (row.state === "skipped") continue;
      const reported = new Set(before.get(source)?.problems);
      const added = row.problems.filter((problem) => !reported.has(problem));
      added.push(...describeLosses(source, before.get(source)?.tools ?? [], row.tools));
      if (added.length > 0) onProblem(added.join("\n"), structuredClone(row));
    }
  }

  async function close(): Promise<void> {
    await (closing ??= Promise.allSettled(sources.map(closeSource)));
  }

  function endStart(): void {
    if (!isStarting) return;
    isStarting = false;
    update();
  }

  function list(): Tool[] {
    if (isStarting) throw new ConfigError("TOOLKIT_NOT_READY", NOT_READY);
    retryDue(sources);
    return [...tools.values()];
  }

  async function readyTools(): Promise<Tool[]> {
    await toolkit.ready();
    return list();
  }

  async function refresh({ failedOnly = false } = {}): Promise<void> {
    // A locked entry that has not been called has nothing to renew.
    const stale = sources.filter(({ state, loaded }) => state !== "ready" || (!failedOnly && loaded));
    await Promise.all(stale.map((source) => loadSource(source, source.state !== "pending")));
    endStart();
  }

  const get = (name: string): Tool | undefined => tools.get(name);
  const methods = toolMethods(list, get, keeper);
  const toolkit: Toolkit = {
    ...telemetry && { telemetry },
    tools: list,
    get,
    ...methods,
    async execute(name, args, ctx) {
      if (!tools.has(name)) {
        try {
          ctx = await loadMissing(name, sources, holders.get(name), ctx);
          endStart();
        } catch (error) {
          return failureOf(error);
        }
      }
      if (!isStarting) retryDue(sources);
      if (tools.has(name)) return await methods.execute(name, args, ctx);
      return failure("UNKNOWN_TOOL", `Unknown tool: ${name}${whyMissing(sources, holders.get(name))}`);
    },
    async pending(ctx = {}) {
      const ready = await readyTools();
      const lacksAgents = sources.some(({ kind, state }) => kind === "a2a" && ["failed", "pending"].includes(state));
      return await pendingTasks(ready, ctx, lacksAgents);
    },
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
      if (source === added) sources.push(Object.assign(added, { onChange: update }));
      await loadSource(source, source !== added);
      update();
      return structuredClone(rows.get(source) as SourceStatus);
    },
    ready: async () => await (isStarting ? refresh({ failedOnly: true }) : retryDue(sources)),
    refresh,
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

async function lockOf({ lock }: ToolkitOptions, config?: LoadedConfig): Promise<Lock | undefined> {
  if (lock !== undefined) return lock === false ? undefined : await loadLock(lock);
  return config?.lockPath === undefined ? undefined : await findLock(config.lockPath, (denial) => {
    const message = `${denial}. If there is a lock, it is not used; pass lock: false if there is none`;
    config.problems.push({ message, reason: message });
  });
}

/**
 * Gathers tools from agents, MCP servers, skills and your own code. All entries load at once, and one that is dead, slow
 * or invalid loses only its own tools: `status()` says why. An entry that a lock has loads at its first call. It rejects
 * only if the options are wrong, the config or the lock cannot be read at all, or `signal` aborts.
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
export function createToolkit(options?: ToolkitOptions): Promise<Toolkit>;
/** With the type that `callcard lock --types` writes, a wrong name or argument does not compile. */
export function createToolkit<Tools>(options?: ToolkitOptions): Promise<TypedToolkit<Tools>>;
export function createToolkit(options: ToolkitOptions = {}): Promise<unknown> {
  return gatherToolkit(options);
}

/** `loaded` takes the place of `mcpConfig`, for a caller that has read the config itself. */
export async function gatherToolkit(options: ToolkitOptions, loaded?: LoadedConfig): Promise<Toolkit> {
  const { mcpConfig, agents = [], extraTools = [], builtins, signal } = withParsedAgents(options);
  if (builtins) throw new ConfigError("NO_BUILTINS", NO_BUILTINS);
  checkSkills(skillsOf(options));
  signal?.throwIfAborted();
  const loadLate = lateLoader(options.env);

  const config = mcpConfig === undefined ? loaded : await loadConfig(mcpConfig, options);
  const lock = await lockOf(options, config);
  const sources = config ? configSources(config, options, lock) : [];
  for (const agent of agents) sources.push({ ...agentSource(agent, options), problems: lock ? [NO_KEY] : [] });
  // Agents come before servers, whether the config or `agents` names them.
  sources.sort((a, b) => Number(a.kind === "mcp") - Number(b.kind === "mcp"));
  const toolkit = toolkitOf(sources, options, config?.a2a);
  const loadable = contentSkills(toolkit.skills());
  toolkit.register(...loadable.length > 0 ? [skillTool(loadable)] : [], ...extraTools);

  signal?.throwIfAborted();
  if (!sources.some(({ state }) => state === "pending") || !mayDoIo()) return toolkit;
  if (loadLate) return loadLate(toolkit, sources);
  signal?.addEventListener("abort", toolkit.close);
  try {
    await toolkit.ready();
    signal?.throwIfAborted();
    return toolkit;
  } catch (error) {
    await toolkit.close();
    throw error;
  } finally {
    signal?.removeEventListener("abort", toolkit.close);
  }
}
