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

const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true });

/** Follows how deep JSON nests, a piece at a time, so that a body is refused before it is parsed or even all there. */
function depthCheck(max: number): (piece: Uint8Array) => Uint8Array {
  let [depth, index, inString] = [0, 0, false];
  return (piece) => {
    for (; index < piece.length && depth <= max; index++) {
      const byte = piece[index];
      if (byte === QUOTE) inString = !inString;
      else if (inString) index += Number(byte === BACKSLASH);
      else if ((byte | CURLY) === OPEN_BRACE) depth++;
      else if ((byte | CURLY) === CLOSE_BRACE) depth--;
    }
    // It is 1 if the piece ended in a backslash, whose character is still to come.
    index -= piece.length;
    if (depth <= max) return piece;
    throw new ProtocolError("INVALID_REQUEST", `The request's JSON nests deeper than ${max} (limits.jsonDepth)`);
  };
}

/** Gathers the pieces in one buffer, since a piece of a single byte may hold on to 64 kB of the runtime's. */
async function readStream(
  request: Request,
  claimedLength: number,
  limits: ServerLimits,
): Promise<Uint8Array | undefined> {
  const reader = request.body?.getReader();
  const checked = depthCheck(limits.jsonDepth);
  let bytes: Uint8Array | undefined;
  let length = 0;
  try {
    while (!(claimedLength > limits.requestBytes) && length <= limits.requestBytes) {
      const piece = (await reader?.read())?.value;
      if (!piece) return bytes?.subarray(0, length);
      checked(piece);
      if (bytes && length + piece.length > bytes.length) {
        const earlier = bytes;
        bytes = new Uint8Array(length * 2 + piece.length);
        bytes.set(earlier.subarray(0, length));
      }
      bytes?.set(piece, length);
      bytes ??= piece;
      length += piece.length;
    }
    throw new Refusal(
      "REQUEST_TOO_LARGE",
      `The request is larger than ${limits.requestBytes} bytes (limits.requestBytes)`,
    );
  } catch (error) {
    reader?.cancel().catch(() => {});
    throw error;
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
  const length = Number(headers.get("content-length") ?? NaN);
  // Not `has`, for which Deno copies all the headers.
  const isSmall = trustsContentLength && length <= Math.min(SMALL_BODY_BYTES, limits.requestBytes) &&
    !headers.get("transfer-encoding");
  let bytes: Uint8Array | undefined;
  try {
    if (isSmall) bytes = depthCheck(limits.jsonDepth)(new Uint8Array(await request.arrayBuffer()));
    else bytes = await readStream(request, length, limits);
  } catch (error) {
    if (error instanceof Refusal || error instanceof ProtocolError) throw error;
    // A server that is closing its port cuts the bodies that it has yet to read, which is no fault of the caller's.
    if (isStopping?.()) throw new Refusal("STOPPING", "The agent stopped before it had read the request: try again");
    throw new ProtocolError("INVALID_REQUEST", "The request's body broke off, or was read before it reached the agent");
  }
  if (!bytes?.length) return undefined;
  const type = headers.get("content-type");
  if (type !== null && type !== "application/json" && !/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type)) {
    throw new Refusal("UNSUPPORTED_MEDIA_TYPE", 'Send the request with "Content-Type: application/json"');
  }
  try {
    return parseJson(decoder.decode(bytes));
  } catch (error) {
    const wanted = error instanceof TypeError ? "UTF-8" : "valid JSON";
    throw new ProtocolError("PARSE_ERROR", `The request's body is not ${wanted}`);
  }
}
