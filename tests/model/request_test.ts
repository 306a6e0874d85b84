import { assert, assertEquals, assertFalse, assertStrictEquals, assertThrows } from "@std/assert";
import { ConfigError } from "../../src/lib/errors.ts";
import { createClient } from "../../src/model/create_client.ts";
import { fakeClock } from "../clock.ts";
import { fakeModel, serveFakeModel, sse } from "./fake_model.ts";
import { fails, scripted, streamed, testEveryWay } from "./runs.ts";
import { openaiFrames } from "./wire.ts";

const KEY = "sk-very/secret-123";
const status = (status, wait = "0", message = "Busy") =>
  Response.json({ error: { message } }, { status, headers: { "retry-after": wait } });

Deno.test("A base URL works with or without /v1, a trailing slash or the endpoint's own path", async () => {
  const cases = [
    ["openai", "", "/v1/chat/completions"],
    ["openai", "/", "/v1/chat/completions"],
    ["openai", "/v1", "/v1/chat/completions"],
    ["openai", "/v1/ ", "/v1/chat/completions"],
    ["openai", "/v1beta/openai/", "/v1beta/openai/chat/completions"],
    ["openai", "/chat/completions", "/chat/completions"],
    ["openai", "/deployments/x?api-version=1", "/deployments/x/chat/completions?api-version=1"],
    ["anthropic", "", "/v1/messages"],
    ["anthropic", "/v1/", "/v1/messages"],
    ["anthropic", "/proxy", "/proxy/v1/messages"],
    ["anthropic", "/v1/messages", "/v1/messages"],
  ];
  for (const [style, base, path] of cases) {
    const { client, requests } = scripted(["ok"], { style, baseUrl: `https://model.test${base}` });
    await client.run("Go");
    assertEquals(requests[0].url, `https://model.test${path}`);
  }
});

Deno.test("Bad options are refused when the client is made", () => {
  const bad = {
    style: "gemini",
    baseUrl: undefined,
    model: "",
    maxTurns: 0,
    retries: -1,
    timeout: "5s",
    maxTokens: NaN,
  };
  for (const [name, value] of Object.entries(bad)) {
    assertThrows(() => scripted([], { [name]: value }), ConfigError, `"${name}"`);
  }
});

Deno.test("A base URL with no scheme, or with a password, is refused without being shown", async () => {
  for (const baseUrl of ["localhost:11434", "https://ann:hunter2@model.test"]) {
    const error = await fails(scripted([], { baseUrl }).client.run("Go"), "MODEL_OPTIONS_INVALID", '"baseUrl"');
    assertFalse(error.message.includes("hunter2"));
  }
});

testEveryWay("The key goes in the style's header, trimmed, and no key sends no header", async (setUp, style) => {
  const [name, value] = style !== "anthropic" ? ["authorization", `Bearer ${KEY}`] : ["x-api-key", KEY];
  for (const [apiKey, expected] of [[KEY, value], [`${KEY}\r\n`, value], [undefined, null], ["", null]]) {
    const { ask, requests } = setUp(["ok"], { apiKey });
    await ask("Go");
    assertEquals(requests[0].headers.get(name), expected);
  }
});

Deno.test("References are expanded at each request, and an unset one sends nothing", async () => {
  const env = { HOST: "model.test" };
  const options = { baseUrl: "https://${HOST}", apiKey: "${KEY}", headers: { "X-Team": "${TEAM:-none}" }, env };
  const { client, requests } = scripted([() => (env.KEY = "two", status(500)), "ok"], options);
  await fails(client.run("Go"), "ENV_UNSET", '"apiKey" needs the environment variable "KEY"');
  env.KEY = "one";
  await client.run("Go");
  assertEquals(requests.map(({ headers }) => headers.get("authorization")), ["Bearer one", "Bearer two"]);
  assertEquals([new URL(requests[0].url).host, requests[0].headers.get("x-team")], ["model.test", "none"]);
});

Deno.test("params add to the body but do not replace the client's fields", async () => {
  const { client, requests } = scripted(["ok"], { params: { temperature: 0, model: "other" } });
  await client.run("Go");
  assertEquals(requests[0].body, { temperature: 0, model: "fake", messages: [{ role: "user", content: "Go" }] });
});

Deno.test("An injected fetch is called as a plain function", async () => {
  const model = fakeModel(["ok"]);
  function fetch(url, init) {
    assertStrictEquals(this, undefined);
    return model.fetch(url, init);
  }
  assertEquals((await createClient(model.options({ fetch })).run("Go")).text, "ok");
});

