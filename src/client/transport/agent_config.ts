import { CallcardError, ConfigError, messageOf } from "../../lib/errors.ts";
import { textOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { Agent } from "../../config/agent.ts";
import { type Fetch, globalFetch } from "../../http/fetch.ts";
import type { Redactor } from "../../http/redactor.ts";
import { Secrets } from "../../http/secrets.ts";
import { runtimeEnv } from "../../platform/env.ts";
import type { AgentCard } from "../../protocol/card.ts";
import type { LoginCredentials } from "../credentials.ts";
import { RemoteError, responseDetails, reworded } from "../errors.ts";
import { limitsOf, type RemoteLimits, type RemoteOptions } from "../options.ts";

/** How many of the latest values from `credentials` are hidden from every call, and not only from their own. */
const MAX_RECENT_SECRETS = 32;

/** One configured agent: its entry, its limits and its secrets, and how to word an error about it. */
export class AgentConfig {
  readonly agent: Agent;
  readonly limits: Required<RemoteLimits>;
  readonly fetch: Fetch;
  readonly credentials?: LoginCredentials;
  /** The secrets of the entry itself, which are the same for every caller. */
  readonly secrets: Secrets;
  /** Those, and the latest values from `credentials`, whoever they were for. */
  readonly #recent: Secrets;
  /** Those, and every value from `credentials` that this call has used. */
  readonly #own: Secrets;
  /** The config's key for the agent. */
  readonly id?: string;
  /** The config's key for the agent, or else the name on its card once that is known. */
  name?: string;
  /** The card, once it has been found. */
  card?: AgentCard;

  /** `shared` is given only by `forCall`. */
  constructor(agent: Agent, options: RemoteOptions & { id?: string }, shared?: AgentConfig) {
    this.agent = agent;
    this.limits = limitsOf(options.limits);
    this.fetch = options.fetch ?? globalFetch;
    this.credentials = options.credentials;
    this.secrets = shared?.secrets ?? new Secrets(options.env ?? runtimeEnv);
    this.#recent = shared ? shared.#recent : this.secrets.child(MAX_RECENT_SECRETS);
    this.#own = this.#recent.child();
    this.id = options.id;
    this.name = shared?.name ?? options.id;
    this.card = shared?.card;
  }

  /**
   * The config for one call. It hides that call's credentials for as long as the call lasts, however many other calls
   * run, and they are freed with it.
   */
  forCall(): AgentConfig {
    return this.credentials ? new AgentConfig(this.agent, this, this) : this;
  }

  /** Hides a header's value that came from `credentials`. `name` is in lower case. */
  hideGiven(name: string, value: string): void {
    this.#recent.hideHeader(name, value);
    this.#own.hideHeader(name, value);
  }

  /** For errors: hides every header's value, and whatever came from the environment. */
  get inErrors(): Redactor {
    return this.#own.inErrors;
  }

  /** For answers: hides only credentials. */
  get inAnswers(): Redactor {
    return this.#own.inAnswers;
  }

  /** Expands the URL that the entry gives under `key`. */
  url(template: string, key: string): URL {
    const url = this.secrets.url(template, `"${key}"`);
    if (url) return url;
    const reason = `"${key}" must be an http:// or https:// URL with no password in it (use "headers" for that)`;
    throw new ConfigError("INVALID_URL", template.includes("@") ? reason : `${reason}, not ${quote(template)}`);
  }

  /** Redacts and quotes someone else's text for a message. */
  quote(text: string): string {
    return quote(this.inErrors.redact(text));
  }

  /** Quotes where a redirect leads. A password, query or path parameter may be a secret, and is left out. */
  quoteLocation(location: string, from: URL): string {
    if (!URL.canParse(location, from)) return "something that is not a URL";
    const { protocol, host, pathname } = new URL(location, from);
    return this.quote(host ? `${protocol}//${host}${pathname.replace(/;.*/, "")}` : protocol);
  }

  /** The error that a user gets for anything thrown during a call. It has no `cause`, which could hold the URL. */
  explain(thrown: unknown): CallcardError {
    const isOurs = thrown instanceof CallcardError;
    const reason = isOurs ? thrown.message : this.inErrors.redact(messageOf(thrown));
    const subject = this.#subjectOf(thrown);
    const message = subject ? `Cannot call agent ${quote(subject)}: ${reason}` : `Cannot call agent: ${reason}`;
    if (!isOurs || thrown instanceof RemoteError) return reworded(thrown, message, { subject, reason });
    const SameClass = thrown.constructor as typeof CallcardError;
    return new SameClass(thrown.code, message, { ...responseDetails(thrown), subject, reason });
  }

  /** An agent with no name yet goes by its card's URL, but only in a config error: other reasons already give it. */
  #subjectOf(thrown: unknown): string | undefined {
    if (this.name !== undefined || !(thrown instanceof ConfigError)) return this.name;
    // What comes before an "@" may be a password.
    return textOf(this.agent.card)?.replace(/^.*@/s, "");
  }
}
