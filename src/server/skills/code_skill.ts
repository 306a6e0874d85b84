import { isObject } from "../../lib/json.ts";
import type { CodeSkill, SkillArtifact, SkillOutcome } from "../../toolkit/skill.ts";
import { completeWith } from "./output.ts";
import type { SkillCall } from "./skill_call.ts";
import { TaskView } from "./task_view.ts";
import type { Ending } from "./turn.ts";

const OUTCOMES: unknown[] = ["input-required", "auth-required", "rejected", "completed", "reply"];

/** Runs a code skill, writing its answer as it comes. */
export async function runCodeSkill(skill: CodeSkill, call: SkillCall): Promise<Ending> {
  let result: unknown = skill.run(new TaskView(call));
  // Text that is ready now ends the turn before its writer has had to set a timer.
  if (typeof result !== "string") result = await result;
  // A stream's iterator cannot be ended while it waits, but a pipe can.
  if (result instanceof ReadableStream) {
    result = result.pipeThrough(new TransformStream(), { signal: call.turn.signal });
  }
  if (isObject(result) && Symbol.asyncIterator in result) {
    result = await drain((result as AsyncIterable<unknown>)[Symbol.asyncIterator](), call);
  }
  const { output } = call.types;
  if (output && !isOutcome(result)) return await completeWith(result, output, call);
  call.beginEnding();
  const ending = accept(result, call) ?? { state: "completed" };
  call.answer.close();
  if (output && ending.state === "completed") {
    throw new TypeError(
      `Skill "${skill.name}" has an "output", so it must return that value, not task.done or task.reply`,
    );
  }
  return ending;
}

/**
 * Adds what a stream yields to the answer, and gives its last item: an outcome, or the value that it returns.
 * `for await` would drop that value.
 */
async function drain(items: AsyncIterator<unknown>, call: SkillCall): Promise<unknown> {
  try {
    while (!call.turn.isOver) {
      const { done, value } = await items.next();
      if (done || isOutcome(value)) return value;
      accept(value, call);
      const backpressure = call.turn.backpressure();
      if (backpressure) await backpressure;
    }
  } finally {
    await items.return?.();
  }
}

/** Adds one value from the skill to its answer, or gives the ending that the value stands for. */
function accept(value: unknown, call: SkillCall): Ending | undefined {
  if (Array.isArray(value) && value.some((item) => kindOf(item) === "artifact")) {
    for (const item of value) accept(item, call);
    return undefined;
  }
  if (isOutcome(value)) {
    const said = call.answer.parts(value.parts);
    if (value.kind !== "reply") return { state: value.kind, said };
    return { state: "completed", said, direct: said.length > 0 };
  }
  if (kindOf(value) === "artifact") call.answer.addArtifact(value as SkillArtifact);
  else if (value !== undefined && value !== null) call.answer.append(value);
}

function kindOf(value: unknown): unknown {
  return isObject(value) ? value.kind : undefined;
}

/** The value of an `output` may have a `kind` of its own. */
function isOutcome(value: unknown): value is SkillOutcome {
  return OUTCOMES.includes(kindOf(value)) && Array.isArray((value as SkillOutcome).parts);
}
