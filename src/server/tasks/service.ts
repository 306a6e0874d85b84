import { settlesWithin } from "../../lib/notifier.ts";
import { sizeOf } from "../../lib/size.ts";
import type { CallResult } from "../../protocol/dialects/serving/exchange.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { SendResult } from "../../protocol/event.ts";
import type { Message } from "../../protocol/message.ts";
import type { Call, SendParams } from "../../protocol/operations.ts";
import { isSettled, isTerminal } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { DueWork } from "../due/due_work.ts";
import type { RequestContext } from "../options.ts";
import { changeOf, isOwnedBy, isReplied, notesOf, ownerOf, taskNotFound } from "../records/record.ts";
import { canceled } from "../records/transitions.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import { Refusal } from "../refusal.ts";
import type { Turn } from "../turn/turn.ts";
import { findWebhook, pageOfWebhooks } from "../webhooks.ts";
import { isRepeatIn, MessageAcceptor, type Scope } from "./accept_message.ts";
import { listTasks, shownTask, taskFor } from "./listing.ts";
import { Recovery } from "./recovery.ts";
import { Runner } from "./runner.ts";
import { type Stream, type Subscription, Subscriptions } from "./subscription.ts";
import { timeOrderedId } from "./time_ordered_id.ts";

/** Clients written for A2A 0.1 make up an id for each new task. */
const NEW_TASK_ADVICE = 'to start a task, leave out "taskId": the server makes the id';

/** A call about tasks: every one but the extended card, which depends on the request's address. */
export type TaskCall = Exclude<Call, { op: "extendedCard" }>;

/** Carries out calls on the one model, knowing nothing of HTTP or dialects. */
export class TaskService {
  readonly #server: ServerContext;
  readonly #acceptor: MessageAcceptor;
  readonly #dueWork: DueWork;
  readonly #runner: Runner;
  readonly #recovery: Recovery;
  readonly #subscriptions: Subscriptions;

  /** `newId` makes the ids of tasks and conversations. Services that run in the same memory share `runners`. */
  constructor(server: ServerContext, newId: () => string = timeOrderedId, runners?: Set<Runner>) {
    this.#server = server;
    this.#acceptor = new MessageAcceptor(server, newId);
    this.#dueWork = new DueWork(server);
    this.#runner = new Runner(server, this.#dueWork, runners);
    this.#recovery = new Recovery(server, this.#runner, this.#dueWork);
    this.#subscriptions = new Subscriptions(server, this.#recovery);
  }

  get isStopping(): boolean {
    return this.#runner.isStopping;
  }

  get isBusy(): boolean {
    return this.#runner.turns.length > 0;
  }

  /** Rejects with `ProtocolError` for what the caller did wrong. */
  call(call: TaskCall, scope: Scope): Promise<CallResult | Stream> {
    switch (call.op) {
      case "send":
      case "stream":
        return this.#send(call.params, scope, call.op === "stream");
      default:
        return this.#manage(call, scope);
    }
  }

  /** Settles tasks whose runner has died, and takes up undelivered notifications and cancels. */
  sweep(runtime?: RequestContext): Promise<void> {
    return this.#recovery.sweep(runtime);
  }

  async close(): Promise<void> {
    await this.#runner.stop();
    // Not STOPPING, which tells a client that its message did not run.
    this.#subscriptions.failAll(new Refusal("STOPPED", "The server stopped: get the task, or subscribe to it again"));
    await this.#dueWork.close();
  }

  /** From the caller's message to the answer: reserve a slot, store the turn, start it, and reply. */
  async #send(params: SendParams, scope: Scope, isStream: boolean): Promise<SendResult | Stream> {
    const { message, blocking, pushConfig } = params;
    const { caller, runtime } = scope;
    const waiting = message.taskId === undefined ? undefined : await this.#load(message.taskId, scope, NEW_TASK_ADVICE);
    const slot = this.#runner.reserve(ownerOf(caller), sizeOf(params) + (waiting ? sizeOf(waiting.task) : 0));
    if (slot instanceof Refusal) {
      // A repeat needs no slot, or its own first copy could keep it out for as long as that runs.
      const repeated = slot.code === "BUSY" && await this.#findRepeated(message, scope, waiting);
      if (!repeated) throw slot;
      return await this.#join(repeated, params, scope, isStream);
    }
    let record: TaskRecord;
    let subscription: Subscription | undefined;
    let done: Promise<TaskRecord> | undefined;
    try {
      const willPoll = !isStream && !blocking && !pushConfig;
      const accepted = await (waiting
        ? this.#acceptor.answerTask(waiting, params, scope)
        : this.#acceptor.openTask(params, scope, willPoll));
      record = accepted.record;
      if (accepted.written) {
        // Subscribed before the turn starts, so that the reader gets each of its updates as it was written.
        if (isStream) {
          subscription = await this.#subscriptions.follow(record, { runtime, isNew: record.version === 1 });
        }
        const mayReplyDirectly = !scope.traits.needsTask && !waiting && !pushConfig;
        done = this.#runner.start(slot, record, { mayReplyDirectly, caller, runtime });
      }
    } finally {
      if (!done) this.#runner.free(slot);
    }
    if (!done) return await this.#join(record, params, scope, isStream);
    if (blocking && !isStream) {
      const last = await done;
      if (isSettled(last.task.status.state)) return resultOf(last, params);
      // Another instance took the turn over.
      return resultOf(await this.#untilSettled(last, runtime), params);
    }
    done.catch((error) => subscription?.fail(error));
    if (await repliesDirectly(slot.turn!, done)) {
      subscription?.close();
      subscription = undefined;
      record = await done;
    }
    const first = resultOf(record, params);
    return isStream ? { type: "stream", first, subscription } : first;
  }

  /** Answers a repeated message from the task that its first copy made. */
  async #join(record: TaskRecord, params: SendParams, scope: Scope, isStream: boolean): Promise<SendResult | Stream> {
    const { caller, runtime } = scope;
    const first = resultOf(record, params);
    if (isSettled(record.task.status.state)) return isStream ? { type: "stream", first } : first;
    if (!isStream) {
      return params.blocking ? resultOf(await this.#untilSettled(record, runtime, caller?.id), params) : first;
    }
    const subscription = await this.#subscriptions.follow(record, { runtime, callerId: caller?.id });
    return { type: "stream", first, subscription };
  }

  /** A server that is stopping cannot wait for the end, so it gives the running task, which can be followed elsewhere. */
  async #untilSettled(record: TaskRecord, runtime: RequestContext | undefined, callerId?: string): Promise<TaskRecord> {
    if (this.isStopping) return record;
    const subscription = await this.#subscriptions.follow(record, { runtime, callerId });
    try {
      while (!subscription.ended) await subscription.next();
    } catch (error) {
      if (!this.isStopping) throw error;
    } finally {
      subscription.close();
    }
    const settled = await this.#server.store.get(record.task.id, record);
    if (!settled) throw taskNotFound(record.task.id);
    return settled;
  }

