// A caller's message becomes a stored turn here: a new task, or the answer to a waiting one.
import type { DialectTraits } from "../../protocol/dialects/serving/exchange.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import { isUnguessable, readRepeat, REPEAT_WINDOW_MS } from "../../protocol/extensions/repeats.ts";
import { readInputAnswer, readInputRequest } from "../../protocol/extensions/structured_input.ts";
import type { Message } from "../../protocol/message.ts";
import type { SendParams } from "../../protocol/operations.ts";
import { isTerminal, isWaiting } from "../../protocol/task.ts";
import { isOutage } from "../../stores/failures.ts";
import type { Claim, TaskRecord } from "../../stores/store.ts";
import type { TraceHeaders } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import type { Webhooks } from "../push/webhooks.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import {
  changeOf,
  type Lease,
  notesOf,
  ownerOf,
  type RecordChange,
  statusUpdate,
  taskNotFound,
  withMessage,
  withoutToken,
} from "../records/record.ts";
import { stepUpdate } from "../records/steps.ts";

const MAX_UNSTARTED = 1000;
const MAX_PLAIN_KEY = 512;
/** A lease is written again with each batch, so a request's details that are longer than this are stored as a step. */
const MAX_LEASE_DETAILS = 1024;
const DETAILS_STEP = "callcard:request";

/** What is known about a request besides its call. */
export interface Scope {
  caller?: Caller;
  /** The caller may list, read and cancel everyone's tasks. */
  isAdmin?: boolean;
  /** The card's extensions that the caller asked for. */
  extensions?: string[];
  traits: DialectTraits;
  runtime?: RequestContext;
  /** Names the request's span, if it has one. */
  trace?: TraceHeaders;
}

/** The stored task. Unless `written`, the message was a repeat, and nothing is to run. */
export interface AcceptedMessage {
  record: TaskRecord;
  written: boolean;
}

export class MessageAcceptor {
  readonly #server: ServerContext;
  readonly #webhooks: Webhooks;
  readonly #newId: () => string;
  readonly #startedAt = Date.now();
  /** The marks of the latest turns whose write failed. The store may have them all the same, with nobody to run them. */
  readonly #unstarted = new Set<number | undefined>();

  /** `newId` makes the ids of tasks and conversations. */
  constructor(server: ServerContext, webhooks: Webhooks, newId: () => string) {
    this.#server = server;
    this.#webhooks = webhooks;
    this.#newId = newId;
  }

