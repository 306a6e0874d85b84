// `login` and `logout`.
import type { Agent } from "../config/agent.ts";
import { type Env, expand } from "../config/env.ts";
import { httpUrl } from "../http/url.ts";
import { messageOf } from "../lib/errors.ts";
import { quote } from "../lib/quote.ts";
import { onlyPositional, portOf } from "./arguments.ts";
import { chooseAgent } from "./config.ts";
import { type Cli, interruption } from "./context.ts";
import { ownCredential } from "./login/credentials.ts";
import { findProvider, type FoundProvider, loginFailed } from "./login/discovery.ts";
import { signInWithBrowser, signInWithDevice } from "./login/flows.ts";
import { type Login, loginKey, readLogins, updateLogin } from "./login/login_file.ts";
import { askProvider, isEntra } from "./login/provider.ts";
import { oneLine } from "./terminal.ts";

const OPENID_SCOPES = ["openid", "profile", "email", "offline_access"];

/** The origins that the config lets have the agent's credentials. */
function originsOf({ card, url, allowOrigins = [] }: Agent, env: Env): string[] {
  const templates = [card, ...url ? [url] : [], ...allowOrigins];
  return [...new Set(templates.flatMap((template) => httpUrl(expand(template, env, "A URL"))?.origin ?? []))];
}

/** What to ask the provider for. The config wins over what the agent says. */
function requestFields(
  agent: Agent,
  env: Env,
  { server, scopes, resource }: FoundProvider,
): Record<string, string> {
  const { params, scope, audience, resource: configuredResource } = agent.oauth ?? {};
  const configured = Object.entries({ ...params, scope, audience, resource: configuredResource })
    .flatMap(([name, template]) => template ? [[name, expand(template, env, `"oauth.${name}"`)]] : []);
  const fields: Record<string, string> = Object.fromEntries(configured);

  const offered = (name: string): string[] => server.scopes_supported?.includes(name) ? [name] : [];
  const usual = new Set([...scopes.length ? scopes : offered("openid"), ...offered("offline_access")]);
  if (!fields.scope && usual.size) fields.scope = [...usual].join(" ");
  // Entra's first endpoints still take a `resource`. Its v2 ones refuse any but the scope's own.
  const goesByScope = isEntra(server) && server.token_endpoint!.includes("/v2.0/");
  if (goesByScope && !fields.scope?.split(" ").some((name) => !OPENID_SCOPES.includes(name))) {
    const fix = `add "scope": "api://…/.default offline_access" to its "oauth", with the agent's own id`;
    throw loginFailed(`the agent names no scope, so Entra would give it your token for Microsoft Graph; ${fix}`);
  }
  // Auth0 names the API with `audience`, and Google with a scope that is a URL.
  const namesApi = goesByScope || fields.resource || fields.audience || fields.scope?.includes("://");
  if (!namesApi) fields.resource = resource ?? loginKey(agent, env);
  return fields;
}

/** A card is other people's text, so the user sees who would get what before anything is opened. */
function announce(
  cli: Cli,
  id: string,
  origins: string[],
  provider: FoundProvider,
  fields: Record<string, string>,
): void {
  const { issuer, authorization_endpoint, device_authorization_endpoint, token_endpoint } = provider.server;
  const endpoints = [authorization_endpoint, device_authorization_endpoint, token_endpoint];
  const hosts = new Set(endpoints.flatMap((endpoint) => endpoint ? new URL(endpoint).origin : []));
  hosts.delete(new URL(issuer).origin);
  const row = (label: string, text?: string): void => {
    if (text) cli.stderr.labelled(label.padEnd(15), oneLine(text));
  };
  row("Agent", provider.card ? `${id}, which calls itself ${quote(provider.card.name)}` : id);
  row("Token goes to", origins.join(", "));
  row("Provider", hosts.size ? `${issuer}, with endpoints at ${[...hosts].join(", ")}` : issuer);
  row("Token is for", fields.resource ?? fields.audience);
  row("Scopes", fields.scope);
}

export async function run(cli: Cli): Promise<number> {
  const port = portOf(cli) ?? 0;
  const { agent, options } = await chooseAgent(cli, onlyPositional(cli));
  const { id, env } = options;
  const own = ownCredential(agent);
  if (own) throw loginFailed(`agent ${quote(id)} gets its token from "${own}" in the config; remove that first`);
  // Nobody should sign in only to learn that the file is damaged.
  readLogins(cli);

  const signal = interruption(cli);
  const origins = originsOf(agent, env);
  const provider = await findProvider(agent, origins, { ...options, signal });
  const fields = requestFields(agent, env, provider);
  announce(cli, id, origins, provider, fields);

  const clientId = agent.oauth?.clientId && expand(agent.oauth.clientId, env, '"oauth.clientId"');
  const signIn = { cli, provider, clientId, fields, signal };
  const granted = await (cli.has("device") ? signInWithDevice(signIn) : signInWithBrowser(signIn, port));
  const { issuer, token_endpoint: tokenUrl, revocation_endpoint: revocationUrl } = provider.server;
  const login = { origins, issuer, tokenUrl: tokenUrl!, revocationUrl, resource: fields.resource, ...granted };
  await updateLogin(cli, loginKey(agent, env), () => login);
  cli.stderr.line(`Logged in to ${oneLine(id)}.`, "green");
  if (!login.refreshToken && login.expiresAt) {
    cli.stderr.warning(
      `The provider gave no refresh token, so the login ends at ${new Date(login.expiresAt).toLocaleString()}`,
    );
  }
  return 0;
}

/** Asks the provider to end a login. Gives the reason if it may not have. */
async function revoke(login: Login): Promise<string | undefined> {
  if (!login.revocationUrl) return "it offers no way to";
  const token = login.refreshToken ?? login.accessToken;
  return await askProvider(login.revocationUrl, { form: [login, { token }] }).then(() => undefined, messageOf);
}

export async function logout(cli: Cli): Promise<number> {
  const { agent, options: { id, env } } = await chooseAgent(cli, onlyPositional(cli));
  let removed: Login | undefined;
  await updateLogin(cli, loginKey(agent, env), (login) => void (removed = login));
  const why = removed && await revoke(removed);
  cli.stderr.line(oneLine(removed ? `Logged out of ${id}.` : `You were not logged in to ${id}.`));
  if (why) {
    cli.stderr.warning(
      `The tokens are gone from this machine, but ${quote(removed!.issuer)} did not revoke them: ${why}`,
    );
  }
  return 0;
}
