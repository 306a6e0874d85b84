// A send or a stream, from the caller's message to the answer: reserve a slot, store the turn, start it, and reply.
import { settlesWithin } from "../../lib/notifier.ts";
import type { SendResult } from "../../protocol/event.ts";
import type { SendParams } from "../../protocol/operations.ts";
import { isSettled } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { REPLIED, taskNotFound } from "../records/record.ts";
import type { AcceptedMessage, Scope } from "./accept_message.ts";
import type { Runner, StartedTurn, StartOptions, StartTurn } from "./runner.ts";
import { shownTask } from "./shown_task.ts";
import type { SlotDemand } from "./slots.ts";
import type { Stream, SubscriptionReader } from "./subscription.ts";
import type { Subscriptions } from "./subscriptions.ts";

/** A caller's message, before it has a slot. */
export interface Arrival extends SlotDemand {
  /** Stores it as a turn. */
  accept(): Promise<AcceptedMessage>;
  /** The task that already has this message, as far as can be told without storing anything. */
  findRepeated(): Promise<TaskRecord | undefined>;
}

export class Sending {
  readonly #server: ServerContext;
  readonly #runner: Runner;
  readonly #subscriptions: Subscriptions;

  constructor(server: ServerContext, runner: Runner, subscriptions: Subscriptions) {
    this.#server = server;
    this.#runner = runner;
    this.#subscriptions = subscriptions;
  }

  async send(arrival: Arrival, params: SendParams, scope: Scope): Promise<SendResult> {
    const { record, started } = await this.#admit(arrival, async (start) => {
      const { record, written } = await arrival.accept();
      return { record, started: written ? start(record, startOptions(params, scope)) : undefined };
    });
    if (!params.blocking) {
      const replied = started && await directReply(started);
      return resultOf(replied ?? record, params.historyLength);
    }
    let last = started ? await started.done : record;
    // The message was a repeat, or another instance took the turn over. A server that is stopping cannot wait for the
    // end, so it gives the running task, which the caller can follow elsewhere.
    if (!isSettled(last.task.status.state) && !this.#runner.isStopping) {
      const subscription = started
        ? await this.#subscriptions.after(last, { runtime: scope.runtime })
        : await this.#subscriptions.forCaller(last, scope);
      last = await this.#untilSettled(last, subscription);
    }
    return resultOf(last, params.historyLength);
  }

  async stream(arrival: Arrival, params: SendParams, scope: Scope): Promise<Stream> {
    const { record, running } = await this.#admit(arrival, async (start) => {
      const { record, written } = await arrival.accept();
      if (!written) return { record };
      // Subscribed before the turn starts, so that the reader gets each of its updates as it was written.
      const subscription = record.version === 1
        ? this.#subscriptions.toNewTask(record, scope.runtime)
        : await this.#subscriptions.after(record, { runtime: scope.runtime });
      return { record, running: { subscription, started: start(record, startOptions(params, scope)) } };
    });
    const first = resultOf(record, params.historyLength);
    if (!running) {
      // The message was a repeat, so the stream follows the task that the first one made.
      if (isSettled(record.task.status.state)) return { type: "stream", first };
      return { type: "stream", first, subscription: await this.#subscriptions.forCaller(record, scope) };
    }
    const { subscription, started } = running;
    started.done.catch((error) => subscription.fail(error));
    const replied = await directReply(started).catch((error) => {
      subscription.close();
      throw error;
    });
    if (!replied) return { type: "stream", first, subscription };
    subscription.close();
    return { type: "stream", first: resultOf(replied) };
  }

  /** Runs `prepare` in a slot. A repeat needs none, or its own first copy could keep it out for as long as that runs. */
  #admit<T extends { record: TaskRecord }>(
    arrival: Arrival,
    prepare: (start: StartTurn) => Promise<T>,
  ): Promise<Partial<T> & { record: TaskRecord }> {
    const runner = this.#runner;
    if (runner.isStopping || runner.hasSlotFor(arrival)) return runner.withSlot(arrival, prepare);
    return arrival.findRepeated().then((record) => record ? { record } as T : runner.withSlot(arrival, prepare));
  }

  async #untilSettled(record: TaskRecord, subscription: SubscriptionReader): Promise<TaskRecord> {
    try {
      while (!subscription.ended) await subscription.next();
    } catch (error) {
      if (!this.#runner.isStopping) throw error;
    } finally {
      subscription.close();
    }
    const settled = await this.#server.store.get(record.task.id, record);
    if (!settled) throw taskNotFound(record.task.id);
    return settled;
  }
}

function startOptions({ message, pushConfig }: SendParams, { traits, caller, runtime }: Scope): StartOptions {
  const needsTask = traits.needsTask || message.taskId !== undefined || pushConfig !== undefined;
  return { mayReplyDirectly: !needsTask, caller, runtime };
}

/** Gives the skill one tick of the event loop to reply directly. After that the task is announced. */
async function directReply({ turn, done }: StartedTurn): Promise<TaskRecord | undefined> {
  if (turn.isAnnounced) return undefined;
  await settlesWithin(done, 0);
  return turn.announce() ? undefined : await done;
}

function resultOf({ task, owner }: TaskRecord, historyLength?: number): SendResult {
  if (!owner.startsWith(REPLIED)) return { type: "task", task: shownTask(task, historyLength) };
  const { taskId: _, ...message } = task.status.message!;
  return { type: "message", message };
}
