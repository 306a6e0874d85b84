// A caller's message becomes a stored turn here: a new task, or the answer to a waiting one.
import { digestOf } from "../../lib/digest.ts";
import { sizeOf } from "../../lib/size.ts";
import type { DialectTraits } from "../../protocol/dialects/serving/exchange.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { isUnguessable, readRepeat, REPEAT_WINDOW_MS } from "../../protocol/extensions/repeats.ts";
import { readInputAnswer, readInputRequest } from "../../protocol/extensions/structured_input.ts";
import type { Message } from "../../protocol/message.ts";
import type { SendParams } from "../../protocol/operations.ts";
import { isTerminal, isWaiting, type Task } from "../../protocol/task.ts";
import { isOutage } from "../../stores/failures.ts";
import type { Store, TaskRecord } from "../../stores/store.ts";
import type { TraceHeaders } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { notesOf, ownerOf, type RecordChange, taskNotFound } from "../records/record.ts";
import { begun } from "../records/transitions.ts";
import { type Outcome, updateWithRetry } from "../records/update_with_retry.ts";

const MAX_UNSTARTED = 1000;
const MAX_PLAIN_KEY = 512;

/** What is known about a request besides its call. */
export interface Scope {
  caller?: Caller;
  /** The caller is an admin, and the call lists, reads or cancels: it may reach everyone's tasks. */
  isAdmin?: boolean;
  /** The card's extensions that the caller asked for. */
  extensions?: string[];
  traits: DialectTraits;
  runtime?: RequestContext;
  /** Names the request's span, if it has one. */
  trace?: TraceHeaders;
  /** The request's W3C `baggage` header, as it came. */
  baggage?: string;
}

/** Gives the stored task. Unless `written`, the message was a repeat, and nothing is to run. */
export class MessageAcceptor {
  readonly #server: ServerContext;
  readonly #newId: () => string;
  readonly #startedAt = Date.now();
  /** The marks of the latest turns whose write failed. The store may have them all the same, with nobody to run them. */
  readonly #unstarted = new Set<number | undefined>();

  /** `newId` makes the ids of tasks and conversations. */
  constructor(server: ServerContext, newId: () => string) {
    this.#server = server;
    this.#newId = newId;
  }

  /** `willPoll` says that the caller will have to come back for the result. */
  async openTask(params: SendParams, scope: Scope, willPoll: boolean): Promise<Outcome> {
    const { message } = params;
    const { skillCatalog, store } = this.#server;
    const skill = skillCatalog.requested(message, params.metadata);
    if (skillCatalog.typesOf(skillCatalog.get(skill)).input) await skillCatalog.checkInput(skill, message);
    this.#checkRemembered(readRepeat(params.metadata), scope);
    const owner = ownerOf(scope.caller);
    const id = this.#newId();
    const task: Task = { id, contextId: message.contextId ?? this.#newId(), status: { state: "submitted" } };
    const key = isRecognisable(message, scope) ? await claimKeyOf(owner, message, store) : undefined;
    const claim = key ? { key, until: Date.now() + REPEAT_WINDOW_MS } : undefined;
    const record = this.#beginTurn({ task, owner, version: 0, notes: { skill } }, params, scope).next;
    try {
      const firstId = await store.create(record, claim, { willPoll });
      if (firstId === undefined) return { record, written: true };
      const first = await store.get(firstId);
      if (!first) throw taskNotFound(firstId);
      return this.#repeated(first);
    } catch (error) {
      this.#fail(record, error);
    }
  }

  async answerTask(record: TaskRecord, params: SendParams, scope: Scope): Promise<Outcome> {
    const { message } = params;
    const lengthOnArrival = record.task.history?.length;
    let change: RecordChange | undefined;
    const accepted = await updateWithRetry(this.#server.store, record, (current) => {
      if (isRepeatIn(current.task, message, scope)) return undefined;
      checkAnswer(current.task, message, lengthOnArrival, this.#server.limits.taskBytes);
      return change = this.#beginTurn(current, params, scope);
    }).catch((error) => this.#fail(change?.next, error));
    return accepted.written ? accepted : this.#repeated(accepted.record);
  }

  #beginTurn(record: TaskRecord, params: SendParams, scope: Scope): RecordChange {
    const { skillCatalog, limits, webhooks } = this.#server;
    const { message, pushConfig } = params;
    const notes = notesOf(record);
    const skill = skillCatalog.get(notes.skill);
    const refusal = skill && skillCatalog.unacceptable(skill, message, record.task.status.message);
    if (refusal) throw new ProtocolError("CONTENT_TYPE_NOT_SUPPORTED", refusal);
    const hooks = pushConfig && webhooks.with(notes.hooks, pushConfig, record.task.id, scope.traits);
    return begun(record, params, scope, limits.leaseMs, hooks);
  }

  #fail(turn: TaskRecord | undefined, error: unknown): never {
    if (turn && isOutage(error)) this.#unstarted.add(notesOf(turn).lease!.mark);
    if (this.#unstarted.size > MAX_UNSTARTED) this.#unstarted.delete(this.#unstarted.values().next().value);
    throw error;
  }

  /** A repeat runs the turn that its first copy stored and never started, unless that may be taken over by now. */
  #repeated(record: TaskRecord): Outcome {
    const { lease } = notesOf(record);
    const isUntouched = !!lease && !lease.isRerun && lease.until > Date.now() + this.#server.limits.leaseMs / 3;
    return { record, written: isUntouched && this.#unstarted.delete(lease.mark) };
  }

  /** Refuses a copy of a message whose first, had it arrived, would no longer have its claim here. */
  #checkRemembered(firstSentAt: number | undefined, { runtime }: Scope): void {
    if (firstSentAt === undefined) return;
    // Memory holds nothing from an earlier process, or from the other isolates of a runtime that has `waitUntil`.
    const isKept = !this.#server.store.isVolatile || (firstSentAt > this.#startedAt && !runtime?.waitUntil);
    if (isKept && firstSentAt > Date.now() - REPEAT_WINDOW_MS) return;
    const reason = "The agent may have the request and would not remember it, so this copy was not run";
    throw new ProtocolError("INVALID_PARAMS", reason);
  }
}

