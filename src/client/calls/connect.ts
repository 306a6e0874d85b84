import type { Agent } from "../../config/agent.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { Queue } from "../../lib/queue.ts";
import { readPushConfigPage, readTaskPage } from "../../protocol/dialects/calling/response.ts";
import { readPushConfig } from "../../protocol/dialects/read.ts";
import type { SendResult, TaskEvent } from "../../protocol/event.ts";
import type { Message, Part } from "../../protocol/message.ts";
import type {
  Call,
  ListTasksParams,
  PushConfig,
  PushConfigPage,
  SendParams,
  TaskPage,
} from "../../protocol/operations.ts";
import { badResponse } from "../errors.ts";
import { type RemoteOptions, warnOfUnknownLimits } from "../options.ts";
import type { AgentClient } from "./agent_client.ts";
import { type CallContext, startCall } from "./call_context.ts";
import { openClient, readExtendedCard } from "./open_client.ts";
import { FollowedTurn, type FollowedTurnOptions } from "./turn.ts";
import type { AgentCard } from "../../protocol/card.ts";
import type { Binding, Dialect } from "../../protocol/dialects/calling/wire.ts";
import type { Task } from "../../protocol/task.ts";
import type { Trace } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";

/** What every operation takes. */
export interface RequestOptions {
  /** Ends the operation. A task goes on until it is canceled. */
  signal?: AbortSignal;
  /** Milliseconds for the whole operation, in place of the agent's `timeout`. 0 means no limit. */
  timeout?: number;
  /** Who the operation is made for. It is passed to the `credentials` option. */
  caller?: Caller;
  /** Records the operation under this place in a trace, such as `otel().trace()` or `task.trace`. */
  trace?: Trace;
}

/** Text, or a message whose `messageId` and `role` may be left out. */
export type MessageInput = string | (Partial<Message> & { parts: Part[] });

/** How an agent is to handle a message. */
export interface SendOptions extends RequestOptions {
  /** The media types that the caller can use. */
  acceptedOutputModes?: string[];
  /** How many of the task's latest messages to return. */
  historyLength?: number;
  /** A webhook for the task. */
  pushConfig?: PushConfig;
  /** Free-form extra data about the request. */
  metadata?: JsonObject;
}

/**
 * One agent's side of the protocol, the same in every dialect. It holds nothing open, so there is nothing to close.
 * What the agent refuses, or its dialect lacks, rejects with a `ProtocolError`.
 */
export interface Connection {
  /** The agent's public card. */
  readonly card: AgentCard;
  /** The dialect in use. It changes if a call shows that the card was wrong. */
  readonly dialect: Dialect;
  /** The binding in use. */
  readonly binding: Binding;
  /** Where calls go, for display: the card's endpoint without its query, or the config's URL as it was written. */
  readonly endpoint: string;
  /** Sends a message, at most once. Unless `blocking` is false, waits until its task is finished or waiting. */
  send(message: MessageInput, options?: SendOptions & { blocking?: boolean }): Promise<SendResult>;
  /**
   * Sends a message, at most once, and yields a direct reply, or the task and then its updates until it is finished or
   * waiting. Polls where the agent does not stream or the stream breaks.
   */
  stream(message: MessageInput, options?: SendOptions): AsyncIterable<TaskEvent>;
  /** Yields a task as it stands and then its updates, until it finishes or next asks a question. */
  subscribe(taskId: string, options?: RequestOptions): AsyncIterable<TaskEvent>;
  /** Reads a task, with up to `historyLength` of its latest messages. */
  getTask(taskId: string, options?: RequestOptions & { historyLength?: number }): Promise<Task>;
  /** Reads a page of the caller's tasks. Only 1.0 has this. */
  listTasks(params?: ListTasksParams, options?: RequestOptions): Promise<TaskPage>;
  /** Asks the agent to stop a task, and gives the task as it then stands. */
  cancel(taskId: string, options?: RequestOptions): Promise<Task>;
  /** Adds a webhook to a task. */
  createPushConfig(taskId: string, config: PushConfig, options?: RequestOptions): Promise<PushConfig>;
  /** Reads one of a task's webhooks. */
  getPushConfig(taskId: string, id: string, options?: RequestOptions): Promise<PushConfig>;
  /** Reads a page of a task's webhooks. */
  listPushConfigs(
    taskId: string,
    options?: RequestOptions & { pageSize?: number; pageToken?: string },
  ): Promise<PushConfigPage>;
  /** Removes a webhook from a task. */
  deletePushConfig(taskId: string, id: string, options?: RequestOptions): Promise<void>;
  /** Reads the fuller card that the agent keeps for callers with credentials. `verifyCard` sees it too. */
  extendedCard(options?: RequestOptions): Promise<AgentCard>;
}

/** How far reading a stream may run ahead of its consumer. */
const MAX_QUEUED = 256;
/** Node's `fetch` ends a request that has been silent for this long, whatever our own timeout. */
const LONGEST_SILENCE_MS = 300_000;

/** A connection has no conversation, whatever else its options hold. */
function callOptions({ signal, caller, trace, timeout }: RequestOptions = {}): RequestOptions {
  return { signal, caller, trace, timeout };
}

function turnOf(client: AgentClient, options: SendOptions, onEvent?: FollowedTurnOptions["onEvent"]): FollowedTurn {
  const context = startCall(client.config, callOptions(options), options.timeout ?? client.timeout);
  return new FollowedTurn(client, context, { historyLength: options.historyLength, onEvent });
}

