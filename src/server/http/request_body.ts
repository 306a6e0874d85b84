import { parseJson } from "../../lib/json.ts";
import { NotUtf8, readText, readWhole } from "../../http/body.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { ServerLimits } from "../limits.ts";
import { Refusal } from "../refusal.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
/** Setting this bit turns a square bracket into a curly one. */
const CURLY = 0x20;

/** Follows how deep JSON nests, a piece at a time, so that a body is refused before it is parsed or even all there. */
class Nesting {
  exceeded = false;
  readonly #max: number;
  #depth = 0;
  #inString = false;
  /** 1 if the last piece ended in a backslash, whose character is still to come. */
  #skip = 0;

  constructor(max: number) {
    this.#max = max;
  }

  accept(piece: string): boolean {
    let depth = this.#depth;
    let inString = this.#inString;
    let index = this.#skip;
    for (; index < piece.length && depth <= this.#max; index++) {
      const code = piece.charCodeAt(index);
      if (code === QUOTE) inString = !inString;
      else if (inString) index += Number(code === BACKSLASH);
      else if ((code | CURLY) === OPEN_BRACE) depth++;
      else if ((code | CURLY) === CLOSE_BRACE) depth--;
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#skip = index - piece.length;
    this.exceeded = depth > this.#max;
    return !this.exceeded;
  }
}

/** Up to this size, a body that the HTTP server has measured is read in one step, which is much cheaper than a stream. */
const SMALL_BODY_BYTES = 65_536;

/** The request's JSON, or `undefined` if it has no body. `trustsContentLength` says that its `Content-Length` is enforced. */
export async function readJson(
  request: Request,
  limits: ServerLimits,
  trustsContentLength: boolean,
  isStopping?: () => boolean,
): Promise<unknown> {
  const { headers } = request;
  const { requestBytes, jsonDepth } = limits;
  const nesting = new Nesting(jsonDepth);
  // Not `has`, for which Deno copies all the headers.
  const length = trustsContentLength && !headers.get("transfer-encoding")
    ? Number(headers.get("content-length") ?? NaN)
    : NaN;
  let text: string | undefined;
  try {
    if (length <= Math.min(SMALL_BODY_BYTES, requestBytes)) {
      text = await readWhole(request);
      nesting.accept(text);
    } else {
      text = await readText(request, requestBytes, { accept: (piece) => nesting.accept(piece) });
    }
  } catch (error) {
    if (error instanceof NotUtf8) throw new ProtocolError("PARSE_ERROR", "The request's body is not UTF-8");
    // A server that is closing its port cuts the bodies that it has yet to read, which is no fault of the caller's.
    if (isStopping?.()) throw new Refusal("STOPPING", "The agent stopped before it had read the request: try again");
    throw new ProtocolError("INVALID_REQUEST", "The request's body broke off, or was read before it reached the agent");
  }
  if (nesting.exceeded) {
    throw new ProtocolError("INVALID_REQUEST", `The request's JSON nests deeper than ${jsonDepth} (limits.jsonDepth)`);
  }
  if (text === undefined) {
    throw new Refusal("REQUEST_TOO_LARGE", `The request is larger than ${requestBytes} bytes (limits.requestBytes)`);
  }
  if (!text) return undefined;
  const type = headers.get("content-type");
  if (type !== null && type !== "application/json" && !/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type)) {
    throw new Refusal("UNSUPPORTED_MEDIA_TYPE", 'Send the request with "Content-Type: application/json"');
  }
  try {
    return parseJson(text);
  } catch {
    throw new ProtocolError("PARSE_ERROR", "The request's body is not valid JSON");
  }
}
