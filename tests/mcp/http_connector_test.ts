import { assert, assertEquals, assertFalse, assertRejects, assertStringIncludes } from "@std/assert";
import { Server } from "@modelcontextprotocol/server";
import { CallcardError } from "../../src/lib/errors.ts";
import { IDENTITY } from "../../src/mcp/identity.ts";
import { fakeClock } from "../clock.ts";
import { connected, fetchOf } from "./connections.ts";
import { legacySse, listening, modern, servers, sessionful } from "./official_server.ts";

const URL = "https://tools.example/mcp";
const HEADERS = { Authorization: "Bearer ${TOKEN}" };
const over = (fetch, server, env = {}) => connected({ type: "http", url: URL, ...server }, { fetch, env });

async function failure(...args) {
  const error = await assertRejects(() => over(...args), CallcardError);
  assertEquals(error.cause, undefined);
  return error;
}

for (const handler of [modern, sessionful, legacySse]) {
  Deno.test(`a rotated token is sent at once, and never shown (${handler.name})`, async () => {
    const env = { TOKEN: "first-token" };
    const fetch = fetchOf(handler());
    await using srv = await over(fetch, { headers: HEADERS }, env);
    assert(fetch.requests.every((request) => request.headers.get("authorization") === "Bearer first-token"));
    env.TOKEN = "second-token";
    const result = await srv.call("whoami");
    assertEquals(fetch.requests.at(-1).headers.get("authorization"), "Bearer second-token");
    assertEquals([result.output, result.metadata.parts], ["Bearer [redacted]", [{ text: "Bearer [redacted]" }]]);
    assertStringIncludes((await srv.call("crash", { text: "Bad first-token" })).output, "Bad [redacted]");

    delete env.TOKEN;
    const sent = fetch.requests.length;
    assertEquals((await srv.call("whoami")).metadata.code, "ENV_UNSET");
    assertEquals(fetch.requests.length, sent);
  });
}

Deno.test("an unset variable sends nothing, and names the server, the header and the variable", async () => {
  for (const type of ["http", "sse"]) {
    const fetch = fetchOf(modern());
    assertEquals(
      (await failure(fetch, { type, headers: HEADERS })).message,
      `Cannot connect to MCP server "srv" at "${URL}": header "Authorization" needs the environment variable "TOKEN", which is not set`,
    );
    assertEquals(fetch.requests, []);
  }
});

Deno.test("a URL is expanded for each request, and shown as it was configured", async () => {
  const url = "https://${HOST}/mcp?key=${KEY}";
  const env = { HOST: "a.test", KEY: "first-key" };
  const fetch = fetchOf(modern());
  await using srv = await over(fetch, { url }, env);
  env.KEY = "second-key";
  await srv.call("fail");
  assertEquals(fetch.requests.at(-1).url, "https://a.test/mcp?key=second-key");

  const refusing = (url) => Promise.reject(new TypeError(`error sending request for ${url}: Connection refused`));
  const echoing = fetchOf((request) => new Response(`No route to ${request.url}`, { status: 500 }));
  for (const [fetch, reason] of [[refusing, "the connection was refused"], [echoing, `No route to ${url}`]]) {
    const { message } = await failure(fetch, { url }, env);
    assertStringIncludes(message, `at "${url}": `);
    assertStringIncludes(message, reason);
    assertFalse(/second-key|a\.test/.test(message), message);
  }
});

Deno.test("a credential that is written out in the config is hidden too", async () => {
  await using srv = await over(fetchOf(modern()), { headers: { Authorization: "Bearer written-out" } });
  assertEquals((await srv.call("whoami")).output, "Bearer [redacted]");
  const { message } = await failure(fetchOf(modern()), { url: "https://ann:hunter2@tools.example/mcp" });
  assertStringIncludes(message, `at "${URL}": its "url" holds a user name or password`);
});

Deno.test("a redirect is followed within the origin, and never beyond it", async () => {
  const handler = modern();
  const moved = fetchOf((request) => request.url === URL ? Response.redirect(`${URL}/`, 307) : handler(request));
  await using srv = await over(moved, { headers: HEADERS }, { TOKEN: "token" });
  assertEquals((await srv.call("whoami")).output, "Bearer [redacted]");

  for (const type of ["http", "sse"]) {
    const fetch = fetchOf(() => Response.redirect("https://other.example/mcp?sig=1", 307));
    const { code, message } = await failure(fetch, { type, headers: HEADERS }, { TOKEN: "token" });
    assertEquals(code, "MCP_REDIRECTED");
    assertStringIncludes(message, 'it redirects to "https://other.example";');
    assertEquals(fetch.requests.map(({ url, redirect }) => [url, redirect]), [[URL, "manual"]]);
  }
});

