import { quote } from "../../lib/quote.ts";
import { retry } from "../../lib/retry.ts";
import type { Deadline } from "../../lib/deadline.ts";
import type { Failure, FailureKind } from "../../http/failure.ts";
import { isPrivate } from "../../http/host.ts";
import { type Outgoing, type Reply, request } from "../../http/request.ts";
import { httpUrl } from "../../http/url.ts";
import type { ErrorCode } from "../../lib/error_codes.ts";
import type { WireRequest } from "../../protocol/dialects/calling/request.ts";
import type { Caller } from "../../tool/tool.ts";
import type { Credentials } from "../options.ts";
import { overLimit, RemoteError } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";
import { askCredentials, entryCredentials } from "./credentials.ts";

/** What the transport knows of the call that a request belongs to. */
export interface SendContext {
  /** The call's own config, from `forCall`, which is told of the call's secrets. */
  config: AgentConfig;
  deadline: Deadline;
  caller?: Caller;
  /** How long the agent may say nothing. */
  idleMs?: number;
  /** Makes the requests for the public card, which follow a redirect to another origin, without the credentials. */
  cardRequests?: { request(url: URL, outgoing: Outgoing, hasCredentials: boolean): Promise<Reply> };
}

/** The headers of one request: from the entry's `headers`, the `credentials` option, and the entry's token. */
type Sent = Partial<Record<"configured" | "given" | "token", Record<string, string>>>;

const CODES: Partial<Record<FailureKind, ErrorCode>> = {
  denied: "NET_DENIED",
  unreachable: "UNREACHABLE",
  blocked: "BLOCKED",
  "sign-in": "REDIRECT_REFUSED",
  "bot-check": "FORBIDDEN",
  "not-utf8": "BAD_RESPONSE",
};

function dropsTls(from: URL, to: URL): boolean {
  return from.protocol === "https:" && to.protocol === "http:";
}

/** Repeats an attempt with back-off, while `when` says so and the wait would leave time for another. */
export function retrying<T>(
  { deadline: { endsAt, signal } }: SendContext,
  retries: number,
  when: (error: unknown) => boolean,
  attempt: () => Promise<T>,
): Promise<T> {
  return retry({ firstMs: 50, jitter: 0.5, retries, when, until: endsAt, signal }, attempt);
}

/** Makes one agent's requests, and decides where they and its credentials may go. */
export class Http {
  readonly config: AgentConfig;
  readonly cardUrl: URL;
  /** Whether a request that has no caller has credentials. */
  hasCredentials: boolean;
  readonly #tokens?: Credentials;

  /** The entry's addresses must have been loaded from `env`. Its headers are loaded for each request. */
  constructor(config: AgentConfig) {
    const { card, headers = {} } = config.agent;
    this.config = config;
    this.cardUrl = config.url(card, "card");
    this.#tokens = entryCredentials(config);
    this.hasCredentials = !!this.#tokens || Object.keys(headers).length > 0;
  }

