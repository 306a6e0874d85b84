import { NOT_UTF8 } from "./failure.ts";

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
  let isOpen = true;
  const close = (): void => {
    signal?.removeEventListener("abort", close);
    if (isOpen) reader.cancel().catch(() => {});
    isOpen = false;
  };
  if (signal?.aborted) close();
  else signal?.addEventListener("abort", close);
  return {
    async read() {
      const { value, done } = await reader.read();
      if (done) isOpen = false;
      signal?.throwIfAborted();
      return value;
    },
    close,
  };
}

/** Gives a function that takes each chunk of a body, then `undefined`. If `fatal`, it refuses to garble the text. */
export function utf8(fatal = true): (chunk?: Uint8Array) => string {
  const decoder = new TextDecoder("utf-8", { fatal, ignoreBOM: true });
  let isFirst = true;
  return (chunk) => {
    try {
      // Streaming is several times slower, and a chunk that ends in ASCII leaves no character unfinished.
      const text = decoder.decode(chunk, { stream: !!chunk && !(chunk[chunk.length - 1] < 0x80) });
      const start = isFirst && text.startsWith("\ufeff") ? 1 : 0;
      isFirst &&= !text;
      return text.slice(start);
    } catch {
      throw NOT_UTF8;
    }
  };
}
