// The questions in a task's history, and the messages that its skill sees: the same, however the caller got there.
import { textOf } from "../../lib/json.ts";
import { type InputRequest, readInputRequest } from "../../protocol/extensions/structured_input.ts";
import { isFile } from "../../protocol/file_content.ts";
import { QUESTION, RELAYED } from "../../protocol/markers.ts";
import type { Message, Part } from "../../protocol/message.ts";

/** The id of the question that asks for a typed skill's input. */
export const INPUT_ID = "input";

/** Whether a question's id is that of the skill's input, or of the one that ended its nth turn. */
export function isTurnQuestion(id = ""): boolean {
  return id === INPUT_ID || /^ask-\d+$/.test(id);
}

/** Whether a question's id is not that of a relayed one. */
export function isOwnQuestion(id = ""): boolean {
  return isTurnQuestion(id) || id.startsWith("question-");
}

/** The typed question that a message asks, if any. */
export function requestIn(message: Message | undefined): InputRequest | undefined {
  return message?.role === "agent" ? message.parts.map(readInputRequest).find(Boolean) : undefined;
}

/** Names the call for which a message relays a question, if it does. */
export function relayRefOf(message: Message | undefined): string | undefined {
  return message?.role === "agent" ? textOf(message.parts[0]?.metadata?.[RELAYED]) : undefined;
}

/** The id of the `task.question` that a message asks, if it does. */
export function namedQuestionOf(message: Message | undefined): string | undefined {
  return message?.role === "agent" ? textOf(message.parts[0]?.metadata?.[QUESTION]) : undefined;
}

/** The id of the latest `task.question` that was asked in the skill's present turn. */
export function lastNamedQuestion(history: readonly Message[]): string | undefined {
  return namedQuestionOf(history.findLast((message) => message.role === "agent" && !relayRefOf(message)));
}

/** Whether the message at this index asks the previous question again, because its answer was refused. */
export function isAskedAgain(history: readonly Message[], index: number): boolean {
  const id = requestIn(history[index])?.id;
  return isOwnQuestion(id) && id === requestIn(history[index - 2])?.id;
}

/**
 * The history without relayed questions and their answers, and without the answers that were refused. Input that had to
 * be asked for joins the message that lacked it. A turn runs again after a named question and must see what it saw
 * before, so those and their answers are left out too, except `forReading`.
 */
export function shownHistory(history: readonly Message[], { forReading = false } = {}): readonly Message[] {
  if (history.length === 1) return history;
  const shown: Message[] = [];
  for (const [index, message] of history.entries()) {
    const question = history[index - 1];
    if (relayRefOf(message) || relayRefOf(question) || requestIn(message)?.id === INPUT_ID) continue;
    if (!forReading && (namedQuestionOf(message) || namedQuestionOf(question))) continue;
    if (isAskedAgain(history, index) || isAskedAgain(history, index + 1)) continue;
    if (requestIn(question)?.id === INPUT_ID) {
      const request = shown[shown.length - 1];
      shown[shown.length - 1] = { ...request, parts: [...request.parts, ...message.parts] };
    } else shown.push(message);
  }
  return shown;
}

/** Counts the skill's own turns. The answer to a relayed or a named question runs the same one again. */
export function turnsIn(history: readonly Message[]): number {
  return history.length === 1 ? 1 : shownHistory(history).filter(({ role }) => role === "user").length;
}

/** The files that a task's caller has sent. */
export function attachmentsOf(history: readonly Message[]): Part[] {
  return history.flatMap(({ role, parts }) => role === "user" ? parts.filter(isFile) : []);
}
