import { CallcardError, messageOf } from "../../lib/errors.ts";
import { isRetryableStatus } from "../../lib/retry.ts";
import { checkedHeader } from "../../http/secrets.ts";
import type { CredentialHeaders, Credentials, CredentialsRequest } from "../credentials.ts";
import { codeOf, RemoteError, responseDetails, Transient } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";

/** Any other code could pass for something that the agent had said, such as `TASK_NOT_FOUND`. */
const KEPT_CODES = /^(CALLER_TOKEN_|LOGIN_|OAUTH_|CONFIG_|ENV_)/;

function credentialsError(config: AgentConfig, thrown: unknown): RemoteError {
  // The user will copy the command to log in, so only credentials are hidden in it.
  const redactor = codeOf(thrown) === "LOGIN_REQUIRED" ? config.inAnswers : config.inErrors;
  const said = redactor.redact(messageOf(thrown));
  if (!(thrown instanceof CallcardError) || !KEPT_CODES.test(thrown.code)) {
    return new RemoteError("CREDENTIALS_FAILED", `"credentials" failed, so the request was not sent: ${said}`);
  }
  const details = responseDetails(thrown);
  const isRetryable = thrown instanceof RemoteError ? thrown.retryable : isRetryableStatus(thrown.status ?? 0);
  return isRetryable ? new Transient(thrown.code, said, true, details) : new RemoteError(thrown.code, said, details);
}

/** Calls the `credentials` option, and checks and hides what it gives. Gives `undefined` in place of no headers. */
export async function askCredentials(
  config: AgentConfig,
  credentials: Credentials,
  asked: CredentialsRequest,
): Promise<Record<string, string> | undefined> {
  if (asked.caller?.token) config.hideGiven("authorization", asked.caller.token);
  let given: CredentialHeaders;
  try {
    given = await credentials(asked);
  } catch (thrown) {
    throw credentialsError(config, thrown);
  }
  if (!given) return undefined;
  if (typeof given !== "object" || Array.isArray(given)) {
    throw new RemoteError("CREDENTIALS_FAILED", '"credentials" must give headers, as in { Authorization: "Bearer …" }');
  }
  const headers: Record<string, string> = {};
  for (const [written, value] of given instanceof Headers ? given : Object.entries(given)) {
    if (value === undefined || value === null) continue;
    const name = written.toLowerCase();
    headers[name] = checkedHeader(written, String(value), 'from "credentials"');
    // A signer gives back the headers that it was shown, and those are not its secrets.
    if (headers[name] !== asked.request.headers[name]) config.hideGiven(name, headers[name]);
  }
  return Object.keys(headers).length > 0 ? headers : undefined;
}
