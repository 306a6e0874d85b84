// Follows a task through its questions, for anything that puts them to a user: a terminal, an MCP form or a page.
import type { JsonObject } from "../lib/json.ts";
import type { ToolContext, ToolResult } from "./tool.ts";
import { withoutAdvice } from "./hosted.ts";

/** What a waiting task asks. Its words and schema are an agent's own. */
export interface Question {
  /** The value of `replyTo` that answers it. */
  replyTo: string;
  /** Keeps a late answer from being taken for that of the task's next question. */
  questionId?: string;
  /** Who asks, as the subject of "asks". */
  asker: string;
  text: string;
  schema?: JsonObject;
  isForPerson: boolean;
  /** The result that asked it. */
  result: ToolResult;
  /** Why the last answer was not sent, if it did not fit. */
  refusal?: ToolResult;
}

/** A user's answer: `task` or `data`, as a tool takes them, and whether a person gave it rather than a script. */
export interface Answer {
  args: JsonObject;
  isPerson: boolean;
}

export interface Dialogue<End> {
  /** Puts a question to the user. `end` stops the dialogue, and is what it gives. */
  ask(question: Question): Promise<Answer | { end: End }>;
  /** Runs the tool with an answer. `ctx` holds only what must be added to the call's own. */
  send(args: JsonObject, ctx: ToolContext): Promise<ToolResult>;
}

/** The codes of an answer that was not sent, with the question as it now stands. */
const ASKED_AGAIN: unknown[] = ["PERSON_REQUIRED", "QUESTION_CHANGED"];

/** The question that a result ends with, if any. */
export function questionOf(result: ToolResult): Question | undefined {
  const { state, code, next, agent = "The agent", askedBy, question, questionId, schema, answerFrom } =
    result.metadata ?? {};
  if (state !== "input-required" || !next?.replyTo || (result.isError && !ASKED_AGAIN.includes(code))) return undefined;
  const asker = askedBy ? `${agent}, for ${askedBy},` : agent;
  const text = question || withoutAdvice(result);
  return { replyTo: next.replyTo, questionId, asker, text, schema, isForPerson: !!answerFrom, result };
}

/** A tool's arguments that send this value. It reads a string in `data` as JSON, which keeps "12" apart from 12. */
export function dataArguments(value: unknown): JsonObject {
  return { task: "", data: typeof value === "string" ? JSON.stringify(value) : value };
}

/** Sends the answer to one question. Only here is it said that a person has answered. */
export function sendAnswer(
  send: Dialogue<unknown>["send"],
  { replyTo, questionId }: Pick<Question, "replyTo" | "questionId">,
  { args, isPerson }: Answer,
): Promise<ToolResult> {
  return send({ ...args, replyTo }, { questionId, answeredBy: isPerson ? "person" : undefined });
}

/** From a call's result on, asks each question and sends its answer, until the task has nothing more to ask. */
export async function converse<End>(result: ToolResult, { ask, send }: Dialogue<End>): Promise<ToolResult | End> {
  let question = questionOf(result);
  while (question) {
    const answer = await ask(question);
    if ("end" in answer) return answer.end;
    result = await sendAnswer(send, question, answer);
    question = result.metadata?.code === "INVALID_ARGUMENTS" ? { ...question, refusal: result } : questionOf(result);
  }
  return result;
}
