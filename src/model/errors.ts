import type { ErrorCode } from "../lib/error_codes.ts";
import { CallcardError, type ErrorDetails } from "../lib/errors.ts";
import { clip } from "../lib/quote.ts";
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

const MAX_QUOTE = 500;

/** A provider's words for an error: short, on one line and in quotes. */
export function quoteReason(text: string): string {
  return `"${clip(text.replace(/[\s\p{Cc}]+/gu, " ").trim(), MAX_QUOTE)}"`;
}

function diagnose(status: number, isRetryable?: boolean): [code: ErrorCode, advice: string] {
  if (status === 401 || status === 403) return ["MODEL_UNAUTHORIZED", 'check "apiKey"'];
  if (status === 404 || status === 405) return ["MODEL_NOT_FOUND", 'check "baseUrl", "style" and "model"'];
  if (status === 429) return ["MODEL_RATE_LIMITED", "try again later, or check the account's quota"];
  if (isRetryable) return ["MODEL_UNAVAILABLE", "try again later"];
  return ["MODEL_BAD_REQUEST", "change the request or the client's options"];
}

/** The code and the words for a failing status. `quoted` is the provider's reason, if it gave one. */
export function refusalOf(status: number, quoted: string, details: ErrorDetails): [code: ErrorCode, problem: string] {
  const [code, advice] = diagnose(status, details.retryable);
  const asked = details.retryAfterMs ? ` and asked for a wait of ${Math.ceil(details.retryAfterMs / 1000)} s` : "";
  return [code, `answered ${status}${asked}${quoted && `: ${quoted}`}; ${advice}`];
}
