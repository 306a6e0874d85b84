// Where a request's credentials come from: the entry's `oauth` or `tokenCommand`, and the `credentials` option.
import { CallcardError, type ErrorDetails, messageOf } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentOAuth } from "../../config/agent.ts";
import { Redactor } from "../../http/redactor.ts";
import { checkedHeader } from "../../http/secrets.ts";
import { cachedToken, jwtLifeMs, lasting, requestToken, type Token } from "../../http/token.ts";
import { runProgram } from "../../platform/run_program.ts";
import type { Credentials, CredentialsRequest } from "../options.ts";
import { codeOf, RemoteError } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";

/** Any other code could pass for something that the agent had said, such as `TASK_NOT_FOUND`. */
const KEPT_CODES = /^(CALLER_TOKEN_|LOGIN_|OAUTH_|CONFIG_|ENV_)/;
const MAX_ERROR_LENGTH = 1000;
/** Printable ASCII, without the spaces, quotes and braces that would show it to be a message or JSON. */
const TOKEN = /^[!#-&(-z|~]+$/;

/** The client credentials grant (RFC 6749 §4.4). */
async function clientToken(config: AgentConfig, oauth: AgentOAuth, signal: AbortSignal): Promise<Token> {
  const { secrets, fetch, inErrors: redactor } = config;
  await secrets.load(oauth);
  const url = config.url(oauth.tokenUrl, "oauth.tokenUrl");
  const expand = (key: Exclude<keyof AgentOAuth, "params">): string =>
    secrets.expand(oauth[key] ?? "", `"oauth.${key}"`);
  const [clientId, clientSecret] = [expand("clientId"), expand("clientSecret")];
  secrets.hide(clientSecret);
  const form: Record<string, string> = { grant_type: "client_credentials" };
  for (const [name, template] of Object.entries(oauth.params ?? {})) {
    form[name] = secrets.expand(template, `${quote(name)} in "oauth.params"`, name);
  }
  for (const name of ["scope", "audience", "resource"] as const) form[name] = expand(name) || form[name];
  const fail = (why: string, details: ErrorDetails): RemoteError =>
    new RemoteError("OAUTH_FAILED", `${quote(oauth.tokenUrl)} gave no token (${why}); check "oauth"`, details);
  const asked = { url, form, clientId, clientSecret, fetch, signal, redactor, fail };
  // Every server must take Basic (§2.3.1), yet many register a client for the form fields alone.
  return await requestToken(asked).catch((error) => {
    if (error.status !== 400 && error.status !== 401) throw error;
    return requestToken({ ...asked, clientAuth: "client_secret_post" });
  });
}

/** Runs an entry's `tokenCommand`. An error quotes the program's standard error, and never its output. */
async function commandToken(config: AgentConfig, command: string[], signal: AbortSignal): Promise<Token> {
  await config.secrets.load(command);
  const words = command.map((word) => config.secrets.expand(word, '"tokenCommand"'));
  const { stdout, stderr, failure } = await runProgram(words, signal);
  const accessToken = stdout.trim().replace(/^bearer +/i, "");
  if (!failure && TOKEN.test(accessToken)) return { accessToken, ...lasting(jwtLifeMs(accessToken)) };
  // A program in a verbose mode repeats its token on standard error.
  const printed = new Redactor(config.inErrors);
  for (const word of stdout.split(/[\s"',]+/)) printed.hide(word, 8);
  const said = printed.redact(stderr).trim().slice(-MAX_ERROR_LENGTH);
  const why = failure ?? (accessToken ? "must print the token alone, on one line" : "printed no token");
  const reason = `"tokenCommand" ${quote(command[0])} ${why}${said && `; it said ${JSON.stringify(said)}`}`;
  throw new RemoteError("TOKEN_COMMAND_FAILED", reason);
}

/** The entry's own source of tokens, if it has one. */
export function entryCredentials(config: AgentConfig): Credentials | undefined {
  const { oauth, tokenCommand } = config.agent;
  const tokens = oauth?.tokenUrl !== undefined
    ? cachedToken((signal) => clientToken(config, oauth, signal))
    : tokenCommand && cachedToken((signal) => commandToken(config, tokenCommand, signal));
  return tokens && (async ({ signal, refused }) => {
    const authorization = await tokens(signal, refused?.headers.authorization);
    config.secrets.hideHeader("authorization", authorization);
    return { authorization };
  });
}

/** Whatever went wrong with credentials, the agent has been sent nothing that it acted on. */
function credentialsError(config: AgentConfig, thrown: unknown, isEntrys: boolean): unknown {
  if (isEntrys) return thrown instanceof CallcardError ? Object.assign(thrown, { sent: false }) : thrown;
  const code = codeOf(thrown);
  // The user will copy the command to log in, so only credentials are hidden in it.
  const said = (code === "LOGIN_REQUIRED" ? config.inAnswers : config.inErrors).redact(messageOf(thrown));
  if (!KEPT_CODES.test(code)) {
    const reason = `"credentials" failed, so the request was not sent: ${said}`;
    return new RemoteError("CREDENTIALS_FAILED", reason, { sent: false });
  }
  const { status, retryAfterMs, retryable } = thrown as CallcardError;
  return new RemoteError(code, said, { status, retryAfterMs, retryable, sent: false });
}

/** Calls a source of credentials, and checks and hides what it gives. Gives `undefined` in place of no headers. */
export async function askCredentials(
  config: AgentConfig,
  credentials: Credentials,
  asked: CredentialsRequest,
): Promise<Record<string, string> | undefined> {
  if (asked.caller?.token) config.hideGiven("authorization", asked.caller.token);
  let given;
  try {
    given = await credentials(asked);
  } catch (thrown) {
    throw credentialsError(config, thrown, credentials !== config.credentials);
  }
  if (!given) return undefined;
  if (typeof given !== "object" || Array.isArray(given)) {
    throw new RemoteError("CREDENTIALS_FAILED", '"credentials" must give headers, as in { Authorization: "Bearer …" }');
  }
  let headers: Record<string, string> | undefined;
  for (const [written, value] of given instanceof Headers ? given : Object.entries(given)) {
    if (value === undefined || value === null) continue;
    const name = written.toLowerCase();
    (headers ??= {})[name] = checkedHeader(written, String(value), 'from "credentials"');
    // A signer gives back the headers that it was shown, and those are not its secrets.
    if (headers[name] !== asked.request.headers[name]) config.hideGiven(name, headers[name]);
  }
  return headers;
}
