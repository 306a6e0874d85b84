import { V1 } from "../../protocol/dialects/serving/dialect.ts";
import type { CallResult, Exchange } from "../../protocol/dialects/serving/exchange.ts";
import { HttpJsonExchange, verbsFor } from "../../protocol/dialects/serving/http_json.ts";
import { JsonRpcExchange } from "../../protocol/dialects/serving/json_rpc.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { SendResult, TaskEvent } from "../../protocol/event.ts";
import type { Call } from "../../protocol/operations.ts";
import { Access, type HeaderMap, preflight } from "../access.ts";
import type { RequestContext } from "../options.ts";
import { Refusal, shownError } from "../refusal.ts";
import type { TaskCall } from "../tasks/service.ts";
import type { ServerContext } from "../context.ts";
import type { Scope } from "../tasks/accept_message.ts";
import type { Stream } from "../tasks/subscription.ts";
import type { AdapterContext } from "./adapter_context.ts";
import { Cards } from "./card.ts";
import { type EventFormat, eventStream } from "./event_stream.ts";
import { healthResponse } from "./health.ts";
import { readJson } from "./request_body.ts";
import { recorded, requestSpan } from "./request_span.ts";

const CARD_PATH = /\/\.well-known\/agent(-card)?\.json$/;
const ADMIN_OPERATIONS = new Set<Call["op"]>(["listTasks", "getTask", "subscribe", "cancel"]);

/** Carries out a call: in this process, or in a Durable Object. */
export type Dispatch = (call: TaskCall, scope: Scope) => Promise<CallResult | Stream>;

/** Turns requests into calls, and their results into responses in the caller's dialect. */
export class Router {
  readonly #server: ServerContext;
  readonly #dispatch: Dispatch;
  readonly #isStopping: () => boolean;
  readonly #access: Access;
  readonly #cards: Cards;

  constructor(server: ServerContext, dispatch: Dispatch, isStopping: () => boolean = () => false) {
    this.#isStopping = isStopping;
    this.#server = server;
    this.#dispatch = dispatch;
    this.#access = new Access(server.options, server.profile.url);
    this.#cards = new Cards(server, this.#access);
  }

