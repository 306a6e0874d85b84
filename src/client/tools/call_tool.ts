// One call of an agent's tool: from its arguments, through a turn of the client, to its result.
import { CallcardError } from "../../lib/errors.ts";
import { type JsonObject, listOf } from "../../lib/json.ts";
import { withTimeout } from "../../lib/with_timeout.ts";
import type { AgentSkill } from "../../protocol/card.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import { writeRepeat } from "../../protocol/extensions/repeats.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { isWaiting } from "../../protocol/task.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import type { ToolContext, ToolMetadata, ToolResult } from "../../tool/tool.ts";
import { textOfPieces } from "../answer/answer.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { afterAbort, type CallContext, nextStep, startCall } from "../calls/call_context.ts";
import {
  type ConversationState,
  readConversation,
  requireKnownTask,
  updateConversation,
} from "../calls/conversation.ts";
import { awaitsPerson, recordQuestion, shownQuestion } from "../calls/open_questions.ts";
import { FollowedTurn, type SendTurnOptions } from "../calls/turn.ts";
import { codeOf, RemoteError } from "../errors.ts";
import { wasUnsent } from "../transport/retry.ts";
import { withTaskAlias } from "./advice.ts";
import { readArguments } from "./arguments.ts";
import { requestCancel } from "./cancel.ts";
import { failedOnData, withDataAsText, withoutText } from "./input_modes.ts";
import {
  answerResult,
  canceledResult,
  detachedResult,
  failureResult,
  notCanceledResult,
  refusedReplyResult,
  type TurnResult,
} from "./outcome.ts";
import { planReply, toSaved } from "./questions.ts";
import { ToolEventEmitter } from "./tool_events.ts";
import type { SkillTyping } from "./typed_skills.ts";

/** After an abort: how long the call waits for a message in flight to name its task. */
const NAMING_MS = 1000;
/** How long the request goes on without the call, so that the task can still be canceled. The agent may be starting. */
const LATE_NAMING_MS = 300_000;
const CANCEL_MS = 2000;

/** What a tool calls. Empty for a tool that stands for the whole agent. */
interface CalledSkill {
  skill?: AgentSkill;
  typing?: SkillTyping;
}

/** Whether an error shows that the agent did not take the message. */
function wasRefused(error: unknown): boolean {
  if (!(error instanceof CallcardError)) return false;
  const { code, status = 0 } = error;
  if (error instanceof ProtocolError) return code !== "INTERNAL_ERROR";
  return wasUnsent(error) || code === "CALLER_TOKEN_MISSING" || (status >= 400 && status < 500 && status !== 408);
}

export class AgentToolCall {
  readonly #client: AgentClient;
  readonly #skill?: AgentSkill;
  readonly #typing?: SkillTyping;
  readonly #ctx: ToolContext;
  readonly #context: CallContext;
  /** `ctx.defaultTimeout`, where it applies. It ends the call only once there is a task to come back to. */
  readonly #defaultMs?: number;
  #emitter?: ToolEventEmitter;
  /** The remote task and context, as far as they are known. */
  readonly #ids: Pick<ToolMetadata, "taskId" | "contextId"> = {};
  /** The conversation's context, if the one that the agent names is to take its place. */
  #replacedContextId?: string;
  #messagesSent = 0;
  /** Whether the call has returned, although its message is still in flight. */
  #hasLeft = false;
  /** Why an answer was not sent. The turn then only shows the open question. */
  #refusal?: RemoteError;
  /** Replaced if the message has to be sent again in another form. */
  #turn: FollowedTurn;

  constructor(client: AgentClient, { skill, typing }: CalledSkill, ctx: ToolContext) {
    this.#client = client;
    this.#skill = skill;
    this.#typing = typing;
    this.#ctx = ctx;
    const chosenMs = ctx.timeout ?? client.config.agent.timeout;
    if (chosenMs === undefined) this.#defaultMs = ctx.defaultTimeout === 0 ? Infinity : ctx.defaultTimeout;
    this.#context = startCall(client.config, ctx, chosenMs ?? Math.max(this.#defaultMs ?? 0, client.timeout));
    this.#emitter = ctx.onEvent && new ToolEventEmitter(ctx.onEvent, this.#context.config.inAnswers);
    this.#turn = this.#newTurn(this.#context);
  }

  /** Never rejects. */
  async run(args: JsonObject): Promise<ToolResult> {
    const result = await this.#unlessLeft(this.#resultOf(args));
    const { task, polls } = this.#turn;
    const metadata = {
      agent: this.#client.card.name,
      ...this.#ids,
      ...(task && { state: task.status.state }),
      polls,
      ms: Date.now() - this.#context.startedAt,
      ...result.metadata,
    };
    const { taskIdSuffix } = this.#ctx as HostedContext;
    if (!taskIdSuffix) return { ...result, metadata };
    const aliased = withTaskAlias({ ...result, metadata }, metadata.taskId + taskIdSuffix);
    return { ...aliased, metadata: { ...aliased.metadata, taskId: metadata.taskId } };
  }

