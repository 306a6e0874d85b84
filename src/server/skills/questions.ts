// What is checked before a skill runs: its input, and the answer to its typed question or to one that it relayed.
// Everything is read from the task's history, so any instance can go on.
import { messageOf } from "../../lib/errors.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import {
  type InputAnswer,
  type InputRequest,
  isStructuredInputPart,
  readInputAnswer,
  readInputRequest,
  writeInputErrors,
  writeInputRequest,
} from "../../protocol/extensions/structured_input.ts";
import { JSON_FORM } from "../../protocol/markers.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { type ArgumentChecker, checkerOf, jsonChecker, type Misfit } from "../../tool/schema/check.ts";
import { lenientSchema } from "../../tool/schema/lenient.ts";
import { propertiesOf } from "../../tool/schema/parts.ts";
import { isStandardSchema, withLibraryFormats } from "../../tool/schema/standard.ts";
import type { QuestionOptions, SkillSchema } from "../../toolkit/skill.ts";
import { keptSchema } from "../answer_schemas.ts";
import { type DataType, inputPart, publishedSchema } from "../skill_types.ts";
import { INPUT_ID, isOwnQuestion, isTurnQuestion, relayRefOf, requestIn } from "./history.ts";
import { copyOf, isSame } from "./stored_json.ts";

/** What a question that only a person may answer asks for, when it has no schema of its own. */
export const TEXT_SCHEMA: JsonObject = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

/** An answer or input that fits, and the part that held it. */
type CheckedValue = Pick<InputAnswer, "answeredBy"> & { value: unknown; part: Part };

/** What a skill may rely on in a turn. */
export interface CheckedTurn {
  input?: CheckedValue;
  answer?: JsonObject;
  /** The answer to a relayed question. `ref` names the call that asked. */
  relayed?: { ref: string; message: Message; typed?: CheckedValue };
}

/** A typed question as it was last asked, the message that followed it, and the task's other questions before it. */
interface AskedQuestion {
  request: InputRequest;
  question: Message;
  reply: Message;
  earlier(): InputRequest[];
}

/** Ends a turn with a question that must be answered before the skill can go on. */
export class MustAsk extends Error {
  override name = "MustAsk";
  readonly state: "input-required" | "auth-required";
  readonly said: Part[];

  constructor(state: MustAsk["state"], said: Part[]) {
    super("The task needs an answer or a token from its caller; let this error end the turn");
    this.state = state;
    this.said = said;
  }
}

/** What a skill's question asks for, unless it takes any message. */
export function requestFor(id: string, { schema, from }: QuestionOptions): InputRequest | undefined {
  if (from !== undefined && from !== "person") throw new TypeError('The "from" of a question can only be "person"');
  if (!schema && !from) return undefined;
  try {
    return { id, schema: schema ? publishedSchema(schema, "input") : TEXT_SCHEMA, answerFrom: from };
  } catch (error) {
    throw new TypeError(`The "schema" of a question cannot be published: ${messageOf(error)}`);
  }
}

/** Throws `MustAsk` if something is missing or does not fit. `remake` has the skill make a question's schema again. */
export async function checkTurn(
  taskId: string,
  history: readonly Message[],
  inputType: DataType | undefined,
  remake: (question: Message) => Promise<void>,
): Promise<CheckedTurn> {
  const checked: CheckedTurn = { input: inputType && await checkInput(history, inputType) };
  const own = lastAsked(history, isTurnQuestion);
  // Input that no longer passes its check is asked for again, and an approval of the old input is none of the new.
  if (own && own.request.id !== INPUT_ID) {
    checked.answer = (await checkAnswer(own, await ownChecker(taskId, own, remake))).value as JsonObject;
  }
  const ref = relayRefOf(history.at(-2));
  if (ref === undefined) return checked;
  const relayed = lastAsked(history, (id) => id === ref);
  const schema = Object(relayed?.request.schema);
  // `TEXT_SCHEMA` stands in where the agent below gave no schema, and such an agent may take data of any shape.
  const typed = relayed &&
    await checkAnswer(relayed, checkerOf(isSame(schema, TEXT_SCHEMA) ? {} : lenientSchema(schema)));
  return { ...checked, relayed: { ref, message: history[history.length - 1], typed } };
}

async function checkInput(history: readonly Message[], type: DataType): Promise<CheckedValue> {
  const asked = lastAsked(history, (id) => id === INPUT_ID);
  if (asked) return await checkAnswer(asked, type.check);
  const part = inputPart(type, history[0]);
  const checked = part && await type.check(copyOf(part.data));
  if (part && checked && "value" in checked) return { value: checked.value, part };
  const fields = Object.keys(propertiesOf(type.jsonSchema)).join(", ");
  throw new MustAsk("input-required", [
    { text: `This skill needs its input as data${fields && `, with the fields: ${fields}`}` },
    writeInputRequest({ id: INPUT_ID, schema: type.jsonSchema }),
    ...checked && "issues" in checked ? feedbackOn(checked) : [],
  ]);
}

