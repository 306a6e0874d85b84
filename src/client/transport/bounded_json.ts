// JSON can take twenty times the room of its text, so a response within the limit on bytes may still be too large to keep.
import { tryParse } from "../../lib/json.ts";
import { sizeOf } from "../../lib/size.ts";
import { overLimit, RemoteError } from "../errors.ts";
import type { RemoteLimits } from "../options.ts";

/** Far beyond real data, and well within the stack of code that walks a value. */
const MAX_DEPTH = 500;

/** The least size that a JSON text's value can have, from its brackets and commas. Throws if it nests too deep. */
function leastSizeOf(text: string): number {
  const [container, member] = [sizeOf([]), sizeOf(null)];
  let [size, depth, inString] = [0, 0, false];
  for (let at = 0; at < text.length && depth <= MAX_DEPTH; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += Number(char === "\\");
    else if (char === ",") size += member;
    else if (char === "}" || char === "]") depth--;
    else if (char === "{" || char === "[") {
      size += container - member;
      depth++;
    }
  }
  if (depth <= MAX_DEPTH) return size;
  throw new RemoteError("LIMIT_EXCEEDED", `its response nests deeper than the limit of ${MAX_DEPTH}`);
}

/** The value of a response or an event, or `undefined` if it is not JSON. One that is far too large is never built. */
export function parseWithin(limits: Required<RemoteLimits>, text: string): unknown {
  if (text.length <= 2 * MAX_DEPTH) return tryParse(text);
  if (leastSizeOf(text) <= limits.responseBytes) {
    const value = tryParse(text);
    if (sizeOf(value) <= limits.responseBytes) return value;
  }
  throw overLimit("the size of its response in memory", limits, "responseBytes");
}
