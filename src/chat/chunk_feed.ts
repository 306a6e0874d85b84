// A reply's chunks: kept short for the store, and sent to each page that follows them.
import type { Chunk } from "./ai_package.ts";
import type { ChatExchange } from "./saved_chat.ts";

/** A reply spans several runs of a model, so the feed gives its own start and finish. Arguments are sent whole. */
const LEFT_OUT = ["start", "finish", "abort", "tool-input-start", "tool-input-delta"];
/** A page that is this many chunks behind gets no progress, since the next report replaces it anyway. */
const MAX_BEHIND = 100;
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-vercel-ai-ui-message-stream": "v1",
  "x-accel-buffering": "no",
};

const encoder = new TextEncoder();
const eventOf = (chunk: Chunk): Uint8Array => encoder.encode(`data: ${JSON.stringify(chunk)}\n\n`);

function keep(chunks: Chunk[], chunk: Chunk): void {
  const last = chunks.at(-1);
  if (typeof chunk.delta === "string" && last?.type === chunk.type && last.id === chunk.id) {
    chunks[chunks.length - 1] = { ...last, ...chunk, delta: last.delta + chunk.delta };
    return;
  }
  if (chunk.type === "tool-output-available") {
    const at = chunks.findLastIndex((old) => old.preliminary && old.toolCallId === chunk.toolCallId);
    if (at >= 0) chunks.splice(at, 1);
  }
  // A model's error is news for the pages that are open, and no part of the reply.
  if (chunk.type !== "error") chunks.push(chunk);
}

export class ChunkFeed {
  isEnded = false;
  readonly #exchange: ChatExchange;
  readonly #pages = new Set<ReadableStreamDefaultController<Uint8Array>>();
  #waiting: (() => void)[] = [];
  #expectsCalls = true;

  constructor(exchange: ChatExchange) {
    this.#exchange = exchange;
  }

  add(chunk: Chunk): void {
    if (LEFT_OUT.includes(chunk.type)) return;
    keep(this.#exchange.reply, chunk);
    for (const page of this.#pages) {
      const isProgress = chunk.preliminary && Object(chunk.output).forModel === undefined;
      if (!isProgress || page.desiredSize! > -MAX_BEHIND) page.enqueue(eventOf(chunk));
    }
    for (const wake of this.#waiting.splice(0)) wake();
  }

  /** The SDK may start a tool before its call has come through the stream, and a page must get the call first. */
  async untilCalled(toolCallId: string): Promise<void> {
    while (this.#expectsCalls) {
      const last = this.#exchange.reply.findLast((chunk) => chunk.toolCallId === toolCallId);
      if (last && !last.type.startsWith("tool-output-")) return;
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    throw new Error("The reply ended before this call began");
  }

  expectNoCalls(): void {
    this.#expectsCalls = false;
    for (const wake of this.#waiting.splice(0)) wake();
  }

  end(errorText?: string): void {
    this.isEnded = true;
    for (const page of this.#pages) {
      page.enqueue(eventOf(errorText ? { type: "error", errorText } : { type: "finish" }));
      page.enqueue(encoder.encode("data: [DONE]\n\n"));
      page.close();
    }
    this.#pages.clear();
  }

  /** A stream of the chunks from now on. With `replay`, those so far come first. */
  follow(replay: boolean): Response {
    let own: ReadableStreamDefaultController<Uint8Array>;
    const body = new ReadableStream<Uint8Array>({
      start: (page) => {
        this.#pages.add(own = page);
        page.enqueue(eventOf({ type: "start", messageId: this.#exchange.replyId }));
        for (const chunk of replay ? this.#exchange.reply : []) page.enqueue(eventOf(chunk));
        if (this.isEnded) this.end();
      },
      cancel: () => void this.#pages.delete(own),
    });
    return new Response(body, { headers: HEADERS });
  }
}
