// The marks that frameworks put on what they send. A card does not say which one made it, so all apply to every agent.
import { type JsonObject, textOf } from "../../lib/json.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type { Task } from "../../protocol/task.ts";

const INNER_TYPES: unknown[] = ["function_call", "function_response", "executable_code", "code_execution_result"];
/** Mastra says this before it has looked at the message. */
const MASTRA_NOTE = "Generating response...";
const MASTRA_DATA_REFUSAL = "Handler failed: Data parts are not supported in core messages";

/** One of ADK's marks, which kagent has too under its own prefix. */
function adkMark(metadata: JsonObject, name: string): unknown {
  return metadata[`adk_${name}`] ?? metadata[`kagent_${name}`];
}

/** Whether a part is a thought or inner tool traffic. Pydantic AI marks the model's thinking by a `type`. */
export function isInnerPart({ text, metadata }: Part): boolean {
  if (!metadata) return false;
  if (text !== undefined && metadata.type === "thinking") return true;
  return adkMark(metadata, "thought") === true || INNER_TYPES.includes(adkMark(metadata, "type"));
}

/** Whether one of a result's `metadata.parts` belongs to its answer. */
export function isAnswerPart(part: Part): boolean {
  return !isInnerPart(part);
}

/** Whether a whole message is a thought, or a framework's own note. */
export function isInnerMessage({ parts, metadata }: Message): boolean {
  return metadata?.agno_content_category === "reasoning" || (parts.length === 1 && parts[0].text === MASTRA_NOTE);
}

/** Whether a part or an artifact is a draft, which is sent again when it is final. */
export function isDraft({ metadata }: Pick<Part, "metadata">): boolean {
  return !!metadata && adkMark(metadata, "partial") === true;
}

/** When its model dies in mid-answer, VoltAgent completes the task, and says so only in the task's metadata. */
export function hasFailed({ metadata }: Pick<Task, "metadata">): boolean {
  return metadata?.finishReason === "error";
}

/** The reason for a failure, from the metadata of a task or its last status. */
export function markedReason(metadata: JsonObject = {}): string | undefined {
  return textOf(adkMark(metadata, "error_message")) ??
    (hasFailed({ metadata }) ? "its model failed before the answer ended" : undefined) ??
    textOf(Object(metadata.error).message ?? metadata.error);
}

/** Whether Mastra refused a task for its data part before the agent ran, by its reason and all else that it `said`. */
export function refusesData(reason: string, said: string[]): boolean {
  return reason === MASTRA_DATA_REFUSAL && said.every((text) => text === MASTRA_NOTE || text === reason);
}
