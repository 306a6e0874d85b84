import { ConfigError } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { type Env, expand, read, references } from "../config/env.ts";
import { isCredentialName, Redactor } from "./redactor.ts";
import { httpUrl } from "./url.ts";

/**
 * A credential is hidden from everything. What is only private, such as a host or a project's name from the environment,
 * is hidden from errors: an answer has good reason to hold it.
 */
export type Secrecy = "credential" | "private";

/** Hiding less would garble ordinary text, and such a value can be guessed anyway. */
const MIN_LENGTH = 4;
/** A short word or number, as in `"AUTH_MODE": "none"`, `"MAX_TOKENS": "1000"` or `"API_KEY": "ollama"`. */
const SETTING = /^([a-z]{1,7}|\d{1,7})$/i;
const PASSWORD_NAME = /(?<!by)pass(word|wd)?$|pwd$/i;
/** The password in a connection string's `//user:password@`. */
const USER_PASSWORD = /\/\/[^\s/:@]*:([^\s/]+)@/g;
/** A `name=value` in a query, a connection string or an option. */
const PAIR = /(?<![\w-])([\w-]+)=([^\s&;]+)/g;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const FORBIDDEN_IN_HEADER = /[^\t -~\x80-\xff]/;

function secrecyOf(name: string, value: string): Secrecy {
  return isCredentialName(name) && (PASSWORD_NAME.test(name) || !SETTING.test(value)) ? "credential" : "private";
}

/** A header's value after a scheme such as "Bearer", since a server may repeat that part alone. */
export function withoutScheme(value: string): string {
  return value.trimStart().replace(/^\w+ +/, "").trimEnd();
}

/** A header's value, trimmed. `fetch` would refuse a bad one too, but with the value in its message. */
export function checkedHeader(name: string, value: string, source?: string): string {
  const trimmed = value.trim();
  if (HEADER_NAME.test(name) && !FORBIDDEN_IN_HEADER.test(trimmed)) return trimmed;
  const where = source ? `header ${quote(name)} ${source}` : `header ${quote(name)}`;
  throw new ConfigError(
    "INVALID_HEADER",
    `${where} has a line break or a character that HTTP does not allow; remove it`,
  );
}

/**
 * Expands the `${NAME}` references in the config of one agent, MCP server or model, and remembers the secrets that it
 * meets, so that they can be removed from whatever comes back.
 */
