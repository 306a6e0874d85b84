import type { JsonObject } from "../lib/json.ts";
import type { StandardSchema } from "../tool/schema/standard.ts";
import type { ContentSkill, Skill, SkillInfo, SkillResult, SkillTask, TypedSkillResult } from "./skill.ts";

/** A code skill for `defineSkill`. Without `output`, `run` gives what any skill's does. */
export interface SkillDefinition<Input = JsonObject, Output = unknown, Result = SkillResult> extends SkillInfo {
  /** Checks `task.input`: a JSON Schema, or a Standard Schema such as Zod's, from which its type is inferred. */
  input?: StandardSchema<Input> | JsonObject;
  /** Checks the value that `run` returns, in the same way. */
  output?: StandardSchema<Output> | JsonObject;
  /** Runs one turn. */
  run(task: SkillTask<Input>): Result | Promise<Result>;
}

/**
 * Makes a skill whose `task.input` and result have the types of its schemas.
 *
 * @example
 * ```ts
 * import { defineSkill } from "@callcard/a2a";
 *
 * const half = defineSkill<{ n: number }, { half: number }>({
 *   name: "half",
 *   description: "Halves a number",
 *   input: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
 *   output: { type: "object", properties: { half: { type: "number" } }, required: ["half"] },
 *   run: (task) => ({ half: task.input.n / 2 }),
 * });
 * ```
 */
export function defineSkill<Input = JsonObject, Output = unknown>(
  definition: SkillDefinition<Input, Output, TypedSkillResult<NoInfer<Output>>> & { output: object },
): Skill;
/** Makes a skill whose `task.input` has the type of its schema. */
export function defineSkill<Input = JsonObject>(definition: SkillDefinition<Input> & { output?: undefined }): Skill;
/** Makes a skill that is instructions for a model. */
export function defineSkill(definition: ContentSkill): Skill;
export function defineSkill(definition: SkillInfo): Skill {
  return definition as Skill;
}
