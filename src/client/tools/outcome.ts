// What a tool call came to, for each way in which it can end. Its text is put together once, by `resultOf`.
import { render, type ShowFile } from "../answer/render.ts";
import type { Redactor } from "../../http/redactor.ts";
import type { ErrorCode } from "../../lib/error_codes.ts";
import { isObject } from "../../lib/json.ts";
import { joinText, type Part, runs } from "../../protocol/message.ts";
import { matchesMediaType } from "../../protocol/extensions/media_type_schemas.ts";
import { isStructuredInputPart } from "../../protocol/extensions/structured_input.ts";
import { RELAYED } from "../../protocol/markers.ts";
import type { Task } from "../../protocol/task.ts";
import type { HostedMetadata } from "../../tool/hosted.ts";
import type { ToolResult } from "../../tool/tool.ts";
import { answerOf, type TurnAnswer } from "../answer/answer.ts";
import { isAnswerPart, isInnerPart } from "../answer/conventions.ts";
import type { AgentQuestion } from "../answer/question.ts";
import type { FollowedTurn } from "../calls/turn.ts";
import { isRetryable } from "../errors.ts";
import type { AgentConfig } from "../transport/agent_config.ts";
import type { UsableMode } from "./offered_skills.ts";

/** How a call can be continued: the argument to give the task's id in, and a sentence that tells a model so. */
type Next = [argument: "replyTo" | "waitFor", advice: (id: string) => string];

export interface CallOutcome {
  text: string;
  isError: boolean;
  next?: Next;
  /** What the agent had said before it failed. */
  soFar?: Part[][];
  metadata: HostedMetadata;
}

const AGAIN = "call this tool again with";
export const KEEPS_RUNNING: Next = ["waitFor", (id) => `. The task keeps running: ${AGAIN} waitFor: ${id}`];
export const MAY_WAIT: Next = ["waitFor", (id) => `. To keep waiting, ${AGAIN} waitFor: ${id}`];
const SIGN_IN: Next = [
  "waitFor",
  (id) =>
    `\n(Once the user has signed in, ${AGAIN} waitFor: ${id}, or with replyTo: ${id} if the agent asked for an answer)`,
];
/** For a task that does not go on by itself after a sign-in. */
const GO_ON: Next = [
  "replyTo",
  (id) => `\n(Once the user has done what it asks, ${AGAIN} replyTo: ${id} and a short task, such as "Go on")`,
];

function toAnswer(taskId: string, { isForPerson, advice, hasData }: AgentQuestion, schema?: unknown): Next {
  // The tool's `data` is an object, and in OpenAI's strict mode an empty one, so `task` is always offered.
  const asData = Object(schema).type === "object" ? ", or as data" : "";
  const how = schema
    ? `the answer as JSON text in task${asData}, to fit this JSON Schema: ${JSON.stringify(schema)}`
    : advice ?? (hasData ? "your answer as task, as data, or both" : "your answer as task");
  const who = isForPerson
    ? " that only a person may give. Put the question to your user, and do not answer it yourself. " +
      "Their application sends the answer, with"
    : `. To answer, ${AGAIN}`;
  return ["replyTo", (id) => `(A2A task ${taskId} needs input${who} replyTo: ${id} and ${how})`];
}

function linesOf(pieces: Part[][] = [], show?: ShowFile): string {
  return pieces.map((parts) => render(parts, show)).filter(Boolean).join("\n");
}

/** The tool's result. `id` is what its reader is to continue with. */
export function resultOf(
  { text, isError, next, soFar, metadata }: CallOutcome,
  id: string,
  show?: ShowFile,
): ToolResult {
  const advice = next?.[1](id) ?? "";
  const said = linesOf(soFar, show);
  if (next) Object.assign(metadata, { next: { [next[0]]: id }, advice });
  return { output: text + advice + (said && `\nWhat it had said so far:\n${said}`), isError, metadata };
}

export function failed(code: ErrorCode, text: string, next?: Next): CallOutcome {
  return { text, isError: true, next, metadata: { code } };
}

export function redactParts(redactor: Redactor, parts: Part[]): Part[] {
  const text = joinText(parts.filter(isInnerPart)) + joinText(parts.filter(isAnswerPart));
  // A secret may lie across two chunks. A file's base64 is left alone: a short secret may occur in it by chance.
  return (redactor.redact(text) === text ? parts : runs(parts, isInnerPart)).map(({ raw, ...rest }) => ({
    ...redactor.redactJson(rest),
    ...(raw !== undefined && { raw }),
  }));
}

/** What code needs in order to put a question to someone, and to send their answer. */
function questionFacts(
  { id, isForPerson, isYesOrNo, schema, askedBy }: AgentQuestion,
  redactor: Redactor,
): HostedMetadata {
  return {
    ...(id && { questionId: id }),
    ...(isForPerson && { answerFrom: "person" }),
    ...(isYesOrNo && { isYesOrNo }),
    ...(schema && { schema: redactor.redactJson(schema) }),
    ...(askedBy && { askedBy: redactor.redact(askedBy) }),
  };
}