/** Throws unless the task is waiting for this message. */
function checkAnswer(task: Task, message: Message, lengthOnArrival: number | undefined, taskBytes: number): void {
  const { id, contextId, status: { state }, history = [] } = task;
  if ((message.contextId ?? contextId) !== contextId) {
    throw new ProtocolError("INVALID_PARAMS", `Invalid params: task "${id}" belongs to another "contextId"`);
  }
  if (!isWaiting(state)) {
    const advice = isTerminal(state) ? 'send without "taskId" to start another' : "wait until it asks or finishes";
    throw new ProtocolError("UNSUPPORTED_OPERATION", `Task "${id}" is ${state} and takes no message: ${advice}`);
  }
  // The history grew if another answer got in first. This one was not written for the question that followed.
  if (history.length !== lengthOnArrival || namesEarlierQuestion(message, history)) {
    throw new ProtocolError(
      "UNSUPPORTED_OPERATION",
      `Task "${id}" already has an answer to that question, and now asks another: get the task, and answer that one`,
    );
  }
  // The first message is left out, since however large it was, its task must be able to take an answer.
  if (sizeOf([...history.slice(1), message]) > taskBytes) {
    throw new ProtocolError("INVALID_PARAMS", `The task's messages would pass ${taskBytes} bytes (limits.taskBytes)`);
  }
}

/** An answer may name its question: by the `messageId`, as `metadata.questionId`, or by a typed question's own id. */
function namesEarlierQuestion({ metadata, parts }: Message, history: readonly Message[]): boolean {
  const earlier = history.slice(0, -1).filter(({ role }) => role === "agent");
  if (earlier.some(({ messageId }) => messageId === metadata?.questionId)) return true;
  // The draft has an open typed question asked again instead, which its turn does.
  if (history.at(-1)?.parts.some(readInputRequest)) return false;
  return parts.some(readInputAnswer) && earlier.some((question) => question.parts.some(readInputRequest));
}

/** Whether a copy of the message can come only from its sender, and so may be given the task that it started. */
function isRecognisable({ messageId }: Message, { caller }: Scope): boolean {
  return !!caller || isUnguessable(messageId);
}

/** Whether one of the sender's tasks has this very message: the same id, conversation and content. */
export function isRepeatIn({ contextId, history = [] }: Task, message: Message, scope: Scope): boolean {
  if (!isRecognisable(message, scope) || (message.contextId ?? contextId) !== contextId) return false;
  return history.some((other) => other.messageId === message.messageId && contentOf(other) === contentOf(message));
}

function contentOf({ parts, metadata }: Message): string {
  return JSON.stringify([parts, metadata]);
}

/**
 * What makes a message the same as an earlier one. Stored claims hold its digest, so neither may change. A digest costs
 * as much as the rest of a small task in memory, where a short identity serves as it is.
 */
function claimKeyOf(owner: string, message: Message, { isVolatile }: Store): string | Promise<string> {
  const identity = JSON.stringify([owner, message.messageId, message.contextId]) + contentOf(message);
  return isVolatile && identity.length <= MAX_PLAIN_KEY ? identity : digestOf(identity);
}
