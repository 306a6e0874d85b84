import { CallcardError, ConfigError, messageOf } from "../../lib/errors.ts";
import { textOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { Agent } from "../../config/agent.ts";
import type { Fetch } from "../../http/fetch.ts";
import type { Redactor } from "../../http/redactor.ts";
import { Secrets } from "../../http/secrets.ts";
import { runtimeEnv } from "../../platform/env.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { limitsOf, type LoginCredentials, type RemoteLimits, type RemoteOptions } from "../options.ts";
import { RemoteError } from "../errors.ts";

/** How many of the latest values from `credentials` are hidden from every call, and not only from their own. */
const MAX_RECENT_SECRETS = 32;

/** One configured agent: its entry, its limits and its secrets, and how to word an error about it. */
export class AgentConfig {
  readonly agent: Agent;
  readonly limits: Required<RemoteLimits>;
  readonly fetch?: Fetch;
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
    this.fetch = options.fetch;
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

  /** The error that a user gets for anything thrown during a call. It has no `cause`, which could hold the URL. */
  explain(thrown: unknown): CallcardError {
    const error = thrown instanceof CallcardError
      ? thrown
      : new RemoteError("CALL_FAILED", this.inErrors.redact(messageOf(thrown)));
    // An agent with no name yet goes by its card's URL, but only in a config error: other reasons already give it.
    // What comes before an "@" may be a password.
    const subject = this.name ?? (error instanceof ConfigError ? textOf(this.agent.card)?.replace(/^.*@/s, "") : "");
    const reason = error.message;
    const message = `Cannot call agent${subject ? ` ${quote(subject)}` : ""}: ${reason}`;
    return new (error.constructor as typeof CallcardError)(error.code, message, { ...error, subject, reason });
  }
}
