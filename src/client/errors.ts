// In this folder an error's message is only its reason, until `AgentConfig.explain` puts the agent's name before it.
import { CallcardError, type ErrorDetails } from "../lib/errors.ts";
import type { RemoteLimits } from "./options.ts";

/** An agent could not be found, reached or understood. What an agent itself refuses is a `ProtocolError`. */
export class RemoteError extends CallcardError {
  /** The name of the error's class. */
  override name = "RemoteError";
}

/** A failure that may not happen again. */
export class Transient extends RemoteError {
  override retryable = true;
  /** Whether the failure proves that the agent did not act on the request. */
  unsent: boolean;

  constructor(code: string, reason: string, unsent: boolean, details?: ErrorDetails) {
    super(code, reason, details);
    this.unsent = unsent;
  }
}

/** What an error records of the response that caused it. */
export function responseDetails({ status, retryAfterMs, answered }: CallcardError): ErrorDetails {
  return { status, retryAfterMs, answered };
}

/** A copy of an error with another message. It keeps the code, the response's details and `retryable`. */
export function reworded(original: unknown, message: string, details?: ErrorDetails): RemoteError {
  const kept = original instanceof CallcardError ? responseDetails(original) : undefined;
  const error = new RemoteError(codeOf(original), message, { ...kept, ...details });
  error.retryable = original instanceof RemoteError && original.retryable;
  return error;
}

export function codeOf(thrown: unknown): string {
  return thrown instanceof CallcardError ? thrown.code : "CALL_FAILED";
}

export function overLimit(what: string, limits: Required<RemoteLimits>, option: keyof RemoteLimits): RemoteError {
  return new RemoteError("LIMIT_EXCEEDED", `${what} is over the limit of ${limits[option]}; raise "limits.${option}"`);
}
