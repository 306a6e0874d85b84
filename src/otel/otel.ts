import { denoTracerProvider } from "../platform/deno_tracing.ts";
import {
  type Context,
  context,
  createTraceState,
  diag,
  isSpanContextValid,
  type Span,
  type SpanContext,
  SpanStatusCode,
  trace,
  type Tracer,
} from "@opentelemetry/api";
import type { TaskEvent } from "../protocol/event.ts";
import type { TaskState } from "../protocol/task.ts";
import type { SpanOutcome, Telemetry, Trace, TracedWork, TraceHeaders, TraceSpan } from "../tool/telemetry.ts";
import { contentAttributes, eventAttributes, outcomeAttributes, spanStart, stateOf } from "./conventions.ts";

/**
 * W3C Trace Context: its first value only, since an instrumented `fetch` may add a second. The program's own propagator
 * is not used: there may be none, and it would also send the program's baggage to other people's agents.
 */
const TRACEPARENT = /^(?!ff)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:$|[-,])/;

function readHeaders({ traceparent, tracestate }: TraceHeaders = {}): SpanContext | undefined {
  const [, traceId, spanId, flags] = typeof traceparent === "string" && TRACEPARENT.exec(traceparent) || [];
  if (!traceId) return undefined;
  const traceState = typeof tracestate === "string" ? createTraceState(tracestate) : undefined;
  const parent = { traceId, spanId, traceFlags: parseInt(flags, 16), traceState, isRemote: true };
  return isSpanContextValid(parent) ? parent : undefined;
}

function writeHeaders(span: SpanContext | undefined): TraceHeaders {
  if (!span || !isSpanContextValid(span)) return {};
  const flags = span.traceFlags.toString(16).padStart(2, "0");
  const tracestate = span.traceState?.serialize();
  return { traceparent: `00-${span.traceId}-${span.spanId}-${flags}`, ...tracestate && { tracestate } };
}

type Recording = Required<OtelOptions> & { tracer: Tracer };

class TracePlace implements Trace {
  protected readonly recording: Recording;
  protected readonly inside: Context;

  constructor(recording: Recording, inside: Context) {
    this.recording = recording;
    this.inside = inside;
  }

  /** Made on demand, since most spans are never named to anyone. */
  get headers(): TraceHeaders {
    return writeHeaders(trace.getSpanContext(this.inside));
  }

  start(work: TracedWork): TraceSpan {
    const { name, kind, attributes } = spanStart(work);
    const linked = work.type === "turn" ? readHeaders(work.link) : undefined;
    const options = { kind, attributes, links: linked && [{ context: linked }] };
    const span = this.recording.tracer.startSpan(name, options, this.inside);
    return new OpenSpan(this.recording, trace.setSpan(this.inside, span), span, work);
  }
}

class OpenSpan extends TracePlace implements TraceSpan {
  #span: Span | undefined;
  readonly #work: TracedWork;
  #state: TaskState | undefined;

  constructor(recording: Recording, inside: Context, span: Span, work: TracedWork) {
    super(recording, inside);
    this.#span = span;
    this.#work = work;
  }

  get requestHeaders(): TraceHeaders {
    return this.recording.propagate ? this.headers : {};
  }

  activate<Result>(work: () => Result): Result {
    return context.with(this.inside, work);
  }

  observe(event: TaskEvent): void {
    this.#state = stateOf(event) ?? this.#state;
    if (event.type === "task" || event.type === "message") this.#span?.setAttributes(eventAttributes(event));
  }

  end(outcome: SpanOutcome = {}): void {
    const span = this.#span;
    if (!span) return;
    this.#span = undefined;
    try {
      const attributes = outcomeAttributes(outcome, outcome.status?.state ?? this.#state);
      span.setAttributes(attributes);
      if (this.recording.content) span.setAttributes(contentAttributes(this.#work, outcome));
      if (attributes["error.type"] !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    } catch (error) {
      diag.error("Callcard could not record a span", error);
    }
  }
}

/** Options of `otel`. */
export interface OtelOptions {
  /** Records tools' arguments and results, and what callers and models say. Default: false. */
  content?: boolean;
  /**
   * Adds `traceparent` to each request to an agent. Turn it off if `fetch` is instrumented to do so, or in a page whose
   * agents do not allow that header. Default: true, except under `OTEL_DENO`, where Deno adds it.
   */
  propagate?: boolean;
}

/**
 * Records what a toolkit, its handlers and its model runs do as OpenTelemetry spans. The program sets up the SDK that
 * exports them or, on Deno, runs with `OTEL_DENO=true`.
 *
 * @example
 * ```ts
 * import { createToolkit, defineTool } from "@callcard/a2a";
 * import { otel } from "@callcard/a2a/otel";
 *
 * await using toolkit = await createToolkit({
 *   extraTools: [defineTool({ name: "now", description: "Tells the time", run: () => new Date().toISOString() })],
 *   telemetry: otel(),
 * });
 * await toolkit.execute("now", {}); // Recorded as the span "execute_tool now"
 * ```
 */
export function otel(options: OtelOptions = {}): Telemetry {
  // Deno would add a second value to ours, and other agents refuse a header with two.
  const { content = false, propagate = trace.getTracerProvider() !== denoTracerProvider() } = options;
  const recording = { tracer: trace.getTracer("@callcard/a2a"), content, propagate };
  return {
    trace(headers) {
      const remote = readHeaders(headers);
      return new TracePlace(recording, remote ? trace.setSpanContext(context.active(), remote) : context.active());
    },
  };
}
