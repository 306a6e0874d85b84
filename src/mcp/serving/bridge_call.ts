// One `tools/call`: runs the tool, puts each of an agent's questions to the user, and gives the result in MCP's terms.
import {
  type CallToolRequestParams,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  inputRequired,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type JsonObject, textOf } from "../../lib/json.ts";
import type { Tool, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { argumentsFrom } from "./form.ts";
import { loginNotices } from "./listing.ts";
import { formsLeftOpen, type OpenForm } from "./open_form.ts";
import { conformingResult, listedOutputSchema } from "./output_schema.ts";
import { progressNotifier } from "./progress.ts";
import { type PendingQuestion, questionOf, resumedQuestion, showsForms, stillAsking, unanswered } from "./question.ts";
import type { Tickets } from "./tickets.ts";
import { truncateResult } from "./truncate_result.ts";

/** The least time that an agent gets to answer, however much of `waitMs` went on loading or on a form. */
const MIN_WAIT_MS = 5000;
/** A server that is closing waits for its cancels, so an agent that is down must not hold one for long. */
const CANCEL_MS = 2000;

/** What depends on who is calling, and over which transport. */
export interface BridgeClient {
  /** The most that the transport can carry in one result. */
  maxResultBytes?: number;
  /** The caller and the conversation that each of this client's calls gets. */
  context?: Pick<ToolContext, "caller" | "conversation">;
  /** Keeps the conversations of a client that has no `context`. */
  tickets?: Tickets;
  /** Whether a client of a 2025 revision said, on connecting, that it shows forms. */
  showsForms(server: Server): boolean;
  /** Sends a form to such a client. */
  showForm(params: ElicitRequestFormParams, ctx: ServerContext, server: Server): OpenForm | Promise<OpenForm>;
  /** Starts a call with `start`, and keeps track of it so that it can be stopped. */
  track<Result>(start: () => Promise<Result>, ctx: ServerContext, server: Server): Promise<Result>;
}

interface BridgeCallSetup {
  server: Server;
  client: BridgeClient;
  request: ServerContext;
  waitMs: number;
}

export class BridgeCall {
  readonly #setup: BridgeCallSetup;
  readonly #startedAt = Date.now();
  readonly #context: ToolContext;

  constructor(setup: BridgeCallSetup) {
    const { client, request } = setup;
    this.#setup = setup;
    this.#context = { ...client.context, signal: request.mcpReq.signal, onEvent: progressNotifier(request) };
  }

  async run(toolkit: Toolkit, params: CallToolRequestParams): Promise<CallToolResult | InputRequiredResult> {
    const { _meta } = this.#setup.request.mcpReq;
    const headers = { traceparent: textOf(_meta?.traceparent), tracestate: textOf(_meta?.tracestate) };
    const span = toolkit.telemetry?.trace(headers).start({ type: "mcp-request", tool: params.name });
    if (span) this.#context.trace = span;
    try {
      const result = await this.#converse(toolkit, params);
      span?.end({ result: { output: "", isError: result.isError === true } });
      return result;
    } catch (error) {
      span?.end({ error });
      throw error;
    }
  }

  /** Runs the tool, and again with each answer that the user gives in a form. */
  async #converse(toolkit: Toolkit, params: CallToolRequestParams): Promise<CallToolResult | InputRequiredResult> {
    const { server, client, request } = this.#setup;
    const { mcpReq } = request;
    mcpReq.signal.throwIfAborted();
    const tool = toolkit.get(params.name);
    if (!tool) {
      const notice = loginNotices(toolkit).find(({ name }) => name === params.name);
      if (notice) return this.#finish(notice, await notice.execute({}));
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${params.name}`);
    }
    // From the 2026-07-28 revision on, each request declares its capabilities, and a question ends the request: the
    // client repeats it with the user's reply.
    const declared = (mcpReq.envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const hasForms = declared ? showsForms(declared as ClientCapabilities) : client.showsForms(server);
    const args = params.arguments ?? {};
    // Behind `call_tool`, it is the inner tool that asks.
    const target = tool.target?.(args) ?? { name: tool.name, args };
    const asker = toolkit.get(target.name) ?? tool;
    const state = mcpReq.requestState<string>();
    let question = state === undefined || asker.source !== "a2a" ? undefined : resumedQuestion(state);
    let reply = mcpReq.inputResponses?.answer;
    let result: ToolResult | undefined;
    let onlyWaited = target.args.waitFor !== undefined;
    while (true) {
      if (question) {
        const answer = argumentsFrom(reply, question);
        if (!answer) return this.#finish(tool, unanswered(question, reply, result));
        result = await this.#answer(toolkit, asker, question, answer);
        onlyWaited = false;
      } else {
        result = await this.#execute(toolkit, tool.name, args);
      }

      const asked = questionOf(asker, result, hasForms);
      if (!asked) return this.#finish(tool, result);
      question = asked.question;
      if (!hasForms) return this.#finish(tool, unanswered(question, undefined, result));
      if (declared) {
        const inputRequests = { answer: inputRequired.elicit(asked.form) };
        return inputRequired({ inputRequests, requestState: JSON.stringify(question) });
      }
      const form = await this.#awaitForm(asker, question, asked.form, onlyWaited);
      if (!form) return this.#finish(tool, stillAsking(question, asked.form));
      reply = form.reply;
    }
  }

  /**
   * Shows a form, unless an earlier call left it open, and gives it once it has ended. Gives nothing if the client would
   * give up first. A question without an id is known to be the same one only if this call has `onlyWaited`.
   */
  async #awaitForm(
    asker: Tool,
    { replyTo, questionId }: PendingQuestion,
    params: ElicitRequestFormParams,
    onlyWaited: boolean,
  ): Promise<OpenForm | undefined> {
    const { server, client, request, waitMs } = this.#setup;
    const { signal } = request.mcpReq;
    const leftOpen = formsLeftOpen(this.#context.conversation);
    const key = JSON.stringify([replyTo, questionId, params]);
    const earlier = leftOpen.take(key);
    const form = earlier && (questionId || onlyWaited) ? earlier : await client.showForm(params, request, server);
    const hasEnded = await form.endsWithin(waitMs ? this.#startedAt + waitMs - Date.now() : Infinity, signal);
    if (signal.aborted) await asker.cancel?.(replyTo, { ...this.#context, signal: undefined, timeout: CANCEL_MS });
    signal.throwIfAborted();
    if (hasEnded) return form;
    leftOpen.add(key, form);
    return undefined;
  }

  /** Sends what the user put in a form. Only here does the bridge say that a person has answered. */
  #answer(
    toolkit: Toolkit,
    asker: Tool,
    { replyTo, questionId }: PendingQuestion,
    answer: JsonObject,
  ): Promise<ToolResult> {
    return this.#execute(toolkit, asker.name, { ...answer, replyTo }, { answeredBy: "person", questionId });
  }

  async #execute(toolkit: Toolkit, name: string, args: JsonObject, more?: ToolContext): Promise<ToolResult> {
    const { client, waitMs } = this.#setup;
    // The client's clock has run since the request began.
    const defaultTimeout = Math.max(this.#startedAt + waitMs - Date.now(), Math.min(waitMs, MIN_WAIT_MS));
    const result = await (client.tickets ?? toolkit).execute(name, args, { ...this.#context, defaultTimeout, ...more });
    return result.metadata?.stillRunning ? { ...result, isError: false } : result;
  }

  async #finish(tool: Tool, result: ToolResult): Promise<CallToolResult> {
    const { server, client: { maxResultBytes } } = this.#setup;
    const schema = listedOutputSchema(tool);
    const whole = server.projectCallToolResult(await conformingResult(tool, result), schema);
    return maxResultBytes ? truncateResult(whole, maxResultBytes, { needsStructure: !!schema }) : whole;
  }
}
