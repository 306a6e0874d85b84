// Work on one reply: its tool calls and its model. It goes on without a page, and any number of pages may follow it.
import { CallcardError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { advance, type AiSdkProgress } from "../tool/ai_sdk.ts";
import { Detach } from "../tool/detach.ts";
import { failure } from "../tool/failure.ts";
import { withReader } from "../tool/files/for_model.ts";
import { keeperOf } from "../tool/files/keeper.ts";
import { answerPause, calledName, type PausedResult, pauseOf } from "../tool/pause.ts";
import type { Tool, ToolContext, ToolEvent } from "../tool/tool.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { type AiPackage, type ChatTool, type ChatToolOutput, type Chunk, messageOfChunks } from "./ai_package.ts";
import type { PageMessage, PagePart, RunModel } from "./ai_package.ts";
import { ChunkFeed } from "./chunk_feed.ts";
import { pageOutput } from "./page_output.ts";
import type { ChatExchange, OpenCall, SavedChat } from "./saved_chat.ts";

export interface ChatSetup<ModelMessage> {
  toolkit: Toolkit;
  ai: AiPackage<ModelMessage>;
  respond: RunModel<ModelMessage>;
  onError(error: unknown): void;
}

/** A page's answer to a request for approval that the server has open. */
export type Approval = { id: string; approved: boolean; reason?: string };

const MAX_STEPS = 20;
/** Tells an agent's question from the SDK's own request to run a tool. */
const QUESTION = "callcard-";
const INTERRUPTED = "The call was interrupted. It may have run, so ask the user before repeating it";

/** A model sees an agent's question as the call's result so far, and never as an approval that the SDK should act on. */
function partForModel(part: PagePart): PagePart {
  if (!part.approval?.id.startsWith(QUESTION)) return part;
  return { ...part, state: "output-available", preliminary: false, approval: undefined };
}

export class ReplyRun<ModelMessage> {
  readonly chat: SavedChat;
  readonly feed: ChunkFeed;
  readonly #setup: ChatSetup<ModelMessage>;
  readonly #exchange: ChatExchange;
  readonly #abort = new AbortController();
  /** The calls that the model has made in this run, by id. */
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(setup: ChatSetup<ModelMessage>, chat: SavedChat, exchange: ChatExchange) {
    this.chat = chat;
    this.feed = new ChunkFeed(exchange);
    this.#setup = setup;
    this.#exchange = exchange;
  }

  /** Stops the model, and cancels the remote tasks that are being waited for. */
  stop(): void {
    this.feed.add({ type: "message-metadata", messageMetadata: { isStopped: true } });
    this.#abort.abort();
  }

  /** Ends the calls that an earlier process left. Their tasks go on, and the model is told how to wait for them. */
  async abandon(): Promise<void> {
    this.#abort.abort(new Detach());
    await this.#continueCalls([]);
  }

  /** Never rejects. */
  async run(approvals: Approval[]): Promise<void> {
    try {
      await this.#save();
      await this.#continueCalls(approvals);
      await this.#askModel();
    } catch (error) {
      this.#fail(error);
    }
    await Promise.allSettled(this.#running.values());
    // After a failure, whatever was left open is for the next request to find.
    this.chat.state.isRunning = this.#exchange.calls.some(({ asked }) => !asked);
    await this.#save().catch(() => {});
  }

  #fail(error: unknown): void {
    if (this.feed.isEnded) return;
    const isElsewhere = error instanceof CallcardError && error.code === "CHAT_CHANGED";
    if (!isElsewhere) this.#setup.onError(error);
    this.#abort.abort(new Detach());
    this.feed.end(isElsewhere ? error.message : "The server could not go on with this reply");
  }

  async #save(): Promise<void> {
    await this.chat.save().catch((error) => {
      this.#fail(error);
      throw error;
    });
  }

  /** Sends the answers, and waits again for the tasks that an earlier process was following. */
  async #continueCalls(approvals: Approval[]): Promise<void> {
    const { toolkit } = this.#setup;
    for (const { id, ...answer } of approvals) {
      this.feed.add({ type: "tool-approval-response", approvalId: id, ...answer });
    }
    await Promise.all(this.#exchange.calls.map((call) => {
      const { asked, taskId, tool } = call;
      const approval = approvals.find(({ id }) => id === asked?.approvalId);
      if (asked && !approval) return;
      return this.#follow(call, async (ctx) => {
        if (asked && approval) {
          return await answerPause(toolkit, asked.question, { ...approval, value: approval.reason }, ctx);
        }
        const result = taskId ? toolkit.execute(tool, { waitFor: taskId }, ctx) : failure("MAY_HAVE_RUN", INTERRUPTED);
        return pauseOf(tool, await result);
      });
    }));
  }

  /** Runs a call until it ends or asks a person. It is saved first, so that only one process can go on with it. */
  async #follow(call: OpenCall, run: (ctx: ToolContext) => Promise<PausedResult>): Promise<ChatToolOutput> {
    const { toolCallId } = call;
    const show = (output: ChatToolOutput, preliminary: boolean): void =>
      this.feed.add({ type: "tool-output-available", toolCallId, output, preliminary });
    let progress: AiSdkProgress = { running: true, text: "" };
    let isOver = false;
    const onEvent = (event: ToolEvent): void => {
      if (isOver) return;
      progress = advance(progress, event);
      show({ text: progress.text, status: progress.status }, true);
      if (!progress.taskId || progress.taskId === call.taskId) return;
      call.taskId = progress.taskId;
      this.#save().catch(() => {});
    };
    call.asked = undefined;
    show({ text: "" }, true);
    await this.#save();

    const batch = crypto.randomUUID();
    const ctx = { ...this.chat.context(batch), signal: this.#abort.signal, onEvent };
    const { result, question } = await run(ctx);
    isOver = true;
    const output = await pageOutput(
      result,
      keeperOf(this.#setup.toolkit),
      ctx,
      (files) => this.chat.keepFiles(batch, files),
    );
    show(output, !!question);
    if (question) {
      const approvalId = QUESTION + crypto.randomUUID();
      Object.assign(call, { taskId: question.taskId, asked: { approvalId, question } });
      const shown = { approvalId, approvalDescriptor: question, reason: question.text };
      this.feed.add({ type: "tool-approval-request", toolCallId, ...shown });
    } else this.#exchange.calls = this.#exchange.calls.filter((other) => other !== call);
    await this.#save();
    return output;
  }

  #tools(): Record<string, ChatTool> {
    const { toolkit } = this.#setup;
    const call = async (tool: Tool, args: JsonObject, toolCallId: string): Promise<ChatToolOutput> => {
      await this.feed.untilCalled(toolCallId);
      const open = { toolCallId, tool: calledName(tool, args) };
      this.#exchange.calls.push(open);
      return await this.#follow(open, async (ctx) => pauseOf(open.tool, await tool.execute(args, ctx)));
    };
    const described = toolkit.toAiSdk();
    return Object.fromEntries(
      withReader(toolkit.tools(), keeperOf(toolkit)).map((tool): [string, ChatTool] => [tool.name, {
        ...described[tool.name],
        execute: (args, { toolCallId }) => {
          const output = call(tool, args, toolCallId);
          // A tool's failure is a result, so this is the chat's own, which the SDK would tell only to the model.
          this.#running.set(toolCallId, output.catch((error) => this.#fail(error)));
          return output;
        },
        toModelOutput: ({ output }) => ({ type: output.isError ? "error-text" : "text", value: output.forModel ?? "" }),
      }]),
    );
  }

  /** The history up to this reply, or nothing if it is not the model's turn. */
  async #history(): Promise<PageMessage[] | undefined> {
    const { exchanges } = this.chat.state;
    const history: PageMessage[] = [];
    let parts: PagePart[] = [];
    for (const { message, prompt, replyId, reply } of exchanges.slice(0, exchanges.indexOf(this.#exchange) + 1)) {
      ({ parts } = await messageOfChunks(this.#setup.ai, replyId, reply));
      history.push({ ...message, parts: [{ type: "text", text: prompt }] });
      history.push({ id: replyId, role: "assistant", parts: parts.map(partForModel) });
    }
    return parts.some(({ state }) => state === "approval-requested") ? undefined : history;
  }

  async #askModel(): Promise<void> {
    const { ai, respond, toolkit } = this.#setup;
    const { signal: abortSignal } = this.#abort;
    await toolkit.ready();
    const tools = this.#tools();
    const history = await this.#history();
    if (!history || abortSignal.aborted) return;
    const options = { tools, ignoreIncompleteToolCalls: true };
    const messages = await ai.convertToModelMessages(history as never, options as never);
    // An earlier process had the whole answer, and ended before it could say so.
    if (Object(messages.at(-1)).role === "assistant") return;
    const stopWhen = ({ steps }: { steps: unknown[] }): boolean =>
      !!this.#exchange.calls.length || steps.length >= MAX_STEPS;
    const onError = ({ error }: { error: unknown }): void => void this.#setup.onError(error);
    const { stream } = await respond({ messages, tools, stopWhen, abortSignal, onError }, this.chat.caller);
    try {
      for await (const chunk of ai.toUIMessageStream({ stream, tools } as never) as AsyncIterable<Chunk>) {
        const id = String(chunk.toolCallId);
        // A call of the toolkit's has reported for itself. Some models use its id again.
        if (chunk.type.startsWith("tool-output-") && this.#running.delete(id)) continue;
        this.feed.add(chunk);
        if (chunk.type === "finish-step") await this.#save();
      }
    } finally {
      this.feed.expectNoCalls();
    }
  }
}
