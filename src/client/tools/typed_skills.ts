import type { JsonObject } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { readSkillModes, type TypedMode } from "../../protocol/extensions/media_type_schemas.ts";
import { checkSchema } from "../answer/schema.ts";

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
export function typedSkills(card: AgentCard): Map<string, SkillTyping> {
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
