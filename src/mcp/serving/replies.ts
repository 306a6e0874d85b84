// The official server queues whatever it has to say, whether or not its client reads. This counts what is queued.
import { Notifier } from "../../lib/notifier.ts";
import { Refusal } from "../../server/refusal.ts";
import { Kept, Room } from "../../stores/room.ts";

/** What the runtime is handed at once, and so the most that it holds for a client that has stopped reading. */
const PIECE_BYTES = 65_536;
/** About what the objects behind one reply take up. */
const REPLY_BYTES = 8192;

/** One request's reply. */
export interface McpReply {
  /** Resolves once the client has read nearly all that was sent. */
  caughtUp(): Promise<void>;
  /** The same response, with its body counted until it has been read. */
  counted(response: Response): Response;
}

/**
 * The replies that have yet to be read. Past `maxBytes`, the caller with the most of them is refused, and loses those
 * of which it has read nothing for a minute.
 */
export class UnreadReplies {
  readonly #maxBytes: number;
  /** Each record is the function that drops its reply. */
  readonly #room: Room<Kept<() => void>>;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#room = new Room({ size: Infinity, bytes: maxBytes });
  }

  checkRoomFor(owner: string): void {
    for (let stalled; (stalled = this.#room.nextToDrop(0));) stalled.record();
    if (!this.#room.isClosedTo(owner)) return;
    throw new Refusal("BUSY", `More than ${this.#maxBytes} bytes of replies have not been read (limits.unreadBytes)`);
  }

  open(owner: string): McpReply {
    const queue: Uint8Array[] = [];
    const waiting: (() => void)[] = [];
    const arrivals = new Notifier();
    let bytes = 0;
    let state: "open" | "whole" | "dropped" = "open";
    // Another request may drop it, and on Workers may not touch its stream. So this only lets go, and wakes the reader.
    const kept = new Kept("", () => {
      [state, queue.length, bytes] = ["dropped", 0, 0];
      count(0);
    });
    kept.isUnread = true;

    const count = (more: number): void => {
      bytes += more;
      if (bytes > 0) this.#room.add(kept, owner, "finished", bytes + REPLY_BYTES);
      else this.#room.remove(kept);
      if (bytes < PIECE_BYTES) waiting.splice(0).forEach((resolve) => resolve());
      arrivals.notify();
    };

    async function fill(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
      for (let chunk; (chunk = (await reader.read()).value) && state === "open";) {
        // A keep-alive, which starts with a colon, is of no use behind what has not been read.
        if (bytes > 0 && chunk[0] === 0x3a) continue;
        queue.push(chunk);
        count(chunk.length);
      }
      if (state === "dropped") return await reader.cancel();
      state = "whole";
      arrivals.notify();
    }

    async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
      while (queue.length === 0 && state === "open") await arrivals.notified();
      if (state === "dropped") throw new Error("The reply was dropped, since it was not read (limits.unreadBytes)");
      const chunk = queue.shift();
      if (!chunk) return controller.close();
      if (chunk.length > PIECE_BYTES) queue.unshift(chunk.subarray(PIECE_BYTES));
      // A copy, since a view would hold on to the whole.
      const piece = chunk.slice(0, PIECE_BYTES);
      count(-piece.length);
      controller.enqueue(piece);
    }

    return {
      caughtUp: () => new Promise((resolve) => bytes < PIECE_BYTES ? resolve() : waiting.push(resolve)),
      counted(response) {
        const reader = response.body?.getReader();
        if (!reader) return response;
        fill(reader).catch(kept.record);
        const cancel = (): Promise<void> => (kept.record(), reader.cancel());
        return new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }), response);
      },
    };
  }
}