export class Secrets {
  inErrors = new Redactor();
  inAnswers = new Redactor();
  /** The environment, in which a value that has to be waited for is the one that `load` last got. */
  readonly env: Env = (name: string) => (this.#loaded.get(name) ?? (() => read(this.#source, name)))();
  readonly #source: Env;
  /** Each returns a value, or throws why there is none. */
  readonly #loaded = new Map<string, () => unknown>();
  readonly #isPublic?: (name: string) => boolean;
  /** What each template last came to. Most never change, and are expanded for every request. */
  readonly #expanded = new Map<string, string>();
  /** The variables that each template reads. */
  readonly #variables = new Map<string, string[]>();

  /** The value of a variable or header for whose name `isPublic` is true is never hidden. */
  constructor(env: Env, isPublic?: (name: string) => boolean) {
    this.#source = env;
    this.#isPublic = isPublic;
  }

  /**
   * Waits for the variables that these templates read, which may be in lists or objects. Call it before they are
   * expanded, which is where a failure is thrown, since only that knows what the variable is for.
   */
  async load(...templates: unknown[]): Promise<void> {
    const waits: Promise<unknown>[] = [];
    for (const name of this.#variablesIn(templates)) {
      const keep = (get: () => unknown): unknown => this.#loaded.set(name, get);
      const keepFailure = (error: unknown): unknown =>
        keep(() => {
          throw error;
        });
      try {
        const found = read(this.#source, name);
        if (found instanceof Promise) waits.push(found.then((value) => keep(() => value), keepFailure));
        else this.#loaded.delete(name);
      } catch (error) {
        keepFailure(error);
      }
    }
    if (waits.length) await Promise.all(waits);
  }

  #variablesIn(templates: unknown, found = new Set<string>()): Set<string> {
    if (typeof templates === "string") {
      if (!this.#variables.has(templates)) this.#variables.set(templates, references(templates));
      for (const name of this.#variables.get(templates)!) found.add(name);
    } else for (const member of Object.values(templates ?? {})) this.#variablesIn(member, found);
    return found;
  }

  /** Secrets that hide all that these do, and up to `maxSecrets` more, which these never learn of. */
  child(maxSecrets?: number): Secrets {
    const child = new Secrets(this.env, this.#isPublic);
    child.inErrors = new Redactor(this.inErrors, maxSecrets);
    child.inAnswers = new Redactor(this.inAnswers, maxSecrets);
    return child;
  }

  /** Hides the value of a header, as its name calls for. */
  hideHeader(name: string, value: string): void {
    if (this.#isPublic?.(name)) return;
    const bare = withoutScheme(value);
    const secrecy = secrecyOf(name, bare);
    this.hide(bare, secrecy);
    // The token in "Bearer test" is too plain to hide alone, but is known by its scheme.
    if (bare && secrecy !== secrecyOf(name, value.trim())) this.#hideWithin(value.trim(), bare);
  }

  /** Hides a value from now on. */
  hide(value: string, secrecy: Secrecy = "credential"): void {
    this.inErrors.hide(value, MIN_LENGTH);
    if (secrecy === "credential") this.inAnswers.hide(value, MIN_LENGTH);
  }

  /** Expands a template. `where` starts an error's message. `name` is that of the header or option that it is for. */
  expand(template: string, where: string, name = ""): string {
    if (typeof template !== "string") throw new ConfigError("CONFIG_INVALID", `${where} must be a string`);
    const used: [string, string][] = [];
    const text = expand(template, this.env, where, (value, variable) => used.push([variable, value]));
    const key = `${name}:${template}`;
    if (this.#expanded.get(key) === text && !this.inErrors.forgotten) return text;
    this.#expanded.set(key, text);
    for (const [variable, value] of used) {
      if (this.#isPublic?.(variable)) continue;
      for (const known of [variable, name]) this.hide(value, secrecyOf(known, value));
    }
    if (isCredentialName(name)) this.hideHeader(name, text.trim());
    this.#hideCredentialsIn(text);
    return text;
  }

  /** Hides a credential only where it stands in `context`. */
  #hideWithin(context: string, secret: string): void {
    const replacement = context.replace(secret, "[redacted]");
    for (const redactor of [this.inErrors, this.inAnswers]) redactor.hide(context, MIN_LENGTH, replacement);
  }

  /** Hides the credentials inside a longer value, such as a database's URL. */
  #hideCredentialsIn(text: string): void {
    for (const [, name, value] of text.matchAll(PAIR)) {
      if (isCredentialName(name)) this.hide(value, secrecyOf(name, value));
    }
    for (const [, password] of text.matchAll(USER_PASSWORD)) {
      // In `postgres://postgres:postgres@db` it is also a name, and so is hidden only where it stands as a password.
      if (text.split(password).length === 2) this.hide(password);
      else this.#hideWithin(`:${password}@`, password);
    }
  }

  /** Expands a URL. Gives `undefined` unless it is `http` or `https`, with no user name or password. */
  url(template: string, where: string): URL | undefined {
    const url = httpUrl(this.expand(template, where));
    if (!url) return undefined;
    // One variable may hold the whole URL, and a server may repeat just one part of it.
    for (const [name, part] of [["", url.hostname], ["", url.pathname], ...url.searchParams]) {
      if (!template.includes(part)) this.hide(part, secrecyOf(name, part));
    }
    return url;
  }

  /** Expands and checks headers. Their names come back in lower case. */
  headers(templates: Record<string, string> = {}): Record<string, string> {
    const headers: Record<string, string> = {};
    for (const [name, template] of Object.entries(templates)) {
      const value = checkedHeader(name, this.expand(template, `header ${quote(name)}`, name));
      if (!isCredentialName(name)) this.hideHeader(name, value);
      headers[name.toLowerCase()] = value;
    }
    return headers;
  }
}
