// The authorization code flow with PKCE, and the device flow (RFC 8628).
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import process from "node:process";
import * as oauth from "oauth4webapi";
import { oauthFailure, requestOptions, secureUrl } from "../../auth/oauth_requests.ts";
import { globalFetch } from "../../http/fetch.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { textOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { sleep } from "../../lib/wait.ts";
import { withTimeout } from "../../lib/with_timeout.ts";
import type { Cli } from "../context.ts";
import { CommandError } from "../errors.ts";
import { oneLine } from "../terminal.ts";
import { type FoundProvider, loginFailed } from "./discovery.ts";
import type { LoginClient, LoginTokens } from "./login_file.ts";
import { clientArguments, REQUEST_MS, tokensOf } from "./tokens.ts";

const CALLBACK_PATH = "/callback";
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };
const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const SIGN_IN_MS = 10 * 60_000;
/** The default wait between polls, and what each `slow_down` adds to it (RFC 8628 §3.5). */
const POLL_SECONDS = 5;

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

interface Callback {
  redirectUri: string;
  /** The query that the browser came back with. */
  parameters: Promise<URLSearchParams>;
  close(): void;
}

/** Listens on 127.0.0.1. Any page can send the browser there, so a request without `state` is ignored. */
async function listenForCallback(port: number, state: string): Promise<Callback> {
  let arrived: (parameters: URLSearchParams) => void;
  const parameters = new Promise<URLSearchParams>((resolve) => {
    arrived = resolve;
  });
  const server = createServer((request, response) => {
    const [path, ...query] = (request.url ?? "").split("?");
    const given = new URLSearchParams(query.join("?"));
    const isOurs = path === CALLBACK_PATH && given.get("state") === state;
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    if (!isOurs) return void response.end("This is not the sign-in that Callcard is waiting for.");
    response.end("You can close this tab. Callcard shows the result in your terminal.", () => arrived(given));
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    const fix = "choose another --port, or use --device";
    throw new CommandError(`Cannot listen on 127.0.0.1:${port}: ${messageOf(error)}; ${fix}`);
  }
  const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}${CALLBACK_PATH}`;
  return { redirectUri, parameters, close: () => void server.close() };
}

/** Makes one request to the provider. `what` names it in an error, whose `cause` is the provider's own code. */
async function ask<T>(
  { provider, signal }: SignIn,
  what: string,
  request: (options: ReturnType<typeof requestOptions>) => Promise<T>,
): Promise<T> {
  try {
    return await withTimeout({ ms: REQUEST_MS, signal }, ({ signal }) => request(requestOptions(globalFetch, signal)));
  } catch (thrown) {
    signal.throwIfAborted();
    const { error, why } = oauthFailure(thrown);
    const { code, message } = loginFailed(`${quote(provider.server.issuer)} did not ${what} (${why})`);
    throw new CallcardError(code, message, { cause: error });
  }
}

/** The config's client, or a new one for this flow (RFC 7591). */
async function clientFor(
  signIn: SignIn,
  flow: Partial<oauth.OmitSymbolProperties<oauth.Client>>,
): Promise<LoginClient> {
  const { clientId, provider: { server } } = signIn;
  if (clientId) return { clientId };
  const fix = `create a public client there, and add "oauth": { "clientId": "…" } to the agent's config`;
  if (!server.registration_endpoint) throw loginFailed(`${quote(server.issuer)} does not register clients; ${fix}`);
  const metadata = { client_name: "Callcard", application_type: "native", token_endpoint_auth_method: "none", ...flow };
  try {
    const client = await ask(signIn, "register a client", async (options) => {
      const response = await oauth.dynamicClientRegistrationRequest(server, metadata, options);
      return await oauth.processDynamicClientRegistrationResponse(response);
    });
    const clientSecret = textOf(client.client_secret);
    const clientAuth = clientSecret && textOf(client.token_endpoint_auth_method);
    return { clientId: String(client.client_id), clientSecret, clientAuth };
  } catch (error) {
    signIn.signal.throwIfAborted();
    throw new CallcardError("LOGIN_FAILED", `${(error as Error).message}; ${fix}`);
  }
}

function grantTypes({ provider: { server } }: SignIn, grant: string): string[] {
  return server.grant_types_supported?.includes("refresh_token") === false ? [grant] : [grant, "refresh_token"];
}

