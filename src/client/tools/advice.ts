// How a call can be continued: as data in `metadata.next`, and as a sentence for a model at the end of the output.
import type { ToolMetadata, ToolResult } from "../../tool/tool.ts";

/** The metadata of a call that can be continued. `advice` is also the end of its output. */
export type Continuation = Pick<ToolMetadata, "next"> & { advice: string };

/** Every sentence names an argument's value through this, so that `withTaskAlias` can replace it. */
function argument(name: "replyTo" | "waitFor", id: string): string {
  return `${name}: ${id}`;
}

export function keepsRunning(id: string): Continuation {
  const advice = `. The task keeps running: call this tool again with ${argument("waitFor", id)}`;
  return { next: { waitFor: id }, advice };
}

export function mayKeepWaiting(id: string): Continuation {
  return { next: { waitFor: id }, advice: `. To keep waiting, call this tool again with ${argument("waitFor", id)}` };
}

export function needsSignIn(id: string): Continuation {
  const advice = `\n(Once the user has signed in, call this tool again with ${argument("waitFor", id)}, ` +
    `or with ${argument("replyTo", id)} if the agent asked for an answer)`;
  return { next: { waitFor: id }, advice };
}

/** For a task that does not go on by itself after a sign-in. */
export function needsMessage(id: string): Continuation {
  const advice = `\n(Once the user has done what it asks, call this tool again with ${
    argument("replyTo", id)
  } and a short task, such as "Go on")`;
  return { next: { replyTo: id }, advice };
}

/** `how` says what form the answer takes. */
export function needsInput(id: string, how: string): Continuation {
  const replyTo = argument("replyTo", id);
  const advice = `(A2A task ${id} needs input. To answer, call this tool again with ${replyTo} and ${how})`;
  return { next: { replyTo: id }, advice };
}

/** `how` says what form the answer takes. */
export function needsPerson(id: string, how: string): Continuation {
  const advice = `(A2A task ${id} needs input that only a person may give. Put the question to your user, and do not ` +
    `answer it yourself. Their application sends the answer, with ${argument("replyTo", id)} and ${how})`;
  return { next: { replyTo: id }, advice };
}

/** A result that tells its reader to continue with `alias` in place of the task's id. Any other is returned as it is. */
export function withTaskAlias(result: ToolResult, alias: string): ToolResult {
  const { next, taskId, advice } = result.metadata ?? {};
  if (!next || !taskId || !advice) return result;
  const rename = (text: string): string =>
    text.replaceAll(argument("replyTo", taskId), () => argument("replyTo", alias))
      .replaceAll(argument("waitFor", taskId), () => argument("waitFor", alias));
  const aliased = next.replyTo ? { replyTo: alias } : { waitFor: alias };
  const metadata = { ...result.metadata, taskId: alias, next: aliased, advice: rename(advice) };
  return { ...result, output: rename(result.output), metadata };
}
