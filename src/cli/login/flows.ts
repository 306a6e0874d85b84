// The authorization code flow with PKCE, and the device flow (RFC 8628).
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import process from "node:process";
import * as oauth from "oauth4webapi";
import type { Token } from "../../http/token.ts";
import { secureUrl } from "../../http/url.ts";
import { type CallcardError, messageOf } from "../../lib/errors.ts";
import { textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { sleep, withTimeout } from "../../lib/deadline.ts";
import type { Cli } from "../context.ts";
import { oneLine } from "../terminal.ts";
import { type FoundProvider, loginFailed } from "./discovery.ts";
import type { LoginClient } from "./login_file.ts";
import { askProvider, grant, isEntra } from "./provider.ts";

const CALLBACK_PATH = "/callback";
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };
const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const SIGN_IN_MS = 10 * 60_000;
/** The default wait between polls, and what each `slow_down` adds to it (RFC 8628 §3.5). */
const POLL_SECONDS = 5;
/** As far as lost polls slow the next ones down. */
const MAX_POLL_SECONDS = 30;

/** One sign-in. */
export interface SignIn {
  cli: Cli;
  provider: FoundProvider;
  /** From the config. Without it, a client is registered. */
  clientId?: string;
  /** `scope`, `resource` and the like. */
  fields: Record<string, string>;
  signal: AbortSignal;
}

/** Prints a page's address. Nothing is opened until the user, who has been told whose page it is, asks for it. */
function offerPage(cli: Cli, url: URL): void {
  cli.stderr.line(`\nTo sign in, open:\n${url.href}\n`);
  if (!cli.io.inputIsTerminal) return;
  cli.stderr.line("Press Enter to open it in your browser, or Ctrl-C to stop.", "dim");
  cli.io.stdin().once("data", () => {
    const [program, ...args] = OPENERS[process.platform] ?? ["xdg-open"];
    const child = spawn(program, [...args, url.href], { stdio: "ignore", detached: true });
    child.on("error", () => cli.stderr.warning("No browser could be started; open the address yourself"));
    child.unref();
  });
}

/** Says which step failed, if it does. The error keeps the provider's own code as its `cause`. */
async function step<T>({ provider, signal }: SignIn, what: string, work: () => Promise<T>, fix = ""): Promise<T> {
  try {
    return await work();
  } catch (error) {
    signal.throwIfAborted();
    const why = `${quote(provider.server.issuer)} did not ${what} (${messageOf(error)})${fix}`;
    const { cause, retryable } = error as CallcardError;
    throw loginFailed(why, { cause, retryable });
  }
}

/** The config's client, or a new one for this flow (RFC 7591). */
async function clientFor(signIn: SignIn, grantType: string, redirectUris: string[]): Promise<LoginClient> {
  const { clientId, signal, provider } = signIn;
  const { issuer, registration_endpoint: url, grant_types_supported } = provider.server;
  if (clientId) return { clientId };
  const fix = `; create a public client there, and add "oauth": { "clientId": "…" } to the agent's config`;
  if (!url) throw loginFailed(`${quote(issuer)} does not register clients${fix}`);
  const json = {
    client_name: "Callcard",
    application_type: "native",
    token_endpoint_auth_method: "none",
    grant_types: grant_types_supported?.includes("refresh_token") === false
      ? [grantType]
      : [grantType, "refresh_token"],
    response_types: redirectUris.length > 0 ? ["code"] : [],
    redirect_uris: redirectUris,
  };
  return await step(signIn, "register a client", async () => {
    const client = await askProvider(url, { json, signal });
    const [clientId, clientSecret] = [client.client_id, client.client_secret].map(textOf);
    if (!clientId) throw new Error('its answer has no "client_id"');
    return { clientId, clientSecret, clientAuth: clientSecret && textOf(client.token_endpoint_auth_method) };
  }, fix);
}

/** Trades what the sign-in gave for tokens. */
function redeem(signIn: SignIn, client: LoginClient, form: () => Record<string, string>): Promise<LoginClient & Token> {
  const { provider: { server }, fields: { resource }, signal } = signIn;
  const at = { ...client, tokenUrl: server.token_endpoint!, resource };
  return step(signIn, "sign you in", async () => ({ ...client, ...await grant(at, form(), signal) }));
}

function tookTooLong(): CallcardError {
  return loginFailed("nobody signed in in time; run the command again");
}

/**
 * Listens on 127.0.0.1 until the command ends, for the query that the browser comes back with. Any page can send the
 * browser there, so a request without `state` is ignored.
 */
