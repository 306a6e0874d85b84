import { baggageFor } from "../../http/baggage.ts";
import { Deadline } from "../../lib/deadline.ts";
import type { ToolContext } from "../../tool/tool.ts";
import { RemoteError } from "../errors.ts";
import type { AgentConfig } from "../transport/agent_config.ts";

/** What a call is made with: for whom, in which conversation and trace, and with what signal to abort it. */
export type CallOptions = Pick<ToolContext, "caller" | "conversation" | "trace" | "signal" | "baggage">;

/** Goes with every request of one call, from a tool's `execute` or a connection's method down to the transport. */
export interface CallContext extends CallOptions {
  /** The agent's config for this call, which also hides the call's own credentials. */
  readonly config: AgentConfig;
  /** The milliseconds that the whole call may take. `Infinity` means no limit. */
  readonly timeout: number;
  readonly startedAt: number;
  /** Bounds the step that is under way. It can be run once; `nextStep` makes another. */
  readonly deadline: Deadline;
  /** How long the agent may say nothing to one request. */
  readonly idleMs?: number;
  onKeepAlive?(): void;
  /** The AgentCore session that the call's requests stay in, once the agent has named one. */
  readonly session: { id?: string };
}

const aborted = (): Error => new RemoteError("ABORTED", "the call was aborted");

/** `timeout` is the limit that the error names. */
function deadlineOf(ms: number, timeout: number, signal?: AbortSignal): Deadline {
  const timedOut = (): Error => new RemoteError("TIMEOUT", `timed out after ${timeout}ms; raise "timeout"`);
  return new Deadline({ ms, signal, graceMs: 0, timedOut, aborted });
}

/** The context of a call that starts now. A `timeout` of 0 means no limit. */
export function startCall(agent: AgentConfig, options: CallOptions, timeout: number): CallContext {
  const { caller, conversation, trace, signal } = options;
  const config = agent.forCall();
  const ms = timeout === 0 ? Infinity : timeout;
  const deadline = deadlineOf(ms, ms, signal);
  const baggage = baggageFor(options);
  const startedAt = Date.now();
  return { config, caller, conversation, trace, signal, baggage, timeout: ms, startedAt, deadline, session: {} };
}

/** The same call with a new deadline: the time that it has left, or `maxMs` if that is less. */
export function nextStep(context: CallContext, maxMs = Infinity): CallContext {
  const msLeft = context.startedAt + context.timeout - Date.now();
  return { ...context, deadline: deadlineOf(Math.min(maxMs, msLeft), context.timeout, context.signal) };
}
