import { parseJson } from "../../lib/json.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { ServerLimits } from "../limits.ts";
import { Refusal } from "../refusal.ts";

/** Up to this size, a body that the HTTP server has measured is read in one step, which is cheaper than a stream. */
const SMALL_BODY_BYTES = 65_536;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
/** Setting this bit turns a square bracket into a curly one. */
const CURLY = 0x20;

const NO_BYTES: Uint8Array = /* @__PURE__ */ new Uint8Array();
const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true });

/** Gathers a body, and refuses it as soon as it passes a limit: before it is parsed, or even all there. */
class BoundedBody {
  readonly #limits: ServerLimits;
  /** One buffer, since a piece of a single byte may hold on to 64 kB of the runtime's. */
  #bytes = NO_BYTES;
  #length = 0;
  #depth = 0;
  #inString = false;
  /** 1 if the last piece ended in a backslash, whose character is still to come. */
  #skip = 0;

  constructor(limits: ServerLimits) {
    this.#limits = limits;
  }

  checkLength(length: number): void {
    const { requestBytes } = this.#limits;
    if (!(length > requestBytes)) return;
    throw new Refusal("REQUEST_TOO_LARGE", `The request is larger than ${requestBytes} bytes (limits.requestBytes)`);
  }

  add(piece: Uint8Array): void {
    const { jsonDepth } = this.#limits;
    let [depth, inString, index] = [this.#depth, this.#inString, this.#skip];
    for (; index < piece.length && depth <= jsonDepth; index++) {
      const byte = piece[index];
      if (byte === QUOTE) inString = !inString;
      else if (inString) index += Number(byte === BACKSLASH);
      else if ((byte | CURLY) === OPEN_BRACE) depth++;
      else if ((byte | CURLY) === CLOSE_BRACE) depth--;
    }
    if (depth > jsonDepth) {
      throw new ProtocolError(
        "INVALID_REQUEST",
        `The request's JSON nests deeper than ${jsonDepth} (limits.jsonDepth)`,
      );
    }
    [this.#depth, this.#inString, this.#skip] = [depth, inString, index - piece.length];
    const start = this.#length;
    this.checkLength(this.#length += piece.length);
    if (start > 0 && this.#length > this.#bytes.length) {
      const larger = new Uint8Array(this.#length * 2);
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    if (start > 0) this.#bytes.set(piece, start);
    else this.#bytes = piece;
  }

  async read(stream: ReadableStream<Uint8Array> | null, claimedLength: number): Promise<void> {
    const reader = stream?.getReader();
    try {
      this.checkLength(claimedLength);
      for (let piece; (piece = (await reader?.read())?.value);) this.add(piece);
    } catch (error) {
      reader?.cancel().catch(() => {});
      throw error;
    }
  }

  text(): string {
    try {
      return decoder.decode(this.#bytes.subarray(0, this.#length));
    } catch {
      throw new ProtocolError("PARSE_ERROR", "The request's body is not UTF-8");
    }
  }
}

/** The request's JSON, or `undefined` if it has no body. `trustsContentLength` says that its `Content-Length` is enforced. */
export async function readJson(
  request: Request,
  limits: ServerLimits,
  trustsContentLength: boolean,
  isStopping?: () => boolean,
): Promise<unknown> {
  const { headers } = request;
  const body = new BoundedBody(limits);
  const length = Number(headers.get("content-length") ?? NaN);
  // Not `has`, for which Deno copies all the headers.
  const isSmall = trustsContentLength && length <= Math.min(SMALL_BODY_BYTES, limits.requestBytes) &&
    !headers.get("transfer-encoding");
  try {
    if (isSmall) body.add(new Uint8Array(await request.arrayBuffer()));
    else await body.read(request.body, length);
  } catch (error) {
    if (error instanceof Refusal || error instanceof ProtocolError) throw error;
    // A server that is closing its port cuts the bodies that it has yet to read, which is no fault of the caller's.
    if (isStopping?.()) throw new Refusal("STOPPING", "The agent stopped before it had read the request: try again");
    throw new ProtocolError("INVALID_REQUEST", "The request's body broke off, or was read before it reached the agent");
  }
  const text = body.text();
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