  /** Never rejects. */
  async respond(request: Request, runtime?: RequestContext, adapter?: AdapterContext): Promise<Response> {
    const { method } = request;
    const Reply = adapter?.Response ?? Response;
    const { path, query } = this.#locate(request.url);
    const version = request.headers.get("a2a-version") ?? (query && new URLSearchParams(query).get("A2A-Version"));
    const isRpc = path === "/";
    const exchange = isRpc ? new JsonRpcExchange(version) : new HttpJsonExchange(method, path, query, version);
    const headers: HeaderMap = { "content-type": "application/json" };
    const agentUrl = (): string => this.#cards.urlOf(request, adapter?.mountPath);
    try {
      if (adapter?.isOnLoopback) this.#access.checkHost(request.url);
      const isCard = !isRpc && CARD_PATH.exec(path)?.index === 0;
      if (isCard && /^(GET|HEAD|OPTIONS)$/.test(method)) return await this.#cards.respond(request, adapter?.mountPath);
      if (path === "/health" && /^(GET|HEAD)$/.test(method)) return await this.#health(runtime);
      const metadata = !isRpc && this.#access.metadata(request, agentUrl);
      if (metadata) return metadata;
      const cors = this.#access.corsHeaders(request);
      if (cors) Object.assign(headers, cors);
      const verbs = isRpc ? ["POST"] : isCard ? ["GET", "HEAD"] : verbsFor(path);
      if (!verbs.length) throw noRoute(path);
      if (method === "OPTIONS") return preflight(request, cors, verbs.join(", "));
      if (!verbs.includes(method)) {
        headers.allow = verbs.join(", ");
        const hint = isRpc ? "; the agent's card is at .well-known/agent-card.json" : "";
        throw new Refusal("METHOD_NOT_ALLOWED", `This path takes ${headers.allow}${hint}`);
      }

      const caller = await this.#access.callerOf(request, adapter?.req);
      const call = exchange.read(
        await readJson(request, this.#server.limits, !!adapter?.trustsContentLength, this.#isStopping),
      );
      const extensions = this.#extensions(request, call);
      if (extensions?.length) headers[exchange.extensionsHeader] = extensions.join(", ");
      const isAdmin = caller && ADMIN_OPERATIONS.has(call.op) && await this.#server.options.admin?.(caller) === true;
      const span = requestSpan(this.#server, request, call, exchange.traits.dialect);
      const scope = { caller, isAdmin, extensions, traits: exchange.traits, runtime, trace: span?.headers };
      const pending: Promise<CallResult | Stream> = call.op === "extendedCard"
        ? this.#cards.extended(request, adapter?.mountPath).then((card) => ({ type: "card", card }))
        : this.#dispatch(call, scope);
      const result = await (span ? recorded(span, pending) : pending);
      if (result.type !== "stream") return new Reply(exchange.result(result), { headers });
      const body = eventStream(result.subscription, this.#eventFormat(result.first, exchange));
      return new Reply(body, {
        headers: {
          ...headers,
          "content-type": "text/event-stream",
          // `no-transform` keeps compressing middleware from holding events back.
          "cache-control": "no-cache, no-transform",
          "x-accel-buffering": "no",
        },
      });
    } catch (error) {
      const shown = shownError(error, this.#server.report);
      if (shown.code === "UNAUTHENTICATED") headers["www-authenticate"] = this.#access.challengeFor(request, agentUrl);
      if (shown.code === "BUSY" || shown.code === "STOPPING") headers["retry-after"] = "1";
      const { status, body } = exchange.error(shown);
      return new Response(body, { status, headers });
    }
  }

  #health(runtime: RequestContext | undefined): Promise<Response> {
    const call: TaskCall = { op: "getTask", params: { id: "health" } };
    return healthResponse(this.#isStopping(), () => this.#dispatch(call, { traits: V1.traits, runtime }));
  }

  /** Frameworks differ on whether they take the mount point off the path, so it may or may not be there. */
  #locate(url: string): { path: string; query: string } {
    const mark = url.indexOf("?");
    const path = url.slice(url.indexOf("/", "https://".length), mark < 0 ? undefined : mark);
    const { basePath } = this.#server;
    const isMounted = basePath && (path === basePath || path.startsWith(`${basePath}/`));
    return { path: isMounted ? path.slice(basePath.length) || "/" : path, query: mark < 0 ? "" : url.slice(mark) };
  }

  /** The card's extensions that the caller asked for. Only a message needs the required ones. */
  #extensions(request: Request, { op }: Call): string[] | undefined {
    const offered = this.#server.skillCatalog.extensions;
    if (!offered?.length) return undefined;
    const header = request.headers.get("a2a-extensions") ?? request.headers.get("x-a2a-extensions") ?? "";
    const asked = new Set(header.split(",").map((uri) => uri.trim()));
    const missing = offered.find(({ uri, required }) => required && !asked.has(uri));
    if (missing && (op === "send" || op === "stream")) {
      throw new ProtocolError(
        "EXTENSION_SUPPORT_REQUIRED",
        `This agent needs the header "A2A-Extensions: ${missing.uri}"`,
      );
    }
    return offered.map(({ uri }) => uri).filter((uri) => asked.has(uri));
  }

  #eventFormat(first: SendResult, exchange: Exchange): EventFormat {
    const write = (events: TaskEvent[]): string => events.map((event) => `data: ${exchange.event(event)}\n\n`).join("");
    return {
      opening: (updates) => write([first, ...updates]),
      updates: (updates) => updates.length ? write(updates) : ": keep-alive\n\n",
      error: (error) => `event: error\ndata: ${exchange.error(shownError(error, this.#server.report)).body}\n\n`,
    };
  }
}

function noRoute(path: string): ProtocolError {
  const hint = CARD_PATH.test(path) ? ': if the agent is mounted under a path, its "a2a.basePath" must name it' : "";
  return new ProtocolError("METHOD_NOT_FOUND", `No such route${hint}`);
}
