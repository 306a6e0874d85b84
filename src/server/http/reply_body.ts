// The bodies of replies. A large one is handed to the runtime a piece at a time, since what a runtime has been given
// can be neither counted nor taken back.
import { sizeOfText } from "../../lib/size.ts";
import type { SendResult, TaskUpdate } from "../../protocol/event.ts";
import { type Buffers, SMALL_BYTES, type Transfer } from "../buffers.ts";
import type { Stream } from "../tasks/subscription.ts";

const encoder = /* @__PURE__ */ new TextEncoder();

export type ReplyBody = string | ReadableStream<Uint8Array>;

/** What follows the first text of a body. */
export interface MoreText {
  /** Gives nothing at the end. It is called only when all earlier text has been read. */
  next(): Promise<string> | undefined;
  /** Called if the reader leaves, or was dropped. */
  close(): void;
}

/** How to write a stream as server-sent events. `more` says whether anything will follow. */
export interface EventFormat {
  /** The start of the body, with the updates that have already arrived. */
  opening(first: SendResult, updates: TaskUpdate[], more: boolean): string;
  /** Called with no updates after a quiet spell, to send a keep-alive. */
  updates(updates: TaskUpdate[], more: boolean): string;
  /** The end of a body whose subscription failed. */
  error(error: unknown): string;
}

/** A body whose unread text counts in `buffers`. It breaks off if it is dropped from there. */
export function replyBody(buffers: Buffers, owner: string | undefined, text: string, more?: MoreText): ReplyBody {
  if (!more && text.length <= SMALL_BYTES) return text;
  let [offset, bytes, isOver] = [0, sizeOfText(text), false];
  const transfer: Transfer = { owner, drop: () => ([text, isOver] = ["", true]) };
  buffers.hold(transfer, bytes);
  return new ReadableStream({
    async pull(controller) {
      if (isOver) {
        more?.close();
        return controller.error(buffers.refusal());
      }
      if (!text) {
        const next = await more?.next();
        if (isOver) return;
        if (next === undefined) return controller.close();
        [text, offset, bytes] = [next, 0, sizeOfText(next)];
      }
      let end = offset + SMALL_BYTES;
      // Each half of a surrogate pair would become a replacement character.
      if (text.codePointAt(end - 1)! > 0xffff) end--;
      controller.enqueue(encoder.encode(text.slice(offset, end)));
      offset = end;
      if (offset >= text.length) text = "";
      buffers.hold(transfer, text ? bytes : 0);
    },
    cancel() {
      transfer.drop();
      buffers.release(transfer);
      more?.close();
    },
  }, { highWaterMark: 0 });
}

/** The body of a streamed response, which pulls from the subscription only as fast as it is read. */
export function eventStream(
  buffers: Buffers,
  owner: string | undefined,
  { first, subscription }: Stream,
  format: EventFormat,
): ReplyBody {
  const arrived = subscription?.take() ?? [];
  if (!subscription || subscription.ended) return replyBody(buffers, owner, format.opening(first, arrived, false));
  const close = (): void => subscription.close();
  async function nextEvents(): Promise<string> {
    try {
      return format.updates(await subscription!.next(), !subscription!.ended);
    } catch (error) {
      close();
      return format.error(error);
    }
  }
  const next = (): Promise<string> | undefined => subscription.ended ? undefined : nextEvents();
  return replyBody(buffers, owner, format.opening(first, arrived, true), { next, close });
}
