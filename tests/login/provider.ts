// A real OpenID provider on loopback, and a Callcard agent and MCP handler that it guards.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createLocalJWKSet, jwtVerify } from "jose";
import Provider, { errors } from "oidc-provider";
import { createHandler, createToolkit } from "../../mod.ts";
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { jwtAuth } from "../../src/auth/mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { keyPair } from "../auth/keys.ts";
import { listen } from "../runtimes/servers.ts";

const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const EXCHANGE_GRANT = "urn:ietf:params:oauth:grant-type:token-exchange";
/** A confidential client that may trade tokens. Its secret has characters that HTTP Basic must encode. */
export const TRADER = { clientId: "trader", clientSecret: "a+secret: with/odd_characters~%" };

/** The provider's own pages load a font from the internet, so these take their place. */
function page(ctx, html) {
  ctx.type = "html";
  ctx.body = `<!doctype html>${html}`;
}
const withButton = (ctx, form) => page(ctx, `${form}<button form="${/id="([^"]+)"/.exec(form)[1]}">Go on</button>`);

/** One page that signs the user in and grants all that was asked for, or refuses. */
async function interact(provider, req, res) {
  const { params } = await provider.interactionDetails(req, res);
  if (req.method === "GET") {
    res.setHeader("content-type", "text/html");
    return res.end('<!doctype html><form method="post"><input name="user"><button>Sign in</button></form>');
  }
  const accountId = new URLSearchParams(await text(req)).get("user");
  if (!accountId) return await provider.interactionFinished(req, res, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  await provider.interactionFinished(req, res, { login: { accountId }, consent: { grantId: await grant.save() } });
}

/** A user's JWT for one audience, as a sign-in would give it. */
async function tokenFor(provider, accountId, audience, expiresIn) {
  const client = await provider.Client.find(TRADER.clientId);
  const resourceServer = new provider.ResourceServer(audience, { audience, scope: "ask", accessTokenFormat: "jwt" });
  return await new provider.AccessToken({ accountId, client, resourceServer, expiresIn }).save();
}

/** The provider has no token exchange of its own. It does authenticate the client, and parse the request. */
function addTokenExchange(provider, publicJwk) {
  const keys = createLocalJWKSet({ keys: [publicJwk] });
  provider.registerGrantType(EXCHANGE_GRANT, async (ctx) => {
    const { subject_token, subject_token_type, resource } = ctx.oidc.params;
    const { payload } = await jwtVerify(subject_token, keys).catch(() => {
      throw new errors.InvalidRequest("the subject token is not valid");
    });
    const access_token = await tokenFor(provider, payload.sub, resource, 600);
    ctx.body = { access_token, issued_token_type: subject_token_type, token_type: "Bearer", expires_in: 600 };
  }, ["subject_token", "subject_token_type", "resource"]);
}

/** `tokens` has every token that it gave, and `grants` the grant type of each token request that succeeded. */
export async function startProvider() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const state = { issuer, tokens: [], grants: [], revoked: 0, tokenSeconds: 3600, beforeToken: () => {} };
  const { privateJwk, publicJwk } = await keyPair("one", "RS256");
  const provider = new Provider(issuer, {
    jwks: { keys: [privateJwk] },
    cookies: { keys: ["a-key-for-tests"] },
    clients: [{
      client_id: "configured",
      application_type: "native",
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token", DEVICE_GRANT],
      redirect_uris: ["http://127.0.0.1/callback"],
    }, {
      client_id: TRADER.clientId,
      client_secret: TRADER.clientSecret,
      grant_types: [EXCHANGE_GRANT],
      response_types: [],
      redirect_uris: [],
    }],
    scopes: ["openid", "offline_access", "ask"],
    findAccount: (_ctx, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    renderError: (ctx, out) => page(ctx, JSON.stringify(out)),
    // A refresh token that is used twice then ends the whole login.
    rotateRefreshToken: true,
    ttl: {
      AccessToken: () => state.tokenSeconds,
      DeviceCode: 600,
      Grant: 600,
      IdToken: 600,
      Interaction: 600,
      RefreshToken: 600,
      Session: 600,
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true, allowedPolicy: () => true },
      deviceFlow: {
        enabled: true,
        userCodeInputSource: withButton,
        userCodeConfirmSource: withButton,
        successSource: (ctx) => page(ctx, "<p>Done</p>"),
      },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_ctx, audience) => ({ audience, scope: "ask", accessTokenFormat: "jwt" }),
      },
    },
  });
  addTokenExchange(provider, publicJwk);
  state.tokenFor = (user, audience, seconds = 600) => tokenFor(provider, user, audience, seconds);
  provider.use(async (ctx, next) => {
    if (ctx.path === "/token" && await state.beforeToken() === "drop") return ctx.req.socket.destroy();
    await next();
    if (ctx.path === "/device/auth" && ctx.status === 200) ctx.body.interval = 1;
    if (ctx.path === "/token/revocation" && ctx.status === 200) state.revoked++;
    if (!ctx.body?.access_token) return;
    state.grants.push(ctx.oidc.params.grant_type);
    state.tokens.push(...[ctx.body.access_token, ctx.body.refresh_token].filter(Boolean));
  });
  const callback = provider.callback();
  server.on(
    "request",
    (req, res) => req.url.startsWith("/interaction/") ? interact(provider, req, res) : callback(req, res),
  );
  state[Symbol.asyncDispose] = async () => {
    server.close();
    server.closeAllConnections();
    await once(server, "close");
  };
  return state;
}

