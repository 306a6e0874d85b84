import { CallcardError } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { isStreaming, writeRequest } from "../../protocol/dialects/calling/request.ts";
import { eventOf } from "../../protocol/dialects/calling/response.ts";
import { v01Hint } from "../../protocol/dialects/calling/v01.ts";
import { nextWire, supports, type Wire } from "../../protocol/dialects/calling/wire.ts";
import { readEvent } from "../../protocol/dialects/read.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { MEDIA_TYPE_SCHEMAS, SKILL_INVOCATION_HINTS } from "../../protocol/extensions/media_type_schemas.ts";
import { readRepeat, REPEATS_URI } from "../../protocol/extensions/repeats.ts";
import { STRUCTURED_INPUT } from "../../protocol/extensions/structured_input.ts";
import type { Call } from "../../protocol/operations.ts";
import { isSettled, type Task } from "../../protocol/task.ts";
import type { TraceSpan } from "../../tool/telemetry.ts";
import { KAGENT_HITL } from "../answer/frameworks/kagent.ts";
import { type AgentEndpoint, chooseEndpoint } from "../card/endpoint.ts";
import { findCard, type FoundCard } from "../card/find_card.ts";
import { badResponse, codeOf, isInterrupted, isRetryable, RemoteError } from "../errors.ts";
import type { AgentConfig } from "../transport/agent_config.ts";
import { type OnResult, readResults } from "../transport/agent_response.ts";
import { type Http, retrying } from "../transport/http.ts";
import { type CallContext, type CallOptions, startCall } from "./call_context.ts";
import { conversationKey } from "./conversation.ts";
import { QUIET_MS } from "./pace.ts";
import { AgentCoreSessions, isSession, SESSION_HEADER } from "./sessions.ts";

const RETRIES = 3;
/** With back-off, about 20 s: enough to wait out an agent's restart, or the start of its session. */
export const PATIENT_RETRIES = 9;
const DEFAULT_TIMEOUT_MS = 300_000;

/** These are asked for whenever a card declares them, with no need to list them in the config. */
export const BUILT_IN_EXTENSIONS = [STRUCTURED_INPUT, MEDIA_TYPE_SCHEMAS, SKILL_INVOCATION_HINTS, KAGENT_HITL];

/** Whether making a call twice could make something happen twice. A webhook with no id is added anew each time. */
function mustNotRepeat({ op, params }: Call): boolean {
  return op === "send" || op === "stream" || (op === "createPush" && !params.id);
}

/** Whether the agent provably did not act on the request, and might next time. */
function wasUnsent(error: unknown): error is CallcardError {
  return isInterrupted(error) && error.sent === false;
}

/** Whether the agent's host is holding requests off for a while, and has not said for how long. */
function isHeldOff(error: unknown): boolean {
  return wasUnsent(error) && error.code === "BUSY" && error.retryAfterMs === undefined;
}

/** Whether an error in place of a response shows that the agent did not act on the request. */
function isRefusal(error: unknown): error is CallcardError {
  if (!(error instanceof CallcardError)) return false;
  const { code, status = 0 } = error;
  if (error instanceof ProtocolError) {
    return !["INTERNAL_ERROR", "AGENT_ERROR", "INVALID_AGENT_RESPONSE"].includes(code);
  }
  return code === "CALLER_TOKEN_MISSING" || (status >= 400 && status < 500 && status !== 408);
}

/** Throws unless the task that the agent gave is the one that it was asked for. */
export function checkTaskId({ config }: CallContext, asked: string, given: string): void {
  if (asked === given) return;
  const reason = `it was asked for task ${config.quote(asked)} and answered with another, ${config.quote(given)}`;
  throw new RemoteError("BAD_RESPONSE", reason);
}

/** Makes single requests to an agent whose card has been accepted. All calls to that agent share one. */
export class AgentClient {
  readonly config: AgentConfig;
  readonly card: AgentCard;
  readonly cardFreshUntil: number;
  readonly endpoint: AgentEndpoint;
  /** The endpoint as a message names it. */
  readonly displayUrl: string;
  /** The configured milliseconds for one call. */
  readonly timeout: number;
  /** The agent's key in a conversation. */
  readonly conversationKey: string;
  readonly #http: Http;
  readonly #extensions: string[];
  /** Absent if the config sets the session's header itself. */
  readonly #sessions?: AgentCoreSessions;
  /** Starts as the dialect on the card; replaced when a fallback succeeds. */
  wire: Wire;
  /** Starts as the config or the card says; set to false when the agent refuses a stream. */
  streams: boolean;
  /** Whether the agent is known to let a task be read while it runs, as any that recognises repeats does. */
  showsRunningTasks: boolean;
  /** Whether the endpoint has answered in A2A. */
  #proven = false;