  /** The result, unless the call is aborted and its task gets no name in time. The work then goes on alone. */
  async #unlessLeft(work: Promise<TurnResult>): Promise<TurnResult> {
    const { signal } = this.#ctx;
    if (!signal) return await work;
    const result = await withTimeout({ signal }, () => work)
      .catch(() => withTimeout({ ms: NAMING_MS }, () => work))
      .catch(() => undefined);
    if (result) return result;
    if (this.#ids.taskId) return await work;
    if (this.#detaches) {
      this.#turn.context.deadline.abort();
      return await work;
    }
    this.#hasLeft = true;
    this.#emitter?.finish();
    this.#emitter = undefined;
    const output =
      "The call was aborted. The agent may have the request, and its task will be canceled once it is named";
    return { output, isError: true, metadata: { code: "ABORTED" } };
  }

  /** Whether an abort is to leave the task running. */
  get #detaches(): boolean {
    const { onAbort, signal } = this.#ctx;
    return onAbort === "detach" || Object(signal?.reason).detach === true;
  }

  async #resultOf(args: JsonObject): Promise<TurnResult> {
    try {
      await this.#runTurn(args);
      // Nobody would see the question of a task that was named too late.
      if (this.#hasLeft) this.#context.deadline.check();
      return await this.#readAnswer();
    } catch (error) {
      this.#emitter?.finish();
      const { taskId } = this.#ids;
      const result = taskId && codeOf(error) === "ABORTED"
        ? await this.#endAborted(taskId)
        : failureResult(this.#context.config, this.#turn, error, taskId, this.#defaultMs);
      const isUnsent = !this.#turn.task && (!this.#turn.hasSent || wasRefused(error));
      if (this.#ctx.messageId && isUnsent) result.metadata.unsent = true;
      return result;
    }
  }

  /** Does what the arguments ask for, until the task is finished or waiting. */
  #runTurn(args: JsonObject): Promise<void> {
    const { conversation, deadline } = this.#context;
    const schema = this.#typing?.input?.schema;
    const keepsEmptyData = !!schema && !listOf(schema.required).length;
    const { parts, replyTo, waitFor } = readArguments(args, { schema, keepsEmptyData });
    // A call that is aborted before it starts sends nothing, but an aborted wait cancels its task whenever that was.
    if (!waitFor) deadline.check();
    const known = conversation && readConversation(conversation, this.#client.conversationKey);
    const taskId = replyTo ?? waitFor;
    if (!taskId) return this.#startTask(parts, known);

    if (known) requireKnownTask(known, taskId);
    this.#ids.taskId = taskId;
    return this.#turn.run(() => waitFor ? this.#wait(taskId) : this.#reply(taskId, args, known));
  }

  #wait(taskId: string): Promise<void> {
    this.#applyDefaultTimeout();
    return this.#turn.waitFor(taskId, (this.#ctx as HostedContext).endsAtSignIn);
  }

  #applyDefaultTimeout(): void {
    const { deadline, startedAt } = this.#turn.context;
    if (this.#defaultMs) deadline.shorten(Math.max(0, startedAt + this.#defaultMs - Date.now()));
  }

  /**
   * The context for a new task. Some agents take any message in a context as the answer to its open question. So while
   * a question for a person is open there, anyone else's message starts a new context.
   */
  #contextToJoin(known?: ConversationState): string | undefined {
    const { contextId = known?.contextId, answeredBy } = this.#ctx;
    const isClosed = contextId && answeredBy !== "person" && awaitsPerson(this.#client, this.#context, contextId);
    return isClosed ? undefined : contextId;
  }

  /** Starts a task. If an agent that declares only text refuses the data, starts another with the data as text. */
  async #startTask(given: Part[], known?: ConversationState): Promise<void> {
    const mediaType = this.#typing?.input?.mediaType;
    const parts = given.map((part) => mediaType && part.data !== undefined ? { ...part, mediaType } : part);
    const contextId = this.#contextToJoin(known);
    const asText = withDataAsText(this.#client.card, this.#skill, parts);
    this.#replacedContextId = known?.contextId;
    try {
      await this.#sendNew(parts, contextId);
      if (!asText || !failedOnData(this.#turn.tracker.record)) return;
    } catch (error) {
      if (!asText || !this.#isContentRefused(error)) throw error;
    }
    delete this.#ids.taskId;
    this.#replacedContextId = this.#ids.contextId ?? known?.contextId;
    this.#turn = this.#newTurn(nextStep(this.#context));
    await this.#sendNew(asText, this.#ids.contextId ?? contextId);
  }

  #sendNew(parts: Part[], contextId: string | undefined): Promise<void> {
    return this.#turn.run(() => this.#send({ parts, contextId }, { graceMs: LATE_NAMING_MS }));
  }

  /** Answers a question, unless the answer may not be sent or the agent has it already. */
  async #reply(taskId: string, args: JsonObject, known?: ConversationState): Promise<void> {
    // The question that is being answered is settled before the task is read, since by then it may ask the next.
    const saved = shownQuestion(this.#client, this.#context, taskId);
    const plan = await planReply(this.#client, this.#context, { taskId, args, ctx: this.#ctx, saved });
    const { task, reply, refusal } = plan;
    if (!reply) {
      if (!task || (refusal && !isWaiting(task.status.state))) throw refusal;
      this.#refusal = refusal;
      return await this.#turn.continueFrom(task);
    }
    // The conversation returns to a context that it left while this question was open.
    if (saved?.isForPerson) this.#replacedContextId = known?.contextId;
    const contextId = task?.contextId ?? saved?.contextId ?? known?.contextId;
    await this.#send({ ...reply, taskId, contextId }, { answered: task });
    // toolnexus runs the answer as a new task.
    if (this.#ids.taskId !== taskId) recordQuestion(this.#client, this.#context, taskId);
  }

  /** Sends a message and follows it. If a skill that declares no text refuses it, sends it again without its text. */
  async #send(content: Omit<Message, "messageId" | "role">, options: SendTurnOptions): Promise<void> {
    const metadata = this.#skill ? { ...content.metadata, skillId: this.#skill.id } : content.metadata;
    // A task that is answered would otherwise come back with all that it has ever been sent.
    const historyLength = content.taskId ? 1 : undefined;
    const acceptedOutputModes = this.#typing?.acceptedOutputModes;
    const repeat = this.#markRepeat();
    const send = (parts: Part[]): Promise<void> => {
      const message: Message = { messageId: this.#nextMessageId(), role: "user", ...content, parts, metadata };
      return this.#turn.send({ message, historyLength, acceptedOutputModes, metadata: repeat }, options);
    };
    try {
      await send(content.parts);
    } catch (error) {
      const rest = this.#isContentRefused(error) && withoutText(this.#skill, content.parts);
      if (!rest) throw error;
      await send(rest);
    }
  }

  /** The request's metadata for a message that may have been sent before. Throws unless the agent would recognise it. */
  #markRepeat(): JsonObject | undefined {
    const { firstSentAt } = this.#ctx;
    if (firstSentAt === undefined) return undefined;
    const repeat = writeRepeat(this.#client.card.capabilities.extensions, firstSentAt);
    if (repeat) return repeat;
    const reason = "the agent may have the request and is not known to recognise it, so it was not sent again";
    throw new RemoteError("MAY_HAVE_RUN", reason);
  }

  /** A message in another form needs another id, and a call that is repeated must come to the same ones. */
  #nextMessageId(): string {
    const { messageId } = this.#ctx;
    this.#messagesSent++;
    if (!messageId) return crypto.randomUUID();
    return this.#messagesSent === 1 ? messageId : `${messageId}-${this.#messagesSent}`;
  }

  /** Whether the agent refused a message for its kind of content, and so started nothing. */
  #isContentRefused(error: unknown): boolean {
    return codeOf(error) === "CONTENT_TYPE_NOT_SUPPORTED" && !this.#turn.task && !this.#turn.tracker.record.said.length;
  }

  #newTurn(context: CallContext): FollowedTurn {
    return new FollowedTurn(this.#client, context, {
      historyLength: 0,
      onEvent: (event) => this.#onEvent(event),
      onTaskMessage: (message) => this.#emitter?.report({ type: "message", message }, this.#turn.tracker.record),
    });
  }

  #onEvent(event: TaskEvent): void {
    if (event.type === "task") {
      this.#saveIds(event.task.contextId, event.task.id);
      this.#applyDefaultTimeout();
    } else if (event.type === "message") this.#saveIds(event.message.contextId);
    this.#emitter?.report(event, this.#turn.tracker.record);
  }

  /** Saves the ids as soon as the agent gives them, so that they outlast a timeout or an abort. */
  #saveIds(contextId?: string, taskId?: string): void {
    if (contextId) this.#ids.contextId = contextId;
    if (taskId !== undefined) this.#ids.taskId = taskId;
    const { conversation } = this.#context;
    if (!conversation) return;
    const given = { contextId, taskId: this.#ids.taskId };
    updateConversation(conversation, this.#client.conversationKey, given, this.#replacedContextId);
  }

  async #readAnswer(): Promise<TurnResult> {
    const { config } = this.#context;
    const answer = await this.#turn.answer();
    if (answer.question && config.agent.answers === "person") answer.question.isForPerson = true;
    const { task } = this.#turn;
    const saved = task && answer.question && toSaved(this.#context, task, answer.question);
    if (task) recordQuestion(this.#client, this.#context, task.id, saved);
    const result = answerResult(config, task, answer, this.#typing?.output);
    const isCompleted = !answer.question && !answer.reason;
    this.#emitter?.finish(isCompleted ? textOfPieces(answer.pieces) : undefined);
    return this.#refusal ? refusedReplyResult(config, this.#refusal, result) : result;
  }

  /** Cancels the task of a call that was aborted, unless it is to be left running, and says what became of it. */
  async #endAborted(id: string): Promise<TurnResult> {
    if (this.#detaches) return detachedResult(id);
    const context = afterAbort(this.#context, CANCEL_MS);
    try {
      return canceledResult(await context.deadline.run(() => requestCancel(this.#client, context, id, 1)));
    } catch (error) {
      return notCanceledResult(id, error);
    }
  }
}