/** The skill's own schema, or where this process lacks that, a JSON form that says as much. */
async function ownChecker(
  taskId: string,
  { request, question }: AskedQuestion,
  remake: (question: Message) => Promise<void>,
): Promise<ArgumentChecker> {
  const form = question.parts.find(readInputRequest)?.metadata?.[JSON_FORM];
  if (form === "partial" && !keptSchema(taskId, request)) await remake(question);
  const own = keptSchema(taskId, request);
  if (own) return checkerOf(own);
  if (form === "partial") askAgain(question, "The agent cannot check an answer at present, so that one was not used.");
  return answerChecker(request.schema as JsonObject, !!form);
}

/** Checks and parses an answer. `isJsonForm` says that a JSON Schema stands in for the library's that it was made from. */
export function answerChecker(given: SkillSchema, isJsonForm = false): ArgumentChecker {
  if (isStandardSchema(given)) return checkerOf(given);
  const schema = { type: "object", ...given };
  return async (data) => {
    const checked = await checkerOf(isJsonForm ? withLibraryFormats(schema) : schema)(data);
    return "value" in checked ? { value: copyOf(parsed(checked.value, schema, isJsonForm)) } : checked;
  };
}

/**
 * The value with the `default` of each property that it leaves out, in nested objects and lists too. `strips` leaves out
 * the properties that the schema does not mention, as Zod does.
 */
function parsed(value: unknown, schema: unknown, strips: boolean): unknown {
  if (!isObject(schema)) return value;
  if (value === undefined) return schema.default;
  if (Array.isArray(value)) return value.map((item) => parsed(item, schema.items, strips));
  if (!isObject(value)) return value;
  const given = new Map(Object.entries(value));
  const filled = Object.entries(propertiesOf(schema))
    .map(([name, member]) => [name, parsed(given.get(name), member, strips)]);
  const others = strips && schema.properties && !schema.additionalProperties ? {} : value;
  return { ...others, ...Object.fromEntries(filled.filter(([, member]) => member !== undefined)) };
}

/** The latest typed question whose id passes the test. */
function lastAsked(history: readonly Message[], test: (id?: string) => boolean): AskedQuestion | undefined {
  const index = history.map(requestIn).findLastIndex((request) => request && test(request.id));
  return index < 0 ? undefined : askedAt(history, index, requestIn(history[index])!);
}

export function askedAt(history: readonly Message[], index: number, request: InputRequest): AskedQuestion {
  const earlier = (): InputRequest[] =>
    history.slice(0, index).map(requestIn).flatMap((other) => other && other.id !== request.id ? other : []);
  return { request, question: history[index], reply: history[index + 1], earlier };
}

/** Checks the reply's id, then its source, then its shape. */
export async function checkAnswer(asked: AskedQuestion, check: ArgumentChecker): Promise<CheckedValue> {
  const { request, question, reply } = asked;
  // The answer is the part that is tagged as one, or else the message's only data, from a client that knows no tags.
  const tagged = reply.parts.filter(readInputAnswer);
  const [part, ...others] = tagged.length ? tagged : reply.parts.filter((part) => "data" in part);
  if (!part || others.length || (!tagged.length && isStructuredInputPart(part))) {
    askAgain(question, "Answer with one data part that fits the schema.");
  }
  const { id, data, answeredBy }: InputAnswer = { data: part.data, ...readInputAnswer(part) };
  if ((id ?? request.id) !== request.id) {
    askAgain(question, "That was the answer to another question, and was not used.");
  }
  if (request.answerFrom && answeredBy !== "person") {
    askAgain(
      question,
      "Only a person may answer this, and the answer was not marked as a person's, so it was not used.",
    );
  }
  if (id === undefined && await mayBeLate(data, asked)) {
    const advice = `Send it with the id "${request.id}".`;
    askAgain(question, `That could be a late answer to an earlier question, so it was not used. ${advice}`);
  }
  const checked = await check(copyOf(data));
  return "value" in checked ? { value: checked.value, part, answeredBy } : askAgain(question, feedbackOn(checked));
}

/** Whether data with no question id could be a late answer to an earlier question. */
async function mayBeLate(data: unknown, { request, earlier }: AskedQuestion): Promise<boolean> {
  for (const { id, schema } of earlier()) {
    if (isSame(schema, request.schema)) return true;
    if (id === INPUT_ID || !isOwnQuestion(id)) continue;
    // The JSON form of a library's schema may have a pattern that only the library can run.
    if ("value" in await jsonChecker(schema as JsonObject, { isForeign: true })(data)) return true;
  }
  return false;
}

function feedbackOn({ issues, problems }: Misfit): Part[] {
  const errors = problems.map(({ keyword = "", pointer, message }) => (
    { keywordLocation: keyword, instanceLocation: pointer, error: message }
  ));
  return [{ text: `\nThe data does not fit the schema: ${issues.join("; ")}` }, writeInputErrors(errors)];
}

function askAgain({ parts }: Message, why: string | Part[]): never {
  // The feedback on an earlier try comes after the schema.
  const asked = parts.slice(0, parts.findIndex(readInputRequest) + 1);
  throw new MustAsk("input-required", asked.concat(typeof why === "string" ? { text: `\n${why}` } : why));
}
