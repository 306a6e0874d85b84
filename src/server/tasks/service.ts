import type { CallResult } from "../../protocol/dialects/serving/exchange.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { Message } from "../../protocol/message.ts";
import type { Call, SendParams } from "../../protocol/operations.ts";
import { isTerminal } from "../../protocol/task.ts";
import { sizeOf } from "../../lib/size.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { WebhookSender } from "../push/webhook_sender.ts";
import { findWebhook, pageOfWebhooks, Webhooks } from "../push/webhooks.ts";
import { changeOf, notesOf, ownerOf, REPLIED, statusUpdate, taskNotFound } from "../records/record.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import { Refusal } from "../refusal.ts";
import { type AcceptedMessage, hasMessage, isRecognisable, MessageAcceptor, type Scope } from "./accept_message.ts";
import { listTasks } from "./listing.ts";
import { Recovery } from "./recovery.ts";
import { RemoteCanceller } from "./remote_canceller.ts";
import { Runner } from "./runner.ts";
import { type Arrival, Sending } from "./sending.ts";
import { taskFor } from "./shown_task.ts";
import type { Stream } from "./subscription.ts";
import { Subscriptions } from "./subscriptions.ts";
import { timeOrderedId } from "./time_ordered_id.ts";

/** Clients written for A2A 0.1 make up an id for each new task. */
const NEW_TASK_ADVICE = 'to start a task, leave out "taskId": the server makes the id';

/** A call about tasks: every one but the extended card, which depends on the request's address. */
export type TaskCall = Exclude<Call, { op: "extendedCard" }>;

/** Carries out calls on the one model, knowing nothing of HTTP or dialects. */
export class TaskService {
  readonly #server: ServerContext;
  readonly #webhooks: Webhooks;
  readonly #webhookSender: WebhookSender;
  readonly #acceptor: MessageAcceptor;
  readonly #canceller: RemoteCanceller;
  readonly #runner: Runner;
  readonly #recovery: Recovery;
  readonly #subscriptions: Subscriptions;
  readonly #sending: Sending;

  /** `newId` makes the ids of tasks and conversations. */
  constructor(server: ServerContext, newId: () => string = timeOrderedId) {
    this.#server = server;
    this.#webhooks = new Webhooks(server.options.push, server.limits.webhooks);
    this.#webhookSender = new WebhookSender(server, this.#webhooks);
    this.#acceptor = new MessageAcceptor(server, this.#webhooks, newId);
    this.#canceller = new RemoteCanceller(server);
    this.#runner = new Runner(server, this.#webhookSender, this.#canceller);
    this.#recovery = new Recovery(server, this.#runner, this.#webhookSender, this.#canceller);
    this.#subscriptions = new Subscriptions(server, this.#recovery);
    this.#sending = new Sending(server, this.#runner, this.#subscriptions);
  }

  get isStopping(): boolean {
    return this.#runner.isStopping;
  }

