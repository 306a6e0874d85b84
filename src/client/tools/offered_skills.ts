import type { CallcardError } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentSkill } from "../../protocol/card.ts";
import { cardProblems } from "../../protocol/dialects/calling/read_card.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { startCall } from "../calls/call_context.ts";
import { cardTimeout, readExtendedCard } from "../calls/open_client.ts";
import { codeOf, RemoteError } from "../errors.ts";
import type { RemoteOptions } from "../options.ts";
import { type SkillTyping, typedSkills } from "./typed_skills.ts";

const RETRIES = 2;

/** The skills that an agent offers to this caller. */
export interface OfferedSkills {
  skills: AgentSkill[];
  /** The schemas of those that have any, by id. */
  typings: Map<string, SkillTyping>;
  /** Why the extended card could not be used. `skills` then has only those of the public card. */
  failure?: CallcardError;
}

/**
 * The public card's skills and, where the config has credentials, those of the extended card. The public ones stay
 * first, so that their tools have the same names with or without the others. Rejects only when aborted.
 */
export async function offeredSkills(client: AgentClient, options: RemoteOptions): Promise<OfferedSkills> {
  const { card: { skills, capabilities }, config } = client;
  const typings = typedSkills(client.card);
  if (!capabilities.extendedAgentCard || !client.hasCredentials) return { skills, typings };
  const ms = cardTimeout(config);
  const context = startCall(config, { signal: options.signal }, ms);
  try {
    const card = await context.deadline.run(() => readExtendedCard(client, context, options.verifyCard, RETRIES));
    const byId = new Map(card.skills.map((skill) => [skill.id, skill]));
    const publicIds = new Set(skills.map((skill) => skill.id));
    const added = card.skills.filter((skill) => !publicIds.has(skill.id));
    return {
      skills: [...skills.map((skill) => byId.get(skill.id) ?? skill), ...added],
      typings: new Map([...typings, ...typedSkills(card)]),
    };
  } catch (error) {
    const code = codeOf(error);
    if (code === "ABORTED") throw context.config.explain(error);
    const slow = new RemoteError(code, `its extended card took over ${ms}ms`, { retryable: true });
    return { skills, typings, failure: context.config.explain(code === "TIMEOUT" ? slow : error) };
  }
}

/** What is wrong with an agent that can be used all the same, each with its fix. */
export function problemsOf(
  { card, endpoint: { corrected }, config }: AgentClient,
  { skills, typings, failure }: OfferedSkills,
): string[] {
  const problems = cardProblems(card, skills.length > 0);
  problems.push(...[...typings.values()].flatMap((typing) => typing.problems));
  if (failure) {
    problems.push(`The extended card was not loaded, so only the public skills are tools. ${failure.message}`);
  }
  if (corrected !== undefined) {
    const fault = corrected ? `names ${config.quote(corrected)}, an address from inside its host` : "names no endpoint";
    problems.push(`The card ${fault}, so its own origin is used; publish the real address, or set "url" in the config`);
  }
  for (const wanted of config.agent.skills ?? []) {
    if (skills.some((skill) => skill.id === wanted || skill.name === wanted)) continue;
    problems.push(`"skills" names ${quote(wanted)}, which is not on the card; correct or remove it`);
  }
  return problems;
}
