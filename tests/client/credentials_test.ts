import { assertEquals, assertFalse, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { agentTools, ConfigError, RemoteError } from "../../mod.ts";
import {
  CARD_URL,
  done,
  fakeAgent,
  fakeTool,
  http,
  ORIGIN,
  recorder,
  redirect,
  rpcError,
  status,
  task,
  v03Card,
  v1Card,
} from "./fake_agent.ts";

const OTHER = "https://other.example";
const headers = { Authorization: "Bearer ${TOKEN}" };
const env = { TOKEN: "s3cret/+token" };
const sent = (requests) => requests.map(({ url, headers }) => [new URL(url).origin, headers.authorization]);

Deno.test("references expand at each request, so a rotated token and URL are picked up", async () => {
  const env = { TOKEN: "one", AT: "a" };
  const { run, requests } = await fakeTool(undefined, { agent: { headers, url: "https://${AT}.example/" }, env });
  Object.assign(env, { TOKEN: "two", AT: "b" });
  await run();
  assertEquals(sent(requests), [[ORIGIN, "Bearer one"], ["https://b.example", "Bearer two"]]);
});

Deno.test("text from a card is never expanded", async () => {
  const { run, calls } = await fakeTool(undefined, { card: v1Card({}, { url: `${ORIGIN}/?k=\${TOKEN}` }), env });
  await run();
  assertEquals(calls[0].url, `${ORIGIN}/?k=\${TOKEN}`);
});

Deno.test("an unset variable sends nothing, and the error names the agent, header and variable", async () => {
  const changing = { ...env };
  const { run, calls } = await fakeTool(undefined, { agent: { headers }, env: changing });
  delete changing.TOKEN;
  const { output, metadata } = await run();
  const reason = 'header "Authorization" needs the environment variable "TOKEN", which is not set';
  assertEquals([output, metadata.code, calls], [`Cannot call agent "Desk": ${reason}`, "ENV_UNSET", []]);
});

Deno.test("a header that HTTP forbids is refused without being shown", async () => {
  for (const [value, TOKEN] of [["${TOKEN}", "s3cret\nx"], ["s3cret\r\nx: y"], ["s3cret…"], ["${input:key}"]]) {
    const { fetch, requests } = fakeAgent();
    const load = () => agentTools({ card: CARD_URL, headers: { Key: value } }, { fetch, env: { TOKEN } });
    const { message } = await assertRejects(load, ConfigError, 'header "Key"');
    assertEquals([message.includes("s3cret"), requests], [false, []]);
  }
});

Deno.test("credentials go to another origin only when it is allowed, and the error has the line to add", async () => {
  const card = v1Card({}, { url: `${OTHER}/rpc` });
  const line = `"allowOrigins": ["${OTHER}"]`;
  await assertRejects(() => fakeTool(undefined, { card, agent: { headers }, env }), RemoteError, line);
  const { run, calls } = await fakeTool(undefined, { card, agent: { headers, allowOrigins: [`${OTHER}/`] }, env });
  await run();
  assertEquals(sent(calls), [[OTHER, `Bearer ${env.TOKEN}`]]);
});

Deno.test("a card's redirect to another origin is followed without the credentials", async () => {
  const { fetch, requests } = recorder(({ url }) => url === CARD_URL ? redirect(302, `${OTHER}/c`) : v1Card());
  await agentTools({ card: CARD_URL, headers }, { fetch, env });
  assertEquals(sent(requests), [[ORIGIN, `Bearer ${env.TOKEN}`], [OTHER, undefined]]);
});

Deno.test("a message follows only a redirect that is safe", async () => {
  const cases = [
    [redirect(307, "/rpc/"), undefined, 2],
    [redirect(308, `${OTHER}/rpc`), "ORIGIN_NOT_ALLOWED", 1],
    [redirect(303, "/result"), "REDIRECT_REFUSED", 1],
    [redirect(307, "http://desk.example/rpc"), "REDIRECT_REFUSED", 1],
  ];
  for (const [response, code, count] of cases) {
    const { run, calls } = await fakeTool([response, done()], { agent: { headers }, env });
    assertEquals([(await run()).metadata.code, calls.length], [code, count]);
  }
});

Deno.test("a public card or redirect cannot lead to a private address unless the config allows it", async () => {
  for (const origin of ["https://10.0.0.5", "https://[fd00::1]", "https://db.internal"]) {
    const card = v1Card({}, { url: origin });
    assertEquals((await assertRejects(() => fakeTool(undefined, { card }))).code, "PRIVATE_ADDRESS");
    await fakeTool(undefined, { card, agent: { allowOrigins: [origin] } });
    await fakeTool(undefined, { card, agent: { card: "https://10.0.0.9" } });

    const { fetch, requests } = recorder(() => redirect(302, origin));
    const { code } = await assertRejects(() => agentTools({ card: CARD_URL }, { fetch }));
    assertEquals([code, requests.length], ["PRIVATE_ADDRESS", 1]);
  }
});

Deno.test("a 401 says which scheme the card asks for, in each of its spellings", async () => {
  const key = { location: "header", name: "X-Key" };
  const spellings = [
    { a: { type: "http", scheme: "Bearer" }, b: { type: "apiKey", in: "header", name: "X-Key" } },
    { a: { httpAuthSecurityScheme: { scheme: "Bearer" } }, b: { apiKeySecurityScheme: key } },
    {
      a: { scheme: { $case: "httpAuthSecurityScheme", value: { scheme: "Bearer" } } },
      b: { scheme: { $case: "apiKeySecurityScheme", value: key } },
    },
  ];
  for (const securitySchemes of spellings) {
    const { output, metadata } = await (await fakeTool(() => http(401), { card: v03Card({ securitySchemes }) })).run();
    assertStringIncludes(output, 'the card asks for Bearer authentication or an API key in header "X-Key"');
    assertEquals(metadata.code, "UNAUTHENTICATED");
  }
});

Deno.test("an error that echoes a secret is redacted, however it is spelt or cut", async () => {
  const echo = `bad ${env.TOKEN} ${encodeURIComponent(env.TOKEN)} literal-key`;
  const replies = [
    () => http(400, echo),
    () => http(400, "x".repeat(294) + env.TOKEN),
    () => http(401, "", { "www-authenticate": echo }),
    () => rpcError(-32602, echo),
    () => new Error(echo),
    task("failed", { status: status("failed", echo) }),
    task("auth-required", { status: status("auth-required", echo) }),
  ];
  for (const reply of replies) {
    const result = await (await fakeTool([reply], { agent: { headers: { ...headers, Key: "literal-key" } }, env }))
      .run();
    assertStringIncludes(result.output, "[redac");
    assertFalse(/s3c|literal-key/.test(JSON.stringify(result)), result.output);
  }
});

const oauth = { tokenUrl: "https://id.example/token", clientId: "me", clientSecret: "${SECRET}", scope: "a b" };

/** An agent that takes only the newest token, with its issuer. */
async function withIssuer({ issue, life = 3600, accepts = () => true } = {}) {
  const state = { issued: 0, revoked: 0 };
  const { fetch, requests } = recorder((request) => {
    if (request.url === oauth.tokenUrl) {
      return issue?.(request) ?? { access_token: `token-${++state.issued}`, expires_in: life };
    }
    if (request.url === CARD_URL) return v1Card();
    const { authorization } = request.headers;
    return Number(authorization.at(-1)) > state.revoked && accepts() ? { result: done() } : http(401, authorization);
  });
  const [tool] = await agentTools({ card: CARD_URL, oauth, headers: { Key: "k" } }, {
    fetch,
    env: { SECRET: "p:ss word" },
  });
  return { state, requests, run: () => tool.execute({ task: "hi" }) };
}

Deno.test("oauth gets one token with client credentials and keeps it", async () => {
  const { state, requests: [first], run } = await withIssuer();
  assertEquals([(await run()).output, (await run()).output, state.issued], ["ok", "ok", 1]);
  assertEquals([first.body, first.headers.key], ["grant_type=client_credentials&scope=a+b", undefined]);
  assertEquals(first.headers.authorization, `Basic ${btoa("me:p%3Ass+word")}`);
});

Deno.test("calls whose token is refused share one new token", async () => {
  const { state, run } = await withIssuer();
  state.revoked = 1;
  const results = await Promise.all([run(), run(), run()]);
  assertEquals([results.map((result) => result.output), state.issued], [["ok", "ok", "ok"], 2]);
});

Deno.test("a second 401 is the answer, and shows no token", async () => {
  const { state, run } = await withIssuer({ accepts: () => false });
  const { output, metadata } = await run();
  assertEquals([metadata.code, state.issued, output.includes("token-")], ["UNAUTHENTICATED", 2, false]);
});

Deno.test("an expired token is renewed before it is used", async () => {
  const { state, run } = await withIssuer({ life: 1e-9 });
  await run();
  assertEquals(state.issued, 2);
});

Deno.test("an issuer that refuses Basic gets the credentials as form fields", async () => {
  const { requests, run } = await withIssuer({ issue: ({ headers }) => headers.authorization && http(401) });
  assertEquals((await run()).output, "ok");
  assertStringIncludes(requests[1].body, "client_id=me&client_secret=p%3Ass+word");
});

Deno.test("an issuer's refusal is reported without the secret, and its redirect is not followed", async () => {
  const issue = () => Response.json({ error: "invalid_client p:ss word" }, { status: 401 });
  assertMatch((await assertRejects(() => withIssuer({ issue }))).message, /HTTP 401 "invalid_client \[redacted]"/);
  assertEquals((await assertRejects(() => withIssuer({ issue: () => redirect(307, OTHER) }))).code, "OAUTH_FAILED");
});
