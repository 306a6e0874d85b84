// The draft Structured Input extension: a question that carries a JSON Schema, and the data that answers it.
// https://github.com/a2aproject/experimental-ext-structured-input
import { isObject, type JsonObject, listOf, textOf } from "../../lib/json.ts";
import type { Part } from "../message.ts";

export const STRUCTURED_INPUT = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";

/** Who gave an answer: a person, a rule that a person set up beforehand, or a program such as a model. */
export type AnsweredBy = "person" | "policy" | "agent";

/** A typed question. */
export interface InputRequest {
  /** A JSON Schema. One that was read from a part has not been checked. */
  schema: unknown;
  /** Unique within the task. A question that is repeated keeps it. */
  id?: string;
  /** `"person"`, or a reserved value. With any value, no program may make up the answer (§6.5). */
  answerFrom?: string;
  /** The agent that first asked a relayed question, as the relaying agent names it. */
  askedBy?: string;
}

/** The answer to a typed question. */
export interface InputAnswer {
  data: unknown;
  /** The question that it answers. */
  id?: string;
  answeredBy?: AnsweredBy;
}

/** One way in which an answer missed its schema, in JSON Schema's Basic output format. */
export interface InputError {
  /** A JSON Pointer into the schema. */
  keywordLocation: string;
  /** A JSON Pointer into the answer. */
  instanceLocation: string;
  error: string;
}

/** The entry for a card's `capabilities.extensions`. */
export function declareStructuredInput(): JsonObject {
  return { uri: STRUCTURED_INPUT, required: false, params: { jsonschema_draft: "2020-12" } };
}

function tagged(data: unknown, tag: JsonObject): Part {
  const fields = Object.entries(tag).filter(([, value]) => value !== undefined);
  return { data, metadata: { [STRUCTURED_INPUT]: Object.fromEntries(fields) } };
}

function tagOf({ data, metadata }: Part, type: string): JsonObject | undefined {
  const tag = metadata?.[STRUCTURED_INPUT];
  return data !== undefined && isObject(tag) && tag.type === type ? tag : undefined;
}

/** A field of the wrong type is kept as text, so that it fails a comparison and does not count as absent. */
function fieldOf(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Whether a part carries this extension's metadata, of whatever type. */
export function isStructuredInputPart(part: Part): boolean {
  return part.metadata?.[STRUCTURED_INPUT] !== undefined;
}

export function writeInputRequest({ schema, id, answerFrom, askedBy }: InputRequest): Part {
  const part = tagged(schema, { type: "input_schema", id, answer_from: answerFrom, asked_by: askedBy });
  return { ...part, mediaType: "application/schema+json" };
}

export function readInputRequest(part: Part): InputRequest | undefined {
  const tag = tagOf(part, "input_schema");
  if (!tag) return undefined;
  return {
    schema: part.data,
    id: fieldOf(tag.id),
    answerFrom: fieldOf(tag.answer_from),
    askedBy: textOf(tag.asked_by),
  };
}

export function writeInputAnswer({ data, id, answeredBy }: InputAnswer): Part {
  return tagged(data, { type: "structured_input", id, answered_by: answeredBy });
}

export function readInputAnswer(part: Part): InputAnswer | undefined {
  const tag = tagOf(part, "structured_input");
  if (!tag) return undefined;
  const answeredBy = (["person", "policy", "agent"] as const).find((source) => source === tag.answered_by);
  return { data: part.data, id: fieldOf(tag.id), answeredBy };
}

export function writeInputErrors(errors: InputError[]): Part {
  return tagged({ valid: false, errors }, { type: "validation_error" });
}

export function readInputErrors(part: Part): InputError[] | undefined {
  if (!tagOf(part, "validation_error") || !isObject(part.data)) return undefined;
  return listOf(part.data.errors).filter(isObject).map((unit) => ({
    keywordLocation: fieldOf(unit.keywordLocation) ?? "",
    instanceLocation: fieldOf(unit.instanceLocation) ?? "",
    error: fieldOf(unit.error) ?? "",
  }));
}
