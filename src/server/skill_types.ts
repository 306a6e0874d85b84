// A skill's `input` and `output`: what the card says of them, and how a value is checked.
import { ConfigError, messageOf } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import type { Message, Part } from "../protocol/message.ts";
import { withSuffix } from "../tool/names.ts";
import { type ArgumentChecker, checkerOf } from "../tool/schema/check.ts";
import { normalize } from "../tool/schema/normalize.ts";
import { isStandardSchema, toJsonSchema } from "../tool/schema/standard.ts";
import type { Skill, SkillSchema } from "../toolkit/skill.ts";

export interface DataType {
  mediaType: string;
  jsonSchema: JsonObject;
  check: ArgumentChecker;
}

export interface SkillTypes {
  input?: DataType;
  output?: DataType;
}

/** Throws for a schema of which some part would go unchecked, or fail at every call. */
function requireCheckable(schema: JsonObject): void {
  const faults = new Set<string>();
  normalize(schema, faults);
  for (const fault of faults) throw new TypeError(fault.replace(/, and (one )?is left out$/, ""));
  checkerOf(schema);
}

/** The schema as the card or a question shows it. Throws if it has no such form, or is for input but not an object's. */
export function publishedSchema(schema: SkillSchema, side: "input" | "output"): JsonObject {
  if (typeof schema !== "object" || schema === null) {
    throw new TypeError("it must be a JSON Schema or a Standard Schema");
  }
  const jsonSchema = toJsonSchema(schema, side);
  if (Object.values(jsonSchema).some((value) => Object(value)["~standard"])) {
    throw new TypeError("it must be one schema; wrap its keys in z.object() or the like");
  }
  // A2A 0.3 carries only objects as data.
  if (side === "input" && (jsonSchema.type ?? "object") !== "object") throw new TypeError("it must describe an object");
  if (!isStandardSchema(schema)) requireCheckable(schema);
  return JSON.parse(JSON.stringify(jsonSchema));
}

export function invalidSkill(name: string, problem: string): ConfigError {
  return new ConfigError("SKILL_INVALID", `Cannot use the skill ${JSON.stringify(name)}: ${problem}`);
}

/** The first `+json` type among the skill's modes, or else one made from its name. */
function mediaTypeFor(skill: Skill, side: "input" | "output"): string {
  const given = skill[`${side}Modes`]?.find((mode) => /^[\w.-]+\/[\w.-]+\+json$/.test(mode));
  const word = skill.name.toLowerCase().replace(/[^a-z\d_-]+/g, "-").slice(0, 64);
  const name = word === skill.name ? word : withSuffix(word, skill.name);
  return given?.toLowerCase() ?? `application/vnd.callcard.${name}.${side}.v1+json`;
}

function dataTypeOf(skill: Skill, side: "input" | "output"): DataType | undefined {
  const schema = skill[side];
  if (schema === undefined) return undefined;
  try {
    return {
      mediaType: mediaTypeFor(skill, side),
      jsonSchema: publishedSchema(schema, side),
      check: checkerOf(schema),
    };
  } catch (error) {
    throw invalidSkill(skill.name, `its "${side}" cannot be published: ${messageOf(error)}`);
  }
}

/** The types of the skills that have any, by skill. Throws if a schema is unusable, or a media type is ambiguous. */
export function typesOfSkills(skills: Skill[]): Map<Skill, SkillTypes> {
  const bySkill = new Map<Skill, SkillTypes>();
  const schemas = new Map<string, string>();
  const inputs = new Set<string>();
  for (const skill of skills) {
    const input = dataTypeOf(skill, "input");
    const output = dataTypeOf(skill, "output");
    if (input && inputs.has(input.mediaType)) {
      throw invalidSkill(
        skill.name,
        `another skill takes "${input.mediaType}" as its input; give each its own media type`,
      );
    }
    if (input) inputs.add(input.mediaType);
    for (const { mediaType, jsonSchema } of [input ?? [], output ?? []].flat()) {
      const text = JSON.stringify(jsonSchema);
      if ((schemas.get(mediaType) ?? text) !== text) {
        throw invalidSkill(skill.name, `"${mediaType}" already has another schema; give each its own media type`);
      }
      schemas.set(mediaType, text);
    }
    if (input || output) bySkill.set(skill, { input, output });
  }
  return bySkill;
}

/** A part's media type without its parameters, in lower case. */
export function labelOf(part: Part): string | undefined {
  return part.mediaType?.split(";")[0].trim().toLowerCase();
}

/** The part with a skill's input: the one of its media type, or else the only data, since 0.3 cannot label data. */
export function inputPart(type: DataType, { parts }: Message): Part | undefined {
  const data = parts.filter((part) => "data" in part);
  return data.find((part) => labelOf(part) === type.mediaType) ?? (data.length === 1 ? data[0] : undefined);
}
