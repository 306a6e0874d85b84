// The ways of providers that cannot be run here, played by a server on loopback.
import { assertEquals } from "@std/assert";
import { join } from "node:path";
import { assertFails, folderWith } from "../cli/kit.ts";
import { v1Card } from "../client/fake_agent.ts";
import { listen } from "../runtimes/servers.ts";

/** An agent that names a provider with Entra's paths. `polls` are the answers of its token endpoint, in turn. */
async function setUp(scopes, polls = []) {
  const site = listen(({ url }) => {
    const { origin, pathname } = new URL(url);
    const at = (name) => `${origin}/organizations/oauth2/v2.0/${name}`;
    if (url === at("token")) return polls.shift();
    const page = {
      "/.well-known/agent-card.json": v1Card({}, { url: `${origin}/rpc` }),
      "/.well-known/oauth-protected-resource": {
        resource: origin,
        authorization_servers: [`${origin}/organizations/v2.0`],
        scopes_supported: scopes,
      },
      "/organizations/v2.0/.well-known/openid-configuration": {
        issuer: `${origin}/{tenantid}/v2.0`,
        authorization_endpoint: at("authorize"),
        device_authorization_endpoint: at("devicecode"),
        token_endpoint: at("token"),
        scopes_supported: ["openid", "offline_access"],
      },
      "/organizations/oauth2/v2.0/devicecode": {
        device_code: "d",
        user_code: "A",
        verification_uri: origin,
        interval: 1,
      },
    }[pathname];
    return page ? Response.json(page) : new Response(null, { status: 401 });
  });
  const folder = await folderWith({ "mcp.json": { agents: { desk: { card: site.url, oauth: { clientId: "c" } } } } });
  return {
    login: (...args) => folder.start(["login", ...args], { env: { XDG_CONFIG_HOME: join(folder.path, "config") } }),
    [Symbol.asyncDispose]: () => Promise.all([site[Symbol.asyncDispose](), folder[Symbol.asyncDispose]()]),
  };
}

Deno.test("Entra is asked for the agent's scope, with no resource and no forced consent", async () => {
  await using user = await setUp(["an-app-id/.default"]);
  await using login = user.login();
  const { searchParams } = new URL((await login.until(/open:\s+(http\S+)\s/))[1]);
  const asked = ["scope", "resource", "prompt"].map((name) => searchParams.get(name));
  assertEquals(asked, ["an-app-id/.default offline_access", null, null]);
});

Deno.test("an agent that names no scope at Entra is not given a token for Microsoft Graph", async () => {
  await using user = await setUp([]);
  assertFails(await user.login().done, 1, "Microsoft Graph", '"scope"');
});

Deno.test("a device login outlasts a poll that is lost, and ends at one that is refused", async () => {
  await using lucky = await setUp(["ask"], [
    new Response("", { status: 502 }),
    Response.json({ access_token: "token" }),
  ]);
  await using refused = await setUp(["ask"], [Response.json({ error: "authorization_declined" }, { status: 400 })]);
  const [done, failed] = await Promise.all([lucky, refused].map((user) => user.login("--device").done));
  assertEquals(done.code, 0, done.stderr);
  assertFails(failed, 1, "authorization_declined");
});