Deno.test("No error shows a secret, wherever it was echoed", async () => {
  const echo = `bad ${KEY} or header-secret at https://hidden.test/v1/chat/completions`;
  const steps = [
    status(401, "0", echo),
    new Response(JSON.stringify({ detail: echo }).replaceAll("/", "\\/"), { status: 400 }),
    new Response(`${"x".repeat(490)}${KEY}`, { status: 500 }),
    new Response(echo),
    new Response(null, { status: 307, headers: { location: `https://other.test/${KEY}` } }),
    sse([`data: ${JSON.stringify({ error: echo })}\n\n`]),
    sse([`data: ${echo}\n\n`]),
    { refusal: echo },
    () => Promise.reject(new TypeError("fetch failed", { cause: new Error(echo) })),
  ];
  const options = { apiKey: KEY, baseUrl: "${BASE}", headers: { "api-key": "header-secret" }, retries: 0 };
  for (const step of steps) {
    const error = await scripted([step], { ...options, env: { BASE: "https://HIDDEN.test" } }).client.run("Go").catch((
      e,
    ) => e);
    assert(error.message.includes("[redacted]"), error.message);
    assertFalse(/sk-very|secret|hidden/i.test(Deno.inspect(error).replaceAll(/file:\S+/g, "")), error.message);
  }
});

Deno.test("A key or header that cannot be sent is refused without being shown", async () => {
  for (const options of [{ apiKey: "sk-one\ntwo" }, { apiKey: "sk-one…" }, { headers: { a: "sk-one\ntwo" } }]) {
    const error = await fails(scripted([], options).client.run("Go"), "MODEL_OPTIONS_INVALID");
    assertFalse(Deno.inspect(error).includes("sk-one"));
  }
});

Deno.test("A redirect is not followed", async () => {
  await using elsewhere = serveFakeModel(["ok"]);
  await using model = serveFakeModel([Response.redirect(`${elsewhere.url}/v1/messages`, 307)]);
  await fails(
    createClient(model.options({ style: "anthropic", apiKey: KEY })).run("Go"),
    "MODEL_REDIRECTED",
    elsewhere.url,
  );
  assertEquals(elsewhere.requests.length, 0);
});

testEveryWay("429 and 5xx are retried as often as allowed", async (setUp) => {
  assertEquals((await setUp([status(429), status(529), "ok"]).ask("Go")).text, "ok");
  for (const [retries, sent] of [[undefined, 3], [0, 1], [4, 5]]) {
    const { ask, requests } = setUp(() => status(503), { retries });
    const error = await fails(ask("Go"), "MODEL_UNAVAILABLE", 'answered 503: "Busy"');
    assertEquals([error.status, requests.length], [503, sent]);
  }
});

Deno.test("Other refusals are not retried, and say what to check", async () => {
  const cases = [[400, "MODEL_BAD_REQUEST", "Busy"], [401, "MODEL_UNAUTHORIZED", '"apiKey"'], [
    404,
    "MODEL_NOT_FOUND",
    '"baseUrl"',
  ]];
  for (const [number, code, advice] of cases) {
    const { client, requests } = scripted(() => status(number));
    await fails(client.run("Go"), code, advice);
    assertEquals(requests.length, 1);
  }
});

Deno.test("Retry-After is honoured, and without it the waits grow", async () => {
  using clock = fakeClock({ skips: (ms) => ms < 60_000 });
  const steps = [
    () => Promise.reject(new TypeError("Connection refused")),
    new Response("", { status: 502 }),
    status(429, "7"),
  ];
  assertEquals((await scripted([...steps, "ok"], { retries: 3 }).client.run("Go")).text, "ok");
  const waits = clock.skipped;
  assert(waits[0] >= 375 && waits[0] <= 500 && waits[1] >= 750 && waits[1] <= 1000, `${waits}`);
  assertEquals(waits.slice(2), [7000]);
});

Deno.test("A Retry-After longer than the timeout fails at once and says so", async () => {
  const error = await fails(scripted([status(429, "3600")]).client.run("Go"), "MODEL_RATE_LIMITED", "wait of 3600 s");
  assertEquals(error.retryAfterMs, 3_600_000);
});

Deno.test("An endless response is refused at the limit, streamed or not", async () => {
  for (const type of ["application/json", "text/event-stream"]) {
    let sent = 0;
    const frame = new TextEncoder().encode(openaiFrames({ text: "a" })[1]);
    const body = new ReadableStream({ pull: (controller) => (sent += frame.length, controller.enqueue(frame)) });
    const { client } = scripted([new Response(body, { headers: { "content-type": type } })], {
      maxResponseBytes: 10_000,
    });
    await fails(streamed(client, "Go"), "MODEL_TOO_LARGE", '"maxResponseBytes"');
    assert(sent < 11_000);
  }
});

Deno.test("An endpoint's text is shown short, on one line and without control characters", async () => {
  const { message } = await fails(
    scripted([status(400, "0", `\x1b[2Ja\nb${"c".repeat(9000)}`)]).client.run("Go"),
    "MODEL_BAD_REQUEST",
    '"[2Ja bccc',
  );
  assert(message.length < 700);
});
