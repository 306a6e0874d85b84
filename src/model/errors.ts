import type { ErrorCode } from "../lib/error_codes.ts";
import { CallcardError, type ErrorDetails } from "../lib/errors.ts";
import { type ChatMessage, type Usage, usageOf } from "./chat.ts";

/** A run that gave no answer: the endpoint failed, or the model refused, was cut off or ran out of turns. */
export class ModelError extends CallcardError {
  /** The name of the error's class. */
  override name = "ModelError";
  /** The tokens that the run had used. */
  usage: Usage = usageOf(0, 0);
  /** The chat up to the last finished round of tool calls. Passed as `history`, it saves running those tools again. */
  messages: ChatMessage[] = [];
}

export function modelError(model: string, code: ErrorCode, reason: string, details?: ErrorDetails): ModelError {
  const message = `No answer from model ${JSON.stringify(model)}: ${reason}`;
  return new ModelError(code, message, { ...details, subject: model, reason });
}
