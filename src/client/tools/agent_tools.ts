import type { Agent } from "../../config/agent.ts";
import { keepsSkill } from "../../config/tool_filter.ts";
import type { CallcardError } from "../../lib/errors.ts";
import { clip, quote } from "../../lib/quote.ts";
import type { AgentCard, AgentSkill } from "../../protocol/card.ts";
import { toolNames } from "../../tool/names.ts";
import type { Tool } from "../../tool/tool.ts";
import type { ToolSpec } from "../../tool/tool_spec.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { type Connection, connectionOver } from "../calls/connect.ts";
import { openClient } from "../calls/open_client.ts";
import { RemoteError } from "../errors.ts";
import { type RemoteOptions, unknownLimits, warnOfUnknownLimits } from "../options.ts";
import { takesText } from "./arguments.ts";
import { AgentToolCall } from "./call_tool.ts";
import { cancelTask } from "./cancel.ts";
import { inputSchema } from "./input_schema.ts";
import { type OfferedSkills, offeredSkills, problemsOf } from "./offered_skills.ts";
import { REMOTE, type RemoteTool } from "./remote_tool.ts";

const MAX_LISTED_SKILLS = 50;
const SKILL_DESCRIPTIONS_LENGTH = 3000;

/** A description goes into every model request, so a card cannot make it as long as it likes. */
function describe(card: AgentCard, skill?: AgentSkill): string {
  const agent = `agent ${quote(card.name)}${card.description && `: ${clip(card.description, skill ? 300 : 1000)}`}`;
  if (!skill) return `Asks the ${agent}`;
  const examples = skill.examples.slice(0, 5).map(quote).join(", ");
  return [
    clip(skill.description, 1000),
    `Skill ${quote(skill.name)} of the ${agent}`,
    examples && `Examples: ${examples}`,
    !takesText(skill) && `It takes ${clip(skill.inputModes.join(", "), 200)}: pass "data" or "files"`,
  ].filter(Boolean).join("\n");
}

/** Describes the one tool that stands for all of these skills. The more there are, the less is said of each. */
function describeAll(card: AgentCard, skills: AgentSkill[]): string {
  if (!skills.length) return describe(card);
  const listed = skills.slice(0, MAX_LISTED_SKILLS);
  const share = Math.min(300, Math.floor(SKILL_DESCRIPTIONS_LENGTH / listed.length));
  const lines = listed.map(({ name, description }) =>
    `- ${clip(name, 80)}${description && `: ${clip(description, share)}`}`.replace(/\s+/g, " ")
  );
  if (skills.length > listed.length) lines.push(`- and ${skills.length - listed.length} more`);
  return [describe(card), "Its skills:", ...lines].join("\n");
}

/** What a model is shown of an agent's tool. */
export function agentDefinition({ name, description, tags, input, output }: ToolSpec): Omit<Tool, "execute"> {
  // Copies, since frameworks change schemas in place.
  const optional = { ...output && { outputSchema: structuredClone(output) }, ...tags && { tags: [...tags] } };
  return { name, description, inputSchema: inputSchema(input), ...optional, source: "a2a" };
}

function toolsOver(
  client: AgentClient,
  { skills, typings, failure }: OfferedSkills,
  locked: ToolSpec[] = [],
): [Tool, ToolSpec][] {
  const { card, config } = client;
  const { prefix, skills: wanted, tools: mode } = config.agent;
  const namePrefix = (prefix || card.name).normalize();
  const lockedNames = new Map(locked.map(({ id, name }) => [id, name]));
  function toolFor(ownName: string, description: string, skill?: AgentSkill): [Tool, ToolSpec] {
    const name = lockedNames.get(skill?.id) ?? ownName;
    const typing = skill && typings.get(skill.id);
    const said = { description, tags: skill?.tags, input: typing?.input?.schema, output: typing?.output?.schema };
    const skillName = skill?.name === skill?.id ? undefined : skill?.name;
    const spec = { name, id: skill?.id, ...config.inAnswers.redactJson({ ...said, skillName }) };
    const tool: RemoteTool = {
      ...agentDefinition(spec),
      [REMOTE]: { key: client.conversationKey, name, skillId: skill?.id, client: () => client },
      execute: (args, ctx) => new AgentToolCall(client, { name, skill, typing }, ctx ?? {}).run(args),
      cancel: (taskId, ctx) => cancelTask(client, taskId, ctx ?? {}),
    };
    return [tool, spec];
  }
  const isKept = ({ id, name }: AgentSkill): boolean => keepsSkill(config.agent, id, name);

  const kept = skills.filter(isKept);
  if (skills.length && !kept.length) {
    if (!wanted?.length) return [];
    // The wanted skills may be on the extended card.
    if (failure) throw failure;
    const offered = quote(skills.map((skill) => skill.id).join(", "));
    throw config.explain(
      new RemoteError("UNKNOWN_SKILL", `"skills" names none of the card's skills, which are ${offered}`),
    );
  }
  if (mode === "one" || !skills.length) return [toolFor(toolNames(namePrefix, [""])[0], describeAll(card, kept))];
  // Every skill is named, so that a name does not depend on which others are kept.
  const names = toolNames(namePrefix, skills.map((skill) => skill.id));
  return skills.flatMap((skill, index) => isKept(skill) ? [toolFor(names[index], describe(card, skill), skill)] : []);
}

/**
 * Loads an agent's card and makes a tool of each skill, or one tool if it lists none or `tools` is `"one"`. With
 * credentials, the skills of its extended card count too. Rejects, with the reason and the fix, when the agent cannot be
 * used.
 *
 * @example
 * ```ts
 * import { agentTools, createHandler, createToolkit } from "@callcard/a2a";
 *
 * const peer = await createToolkit({ skills: [{ name: "shout", description: "Shouts", run: (t) => t.text + "!" }] });
 * const handler = createHandler(peer, { a2a: { name: "Crier" } });
 *
 * const [shout] = await agentTools({ card: "https://crier.example" }, {
 *   fetch: (url, init) => handler(new Request(url, init)),
 * });
 * console.log(shout.name, (await shout.execute({ task: "hello" })).output); // Crier_shout hello!
 * await handler.close();
 * ```
 */
export async function agentTools(agent: Agent, options: RemoteOptions = {}): Promise<Tool[]> {
  warnOfUnknownLimits(options.limits);
  const client = await openClient(agent, options);
  return toolsOver(client, await offeredSkills(client, options)).map(([tool]) => tool);
}

/** An agent that is ready to be called. */
export interface LoadedAgent {
  tools: Tool[];
  /** One for each tool. */
  specs: ToolSpec[];
  /** The connection that the tools share. */
  connection: Connection;
  /** What is wrong with the card or the options, although the agent can be used. */
  problems: string[];
  /** Why the extended card's tools are missing. */
  shortfall?: CallcardError;
  /** When its card expires. */
  freshUntil: number;
}

/** Loads an agent for a toolkit. `id` names the agent in messages, and the tools that are `locked` keep their names. */
export async function loadAgent(
  agent: Agent,
  options: RemoteOptions & { locked?: ToolSpec[] } & { id?: string } = {},
): Promise<LoadedAgent> {
  const client = await openClient(agent, options);
  const offered = await offeredSkills(client, options);
  const made = toolsOver(client, offered, options.locked);
  return {
    tools: made.map(([tool]) => tool),
    specs: made.map(([, spec]) => spec),
    connection: connectionOver(client, options),
    problems: [...unknownLimits(options.limits), ...problemsOf(client, offered)],
    shortfall: offered.failure,
    freshUntil: client.cardFreshUntil,
  };
}
