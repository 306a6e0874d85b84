// Typed questions and their validation loop. Everything is read from the task's history, so any instance can go on.
import { type JsonObject, textOf } from "../../lib/json.ts";
import {
  type AnsweredBy,
  type InputAnswer,
  type InputRequest,
  isStructuredInputPart,
  readInputAnswer,
  readInputRequest,
  writeInputErrors,
  writeInputRequest,
} from "../../protocol/extensions/structured_input.ts";
import { RELAYED } from "../../protocol/markers.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { type ArgumentChecker, checkerOf, type Misfit } from "../../tool/arguments.ts";
import type { Ending } from "./turn.ts";

const OWN_ID = /^ask-\d+$/;
/** The id of the question that asks for a typed skill's input. */
export const INPUT_ID = "input";

/** What a question that only a person may answer asks for, when it has no schema of its own. */
export const TEXT_SCHEMA: JsonObject = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

/** A typed question as it was last asked, and the message that followed it. */
export interface AskedQuestion {
  request: InputRequest;
  question: Message;
  reply: Message;
  /** The task's other typed questions before it. */
  earlier: InputRequest[];
}

/** The answer, with the part that held it, or the turn's ending, which asks again. */
export type CheckedAnswer = { value: unknown; part: Part; answeredBy?: AnsweredBy } | { again: Ending };

/** The id of the question that a skill asks in its nth turn. */
export function ownQuestionId(turnNumber: number): string {
  return `ask-${turnNumber}`;
}

export function isOwnQuestion(id: string | undefined): boolean {
  return OWN_ID.test(id ?? "");
}

/** A question that is asked for a tool, and whose answer the skill never sees. `ref` says for which call. */
export function relayedQuestion(ref: string, [first, ...rest]: Part[], request?: InputRequest): Part[] {
  const parts = [{ ...first, metadata: { [RELAYED]: ref } }, ...rest];
  return request ? [...parts, writeInputRequest({ ...request, id: ref })] : parts;
}

export function relayRefOf(message: Message | undefined): string | undefined {
  return message?.role === "agent" ? textOf(message.parts[0]?.metadata?.[RELAYED]) : undefined;
}

/** The typed question that a message asks, if any. */
export function requestIn(message: Message | undefined): InputRequest | undefined {
  return message?.role === "agent" ? message.parts.map(readInputRequest).find(Boolean) : undefined;
}

/** The latest typed question whose id passes the test. */
export function lastExchange(history: readonly Message[], test: (id?: string) => boolean): AskedQuestion | undefined {
  const requests = history.map(requestIn);
  const index = requests.findLastIndex((request) => request && test(request.id));
  const request = requests[index];
  if (!request) return undefined;
  const earlier = requests.slice(0, index).flatMap((other) => other && other.id !== request.id ? other : []);
  return { request, question: history[index], reply: history[index + 1], earlier };
}

/** What follows a question that is asked again because its answer did not fit. */
export function schemaFeedback({ issues, problems }: Misfit): Part[] {
  const errors = problems.map(({ keyword = "", pointer, message }) => (
    { keywordLocation: keyword, instanceLocation: pointer, error: message }
  ));
  return [{ text: `\nThe data does not fit the schema: ${issues.join("; ")}` }, writeInputErrors(errors)];
}

/** The one part that is tagged as the answer, or else the message's only data, from a client that knows no tags. */
function answerIn({ parts }: Message): InputAnswer & { part: Part } | undefined {
  const tagged = parts.filter(readInputAnswer);
  const [part, ...others] = tagged.length ? tagged : parts.filter((part) => "data" in part);
  if (!part || others.length || (!tagged.length && isStructuredInputPart(part))) return undefined;
  return { data: part.data, ...readInputAnswer(part), part };
}

/** Whether data with no question id could be a late answer to an earlier question. */
async function mayBeLate(data: unknown, { request, earlier }: AskedQuestion): Promise<boolean> {
  for (const { id, schema } of earlier) {
    if (JSON.stringify(schema) === JSON.stringify(request.schema)) return true;
    // Another agent's schema is not safe to run as it is.
    if (isOwnQuestion(id) && "value" in await checkerOf(schema as JsonObject)(data)) return true;
  }
  return false;
}

/** Why an answer cannot be used, whatever its shape. */
async function refusalOf(answer: InputAnswer, exchange: AskedQuestion): Promise<string | undefined> {
  const { id, answerFrom } = exchange.request;
  if (answer.id !== undefined && answer.id !== id) return "That was the answer to another question, and was not used.";
  if (answerFrom && answer.answeredBy !== "person") {
    return "Only a person may answer this, and the answer was not marked as a person's, so it was not used.";
  }
  if (answer.id === undefined && await mayBeLate(answer.data, exchange)) {
    return `That could be a late answer to an earlier question, so it was not used. Send it with the id "${id}".`;
  }
}

/** The ending that asks the question again, with why. */
export function askAgain({ parts }: Message, feedback: Part[]): { again: Ending } {
  // The feedback on an earlier try comes after the schema.
  const asked = parts.slice(0, parts.findIndex((part) => readInputRequest(part)) + 1);
  return { again: { state: "input-required", said: [...asked, ...feedback] } };
}

/** Checks the reply's id, then its source, then its shape. */
export async function checkAnswer(exchange: AskedQuestion, check: ArgumentChecker): Promise<CheckedAnswer> {
  const { question, reply } = exchange;
  const again = (feedback: Part[]): CheckedAnswer => askAgain(question, feedback);
  const answer = answerIn(reply);
  if (!answer) return again([{ text: "\nAnswer with one data part that fits the schema." }]);
  const refusal = await refusalOf(answer, exchange);
  if (refusal) return again([{ text: `\n${refusal}` }]);
  const checked = await check(answer.data);
  if (!("value" in checked)) return again(schemaFeedback(checked));
  return { value: checked.value, part: answer.part, answeredBy: answer.answeredBy };
}