  constructor(http: Http, found: FoundCard) {
    const { agent } = http.config;
    this.config = http.config;
    this.card = found.card;
    this.cardFreshUntil = found.freshUntil;
    this.endpoint = chooseEndpoint(http, found);
    this.displayUrl = quote(this.endpoint.display);
    this.timeout = agent.timeout ?? DEFAULT_TIMEOUT_MS;
    this.conversationKey = conversationKey(agent);
    this.#http = http;
    const declared = found.card.capabilities.extensions.map(({ uri }) => uri);
    const builtIn = BUILT_IN_EXTENSIONS.filter((uri) => declared.includes(uri));
    this.#extensions = [...new Set([...agent.extensions ?? [], ...builtIn])];
    const hasFixedSession = Object.keys(agent.headers ?? {}).some((name) => name.toLowerCase() === SESSION_HEADER);
    if (!hasFixedSession) this.#sessions = new AgentCoreSessions(this.conversationKey);
    this.showsRunningTasks = declared.includes(REPEATS_URI);
    this.wire = this.endpoint.wire;
    this.streams = agent.follow ? agent.follow === "stream" : found.card.capabilities.streaming;
  }

  get hasCredentials(): boolean {
    return this.#http.hasCredentials;
  }

  /** Runs one operation in its time, and names the agent in its error. */
  async run<T>(options: CallOptions & { timeout?: number }, work: (context: CallContext) => Promise<T>): Promise<T> {
    const context = startCall(this.config, options, options.timeout ?? this.timeout);
    try {
      return await context.deadline.run(() => work(context));
    } catch (error) {
      throw context.config.explain(error);
    }
  }

  /** The card that promised to recognise a repeat may be from a cache, and another agent may have its address by now. */
  async #checkRepeats(context: CallContext): Promise<void> {
    const { card } = await findCard(this.#http, { ...context, caller: undefined }, true).catch(() => this);
    if (card.capabilities.extensions.some(({ uri }) => uri === REPEATS_URI)) return;
    const reason = "the agent may have the request and no longer recognises repeats, so it was not sent again";
    throw new RemoteError("MAY_HAVE_RUN", reason);
  }

  /** Makes a call, with retries and in other dialects, but only while that cannot make anything happen twice. */
  async request(context: CallContext, call: Call, onResult: OnResult, retries = RETRIES): Promise<void> {
    const { op } = call;
    let wire = this.wire;
    if (!supports(wire, op)) {
      throw new ProtocolError("UNSUPPORTED_OPERATION", `the ${wire.dialect} dialect has no "${op}" operation`);
    }
    if ((call.op === "send" || call.op === "stream") && readRepeat(call.params.metadata)) {
      await this.#checkRepeats(context);
    }
    const once = mustNotRepeat(call);
    let hasResult = false;
    const onEach: OnResult = (result, wire) => {
      hasResult = true;
      return onResult(result, wire);
    };
    // A request that is safe to repeat, and stays silent, gets twice the patience each time: the agent may only be slow.
    let idleMs = once || isStreaming(call) ? undefined : QUIET_MS;
    let sentAt = 0;
    const attempt = (): Promise<void> => {
      sentAt = Date.now();
      return this.#attempt({ ...context, idleMs }, call, wire, onEach);
    };
    const mayRepeat = (error: unknown): boolean => {
      if (hasResult) return false;
      if (idleMs && codeOf(error) === "CONNECTION_LOST" && Date.now() - sentAt >= idleMs / 2) {
        idleMs *= 2;
        return true;
      }
      return isHeldOff(error) || ((once ? wasUnsent(error) : isRetryable(error)) && retries-- > 0);
    };
    const tried = [wire.dialect];
    let firstError: unknown;
    while (true) {
      try {
        return await retrying(context, PATIENT_RETRIES, mayRepeat, attempt);
      } catch (error) {
        if (hasResult) throw error;
        const code = codeOf(error);
        if (once && isRefusal(error)) error.sent ??= false;
        // An agent that looked for the task has understood the dialect.
        if (code === "TASK_NOT_FOUND") this.wire = wire;
        if (once && isInterrupted(error) && error instanceof RemoteError && error.sent !== false) {
          error.message += "; the agent may have the request, so it was not sent again";
        }
        const next = nextWire(wire, op, code);
        if (!next || tried.includes(next.dialect)) {
          const failure = next ? firstError ?? error : error;
          // A message that no dialect could deliver may have met A2A 0.1.
          if (once && !this.#proven && failure instanceof CallcardError && !failure.retryable) {
            failure.message += v01Hint(this.card, this.wire, failure.code);
          }
          throw failure;
        }
        firstError ??= error;
        wire = next;
        tried.push(next.dialect);
      }
    }
  }

