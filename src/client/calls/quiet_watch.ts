import { sleep } from "../../lib/deadline.ts";
import { isObject, listOf } from "../../lib/json.ts";
import { readTask } from "../../protocol/dialects/read.ts";
import type { Message } from "../../protocol/message.ts";
import type { Call } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/task.ts";
import { codeOf, isRetryable, RemoteError } from "../errors.ts";
import type { AgentClient } from "./agent_client.ts";
import { type CallContext, nextStep } from "./call_context.ts";
import { QUIET_MS, untilNextRead } from "./pace.ts";
import type { TaskTracker } from "./task_tracker.ts";

/** How long a stream gets to catch up with a read. It is preferred, since some agents do not store all that they stream. */
const CATCH_UP_MS = 1000;
/** A task is lost once it has been missed for this long, and for three keep-alives. One read may ask the wrong instance. */
const MISSED_MS = 35_000;
/** A comment that opens a stream promises no others. */
const LEAST_KEEP_ALIVE_MS = 1000;
/** How far an agent's clock may be behind ours. */
const CLOCK_SKEW_MS = 300_000;

/** What a watch needs of the turn whose response it watches. */
interface WatchedTurn {
  client: AgentClient;
  context: CallContext;
  tracker: TaskTracker;
  polls: number;
  isStalled: boolean;
  read(context: CallContext, id: string, retries: number): Promise<Task>;
  apply(event: { type: "task"; task: Task }): unknown;
}

/**
 * Reads a task for as long as its response is quiet. Silence alone cannot tell a lost connection from a slow agent, so
 * the response is given up only for a read that shows the turn's end, or proves that the task is lost.
 */
export class QuietWatch {
  /** When the response last gave an event. `Infinity` while it is the listener that keeps it waiting. */
  heardAt = Date.now();
  /** When a read last found the task, and when the last keep-alive came. */
  #foundAt = 0;
  #keptAliveAt = this.heardAt;
  #keepAliveMs = 0;
  /** The message to look for among the agent's tasks, until that proves to be of no use. */
  #sought?: Message;
  readonly #turn: WatchedTurn;
  readonly #timer: ReturnType<typeof setTimeout>;
  /** Made only once it is needed, since most responses are over long before. */
  #context?: CallContext;

  constructor(turn: WatchedTurn, { op, params }: Call) {
    this.#turn = turn;
    if ("message" in params && !params.message.taskId) this.#sought = params.message;
    this.#timer = setTimeout(() => {
      if (turn.context.config.agent.follow === "wait") return;
      const context = this.#context = nextStep(turn.context);
      const id = op === "subscribe" ? params.id : turn.tracker.answered?.id;
      context.deadline.run(() =>
        this.#watch(context, id).catch((error) => {
          if (!context.deadline.signal.aborted) turn.context.deadline.abort(error);
        })
      ).catch(() => {});
    }, QUIET_MS);
  }

  readonly onKeepAlive = (): void => {
    this.#keepAliveMs = Date.now() - this.#keptAliveAt;
    this.#keptAliveAt = Date.now();
  };

  stop(): void {
    clearTimeout(this.#timer);
    this.#context?.deadline.abort();
  }

  /** Rejects with what ends the turn, if that is a failure. */
  async #watch(context: CallContext, askedId?: string): Promise<void> {
    const turn = this.#turn;
    while (true) {
      const { heardAt } = this;
      const quietMs = Math.max(0, Date.now() - heardAt);
      let task: Task | undefined;
      if (quietMs >= QUIET_MS) {
        await this.#seek(context);
        const id = turn.tracker.task?.id ?? askedId;
        try {
          task = id ? await turn.read(context, id, 0) : undefined;
          this.#foundAt = Date.now();
        } catch (error) {
          // A gateway that passes on no reads is not asked again. Any other failure proves nothing.
          if (codeOf(error) === "METHOD_NOT_FOUND") return;
          if (codeOf(error) === "TASK_NOT_FOUND") this.#noteMissing(id);
        }
      }
      if (task && turn.tracker.isEndedBy(task)) {
        await sleep(CATCH_UP_MS, context.deadline.signal);
        if (heardAt === this.heardAt) {
          turn.polls++;
          turn.apply({ type: "task", task });
          return turn.context.deadline.abort();
        }
      }
      await untilNextRead(context, quietMs < QUIET_MS ? QUIET_MS - quietMs : QUIET_MS, quietMs);
    }
  }

  /** Names the task of a message that has had no response, if the agent lists one with that message in its history. */
  async #seek(context: CallContext): Promise<void> {
    const { client, tracker } = this.#turn;
    const isUnanswered = (): boolean => !tracker.task && !tracker.record.said.length;
    if (!this.#sought || !isUnanswered()) return;
    const { messageId, contextId } = this.#sought;
    const statusTimestampAfter = new Date(context.startedAt - CLOCK_SKEW_MS).toISOString();
    const params = { contextId, statusTimestampAfter, historyLength: 1000 };
    const page = await client.requestResult(context, { op: "listTasks", params }, 0).catch((error) => {
      if (!isRetryable(error)) this.#sought = undefined;
    });
    const found = listOf(Object(page).tasks).filter(isObject).map(readTask)
      .find(({ history }) => history?.some((message) => message.messageId === messageId));
    if (!found || !isUnanswered()) return;
    // Only its ids are taken, since the response may yet bring all of its content.
    this.#turn.apply({
      type: "task",
      task: { id: found.id, contextId: found.contextId, status: { state: "working" } },
    });
  }

  /** Some agents store a task only at its end, so a missing one is lost only if it should be there or its pulse is gone. */
  #noteMissing(id?: string): void {
    const { client, tracker } = this.#turn;
    const missedMs = Date.now() - Math.max(this.heardAt, this.#foundAt, this.#keptAliveAt);
    if (missedMs < Math.max(MISSED_MS, 3 * this.#keepAliveMs)) return;
    this.#turn.isStalled = true;
    if (!client.showsRunningTasks && id !== tracker.answered?.id && this.#keepAliveMs < LEAST_KEEP_ALIVE_MS) return;
    throw new RemoteError(
      "TASK_NOT_FOUND",
      "it went silent and no longer knows the task, so it has probably restarted",
    );
  }
}
