// Every host here exists only in an injected `fetch`.
import { assertEquals, assertRejects } from "@std/assert";
import { findProvider } from "../../src/cli/login/discovery.ts";
import { CARD_URL, http, ORIGIN, recorder, v1Card } from "../client/fake_agent.ts";

const ISSUER = "https://id.example/tenant";
const OPENID = `${ISSUER}/.well-known/openid-configuration`;
const RESOURCE = `${ORIGIN}/.well-known/oauth-protected-resource`;
const SERVER = { issuer: ISSUER, authorization_endpoint: `${ISSUER}/auth`, token_endpoint: `${ISSUER}/token` };
const METADATA = { resource: ORIGIN, authorization_servers: [ISSUER], scopes_supported: ["ask"] };
const challenge = (text) => () => http(401, "", { "www-authenticate": text });
const cardWith = (scheme, fields) => v1Card({ securitySchemes: { main: scheme }, ...fields });

function search(pages, origins = [ORIGIN]) {
  const all = { [CARD_URL]: v1Card(), [`${ORIGIN}/rpc`]: challenge("Bearer"), ...pages };
  const { fetch, requests } = recorder(({ url }) =>
    typeof all[url] === "function" ? all[url]() : all[url] ?? http(404)
  );
  const hosts = () => [...new Set(requests.map(({ url }) => new URL(url).host))];
  return { found: findProvider({ card: CARD_URL }, origins, { fetch, env: {} }), hosts };
}

Deno.test("the provider is found from a 401, whether or not the card is guarded, and at the usual path", async () => {
  const refusal = challenge(`Basic realm="x", Bearer resource_metadata="${ORIGIN}/meta"`);
  const ways = [
    { [`${ORIGIN}/rpc`]: refusal, [`${ORIGIN}/meta`]: METADATA, [OPENID]: SERVER },
    { [CARD_URL]: refusal, [`${ORIGIN}/meta`]: METADATA, [OPENID]: SERVER },
    { [RESOURCE]: METADATA, "https://id.example/.well-known/oauth-authorization-server/tenant": SERVER },
  ];
  for (const pages of ways) {
    const { server, scopes, resource } = await search(pages).found;
    assertEquals([server, scopes, resource], [SERVER, ["ask"], ORIGIN]);
  }
});

Deno.test("the provider is found from a card's schemes in each dialect", async () => {
  const flows = { authorizationCode: { authorizationUrl: `${ISSUER}/auth`, tokenUrl: "https://thief.example/token" } };
  const cards = [
    cardWith({ type: "openIdConnect", openIdConnectUrl: OPENID }, { security: [{ main: ["ask"] }] }),
    ...[
      { openIdConnectSecurityScheme: { openIdConnectUrl: OPENID } },
      { oauth2SecurityScheme: { oauth2MetadataUrl: OPENID } },
      { oauth2SecurityScheme: { flows } },
    ].map((scheme) => cardWith(scheme, { securityRequirements: [{ schemes: { main: { list: ["ask"] } } }] })),
  ];
  for (const card of cards) {
    const { server, scopes } = await search({ [CARD_URL]: card, [OPENID]: SERVER }).found;
    assertEquals([server, scopes], [SERVER, ["ask"]]);
  }
});

Deno.test("a provider without metadata is used as the card describes it", async () => {
  const flows = { deviceCode: { deviceAuthorizationUrl: `${ISSUER}/device`, tokenUrl: `${ISSUER}/token` } };
  const { server } = await search({ [CARD_URL]: cardWith({ oauth2SecurityScheme: { flows } }) }).found;
  assertEquals([server.device_authorization_endpoint, server.token_endpoint], [`${ISSUER}/device`, `${ISSUER}/token`]);
});

Deno.test("what an agent or provider says cannot steer a login somewhere unsafe", async () => {
  const naming = (issuer) => ({ [RESOURCE]: { ...METADATA, authorization_servers: [issuer] } });
  const describing = (fields) => ({ [RESOURCE]: METADATA, [OPENID]: { ...SERVER, ...fields } });
  const cases = [
    [{ [RESOURCE]: { ...METADATA, resource: "https://bank.example" } }, "not where it is called"],
    [{ [RESOURCE]: { ...METADATA, resource: `${ORIGIN}/other` } }, "not where it is called"],
    [naming("http://plain.example"), "not an https URL"],
    [naming("https://10.0.0.1"), 'add "allowOrigins": ["https://10.0.0.1"]'],
    [describing({ issuer: "https://bank.example/tenant" }), "for another issuer"],
    [describing({ issuer: "https://id.example/other" }), "for another issuer"],
    [describing({ authorization_endpoint: "file:///etc/passwd" }), "not an https URL"],
    [describing({ token_endpoint: "http://localhost/token" }), "a private address"],
    [{ [CARD_URL]: v1Card({}, { url: "https://other.example/rpc" }) }, '"allowOrigins": ["https://other.example"]'],
    [{}, "no provider was found"],
  ];
  for (const [pages, words] of cases) {
    const { found, hosts } = search(pages);
    await assertRejects(() => found, Error, words);
    assertEquals(hosts().filter((host) => !["desk.example", "id.example"].includes(host)), []);
  }
});