  /** Whether the config names this origin. */
  #trusts({ origin }: URL): boolean {
    const { config } = this;
    const { url, allowOrigins = [] } = config.agent;
    return origin === this.cardUrl.origin || (!!url && config.url(url, "url").origin === origin) ||
      allowOrigins.some((allowed) => config.url(allowed, "allowOrigins").origin === origin);
  }

  /** Throws unless a card or redirect at `from` may lead to `to`. `what` begins the message. */
  checkDestination(what: string, from: URL, to: URL, needsCredentials: boolean): void {
    if (this.#trusts(to)) return;
    const entersPrivate = isPrivate(to.hostname) && !isPrivate(from.hostname);
    if (entersPrivate || (needsCredentials && this.hasCredentials)) throw this.#notAllowed(what, to, entersPrivate);
  }

  #notAllowed(what: string, to: URL, entersPrivate: boolean): RemoteError {
    // The user will copy this origin, so only credentials are hidden in it. The exception is the card's own host,
    // which may have come from a variable.
    const redactor = to.hostname === this.cardUrl.hostname ? this.config.inErrors : this.config.inAnswers;
    const origin = quote(redactor.redact(to.origin));
    return new RemoteError(
      entersPrivate ? "PRIVATE_ADDRESS" : "ORIGIN_NOT_ALLOWED",
      `${what} ${origin}, ${entersPrivate ? "a private address" : "which may not get this agent's credentials"}; ` +
        `if you trust it, add "allowOrigins": [${origin}] to the agent's config`,
    );
  }

  /** The credentials for one request, or for its repeat after a 401. Throws if the caller's may not go there. */
  async #credentials(wanted: WireRequest, context: SendContext, refused?: Sent, challenge?: string): Promise<Sent> {
    const { config, caller, cardRequests: isCard, deadline: { signal } } = context;
    const { id, agent, card, credentials, secrets } = config;
    const isTrusted = this.#trusts(wanted.url);
    if (!isTrusted && isCard) return {};
    if (agent.headers) await secrets.load(agent.headers);
    const configured = isTrusted ? secrets.headers(agent.headers) : undefined;
    const ask = (source: Credentials, last: Sent["given"] = {}): Promise<Sent["given"]> => {
      const request = { ...wanted, url: wanted.url.href, headers: { ...configured, ...wanted.headers } };
      const asked = { id, agent, card: isCard ? undefined : card, request, caller, retry: !!refused, signal };
      return askCredentials(config, source, refused ? { ...asked, refused: { headers: last, challenge } } : asked);
    };
    const given = credentials && await ask(credentials, refused?.given);
    // To go on without them would get the caller an anonymous answer that passes for their own.
    if (given && !isTrusted) throw this.#notAllowed("the request would go to", wanted.url, false);
    if (given && isCard) this.hasCredentials = true;
    // A caller who was refused must not be let in on the entry's shared token.
    const usesToken = this.#tokens && isTrusted && !given?.authorization && !refused?.given?.authorization;
    return { configured, given, token: usesToken ? await ask(this.#tokens, refused?.token) : undefined };
  }

  /** Sends a request and follows its redirects. After a 401 it gets new credentials and tries again, once. */
  async send(wanted: WireRequest, displayUrl: string, context: SendContext): Promise<Reply> {
    const { config, deadline, cardRequests } = context;
    const isCard = !!cardRequests;
    const { fetch, limits, inErrors: redactor } = config;
    const { method, body } = wanted;
    const limit = isCard ? "cardBytes" : "responseBytes";
    const fail = ({ kind, why, details }: Failure): RemoteError => {
      if (kind === "too-large") return overLimit(`the response from ${displayUrl}`, limits, limit);
      if (kind === "blocked" && wanted.headers.traceparent) {
        why += ' and the header "traceparent", unless you use otel({ propagate: false })';
      }
      if (kind === "sign-in") why += '; check "headers" or "oauth"';
      const what = /broken|not-utf8/.test(kind) ? "no answer from" : "cannot reach";
      return new RemoteError(CODES[kind] ?? "CONNECTION_LOST", `${what} ${displayUrl}: ${why}`, details);
    };
    let sent = await this.#credentials(wanted, context);
    for (let redirects = 0, mayRenew = true;;) {
      const { url } = wanted;
      const credentials = { ...sent.configured, ...sent.given, ...sent.token };
      const hasCredentials = Object.keys(credentials).length > 0;
      const headers = { ...credentials, ...wanted.headers };
      if (credentials.baggage && wanted.headers.baggage) headers.baggage += `,${credentials.baggage}`;
      const outgoing = {
        method,
        headers,
        body,
        signal: deadline.signal,
        idleMs: context.idleMs,
        fetch,
        maxBytes: limits[limit],
        redactor,
        fail,
      };
      deadline.check();
      const reply = await (cardRequests?.request(url, outgoing, hasCredentials) ?? request(url, outgoing));
      const { status } = reply;
      if (status === 401 && mayRenew) {
        mayRenew = false;
        const challenge = reply.headers.get("www-authenticate") ?? undefined;
        const renewed = await this.#credentials(wanted, context, sent, challenge).catch((error) => {
          reply.close();
          throw error;
        });
        // Without new headers for this caller, the request would go out as the entry's shared identity.
        if (!renewed.given && (sent.given || !renewed.token)) return reply;
        reply.close();
        sent = renewed;
        continue;
      }
      if (!reply.redirect) return reply;
      reply.close();
      // A browser does not say where a redirect leads, so it can only be left to follow one that is harmless.
      if (status === 0 && method === "GET" && !hasCredentials) {
        return await request(url, { ...outgoing, redirect: "follow" });
      }
      const next = httpUrl(reply.target?.href ?? "");
      const isDowngrade = next && dropsTls(url, next);
      // Only 307 and 308 say that the request was not acted on and is to be repeated as it is.
      if (!next || isDowngrade || (method !== "GET" && status < 307)) {
        const key = isCard ? '"card"' : '"url"';
        const fix = isDowngrade
          ? `put its https:// form in ${key}`
          : `put the final address in ${key} or, if it is a sign-in page, check "headers" or "oauth"`;
        const reason = `${displayUrl} redirects to ${reply.redirect}, which is not safe to follow; ${fix}`;
        throw new RemoteError("REDIRECT_REFUSED", reason, { status });
      }
      if (++redirects > limits.redirects) throw overLimit(`the redirect count of ${displayUrl}`, limits, "redirects");
      this.checkDestination(`${displayUrl} redirects to`, url, next, !isCard);
      wanted = { ...wanted, url: next };
      sent = await this.#credentials(wanted, context);
    }
  }
}
