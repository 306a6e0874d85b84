// One call of an agent's tool: from its arguments, through a turn of the client, to its result.
import { CallcardError } from "../../lib/errors.ts";
import { type JsonObject, listOf } from "../../lib/json.ts";
import { withTimeout } from "../../lib/deadline.ts";
import type { AgentSkill } from "../../protocol/card.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import { writeRepeat } from "../../protocol/extensions/repeats.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { isTerminal, isWaiting, type Task } from "../../protocol/task.ts";
import { showFile } from "../../tool/show_file.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { afterSaving, type Save, saverOf } from "../../tool/saving.ts";
import type { ToolResult } from "../../tool/tool.ts";
import { textOfPieces } from "../answer/answer.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { type CallContext, nextStep, startCall } from "../calls/call_context.ts";
import { AgentMemory } from "../calls/conversation.ts";
import { codeOf, mayRefuseContext, namesLostContext, RemoteError } from "../errors.ts";
import { FollowedTurn } from "../calls/turn.ts";
import {
  failedOnData,
  type GivenArguments,
  readArguments,
  readFiles,
  withDataAsText,
  withoutText,
} from "./arguments.ts";
import { requestCancel } from "./cancel.ts";
import type { SkillTyping } from "./offered_skills.ts";
import { answered, type CallOutcome, cutShort, failed, KEEPS_RUNNING, resultOf } from "./outcome.ts";
import { keepQuestion, planReply } from "./questions.ts";
import { ToolEventEmitter } from "./tool_events.ts";

/** After an abort: how long the call waits for a message in flight to name its task. */
const NAMING_MS = 1000;
/** How long the request goes on without the call, so that the task can still be canceled. The agent may be starting. */
const LATE_NAMING_MS = 300_000;
const CANCEL_MS = 2000;
const LEFT = "The call was aborted. The agent may have the request, and its task will be canceled once it is named";
const NO_REPEAT = "the agent may have the request and is not known to recognise it, so it was not sent again";
const NOTHING_TO_SAVE = '"onConversation" needs a "conversation"; start with {}';
const CONTEXT_LOST = "(The agent has lost this conversation, and knows none of its earlier messages)";
const TEXT_DROPPED = '(The skill refused text, so it got only "data" and "files", and has not seen "task")';

type Content = Omit<Message, "messageId" | "role">;

/** The tool that is called. One that stands for the whole agent has no `skill`. */
export interface CalledTool {
  name: string;
  skill?: AgentSkill;
  typing?: SkillTyping;
}

export class AgentToolCall {
  readonly #client: AgentClient;
  readonly #name: string;
  readonly #skill?: AgentSkill;
  readonly #typing?: SkillTyping;
  readonly #ctx: HostedContext;
  readonly #context: CallContext;
  readonly #memory: AgentMemory;
  readonly #save?: Save;
  /** `ctx.defaultTimeout`, where it applies. It ends the call only once there is a task to come back to. */
  readonly #defaultMs?: number;
  #emitter?: ToolEventEmitter;
  /** The remote task and context, as far as they are known. */
  readonly #ids: { taskId?: string; contextId?: string } = {};
  /** The conversation's context, if the one that the agent names is to take its place. */
  #replacedContextId?: string;
  /** Whether the call has returned, although its message is still in flight. */
  #hasLeft = false;
  /** What the agent did not get, which the answer's reader must know. */
  #notes = "";
  /** What makes the call an error although its turn has something to show, such as why an answer was not sent. */
  #fault?: Error;
  /** Replaced if the message has to be sent again in another form. */
  #turn: FollowedTurn;

  constructor(client: AgentClient, { name, skill, typing }: CalledTool, ctx: HostedContext) {
    this.#client = client;
    this.#name = name;
    this.#skill = skill;
    this.#typing = typing;
    this.#ctx = ctx;
    const chosenMs = ctx.timeout ?? client.config.agent.timeout;
    if (chosenMs === undefined) this.#defaultMs = ctx.defaultTimeout === 0 ? Infinity : ctx.defaultTimeout;
    this.#context = startCall(client.config, ctx, chosenMs ?? Math.max(this.#defaultMs ?? 0, client.timeout));
    this.#memory = new AgentMemory(client, ctx);
    this.#save = saverOf(ctx);
    this.#emitter = ctx.onEvent && new ToolEventEmitter(ctx.onEvent, this.#context.config.inAnswers);
    this.#turn = this.#newTurn(this.#context);
  }

