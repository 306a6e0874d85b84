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
import { cleanBaggage } from "../../http/baggage.ts";
import type { JsonObject } from "../../lib/json.ts";
import { type Answer, converse, type Question, sendAnswer } from "../../tool/converse.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { liveText } from "../../tool/live_text.ts";
import type { Tool, ToolContext, ToolResult } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import type { Tickets } from "./conversations.ts";
import { answerIn, formsLeftOpen, type OpenForm, showsForms } from "./form.ts";
import { pendingQuestion, resumedQuestion, stillAsking, unanswered } from "./question.ts";
import { conformingResult, listedOutputSchema, truncateResult } from "./result.ts";

/** The least time that an agent gets to answer, however much of `waitMs` went on loading or on a form. */
const MIN_WAIT_MS = 5000;
/** A server that is closing waits for its cancels, so an agent that is down must not hold one for long. */
const CANCEL_MS = 2000;
/** How much of a streaming answer's end a progress notification shows. */
const PROGRESS_CHARS = 200;
/** Past this many notifications that a client has yet to take, only the latest is kept. */
const MAX_UNREAD_PROGRESS = 64;

/** What depends on who is calling, and over which transport. */
export interface BridgeClient {
  /** The most that the transport can carry in one result. */
  maxResultBytes?: number;
  /** The caller and the conversation that each of this client's calls gets. */
  context?: Pick<ToolContext, "caller" | "conversation">;
  /** The `baggage` header of its HTTP request. */
  baggage?: string | null;
  /** Resolves once it has read what was sent, where sending does not wait for that. */
  caughtUp?(): Promise<void>;
  /** Keeps the conversations of a client that has no `context`. */
  tickets?: Tickets;
  /** Whether a client of a 2025 revision said, on connecting, that it shows forms. */
  showsForms(server: Server): boolean;
  /** Sends a form to such a client. */
  showForm(params: ElicitRequestFormParams, ctx: ServerContext, server: Server): OpenForm | Promise<OpenForm>;
  /** Keeps its HTTP request open for work that outlasts a call. */
  keepAlive?: HostedContext["keepAlive"];
  /** Starts a call with `start`, and keeps track of it so that it can be stopped. */
  track<Result>(start: () => Promise<Result>, ctx: ServerContext, server: Server): Promise<Result>;
}

export interface BridgeCall {
  server: Server;
  client: BridgeClient;
  request: ServerContext;
  toolkit: Toolkit;
  waitMs: number;
  /** When the client's clock began to run. */
  startedAt: number;
  trace?: ToolContext["trace"];
  /** Whether its result has been given, after which nothing may be sent for it. */
  isOver?: boolean;
}

/** A listener that sends a tool's events as progress notifications, if the request asked for them. */
function progressNotifier(call: BridgeCall): ToolContext["onEvent"] {
  const { request: { mcpReq }, client } = call;
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  let unread = 0;
  let tail = "";
  let latest: string | undefined;
  function sendLatest(): void {
    if (latest === undefined || unread >= MAX_UNREAD_PROGRESS || call.isOver) return;
    const params = { progressToken: progressToken!, progress: ++progress, message: latest };
    latest = undefined;
    unread++;
    // A client that has gone ends the call through its signal.
    mcpReq.notify({ method: "notifications/progress", params }).then(client.caughtUp).then(() => {
      unread--;
      sendLatest();
    }, () => {});
  }
  return (event) => {
    // A client shows each message in place of the last, so it gets the end of the answer, not the new piece alone.
    tail = liveText(tail, event, PROGRESS_CHARS);
    latest = event.type === "text" ? tail : !event.hasThought && event.text || event.state;
    sendLatest();
  };
}

