import { denoTracerProvider } from "../platform/deno_tracing.ts";
import {
  type Context,
  context,
  createTraceState,
  diag,
  isSpanContextValid,
  type SpanContext,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { TaskState } from "../protocol/task.ts";
import type { Telemetry, Trace, TracedWork, TraceHeaders, TraceSpan } from "../tool/telemetry.ts";
import { contentAttributes, errorType, eventAttributes, outcomeAttributes, spanStart, stateOf } from "./conventions.ts";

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
  const tracer = trace.getTracer("@callcard/a2a");

  function traceAt(parent: Context): Trace {
    return {
      headers: writeHeaders(trace.getSpanContext(parent)),
      start: (work) => startSpan(work, parent),
    };
  }

  function startSpan(work: TracedWork, parent: Context): TraceSpan {
    const { name, kind, attributes } = spanStart(work);
    const linked = work.type === "turn" ? readHeaders(work.link) : undefined;
    const span = tracer.startSpan(name, { kind, attributes, links: linked && [{ context: linked }] }, parent);
    const inside = trace.setSpan(parent, span);
    let state: TaskState | undefined;
    let hasEnded = false;
    return {
      ...traceAt(inside),
      requestHeaders: propagate ? writeHeaders(span.spanContext()) : {},
      activate: (work) => context.with(inside, work),
      observe(event) {
        if (hasEnded) return;
        state = stateOf(event) ?? state;
        span.setAttributes(eventAttributes(event));
      },
      end(outcome = {}) {
        if (hasEnded) return;
        hasEnded = true;
        try {
          state = outcome.status?.state ?? state;
          const type = errorType(outcome, state);
          span.setAttributes({ ...outcomeAttributes(outcome, state), "error.type": type });
          if (content) span.setAttributes(contentAttributes(work, outcome));
          if (type !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
          span.end();
        } catch (error) {
          diag.error("Callcard could not record a span", error);
        }
      },
    };
  }

  return {
    trace(headers) {
      const remote = readHeaders(headers);
      return traceAt(remote ? trace.setSpanContext(context.active(), remote) : context.active());
    },
  };
}
