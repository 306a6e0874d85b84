// A question's Standard Schema is code, often a closure, so it cannot be stored. The process that asked keeps it.
import { type InputRequest, writeInputRequest } from "../protocol/extensions/structured_input.ts";
import { JSON_FORM } from "../protocol/markers.ts";
import type { Part } from "../protocol/message.ts";
import { isPlain, isStandardSchema } from "../tool/schema/standard.ts";
import type { SkillSchema } from "../toolkit/skill.ts";

/** A task that is canceled or never answered does not say so here. */
const MAX_WAITING_TASKS = 2000;

/** By task, oldest first. It is the process's and not a handler's, since a Worker may make a handler for each request. */
const keptSchemas = new Map<string, { byQuestion: Map<string, SkillSchema>; isNeeded: boolean }>();

function keyOf({ id, schema }: InputRequest): string {
  return JSON.stringify([id, schema]);
}

/** The part that asks for an answer. It notes whether the JSON form in `request` is all of the skill's `own` schema. */
export function askingPart(taskId: string, request: InputRequest, own: SkillSchema | undefined): Part {
  const part = writeInputRequest(request);
  if (!own || !isStandardSchema(own)) return part;
  const isWhole = isPlain(own);
  const { byQuestion = new Map(), isNeeded = false } = keptSchemas.get(taskId) ?? {};
  keptSchemas.set(taskId, { byQuestion: byQuestion.set(keyOf(request), own), isNeeded: isNeeded || !isWhole });
  if (keptSchemas.size > MAX_WAITING_TASKS) {
    const tasks = [...keptSchemas.keys()];
    forgetSchemas(tasks.find((id) => !keptSchemas.get(id)?.isNeeded) ?? tasks[0]);
  }
  return { ...part, metadata: { ...part.metadata, [JSON_FORM]: isWhole ? "whole" : "partial" } };
}

export function keptSchema(taskId: string, request: InputRequest): SkillSchema | undefined {
  return keptSchemas.get(taskId)?.byQuestion.get(keyOf(request));
}

export function forgetSchemas(taskId: string): void {
  keptSchemas.delete(taskId);
}
