import type { CallcardError } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import { InvalidFields, RPC_CODES } from "../../errors.ts";

/** How an error travels. */
export interface WireFailure {
  rpcCode: number;
  /** The HTTP status under JSON-RPC, where the spec's own errors come with 200. */
  rpcStatus: number;
  httpStatus: number;
  /** The name of the `google.rpc.Code`. */
  statusName: string;
  details: JsonObject[];
}

type Row = [httpStatus: number, statusName: string, rpcCode?: number];

const ROWS: Record<string, Row> = {
  PARSE_ERROR: [400, "INVALID_ARGUMENT"],
  INVALID_REQUEST: [400, "INVALID_ARGUMENT"],
  INVALID_PARAMS: [400, "INVALID_ARGUMENT"],
  METHOD_NOT_FOUND: [404, "NOT_FOUND"],
  TASK_NOT_FOUND: [404, "NOT_FOUND"],
  TASK_NOT_CANCELABLE: [400, "FAILED_PRECONDITION"],
  PUSH_NOTIFICATION_NOT_SUPPORTED: [400, "FAILED_PRECONDITION"],
  UNSUPPORTED_OPERATION: [400, "FAILED_PRECONDITION"],
  CONTENT_TYPE_NOT_SUPPORTED: [400, "INVALID_ARGUMENT"],
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: [400, "FAILED_PRECONDITION"],
  EXTENSION_SUPPORT_REQUIRED: [400, "FAILED_PRECONDITION"],
  VERSION_NOT_SUPPORTED: [400, "FAILED_PRECONDITION"],
  // The spec leaves these to HTTP. None has -32601 or -32009, which would make a client try another dialect.
  UNAUTHENTICATED: [401, "UNAUTHENTICATED", -32000],
  FORBIDDEN: [403, "PERMISSION_DENIED", -32000],
  METHOD_NOT_ALLOWED: [405, "UNIMPLEMENTED", -32600],
  REQUEST_TOO_LARGE: [413, "INVALID_ARGUMENT", -32600],
  UNSUPPORTED_MEDIA_TYPE: [415, "INVALID_ARGUMENT", -32005],
  BUSY: [429, "RESOURCE_EXHAUSTED", -32000],
  STOPPING: [503, "UNAVAILABLE", -32000],
};

/** Anything else, such as a store's failure. Never 503, which tells a client that nothing ran. */
const INTERNAL: Row = [500, "INTERNAL", RPC_CODES.INTERNAL_ERROR];

export function failureOf(error: CallcardError): WireFailure {
  const { code } = error;
  const [httpStatus, statusName, ownCode] = ROWS[code] ?? INTERNAL;
  const reason = code === "UNSUPPORTED_MEDIA_TYPE" ? "CONTENT_TYPE_NOT_SUPPORTED" : code;
  return {
    rpcCode: ownCode ?? RPC_CODES[code as keyof typeof RPC_CODES],
    rpcStatus: ownCode ? httpStatus : 200,
    httpStatus,
    statusName,
    details: [
      { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason, domain: "a2a-protocol.org" },
      ...error instanceof InvalidFields
        ? [{ "@type": "type.googleapis.com/google.rpc.BadRequest", fieldViolations: error.fieldViolations }]
        : [],
    ],
  };
}
