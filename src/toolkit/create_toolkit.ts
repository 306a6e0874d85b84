import { ConfigError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import type { Tool } from "../tool/tool.ts";
import { loadConfig } from "./config_source.ts";
import { toolMethods } from "./tool_methods.ts";
import { ToolRegistry } from "./tool_registry.ts";
import type { ToolkitOptions } from "./options.ts";
import type { Skill } from "./skill.ts";
import { checkSkills, contentSkills, skillsPrompt, skillTool } from "./skill_tool.ts";
import { agentSpec, configSpecs, withParsedAgents } from "./specs.ts";
import type { SourceSpec } from "./source.ts";
import type { Toolkit } from "./toolkit.ts";

const NO_BUILTINS = "There are no built-in tools, since a served agent would hand them to remote callers; " +
  'make your own with defineTool, or name a server under "mcpServers"';

/** A skill with `output` differs from other code skills only in the type that `run` gives, which the server checks. */
function skillsOf({ skills = [] }: ToolkitOptions): Skill[] {
  return [...skills] as Skill[];
}

function toolkitOf(registry: ToolRegistry, options: ToolkitOptions, profile?: JsonObject): Toolkit {
  const skills = skillsOf(options);
  const prompt = skillsPrompt(contentSkills(skills));
  const tools = (): Tool[] => [...registry.tools.values()];
  const toolkit: Toolkit = {
    ...options.telemetry && { telemetry: options.telemetry },
    tools,
    get: (name) => registry.tools.get(name),
    ...toolMethods(tools, (name) => toolkit.get(name)),
    register(...added) {
      registry.register(added);
      return toolkit;
    },
    addAgent: async (agent) => structuredClone(await registry.add(agentSpec(agent, options))),
    refresh: ({ failedOnly = false } = {}) => registry.refresh(failedOnly),
    status: () => registry.status(),
    skills: () => [...skills],
    skillsPrompt: () => prompt,
    profile: () => profile,
    close: () => registry.close(),
    [Symbol.asyncDispose]: () => registry.close(),
  };
  return toolkit;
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
  const { mcpConfig, agents = [], builtins, signal } = withParsedAgents(options);
  if (builtins) throw new ConfigError("NO_BUILTINS", NO_BUILTINS);
  checkSkills(skillsOf(options));
  signal?.throwIfAborted();

  const config = mcpConfig === undefined ? undefined : await loadConfig(mcpConfig, options);
  const specs = config ? configSpecs(config, options) : [];
  for (const agent of agents) specs.push(agentSpec(agent, options));
  // Agents come before servers, whether the config or `agents` names them.
  specs.sort((a, b) => Number(a.kind === "mcp") - Number(b.kind === "mcp"));
  return await openToolkit(specs, options, config?.a2a);
}

/** Loads these sources into a toolkit. */
export async function openToolkit(
  specs: SourceSpec[],
  options: ToolkitOptions,
  profile?: JsonObject,
): Promise<Toolkit> {
  const { extraTools = [], signal } = options;
  const registry = new ToolRegistry(specs, options);
  const loadable = contentSkills(skillsOf(options));
  registry.register(loadable.length > 0 ? [skillTool(loadable), ...extraTools] : extraTools);

  const abort = (): Promise<void> => registry.close();
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  try {
    await registry.refresh(false);
    signal?.throwIfAborted();
  } catch (error) {
    await registry.close();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
  return toolkitOf(registry, options, profile);
}