/** An agent at `url` and an MCP server at `url`/mcp, which tell callers who they are. `logged` has what they reported. */
export async function startGuarded({ issuer }, storePath, authOptions = {}) {
  const logged = [];
  const log = (...things) => void logged.push(Deno.inspect(things, { depth: 20, strAbbreviateSize: Infinity }));
  const store = await sqliteStore(storePath);
  const site = listen(
    (request) => /\/mcp$/.test(new URL(request.url).pathname) ? mcp(request) : agent(request),
    () => Promise.all([agent.close(), mcp.close()]).then(() => store.close()),
  );
  const authFor = (audience) =>
    jwtAuth({ issuer, jwks: `${issuer}/jwks`, audience, loginScopes: ["ask"], ...authOptions });
  const run = ({ caller, text }) => text === "leak" ? `You sent ${caller.token}` : `You are ${caller.id}`;
  const execute = (_args, { caller }) => Promise.resolve({ output: `You are ${caller.id}`, isError: false });
  const toolkit = await createToolkit({
    skills: [{ name: "whoami", description: "Names the caller", retry: true, run }],
    extraTools: [{
      name: "whoami",
      description: "Names the caller",
      inputSchema: { type: "object" },
      source: "custom",
      execute,
    }],
  });
  const agent = createHandler(toolkit, {
    a2a: { name: "Desk" },
    auth: authFor(site.url),
    store,
    onError: log,
    onTask: log,
  });
  const mcp = createMcpHandler(toolkit, { auth: authFor(`${site.url}/mcp`), onError: log });
  return Object.assign(site, { logged });
}

/** Goes through the provider's pages in a fresh profile, and gives the last page's address and text. */
export async function signIn(browser, url, user, deviceCode) {
  const context = await browser.newContext();
  try {
    const tab = await context.newPage();
    await tab.goto(url);
    if (deviceCode) {
      await tab.fill("[name=user_code]", deviceCode);
      await tab.click("button");
      await tab.waitForSelector("[name=confirm]", { state: "attached" });
      await tab.click("button");
    }
    await tab.fill("[name=user]", user);
    await tab.click("button");
    await tab.waitForURL(/\/callback\?|\/device\/./);
    return { url: new URL(tab.url()), text: await tab.textContent("body") };
  } finally {
    await context.close();
  }
}
