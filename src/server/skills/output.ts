// The answer of a skill that has an `output` schema.
import { tryParse } from "../../lib/json.ts";
import type { DataType } from "../skill_types.ts";
import type { SkillCall } from "./skill_call.ts";
import type { Ending } from "./turn.ts";

/** Completes the task with the value. Throws if it does not fit, so that the detail goes to `onError` alone. */
export async function completeWith(value: unknown, type: DataType, call: SkillCall): Promise<Ending> {
  const checked = value === undefined ? { issues: ["it gave no value"] } : await type.check(value);
  if ("issues" in checked) {
    throw new TypeError(
      `The result of skill "${call.turn.skillName}" does not fit its "output": ${checked.issues.join("; ")}`,
    );
  }
  call.beginEnding();
  const parts = [{ data: checked.value, mediaType: type.mediaType }];
  call.answer.addArtifact({ kind: "artifact", artifact: { artifactId: "output", parts } });
  return { state: "completed" };
}

export function outputInstructions({ jsonSchema }: DataType): string {
  return `Your final reply must be only a JSON value that fits this JSON Schema:\n${JSON.stringify(jsonSchema)}`;
}

/** The value in a model's reply. Models often put JSON in a code fence, whatever they are told. */
export function valueOfReply(text: string): unknown {
  return tryParse(text.trim().replace(/^```(?:json)?([^]*)```$/i, "$1"));
}

/** What to tell a model whose reply does not fit. */
export async function correctionOf(text: string, type: DataType): Promise<string | undefined> {
  const value = valueOfReply(text);
  const checked = value === undefined ? { issues: ["it is not JSON"] } : await type.check(value);
  if ("value" in checked) return undefined;
  return `Your reply does not fit the schema: ${checked.issues.join("; ")}. Reply again with only the corrected JSON.`;
}
