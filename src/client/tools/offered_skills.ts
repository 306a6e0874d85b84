// Which skills an agent offers to this caller, with their schemas, and what is wrong with its card.
import type { CallcardError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentCard, AgentSkill } from "../../protocol/card.ts";
import { cardProblems } from "../../protocol/dialects/calling/read_card.ts";
import { readSkillModes, type TypedMode } from "../../protocol/extensions/media_type_schemas.ts";
import { checkSchema } from "../answer/schema.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { cardTimeout, readExtendedCard } from "../calls/open_client.ts";
import { codeOf, RemoteError } from "../errors.ts";
import type { RemoteOptions } from "../options.ts";

/** A media type whose schema can be used. */
export interface UsableMode {
  mediaType: string;
  schema: JsonObject;
}

/** What a card's schemas add to one skill. */
export interface SkillTyping {
  input?: UsableMode;
  output?: UsableMode;
  /** The media types to accept. An agent may give typed output only to a caller that lists it. */
  acceptedOutputModes?: string[];
  /** Why a schema that the card names was left out. */
  problems: string[];
}

/** The typing of each skill that has any, by the skill's id. */
function typedSkills(card: AgentCard): Map<string, SkillTyping> {
  // A thousand skills may share one huge schema.
  const checked = new Map<unknown, ReturnType<typeof checkSchema>>();
  const typings = new Map<string, SkillTyping>();
  for (const { skillId, outputModes, ...modes } of readSkillModes(card.json)) {
    const problems: string[] = [];
    const usable = (side: string, mode?: TypedMode): UsableMode | undefined => {
      if (!mode) return undefined;
      const { schema, fault } = checked.get(mode.schema) ?? checkSchema(mode.schema);
      checked.set(mode.schema, { schema, fault });
      if (schema) return { mediaType: mode.mediaType, schema };
      problems.push(`Skill ${quote(skillId)} has an untyped ${side}: its schema ${fault}. Its publisher can mend that`);
      return undefined;
    };
    const input = usable("input", modes.input);
    const output = usable("output", modes.output);
    const acceptedOutputModes = output && [...new Set([output.mediaType, ...outputModes, "text/plain"])];
    typings.set(skillId, { input, output, acceptedOutputModes, problems });
  }
  return typings;
}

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
  const { signal, verifyCard } = options;
  try {
    const card = await client.run(
      { signal, timeout: ms },
      (context) => readExtendedCard(client, context, verifyCard, RETRIES),
    );
    const byId = new Map(card.skills.map((skill) => [skill.id, skill]));
    const publicIds = new Set(skills.map((skill) => skill.id));
    const added = card.skills.filter((skill) => !publicIds.has(skill.id));
    return {
      skills: [...skills.map((skill) => byId.get(skill.id) ?? skill), ...added],
      typings: new Map([...typings, ...typedSkills(card)]),
    };
  } catch (error) {
    const code = codeOf(error);
    if (code === "ABORTED") throw error;
    const slow = new RemoteError(code, `its extended card took over ${ms}ms`, { retryable: true });
    return { skills, typings, failure: code === "TIMEOUT" ? config.explain(slow) : error as CallcardError };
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
