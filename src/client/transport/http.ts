import { quote } from "../../lib/quote.ts";
import { discard } from "../../http/body.ts";
import { isPrivate } from "../../http/host.ts";
import { withoutScheme } from "../../http/secrets.ts";
import { cachedToken, type TokenSource } from "../../http/token_cache.ts";
import { httpUrl } from "../../http/url.ts";
import type { WireRequest } from "../../protocol/dialects/calling/request.ts";
import type { Caller } from "../../tool/tool.ts";
import type { CredentialsRequest } from "../credentials.ts";
import { overLimit, RemoteError, Transient } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";
import { askCredentials } from "./ask_credentials.ts";
import type { Deadline } from "./deadline.ts";
import { type Destination, fetchOnce } from "./network.ts";
import { fetchToken } from "./oauth.ts";
import { runTokenCommand } from "./token_command.ts";

/** What the transport knows of the call that a request belongs to. */
export interface SendContext {
  /** Whom the call is made for. Only the `credentials` option looks at it. */
  caller?: Caller;
  /** The call's own config, from `forCall`, which is told of the call's secrets. */
  config?: AgentConfig;
  /** Set for the public card, which follows a redirect to another origin, without the credentials. */
  isPublic?: boolean;
}

/** A response, and the URL that it came from after any redirects. */
export interface FinalResponse {
  response: Response;
  url: URL;
}

/** The credentials of one request, by where they came from. */
interface RequestCredentials {
  configured?: Record<string, string>;
  /** From the `credentials` option. */
  given?: Record<string, string>;
  /** The `Authorization` value from `oauth` or `tokenCommand`. */
  token?: string;
}

/** Credentials that have just been given a 401, and its `WWW-Authenticate`. */
interface RefusedCredentials extends RequestCredentials {
  challenge?: string;
}

/** The entry's own source of tokens, if it has one. */
function tokenSourceOf(config: AgentConfig): TokenSource | undefined {
  const { oauth, tokenCommand } = config.agent;
  if (oauth?.tokenUrl !== undefined) return cachedToken((signal) => fetchToken(config, oauth, signal));
  return tokenCommand && cachedToken((signal) => runTokenCommand(config, tokenCommand, signal));
}

function dropsTls(from: URL, to: URL): boolean {
  return from.protocol === "https:" && to.protocol === "http:";
}

/** The error for a redirect that we do not follow. `key` is the config key that holds the address. */
function refusedRedirect(
  config: AgentConfig,
  { url, displayUrl }: Destination,
  { headers, status }: Response,
  key: string,
): RemoteError {
  const location = headers.get("location");
  const target = location ? config.quoteLocation(location, url) : "an address that the browser hides";
  const next = location && httpUrl(location, url);
  const fix = next && dropsTls(url, next)
    ? `put its https:// form in "${key}"`
    : `put the final address in "${key}" or, if it is a sign-in page, check "headers" or "oauth"`;
  const reason = `${displayUrl} redirects to ${target}, which is not safe to follow; ${fix}`;
  return new RemoteError("REDIRECT_REFUSED", reason, { status });
}

/** Makes one agent's requests, and decides where they and its credentials may go. */
export class Http {
  readonly config: AgentConfig;
  readonly cardUrl: URL;
  readonly #tokens?: TokenSource;
  /** Whether the entry itself has credentials. */
  readonly #isConfigured: boolean;
  #cardHadCredentials = false;

  constructor(config: AgentConfig) {
    const { card, headers = {} } = config.agent;
    this.config = config;
    this.cardUrl = config.url(card, "card");
    this.#tokens = tokenSourceOf(config);
    this.#isConfigured = !!this.#tokens || Object.keys(headers).length > 0;
  }

  /** Whether a request that has no caller has credentials. */
  get hasCredentials(): boolean {
    return this.#isConfigured || this.#cardHadCredentials;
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

  async #token(tokens: TokenSource, signal: AbortSignal, refused?: string): Promise<string> {
    try {
      const token = await tokens(signal, refused);
      this.config.secrets.hide(withoutScheme(token));
      return token;
    } catch (error) {
      // Whatever went wrong with the token, the agent has been sent nothing that it acted on.
      if (error instanceof Transient) error.unsent = true;
      throw error;
    }
  }

