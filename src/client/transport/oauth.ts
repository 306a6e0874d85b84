import { discard } from "../../http/body.ts";
import type { AgentOAuth } from "../../config/agent.ts";
import { type JsonObject, textOf, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { formEncode } from "../../http/redactor.ts";
import { retryAfterMs } from "../../lib/retry.ts";
import { renewalTime, type Token } from "../../http/token_cache.ts";
import { RemoteError, Transient } from "../errors.ts";
import { fetchOnce, readBody } from "./network.ts";
import type { AgentConfig } from "./agent_config.ts";

/** The fields of a token request, apart from the client's credentials. */
function tokenForm(config: AgentConfig, oauth: AgentOAuth): Record<string, string> {
  const form: Record<string, string> = { grant_type: "client_credentials" };
  for (const [name, template] of Object.entries(oauth.params ?? {})) {
    form[name] = config.secrets.expand(template, `${quote(name)} in "oauth.params"`, name);
  }
  for (const name of ["scope", "audience", "resource"] as const) {
    const value = config.secrets.expand(oauth[name] ?? "", `"oauth.${name}"`);
    if (value) form[name] = value;
  }
  return form;
}

/** The client credentials grant (RFC 6749 §4.4). It follows no redirect. */
export async function fetchToken(config: AgentConfig, oauth: AgentOAuth, signal: AbortSignal): Promise<Token> {
  const destination = { url: config.url(oauth.tokenUrl, "oauth.tokenUrl"), displayUrl: quote(oauth.tokenUrl) };
  const id = config.secrets.expand(oauth.clientId, '"oauth.clientId"');
  const secret = config.secrets.expand(oauth.clientSecret, '"oauth.clientSecret"');
  const form = tokenForm(config, oauth);
  const basic = btoa(`${formEncode(id)}:${formEncode(secret)}`);
  config.secrets.hide(secret);
  config.secrets.hide(basic);
  const post = (headers: Record<string, string>, fields?: Record<string, string>): Promise<Response> =>
    fetchOnce(config, destination, {
      method: "POST",
      headers: { accept: "application/json", "content-type": "application/x-www-form-urlencoded", ...headers },
      body: `${new URLSearchParams({ ...form, ...fields })}`,
      signal,
    });

  // Every server must take Basic (§2.3.1), yet many register a client for the form fields alone.
  let response = await post({ authorization: `Basic ${basic}` });
  if (response.status === 400 || response.status === 401) {
    discard(response);
    response = await post({}, { client_id: id, client_secret: secret });
  }
  const { status, ok, headers } = response;
  const body: JsonObject = Object(tryParse(await readBody(config, destination, response, "responseBytes", signal)));
  const token = textOf(body.access_token);
  if (!ok || !token || /[^ -~]/.test(token)) {
    const description = textOf(body.error_description ?? body.error);
    const location = headers.get("location");
    const target = location ? ` to ${config.quoteLocation(location, destination.url)}` : "";
    const quoted = description ? ` ${config.quote(description)}` : "";
    // A browser shows a redirect as status 0.
    const why = !ok && status < 400 ? `it redirects${target}` : `HTTP ${status}${quoted}`;
    const reason = `${destination.displayUrl} gave no token (${why}); check "oauth"`;
    const details = ok ? undefined : { status, retryAfterMs: retryAfterMs(headers) };
    throw status === 429 || status >= 500
      ? new Transient("OAUTH_FAILED", reason, true, details)
      : new RemoteError("OAUTH_FAILED", reason, details);
  }
  const lifeMs = Number(body.expires_in) * 1000 || Infinity;
  return { header: `Bearer ${token}`, renewAt: renewalTime(lifeMs) };
}