  /** Never rejects. */
  async run(args: JsonObject): Promise<ToolResult> {
    const { signal, taskIdSuffix = "" } = this.#ctx;
    const work = this.#call(args).catch((error) => this.#fail(error));
    // A task that is named after the call has returned is canceled then, which changes the conversation.
    if (this.#save) work.then(() => this.#hasLeft ? this.#save?.() : undefined);
    const outcome = await (signal ? this.#unlessLeft(signal, work) : work);
    const { task, polls } = this.#turn;
    outcome.text = this.#notes + outcome.text;
    const facts = { agent: this.#client.card.name, ...this.#ids, polls, ms: Date.now() - this.#context.startedAt };
    outcome.metadata = Object.assign(facts, task && { state: task.status.state }, outcome.metadata);
    return await afterSaving(this.#save, resultOf(outcome, this.#ids.taskId + taskIdSuffix, this.#showFile));
  }

  /** The outcome, unless the call is aborted and its task gets no name in time. The work then goes on alone. */
  async #unlessLeft(signal: AbortSignal, work: Promise<CallOutcome>): Promise<CallOutcome> {
    const outcome = await withTimeout({ signal }, () => work)
      .catch(() => withTimeout({ ms: NAMING_MS }, () => work))
      .catch(() => undefined);
    if (outcome || this.#ids.taskId) return await work;
    if (this.#detaches) {
      this.#turn.context.deadline.abort();
      return await work;
    }
    this.#hasLeft = true;
    this.#ctx.keepAlive?.(work);
    this.#emitter?.finish();
    this.#emitter = undefined;
    return failed("ABORTED", LEFT);
  }

  /** Whether an abort is to leave the task running. */
  get #detaches(): boolean {
    return this.#ctx.onAbort === "detach" || this.#ctx.signal?.reason?.detach === true;
  }

  /** Does what the arguments ask for, until the task is finished or waiting. */
  async #call(given: JsonObject): Promise<CallOutcome> {
    const { deadline } = this.#context;
    if (this.#ctx.onConversation && !this.#save) throw new RemoteError("INVALID_OPTION", NOTHING_TO_SAVE);
    const args: GivenArguments = { ...given, files: [] };
    if (given?.files && !given.waitFor) {
      args.files = await nextStep(this.#context).deadline.run(() => readFiles(given.files, this.#ctx));
      this.#turn = this.#newTurn(nextStep(this.#context));
    }
    const schema = this.#typing?.input?.schema;
    const { parts, replyTo, waitFor } = readArguments(args, schema, schema && !listOf(schema.required).length);
    // A call that is aborted before it starts sends nothing, but an aborted wait cancels its task whenever that was.
    if (!waitFor) deadline.check();
    const taskId = replyTo ?? waitFor;
    if (taskId) {
      this.#memory.requireTask(taskId);
      this.#ids.taskId = taskId;
    }
    await (waitFor ? this.#wait(waitFor) : replyTo ? this.#reply(replyTo, args) : this.#startTask(parts));
    // Nobody would see the question of a task that was named too late.
    if (this.#hasLeft) deadline.check();
    return await this.#readAnswer();
  }

  #wait(taskId: string): Promise<void> {
    return this.#turn.run(() => {
      this.#applyDefaultTimeout();
      return this.#turn.waitFor(taskId, this.#ctx.endsAtSignIn);
    });
  }

  #applyDefaultTimeout(): void {
    const { deadline, startedAt } = this.#turn.context;
    if (this.#defaultMs) deadline.shorten(Math.max(0, startedAt + this.#defaultMs - Date.now()));
  }

  #startTask(given: Part[]): Promise<void> {
    const mediaType = this.#typing?.input?.mediaType;
    const parts = given.map((part) => mediaType && part.data !== undefined ? { ...part, mediaType } : part);
    this.#replacedContextId = this.#memory.contextId;
    const { contextId = this.#replacedContextId, answeredBy } = this.#ctx;
    // Some agents take any message in a context as the answer to its open question. So while a question for a person is
    // open there, anyone else's message starts a new context.
    const isClosed = contextId && answeredBy !== "person" && this.#memory.awaitsPerson(contextId);
    const sending = this.#send({ parts, contextId: isClosed ? undefined : contextId });
    const isRemembered = contextId && !isClosed && !this.#ctx.contextId;
    return isRemembered ? sending.catch((error) => this.#leaveContext(contextId, parts, error)) : sending;
  }

  /** Moves the conversation out of a context that the agent has lost, and sends the message again if it did not run. */
  async #leaveContext(contextId: string, parts: Part[], error: unknown): Promise<void> {
    const isAccepted = (): boolean => !!this.#turn.task || this.#turn.tracker.record.said.length > 0;
    if (isAccepted()) throw error;
    try {
      if (!mayRefuseContext(error)) throw error;
      this.#turn = this.#newTurn(nextStep(this.#context));
      await this.#send({ parts });
    } finally {
      if (isAccepted() || namesLostContext(error)) {
        this.#memory.forgetContext(contextId);
        this.#notes += `${CONTEXT_LOST}\n`;
      }
    }
  }

  /** Answers a question. If the answer may not be sent, or the agent has it already, only follows the task. */
  async #reply(taskId: string, args: GivenArguments): Promise<void> {
    const context = this.#context;
    // The question that is being answered is settled before the task is read, since by then it may ask the next.
    const saved = this.#memory.question(taskId);
    const knownContextId = this.#memory.contextId;
    const asked = { taskId, args, ctx: this.#ctx, saved };
    const { task, reply, refusal } = await context.deadline.run(() => planReply(this.#client, context, asked));
    this.#turn = this.#newTurn(nextStep(context));
    this.#fault = refusal;
    if (reply) {
      // The conversation returns to a context that it left while this question was open.
      if (saved?.isForPerson) this.#replacedContextId = knownContextId;
      await this.#send({ ...reply, taskId, contextId: task?.contextId ?? saved?.contextId ?? knownContextId }, task);
      // toolnexus runs the answer as a new task.
      if (this.#ids.taskId !== taskId) this.#memory.close(taskId);
    } else if (!task || (refusal && !isWaiting(task.status.state))) throw refusal;
    else await this.#turn.run(() => this.#turn.continueFrom(task));
  }

  /** Sends a message and follows it. If the agent refuses its kinds of content, sends it in the kinds that it declares. */
  async #send(content: Content, asking?: Task): Promise<void> {
    const { messageId } = this.#ctx;
    const asText = !content.taskId && withDataAsText(this.#client.card, this.#skill, content.parts);
    const parts = asText || withoutText(this.#skill, content.parts);
    const { record } = this.#turn.tracker;
    try {
      await this.#sendOnce(content, messageId, asking);
      if (!asText || !failedOnData(record)) return;
    } catch (error) {
      if (codeOf(error) !== "CONTENT_TYPE_NOT_SUPPORTED" || record.task || record.said.length || !parts) throw error;
    }
    if (!content.taskId) delete this.#ids.taskId;
    if (!asText) this.#notes += `${TEXT_DROPPED}\n`;
    this.#replacedContextId = this.#ids.contextId ?? this.#replacedContextId;
    this.#turn = this.#newTurn(nextStep(this.#context));
    const contextId = this.#ids.contextId ?? content.contextId;
    // Another form needs another id, and a call that is repeated must come to the same one.
    await this.#sendOnce({ ...content, parts: parts as Part[], contextId }, messageId && `${messageId}-2`, asking);
  }

  #sendOnce(content: Content, messageId?: string, asking?: Task): Promise<void> {
    const { firstSentAt } = this.#ctx;
    const { extensions } = this.#client.card.capabilities;
    const repeat = firstSentAt === undefined ? undefined : writeRepeat(extensions, firstSentAt);
    if (firstSentAt !== undefined && !repeat) throw new RemoteError("MAY_HAVE_RUN", NO_REPEAT);
    const metadata = this.#skill ? { ...content.metadata, skillId: this.#skill.id } : content.metadata;
    const message: Message = { messageId: messageId || crypto.randomUUID(), role: "user", ...content, metadata };
    // A task that is answered would otherwise come back with all that it has ever been sent. With "wait", nothing
    // else can bring an answer that is kept in the history.
    const historyLength = content.taskId && this.#client.config.agent.follow !== "wait" ? 1 : undefined;
    const params = { message, historyLength, acceptedOutputModes: this.#typing?.acceptedOutputModes, metadata: repeat };
    return this.#turn.run(() => this.#turn.send(params, asking, content.taskId ? 0 : LATE_NAMING_MS));
  }

  #newTurn(context: CallContext): FollowedTurn {
    const onEvent = (event: TaskEvent): void => {
      const { record } = this.#turn.tracker;
      if (event.type === "task") {
        this.#saveIds(event.task.contextId, event.task.id);
        this.#applyDefaultTimeout();
      } else if (event.type === "message" && !record.task) this.#saveIds(event.message.contextId);
      this.#emitter?.report(event, record);
    };
    return new FollowedTurn(this.#client, context, { historyLength: 0, onEvent });
  }

  /** Saves the ids as soon as the agent gives them, so that they outlast a timeout or an abort. */
  #saveIds(contextId?: string, taskId?: string): void {
    if (contextId) this.#ids.contextId = contextId;
    if (taskId !== undefined) this.#ids.taskId = taskId;
    const { task } = this.#turn;
    const tool = task && !isTerminal(task.status.state) ? this.#name : undefined;
    this.#fault = this.#memory.saveIds({ ...this.#ids, tool }, this.#replacedContextId) ?? this.#fault;
    this.#save?.();
  }

  readonly #showFile = (file: Part): string => {
    const { inAnswers } = this.#context.config;
    const source = { agent: this.#client.conversationKey, taskId: this.#turn.task?.id };
    return showFile(file, this.#ctx.shelf, { ...source, redact: inAnswers.redact.bind(inAnswers) });
  };

  async #readAnswer(): Promise<CallOutcome> {
    const { config } = this.#context;
    const answer = await this.#turn.answer();
    const { task } = this.#turn;
    const { question, reason, pieces } = answer;
    if (task && question) keepQuestion(this.#memory, config, task, question);
    else if (task) this.#memory.close(task.id);
    this.#emitter?.finish(question || reason ? undefined : textOfPieces(pieces));
    const outcome = answered(config, task, answer, this.#showFile, this.#typing?.output);
    if (!this.#fault) return outcome;
    const { code, message } = config.explain(this.#fault);
    return { ...outcome, text: `${message}\n${outcome.text}`, isError: true, metadata: { ...outcome.metadata, code } };
  }

  async #fail(error: unknown): Promise<CallOutcome> {
    this.#emitter?.finish();
    const { taskId } = this.#ids;
    const turn = this.#turn;
    const outcome = taskId && codeOf(error) === "ABORTED"
      ? await this.#endAborted(taskId)
      : cutShort(turn, error, taskId, this.#defaultMs);
    const isUnsent = !turn.hasSent || (error instanceof CallcardError && error.sent === false);
    if (this.#ctx.messageId && !turn.task && isUnsent) outcome.metadata.unsent = true;
    return outcome;
  }

  /** Cancels the task of a call that was aborted, unless it is to be left running, and says what became of it. */
  async #endAborted(id: string): Promise<CallOutcome> {
    if (this.#detaches) return failed("ABORTED", `The wait for A2A task ${id} was aborted`, KEEPS_RUNNING);
    const canceling = nextStep({ ...this.#context, signal: undefined, startedAt: Date.now(), timeout: CANCEL_MS });
    try {
      const { text, state } = await canceling.deadline.run(() => requestCancel(this.#client, canceling, id, 1));
      return { text, isError: true, metadata: { state, code: "ABORTED" } };
    } catch (error) {
      const text = `A2A task ${id} was aborted here, but may still be running: canceling it gave ${codeOf(error)}`;
      return failed("ABORTED", text);
    }
  }
}
