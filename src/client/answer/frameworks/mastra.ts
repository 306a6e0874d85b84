// Mastra asks with a line of text and a data part, which repeats it among the inner state of the suspended run.
import { propertiesOf } from "../../../tool/schema/parts.ts";
import { allowCall, approval, type SpecialQuestion } from "./special_question.ts";
import { isObject, type JsonObject, textOf, tryParse } from "../../../lib/json.ts";
import { joinText, type Part } from "../../../protocol/message.ts";

/** The fields that add something to what has been said, as JSON. */
function otherFields(fields: unknown, said: string): string | undefined {
  if (!isObject(fields)) return fields === said ? undefined : JSON.stringify(fields);
  const rest = Object.entries(fields).filter(([, value]) => value !== said);
  return rest.length ? JSON.stringify(Object.fromEntries(rest)) : undefined;
}

function readSchema(value: unknown): JsonObject {
  const schema = typeof value === "string" ? tryParse(value) : value;
  return isObject(schema) ? { ...schema, $schema: undefined } : {};
}

export function readMastraQuestion(parts: Part[]): SpecialQuestion | undefined {
  for (const part of parts) {
    const run = isObject(part.data) && part.data.suspendPayload;
    if (!isObject(run) || !textOf(run.toolName)) continue;
    const schema = readSchema(run.resumeSchema);
    // A tool may also suspend itself to ask for approval, in words of its own.
    const isForPerson = "approved" in propertiesOf(schema);
    if (isForPerson && !run.suspendPayload) {
      return { parts: [part], text: allowCall(run.toolName, run.args), ...approval('{"approved":true}') };
    }
    const form = JSON.stringify(schema);
    const lines = [otherFields(run.suspendPayload, joinText(parts)), form !== "{}" && `The answer's schema: ${form}`];
    return { parts: [part], text: lines.filter(Boolean).join("\n"), isForPerson };
  }
  return undefined;
}