/** Runs the tool, and again with each answer that the user gives in a form. */
async function follow(tool: Tool, args: JsonObject, call: BridgeCall): Promise<ToolResult | InputRequiredResult> {
  const { server, client, request, toolkit, waitMs, startedAt, trace } = call;
  const { signal, envelope, inputResponses, _meta } = request.mcpReq;
  const baggage = cleanBaggage(_meta?.baggage, client.baggage);
  const [onEvent, keepAlive] = [progressNotifier(call), client.keepAlive];
  const context = { ...client.context, ...trace && { trace }, baggage, signal, onEvent, keepAlive };
  const leftMs = (): number => startedAt + waitMs - Date.now();
  // From the 2026-07-28 revision on, each request declares its capabilities, and a question ends the request: the
  // client repeats it with the user's reply.
  const declared = (envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  const hasForms = declared ? showsForms(declared as ClientCapabilities) : client.showsForms(server);
  // Behind `call_tool`, it is the inner tool that asks.
  const target = tool.target?.(args) ?? { name: tool.name, args };
  const asker = toolkit.get(target.name) ?? tool;
  let onlyWaited = target.args.waitFor !== undefined;

  async function execute(name: string, args: JsonObject, more?: ToolContext): Promise<ToolResult> {
    const defaultTimeout = Math.max(leftMs(), Math.min(waitMs, MIN_WAIT_MS));
    const result = await (client.tickets ?? toolkit).execute(name, args, { ...context, defaultTimeout, ...more });
    return result.metadata?.stillRunning ? { ...result, isError: false } : result;
  }

  function send(args: JsonObject, more: ToolContext): Promise<ToolResult> {
    onlyWaited = false;
    return execute(asker.name, args, more);
  }

  async function ask(asked: Question): Promise<Answer | { end: ToolResult | InputRequiredResult }> {
    if (asked.refusal) return { end: asked.refusal };
    const { question, params } = pendingQuestion(asker, asked, hasForms);
    if (!hasForms) return { end: unanswered(question, undefined, asked.result) };
    if (declared) {
      const inputRequests = { answer: inputRequired.elicit(params) };
      return { end: inputRequired({ inputRequests, requestState: JSON.stringify(question) }) };
    }
    const leftOpen = formsLeftOpen(context.conversation);
    const key = JSON.stringify([asked.replyTo, asked.questionId, params]);
    const earlier = leftOpen.take(key);
    // A question without an id is known to be the one in an earlier form only if this call has done nothing but wait.
    const form = earlier && (asked.questionId || onlyWaited) ? earlier : await client.showForm(params, request, server);
    const hasEnded = await form.endsWithin(waitMs ? leftMs() : Infinity, signal);
    if (signal.aborted) await asker.cancel?.(asked.replyTo, { ...context, signal: undefined, timeout: CANCEL_MS });
    signal.throwIfAborted();
    if (hasEnded) return answerIn(form.reply, question) ?? { end: unanswered(question, form.reply, asked.result) };
    leftOpen.add(key, form);
    return { end: stillAsking(question, params) };
  }

  if (asker.source !== "a2a") return await execute(tool.name, args);
  const state = request.mcpReq.requestState<string>();
  if (state === undefined) return await converse(await execute(tool.name, args), { ask, send });
  const question = resumedQuestion(state);
  const answer = answerIn(inputResponses?.answer, question);
  if (!answer) return unanswered(question, inputResponses?.answer);
  return await converse(await sendAnswer(send, question, answer), { ask, send });
}

/** `notices` are the stand-ins that are listed beside the toolkit's tools. */
export async function callTool(
  { name, arguments: args = {} }: CallToolRequestParams,
  call: BridgeCall,
  notices: () => Tool[],
): Promise<CallToolResult | InputRequiredResult> {
  const { server, request, toolkit, client: { maxResultBytes } } = call;
  request.mcpReq.signal.throwIfAborted();
  if (!toolkit.get(name)) await toolkit.ready();
  const own = toolkit.get(name);
  const tool = own ?? notices().find((notice) => notice.name === name);
  if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${name}`);
  const result = own ? await follow(tool, args, call).finally(() => call.isOver = true) : await tool.execute({});
  if ("resultType" in result) return result;
  const schema = listedOutputSchema(tool);
  const whole = server.projectCallToolResult(conformingResult(tool, result), schema);
  return maxResultBytes ? truncateResult(whole, maxResultBytes, { needsStructure: !!schema }) : whole;
}
