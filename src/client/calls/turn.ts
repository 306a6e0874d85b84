// The one way to send a message and follow its task. The tools and `connect` both use it.
import { messageOf } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import { eventOf } from "../../protocol/dialects/calling/response.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { type TaskEvent, taskIdOf } from "../../protocol/event.ts";
import type { Message } from "../../protocol/message.ts";
import type { Call, SendParams } from "../../protocol/operations.ts";
import { isWaiting, type Task } from "../../protocol/task.ts";
import { answerOf, type TurnAnswer } from "../answer/answer.ts";
import { badResponse, codeOf, isInterrupted, isRetryable, overLimit } from "../errors.ts";
import { type AgentClient, checkTaskId, PATIENT_RETRIES } from "./agent_client.ts";
import { type CallContext, nextStep } from "./call_context.ts";
import { suggestPolling, suggestWaiting } from "./gateways.ts";
import { pollPace } from "./pace.ts";
import { QuietWatch } from "./quiet_watch.ts";
import { TaskTracker } from "./task_tracker.ts";

/** A stream usually ends with its last event, and its connection can then be used again. One that stays open is cut. */
const LINGER_MS = 50;
/** The time for reading the history after a stream, when it is unlikely to add anything. */
const HISTORY_AFTER_STREAM_MS = 2000;

export interface FollowedTurnOptions {
  /** How many messages each poll asks for. By default the agent chooses. */
  historyLength?: number;
  /** Called with each message, and with the task once and then each update. Reading waits for a promise it returns. */
  onEvent?(event: TaskEvent): void | Promise<void>;
}

/**
 * One message or task, followed until the task is finished or waiting. Call the methods that
 * make requests inside `run`; afterwards `answer` says what the turn came to.
 */
export class FollowedTurn {
  readonly context: CallContext;
  readonly tracker: TaskTracker;
  readonly client: AgentClient;
  readonly #options: FollowedTurnOptions;
  /** How many times the task was polled. */
  polls = 0;
  /** Whether it came to sending a message, which the agent may then have. */
  hasSent = false;
  /** Whether the stream ended early or seems lost, and the task has not changed since. */
  isStalled = false;
  /** Whether an event could not be read, and no whole task has come since. */
  #hasGap = false;
  /** Whether a direct reply, which may come as many messages, is known to be whole. */
  #isReplyWhole = false;
  /** Whether a request is being held open for the whole turn, and has given nothing yet. */
  #isHeld = false;
  #watch?: QuietWatch;

  constructor(client: AgentClient, context: CallContext, options: FollowedTurnOptions = {}) {
    this.context = context;
    this.tracker = new TaskTracker(client.config);
    this.client = client;
    this.#options = options;
  }

  /** The task so far. Absent until the agent names one, and for a direct reply. */
  get task(): Task | undefined {
    return this.tracker.task;
  }