  /** The credentials for one request. Throws if the caller has some and they may not go there. */
  async #credentials(
    { method, url, headers, body }: WireRequest,
    signal: AbortSignal,
    { caller, isPublic, config = this.config }: SendContext,
    refused?: RefusedCredentials,
  ): Promise<RequestCredentials> {
    const { id, agent, card, credentials, secrets } = config;
    const isTrusted = this.#trusts(url);
    if (!isTrusted && isPublic) return {};
    const configured = isTrusted ? secrets.headers(agent.headers) : undefined;
    let given: Record<string, string> | undefined;
    if (credentials) {
      const request = { method, url: url.href, headers: { ...configured, ...headers }, body };
      const asked: CredentialsRequest = { id, agent, card, request, caller, retry: !!refused, signal };
      if (refused) asked.refused = { headers: refused.given ?? {}, challenge: refused.challenge };
      given = await askCredentials(config, credentials, asked);
    }
    // To go on without them would get the caller an anonymous answer that passes for their own.
    if (given && !isTrusted) throw this.#notAllowed("the request would go to", url, false);
    if (given && isPublic) this.#cardHadCredentials = true;
    // A caller who was refused must not be let in on the entry's shared token.
    const usesToken = isTrusted && !given?.authorization && !refused?.given?.authorization;
    const token = this.#tokens && usesToken ? await this.#token(this.#tokens, signal, refused?.token) : undefined;
    return { configured, given, token };
  }

  /** Sends a request and follows its redirects. After a 401 it gets new credentials and tries again, once. */
  async send(
    request: WireRequest,
    displayUrl: string,
    deadline: Deadline,
    context: SendContext = {},
  ): Promise<FinalResponse> {
    const { isPublic, config = this.config } = context;
    const { method, body } = request;
    const { signal } = deadline;
    const mayHaveCredentials = this.#isConfigured || !!config.credentials;
    let { url } = request;
    let renewed: RequestCredentials | undefined;
    let mayRenew = true;
    let redirects = 0;
    while (true) {
      const sent = renewed ?? (mayHaveCredentials ? await this.#credentials({ ...request, url }, signal, context) : {});
      renewed = undefined;
      const headers = { ...sent.configured, ...sent.given, ...request.headers };
      if (sent.token) headers.authorization = sent.token;
      deadline.check();
      const response = await fetchOnce(config, { url, displayUrl }, { method, headers, body, signal });
      const { status } = response;
      if (status === 401 && mayHaveCredentials && mayRenew) {
        mayRenew = false;
        const refused = { ...sent, challenge: response.headers.get("www-authenticate") ?? undefined };
        renewed = await this.#credentials({ ...request, url }, signal, context, refused).catch((error) => {
          discard(response);
          throw error;
        });
        // Without new headers for this caller, the request would go out as the entry's shared identity.
        if (!renewed.given && (sent.given || !renewed.token)) return { response, url };
        discard(response);
        continue;
      }

      // A browser does not say where a redirect leads, so it can only be left to follow one that is harmless.
      const isOpaque = response.type === "opaqueredirect";
      if (isOpaque && method === "GET" && !this.#isConfigured && !sent.given) {
        const followed = await fetchOnce(config, { url, displayUrl }, { headers, signal, redirect: "follow" });
        return { response: followed, url: httpUrl(followed.url) ?? url };
      }
      const location = status >= 300 && status < 400 && response.headers.get("location");
      if (!isOpaque && !location) return { response, url };
      discard(response);
      const next = location && httpUrl(location, url);
      // Only 307 and 308 say that the request was not acted on and is to be repeated as it is.
      if (!next || (method !== "GET" && status < 307) || dropsTls(url, next)) {
        throw refusedRedirect(config, { url, displayUrl }, response, isPublic ? "card" : "url");
      }
      redirects++;
      if (redirects > config.limits.redirects) {
        throw overLimit(`the redirect count of ${displayUrl}`, config.limits, "redirects");
      }
      this.checkDestination(`${displayUrl} redirects to`, url, next, !isPublic);
      url = next;
    }
  }
}
