// Google's Agent Development Kit asks questions with function calls, which it marks in their metadata.
import { allowCall, approval, readDecision, type ReplyContent, type SpecialQuestion } from "./special_question.ts";
import { isObject, type JsonObject, textOf } from "../../../lib/json.ts";
import { joinText, type Part } from "../../../protocol/message.ts";

const CONFIRMATION = "adk_request_confirmation";
const CONFIRMED = '{"confirmed":true}';

function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

function markOf({ metadata }: Part, prefix: string, name: string): unknown {
  return metadata?.[`${prefix}_${name}`];
}

function ofType(parts: Part[], prefix: string, type: string): Part[] {
  return parts.filter((part) => markOf(part, prefix, "type") === type && isObject(part.data));
}

function describeCall(call: JsonObject, said: string): string {
  const args = fieldsOf(call.args);
  if (call.name === CONFIRMATION) {
    const original = fieldsOf(args.originalFunctionCall);
    const { hint, payload } = fieldsOf(args.toolConfirmation);
    // The default hint is written for programmers.
    const note = textOf(hint)?.includes("FunctionResponse") ? undefined : textOf(hint);
    const question = allowCall(original.name, original.args);
    const lines = [note && !said.includes(note) && note, question, payload && JSON.stringify({ payload })];
    return lines.filter(Boolean).join("\n");
  }
  const key = ["question", "message", "prompt"].find((key) => textOf(args[key]));
  if (!key) return `${call.name}(${JSON.stringify(args)})`;
  const { [key]: question, ...rest } = args;
  const lines = [!said.includes(String(question)) && question, Object.keys(rest).length && JSON.stringify(rest)];
  return lines.filter(Boolean).join("\n");
}

function responseTo(call: JsonObject, text: string, data: unknown): JsonObject {
  if (isObject(data)) return data.id === call.id && isObject(data.response) ? data.response : data;
  if (call.name !== CONFIRMATION) return { result: data ?? text };
  return { confirmed: readDecision(text, data, CONFIRMED) };
}

/** Given text, ADK asks again or completes the task without running the tool. */
function writeReply(prefix: string, calls: JsonObject[], parts: Part[]): ReplyContent {
  const data = parts.find((part) => part.data !== undefined)?.data;
  const named = calls.filter((call) => isObject(data) && data.id === call.id && isObject(data.response));
  const responses = (named.length ? named : calls).map((call) => ({
    data: { id: call.id, name: call.name, response: responseTo(call, joinText(parts), data) },
    metadata: { [`${prefix}_type`]: "function_response" },
  }));
  return { parts: [...responses, ...parts.filter((part) => part.text === undefined && part.data === undefined)] };
}

function unansweredCalls(parts: Part[], prefix: string): Part[] {
  const answered = new Set(ofType(parts, prefix, "function_response").map((part) => fieldsOf(part.data).id));
  return ofType(parts, prefix, "function_call").filter((part) => !answered.has(fieldsOf(part.data).id));
}

/** `prefix` is that of the marks, which a framework built on ADK may change. */
export function readAdkQuestion(prefix: string, parts: Part[], earlier: Part[]): SpecialQuestion | undefined {
  const isLongRunning = (part: Part): boolean => markOf(part, prefix, "is_long_running") === true;
  const stated = ofType(parts, prefix, "function_call");
  const asking = [stated.filter(isLongRunning), stated, unansweredCalls(earlier, prefix).filter(isLongRunning)]
    .find((found) => found.length);
  if (!asking) return undefined;
  const calls = [...new Map(asking.map(({ data }) => [fieldsOf(data).id, fieldsOf(data)])).values()];
  const said = joinText(parts.filter((part) => !markOf(part, prefix, "thought")));
  return {
    parts: asking,
    text: calls.map((call) => describeCall(call, said)).filter(Boolean).join("\n"),
    id: calls.map((call) => textOf(call.id) ?? "").join() || undefined,
    ...calls.some((call) => call.name === CONFIRMATION) && approval(CONFIRMED),
    writeReply: (reply) => writeReply(prefix, calls, reply),
  };
}
