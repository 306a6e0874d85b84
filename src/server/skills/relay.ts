// A tool's question on its way up to the task's caller, and the caller's answer on its way down.
import { isObject, type JsonObject } from "../../lib/json.ts";
import { writeInputRequest } from "../../protocol/extensions/structured_input.ts";
import { RELAYED } from "../../protocol/markers.ts";
import type { Part } from "../../protocol/message.ts";
import { type HostedMetadata, withoutAdvice } from "../../tool/hosted.ts";
import type { ToolContext, ToolResult } from "../../tool/tool.ts";
import type { SkillOutcome } from "../../toolkit/skill.ts";
import { type CheckedTurn, MustAsk, TEXT_SCHEMA } from "./questions.ts";

/** The call of a tool that takes an answer down. */
export interface DownwardReply extends Pick<ToolContext, "answeredBy" | "questionId"> {
  args: JsonObject;
}

/** Whether the result is a remote task's question. */
export function isQuestion({ metadata }: ToolResult): boolean {
  return !!metadata?.taskId && metadata.question !== undefined;
}

/** Asks the caller what the tool asked, under the id `ref`. The skill never sees the answer. */
export function questionGoingUp(ref: string, result: ToolResult): SkillOutcome {
  const metadata: HostedMetadata = result.metadata ?? {};
  const { state, advice, question, schema, answerFrom, agent, askedBy = agent, questionParts = [] } = metadata;
  // The question comes after whatever the agent had answered so far, such as the draft that it wants approved.
  const words = !result.isError && advice ? withoutAdvice(result).trimEnd() : question;
  const parts: Part[] = [
    { text: words || `${agent ?? "Another agent"} is waiting for an answer`, metadata: { [RELAYED]: ref } },
    // The question's data is already in its words.
    ...questionParts.filter((part) => !("data" in part)),
  ];
  if (state === "auth-required") return { kind: state, parts };
  if (schema || answerFrom) {
    parts.push(writeInputRequest({ id: ref, schema: schema ?? TEXT_SCHEMA, answerFrom, askedBy }));
  }
  return { kind: "input-required", parts };
}

/** Asks for a message with the caller's token, which a task that was resumed no longer has. */
export function signInAgain(): MustAsk {
  const text =
    "The task needs your credentials again. Send any message to this task with a valid token, and it goes on.";
  return new MustAsk("auth-required", [{ text, metadata: { [RELAYED]: "token" } }]);
}

/** Takes the caller's answer, and their word on who gave it, down to the agent that asked. */
export function answerGoingDown(
  { message, typed }: Required<CheckedTurn>["relayed"],
  asked: ToolResult,
): DownwardReply {
  const { taskId: replyTo, schema, questionId } = asked.metadata ?? {};
  // A tool takes one `data`, so any more go as text.
  const [first, ...more] = typed ? [] : message.parts.filter((part) => "data" in part);
  const texts = [...message.parts.flatMap(({ text }) => text ?? []), ...more.map(({ data }) => JSON.stringify(data))];
  const files = message.parts.filter(({ raw, url }) => raw ?? url);
  const args = { task: texts.join("\n"), data: first?.data, files, replyTo };
  if (!typed) return { args, questionId };
  const { value, answeredBy } = typed;
  const isText = !schema && isObject(value) && typeof value.text === "string" && Object.keys(value).length === 1;
  // A tool reads a string in `data` as JSON text.
  const answer = isText ? { task: value.text } : { data: typeof value === "string" ? JSON.stringify(value) : value };
  return { args: { ...args, ...answer }, answeredBy, questionId };
}