  /** Makes a call that has one result. */
  async requestResult(context: CallContext, call: Call, retries?: number): Promise<unknown> {
    let last: unknown;
    await this.request(context, call, (result) => {
      last = result;
    }, retries);
    return last;
  }

  /** Reads or cancels a task, and refuses any other that the agent gives in its place. */
  async requestTask(
    context: CallContext,
    call: { op: "getTask" | "cancel"; params: { id: string; historyLength?: number } },
    retries?: number,
  ): Promise<Task> {
    const result = await this.requestResult(context, call, retries);
    const event = eventOf(this.wire, result);
    if (event?.type !== "task") throw badResponse(this.displayUrl, "no task");
    checkTaskId(context, call.params.id, event.task.id);
    this.showsRunningTasks ||= !isSettled(event.task.status.state);
    return event.task;
  }

  getTask(context: CallContext, id: string, historyLength?: number, retries?: number): Promise<Task> {
    return this.requestTask(context, { op: "getTask", params: { id, historyLength } }, retries);
  }

  /** Sends one request, as a span if the call is traced. */
  async #attempt(context: CallContext, call: Call, wire: Wire, onResult: OnResult): Promise<void> {
    const { trace, deadline } = context;
    // A request that is never sent has no span.
    deadline.check();
    const endpoint = this.endpoint.display;
    const span = trace?.start({ type: "a2a-request", side: "client", agent: this.card, call, wire, endpoint });
    if (!span) return await this.#send(context, call, wire, onResult);
    try {
      await span.activate(() => this.#send(context, call, wire, onResult, span));
      span.end();
    } catch (error) {
      // A request that we cut short did not fail. If the call did, its own span says so.
      span.end(deadline.signal.aborted || codeOf(error) === "ABORTED" ? {} : { error });
      throw error;
    }
  }

  async #send(context: CallContext, call: Call, wire: Wire, onResult: OnResult, span?: TraceSpan): Promise<void> {
    const { displayUrl } = this;
    const { config, onKeepAlive } = context;
    const endpoint = this.endpoint.url ?? config.url(config.agent.url ?? "", "url");
    const request = writeRequest(wire, call, endpoint, this.#extensions);
    const sessions = this.#sessions;
    const sentSession = context.session.id ?? sessions?.find(context, call);
    if (sentSession) request.headers[SESSION_HEADER] = sentSession;
    if (context.baggage && (call.op === "send" || call.op === "stream")) request.headers.baggage = context.baggage;
    Object.assign(request.headers, span?.requestHeaders);

    const reply = await this.#http.send(request, displayUrl, context);

    const session = reply.headers.get(SESSION_HEADER) ?? sentSession;
    // It is saved under the first task or context that the response names.
    let unsavedSession = reply.ok && sessions && isSession(session) ? session : undefined;
    if (unsavedSession) context.session.id = unsavedSession;
    const asked = { config, onKeepAlive, wire, displayUrl, streams: isStreaming(call), proven: this.#proven };
    await readResults(reply, asked, (result) => {
      this.wire = wire;
      if (result !== undefined) this.#proven = true;
      const event = (unsavedSession || span) && readEvent(result);
      if (event) span?.observe(event);
      if (event && unsavedSession && sessions?.save(context, event, unsavedSession)) unsavedSession = undefined;
      return onResult(result, wire);
    });
  }
}
