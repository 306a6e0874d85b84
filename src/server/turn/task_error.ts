import { CallcardError } from "../../lib/errors.ts";

/**
 * Thrown by a skill to fail its task with a message that the caller sees. Of any other error the caller learns nothing.
 *
 * @example
 * ```ts
 * import { type Skill, TaskError } from "@callcard/a2a";
 *
 * const half: Skill = {
 *   name: "half",
 *   description: "Halves a number",
 *   run(task) {
 *     if (Number.isNaN(Number(task.text))) throw new TaskError("Send a number, such as 42");
 *     return String(Number(task.text) / 2);
 *   },
 * };
 * ```
 */
export class TaskError extends CallcardError {
  /** The name of the error's class. */
  override name = "TaskError";

  /** `message` is shown to the caller. */
  constructor(message: string, options?: ErrorOptions) {
    super("TASK_FAILED", message, options);
  }
}
