// One request to a model's API, and its failures in words that show no secret.
import { type Env, references } from "../../config/env.ts";
import { type Failure, failureOf, SILENT } from "../../http/failure.ts";
import type { Fetch } from "../../http/fetch.ts";
import { CREDENTIAL_NAME } from "../../http/redactor.ts";
import { type Reply, request } from "../../http/request.ts";
import { Secrets } from "../../http/secrets.ts";
import { withoutQuery } from "../../http/url.ts";
import { withTimeout } from "../../lib/deadline.ts";
import type { ErrorCode } from "../../lib/error_codes.ts";
import { ConfigError, type ErrorDetails } from "../../lib/errors.ts";
import { type JsonObject, listOf, textOf, tryParse } from "../../lib/json.ts";
import { PAGE_HEADER } from "./anthropic.ts";
import { type ModelError, modelError, quoteReason, refusalOf } from "../errors.ts";
import { objectOf } from "../model.ts";
import type { ApiStyle } from "./style.ts";

const TYPE_STATUSES: [RegExp, number][] = [
  [/authentication|permission|api_key/, 401],
  [/rate_limit|quota/, 429],
  [/invalid_|context_length/, 400],
];

/** Which API to call, and how. */
export interface ApiSettings {
  baseUrl: string;
  model: string;
  apiKey: string;
  headers: Record<string, string>;
  params: JsonObject;
  maxTokens?: number;
  timeout: number;
  maxResponseBytes: number;
  env: Env;
  fetch?: Fetch;
  style: ApiStyle;
}

/** The error of a body or a frame: at the top, in a failed response of Responses, or in OpenRouter's choice. */
function errorOf(json: JsonObject): unknown {
  return json.error || ([json.type, json.object].includes("error") && json) || objectOf(json.response).error ||
    objectOf(listOf(json.choices)[0]).error;
}

/** What a body or a frame says went wrong. */
export function errorIn(json: JsonObject): string | undefined {
  const error = errorOf(json);
  if (!error) return undefined;
  const { message, metadata } = objectOf(error);
  const said = textOf(error) ?? textOf(message) ?? JSON.stringify(error);
  // OpenRouter's own message is "Provider returned error".
  const { raw } = objectOf(metadata);
  return raw ? `${said}: ${gistOf(textOf(raw) ?? JSON.stringify(raw))}` : said;
}

/** The error that a body holds, else the body. JSON is written anew, so that no escape hides a secret from `quote`. */
export function gistOf(text: string): string {
  const json = tryParse(text);
  // Gemini puts its error in a list.
  return json === undefined ? text : errorIn(objectOf([json].flat()[0])) ?? JSON.stringify(json);
}

/** The status that an error inside a 200 stands for: the one that it gives, or that of its type. */
export function statusIn(json: JsonObject): number | undefined {
  const { code, status, status_code, type } = objectOf(errorOf(json));
  const given = [code, status, status_code].map(Number).find((number) => number >= 400 && number < 600);
  return given ?? TYPE_STATUSES.find(([pattern]) => pattern.test(`${type} ${code}`))?.[1];
}

/** Where one request goes, with its references expanded. */
export class ModelEndpoint {
  readonly url: string;
  readonly #headers: Record<string, string>;
  readonly #settings: ApiSettings;
  readonly #secrets: Secrets;

  static async open(settings: ApiSettings, signal: AbortSignal): Promise<ModelEndpoint> {
    const { env, baseUrl, apiKey, headers, model, timeout: ms } = settings;
    // An error has good reason to repeat a header such as `anthropic-beta`.
    const secrets = new Secrets(env, (name) => /-(beta|version)$/i.test(name));
    const timedOut = (): Error => modelError(model, "MODEL_TIMEOUT", `"env" gave no value within ${ms} ms`);
    await withTimeout({ ms: ms || undefined, signal, timedOut }, () => secrets.load(baseUrl, apiKey, headers));
    return new ModelEndpoint(settings, secrets);
  }

  private constructor(settings: ApiSettings, secrets: Secrets) {
    this.#settings = settings;
    this.#secrets = secrets;
    try {
      this.url = this.#resolveUrl();
      this.#headers = this.#resolveHeaders();
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      const code = error.code === "INVALID_HEADER" ? "MODEL_OPTIONS_INVALID" : error.code;
      throw modelError(settings.model, code, error.reason);
    }
  }