function sendParams(input: MessageInput, options: SendOptions): Omit<SendParams, "blocking"> {
  const given: Partial<Message> = typeof input === "string" ? { parts: [{ text: input }] } : input;
  const { messageId = crypto.randomUUID(), role = "user", parts = [] } = given;
  const { acceptedOutputModes, historyLength, pushConfig, metadata } = options;
  return { message: { ...given, messageId, role, parts }, acceptedOutputModes, historyLength, pushConfig, metadata };
}

/** Sends without asking for a stream, and gives the agent's own message or task. */
async function send(turn: FollowedTurn, params: Omit<SendParams, "blocking">, waits: boolean): Promise<SendResult> {
  const { client, context, tracker } = turn;
  // A blocking request that is cut has not named its task. So a send that may take longer polls instead.
  const { follow } = context.config.agent;
  const blocking = waits && (follow === "wait" || (follow !== "poll" && context.timeout <= LONGEST_SILENCE_MS));
  const { taskId } = params.message;
  await turn.run(async () => {
    // An agent that does not block may still show the question that this message answers.
    if (taskId && waits && !blocking) {
      tracker.answered = await client.getTask(context, taskId, 0).catch(() => undefined);
    }
    await turn.follow({ op: "send", params: { ...params, blocking } }, waits);
  }).catch((error) => Promise.reject(context.config.explain(error)));
  return turn.task
    ? { type: "task", task: turn.task }
    : { type: "message", message: tracker.record.said.at(-1)!.message };
}

/** Runs a turn and yields its events. Leaving the loop early ends the turn's requests, and not its task. */
async function* turnEvents(
  client: AgentClient,
  options: SendOptions,
  work: (turn: FollowedTurn) => Promise<void>,
): AsyncGenerator<TaskEvent, void> {
  const queue = new Queue<TaskEvent>(MAX_QUEUED);
  // A stream is one reply, or a task and its updates.
  const onEvent = (event: TaskEvent) => event.type === "message" && turn.task ? undefined : queue.push(event);
  const turn: FollowedTurn = turnOf(client, options, onEvent);
  const running = turn.run(() => work(turn)).then(
    () => queue.end(),
    (error) => queue.fail(turn.context.config.explain(error)),
  );
  try {
    yield* queue;
  } finally {
    turn.context.deadline.abort();
    await running;
  }
}

export function connectionOver(client: AgentClient, { verifyCard }: RemoteOptions): Connection {
  function run<T>(options: RequestOptions | undefined, work: (context: CallContext) => Promise<T>): Promise<T> {
    return client.run(callOptions(options), work);
  }

  function request<T>(call: Call, options: RequestOptions | undefined, read: (result: unknown) => T): Promise<T> {
    return run(options, async (context) => read(await client.requestResult(context, call)));
  }

  function asObject(result: unknown): JsonObject {
    if (!isObject(result)) throw badResponse(client.displayUrl, "no result");
    return result;
  }

  function webhook(call: Call & { params: { taskId: string } }, options?: RequestOptions): Promise<PushConfig> {
    return request(call, options, (result) => ({ ...readPushConfig(asObject(result)), taskId: call.params.taskId }));
  }

  return {
    card: client.card,
    endpoint: client.endpoint.display,
    binding: client.wire.binding,
    get dialect() {
      return client.wire.dialect;
    },
    send: async (message, { blocking = true, ...options } = {}) =>
      await send(turnOf(client, options), sendParams(message, options), blocking),
    stream: (message, options = {}) => turnEvents(client, options, (turn) => turn.send(sendParams(message, options))),
    subscribe: (id, options = {}) => turnEvents(client, options, (turn) => turn.subscribe(id)),
    getTask: (id, options) => run(options, (context) => client.getTask(context, id, options?.historyLength)),
    cancel: (id, options) => run(options, (context) => client.requestTask(context, { op: "cancel", params: { id } })),
    listTasks: (params = {}, options) =>
      request({ op: "listTasks", params }, options, (result) => readTaskPage(asObject(result))),
    createPushConfig: (taskId, config, options) =>
      webhook({ op: "createPush", params: { ...config, taskId } }, options),
    getPushConfig: (taskId, id, options) => webhook({ op: "getPush", params: { taskId, id } }, options),
    listPushConfigs(taskId, options) {
      const params = { taskId, pageSize: options?.pageSize, pageToken: options?.pageToken };
      return request({ op: "listPush", params }, options, (result) => readPushConfigPage(result, taskId));
    },
    deletePushConfig: (taskId, id, options) => request({ op: "deletePush", params: { taskId, id } }, options, () => {}),
    extendedCard: (options) => run(options, (context) => readExtendedCard(client, context, verifyCard)),
  };
}

/**
 * Loads an agent's card and gives the full protocol client for it, in whichever dialect the agent speaks.
 *
 * @example
 * ```ts
 * import { connect, createHandler, createToolkit } from "@callcard/a2a";
 *
 * const peer = await createToolkit({ skills: [{ name: "shout", description: "Shouts", run: (t) => t.text + "!" }] });
 * const handler = createHandler(peer, { a2a: { name: "Crier" } });
 *
 * const crier = await connect({ card: "https://crier.example" }, {
 *   fetch: (url, init) => handler(new Request(url, init)),
 * });
 * for await (const event of crier.stream("hello")) console.log(event.type);
 * await handler.close();
 * ```
 */
export async function connect(agent: Agent, options: RemoteOptions = {}): Promise<Connection> {
  warnOfUnknownLimits(options.limits);
  return connectionOver(await openClient(agent, options), options);
}
