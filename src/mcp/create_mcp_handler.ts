import { createMcpHandler as createSdkHandler } from "@modelcontextprotocol/server";
import { isObject } from "../lib/json.ts";
import { failureOf } from "../protocol/dialects/serving/failure.ts";
import { ProtocolError } from "../protocol/errors.ts";
import { Access, type AccessOptions, type HeaderMap, preflight } from "../server/access.ts";
import { Buffers, SMALL_BYTES } from "../server/buffers.ts";
import { readBody } from "../server/http/request_body.ts";
import { adapterContextOf } from "../server/http/adapter_context.ts";
import { invalidOption, resolveLimits, type ServerLimits } from "../server/limits.ts";
import type { RequestContext } from "../server/options.ts";
import { Refusal } from "../server/refusal.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { bridge, bridgeOptions, instructionsOf, type McpServerOptions } from "./serving/bridge.ts";
import type { BridgeClient } from "./serving/call.ts";
import { RunningCalls, ServerSessions, Tickets } from "./serving/conversations.ts";
import { openReply } from "./serving/reply.ts";

const VERBS = "POST, DELETE";
/** Short, because a 2026 client cancels by disconnecting, which a Worker notices only after writing to it twice. */
const KEEP_ALIVE_MS = 2000;
const LIMIT_NAMES = ["requestBytes", "jsonDepth", "runningTasks", "conversations", "bufferBytes"];

/** The limits of an MCP handler. Each refusal names the one that was passed. */
export interface McpLimits {
  /** A request's body. 10 MiB by default. */
  requestBytes: number;
  /** How deep a request's JSON may nest. 64 by default. */
  jsonDepth: number;
  /** Tool calls running at once; more get 429. 1,000 by default. */
  runningTasks: number;
  /** Conversations that are remembered; the caller who has the most loses its oldest. 10,000 by default. */
  conversations: number;
  /** Unfinished requests and unread replies, together. 256 MiB by default, and 24 MiB on Workers. */
  bufferBytes: number;
}

/** How to offer a toolkit over HTTP. */
export interface McpHandlerOptions extends AccessOptions, McpServerOptions {
  /** Limits to change from their defaults. */
  limits?: Partial<McpLimits>;
  /** Called with each error that the caller is not shown. By default they go to the console. */
  onError?: (error: unknown) => void;
}

function mcpLimits(given: Partial<McpLimits> = {}): ServerLimits & McpLimits {
  const unknown = Object.keys(given).find((name) => !LIMIT_NAMES.includes(name));
  if (unknown) throw invalidOption(`there is no "limits.${unknown}"; the limits are ${LIMIT_NAMES.join(", ")}`);
  const { conversations = 10_000, ...shared } = given;
  if (typeof conversations !== "number" || !(conversations >= 1)) {
    throw invalidOption('"limits.conversations" must be a number, 1 or more');
  }
  return { ...resolveLimits(shared), conversations };
}

/** An MCP server as a function from a request to its response. */
export interface McpHandler {
  /** Answers one request, whatever its path. It never rejects. `context` is for runtimes that have `waitUntil`. */
  (request: Request, context?: RequestContext | object): Promise<Response>;
  /** Refuses new requests, and cancels the running calls and their remote tasks. The toolkit stays open. */
  close(): Promise<void>;
}

/**
 * Offers every tool of a toolkit as an MCP server over streamable HTTP, on any runtime that has `fetch`.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { createMcpHandler } from "@callcard/a2a/mcp";
 *
 * await using toolkit = await createToolkit({
 *   skills: [{ name: "haiku", description: "Writes haiku", content: "Five, seven, five." }],
 * });
 * const handler = createMcpHandler(toolkit);
 * const response = await handler(
 *   new Request("https://example.com/mcp", {
 *     method: "POST",
 *     headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
 *     body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
 *   }),
 * );
 * console.log(await response.text());
 * await handler.close();
 * ```
 */
