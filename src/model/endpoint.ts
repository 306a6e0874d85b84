import { ConfigError, type ErrorDetails } from "../lib/errors.ts";
import { clip } from "../lib/quote.ts";
import { references } from "../config/env.ts";
import { CREDENTIAL_NAME, type Redactor } from "../http/redactor.ts";
import { Secrets } from "../http/secrets.ts";
import { withoutQuery } from "../http/url.ts";
import { type ModelError, modelError } from "./errors.ts";
import type { ClientSettings } from "./options.ts";

/** Where one request goes, with its references expanded, and how to make errors about it that show no secret. */
export interface ModelEndpoint {
  url: string;
  headers: Record<string, string>;
  redactor: Redactor;
  /** Text from the endpoint or the runtime, made safe to show: without secrets, short, on one line and in quotes. */
  quote(text: string): string;
  /** An error whose `problem` follows the endpoint's URL, as in "answered 500". */
  error(code: string, problem: string, details?: ErrorDetails): ModelError;
}

const MAX_QUOTE = 500;

function invalid(problem: string): ConfigError {
  return new ConfigError("MODEL_OPTIONS_INVALID", problem);
}

/** The URL to post to, and how messages show it. */
function resolveUrl({ baseUrl, style }: ClientSettings, secrets: Secrets): { url: URL; displayUrl: string } {
  const url = secrets.url(baseUrl, '"baseUrl"');
  if (!url) throw invalid('"baseUrl" must start with "https://" or "http://", and hold no user name or password');
  url.pathname = style.path(url.pathname.replace(/\/$/, ""));
  // Some providers take the key in the query, so that is hidden even when it is written out.
  secrets.hide(url.search, "private");
  for (const [name, value] of url.searchParams) {
    if (CREDENTIAL_NAME.test(name)) secrets.hide(value);
  }
  if (references(baseUrl).length === 0) return { url, displayUrl: url.origin + url.pathname };
  for (const part of [url.href, url.host, url.hostname]) secrets.hide(part, "private");
  return { url, displayUrl: withoutQuery(baseUrl) };
}

function resolveHeaders({ apiKey, headers, style }: ClientSettings, secrets: Secrets): Record<string, string> {
  const key = secrets.expand(apiKey, '"apiKey"', "apiKey").trim();
  // The runtime's own error for such a header would quote its value.
  if (/[^ -~]/.test(key)) throw invalid('"apiKey" holds a line break or a character outside ASCII; copy it again');
  secrets.hide(key);
  return { "content-type": "application/json", ...style.headers(key), ...secrets.headers(headers) };
}

export function resolveEndpoint(settings: ClientSettings): ModelEndpoint {
  const { model } = settings;
  // An error has good reason to repeat a header such as `anthropic-beta`.
  const secrets = new Secrets(settings.env, (name) => /-(beta|version)$/i.test(name));
  try {
    const { url, displayUrl } = resolveUrl(settings, secrets);
    return {
      url: url.href,
      headers: resolveHeaders(settings, secrets),
      redactor: secrets.inErrors,
      quote(text) {
        const oneLine = secrets.inErrors.redact(text).replace(/[\s\p{Cc}]+/gu, " ").trim();
        return `"${clip(oneLine, MAX_QUOTE)}"`;
      },
      error: (code, problem, details) => modelError(model, code, `${JSON.stringify(displayUrl)} ${problem}`, details),
    };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw modelError(model, error.code === "INVALID_HEADER" ? "MODEL_OPTIONS_INVALID" : error.code, error.reason);
  }
}
