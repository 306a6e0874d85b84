import type { SpanOutcome, TraceSpan } from "../tool/telemetry.ts";

/** Runs a generator as the work of a span, which ends when the generator returns, throws or is left. */
export async function* inSpan<Event, Result>(
  span: TraceSpan,
  events: AsyncIterator<Event, Result>,
  outcomeOf: (result: Result) => SpanOutcome,
): AsyncGenerator<Event, Result> {
  try {
    while (true) {
      const step = await span.activate(() => events.next());
      if (step.done) {
        span.end(outcomeOf(step.value));
        return step.value;
      }
      yield step.value;
    }
  } catch (error) {
    span.end({ error });
    throw error;
  } finally {
    await events.return?.();
    span.end();
  }
}
