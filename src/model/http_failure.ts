import { readText } from "../http/body.ts";
import { type JsonObject, listOf, textOf, tryParse } from "../lib/json.ts";
import { isRetryableStatus, retryAfterMs } from "../lib/retry.ts";
import { withoutQuery } from "../http/url.ts";
import type { ModelEndpoint } from "./endpoint.ts";
import type { ModelError } from "./errors.ts";
import type { Posted } from "./post.ts";
import { objectOf } from "./style.ts";

const MAX_ERROR_BYTES = 65_536;

/** Where providers put an error: at the top, in a failed response of the Responses API, or in OpenRouter's choice. */
function findError(json: JsonObject): unknown {
  if (json.type === "error" && !json.error) return json;
  return json.error || objectOf(json.response).error || objectOf(listOf(json.choices)[0]).error;
}

/** What a body or a frame says went wrong, if it is an error. */
export function errorIn(json: JsonObject): string | undefined {
  const error = findError(json);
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

function diagnose(status: number): [code: string, advice: string] {
  if (status === 401 || status === 403) return ["MODEL_UNAUTHORIZED", 'check "apiKey"'];
  if (status === 404 || status === 405) return ["MODEL_NOT_FOUND", 'check "baseUrl", "style" and "model"'];
  if (status === 429) return ["MODEL_RATE_LIMITED", "try again later, or check the account's quota"];
  if (isRetryableStatus(status)) return ["MODEL_UNAVAILABLE", "try again later"];
  return ["MODEL_BAD_REQUEST", "change the request or the client's options"];
}

/** What a response that is not a success says, secrets and all. Empty if its body is huge or broken. */
export async function readReason({ status, body }: Posted): Promise<string> {
  if (status < 400) return "";
  const text = await readText(new Response(body), MAX_ERROR_BYTES).catch(() => undefined);
  return gistOf(text ?? "");
}

/** The error for a response that is not a success. */
export function httpFailure({ status, headers }: Posted, reason: string, endpoint: ModelEndpoint): ModelError {
  // A browser shows a redirect as status 0, without its target.
  if (status < 400) {
    const location = headers.get("location");
    const target = location ? ` to ${endpoint.quote(withoutQuery(location))}` : "";
    const problem = `redirects${target}, and a key never follows a redirect; put the final address in "baseUrl"`;
    return endpoint.error("MODEL_REDIRECTED", problem, { status });
  }
  const [code, advice] = diagnose(status);
  const wait = retryAfterMs(headers);
  const said = reason ? `: ${endpoint.quote(reason)}` : "";
  const asked = wait ? ` and asked for a wait of ${Math.ceil(wait / 1000)} s` : "";
  return endpoint.error(code, `answered ${status}${asked}${said}; ${advice}`, { status, retryAfterMs: wait });
}
