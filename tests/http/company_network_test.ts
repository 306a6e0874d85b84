// Every host here exists only in an injected `fetch`, or on loopback.
import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { connect, createClient, createToolkit } from "../../mod.ts";
import { request } from "../../src/http/request.ts";
import { mcp } from "../../src/mcp/mod.ts";
import { CARD_URL, fakeAgent, http, ORIGIN, recorder, redirect, v1Card } from "../client/fake_agent.ts";
import { fakeClock } from "../clock.ts";
import { selfSigned } from "../runtimes/certificate.ts";

const onNode = (code, text) => new TypeError("fetch failed", { cause: Object.assign(new Error(text), { code }) });

/** Each kind of request, with `answer` in its server's place. */
function failuresWith(answer) {
  const { fetch } = recorder(answer);
  const oauth = { tokenUrl: ORIGIN, clientId: "a", clientSecret: "b" };
  return [
    () => connect({ card: ORIGIN }, { fetch }),
    async () => (await connect({ card: CARD_URL }, { fetch: fakeAgent(answer).fetch })).send("hi"),
    () => connect({ card: CARD_URL, oauth }, { fetch }),
    () => mcp("srv", { type: "http", url: ORIGIN }, { fetch, env: {} }),
    () => createClient({ baseUrl: ORIGIN, style: "openai", model: "small", fetch }).run("hi"),
    () => createToolkit({ mcpConfig: `${ORIGIN}/mcp.json`, fetch }),
  ].map((fail) => assertRejects(fail));
}

const failureOf = (url, fetch) => request(url, { fetch, fail: (failure) => failure }).catch((failure) => failure);

Deno.test("agents, tokens, MCP servers, models and configs all name what the network did", async () => {
  using _clock = fakeClock({ skips: (ms) => ms < 5000 });
  const cases = [
    [() => onNode("UNABLE_TO_GET_ISSUER_CERT_LOCALLY", "unable to get local issuer"), /NODE_EXTRA_CA_CERTS.*DENO_CERT/],
    [() => onNode("CERT_HAS_EXPIRED", "certificate has expired"), /expired/],
    [() => onNode("UND_ERR_ABORTED", "Proxy response (407) !== 200 when HTTP Tunneling"), /proxy refused/],
    [() => http(407), /proxy wants a password/],
    [() => redirect(302, "https://team.example/cdn-cgi/access/login/x?kid=s3cret"), /team\.example.*sign-in page/],
    [() => redirect(307, "https://id.example/tenant/start?client_id=s3cret"), /sign-in page/],
    [() => redirect(303, "/users/sign_in"), /sign-in page/],
    [() => http(403, "<title>Just a moment...</title>", { "cf-mitigated": "challenge" }), /bot check/],
    [() => http(202, "", { "x-amzn-waf-action": "challenge" }), /bot check/],
  ];
  for (const [answer, words] of cases) {
    for (const { message } of await Promise.all(failuresWith(answer))) {
      assertMatch(message, words);
      assert(!message.includes("s3cret"), message);
    }
  }
});

Deno.test("a card that has moved is not taken for a sign-in page", async () => {
  for (const target of ["/auth/.well-known/agent-card.json", "/login/card.json", "/authors/card"]) {
    const { fetch } = recorder(({ url }) => url === CARD_URL ? redirect(302, target) : v1Card());
    assertEquals((await connect({ card: CARD_URL }, { fetch })).card.name, "Desk");
  }
});

Deno.test("a proxy that Node did not use is named, unless the host is this machine", async () => {
  const { get } = Deno.env;
  const whyAt = async (url, proxy) => {
    Deno.env.get = (name) => name === "https_proxy" ? proxy : undefined;
    const { why } = await failureOf(url, () => Promise.reject(onNode("ECONNREFUSED", "connect ECONNREFUSED")));
    return why.includes("NODE_USE_ENV_PROXY") && !why.includes("hunter2");
  };
  try {
    const proxy = "http://ann:hunter2@proxy.example";
    const named = [await whyAt(ORIGIN, proxy), await whyAt(ORIGIN), await whyAt("http://localhost", proxy)];
    assertEquals(named, [true, false, false]);
  } finally {
    Deno.env.get = get;
  }
});

Deno.test("a connection that failed at every address was never made, unlike one that timed out later", async () => {
  const errors = ["ETIMEDOUT 192.0.2.1:443", "ENETUNREACH 2001:db8::1:443"].map((text) => new Error(`connect ${text}`));
  const never = new TypeError("fetch failed", { cause: new AggregateError(errors) });
  const failures = [never, onNode("ETIMEDOUT", "read ETIMEDOUT")].map((error) =>
    failureOf(ORIGIN, () => Promise.reject(error))
  );
  assertEquals((await Promise.all(failures)).map(({ details }) => details.sent), [false, true]);
});

Deno.test("a real certificate from an unknown authority says how to trust it", async () => {
  await using files = await selfSigned();
  const [cert, key] = [files.cert, files.key].map((path) => Deno.readTextFileSync(path));
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, cert, key, onListen() {} }, () => new Response());
  assertMatch((await failureOf(`https://127.0.0.1:${server.addr.port}`)).why, /DENO_CERT/);
});
