// Writes the result of a tool call, for each way in which it can end.
import type { Redactor } from "../../http/redactor.ts";
import { isObject } from "../../lib/json.ts";
import { runs } from "../../protocol/catch_up.ts";
import { matchesMediaType } from "../../protocol/extensions/media_type_schemas.ts";
import { isStructuredInputPart } from "../../protocol/extensions/structured_input.ts";
import { RELAYED } from "../../protocol/markers.ts";
import { joinText, type Part } from "../../protocol/message.ts";
import type { Task } from "../../protocol/task.ts";
import type { ToolMetadata, ToolResult } from "../../tool/tool.ts";
import { type Answer, answerOf } from "../answer/answer.ts";
import { isAnswerPart, isInnerPart } from "../answer/conventions.ts";
import type { AgentQuestion } from "../answer/question.ts";
import { render } from "../answer/render.ts";
import type { FollowedTurn } from "../calls/turn.ts";
import { codeOf } from "../errors.ts";
import type { AgentConfig } from "../transport/agent_config.ts";
import { isRetryable } from "../transport/retry.ts";
import {
  type Continuation,
  keepsRunning,
  mayKeepWaiting,
  needsInput,
  needsMessage,
  needsPerson,
  needsSignIn,
} from "./advice.ts";
import type { UsableMode } from "./typed_skills.ts";

/** A tool's result, with only the metadata that its turn alone knows. */
export type TurnResult = ToolResult & { metadata: ToolMetadata };

function redactParts(redactor: Redactor, parts: Part[]): Part[] {
  const text = joinText(parts.filter(isInnerPart)) + joinText(parts.filter((part) => !isInnerPart(part)));
  // A secret may lie across two chunks. A file's base64 is left alone: a short secret may occur in it by chance.
  return (redactor.redact(text) === text ? parts : runs(parts, isInnerPart)).map(({ raw, ...rest }) => ({
    ...redactor.redactJson(rest),
    ...(raw !== undefined && { raw }),
  }));
}

function howToAnswer({ advice, hasData }: AgentQuestion, { schema }: ToolMetadata): string {
  if (schema) return `the answer as data, or as JSON text in task, to fit this JSON Schema: ${JSON.stringify(schema)}`;
  return advice ?? (hasData ? "your answer as task, or as data with or without task" : "your answer as task");
}

/** The files and data among `parts` that came with the question, and not only with the answer so far. */
function questionPartsOf(parts: Part[], question: Part[], answer: Part[]): Pick<ToolMetadata, "questionParts"> {
  const inQuestion = new Set(question.map((part) => render([part])));
  const inAnswer = new Set(answer.map((part) => render([part])));
  const questionParts = parts.filter((part) => {
    if (part.text !== undefined || !isAnswerPart(part) || isStructuredInputPart(part)) return false;
    const line = render([part]);
    return inQuestion.has(line) || !inAnswer.has(line);
  });
  return questionParts.length ? { questionParts } : {};
}

/** What code needs in order to put a question to someone, and to send their answer. */
function questionFacts({ id, isForPerson, schema, askedBy }: AgentQuestion, redactor: Redactor): ToolMetadata {
  return {
    ...(id && { questionId: id }),
    ...(isForPerson && { answerFrom: "person" }),
    ...(schema && { schema: redactor.redactJson(schema) }),
    ...(askedBy && { askedBy: redactor.redact(askedBy) }),
  };
}

/** Most answers are one piece with nothing beside it, and callers may store a result, so that is not given twice. */
function shownParts(parts: Part[], all: Part[][], isCompleted: boolean): Pick<ToolMetadata, "parts" | "pieces"> {
  const pieces = all.filter((piece) => piece.length);
  return isCompleted && pieces.length === 1 && pieces[0].length === parts.length ? { parts } : { parts, pieces };
}

/** The answer's one data part, or the one that has the skill's output type. */
function dataOf(attachments: Part[], output?: UsableMode): Pick<ToolMetadata, "data"> {
  const all = attachments.filter((part) => part.data !== undefined);
  const typed = all.filter((part) => output && matchesMediaType(output.mediaType, part.mediaType));
  const [only, ...others] = typed.length ? typed : all;
  if (!only || others.length) return {};
  const { data } = only;
  // 0.3 carries anything but an object as `{ value }`.
  const mayBeObject = [output?.schema.type ?? "object"].flat().includes("object");
  return { data: !mayBeObject && isObject(data) && "value" in data ? data.value : data };
}

function saidSoFar(lines: string[]): string {
  return lines.length ? `\nWhat it had said so far:\n${lines.join("\n")}` : "";
}

