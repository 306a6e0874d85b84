import { assert, assertEquals, assertFalse, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { agentTools, CallcardError, connect } from "../../mod.ts";
import { loadAgent } from "../../src/client/tools/agent_tools.ts";
import { CARD_URL, http, ORIGIN, recorder, redirect, refused, v03Card, v1Card } from "./fake_agent.ts";

async function failure(answer, agent = {}, options = {}) {
  const { fetch, requests } = recorder(answer);
  const load = () => loadAgent({ card: CARD_URL, ...agent }, { id: "desk", fetch, env: {}, ...options });
  const { code, message, cause } = await assertRejects(load, CallcardError, 'Cannot call agent "desk": ');
  assertEquals(cause, undefined);
  return { code, message, requests };
}

Deno.test("a full URL is used as written, with the configured headers and the version", async () => {
  const { fetch, requests } = recorder(() => v1Card());
  await agentTools({ card: `${ORIGIN}/x/card.json?v=2`, headers: { "X-Key": "k" } }, { fetch });
  assertEquals(requests.map(({ url, headers }) => [url, headers["x-key"], headers["a2a-version"]]), [
    [`${ORIGIN}/x/card.json?v=2`, "k", "1.0"],
  ]);
});

Deno.test("a base URL tries both well-known names, under any prefix", async () => {
  for (const [base, prefix] of [["", ""], ["/", ""], ["/a/b", "/a/b"], ["/a/b/", "/a/b"], ["/.well-known/", ""]]) {
    const { fetch, requests } = recorder(({ url }) => url.endsWith("/agent.json") ? v1Card() : http(404));
    await agentTools({ card: ORIGIN + base }, { fetch });
    const known = `${ORIGIN}${prefix}/.well-known`;
    assertEquals(requests.map(({ url }) => url), [`${known}/agent-card.json`, `${known}/agent.json`]);
  }
});

Deno.test("a card's URL that looks like a prefix is found too, even on a site that answers every path", async () => {
  const { fetch } = recorder(({ url }) => url === `${ORIGIN}/v1/card` ? v1Card() : http(200, "<html>"));
  assertEquals((await connect({ card: `${ORIGIN}/v1/card` }, { fetch })).card.name, "Desk");
});

Deno.test("a failure to find the card lists what was tried", async () => {
  const { code, message } = await failure(() => http(404), { card: ORIGIN });
  assertEquals(code, "CARD_NOT_FOUND");
  assertStringIncludes(message, `"${CARD_URL}", "${ORIGIN}/.well-known/agent.json"`);
});

Deno.test("each way of not getting a card has its own message", async () => {
  const cases = [
    [() => http(200, "\n<!doctype html>"), "CARD_INVALID", /is an HTML page/],
    [() => http(200, "{ // no"), "CARD_INVALID", /is not valid JSON/],
    [() => ({ error: "x" }), "CARD_INVALID", /is JSON of another kind/],
    [() => http(401, "", { "www-authenticate": "Bearer" }), "UNAUTHENTICATED", /HTTP 401; it asks for "Bearer"/],
    [() => refused(), "UNREACHABLE", /connection was refused/],
    [() => new TypeError("fetch failed", { cause: { code: "ENOTFOUND" } }), "UNREACHABLE", /host name was not found/],
    [() => Object.assign(new Error("x"), { name: "NotCapable" }), "NET_DENIED", /--allow-net/],
    [() => new TypeError("Failed to fetch"), "BLOCKED", /may be a CORS refusal/],
  ];
  for (const [answer, code, pattern] of cases) {
    const error = await failure(answer, { card: ORIGIN });
    assertEquals(error.code, code);
    assertMatch(error.message, pattern);
  }
});

Deno.test("a port where nothing listens is reported as refused, by the URL as it was configured", async () => {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const env = { BASE: `http://127.0.0.1:${listener.addr.port}` };
  listener.close();
  const { message } = await assertRejects(() => agentTools({ card: "${BASE}/card.json" }, { env }));
  assertMatch(message, /^Cannot call agent: cannot reach "\${BASE}\/card.json": the connection was refused/);
});

Deno.test("no failure shows a URL expanded", async () => {
  const env = { BASE: "https://hidden.example/s3cret" };
  const answers = [
    ({ url }) => refused(url),
    () => new Error("hidden.example hung up"),
    () => http(404),
    () => http(500),
  ];
  for (const answer of answers) {
    const { message } = await failure(answer, { card: "${BASE}" }, { env });
    assertStringIncludes(message, "${BASE}");
    assertFalse(/hidden|s3cret/.test(message), message);
  }
  const { fetch } = recorder(() => v03Card({ url: "./rpc" }));
  assertEquals((await connect({ card: "${BASE}" }, { env, fetch })).endpoint, "the endpoint of ${BASE}");
});

Deno.test("a card that is no HTTP URL is a config error that shows no password", async () => {
  assertStringIncludes((await failure(() => ({}), { card: "desk.example" })).message, 'not "desk.example"');
  const { code, message, requests } = await failure(() => ({}), { card: "https://ann:hunter2@desk.example" });
  assertEquals([code, message.includes("hunter2"), requests], ["INVALID_URL", false, []]);
});

Deno.test("a card is fetched again after a passing failure, and read with a byte-order mark", async () => {
  const answers = [http(502), http(200, `\ufeff${JSON.stringify(v1Card())}\r\n`)];
  assertEquals((await connect({ card: CARD_URL }, recorder(() => answers.shift()))).card.name, "Desk");
});

Deno.test("each limit on a card names its option, and can be raised", async () => {
  const many = v1Card({ skills: Array.from({ length: 1001 }, (_, id) => ({ id })) });
  const hops = ({ url }) => url.length < CARD_URL.length + 6 ? redirect(302, `${url}x`) : v1Card();
  const cases = [
    ["cardBytes", () => v1Card({ description: "x".repeat(2 ** 20) }), 2 ** 21],
    ["cardSkills", () => many, 1001],
    ["redirects", hops, 6],
  ];
  for (const [option, answer, raised] of cases) {
    const { code, message } = await failure(answer);
    assertEquals(code, "LIMIT_EXCEEDED");
    assertStringIncludes(message, `"limits.${option}"`);
    await agentTools({ card: CARD_URL }, { fetch: recorder(answer).fetch, limits: { [option]: raised } });
  }
});

Deno.test("a stalled card gives up at its limit or the agent's timeout, whichever is shorter", async () => {
  const stalled = () => new Response(new ReadableStream());
  assertMatch((await failure(stalled, {}, { limits: { cardMs: 5 } })).message, /after 5ms; raise "limits.cardMs"/);
  assertMatch((await failure(stalled, { timeout: 5 })).message, /after 5ms; raise "timeout"/);
});

Deno.test("a signal aborts the loading", async () => {
  const controller = new AbortController();
  const answer = () => (controller.abort(), new Promise(() => {}));
  assertEquals((await failure(answer, {}, { signal: controller.signal })).code, "ABORTED");
});

Deno.test("verifyCard gets the JSON as served and can refuse it", async () => {
  const card = v1Card({ extra_field: 1 });
  let seen;
  const verifyCard = (json) => (seen = json, Promise.reject(new Error("bad signature")));
  const { code, message } = await failure(() => card, {}, { verifyCard });
  assertEquals([code, seen], ["CARD_REFUSED", card]);
  assertStringIncludes(message, "bad signature");
});

Deno.test("in a browser, a card whose preflight fails is fetched again without the version", async () => {
  for (const said of ["Failed to fetch", "NetworkError when attempting to fetch resource.", "Load failed"]) {
    const { fetch, requests } = recorder(({ headers }) => headers["a2a-version"] ? new TypeError(said) : v1Card());
    await agentTools({ card: CARD_URL }, { fetch });
    assertEquals(requests.map(({ headers }) => Object.keys(headers)), [["accept", "a2a-version"], ["accept"]]);
  }
});

Deno.test("in a browser, only a request without credentials follows a redirect", async () => {
  const opaque = () => Object.defineProperty(http(200), "type", { value: "opaqueredirect" });
  const answer = (request) => request.redirect === "follow" ? v1Card() : opaque();
  await agentTools({ card: CARD_URL }, recorder(answer));
  const { code, requests } = await failure(answer, { headers: { "X-Key": "k" } });
  assertEquals([code, requests.map((request) => request.redirect)], ["REDIRECT_REFUSED", ["manual"]]);
});

Deno.test("fetch is called as a plain function", async () => {
  let plain = false;
  await agentTools({ card: CARD_URL }, {
    fetch() {
      plain = this === undefined;
      return Promise.resolve(Response.json(v1Card()));
    },
  });
  assert(plain);
});