  /** Throws `ProtocolError` for what the caller did wrong. */
  async call({ op, params }: TaskCall, scope: Scope): Promise<CallResult | Stream> {
    const { store } = this.#server;
    switch (op) {
      case "send":
      case "stream": {
        const { taskId } = params.message;
        const willPoll = op === "send" && !params.blocking && !params.pushConfig;
        const arrival = taskId === undefined
          ? this.#opening(params, scope, willPoll)
          : await this.#answer(taskId, params, scope);
        return await this.#sending[op](arrival, params, scope);
      }
      case "getTask":
        return { type: "found", task: taskFor(scope, await this.#load(params.id, scope), params.historyLength) };
      case "listTasks":
        return { type: "tasks", page: await listTasks(store, params, scope) };
      case "cancel":
        return { type: "found", task: taskFor(scope, await this.#cancel(params.id, scope)) };
      case "subscribe":
        return await this.#subscribe(await this.#load(params.id, scope), scope);
    }
    this.#webhooks.requireEnabled();
    const record = await this.#loadOwn(params.taskId, scope);
    const { hooks } = notesOf(record);
    switch (op) {
      case "getPush":
        return { type: "webhook", config: findWebhook(hooks, params.id) };
      case "listPush":
        return { type: "webhooks", page: pageOfWebhooks(hooks, params.pageSize, params.pageToken) };
      case "createPush": {
        const added = await updateWithRetry(store, record, (current) => {
          const hooks = this.#webhooks.with(notesOf(current).hooks, params, params.taskId, scope.traits);
          return changeOf(current, [], { hooks });
        });
        return { type: "webhook", config: findWebhook(notesOf(added.record).hooks, undefined) };
      }
      case "deletePush":
        await updateWithRetry(store, record, (current) => {
          const hooks = notesOf(current).hooks?.filter((hook) => hook.config.id !== params.id);
          return changeOf(current, [], { hooks });
        });
        return { type: "deleted" };
    }
  }

  /** Settles tasks whose runner has died, and takes up undelivered notifications. */
  sweep(runtime?: RequestContext): Promise<void> {
    return this.#recovery.sweep(runtime);
  }

  async close(): Promise<void> {
    await this.#runner.stop();
    // Not STOPPING, which tells a client that its message did not run.
    const stopped = new Refusal("STOPPED", "The server stopped: get the task, or subscribe to it again");
    this.#subscriptions.failAll(stopped);
    await Promise.all([this.#webhookSender.close(), this.#canceller.settled()]);
  }

  /** A message that starts a task. */
  #opening(params: SendParams, scope: Scope, willPoll: boolean): Arrival {
    const accept = (): Promise<AcceptedMessage> => this.#acceptor.openTask(params, scope, willPoll);
    const findRepeated = (): Promise<TaskRecord | undefined> => this.#runningTaskOf(params.message, scope);
    return { owner: ownerOf(scope.caller), bytes: sizeOf(params), accept, findRepeated };
  }

  /** The task that this caller started with the same message, if it is running here. */
  async #runningTaskOf(message: Message, scope: Scope): Promise<TaskRecord | undefined> {
    if (!isRecognisable(message, scope)) return undefined;
    const owner = ownerOf(scope.caller);
    for (const turn of this.#runner.turns) {
      const isSameContext = (message.contextId ?? turn.contextId) === turn.contextId;
      if (turn.owner !== owner || !isSameContext || !hasMessage(turn.history, message)) continue;
      return await this.#server.store.get(turn.taskId);
    }
  }

  /** A message to a waiting task, whose turn will hold all of that task. */
  async #answer(taskId: string, params: SendParams, scope: Scope): Promise<Arrival> {
    const record = await this.#loadOwn(taskId, scope, NEW_TASK_ADVICE);
    const accept = (): Promise<AcceptedMessage> => this.#acceptor.answerTask(record, params, scope);
    const isRepeat = (): boolean =>
      isRecognisable(params.message, scope) && hasMessage(record.task.history ?? [], params.message);
    const findRepeated = (): Promise<TaskRecord | undefined> => Promise.resolve(isRepeat() ? record : undefined);
    return { owner: record.owner, bytes: sizeOf(params) + sizeOf(record.task), accept, findRepeated };
  }

  /** Loads a task to read or cancel, which an admin may do to anyone's. */
  async #load(id: string, scope: Scope): Promise<TaskRecord> {
    if (!scope.isAdmin) return await this.#loadOwn(id, scope);
    const record = await this.#recovery.load(id, scope.runtime, this.#subscriptions.known(id));
    if (!record) throw taskNotFound(id);
    return record;
  }

  /** Loads one of the caller's tasks. Another caller's task is reported as not found. */
  async #loadOwn(id: string, { caller, runtime }: Scope, advice?: string): Promise<TaskRecord> {
    const record = await this.#recovery.load(id, runtime, this.#subscriptions.known(id));
    const owner = ownerOf(caller);
    if (record?.owner !== owner && record?.owner !== REPLIED + owner) throw taskNotFound(id, advice);
    this.#canceller.retryWithToken(record, caller, runtime);
    return record;
  }

  /** The runner, wherever it is, learns of it from the store. */
  async #cancel(id: string, scope: Scope): Promise<TaskRecord> {
    const runningCaller = this.#runner.turnOf(id)?.caller;
    const { record } = await updateWithRetry(this.#server.store, await this.#load(id, scope), (current) => {
      const { state } = current.task.status;
      if (isTerminal(state)) throw new ProtocolError("TASK_NOT_CANCELABLE", `Task "${id}" is already ${state}`);
      return changeOf(current, [statusUpdate(current.task, "canceled")]);
    });
    this.#webhookSender.deliverDue(record, scope.runtime);
    // An admin's token is never used for another caller's remote tasks.
    const isOwn = record.owner === ownerOf(scope.caller);
    this.#canceller.afterWrite(record, scope.runtime, isOwn ? scope.caller : runningCaller);
    return record;
  }

  async #subscribe(record: TaskRecord, scope: Scope): Promise<Stream> {
    const task = taskFor(scope, record);
    const untilTerminal = !scope.traits.subscribesToTurn;
    const result: Stream = { type: "stream", first: { type: "task", task } };
    if (!isTerminal(task.status.state)) {
      result.subscription = await this.#subscriptions.forCaller(record, scope, untilTerminal);
    } else if (untilTerminal) {
      throw new ProtocolError("UNSUPPORTED_OPERATION", `Task "${task.id}" is ${task.status.state}: get it instead`);
    }
    return result;
  }
}
