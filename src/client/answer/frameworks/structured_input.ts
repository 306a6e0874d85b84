// Questions that follow the Structured Input draft. No card has to declare it: the parts' metadata says enough.
import { propertiesOf } from "../../../tool/schema/parts.ts";
import { isObject, type JsonObject, textOf, tryParse } from "../../../lib/json.ts";
import { readInputErrors, readInputRequest, writeInputAnswer } from "../../../protocol/extensions/structured_input.ts";
import { joinText, type Part } from "../../../protocol/message.ts";
import { checkSchema } from "../schema.ts";
import type { SpecialQuestion } from "./special_question.ts";

const MAX_ERRORS = 20;

/** The data that an answer in words stands for: JSON, or the one string that the schema has room for. */
function dataFromText(text: string, schema: JsonObject = {}): unknown {
  if (schema.type === "string") return text;
  const json = tryParse(text);
  if (isObject(json) || (json !== undefined && !schema.properties && schema.type !== "object")) return json;
  const [[name, field] = [], ...others] = Object.entries(propertiesOf(schema));
  return name && !others.length && isObject(field) && field.type === "string" ? { [name]: text } : undefined;
}

export function readTypedQuestion(message: Part[], messageId?: string): SpecialQuestion | undefined {
  const asking = message.find(readInputRequest);
  const request = asking && readInputRequest(asking);
  if (!asking || !request) return undefined;
  const { schema } = checkSchema(request.schema);
  const errorParts = message.filter(readInputErrors);
  const said = joinText(message).trim();
  const errors = errorParts.flatMap((part) => readInputErrors(part) ?? []).slice(0, MAX_ERRORS)
    .filter(({ error }) => !said.includes(error))
    .map(({ instanceLocation, error }) => instanceLocation ? `${instanceLocation}: ${error}` : error);
  const title = textOf(schema?.description) ?? textOf(schema?.title) ?? "The agent needs more input";
  return {
    // A schema that cannot be used is shown like any other data.
    parts: schema ? [asking, ...errorParts] : errorParts,
    text: [...(said ? [] : [title]), ...errors].join("\n"),
    id: request.id ?? messageId,
    isForPerson: request.answerFrom !== undefined,
    askedBy: request.askedBy,
    schema,
    writeReply(parts, { wasShown, answeredBy }) {
      const text = joinText(parts);
      const data = parts.find((part) => part.data !== undefined)?.data ??
        (text ? dataFromText(text, schema) : undefined);
      // Words alone may ask the agent to explain, and it then repeats its question (§7).
      if (data === undefined) return { parts };
      const answer = writeInputAnswer({ data, id: wasShown ? request.id : undefined, answeredBy });
      return { parts: [...parts.filter((part) => part.data === undefined), answer] };
    },
  };
}
