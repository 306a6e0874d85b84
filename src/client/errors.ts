// In this folder an error's message is only its reason, until `AgentConfig.explain` puts the agent's name before it.
import { CallcardError } from "../lib/errors.ts";
import type { ErrorCode } from "../lib/error_codes.ts";
import type { RemoteLimits } from "./options.ts";

/** An agent could not be found, reached or understood. What an agent itself refuses is a `ProtocolError`. */
export class RemoteError extends CallcardError {
  /** The name of the error's class. */
  override name = "RemoteError";
}

export function codeOf(thrown: unknown): ErrorCode {
  return thrown instanceof CallcardError ? thrown.code : "CALL_FAILED";
}

/** Whether the request failed for a while, as in a lost connection or a deploy, and its task may be unharmed. */
export function isInterrupted(thrown: unknown): thrown is CallcardError {
  return thrown instanceof CallcardError && thrown.retryable;
}

/** Whether a request that is safe to repeat might succeed next time. */
export function isRetryable(thrown: unknown): boolean {
  return isInterrupted(thrown) || codeOf(thrown) === "INTERNAL_ERROR";
}

/** The error for an answer that came from the right place, but is of no use. */
export function badResponse(displayUrl: string, what: string): RemoteError {
  return new RemoteError("BAD_RESPONSE", `${displayUrl} answered with ${what}`);
}

export function overLimit(what: string, limits: Required<RemoteLimits>, option: keyof RemoteLimits): RemoteError {
  return new RemoteError("LIMIT_EXCEEDED", `${what} is over the limit of ${limits[option]}; raise "limits.${option}"`);
}

// An agent that takes only the context ids that it gave may lose them, in a restart or with time. A2A has no error for that.
const GONE = "(unknown|invalid|expired|no such|not found|not exist)";
const SAYS_SO = new RegExp(`${GONE}\\W{1,3}context|context.{0,80}${GONE}`, "i");

/** Whether an agent's error says that it does not know a message's context. */
export function namesLostContext(error: unknown): boolean {
  return error instanceof CallcardError && SAYS_SO.test(error.answered ?? "");
}

/** Whether a message did not run, and its context may be the reason. Only sending it without one can tell. */
export function mayRefuseContext(error: unknown): boolean {
  if (!(error instanceof CallcardError) || error.sent !== false) return false;
  const { code, status = 0 } = error;
  const isAboutIds = code === "HTTP_ERROR"
    ? [400, 404, 410, 422].includes(status)
    : /^(INVALID_PARAMS|TASK_NOT_FOUND)$/.test(code);
  return isAboutIds || namesLostContext(error);
}
