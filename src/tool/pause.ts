// For a host that pauses its run for a person: the question as JSON to keep, and the answer to exactly that question.
import { isObject, type JsonObject, textsOf, tryParse } from "../lib/json.ts";
import { dataArguments, questionOf, sendAnswer } from "./converse.ts";
import { failure } from "./failure.ts";
import type { Tool, ToolContext, ToolResult } from "./tool.ts";
import { withoutAdvice } from "./hosted.ts";

/** A question that only a person may answer. It is plain JSON, and its words and schema are an agent's own. */
export interface PersonQuestion {
  /** The tool that takes the answer. */
  tool: string;
  /** The task that waits. */
  taskId: string;
  /** Keeps the answer from being taken for that of a later question. */
  questionId?: string;
  /** Who asks, as the subject of "asks". */
  asker: string;
  /** The question. */
  text: string;
  /** The JSON Schema of the answer, if it has a form. */
  schema?: JsonObject;
  /** Set if the question is a request for approval. With a `schema`, it is the field that `approved` fills in. */
  decision?: string;
  /** Why the last answer was not taken. */
  problem?: string;
}

/** What a person says to a question. */
export interface PersonAnswer {
  /** `false` answers a request for approval with no, and cancels the task of any other question. */
  approved: boolean;
  /** Their words, or the values of a form, which may be JSON text. */
  value?: unknown;
}

/** How a call stands: paused if it has a `question`, and otherwise over. */
export interface PausedResult {
  result: ToolResult;
  question?: PersonQuestion;
}

/** Only a name says which way a yes goes: `{ reject: true }` is no approval. */
const DECISIONS = ["approved", "approve", "confirmed", "confirm"];

function decisionOf({ properties, required }: JsonObject = {}): string | undefined {
  const [name, another] = DECISIONS.filter((name) => Object(Object(properties)[name]).type === "boolean");
  // With more to fill in, the answer is a form like any other.
  return another || textsOf(required).some((other) => other !== name) ? undefined : name;
}

/** A result of the tool of this name, with its question if that is for a person. */
export function pauseOf(tool: string, result: ToolResult): PausedResult {
  const asked = questionOf(result);
  if (!asked?.isForPerson) return { result };
  const { replyTo: taskId, questionId, asker, text, schema } = asked;
  const decision = result.metadata?.isYesOrNo ? "approved" : decisionOf(schema);
  return { result, question: { tool, taskId, questionId, asker, text, schema, decision } };
}

/** The name of the tool that a call comes to, which for `call_tool` is another. */
export function calledName(tool: Tool, args: JsonObject): string {
  return tool.target?.(args)?.name ?? tool.name;
}

function argumentsOf({ schema, decision }: PersonQuestion, { approved, value }: PersonAnswer): JsonObject {
  const data = schema && typeof value === "string" ? tryParse(value) : value;
  if (decision && !schema) return { task: approved ? "yes" : "no" };
  if (decision) return dataArguments({ ...isObject(data) && data, [decision]: approved });
  if (typeof value === "string" && !isObject(data)) return { task: value || "yes" };
  return data === undefined ? { task: "yes" } : dataArguments(data);
}

/**
 * Answers a question as a person, and follows its task to its end or its next pause. `question` must be the host's own
 * copy, and `answer` must never come from a model.
 */
export async function answerPause(
  tools: { get(name: string): Tool | undefined },
  question: PersonQuestion,
  answer: PersonAnswer,
  ctx: ToolContext,
): Promise<PausedResult> {
  const { taskId, questionId, decision } = question;
  const askAgain = (result: ToolResult): PausedResult => ({
    result,
    question: { ...question, problem: withoutAdvice(result) },
  });
  const tool = tools.get(question.tool);
  if (!tool?.cancel) return askAgain(failure("UNKNOWN_TOOL", `Unknown tool: ${question.tool}`));
  if (typeof answer?.approved !== "boolean") {
    return askAgain(failure("INVALID_ARGUMENTS", 'An answer needs "approved", as true or false'));
  }
  if (!answer.approved && !decision) {
    const result = await tool.cancel(taskId, ctx);
    return { result: { ...result, output: `The user declined to answer: ${question.text}\n${result.output}` } };
  }
  const send = (args: JsonObject, added: ToolContext): Promise<ToolResult> => tool.execute(args, { ...ctx, ...added });
  const args = argumentsOf(question, answer);
  const result = await sendAnswer(send, { replyTo: taskId, questionId }, { args, isPerson: true });
  const { code, state } = result.metadata ?? {};
  // An answer that got no word of its task, as in an outage, may be given again. A no always ends the pause.
  const isUnheard = result.isError && !state && code !== "TASK_NOT_FOUND" && answer.approved;
  return code === "INVALID_ARGUMENTS" || isUnheard ? askAgain(result) : pauseOf(question.tool, result);
}