  /** A stream's `final` flag and its end both mislead, so only the state says when a task's turn is over. */
  get #isOver(): boolean {
    return this.task ? this.tracker.isSettled : this.#isReplyWhole;
  }

  /** Runs the turn's work within its deadline. A stream that had to be cut after its last event is no failure. */
  async run(work: () => Promise<void>): Promise<void> {
    try {
      await this.context.deadline.run(work);
    } catch (error) {
      if (this.#isOver && !this.#hasGap) return;
      if (this.#isHeld) suggestPolling(error, this.context);
      throw error;
    } finally {
      // The request may never notice its abort.
      this.#watch?.stop();
    }
  }

  /**
   * Sends a message, once, in the way that names its task soonest, and follows the task. `answered` is the waiting task
   * that it answers, as just read. After an abort, the request may go on for `graceMs` in order to learn its task's id.
   */
  async send(params: Omit<SendParams, "blocking">, answered?: Task, graceMs = 0): Promise<void> {
    const { client } = this;
    const { dialect } = client.wire;
    this.hasSent = true;
    this.context.deadline.graceMs = graceMs;
    this.tracker.answered = answered;
    if (await this.#followStream({ op: "stream", params: { ...params, blocking: true } })) return;
    await this.follow({ op: "send", params: { ...params, blocking: client.config.agent.follow === "wait" } });
    // If the dialect has changed, the stream may have been refused only for being in the wrong one.
    if (client.wire.dialect === dialect) client.streams = false;
  }

  /** Polls a task. One that is `auth-required` goes on by itself once the user has signed in (A2A §7.6). */
  async waitFor(id: string, endsAtSignIn = false): Promise<void> {
    await this.#poll(id);
    if (!endsAtSignIn) this.tracker.waitThroughSignIn();
    await this.#pollUntilOver();
  }

  /** Follows a task by its stream, or by polling where the agent gives none. */
  async subscribe(id: string): Promise<void> {
    // 1.0 refuses to subscribe to a finished task.
    if (!await this.#followStream({ op: "subscribe", params: { id } })) await this.waitFor(id, true);
  }

  /** Polls a task that has just been read. */
  async continueFrom(task: Task): Promise<void> {
    await this.apply({ type: "task", task });
    await this.#pollUntilOver();
  }

  /** The answer of a turn that is over. Reads the task's history if the events leave the answer open. */
  async answer(): Promise<TurnAnswer> {
    const { task, record } = this.tracker;
    let answer = answerOf(record);
    const wasPolled = this.polls > 0;
    // Without polls no message was missed, but some agents keep their words only in the history.
    const hasNoWords = (): boolean =>
      !task?.status.message && !answer.question?.writeReply && !answer.reason?.length &&
      !answer.pieces.flat().some((part) => part.text || part.data !== undefined);
    if (task && answer.needsHistory && (wasPolled || hasNoWords()) && !hasCallerMessage(record.history)) {
      try {
        await this.#readHistory(task, wasPolled ? Infinity : HISTORY_AFTER_STREAM_MS);
      } catch (error) {
        // Polls see only some of an answer's tokens, so without the history it would have gaps.
        const isRefusal = error instanceof ProtocolError && !isRetryable(error);
        const isComplete = !!(task.status.message || answer.question || answer.reason);
        const mayBeWrong = !isComplete && (answer.isJoined || (!isRefusal && !task.artifacts));
        if (wasPolled && mayBeWrong) throw error;
      }
      answer = answerOf(record);
    }
    if (this.tracker.lostMessages && answer.needsHistory) {
      throw overLimit("the answer's size", this.client.config.limits, "responseBytes");
    }
    return answer;
  }

  /** Follows a call that asks for a stream. Gives false if the agent has none to give, and so has started nothing. */
  async #followStream(call: Call): Promise<boolean> {
    try {
      if (!this.client.streams) return false;
      await this.follow(call);
      return true;
    } catch (error) {
      if (this.task || !["UNSUPPORTED_OPERATION", "METHOD_NOT_FOUND"].includes(codeOf(error))) throw error;
      this.#isHeld = false;
      return false;
    }
  }

  /** Makes a call and follows whatever it starts: first by its response, then, if it `waits`, by polling. */
  async follow(call: Call, waits = true): Promise<void> {
    const { tracker } = this;
    try {
      await this.#readResponse(call);
    } catch (error) {
      await this.#recover(error);
    }
    this.#isReplyWhole ||= tracker.endsWithMessage;
    if (!this.task && !tracker.endsWithMessage) {
      throw badResponse(this.client.displayUrl, "neither a task nor a message");
    }
    this.isStalled = call.op !== "send" && !this.#isOver;
    if (waits) await this.#pollUntilOver();
  }

  /** Applies each event of a call's response, until the response ends or the turn is over. */
  async #readResponse(call: Call): Promise<void> {
    const { context, tracker } = this;
    const { deadline } = context;
    let events = 0;
    let isClosing = false;

    const watch = this.#watch = new QuietWatch(this, call);
    this.#isHeld = call.op !== "send" || call.params.blocking;

    const afterEvent = (): void => {
      watch.heardAt = Date.now();
      // A task that is already waiting is followed into its next turn, for as long as the agent keeps the stream open.
      const wasWaiting = call.op === "subscribe" && events === 1 && isWaiting(this.task?.status.state ?? "unknown");
      isClosing = this.#isOver && !wasWaiting;
      if (isClosing && call.op !== "send") deadline.shorten(LINGER_MS);
    };

    try {
      await this.client.request({ ...context, onKeepAlive: watch.onKeepAlive }, call, (result, wire) => {
        const event = eventOf(wire, result);
        // Agno follows its last status with the whole task, whose history has the reason for a failure.
        if (isClosing && event?.type === "task") tracker.noteHistory(event.task);
        // Early Mastra streams a bare `{ state }` before its task.
        this.#hasGap ||= !event && !isClosing && !(isObject(result) && result.state);
        if (isClosing || !event) return;
        if (call.op === "subscribe" && !this.task) {
          checkTaskId(context, call.params.id, taskIdOf(event) || call.params.id);
        }
        events++;
        const paused = this.apply(event);
        deadline.check();
        watch.heardAt = Infinity;
        return paused ? paused.then(afterEvent) : afterEvent();
      });
    } catch (error) {
      if (!isClosing) throw error;
    } finally {
      watch.stop();
    }
    if (this.#hasGap && events) throw badResponse(this.client.displayUrl, "an event of no known kind in its stream");
  }

  /** After a response has failed, reads the task so that polling can go on. Throws `error` where it cannot. */
  async #recover(error: unknown): Promise<void> {
    const broke = isInterrupted(error) || codeOf(error) === "BAD_RESPONSE";
    if (!this.task || !(broke || error instanceof ProtocolError)) throw error;
    // The Python SDK reports a crash as an error frame. The task's state shows whether that was its end.
    await this.#poll(this.task.id);
    if (broke) return;
    if (!this.#isOver) throw error;
    this.tracker.record.errorText = messageOf(error);
  }

  /**
   * A broken stream goes on by polling too: a new subscription can repeat or miss the chunks around its opening
   * snapshot, and nothing in the protocol shows that it has.
   */
  async #pollUntilOver(): Promise<void> {
    if (!this.task || this.#isOver) return;
    const untilNextPoll = pollPace(this.context);
    while (!this.#isOver) {
      await untilNextPoll();
      await this.#poll(this.task.id);
    }
  }

  read(context: CallContext, id: string, retries: number): Promise<Task> {
    return this.client.getTask(context, id, this.#options.historyLength, retries);
  }

  async #poll(id: string): Promise<void> {
    this.polls++;
    const task = await this.read(this.context, id, PATIENT_RETRIES).catch((error) => {
      if (this.task && this.polls === 1) suggestWaiting(error, this.context);
      throw error;
    });
    this.context.deadline.check();
    await this.apply({ type: "task", task });
  }

  async #readHistory({ id, status }: Task, maxMs: number): Promise<void> {
    this.polls++;
    const context = nextStep(this.context, maxMs);
    const task = await context.deadline.run(() => readWithHistory(this.client, context, id));
    if (task.status.state === status.state) await this.apply({ type: "task", task });
  }

  /** Gives an event to the tracker, and whatever is new in it to the listener. Returns the listener's last promise. */
  apply(event: TaskEvent): void | Promise<void> {
    if (event.type === "task") this.#hasGap = false;
    let paused: void | Promise<void> = undefined;
    for (const change of this.tracker.apply(event)) {
      this.isStalled = this.#isHeld = false;
      // The agent has named its task or replied, so an abort has nothing more to wait for.
      this.context.deadline.graceMs = 0;
      paused = this.#options.onEvent?.(change);
    }
    return paused;
  }
}

/** How many messages to ask for, in turn, until the caller's own is among them. An answer may have one for each token. */
const LENGTHS = [10, 1000, 1_000_000];

/** Whether a history reaches back to the start of its latest turn. */
function hasCallerMessage(history: Message[] = []): boolean {
  return history.some(({ role }) => role === "user");
}

/** Reads a task with all of its latest turn's messages. Polls ask for none, since they hold every file that was sent. */
export async function readWithHistory(client: AgentClient, context: CallContext, id: string): Promise<Task> {
  for (let step = 0;; step++) {
    const historyLength = LENGTHS[step];
    const task = await client.getTask(context, id, historyLength);
    const isWhole = task.history?.length !== historyLength || hasCallerMessage(task.history);
    if (isWhole || step === LENGTHS.length - 1) return task;
  }
}
