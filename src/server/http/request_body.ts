import { sleep } from "../../lib/deadline.ts";
import { parseJson } from "../../lib/json.ts";
import { sizeOf } from "../../lib/size.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { type Buffers, SMALL_BYTES, type Transfer } from "../buffers.ts";
import type { ServerLimits } from "../limits.ts";
import { Refusal } from "../refusal.ts";
import type { AdapterContext } from "./adapter_context.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
/** Setting this bit turns a square bracket into a curly one. */
const CURLY = 0x20;
const CONTAINER_BYTES = /* @__PURE__ */ sizeOf([]);
const VALUE_BYTES = /* @__PURE__ */ sizeOf(null);
/** What a large body of unknown length is expected to reach. */
const USUAL_BYTES = 10 * 1024 * 1024;
/** A low `limits.requestBytes` is no reason to refuse parsed JSON that holds less than this. */
const MIN_PARSED_BYTES = 4 * 1024 * 1024;

const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true });

/** What is known of a request's server and sender. */
export interface BodySource {
  limits: ServerLimits;
  buffers: Buffers;
  /** The caller's id. */
  owner: string | undefined;
  adapter: AdapterContext | undefined;
  isStopping(): boolean;
}

/** Throws if parsed JSON of this size is too much. Tables of data take up to 8 times the room of their text. */
function checkParsedSize(bytes: number, { requestBytes, runningBytes }: ServerLimits): void {
  const max = Math.max(Math.min(requestBytes * 8, runningBytes), requestBytes * 3, MIN_PARSED_BYTES);
  if (bytes <= max) return;
  const reason = `The request's JSON has so many small values that they would hold more than ${max} bytes`;
  throw new Refusal("REQUEST_TOO_LARGE", `${reason} (limits.requestBytes): send them as a file`);
}

/** Where the string that `index` is inside has its closing quote, or else where it goes on past this piece. */
function endOfString(piece: Uint8Array, index: number): number {
  for (const { length } = piece; index < length; index++) {
    const byte = piece[index];
    if (byte === QUOTE) break;
    if (byte === BACKSLASH) index++;
  }
  return index;
}

/** Follows the shape of JSON a piece at a time, so that a body is refused before it is parsed or even all there. */
class ShapeCheck {
  /** The least that the values so far will hold. Keys and strings are not counted. */
  parsedBytes = 0;
  readonly #limits: ServerLimits;
  #depth = 0;
  #isInString = false;
  /** 1 if the last piece ended in a backslash, whose character is still to come. */
  #start = 0;

  constructor(limits: ServerLimits) {
    this.#limits = limits;
  }