  /** `willPoll` says that the caller will have to come back for the result. */
  async openTask(params: SendParams, scope: Scope, willPoll: boolean): Promise<AcceptedMessage> {
    const { message } = params;
    const { skillCatalog, store } = this.#server;
    const skill = skillCatalog.requested(message, params.metadata);
    if (skillCatalog.typesOf(skillCatalog.get(skill)).input) await skillCatalog.checkInput(skill, message);
    const blank: TaskRecord = {
      task: { id: this.#newId(), contextId: message.contextId ?? this.#newId(), status: { state: "submitted" } },
      owner: ownerOf(scope.caller),
      version: 0,
      notes: { skill },
    };
    const firstSentAt = readRepeat(params.metadata);
    if (firstSentAt !== undefined && !this.#remembers(firstSentAt, scope)) {
      throw new ProtocolError(
        "INVALID_PARAMS",
        "The agent may have the request and would not remember it, so this copy was not run",
      );
    }
    let claim: Claim | undefined;
    if (isRecognisable(message, scope)) {
      const identity = identityOf(blank.owner, message);
      // A digest costs as much as the rest of a small task in memory.
      const key = store.isVolatile && identity.length <= MAX_PLAIN_KEY ? identity : await digestOf(identity);
      claim = { key, until: Date.now() + REPEAT_WINDOW_MS };
    }
    const record = this.#beginTurn(blank, params, scope).next;
    const firstId = await store.create(record, claim, { willPoll }).catch((error) => this.#fail(record, error));
    if (firstId === undefined) return { record, written: true };
    const first = await store.get(firstId);
    if (!first) throw taskNotFound(firstId);
    return this.#repeated(first);
  }

  async answerTask(
    record: TaskRecord,
    params: SendParams,
    scope: Scope,
  ): Promise<AcceptedMessage> {
    const { message } = params;
    const lengthOnArrival = record.task.history?.length;
    let change: RecordChange | undefined;
    const accepted = await updateWithRetry(this.#server.store, record, (current) => {
      const { id, contextId, status: { state }, history = [] } = current.task;
      if ((message.contextId ?? contextId) !== contextId) {
        throw new ProtocolError("INVALID_PARAMS", `Invalid params: task "${id}" belongs to another "contextId"`);
      }
      if (isRecognisable(message, scope) && hasMessage(history, message)) return undefined;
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
      const { taskBytes } = this.#server.limits;
      if (JSON.stringify(history).length + contentOf(message).length > taskBytes) {
        throw new ProtocolError(
          "INVALID_PARAMS",
          `The task's messages would pass ${taskBytes} bytes (limits.taskBytes)`,
        );
      }
      return change = this.#beginTurn(current, params, scope);
    }).catch((error) => this.#fail(change?.next, error));
    return accepted.written ? accepted : this.#repeated(accepted.record);
  }

  #fail(turn: TaskRecord | undefined, error: unknown): never {
    if (turn && isOutage(error)) this.#unstarted.add(notesOf(turn).lease!.mark);
    if (this.#unstarted.size > MAX_UNSTARTED) this.#unstarted.delete(this.#unstarted.values().next().value);
    throw error;
  }

  /** A repeat runs the turn that its first copy stored and never started, unless that may be taken over by now. */
  #repeated(record: TaskRecord): AcceptedMessage {
    const { lease } = notesOf(record);
    const isUntouched = !!lease && !lease.isRerun && lease.until > Date.now() + this.#server.limits.leaseMs / 3;
    return { record, written: isUntouched && this.#unstarted.delete(lease.mark) };
  }

  /** Whether a message that was sent at this time, and arrived, would still have its claim here. */
  #remembers(sentAt: number, { runtime }: Scope): boolean {
    if (sentAt <= Date.now() - REPEAT_WINDOW_MS) return false;
    // Memory holds nothing from an earlier process, or from the other isolates of a runtime that has `waitUntil`.
    return !this.#server.store.isVolatile || (sentAt > this.#startedAt && !runtime?.waitUntil);
  }

  #beginTurn(
    record: TaskRecord,
    { message, pushConfig, metadata, acceptedOutputModes }: SendParams,
    scope: Scope,
  ): RecordChange {
    const notes = notesOf(record);
    const skill = this.#server.skillCatalog.get(notes.skill);
    const refusal = skill && this.#server.skillCatalog.unacceptable(skill, message, record.task.status.message);
    if (refusal) throw new ProtocolError("CONTENT_TYPE_NOT_SUPPORTED", refusal);
    const now = Date.now();
    const lease: Lease = {
      since: record.version + 1,
      mark: Math.random(),
      acceptedAt: now,
      until: now + this.#server.limits.leaseMs,
      writes: 0,
      attempt: 1,
      kept: record.task.artifacts?.length ?? 0,
      caller: withoutToken(scope.caller),
      extensions: scope.extensions,
    };
    if (scope.trace) lease.trace = scope.trace;
    const updates: TaskUpdate[] = [statusUpdate(record.task, "working")];
    if (metadata || acceptedOutputModes) {
      const json = JSON.stringify({ metadata, acceptedOutputModes });
      const isSmall = json.length <= MAX_LEASE_DETAILS;
      lease.request = isSmall ? { metadata, acceptedOutputModes } : DETAILS_STEP;
      if (!isSmall) updates.push(stepUpdate(record.task, DETAILS_STEP, json));
    }
    const hooks = pushConfig ? this.#webhooks.with(notes.hooks, pushConfig, record.task.id, scope.traits) : notes.hooks;
    return changeOf(withMessage(record, message), updates, {
      lease,
      hooks,
      trace: notes.trace ?? scope.trace?.traceparent,
    });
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
export function isRecognisable({ messageId }: Message, { caller }: Scope): boolean {
  return !!caller || isUnguessable(messageId);
}

/** Whether a history has this very message: the same id, and the same content. */
export function hasMessage(history: readonly Message[], message: Message): boolean {
  return history.some((other) => other.messageId === message.messageId && contentOf(other) === contentOf(message));
}

function contentOf({ parts, metadata }: Message): string {
  return JSON.stringify([parts, metadata]);
}

/** What makes a message the same as an earlier one. Other releases compare its digest, so neither may ever change. */
function identityOf(owner: string, message: Message): string {
  return JSON.stringify([owner, message.messageId, message.contextId]) + contentOf(message);
}

async function digestOf(identity: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(identity)));
  return btoa(String.fromCharCode(...digest));
}
