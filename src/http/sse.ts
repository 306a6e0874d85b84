import { createParser, type EventSourceMessage } from "eventsource-parser";
import { decode, readerOf } from "./body.ts";
import { TOO_LARGE } from "./failure.ts";

/** Cuts a stream's text into events. */
export interface Splitter {
  feed(text: string): void;
  /** Called when the stream has ended without an error. */
  end?(): void;
}

/** Where a splitter puts what it finds. */
export interface EventSink {
  maxLength: number;
  onEvent(event: EventSourceMessage): void;
  /** Called when an unfinished event has passed `maxLength`. */
  onOverflow(): void;
}

export function isEventStream(headers: Headers): boolean {
  return /event-stream/i.test(headers.get("content-type") ?? "");
}

/** Splits server-sent events. As their standard says, an event that no blank line follows is dropped. */
export function sseSplitter({ maxLength, onEvent, onOverflow }: EventSink): Splitter {
  return createParser({
    maxBufferSize: maxLength,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") onOverflow();
    },
    onEvent,
  });
}

export type CreateSplitter = (sink: EventSink) => Splitter;

/** Gives a function that takes each chunk of a stream, then `undefined`, and returns the events that it completes. */
export function splitEvents(
  maxLength: number,
  createSplitter: CreateSplitter = sseSplitter,
): (chunk?: Uint8Array) => EventSourceMessage[] {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const events: EventSourceMessage[] = [];
  const onOverflow = (): never => {
    throw TOO_LARGE;
  };
  const splitter = createSplitter({
    maxLength,
    onOverflow,
    onEvent: (event) => event.data.length > maxLength ? onOverflow() : events.push(event),
  });
  return (chunk) => {
    if (chunk) splitter.feed(decode(decoder, chunk, true));
    else splitter.end?.();
    return events.splice(0);
  };
}

/**
 * Reads server-sent events, yielding together those that arrived together, so that a long stream costs one `await`
 * for each read and not for each event. Throws `tooLarge()` at an event longer than `maxLength`.
 */
export async function* readEvents(
  body: ReadableStream<Uint8Array>,
  maxLength: number,
  tooLarge: () => Error,
  signal?: AbortSignal,
  createSplitter: (sink: EventSink) => Splitter = sseSplitter,
): AsyncGenerator<EventSourceMessage[], void> {
  const reader = readerOf(body, signal);
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let events: EventSourceMessage[] = [];
  let overflowed = false;
  const splitter = createSplitter({
    maxLength,
    onOverflow() {
      overflowed = true;
    },
    onEvent(event) {
      if (event.data.length > maxLength) overflowed = true;
      else events.push(event);
    },
  });
  try {
    for (let ended = false; !ended;) {
      const chunk = await reader.read();
      ended = !chunk;
      if (chunk) splitter.feed(decode(decoder, chunk, true));
      else splitter.end?.();
      if (overflowed) throw tooLarge();
      if (events.length) yield events;
      events = [];
    }
  } finally {
    reader.close();
  }
}
