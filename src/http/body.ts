/** A body that is being read. */
export interface BodyReader {
  /** The next bytes, or `undefined` at the end. Rejects once the signal has aborted. */
  read(): Promise<Uint8Array | undefined>;
  /** Frees the connection. */
  close(): void;
}

/**
 * Reads a body until `signal` aborts. Giving the signal to `fetch` is not enough: once the headers have come, Deno
 * loses it at a garbage collection.
 */
export function readerOf(body: ReadableStream<Uint8Array>, signal?: AbortSignal): BodyReader {
  const reader = body.getReader();
  const close = (): void => {
    signal?.removeEventListener("abort", close);
    reader.cancel().catch(() => {});
  };
  if (signal?.aborted) close();
  else signal?.addEventListener("abort", close);
  return {
    async read() {
      const { value } = await reader.read();
      signal?.throwIfAborted();
      return value;
    },
    close,
  };
}

/** Frees the connection of a response whose body is of no use. */
export function discard(response: Response): void {
  response.body?.cancel().catch(() => {});
}

/** A body that would be garbled if it were read as text. */
export class NotUtf8 extends Error {
  override message = "its body is not UTF-8";
}

const WHOLE_DECODER = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true });

/** Throws `NotUtf8` where a fatal decoder throws. */
export function decode(decoder: TextDecoder, bytes?: Uint8Array | ArrayBuffer, stream = false): string {
  try {
    return decoder.decode(bytes, { stream });
  } catch {
    throw new NotUtf8();
  }
}

/** Reads a body that is known to be small. Unlike `text()`, it does not garble one that is not UTF-8. */
export async function readWhole(request: Request): Promise<string> {
  return decode(WHOLE_DECODER, await request.arrayBuffer());
}

/**
 * Reads a body as text. Gives `undefined`, and reads no further, as soon as it is known to pass `maxBytes` or `accept`
 * refuses a piece of it.
 */
export async function readText(
  source: Request | Response,
  maxBytes: number,
  { signal, accept }: { signal?: AbortSignal; accept?(piece: string): boolean } = {},
): Promise<string | undefined> {
  if (!source.body) return "";
  const reader = readerOf(source.body, signal);
  // A proxy's error page may be in any encoding, and must not hide its status.
  const decoder = new TextDecoder("utf-8", { fatal: !("ok" in source) || source.ok });
  try {
    if (Number(source.headers.get("content-length")) > maxBytes) return undefined;
    let text = "";
    let bytes = 0;
    while (true) {
      const chunk = await reader.read();
      if (!chunk) return text + decode(decoder);
      bytes += chunk.length;
      const piece = decode(decoder, chunk, true);
      if (accept?.(piece) === false || bytes > maxBytes) return undefined;
      text += piece;
    }
  } finally {
    reader.close();
  }
}
