import { quote } from "../../lib/quote.ts";
import { cardProblems } from "../../protocol/dialects/calling/read_card.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import type { OfferedSkills } from "./offered_skills.ts";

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
