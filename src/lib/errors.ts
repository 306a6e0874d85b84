import type { ErrorCode } from "./error_codes.ts";

/** The data that an error may carry besides its code and message. */
export type ErrorDetails =
  & ErrorOptions
  & Partial<Pick<CallcardError, "subject" | "reason" | "status" | "retryAfterMs" | "answered" | "retryable" | "sent">>;

/**
 * The base of every error that Callcard throws. `code` is stable; the message says what failed, why, and what to do.
 *
 * @example
 * ```ts
 * import { CallcardError, parseConfig } from "@callcard/a2a";
 *
 * try {
 *   parseConfig("{");
 * } catch (error) {
 *   if (error instanceof CallcardError) console.log(error.code, error.message);
 * }
 * ```
 */
export class CallcardError extends Error {
  /** The name of the error's class. */
  override name = "CallcardError";
  /** The kind of failure, in upper snake case. `docs/reference/errors.md` lists them. */
  readonly code: ErrorCode;
  /** The name of the agent, MCP server or model that the error is about, if it is about one. */
  declare subject?: string;
  /** The message without the words that name its subject, or the whole message if it has none. */
  declare reason: string;
  /** The HTTP status that came with the failure, where there was a failing one. */
  declare status?: number;
  /** The wait that a server asked for with `Retry-After`. */
  declare retryAfterMs?: number;
  /** What an agent answered, as the message quotes it, such as `HTTP 500 "boom"` or `INTERNAL_ERROR "boom"`. */
  declare answered?: string;
  /** Whether the cause may be temporary, as a 502 or a lost connection is. A message may still be unsafe to resend. */
  declare retryable: boolean;
  /** False if the failure proves that the other side did not act on the request. Otherwise it may have. */
  declare sent?: boolean;

  /** Makes an error with a stable `code`. */
  constructor(code: ErrorCode, message: string, details?: ErrorDetails) {
    super(message, details);
    this.code = code;
    this.reason = details?.reason ?? message;
    if (details?.subject) this.subject = details.subject;
    if (details?.status) this.status = details.status;
    if (details?.retryAfterMs !== undefined) this.retryAfterMs = details.retryAfterMs;
    if (details?.answered) this.answered = details.answered;
    this.retryable = details?.retryable ?? false;
    if (details?.sent !== undefined) this.sent = details.sent;
  }
}

/** A mistake in a config file or in the options given to a function. */
export class ConfigError extends CallcardError {
  /** The name of the error's class. */
  override name = "ConfigError";
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
