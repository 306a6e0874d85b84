// A tool's question on its way up to the task's caller, and the caller's answer on its way down.
import { isObject, type JsonObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import type { ToolContext, ToolResult } from "../../tool/tool.ts";
import { withoutAdvice } from "../../tool/without_advice.ts";
import type { SkillOutcome } from "../../toolkit/skill.ts";
import { relayedQuestion, TEXT_SCHEMA } from "./questions.ts";
import type { RelayedAnswer } from "./typed_turn.ts";

/** The call of a tool that takes an answer down. */
export interface DownwardReply extends Pick<ToolContext, "answeredBy" | "questionId"> {
  args: JsonObject;
}

/** Whether the result is a remote task's question. */
export function isQuestion({ metadata }: ToolResult): boolean {
  return !!metadata?.taskId && metadata.question !== undefined;
}

/** The question, after whatever the agent had answered so far, such as the draft that it wants approved. */
function wordsOf(result: ToolResult): string {
  const { isError, metadata = {} } = result;
  const words = !isError && metadata.advice ? withoutAdvice(result).trimEnd() : metadata.question;
  return words || `${metadata.agent ?? "Another agent"} is waiting for an answer`;
}

/** Asks the caller what the tool asked, under the id `ref`. */
export function questionGoingUp(ref: string, result: ToolResult): SkillOutcome {
  const { state, schema, answerFrom, askedBy, agent, questionParts = [] } = result.metadata ?? {};
  // The question's data is already in its words.
  const parts = [{ text: wordsOf(result) }, ...questionParts.filter((part) => !("data" in part))];
  if (state === "auth-required") return { kind: state, parts: relayedQuestion(ref, parts) };
  const request = schema || answerFrom
    ? { schema: schema ?? TEXT_SCHEMA, answerFrom, askedBy: askedBy ?? agent }
    : undefined;
  return { kind: "input-required", parts: relayedQuestion(ref, parts, request) };
}

/** Asks for a message with the caller's token, which a task that was resumed no longer has. */
export function signInAgain(): SkillOutcome {
  const text =
    "The task needs your credentials again. Send any message to this task with a valid token, and it goes on.";
  return { kind: "auth-required", parts: relayedQuestion("token", [{ text }]) };
}

/** A tool takes one `data`, so any more go as text. */
function argumentsOf(parts: Part[]): JsonObject {
  const [first, ...more] = parts.filter((part) => "data" in part);
  const task = [...parts.flatMap(({ text }) => text ?? []), ...more.map(({ data }) => JSON.stringify(data))].join("\n");
  return { task, data: first?.data, files: parts.filter(({ raw, url }) => raw ?? url) };
}

/** Takes the caller's answer, and their word on who gave it, down to the agent that asked. */
export function answerGoingDown({ message, typed }: RelayedAnswer, asked: ToolResult): DownwardReply {
  const { taskId: replyTo, schema, questionId } = asked.metadata ?? {};
  if (!typed) return { args: { ...argumentsOf(message.parts), replyTo }, questionId };
  const context = argumentsOf(message.parts.filter((part) => !("data" in part)));
  const { value } = typed;
  const isText = !schema && isObject(value) && typeof value.text === "string" && Object.keys(value).length === 1;
  // A tool reads a string in `data` as JSON text.
  const answer = isText ? { task: value.text } : { data: typeof value === "string" ? JSON.stringify(value) : value };
  return { args: { ...context, ...answer, replyTo }, answeredBy: typed.answeredBy, questionId };
}