function tokenFields({ fields: { resource } }: SignIn): Record<string, string> {
  return resource ? { resource } : {};
}

function tookTooLong(): CallcardError {
  return loginFailed("nobody signed in in time; run the command again");
}

export async function signInWithBrowser(signIn: SignIn, port: number): Promise<LoginClient & LoginTokens> {
  const { cli, provider: { server, isUndescribed }, fields, signal } = signIn;
  if (!server.authorization_endpoint) throw loginFailed(`${quote(server.issuer)} has no sign-in page; try --device`);
  const state = oauth.generateRandomState();
  const verifier = oauth.generateRandomCodeVerifier();
  const { redirectUri, parameters, close } = await listenForCallback(port, state);
  try {
    const grant_types = grantTypes(signIn, "authorization_code");
    const registered = await clientFor(signIn, { grant_types, response_types: ["code"], redirect_uris: [redirectUri] });
    const page = new URL(server.authorization_endpoint);
    const query = {
      // OpenID Connect gives a refresh token only with this.
      ...(fields.scope?.split(" ").includes("offline_access") && { prompt: "consent" }),
      ...fields,
      response_type: "code",
      client_id: registered.clientId,
      redirect_uri: redirectUri,
      state,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    };
    for (const [name, value] of Object.entries(query)) page.searchParams.set(name, value);
    offerPage(cli, page);

    const returned = await withTimeout({ ms: SIGN_IN_MS, signal, timedOut: tookTooLong }, () => parameters);
    // Without metadata, only the issuer's origin is known.
    if (isUndescribed && secureUrl(returned.get("iss"))?.origin === server.issuer) returned.delete("iss");
    const [client, secret] = clientArguments(registered);
    const answer = await ask(signIn, "sign you in", async (options) => {
      const checked = oauth.validateAuthResponse(server, client, returned, state);
      const all = { ...options, additionalParameters: tokenFields(signIn) };
      const response = await oauth.authorizationCodeGrantRequest(
        server,
        client,
        secret,
        checked,
        redirectUri,
        verifier,
        all,
      );
      return await oauth.processAuthorizationCodeResponse(server, client, response);
    });
    return { ...registered, ...tokensOf(answer) };
  } finally {
    close();
  }
}

export async function signInWithDevice(signIn: SignIn): Promise<LoginClient & LoginTokens> {
  const { cli, provider: { server }, fields, signal } = signIn;
  if (!server.device_authorization_endpoint) {
    throw loginFailed(`${quote(server.issuer)} has no device sign-in; leave out --device`);
  }
  const grant_types = grantTypes(signIn, DEVICE_GRANT);
  const registered = await clientFor(signIn, { grant_types, response_types: [], redirect_uris: [] });
  const [client, secret] = clientArguments(registered);
  const device = await ask(signIn, "start the sign-in", async (options) => {
    const response = await oauth.deviceAuthorizationRequest(server, client, secret, fields, options);
    return await oauth.processDeviceAuthorizationResponse(server, client, response);
  });
  const page = secureUrl(device.verification_uri);
  if (!page) throw loginFailed(`the sign-in page ${quote(device.verification_uri)} is not an https URL`);
  cli.stderr.write("\nYour code is ", [oneLine(device.user_code), "bold"], "\n");
  offerPage(cli, page);

  const endsAt = Date.now() + device.expires_in * 1000;
  let seconds = device.interval ?? POLL_SECONDS;
  while (Date.now() < endsAt) {
    await sleep(Math.max(seconds, 1) * 1000, signal);
    try {
      const answer = await ask(signIn, "sign you in", async (options) => {
        const all = { ...options, additionalParameters: tokenFields(signIn) };
        const response = await oauth.deviceCodeGrantRequest(server, client, secret, device.device_code, all);
        return await oauth.processDeviceCodeResponse(server, client, response);
      });
      return { ...registered, ...tokensOf(answer) };
    } catch (error) {
      const { cause } = error as Error;
      if (cause === "expired_token") break;
      if (cause === "slow_down") seconds += POLL_SECONDS;
      else if (cause !== "authorization_pending") throw error;
    }
  }
  throw tookTooLong();
}
