// The core says what work it is doing, and `./otel` turns that into spans. So the core needs no OpenTelemetry package,
// and since each piece of work is handed its trace, no async context either.
import type { JsonObject } from "../lib/json.ts";
import type { TaskEvent } from "../protocol/event.ts";
import type { Message } from "../protocol/message.ts";
import type { Call } from "../protocol/operations.ts";
import type { TaskStatus } from "../protocol/task.ts";

/** A place in a trace, as the headers of W3C Trace Context. It is JSON, so it can be stored and sent. */
export type TraceHeaders = {
  /** The ids of the trace and of a span in it. */
  traceparent?: string;
  /** What tracing systems add to it. */
  tracestate?: string;
};

/** Records traces. `otel()` from `@callcard/a2a/otel` makes one; pass it to `createToolkit`. */
export interface Telemetry {
  /** The trace that these headers name. Without valid ones, it is the program's active trace, or else a new one. */
  trace(headers?: TraceHeaders): Trace;
}

/** A place in a trace. Pass it on as `ctx.trace`. Its members are for Callcard's own use, and may change. */
export interface Trace {
  /** Starts a span under this place. */
  start(work: TracedWork): TraceSpan;
  /** Names this place. */
  readonly headers: TraceHeaders;
}

/**
 * A piece of work that is being recorded. No method throws.
 * @internal
 */
export interface TraceSpan extends Trace {
  /** The headers to add to a request to an agent. Empty if they are not wanted, or if the runtime adds them. */
  readonly requestHeaders: TraceHeaders;
  /** Calls `work` with this as the active span, where the program has an async context to keep one in. */
  activate<Result>(work: () => Result): Result;
  /** Called with each A2A event that the work sends or receives. */
  observe(event: TaskEvent): void;
  /** Ends it. Later calls do nothing. */
  end(outcome?: SpanOutcome): void;
}

/**
 * What a span records.
 * @internal
 */
export type TracedWork =
  | { type: "tool"; name: string; source: string; args: JsonObject; callId?: string }
  | {
    type: "a2a-request";
    side: "client" | "server";
    agent: { name?: string; description?: string; version?: string };
    call: Call;
    wire: { dialect: string; tenant?: string };
    /** Where a client sends it, with the references in its config unexpanded. */
    endpoint?: string;
  }
  | { type: "mcp-request"; tool: string }
  /** One attempt at one turn of a served task. `link` names a request from another trace that set it off. */
  | { type: "turn"; agent: string; taskId: string; contextId: string; message?: Message; link?: TraceHeaders }
  | { type: "model-run"; model: string }
  | { type: "model-request"; model: string; provider: string };

/** How a piece of work ended. */
export interface SpanOutcome {
  /** What was thrown. Only its code or its class is recorded, since its message may hold a secret. */
  error?: unknown;
  /** A tool's result. */
  result?: { output: string; isError: boolean; metadata?: { code?: string; state?: string; stillRunning?: boolean } };
  /** The status in which a turn left its task. */
  status?: TaskStatus;
  /** The skill that a turn ran. */
  skill?: string;
  /** The tokens that a model used. */
  usage?: { inputTokens: number; outputTokens: number };
  /** What a model said. */
  text?: string;
  /** Whether the model went on to call tools. */
  callsTools?: boolean;
}
