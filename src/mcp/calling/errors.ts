import {
  type JSONRPCMessage,
  ProtocolError,
  type RequestId,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
} from "@modelcontextprotocol/client";
import { httpUrl } from "../../http/url.ts";
import { CallcardError, type ErrorDetails, messageOf } from "../../lib/errors.ts";
import { isObject, listOf, textOf, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";

/** The largest message that is accepted from a server. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
export const MAX_PAGES = 100;
const URL_ELICITATION_REQUIRED = -32042;

/** Why an MCP server cannot be used. */
export class McpError extends CallcardError {
  /** The name of the error's class. */
  override name = "McpError";
}

export function tooLarge(): McpError {
  return new McpError("MCP_TOO_LARGE", `it sent a message larger than ${MAX_MESSAGE_BYTES} bytes; ask it for less`);
}

export function notUtf8(): McpError {
  return new McpError("MCP_BAD_RESPONSE", "its answer is not UTF-8, which MCP requires; set it to write UTF-8");
}

/** An answer that ends a request with an error of our own, which `explain` finds again. */
export function failedAnswer(id: RequestId, data: CallcardError): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code: -32000, message: data.message, data } };
}

/** Whether AgentCore refused a request, undelivered, while it starts a session. Others use its code for other things. */
export function isStillStarting(error: unknown): boolean {
  const { code, message } = explain(error);
  return (code === "MCP_ERROR" || code === "MCP_HTTP_ERROR") && /-32005\b/.test(message) &&
    /please retry/i.test(message);
}

/** The error for a server's requests to its user, if they name pages to open. A link that could run code is not shown. */
export function needsPages(requests: unknown[]): McpError | undefined {
  const pages = requests.filter(isObject).flatMap(({ url, message }) => {
    const page = httpUrl(textOf(url) ?? "");
    return page ? `${clip(textOf(message) || "Open", 500)}: ${page.href}` : [];
  });
  if (pages.length === 0) return undefined;
  return new McpError("MCP_PAGE_REQUIRED", `the user must first open its page; then call again\n${pages.join("\n")}`);
}

export function httpError(body: string, details: ErrorDetails): McpError {
  const { status } = details;
  const hint = status === 404 || status === 405 ? '; check its "url", which often ends in /mcp or /sse' : "";
  const quoted = /^\s*[^\s<]/.test(body) ? `: ${body.trim()}` : "";
  return new McpError("MCP_HTTP_ERROR", `it answered HTTP ${status}${hint}${quoted}`, details);
}

/** The HTTP status behind an error of the official client. */
export function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  return error instanceof SseError ? error.code : undefined;
}

/** An error of the official client in our terms. The message may quote the server, so it still has to be redacted. */
export function explain(error: unknown): CallcardError {
  // The client wraps what our own `fetch` and transports report.
  const { cause, data } = (error ?? {}) as { cause?: unknown; data?: unknown };
  const own = [error, cause, data].find((found) => found instanceof CallcardError);
  if (own) return own;
  const status = statusOf(error);
  if (status !== undefined && status >= 300) {
    return httpError(error instanceof SdkHttpError && textOf(error.data.text) || "", { status });
  }
  if (error instanceof ProtocolError) {
    const asked = error.code === URL_ELICITATION_REQUIRED && isObject(data) ? listOf(data.elicitations) : [];
    return needsPages(asked) ?? new McpError("MCP_ERROR", `it answered with error ${error.code}: ${error.message}`);
  }
  const code = error instanceof SdkError ? error.code : undefined;
  if (code === SdkErrorCode.ListPaginationExceeded) {
    return new McpError("MCP_TOO_LARGE", `its list of tools has more than ${MAX_PAGES} pages`);
  }
  if (code === SdkErrorCode.ConnectionClosed) return new McpError("MCP_DISCONNECTED", "the connection was closed");
  const isUnreadable = error instanceof Error && /^(Zod|Syntax)Error$/.test(error.name);
  if (isUnreadable || code === SdkErrorCode.ClientHttpUnexpectedContent || status !== undefined) {
    return new McpError("MCP_BAD_RESPONSE", 'it answered with something other than MCP; check its "url"');
  }
  return new McpError("MCP_BAD_RESPONSE", `its answer cannot be used: ${firstIssue(messageOf(error))}`);
}

/** The official client's message for a malformed result ends in a page of JSON, whose first item says enough. */
function firstIssue(message: string): string {
  const start = message.indexOf("[");
  const [issue] = listOf(tryParse(message.slice(start)));
  if (!isObject(issue) || !issue.path) return message;
  const place = listOf(issue.path).join(".");
  return `${message.slice(0, start)}at "${place}", ${issue.message}; the server's author has to correct that`;
}
