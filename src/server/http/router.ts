import { CallcardError } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import { settlesWithin } from "../../lib/notifier.ts";
import { sizeOf } from "../../lib/size.ts";
import { V1 } from "../../protocol/dialects/serving/dialect.ts";
import type { CallResult, Exchange } from "../../protocol/dialects/serving/exchange.ts";
import { HttpJsonExchange, verbsFor } from "../../protocol/dialects/serving/http_json.ts";
import { JsonRpcExchange } from "../../protocol/dialects/serving/json_rpc.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import type { Call } from "../../protocol/operations.ts";
import { Access, type HeaderMap, preflight } from "../access.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { Refusal, shownError } from "../refusal.ts";
import type { Scope } from "../tasks/accept_message.ts";
import type { TaskCall } from "../tasks/service.ts";
import type { Stream } from "../tasks/subscription.ts";
import { AdapterContext, adapterContextOf } from "./adapter_context.ts";
import { cardsOf } from "./card.ts";
import { type EventFormat, eventStream, replyBody } from "./reply_body.ts";
import { readBody } from "./request_body.ts";
import { recorded, requestSpan } from "./request_span.ts";

const CARD_PATH = /\/\.well-known\/agent(-card)?\.json$/;
/** Copilot Studio posts JSON-RPC to the address that it was given, and Microsoft's guide gives it one of these. */
const MESSAGE_PATH = /^(\/v1)?\/message:(send|stream)$/;
const HEALTH_MS = 3000;
const ADMIN_OPERATIONS = new Set<Call["op"]>(["listTasks", "getTask", "subscribe", "cancel"]);
/** Their replies can be refused with nothing lost. */
const READS = new Set<Call["op"]>(["listTasks", "getTask", "subscribe"]);
const NO_ADAPTER = /* @__PURE__ */ new AdapterContext();
const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  // `no-transform` keeps compressing middleware from holding events back.
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

/** Carries out a call: in this process, or in a Durable Object. */
export type Dispatch = (call: TaskCall, scope: Scope) => Promise<CallResult | Stream>;

/** Turns requests into calls, and their results into responses in the caller's dialect. It never rejects. */
export function routerOf(
  server: ServerContext,
  dispatch: Dispatch,
  service: { readonly isStopping: boolean; readonly isBusy: boolean } = { isStopping: false, isBusy: false },
): (request: Request, context?: RequestContext) => Promise<Response> {
  const access = new Access(server.options, server.profile.url);
  const cards = cardsOf(server, access);
  const { limits, buffers } = server;
  const isStopping = (): boolean => service.isStopping;

  /** Anyone may ask, so it gives no reason beyond its status. It asks the store for a task that does not exist. */
  async function health(runtime: RequestContext | undefined): Promise<Response> {
    let status = "stopping";
    if (!isStopping()) {
      const answers = dispatch({ op: "getTask", params: { id: "health" } }, { traits: V1.traits, runtime })
        .then(() => true, (error) => error instanceof CallcardError && error.code === "TASK_NOT_FOUND");
      status = await settlesWithin(answers, HEALTH_MS) && await answers ? "ok" : "store-unavailable";
    }
    return Response.json({ status }, { status: status === "ok" ? 200 : 503, headers: { "cache-control": "no-store" } });
  }

  return async (request, context) => {
    const { method, url } = request;
    const runtime = runtimeOf(context);
    const adapter = adapterContextOf(context) ?? NO_ADAPTER;
    const Reply = adapter.Response ?? Response;
    const { path, query } = locate(url, server.basePath);
    const version = request.headers.get("a2a-version") ?? (query && new URLSearchParams(query).get("A2A-Version"));
    const isRpc = path === "/";
    let exchange: Exchange = isRpc ? new JsonRpcExchange(version) : new HttpJsonExchange(method, path, query, version);
    const headers: HeaderMap = { "content-type": "application/json" };
    const agentUrl = (): string =>
      server.fixedUrl() ?? access.addressOf(request) + (server.basePath || adapter.mountPath);
    try {
      if (adapter.isOnLoopback) access.checkHost(url);
      const isCard = !isRpc && CARD_PATH.exec(path)?.index === 0;
      if (isCard && /^(GET|HEAD|OPTIONS)$/.test(method)) return await cards.respond(request, agentUrl());
      if (path === "/health" && /^(GET|HEAD)$/.test(method)) return await health(runtime);
      // AgentCore asks here, and stops a session that has been idle unless it is told of work in the background.
      if (path === "/ping" && method === "GET") {
        return Response.json({ status: service.isBusy ? "HealthyBusy" : "Healthy" });
      }
      const metadata = !isRpc && access.metadata(request, agentUrl);
      if (metadata) return metadata;
      const cors = access.corsHeaders(request);
      if (cors) Object.assign(headers, cors);
      const verbs = isRpc || MESSAGE_PATH.test(path) ? ["POST"] : isCard ? ["GET", "HEAD"] : verbsFor(path);
      if (!verbs.length) throw noRoute(path);
      if (method === "OPTIONS") return preflight(request, cors, verbs.join(", "));
      if (!verbs.includes(method)) {
        headers.allow = verbs.join(", ");
        const hint = isRpc ? "; the agent's card is at .well-known/agent-card.json" : "";
        throw new Refusal("METHOD_NOT_ALLOWED", `This path takes ${headers.allow}${hint}`);
      }

      const caller = server.options.auth && await access.callerOf(request, adapter.req);
      const owner = caller?.id;
      const body = await readBody(request, { limits, buffers, owner, adapter, isStopping });
      if (!isRpc && isObject(body) && body.jsonrpc && MESSAGE_PATH.test(path)) exchange = new JsonRpcExchange(version);
      const call = exchange.read(body);
      const { traits, extensionsHeader } = exchange.dialect;
      const extensions = extensionsOf(server, request, call);
      if (extensions?.length) headers[extensionsHeader] = extensions.join(", ");
      const isAdmin = caller && ADMIN_OPERATIONS.has(call.op) && await server.options.admin?.(caller) === true;
      const span = requestSpan(server, request, call, traits.dialect);
      const baggage = request.headers.get("baggage") ?? undefined;
      const scope = { caller, isAdmin, extensions, traits, runtime, trace: span?.headers, baggage };
      const pending = call.op === "extendedCard" ? cards.extended(agentUrl()) : dispatch(call, scope);
      const result = await (span ? recorded(span, pending) : pending);
      if (READS.has(call.op) && !buffers.hasRoom(owner, sizeOf(result.type === "stream" ? result.first : result))) {
        if (result.type === "stream") result.subscription?.close();
        throw buffers.refusal();
      }
      if (result.type !== "stream") return new Reply(replyBody(buffers, owner, exchange.write(result)), { headers });
      const events = eventStream(buffers, owner, result, eventFormatOf(exchange, server));
      return new Reply(events, { headers: { ...headers, ...STREAM_HEADERS } });
    } catch (error) {
      const shown = shownError(error, server.report);
      if (shown.code === "UNAUTHENTICATED") headers["www-authenticate"] = access.challengeFor(request, agentUrl);
      if (shown.code === "BUSY" || shown.code === "STOPPING") headers["retry-after"] = "1";
      const { status, body } = exchange.error(shown);
      return new Response(body, { status, headers });
    }
  };
}