  /** The task that already has this message, as far as can be told without storing anything. */
  async #findRepeated(
    message: Message,
    scope: Scope,
    waiting: TaskRecord | undefined,
  ): Promise<TaskRecord | undefined> {
    const owner = ownerOf(scope.caller);
    const records = waiting ? [waiting] : this.#runner.turns.map(({ record }) => record);
    const known = records.find((record) => record.owner === owner && isRepeatIn(record.task, message, scope));
    return known && await this.#server.store.get(known.task.id, known);
  }

  async #manage(
    { op, params }: Exclude<TaskCall, { op: "send" | "stream" }>,
    scope: Scope,
  ): Promise<CallResult | Stream> {
    const { store, webhooks } = this.#server;
    switch (op) {
      case "getTask":
        return { type: "found", task: taskFor(scope, await this.#load(params.id, scope), params.historyLength) };
      case "listTasks":
        return { type: "tasks", page: await listTasks(store, params, scope) };
      case "cancel":
        return { type: "found", task: taskFor(scope, await this.#cancel(params.id, scope)) };
      case "subscribe":
        return await this.#subscribe(await this.#load(params.id, scope), scope);
    }
    webhooks.requireEnabled();
    const record = await this.#load(params.taskId, scope);
    const { hooks } = notesOf(record);
    switch (op) {
      case "getPush":
        return { type: "webhook", config: findWebhook(hooks, params.id) };
      case "listPush":
        return { type: "webhooks", page: pageOfWebhooks(hooks, params.pageSize, params.pageToken) };
      case "createPush": {
        const added = await updateWithRetry(store, record, (current) => {
          const hooks = webhooks.with(notesOf(current).hooks, params, params.taskId, scope.traits);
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

  /** Loads one of the caller's tasks. Another caller's is reported as not found, unless an admin asks. */
  async #load(id: string, { caller, isAdmin, runtime }: Scope, advice?: string): Promise<TaskRecord> {
    const record = await this.#recovery.load(id, runtime, this.#subscriptions.known(id));
    const isOwn = record && isOwnedBy(record, ownerOf(caller));
    if (!record || (!isOwn && !isAdmin)) throw taskNotFound(id, advice);
    if (isOwn) this.#dueWork.retryWithToken(record, caller, runtime);
    return record;
  }

  async #cancel(id: string, scope: Scope): Promise<TaskRecord> {
    const runningCaller = this.#runner.turnOf(id)?.caller;
    const { record } = await updateWithRetry(this.#server.store, await this.#load(id, scope), canceled);
    // An admin's token is never used for another caller's remote tasks.
    const isOwn = record.owner === ownerOf(scope.caller);
    this.#dueWork.afterWrite(record, scope.runtime, isOwn ? scope.caller : runningCaller);
    return record;
  }

  async #subscribe(record: TaskRecord, scope: Scope): Promise<Stream> {
    const { caller, runtime, traits } = scope;
    const task = taskFor(scope, record);
    const untilTerminal = !traits.subscribesToTurn;
    const result: Stream = { type: "stream", first: { type: "task", task } };
    if (!isTerminal(task.status.state)) {
      result.subscription = await this.#subscriptions.follow(record, { runtime, untilTerminal, callerId: caller?.id });
    } else if (untilTerminal) {
      throw new ProtocolError("UNSUPPORTED_OPERATION", `Task "${task.id}" is ${task.status.state}: get it instead`);
    }
    return result;
  }
}

/** Gives the skill one tick of the event loop to answer with a message. After that, the caller is given the task. */
async function repliesDirectly(turn: Turn, done: Promise<TaskRecord>): Promise<boolean> {
  if (turn.mayReplyDirectly) await settlesWithin(done, 0);
  turn.mayReplyDirectly = false;
  return !!turn.ending?.direct;
}

function resultOf(record: TaskRecord, { historyLength }: SendParams): SendResult {
  if (!isReplied(record)) return { type: "task", task: shownTask(record.task, historyLength) };
  const { taskId: _, ...message } = record.task.status.message!;
  return { type: "message", message };
}
