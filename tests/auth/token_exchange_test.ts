import { assert, assertEquals, assertStringIncludes, assertThrows } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { tokenExchange } from "../../src/auth/mod.ts";
import { withToken } from "../../src/tool/caller.ts";
import { CARD_URL, done, fakeAgent, http, recorder } from "../client/fake_agent.ts";

const OPTIONS = {
  tokenUrl: "https://id.example/token",
  clientId: "desk",
  clientSecret: "desks-secret",
  agents: { billing: { audience: "billing" }, stock: { resource: "https://stock.example" } },
};
const user = (id, token = `own-token-of-${id}`) => withToken({ id }, token);
const formOf = ({ body }) => Object.fromEntries(new URLSearchParams(body));
const issue = (fields) => (_form, count) => ({
  access_token: `traded-token-${count}`,
  token_type: "Bearer",
  ...fields,
});

async function setUp({ answer = issue(), replies, ...options } = {}) {
  const provider = recorder((request) => answer(formOf(request), provider.requests.length));
  const fake = fakeAgent(replies);
  const agents = Object.fromEntries(["billing", "stock", "other"].map((id) => [id, { card: CARD_URL, prefix: id }]));
  const credentials = tokenExchange({ ...OPTIONS, fetch: provider.fetch, ...options });
  const toolkit = await createToolkit({ mcpConfig: { agents }, fetch: fake.fetch, credentials });
  return {
    asked: provider.requests,
    sent: () => fake.calls.map(({ headers }) => headers.authorization?.replace("Bearer traded-token-", "")),
    call: (id, caller) => toolkit.execute(`${id}_help`, { task: "hi" }, { caller }),
  };
}

Deno.test("a token is traded as RFC 8693 says, once for each caller, token and audience", async () => {
  const { call, asked, sent } = await setUp();
  await Promise.all([call("billing", user("ann")), call("billing", user("ann"))]);
  await call("billing", user("bob"));
  await call("stock", user("ann"));
  await call("billing", user("ann", "a-narrower-token"));
  await call("billing", user("ann"));
  await call("other", user("ann"));
  await call("billing");
  assertEquals(sent(), ["1", "1", "2", "3", "4", "1", undefined, undefined]);
  assertEquals(formOf(asked[0]), {
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    subject_token: "own-token-of-ann",
    subject_token_type: "urn:ietf:params:oauth:token-type:access_token",
    requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
    audience: "billing",
  });
  assertEquals(decodeURIComponent(atob(asked[0].headers.authorization.slice(6))), "desk:desks-secret");
  assertEquals(formOf(asked[2]).resource, "https://stock.example");
});

Deno.test("Entra's form is the jwt-bearer grant, and its ID token is passed over", async () => {
  const agents = { billing: { scope: "api://billing/.default" } };
  const { call, asked } = await setUp({ style: "entra", agents, answer: issue({ id_token: "a.b.c" }) });
  assertEquals((await call("billing", user("ann"))).output, "ok");
  assertEquals(formOf(asked[0]), {
    grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer",
    assertion: "own-token-of-ann",
    requested_token_use: "on_behalf_of",
    scope: "api://billing/.default",
    client_id: "desk",
    client_secret: "desks-secret",
  });
});

Deno.test("a token is traded anew when it expires, is refused or has left the cache", async () => {
  const expiring = await setUp({ answer: issue({ expires_in: -1 }) });
  for (const id of ["ann", "ann"]) await expiring.call("billing", user(id));
  assertEquals(expiring.sent(), ["1", "2"]);

  const refused = await setUp({ replies: [done(), http(401), done()] });
  for (const id of ["ann", "bob", "ann"]) await refused.call("billing", user(id));
  assertEquals(refused.sent(), ["1", "2", "3", "1"]);

  const full = await setUp();
  const others = Array.from({ length: 1998 }, (_, n) => `user${n}`);
  for (const id of ["ann", "bob", ...others, "ann", "cy", "ann", "bob"]) await full.call("billing", user(id));
  assertEquals(full.sent().slice(-4), ["1", "2001", "1", "2002"]);
});

Deno.test("a caller without a token gets none from the cache", async () => {
  const { call, sent } = await setUp();
  await call("billing", user("ann"));
  assertEquals((await call("billing", { id: "ann" })).metadata.code, "CALLER_TOKEN_MISSING");
  assertEquals(sent(), ["1"]);
});

Deno.test("when no token is given, nothing is sent and no secret is shown", async () => {
  const refusal = (error) => (form) =>
    Response.json({ error, error_description: `${form.subject_token} desks-secret` }, { status: 400 });
  const expired = `e30.${btoa('{"exp":10}').replaceAll("=", "")}.own-token`;
  const cases = [
    [refusal("invalid_grant"), "CALLER_TOKEN_MISSING", "invalid_grant: [redacted] [redacted]"],
    [refusal("invalid_request"), "CALLER_TOKEN_MISSING", "invalid_request", expired],
    [refusal("invalid_target"), "OAUTH_FAILED", "check the options of tokenExchange"],
    [
      () => http(302, "", { location: "https://other.example" }),
      "OAUTH_FAILED",
      'redirects to "https://other.example/"',
    ],
    [() => ({ token_type: "Bearer" }), "OAUTH_FAILED", "no bearer token"],
    [() => http(200, "x".repeat(2 ** 20 + 1)), "OAUTH_FAILED", "too large"],
    [(form) => ({ access_token: form.subject_token, token_type: "Bearer" }), "OAUTH_FAILED", "never passed on"],
  ];
  for (const [answer, code, words, token] of cases) {
    const { call, sent } = await setUp({ answer });
    const result = await call("billing", user("ann", token));
    assertEquals([result.metadata.code, sent()], [code, []], result.output);
    assertStringIncludes(result.output, words);
    assert(!/own-token|desks-secret/.test(JSON.stringify(result)));
  }
});

Deno.test("a provider that is briefly down is asked again, and the message is sent once", async () => {
  const { call, sent } = await setUp({ answer: (form, count) => count === 1 ? http(503) : issue()(form, count) });
  assertEquals([(await call("billing", user("ann"))).output, sent()], ["ok", ["2"]]);
});

Deno.test("options that would leak a token or give one for every agent are refused", () => {
  const wrong = [
    { tokenUrl: "http://id.example/token" },
    { clientSecret: undefined },
    { agents: {} },
    { agents: { billing: {} } },
    { style: "azure" },
  ];
  for (const options of wrong) {
    assertEquals(assertThrows(() => tokenExchange({ ...OPTIONS, ...options })).code, "AUTH_OPTIONS_INVALID");
  }
});
