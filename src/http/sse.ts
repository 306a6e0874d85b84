import { createParser, type EventSourceMessage } from "eventsource-parser";
import { utf8 } from "./body.ts";
import { TOO_LARGE } from "./failure.ts";

type OnEvent = (event: EventSourceMessage) => void;

export interface Splitter {
  feed(text: string): void;
  /** Called when the stream has ended without an error. */
  end?(): void;
}

/** Cuts a stream's text into events. It throws `TOO_LARGE` once an unfinished one has passed `maxLength`. */
export type CreateSplitter = (maxLength: number, onEvent: OnEvent) => Splitter;

export function isEventStream(headers: Headers): boolean {
  return /event-stream/i.test(headers.get("content-type") ?? "");
}

/** Splits server-sent events. As their standard says, an event that no blank line follows is dropped. */
export function sseSplitter(maxBufferSize: number, onEvent: OnEvent, onComment?: () => void): Splitter {
  return createParser({
    maxBufferSize,
    onEvent,
    onComment,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw TOO_LARGE;
    },
  });
}

/** Gives a function that takes each chunk of a stream, then `undefined`, and returns the events that it completes. */
export function splitEvents(
  maxLength: number,
  createSplitter: CreateSplitter = sseSplitter,
): (chunk?: Uint8Array) => EventSourceMessage[] {
  const decode = utf8();
  const events: EventSourceMessage[] = [];
  const splitter = createSplitter(maxLength, (event) => {
    if (event.data.length > maxLength) throw TOO_LARGE;
    events.push(event);
  });
  return (chunk) => {
    if (chunk) splitter.feed(decode(chunk));
    else splitter.end?.();
    return events.splice(0);
  };
}
