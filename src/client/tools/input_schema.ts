// The schema of an agent's tool. It allows every call that a result advises, since a framework refuses any other and a
// local model's grammar cannot write it.
import { isObject, type JsonObject, listOf, textsOf } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { propertiesOf } from "../../tool/schema/parts.ts";

/** A copy of a skill's schema whose `$ref`s hold once it is inside `data` and its definitions are at the root. */
function asDataArgument(schema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema), (key, value) => {
    const isMoved = key === "$ref" && typeof value === "string" && !/^#\/(\$defs|definitions)\//.test(value);
    return isMoved ? `#/properties/data/anyOf/0${value.slice(1)}` : value;
  });
}

/** Some chat templates show a model nothing that is inside an `anyOf`, so the input's keys are also given in words. */
function describeInput(schema: JsonObject): string {
  const required = textsOf(schema.required);
  const keys = Object.keys(propertiesOf(schema)).map((key) => required.includes(key) ? key : `${key}?`);
  return `The skill's input${keys.length ? `, { ${clip(keys.join(", "), 500)} }` : ""}, unless you give replyTo`;
}

/** A new copy for each tool, since frameworks change schemas in place. `skillInput` is a typed skill's input. */
export function inputSchema(skillInput?: JsonObject): JsonObject {
  const { $schema: _dialect, $id: _base, $defs, definitions, ...typed } = asDataArgument(skillInput ?? {});
  const text = (description: string): JsonObject => ({ type: "string", description });
  const object = (description: string): JsonObject => ({ type: "object", description });
  const file = {
    filename: text("Give only this to pass on a file of this conversation"),
    url: text("For any other file: where the agent can fetch it"),
    raw: text("Or its bytes, in base64"),
    mediaType: { type: "string" },
  };
  return {
    type: "object",
    // In the order in which advice names them: a grammar lets a model skip a key, but never go back to one.
    properties: {
      waitFor: text("Only to keep waiting: the id of a running task. Nothing is sent"),
      replyTo: text("Only to answer a question: the id of the task that asked it"),
      task: text("What you want from the agent, or your answer to its question"),
      data: skillInput
        ? {
          description: describeInput(typed),
          anyOf: [typed, object("Only with replyTo: an answer that fits the question's schema")],
        }
        : object("Structured input, if the skill takes JSON"),
      files: { type: "array", items: { type: "object", properties: file } },
    },
    ...(isObject($defs) && { $defs }),
    ...(isObject(definitions) && { definitions }),
  };
}

/** The input of a typed skill, from its tool's schema. Its `$ref`s point into that schema. */
export function skillInputIn(toolSchema: JsonObject): JsonObject | undefined {
  return listOf(Object(propertiesOf(toolSchema).data).anyOf).find(isObject);
}