function eventFormatOf(exchange: Exchange, { report }: ServerContext): EventFormat {
  const write = (events: TaskEvent[]): string => events.map((each) => `data: ${exchange.write(each)}\n\n`).join("");
  return {
    opening: (first, updates) => write([first, ...updates]),
    updates: (updates) => write(updates) || ": keep-alive\n\n",
    error: (error) => `event: error\ndata: ${exchange.error(shownError(error, report)).body}\n\n`,
  };
}

/** A handler's second argument, if it is that of a runtime where work needs `waitUntil`. */
export function runtimeOf(context: RequestContext | undefined): RequestContext | undefined {
  return typeof context?.waitUntil === "function" ? context : undefined;
}

/** Frameworks differ on whether they take the mount point off the path, so it may or may not be there. */
function locate(url: string, basePath: string): { path: string; query: string } {
  const mark = url.indexOf("?");
  const path = url.slice(url.indexOf("/", "https://".length), mark < 0 ? undefined : mark);
  const isMounted = basePath && (path === basePath || path.startsWith(`${basePath}/`));
  return { path: isMounted ? path.slice(basePath.length) || "/" : path, query: mark < 0 ? "" : url.slice(mark) };
}

/** The card's extensions that the caller asked for. Only a message needs the required ones. */
function extensionsOf(server: ServerContext, request: Request, { op }: Call): string[] | undefined {
  const offered = server.skillCatalog.extensions;
  const header = request.headers.get("a2a-extensions") ?? request.headers.get("x-a2a-extensions");
  const asked = header?.split(",").map((uri) => uri.trim());
  const missing = offered.find(({ uri, required }) => required && !asked?.includes(uri));
  if (missing && (op === "send" || op === "stream")) {
    const wanted = `A2A-Extensions: ${missing.uri}`;
    throw new ProtocolError("EXTENSION_SUPPORT_REQUIRED", `This agent needs the header "${wanted}"`);
  }
  return asked && offered.map(({ uri }) => uri).filter((uri) => asked.includes(uri));
}

function noRoute(path: string): ProtocolError {
  const hint = CARD_PATH.test(path) ? ': if the agent is mounted under a path, its "a2a.basePath" must name it' : "";
  return new ProtocolError("METHOD_NOT_FOUND", `No such route${hint}`);
}