async function listenForCallback(cli: Cli, port: number, state: string): Promise<[string, Promise<URLSearchParams[]>]> {
  const server = createServer((request, response) => {
    const [path, ...query] = (request.url ?? "").split("?");
    const given = new URLSearchParams(query.join("?"));
    const isOurs = path === CALLBACK_PATH && given.get("state") === state;
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    if (!isOurs) return void response.end("This is not the sign-in that Callcard is waiting for.");
    response.end(
      "You can close this tab. Callcard shows the result in your terminal.",
      () => server.emit("back", given),
    );
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw loginFailed(`port ${port} cannot be used (${messageOf(error)}); choose another --port, or use --device`);
  });
  cli.cleanUps.push(() => server.close());
  return [`http://127.0.0.1:${(server.address() as AddressInfo).port}${CALLBACK_PATH}`, once(server, "back")];
}

export async function signInWithBrowser(signIn: SignIn, port: number): Promise<LoginClient & Token> {
  const { cli, provider: { server, isUndescribed }, fields, signal } = signIn;
  if (!server.authorization_endpoint) throw loginFailed(`${quote(server.issuer)} has no sign-in page; try --device`);
  const state = oauth.generateRandomState();
  const code_verifier = oauth.generateRandomCodeVerifier();
  const [redirect_uri, back] = await listenForCallback(cli, port, state);
  const client = await clientFor(signIn, "authorization_code", [redirect_uri]);
  const page = new URL(server.authorization_endpoint);
  const query = {
    // OpenID Connect gives a refresh token only with this. Entra needs none, and would set an admin's consent aside.
    ...(fields.scope?.split(" ").includes("offline_access") && !isEntra(server) && { prompt: "consent" }),
    ...fields,
    response_type: "code",
    client_id: client.clientId,
    redirect_uri,
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(code_verifier),
    code_challenge_method: "S256",
  };
  for (const [name, value] of Object.entries(query)) page.searchParams.set(name, value);
  offerPage(cli, page);

  const [returned] = await withTimeout({ ms: SIGN_IN_MS, signal, timedOut: tookTooLong }, () => back);
  // Without metadata, or with Entra's for any tenant, only the issuer's origin is known.
  const isInexact = isUndescribed || server.issuer.includes("{tenantid}");
  if (isInexact && secureUrl(returned.get("iss"))?.origin === new URL(server.issuer).origin) returned.delete("iss");
  return await redeem(signIn, client, () => {
    const said = textsOf([returned.get("error"), returned.get("error_description")]).join(": ");
    if (said) throw new Error(`it answered ${quote(said)}`);
    const code = oauth.validateAuthResponse(server, { client_id: client.clientId }, returned, state).get("code") ?? "";
    return { grant_type: "authorization_code", code, redirect_uri, code_verifier };
  });
}

export async function signInWithDevice(signIn: SignIn): Promise<LoginClient & Token> {
  const { cli, provider: { server: { issuer, device_authorization_endpoint: url } }, fields, signal } = signIn;
  if (!url) throw loginFailed(`${quote(issuer)} has no device sign-in; leave out --device`);
  const client = await clientFor(signIn, DEVICE_GRANT, []);
  const device = await step(signIn, "start the sign-in", () => askProvider(url, { form: [client, fields], signal }));
  const [userCode, device_code] = [device.user_code, device.device_code].map(textOf);
  const page = secureUrl(device.verification_uri);
  if (!page || !userCode || !device_code) throw loginFailed(`${quote(issuer)} gave no code, or no https page for it`);
  cli.stderr.write("\nYour code is ", [oneLine(userCode), "bold"], "\n");
  offerPage(cli, page);

  const endsAt = Date.now() + (Number(device.expires_in) * 1000 || SIGN_IN_MS);
  let seconds = Math.max(Number(device.interval) || POLL_SECONDS, 1);
  let lost: unknown;
  while (Date.now() < endsAt) {
    await sleep(seconds * 1000, signal);
    try {
      return await redeem(signIn, client, () => ({ grant_type: DEVICE_GRANT, device_code }));
    } catch (error) {
      const { cause, retryable } = error as CallcardError;
      lost = undefined;
      if (cause === "expired_token") break;
      if (cause === "authorization_pending") continue;
      if (cause === "slow_down") seconds += POLL_SECONDS;
      else if (!retryable) throw error;
      else {
        lost = error;
        seconds = Math.max(seconds, Math.min(seconds * 2, MAX_POLL_SECONDS));
      }
    }
  }
  throw lost ?? tookTooLong();
}