/** The files and data among `parts` that came with the question, and not only with the answer so far. */
function questionPartsOf(parts: Part[], question: Part[], answer: Part[]): HostedMetadata {
  const [inQuestion, inAnswer] = [question, answer].map((some) => new Set(some.map((part) => render([part]))));
  const questionParts = parts.filter((part) => {
    if (part.text !== undefined || isInnerPart(part) || isStructuredInputPart(part)) return false;
    const line = render([part]);
    return inQuestion.has(line) || !inAnswer.has(line);
  });
  return questionParts.length ? { questionParts } : {};
}

/** The answer's one data part, or the one that has the skill's output type. */
function dataOf(attachments: Part[], output?: UsableMode): HostedMetadata {
  const all = attachments.filter((part) => part.data !== undefined);
  const typed = all.filter((part) => output && matchesMediaType(output.mediaType, part.mediaType));
  const [only, ...others] = typed.length ? typed : all;
  if (!only || others.length) return {};
  const { data } = only;
  // 0.3 carries anything but an object as `{ value }`.
  const mayBeObject = [output?.schema.type ?? "object"].flat().includes("object");
  return { data: !mayBeObject && isObject(data) && "value" in data ? data.value : data };
}

/** The outcome of a turn that is over. There is no `task` for a direct reply, and `typed` is a typed skill's output. */
export function answered(
  config: AgentConfig,
  task: Task | undefined,
  answer: TurnAnswer,
  show?: ShowFile,
  typed?: UsableMode,
): CallOutcome {
  const id = task?.id ?? "";
  const state = task?.status.state ?? "completed";
  const isError = state !== "completed" && state !== "input-required";
  const redact = (parts: Part[]): Part[] => redactParts(isError ? config.inErrors : config.inAnswers, parts);
  const { question, reason } = answer;
  const parts = redact(answer.parts);
  // Most answers are one piece with nothing beside it, and callers may store a result, so that is not given twice.
  const isOnePiece = state === "completed" && answer.pieces.length === 1 &&
    answer.pieces[0].length === answer.parts.length;
  const pieces = isOnePiece ? [parts] : answer.pieces.map(redact);
  const lines = linesOf(pieces, show);
  const metadata: HostedMetadata = { state, parts };
  if (!isOnePiece) metadata.pieces = pieces;
  if (answer.isUnjoined) metadata.unjoined = true;

  if (state === "completed") {
    const attachments = pieces.flat().filter((part) => part.text === undefined);
    if (attachments.length) Object.assign(metadata, { attachments }, dataOf(attachments, typed));
    const nothing = id ? `A2A task ${id} completed with no output` : "The agent replied with no content";
    return { text: lines || nothing, isError, metadata };
  }
  const stated = redact(question?.displayParts ?? reason ?? []);
  const said = render(stated, show);
  if (question) {
    const questionParts = questionPartsOf(parts, stated, pieces.flat());
    Object.assign(metadata, { question: render(stated) }, questionParts, questionFacts(question, config.inAnswers));
  }
  if (question && !isError) {
    const text = (lines && `${lines}\n`) + (lines.trimEnd().endsWith(said.trim()) ? "" : `${said}\n`);
    return { text, isError, next: toAnswer(id, question, metadata.schema), metadata };
  }
  // Where nothing is marked as the reason, it is most likely among what was said.
  const why = said || lines;
  const next = question && (question.parts[0]?.metadata?.[RELAYED] ? GO_ON : SIGN_IN);
  return { text: `A2A task ${id} ${state}${why && `: ${why}`}`, isError, next, soFar: said ? pieces : [], metadata };
}

function timedOut({ context, tracker, task, isStalled }: FollowedTurn, id: string, defaultMs?: number): CallOutcome {
  const state = task?.status.state ?? "unknown";
  const text = `A2A task ${id} timed out after ${defaultMs ?? context.timeout}ms (state=${state})`;
  if (tracker.awaitsSignIn) {
    const asked = context.config.inErrors.redact(render(answerOf(tracker.record).question?.displayParts));
    return failed("TIMEOUT", asked ? `${text}: ${asked}` : text, SIGN_IN);
  }
  const stalled =
    `${text}. Its stream broke or went silent, and nothing has changed since, so the agent may have crashed`;
  const outcome = isStalled ? failed("TIMEOUT", stalled, MAY_WAIT) : failed("TIMEOUT", text, KEEPS_RUNNING);
  if (defaultMs && task) outcome.metadata.stillRunning = true;
  return outcome;
}

/** The outcome of a turn that could not be followed to its end. `defaultMs` is set if that limit was in force. */
export function cutShort(turn: FollowedTurn, error: unknown, taskId?: string, defaultMs?: number): CallOutcome {
  const { context: { config }, hasSent, polls, task } = turn;
  const { code, message } = config.explain(error);
  if (code === "LIMIT_EXCEEDED") return failed(code, message);
  const outcome = code !== "TIMEOUT" || !(hasSent || polls)
    ? failed(code, message, task && isRetryable(error) ? KEEPS_RUNNING : undefined)
    : taskId
    ? timedOut(turn, taskId, defaultMs)
    : failed(code, `${message}; the agent may have the request`);
  const soFar = answerOf(turn.tracker.record).pieces.map((parts) => redactParts(config.inErrors, parts));
  if (soFar.length) outcome.metadata.pieces = soFar;
  return { ...outcome, soFar };
}
