// What is checked before a skill runs: its input, and the answer to its question or to one that it relayed.
import { isObject, type JsonObject } from "../../lib/json.ts";
import { type AnsweredBy, readInputRequest, writeInputRequest } from "../../protocol/extensions/structured_input.ts";
import { JSON_FORM } from "../../protocol/markers.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { type ArgumentChecker, checkerOf } from "../../tool/arguments.ts";
import { withLibraryFormats } from "../../tool/json_form.ts";
import { lenientSchema } from "../../tool/lenient_schema.ts";
import { propertiesOf } from "../../tool/schema_parts.ts";
import { keptSchema } from "../answer_schemas.ts";
import { type DataType, inputPart } from "../skill_types.ts";
import { copyOf } from "./copy.ts";
import {
  askAgain,
  type AskedQuestion,
  checkAnswer,
  type CheckedAnswer,
  INPUT_ID,
  isOwnQuestion,
  lastExchange,
  relayRefOf,
  schemaFeedback,
  TEXT_SCHEMA,
} from "./questions.ts";
import type { Ending, Turn } from "./turn.ts";

/** The caller's answer to a relayed question. */
export interface RelayedAnswer {
  /** Names the call that asked. */
  ref: string;
  message: Message;
  /** Set if the question was typed. */
  typed?: { value: unknown; answeredBy?: AnsweredBy };
}

export interface CheckedTurn {
  input?: { value: unknown; part: Part };
  answer?: JsonObject;
  relayed?: RelayedAnswer;
}

async function checkInput(history: readonly Message[], type: DataType): Promise<CheckedAnswer> {
  const check: ArgumentChecker = (value) => type.check(copyOf(value));
  const exchange = lastExchange(history, (id) => id === INPUT_ID);
  if (exchange) return await checkAnswer(exchange, check);
  const part = inputPart(type, history[0]);
  const checked = part && await check(part.data);
  if (part && checked && "value" in checked) return { value: checked.value, part };

  const fields = Object.keys(type.jsonSchema.properties ?? {}).join(", ");
  const said = [
    { text: `This skill needs its input as data${fields && `, with the fields: ${fields}`}` },
    writeInputRequest({ id: INPUT_ID, schema: type.jsonSchema }),
    ...checked && "issues" in checked ? schemaFeedback(checked) : [],
  ];
  return { again: { state: "input-required", said } };
}

/**
 * The value with the `default` of each property that it leaves out, in nested objects and lists too. `strips` leaves out
 * the properties that the schema does not mention, as Zod and Valibot do.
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

/** Has the skill make the schema of this question again, if it can. */
type Remake = (question: Message) => Promise<void>;

/** Checks an answer by the skill's own schema, or where this process lacks that, by a JSON form that says as much. */
async function checkOwnAnswer(taskId: string, exchange: AskedQuestion, remake: Remake): Promise<CheckedAnswer> {
  const { request, question } = exchange;
  const form = question.parts.find(readInputRequest)?.metadata?.[JSON_FORM];
  if (form === "partial" && !keptSchema(taskId, request)) await remake(question);
  const own = keptSchema(taskId, request);
  if (own) return await checkAnswer(exchange, (value) => checkerOf(own)(copyOf(value)));
  if (form === "partial") {
    return askAgain(question, [{ text: "\nThe agent cannot check an answer at present, so that one was not used." }]);
  }
  const schema = { type: "object", ...request.schema as JsonObject };
  const answer = await checkAnswer(exchange, checkerOf(form ? withLibraryFormats(schema) : schema));
  return "again" in answer ? answer : { ...answer, value: copyOf(parsed(answer.value, schema, !!form)) };
}

/** `TEXT_SCHEMA` stands in where the agent below gave no schema, and such an agent may take data of any shape. */
function relayChecker(schema: unknown): ArgumentChecker {
  return checkerOf(JSON.stringify(schema) === JSON.stringify(TEXT_SCHEMA) ? {} : lenientSchema(Object(schema)));
}

/** What the skill may rely on in this turn, or the ending that asks for it. */
export async function checkTurn(
  { history, taskId }: Turn,
  inputType: DataType | undefined,
  remake: Remake,
): Promise<CheckedTurn | { again: Ending }> {
  const checked: CheckedTurn = {};
  if (inputType) {
    const input = await checkInput(history, inputType);
    if ("again" in input) return input;
    checked.input = input;
  }

  // Input that no longer passes its check is asked for again, and an approval of the old input is none of the new.
  const own = lastExchange(history, (id) => isOwnQuestion(id) || id === INPUT_ID);
  if (own && own.request.id !== INPUT_ID) {
    const answer = await checkOwnAnswer(taskId, own, remake);
    if ("again" in answer) return answer;
    checked.answer = answer.value as JsonObject;
  }

  const ref = relayRefOf(history.at(-2));
  if (ref === undefined) return checked;
  const relayed = lastExchange(history, (id) => id === ref);
  const typed = relayed && await checkAnswer(relayed, relayChecker(relayed.request.schema));
  if (typed && "again" in typed) return typed;
  return { ...checked, relayed: { ref, message: history[history.length - 1], typed } };
}
