// A question's Standard Schema is code, often a closure, so it cannot be stored. The process that asked keeps it.
import { JSON_FORM } from "../protocol/markers.ts";
import { type InputRequest, writeInputRequest } from "../protocol/extensions/structured_input.ts";
import type { Part } from "../protocol/message.ts";
import { isStandardSchema } from "../tool/arguments.ts";
import { isPlain } from "../tool/json_form.ts";
import type { StandardSchema } from "../tool/standard_schema.ts";
import type { SkillSchema } from "../toolkit/skill.ts";

/** A task that is canceled or never answered does not say so here. */
const MAX_TASKS = 2000;

interface KeptSchemas {
  /** By question: a turn may make several and return one. */
  schemas: Map<string, StandardSchema>;
  /** Whether their JSON forms would do as well. */
  arePlain: boolean;
}

/** By task, oldest first. It is the process's and not a handler's, since a Worker may make a handler for each request. */
const kept = new Map<string, KeptSchemas>();

function keyOf({ id, schema }: InputRequest): string {
  return JSON.stringify([id, schema]);
}

/** The part that asks for an answer. It notes whether the JSON form in `request` is all of the skill's `own` schema. */
export function askingPart(taskId: string, request: InputRequest, own: SkillSchema | undefined): Part {
  const part = writeInputRequest(request);
  if (!own || !isStandardSchema(own)) return part;
  const isWhole = isPlain(own);
  const { schemas, arePlain } = kept.get(taskId) ?? { schemas: new Map(), arePlain: true };
  kept.set(taskId, { schemas: schemas.set(keyOf(request), own), arePlain: arePlain && isWhole });
  if (kept.size > MAX_TASKS) {
    const tasks = [...kept.keys()];
    kept.delete(tasks.find((id) => kept.get(id)?.arePlain) ?? tasks[0]);
  }
  return { ...part, metadata: { ...part.metadata, [JSON_FORM]: isWhole ? "whole" : "partial" } };
}

export function keptSchema(taskId: string, request: InputRequest): StandardSchema | undefined {
  return kept.get(taskId)?.schemas.get(keyOf(request));
}

export function forgetSchemas(taskId: string): void {
  kept.delete(taskId);
}