export function createMcpHandler(toolkit: Toolkit, options: McpHandlerOptions = {}): McpHandler {
  const { onError = (error) => console.error(error) } = options;
  const offered = bridgeOptions(options, () => toolkit);
  const access = new Access(options);
  const limits = mcpLimits(options.limits);
  const sessions = new ServerSessions(limits.conversations);
  const tickets = new Tickets(toolkit, limits.conversations);
  const calls = new RunningCalls();
  const buffers = new Buffers(limits.bufferBytes);
  const exchanges = new WeakMap<Request, { client: BridgeClient; instructions?: string }>();
  // A stream has keep-alives, without which a proxy or the client's own `fetch` gives up on a long, quiet call.
  const sdk = createSdkHandler(
    ({ requestInfo }) => {
      const { client, instructions } = exchanges.get(requestInfo!)!;
      return bridge(offered, client, instructions);
    },
    { responseMode: "sse", keepAliveMs: KEEP_ALIVE_MS },
  );
  /** Places held for calls that have been let in, and start some time later. */
  let reserved = 0;
  let closed: Promise<void> | undefined;

  function checkRoomFor(count: number): void {
    if (calls.size + reserved + count <= limits.runningTasks) return;
    throw new Refusal("BUSY", `At most ${limits.runningTasks} calls may run at once (limits.runningTasks)`);
  }

  async function respond(request: Request, headers: HeaderMap, context?: RequestContext): Promise<Response> {
    const adapter = adapterContextOf(context);
    if (adapter?.isOnLoopback) access.checkHost(request.url);
    const metadata = access.metadata(request, undefined, adapter?.mountPath);
    if (metadata) return metadata;
    const cors = access.corsHeaders(request);
    if (request.method === "OPTIONS") return preflight(request, cors, VERBS);
    Object.assign(headers, cors);
    const caller = await access.callerOf(request, adapter?.req);
    const id = request.headers.get("mcp-session-id");
    if (request.method === "DELETE" && id !== null) {
      sessions.find(caller, id)?.end();
      return new Response(null, { status: 204 });
    }
    if (request.method !== "POST") {
      headers.allow = VERBS;
      throw new Refusal("METHOD_NOT_ALLOWED", "This is an MCP server: connect to it with streamable HTTP");
    }

    const owner = caller?.id;
    const body = await readBody(request, { limits, buffers, owner, adapter, isStopping: () => !!closed });
    if (body === undefined) throw new ProtocolError("INVALID_REQUEST", "The request has no body");
    // A toolkit that was made at the top of a Worker has yet to load, and a greeting gives its instructions.
    if (isObject(body) && (body.method === "initialize" || body.method === "server/discover")) await toolkit.ready();
    if (closed) throw new Refusal("STOPPING", "The server is stopping");
    const messages = [body].flat();
    const starting = messages.filter((message) => isObject(message) && message.method === "tools/call").length;
    if (starting > 0) checkRoomFor(starting);
    // A call is refused before it runs, since its result could only be dropped.
    if (starting > 0 && !buffers.hasRoom(owner, SMALL_BYTES + 1)) throw buffers.refusal();
    const reply = openReply(buffers, owner);
    const opened = sessions.open(caller, body);
    if (opened) headers["mcp-session-id"] = opened;
    const session = sessions.find(caller, opened ?? id, starting > 0);
    for (const message of messages) session?.receive(message);
    // A copy, since Deno prints a warning when a request's signal is used. A client that goes cancels the stream instead.
    const copy = new Request(request.url, { method: "POST", headers: request.headers });
    // Nothing is awaited between the check of the limit and this, or a burst of requests would all pass the check.
    reserved += starting;
    let places = starting;
    const client: BridgeClient = {
      ...session ? { context: { caller, conversation: session.conversation } } : { tickets },
      baggage: request.headers.get("baggage"),
      caughtUp: reply.caughtUp,
      keepAlive: (work) => context?.waitUntil?.(work),
      showsForms: () => session?.showsForms ?? false,
      // Only a client with a session shows forms.
      showForm: (params, ctx, server) => session!.showForm(params, ctx, server),
      track(start, { mcpReq }, server) {
        // The SDK may start a call after it has returned the response, when its place is no longer held.
        if (places === 0) checkRoomFor(1);
        else [places, reserved] = [places - 1, reserved - 1];
        const work = start();
        // `stop` only resolves a promise, so the server is closed as part of this request whichever request calls it.
        // Closing the server aborts the call and ends its stream with no response, as the protocol wants.
        let stop!: () => void;
        new Promise<void>((resolve) => stop = resolve).then(() => server.close()).catch(onError);
        calls.add(mcpReq.id, work, stop);
        // Request ids are unique only within a session that was named: several clients of one caller may share another.
        if (id !== null) session?.calls.add(mcpReq.id, work, stop);
        context?.waitUntil?.(work.catch(() => {}));
        return work;
      },
    };
    // Gathering the instructions takes time in a large toolkit, and a call has no use for them.
    exchanges.set(copy, { client, instructions: starting > 0 ? undefined : instructionsOf(toolkit) });
    try {
      return reply.counted(await sdk.fetch(copy, { parsedBody: body }));
    } finally {
      reserved -= places;
      places = 0;
    }
  }

  function refuse(thrown: unknown, headers: HeaderMap): Response {
    const isShown = thrown instanceof Refusal || thrown instanceof ProtocolError;
    if (!isShown) onError(thrown);
    const error = isShown ? thrown : new ProtocolError("INTERNAL_ERROR", "Internal error");
    if (error.code === "BUSY" || error.code === "STOPPING") headers["retry-after"] = "1";
    const { httpStatus, rpcCode } = error.code === "SESSION_NOT_FOUND"
      ? { httpStatus: 404, rpcCode: -32001 }
      : failureOf(error);
    return Response.json({ jsonrpc: "2.0", id: null, error: { code: rpcCode, message: error.message } }, {
      status: httpStatus,
    });
  }

  async function handle(request: Request, context?: RequestContext): Promise<Response> {
    const headers: HeaderMap = {};
    const response = await respond(request, headers, context).catch((error) => refuse(error, headers));
    if (response.status === 401) {
      headers["www-authenticate"] = access.challengeFor(request, undefined, adapterContextOf(context)?.mountPath);
    }
    for (const [name, value] of Object.entries(headers)) response.headers.set(name, value);
    return response;
  }

  return Object.assign(handle, { close: () => closed ??= sdk.close().then(() => calls.stop()) });
}