/** The result of a turn that is over. There is no `task` for a direct reply, and `typed` is a typed skill's output. */
export function answerResult(
  config: AgentConfig,
  task: Task | undefined,
  answer: Answer,
  typed?: UsableMode,
): TurnResult {
  const id = task?.id ?? "";
  const state = task?.status.state ?? "completed";
  const isError = state !== "completed" && state !== "input-required";
  const redact = (parts: Part[]): Part[] => redactParts(isError ? config.inErrors : config.inAnswers, parts);
  const { question, reason } = answer;
  const parts = redact(answer.parts);
  const pieces = answer.pieces.map(redact);
  const shown: ToolMetadata = shownParts(parts, pieces, state === "completed");
  const saidParts = redact(question?.displayParts ?? reason ?? []);
  const said = render(saidParts);
  const asked = question && {
    question: said,
    ...questionPartsOf(parts, saidParts, pieces.flat()),
    ...questionFacts(question, config.inAnswers),
  };

  const lines = pieces.map(render).filter(Boolean);
  if (answer.isUnjoined) shown.unjoined = true;

  if (isError) {
    const signIn = question && (question.parts[0]?.metadata?.[RELAYED] ? needsMessage : needsSignIn)(id);
    // Where nothing is marked as the reason, it is most likely among what was said.
    const why = said || lines.join("\n");
    const output = `A2A task ${id} ${state}${why && `: ${why}`}${signIn?.advice ?? ""}${said && saidSoFar(lines)}`;
    return { output, isError, metadata: { ...shown, ...asked, ...signIn } };
  }
  if (question && asked) {
    const reply = (question.isForPerson ? needsPerson : needsInput)(id, howToAnswer(question, asked));
    const isShown = lines.at(-1)?.trimEnd().endsWith(said.trim());
    const output = [...lines, !isShown && said, reply.advice].filter(Boolean).join("\n");
    return { output, isError, metadata: { ...shown, ...asked, ...reply } };
  }
  const nothing = id ? `A2A task ${id} completed with no output` : "The agent replied with no content";
  const attachments = pieces.flat().filter((part) => part.text === undefined);
  const metadata: ToolMetadata = { state, ...shown, ...dataOf(attachments, typed) };
  if (attachments.length) metadata.attachments = attachments;
  return { output: lines.join("\n") || nothing, isError, metadata };
}

/** The result of an answer that was not sent. `asking` is the result that shows the task's open question. */
export function refusedReplyResult(config: AgentConfig, refusal: unknown, asking: TurnResult): TurnResult {
  const { code, message } = config.explain(refusal);
  return { output: `${message}\n${asking.output}`, isError: true, metadata: { ...asking.metadata, code } };
}

function errorResult(code: string, text: string, continuation?: Continuation): TurnResult {
  return { output: text + (continuation?.advice ?? ""), isError: true, metadata: { code, ...continuation } };
}

function timeoutResult(config: AgentConfig, turn: FollowedTurn, id: string, defaultMs?: number): TurnResult {
  const { context, tracker, task } = turn;
  const text = `A2A task ${id} timed out after ${defaultMs ?? context.timeout}ms (state=${
    task?.status.state ?? "unknown"
  })`;
  if (tracker.awaitsSignIn) {
    const asked = config.inErrors.redact(render(answerOf(tracker.record).question?.displayParts));
    return errorResult("TIMEOUT", asked ? `${text}: ${asked}` : text, needsSignIn(id));
  }
  const stalled = `${text}. Its stream broke and nothing has changed since, so the agent may have crashed`;
  const result = turn.isStalled
    ? errorResult("TIMEOUT", stalled, mayKeepWaiting(id))
    : errorResult("TIMEOUT", text, keepsRunning(id));
  if (defaultMs && task) result.metadata.stillRunning = true;
  return result;
}

function bareFailure(
  config: AgentConfig,
  turn: FollowedTurn,
  error: unknown,
  taskId?: string,
  defaultMs?: number,
): TurnResult {
  const { code, message } = config.explain(error);
  if (code === "TIMEOUT" && taskId && (turn.hasSent || turn.polls)) {
    return timeoutResult(config, turn, taskId, defaultMs);
  }
  if (code === "TIMEOUT" && turn.hasSent) return errorResult(code, `${message}; the agent may have the request`);
  return errorResult(code, message, turn.task && isRetryable(error) ? keepsRunning(turn.task.id) : undefined);
}

/** The result of a turn that could not be followed to its end. `defaultMs` is set if that limit was in force. */
export function failureResult(
  config: AgentConfig,
  turn: FollowedTurn,
  error: unknown,
  taskId?: string,
  defaultMs?: number,
): TurnResult {
  const result = bareFailure(config, turn, error, taskId, defaultMs);
  if (result.metadata.code === "LIMIT_EXCEEDED") return result;
  const pieces = answerOf(turn.tracker.record).pieces.map((parts) => redactParts(config.inErrors, parts));
  if (pieces.length) result.metadata.pieces = pieces;
  return { ...result, output: result.output + saidSoFar(pieces.map(render).filter(Boolean)) };
}

/** Says what became of a task that was asked to cancel. */
export function canceledText({ id, status: { state } }: Task): string {
  if (state === "canceled") return `A2A task ${id} canceled`;
  return `A2A task ${id} was asked to cancel (state=${state})`;
}

/** The result of an aborted call whose agent answered the request to cancel. */
export function canceledResult(task: Task): TurnResult {
  return { output: canceledText(task), isError: true, metadata: { state: task.status.state, code: "ABORTED" } };
}

/** The result of an aborted call that was to leave its task alone. */
export function detachedResult(id: string): TurnResult {
  return errorResult("ABORTED", `The wait for A2A task ${id} was aborted`, keepsRunning(id));
}

/** The result of an aborted call whose request to cancel failed. */
export function notCanceledResult(id: string, error: unknown): TurnResult {
  const text = `A2A task ${id} was aborted here, but may still be running: canceling it gave ${codeOf(error)}`;
  return errorResult("ABORTED", text);
}
