// The official server queues whatever it has to say, whether or not its client reads. This counts what is queued.
import { Notifier } from "../../lib/notifier.ts";
import { type Buffers, SMALL_BYTES, type Transfer } from "../../server/buffers.ts";

const COLON = 0x3a;

/** One request's reply. */
export interface McpReply {
  /** Resolves once the client has read nearly all that was sent. */
  caughtUp(): Promise<void>;
  /** The same response, with its body counted until it has been read. It breaks off if it is dropped from `buffers`. */
  counted(response: Response): Response;
}

export function openReply(buffers: Buffers, owner: string | undefined): McpReply {
  const queue: Uint8Array[] = [];
  const waiting: (() => void)[] = [];
  const arrivals = new Notifier();
  let bytes = 0;
  let state: "open" | "whole" | "dropped" = "open";
  const transfer: Transfer = { owner, drop };

  function drop(): void {
    [state, queue.length] = ["dropped", 0];
    count(-bytes);
  }

  function count(more: number): void {
    bytes += more;
    buffers.hold(transfer, bytes);
    if (bytes < SMALL_BYTES) waiting.splice(0).forEach((resolve) => resolve());
    arrivals.notify();
  }

  async function fill(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
    for (let chunk; (chunk = (await reader.read()).value) && state === "open";) {
      // A keep-alive is of no use behind what has not been read.
      if (bytes > 0 && chunk[0] === COLON) continue;
      queue.push(chunk);
      count(chunk.length);
    }
    if (state === "dropped") return await reader.cancel();
    state = "whole";
    arrivals.notify();
  }

  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    while (queue.length === 0 && state === "open") await arrivals.notified();
    if (state === "dropped") throw buffers.refusal();
    const chunk = queue.shift();
    if (!chunk) return controller.close();
    if (chunk.length > SMALL_BYTES) queue.unshift(chunk.subarray(SMALL_BYTES));
    // What the runtime has been given cannot be taken back, so it gets a copy of a piece, and no view of the whole.
    const piece = chunk.slice(0, SMALL_BYTES);
    count(-piece.length);
    controller.enqueue(piece);
  }

  return {
    caughtUp: () => new Promise((resolve) => bytes < SMALL_BYTES ? resolve() : waiting.push(resolve)),
    counted(response) {
      const reader = response.body?.getReader();
      if (!reader) return response;
      fill(reader).catch(drop);
      const cancel = (): Promise<void> => (drop(), reader.cancel());
      return new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }), response);
    },
  };
}
