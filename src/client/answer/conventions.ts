import type { Message, Part } from "../../protocol/message.ts";
import type { Task } from "../../protocol/task.ts";
import type { Convention } from "./convention.ts";
import { adk } from "./frameworks/adk.ts";
import { agno } from "./frameworks/agno.ts";
import { kagent } from "./frameworks/kagent.ts";
import { mastra } from "./frameworks/mastra.ts";
import { pydanticAi } from "./frameworks/pydantic_ai.ts";
import { strands } from "./frameworks/strands.ts";
import { voltAgent } from "./frameworks/voltagent.ts";

/** A card does not say which framework made it, so every convention applies to every agent. */
export const CONVENTIONS: readonly Convention[] = [adk, agno, kagent, mastra, pydanticAi, strands, voltAgent];

/** Whether a part is a thought or inner tool traffic. */
export function isInnerPart(part: Part): boolean {
  return !!part.metadata && CONVENTIONS.some((convention) => convention.isInnerPart?.(part));
}

/** Whether a whole message is a thought, or a framework's own note. */
export function isInnerMessage(message: Message): boolean {
  return CONVENTIONS.some((convention) => convention.isInnerMessage?.(message));
}

/** Whether one of a result's `metadata.parts` belongs to its answer. */
export function isAnswerPart(part: Part): boolean {
  return !isInnerPart(part);
}

/** Whether a part or an artifact is a draft of the answer. */
export function isDraft({ metadata }: Pick<Part, "metadata">): boolean {
  return !!metadata && CONVENTIONS.some((convention) => convention.isDraft?.(metadata));
}

/** Whether a task's metadata says that it has failed, whatever its state. */
export function hasFailed({ metadata }: Pick<Task, "metadata">): boolean {
  return !!metadata && CONVENTIONS.some((convention) => convention.hasFailed?.(metadata));
}
