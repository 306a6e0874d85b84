import { type Agent, createToolkit, type Env, type Fetch, type JsonObject, type Toolkit } from "@callcard/a2a";
import { loadAgent, type LoadedAgent as Tools } from "../../../../src/client/tools/agent_tools.ts";
import { listOf } from "../../../../src/lib/json.ts";
import type { RequestLog } from "../network/request_log.ts";

/** A skill as its card describes it, with the name of the tool that a model would get for it. */
export interface Offer {
  tool: string;
  name: string;
  description: string;
  examples: string[];
  input?: JsonObject;
  givesMarkdown: boolean;
}

export interface LoadedAgent extends Pick<Tools, "connection" | "problems"> {
  name: string;
  toolkit: Toolkit;
  offers: Offer[];
  log: RequestLog;
}

/** Rejects with the reason and the fix if the agent's card cannot be used. */
export async function loadFromPage(
  agent: Agent,
  log: RequestLog,
  options: { env: Env; fetch: Fetch; signal: AbortSignal },
): Promise<LoadedAgent> {
  if (agent.tokenCommand || (agent.oauth && !agent.oauth.tokenUrl)) {
    const cannot = agent.tokenCommand ? 'run a "tokenCommand"' : "use a login";
    throw new Error(`A page cannot ${cannot}. In its place, write "headers": { "Authorization": "Bearer \${TOKEN}" }.`);
  }
  const { tools, specs, connection, problems } = await loadAgent(agent, { ...options, fetch: log.wrap(options.fetch) });
  const { name, skills, json } = connection.card;
  const offers = specs.map(({ name: tool, id, skillName = id ?? "Any request", description, input }) => {
    // The public card does not describe the tool for a whole agent, or one for a skill on the extended card.
    const skill = skills.find((skill) => skill.id === id);
    const { outputModes = json.defaultOutputModes } = Object(listOf(json.skills).find((one) => Object(one).id === id));
    const givesMarkdown = listOf(outputModes).includes("text/markdown");
    return { name: skillName, description, examples: [], ...skill, tool, input, givesMarkdown };
  });
  const toolkit = await createToolkit({ extraTools: tools, onProblem() {} });
  return { name, toolkit, offers, log, connection, problems };
}