Deno.test("an SSE server cannot send messages to another origin", async () => {
  const headers = { "content-type": "text/event-stream" };
  const fetch = fetchOf(() => new Response("event: endpoint\ndata: https://other.example/in\n\n", { headers }));
  assertStringIncludes((await failure(fetch, { type: "sse" })).message, "origin does not match");
  assertEquals(fetch.requests.map(({ url }) => url), [URL]);
});

Deno.test("each wrong answer has a message of its own", async () => {
  const page = { headers: { "content-type": "text/html" } };
  const cases = [
    [() => new Response(null, { status: 401 }), "MCP_UNAUTHORIZED", "HTTP 401; give it credentials"],
    [() => new Response("<html>", { status: 404 }), "MCP_HTTP_ERROR", 'HTTP 404; check its "url"'],
    [() => new Response("<html>", page), "MCP_BAD_RESPONSE", "something other than MCP"],
    [() => Response.json({ hello: "world" }), "MCP_BAD_RESPONSE", "something other than MCP"],
    [({ method }) => new Response("No tenant", { status: method === "GET" ? 405 : 400 }), "MCP_HTTP_ERROR", "400: No"],
  ];
  for (const [handler, code, reason] of cases) {
    const error = await failure(fetchOf(handler));
    assertEquals(error.code, code, error.message);
    assertStringIncludes(error.message, reason);
  }
});

Deno.test("a port that nobody listens on is a refused connection", async () => {
  const gone = listening(modern());
  await gone[Symbol.asyncDispose]();
  for (const type of ["http", "sse"]) {
    assertStringIncludes((await failure(undefined, { type, url: gone.url })).message, "the connection was refused");
  }
});

Deno.test("an older server that fails on the new revision's opening request still connects", async () => {
  const handler = sessionful();
  const fetch = fetchOf((r) => r.headers.has("mcp-method") ? new Response(null, { status: 500 }) : handler(r));
  await using srv = await over(fetch);
  assertEquals((await srv.call("echo", { text: "hi" })).output, "hi");
});

Deno.test("a silent server is given 30 seconds unless its config says otherwise", async () => {
  const silent = () => new Promise(() => {});
  assertStringIncludes((await failure(silent, { timeout: 10 })).message, "within 10 ms");
  using _clock = fakeClock({ skips: (ms) => ms === 30_000 });
  assertStringIncludes((await failure(silent, { type: "sse" })).message, "within 30000 ms");
});

Deno.test("a list of tools that never ends is refused", async () => {
  let pages = 0;
  const endless = modern(() => {
    const server = new Server(IDENTITY, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: [], nextCursor: `${++pages}` }));
    return server;
  });
  assertEquals([(await failure(fetchOf(endless))).code, pages], ["MCP_TOO_LARGE", 100]);
});

Deno.test("a prefix replaces the server's name, and names that clash stay distinct", async () => {
  await using srv = await over(fetchOf(modern(servers({ files_read() {} }))), { prefix: "my tools" });
  const names = srv.tools.map((tool) => tool.name).filter((name) => name.startsWith("my_tools_files_read"));
  assertEquals(new Set(names).size, 2);
});

Deno.test("calls made after the server forgot the session each run once, in one new session", async () => {
  let runs = 0;
  const handler = sessionful(servers({ count: () => ({ content: [{ type: "text", text: `${++runs}` }] }) }));
  await using http = listening(handler);
  const srv = await connected({ type: "http", url: http.url });
  handler.sessions.clear();
  const results = await Promise.all([srv.call("count"), srv.call("count"), srv.call("count")]);
  assertEquals([results.map((result) => result.output).sort(), handler.sessions.size], [["1", "2", "3"], 1]);
  await srv.close();
  assertEquals(handler.sessions.size, 0);
});

for (const kind of [sessionful, legacySse]) {
  Deno.test(`a stream that ends fails its call at once, and the next call works (${kind.name})`, async () => {
    const handler = kind();
    await using srv = await over(fetchOf(handler));
    const [transport] = handler.sessions.values();
    const onEvent = ({ text }) => text === "Busy" && transport.close();
    assertEquals((await srv.call("hang", {}, { onEvent })).metadata.code, "MCP_DISCONNECTED");
    assertEquals((await srv.call("echo", { text: "back" })).output, "back");
  });
}

for (const kind of [modern, sessionful, legacySse]) {
  Deno.test(`a message past the limit fails its call (${kind.name})`, async () => {
    const flood = () => ({ content: [{ type: "text", text: "x".repeat(33 * 1024 * 1024) }] });
    await using srv = await over(fetchOf(kind(servers({ flood }))));
    assertEquals((await srv.call("flood")).metadata.code, "MCP_TOO_LARGE");
  });
}

Deno.test("Callcard gives its real version", async () => {
  const { version } = JSON.parse(await Deno.readTextFile(`${import.meta.dirname}/../../deno.json`));
  assertEquals(IDENTITY.version, version);
});
