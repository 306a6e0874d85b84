import { CallcardError } from "../lib/errors.ts";

/** The JSON-RPC number of each error that the spec defines (§5.4, §9.5). */
export const RPC_CODES = {
  PARSE_ERROR: -32700,
  INVALID_REQUEST: -32600,
  METHOD_NOT_FOUND: -32601,
  INVALID_PARAMS: -32602,
  INTERNAL_ERROR: -32603,
  TASK_NOT_FOUND: -32001,
  TASK_NOT_CANCELABLE: -32002,
  PUSH_NOTIFICATION_NOT_SUPPORTED: -32003,
  UNSUPPORTED_OPERATION: -32004,
  CONTENT_TYPE_NOT_SUPPORTED: -32005,
  INVALID_AGENT_RESPONSE: -32006,
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: -32007,
  EXTENSION_SUPPORT_REQUIRED: -32008,
  VERSION_NOT_SUPPORTED: -32009,
} as const;

/** An error in the protocol's own terms. Its `code` is the spec's reason, such as `TASK_NOT_FOUND`, in any dialect. */
export class ProtocolError extends CallcardError {
  /** The name of the error's class. */
  override name = "ProtocolError";
}

/** An `INVALID_PARAMS` that names the fields at fault. */
export class InvalidFields extends ProtocolError {
  readonly fieldViolations: { field: string; description: string }[];

  constructor(message: string, fieldViolations: InvalidFields["fieldViolations"]) {
    super("INVALID_PARAMS", message);
    this.fieldViolations = fieldViolations;
  }
}
