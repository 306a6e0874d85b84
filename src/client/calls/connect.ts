import type { Agent } from "../../config/agent.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { Queue } from "../../lib/queue.ts";
import { eventOf, readPushConfigPage, readTaskPage } from "../../protocol/dialects/calling/response.ts";
import { readPushConfig } from "../../protocol/dialects/read.ts";
import { type SendResult, type TaskEvent, taskIdOf } from "../../protocol/event.ts";
import type { Message } from "../../protocol/message.ts";
import type { Call, PushConfig, SendParams } from "../../protocol/operations.ts";
import { badResponse } from "../errors.ts";
import { type RemoteOptions, warnOfUnknownLimits } from "../options.ts";
import type { AgentClient } from "./agent_client.ts";
import { type CallContext, startCall } from "./call_context.ts";
import type { Connection, MessageInput, RequestOptions, SendOptions } from "./connection.ts";
import { openClient, readExtendedCard } from "./open_client.ts";
import { FollowedTurn } from "./turn.ts";

/** How far reading a stream may run ahead of its consumer. */
const MAX_QUEUED = 256;
/** Node's `fetch` ends a request that has been silent for this long, whatever our own timeout. */
const LONGEST_SILENCE_MS = 300_000;

function contextOf(client: AgentClient, { signal, caller, trace, timeout }: RequestOptions = {}): CallContext {
  return startCall(client.config, { signal, caller, trace }, timeout ?? client.timeout);
}

function sendParams(input: MessageInput, options: SendOptions): Omit<SendParams, "blocking"> {
  const given: Partial<Message> = typeof input === "string" ? { parts: [{ text: input }] } : input;
  const { messageId = crypto.randomUUID(), role = "user", parts = [] } = given;
  const { acceptedOutputModes, historyLength, pushConfig, metadata } = options;
  return { message: { ...given, messageId, role, parts }, acceptedOutputModes, historyLength, pushConfig, metadata };
}

/** Sends without asking for a stream, and gives the agent's own message or task. */
async function send(client: AgentClient, context: CallContext, params: SendParams): Promise<SendResult> {
  let sent: SendResult | undefined;
  // A blocking request that is cut has not named its task. So a send that may take longer polls instead.
  const { follow } = context.config.agent;
  const blocking = params.blocking &&
    (follow === "wait" || (follow !== "poll" && context.timeout <= LONGEST_SILENCE_MS));
  const turn = new FollowedTurn(client, context, { historyLength: params.historyLength });
  const { taskId } = params.message;
  if (taskId && params.blocking && !blocking) {
    // An agent that does not block may still show the question that this message answers.
    const read = { op: "getTask", params: { id: taskId, historyLength: 0 } } as const;
    turn.tracker.answered = await client.requestTask(context, read).catch(() => undefined);
  }
  await client.request(context, { op: "send", params: { ...params, blocking } }, (result, wire) => {
    const event = eventOf(wire, result);
    if (event?.type !== "task" && event?.type !== "message") return;
    // Some agents answer with a stream all the same, and its first task is the caller's.
    const id = taskIdOf(event);
    if (sent?.type !== "task" || !id || id === sent.task.id) sent = event;
  });
  if (!sent) throw badResponse(client.displayUrl, "neither a task nor a message");
  if (!params.blocking || sent.type === "message") return sent;
  // toolnexus never blocks, and any agent may stop blocking early.
  await turn.continueFrom(sent.task);
  return { type: "task", task: turn.task ?? sent.task };
}

/** Runs a turn and yields its events. Leaving the loop early ends the turn's requests, and not its task. */
async function* turnEvents(
  client: AgentClient,
  options: RequestOptions & { historyLength?: number },
  work: (turn: FollowedTurn) => Promise<void>,
): AsyncGenerator<TaskEvent, void> {
  const queue = new Queue<TaskEvent>(MAX_QUEUED);
  const context = contextOf(client, options);
  const { historyLength } = options;
  // A stream is one reply, or a task and its updates.
  const onEvent = (event: TaskEvent) => event.type === "message" && turn.task ? undefined : queue.push(event);
  const turn: FollowedTurn = new FollowedTurn(client, context, { historyLength, onEvent });
  const running = turn.run(() => work(turn)).then(
    () => queue.end(),
    (error) => queue.fail(context.config.explain(error)),
  );
  try {
    yield* queue;
  } finally {
    context.deadline.abort();
    await running;
  }
}

export function connectionOver(client: AgentClient, { verifyCard }: RemoteOptions): Connection {
  /** Runs one operation in its time, and names the agent in its error. */
  async function run<T>(options: RequestOptions | undefined, work: (context: CallContext) => Promise<T>): Promise<T> {
    const context = contextOf(client, options);
    try {
      return await context.deadline.run(() => work(context));
    } catch (error) {
      throw context.config.explain(error);
    }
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
    send: (message, { blocking = true, ...options } = {}) =>
      run(options, (context) => send(client, context, { ...sendParams(message, options), blocking })),
    stream: (message, options = {}) => turnEvents(client, options, (turn) => turn.send(sendParams(message, options))),
    subscribe: (id, options = {}) => turnEvents(client, options, (turn) => turn.subscribe(id)),
    getTask: (id, { historyLength, ...options } = {}) =>
      run(options, (context) => client.requestTask(context, { op: "getTask", params: { id, historyLength } })),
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