  async post(json: JsonObject, signal: AbortSignal): Promise<Reply> {
    const { fetch, timeout: idleMs, maxResponseBytes: maxBytes } = this.#settings;
    const outgoing = { method: "POST", body: JSON.stringify(json), signal, fetch, idleMs, maxBytes };
    // A page's own proxy may allow only certain headers, and then the browser blocks a request that has this one.
    const { [PAGE_HEADER]: pageHeader, ...others } = this.#headers;
    let isBlocked = false;
    let reply: Reply | undefined;
    const fail = (failure: Failure): Error => {
      isBlocked = failure.kind === "blocked";
      return this.#failure(failure, !!reply);
    };
    const send = (headers: Record<string, string>): Promise<Reply> =>
      request(this.url, { ...outgoing, headers, redactor: this.#secrets.inErrors, fail });
    return reply = await send(this.#headers).catch((error) => {
      if (isBlocked && pageHeader && new URL(this.url).hostname !== "api.anthropic.com") return send(others);
      throw error;
    });
  }

  /** Text from the endpoint, made safe to show: without secrets, short, on one line and in quotes. */
  quote(text: string): string {
    return quoteReason(this.#secrets.inErrors.redact(text));
  }

  /** An error whose `problem` follows the endpoint's URL, as in "answered 500". */
  error(code: ErrorCode, problem: string, details?: ErrorDetails): ModelError {
    const { baseUrl, model } = this.#settings;
    const shown = withoutQuery(references(baseUrl).length > 0 ? baseUrl : this.url);
    return modelError(model, code, `${JSON.stringify(shown)} ${problem}`, details);
  }

  interrupted(problem: string): ModelError {
    return this.error("MODEL_INTERRUPTED", `${problem}; try again`, { retryable: true });
  }

  /** The error for a response that is not a success. */
  refusal({ status, redirect, details }: Pick<Reply, "status" | "redirect" | "details">, reason: string): ModelError {
    if (redirect) {
      const problem =
        `redirects to ${redirect}, and a key never follows a redirect; put the final address in "baseUrl"`;
      return this.error("MODEL_REDIRECTED", problem, { status });
    }
    return this.error(...refusalOf(status, reason && this.quote(reason), details), details);
  }

  #failure({ kind, why, details }: Failure, hasReplied: boolean): ModelError {
    const { timeout, maxResponseBytes } = this.#settings;
    if (kind === "too-large") {
      return this.error("MODEL_TOO_LARGE", `sent more than ${maxResponseBytes} bytes; raise "maxResponseBytes"`);
    }
    // Never retried: the model is still working, so asking again would pay for the reply twice.
    if (kind === "silent") {
      const isOwnLimit = why === failureOf(SILENT).why;
      return this.error(
        "MODEL_TIMEOUT",
        isOwnLimit ? `sent nothing for ${timeout} ms; raise "timeout"` : `was silent: ${why}`,
      );
    }
    if (hasReplied) return this.interrupted(`broke off its reply: ${why}`);
    if (kind === "sign-in") return this.error("MODEL_REDIRECTED", `was not reached: ${why}; check "headers"`, details);
    return this.error("MODEL_UNREACHABLE", `could not be reached: ${why}`, details);
  }

  #resolveUrl(): string {
    const { baseUrl, style } = this.#settings;
    const secrets = this.#secrets;
    const url = secrets.url(baseUrl, '"baseUrl"');
    if (!url) throw invalid('"baseUrl" must start with "https://" or "http://", and hold no user name or password');
    url.pathname = style.path(url.pathname.replace(/\/$/, ""));
    // Some providers take the key in the query, so that is hidden even when it is written out.
    for (const [name, value] of url.searchParams) if (CREDENTIAL_NAME.test(name)) secrets.hide(value);
    const expanded = references(baseUrl).length > 0 ? [url.href, url.host, url.hostname] : [];
    for (const part of [url.search, ...expanded]) secrets.hide(part, "private");
    return url.href;
  }

  #resolveHeaders(): Record<string, string> {
    const { apiKey, headers, style } = this.#settings;
    const key = this.#secrets.expand(apiKey, '"apiKey"', "apiKey").trim();
    // The runtime's own error for such a header would quote its value.
    if (/[^ -~]/.test(key)) throw invalid('"apiKey" holds a line break or a character outside ASCII; copy it again');
    this.#secrets.hide(key);
    return { "content-type": "application/json", ...style.headers(key), ...this.#secrets.headers(headers) };
  }
}

function invalid(problem: string): ConfigError {
  return new ConfigError("MODEL_OPTIONS_INVALID", problem);
}
