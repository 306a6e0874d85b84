// Strands lists its interrupts in a data part, and resumes only on a data part with nothing beside it.
import { isObject } from "../../../lib/json.ts";
import type { Part } from "../../../protocol/message.ts";
import type { ReplyContent, SpecialQuestion } from "./special_question.ts";

function writeReply(parts: Part[]): ReplyContent {
  const responses = parts.filter(({ data }) => isObject(data) && data.interruptResponse);
  return { parts: responses.length ? responses : parts };
}

export function readStrandsQuestion(parts: Part[]): SpecialQuestion | undefined {
  if (!parts.some(({ data }) => isObject(data) && Array.isArray(data.interrupts))) return undefined;
  const advice = 'your answer as data, with task empty: {"interruptResponse":{"interruptId":…,"response":…}}';
  return { parts: [], text: "", isForPerson: true, advice, writeReply };
}