  add(piece: Uint8Array): void {
    const max = this.#limits.jsonDepth;
    let index = this.#start;
    for (; index < piece.length; index++) {
      if (this.#isInString) index = endOfString(piece, index);
      if (index >= piece.length) break;
      const byte = piece[index];
      if (byte === QUOTE) this.#isInString = !this.#isInString;
      else if (byte === COMMA) this.parsedBytes += VALUE_BYTES;
      else if ((byte | CURLY) === CLOSE_BRACE) this.#depth--;
      else if ((byte | CURLY) === OPEN_BRACE) {
        this.parsedBytes += CONTAINER_BYTES - VALUE_BYTES;
        if (++this.#depth <= max) continue;
        throw new ProtocolError("INVALID_REQUEST", `The request's JSON nests deeper than ${max} (limits.jsonDepth)`);
      }
    }
    this.#start = index - piece.length;
    checkParsedSize(this.parsedBytes, this.#limits);
  }
}

/** Gathers the pieces in one buffer, since a piece of a single byte may hold on to 64 kB of the runtime's. */
async function readStream(
  request: Request,
  claimedLength: number,
  shape: ShapeCheck,
  source: BodySource,
): Promise<Uint8Array | undefined> {
  const { limits, buffers, owner } = source;
  const { requestBytes } = limits;
  const reader = request.body?.getReader();
  let bytes: Uint8Array | undefined;
  let [length, countedLength, isDropped] = [0, 0, false];
  const transfer: Transfer = { owner, drop: () => ([bytes, isDropped] = [undefined, true]) };
  try {
    while (!(claimedLength > requestBytes) && length <= requestBytes) {
      const piece = (await reader?.read())?.value;
      if (isDropped) throw buffers.refusal();
      if (!piece) return bytes?.subarray(0, length);
      shape.add(piece);
      const needed = length + piece.length;
      const expected = claimedLength >= needed ? claimedLength : Math.max(Math.min(requestBytes, USUAL_BYTES), needed);
      if (bytes && needed > bytes.length) {
        const earlier = bytes;
        bytes = new Uint8Array(Math.min(needed * 2, claimedLength >= needed ? claimedLength : Infinity));
        bytes.set(earlier.subarray(0, length));
      }
      bytes?.set(piece, length);
      bytes ??= piece;
      length = needed;
      // A trickle of bytes does not count as moving.
      if (length - countedLength <= SMALL_BYTES) continue;
      if (countedLength) buffers.hold(transfer, expected);
      else await buffers.reserve(transfer, expected);
      countedLength = length;
    }
    throw new Refusal("REQUEST_TOO_LARGE", `The request is larger than ${requestBytes} bytes (limits.requestBytes)`);
  } catch (error) {
    // Node throws outside any handler if a body is canceled in the tick in which it was read.
    if (!source.adapter?.discardsBodies) await sleep(0).then(() => void reader?.cancel().catch(() => {}));
    throw error;
  } finally {
    buffers.release(transfer);
  }
}

function parseBody(bytes: Uint8Array): unknown {
  try {
    return parseJson(decoder.decode(bytes));
  } catch (error) {
    const wanted = error instanceof TypeError ? "UTF-8" : "valid JSON";
    throw new ProtocolError("PARSE_ERROR", `The request's body is not ${wanted}`);
  }
}

/** The request's JSON, or `undefined` if it has no body. */
export async function readBody(request: Request, source: BodySource): Promise<unknown> {
  const { headers } = request;
  const { limits, buffers, owner } = source;
  const length = Number(headers.get("content-length") ?? NaN);
  // A small body that the HTTP server has measured is read in one step, which is cheaper than a stream.
  // Not `has`, for which Deno copies all the headers.
  const isSmall = source.adapter?.trustsContentLength && length <= Math.min(SMALL_BYTES, limits.requestBytes) &&
    !headers.get("transfer-encoding");
  const shape = new ShapeCheck(limits);
  let bytes: Uint8Array | undefined;
  try {
    if (isSmall) shape.add(bytes = new Uint8Array(await request.arrayBuffer()));
    else bytes = await readStream(request, length, shape, source);
  } catch (error) {
    if (error instanceof Refusal || error instanceof ProtocolError) throw error;
    // A server that is closing its port cuts the bodies that it has yet to read, which is no fault of the caller's.
    if (source.isStopping()) {
      throw new Refusal("STOPPING", "The agent stopped before it had read the request: try again");
    }
    throw new ProtocolError("INVALID_REQUEST", "The request's body broke off, or was read before it reached the agent");
  }
  if (!bytes?.length) return undefined;
  const type = headers.get("content-type");
  if (type !== null && type !== "application/json" && !/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type)) {
    throw new Refusal("UNSUPPORTED_MEDIA_TYPE", 'Send the request with "Content-Type: application/json"');
  }
  // A body of few values holds about what its text did, for which there was room.
  if (shape.parsedBytes <= SMALL_BYTES) return parseBody(bytes);
  if (!buffers.hasRoom(owner, shape.parsedBytes)) throw buffers.refusal();
  const value = parseBody(bytes);
  const size = sizeOf(value);
  checkParsedSize(size, limits);
  // Requests that arrive together are all parsed before the first reaches the limits on tasks, so until then it counts here.
  const transfer: Transfer = { owner, drop() {} };
  buffers.hold(transfer, size);
  await sleep(0);
  buffers.release(transfer);
  return value;
}
