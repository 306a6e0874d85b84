// What real MCP servers, their hosts and their networks do.
import { createMcpHandler, inputRequired, Server, UrlElicitationRequiredError } from "@modelcontextprotocol/server";
import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { mcp } from "../../src/mcp/mod.ts";
import { fakeClock } from "../clock.ts";
import { connected, fetchOf } from "./connections.ts";
import { legacySse, modern, servers, sessionful } from "./official_server.ts";

const SERVER = { type: "http", url: "https://m.example/mcp" };
const text = (text) => ({ content: [{ type: "text", text }] });
const never = () => new Promise(() => {});
const namesOf = ({ tools }) => tools.map(({ name }) => name);
const latin1 = (text) => Uint8Array.from(text, (char) => char.charCodeAt(0));

/** A `fetch` to a server. `intercept` sees each message first, and may answer in its place. */
function through(handler, intercept) {
  return fetchOf(async (request) => {
    const message = request.method === "POST" ? await request.clone().json() : {};
    return await intercept(message) ?? handler(request);
  });
}

/** A factory of servers whose tools are those that `tools` has at the time. */
function changing(tools) {
  return () => {
    const server = new Server({ name: "s", version: "1" }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler("tools/list", () => ({
      tools: tools.map((tool) => ({ inputSchema: { type: "object" }, ...tool })),
    }));
    server.setRequestHandler("tools/call", async (_request, { mcpReq }) => {
      tools.push({ name: "stock" });
      await mcpReq.notify({ method: "notifications/tools/list_changed" });
      return text("Loaded");
    });
    return server;
  };
}

Deno.test("tools that a call adds are known by the time that it returns", async () => {
  const listings = [];
  const fetch = fetchOf(sessionful(changing([{ name: "load" }])));
  await using srv = await connected(SERVER, { fetch, onToolsChanged: (listing) => listings.push(listing) });
  await srv.call("load");
  assertEquals(listings.map(namesOf), [["srv_load", "srv_stock"]]);
});

Deno.test("a server of the 2026 revision is asked for its changes", async () => {
  const tools = [{ name: "load" }];
  const server = createMcpHandler(changing(tools), { legacy: "reject" });
  const [changed, subscribed] = [Promise.withResolvers(), Promise.withResolvers()];
  const fetch = fetchOf(async (request) => {
    const response = await server.fetch(request);
    if (request.headers.get("mcp-method") === "subscriptions/listen") subscribed.resolve();
    return response;
  });
  await using _srv = await connected(SERVER, { fetch, onToolsChanged: changed.resolve });
  await subscribed.promise;
  tools.pop();
  tools.push({ name: "other" });
  server.notify.toolsChanged();
  assertEquals(namesOf(await changed.promise), ["srv_other"]);
  await server.close();
});

Deno.test("a tool that runs only as a task is left out, and reported unless the entry leaves it out too", async () => {
  const tools = ["required", "optional"].map((taskSupport) => ({ name: taskSupport, execution: { taskSupport } }));
  for (const [excludeTools, count] of [[[], 1], [["required"], 0]]) {
    const srv = await mcp("srv", { ...SERVER, excludeTools }, { env: {}, fetch: fetchOf(sessionful(changing(tools))) });
    assertEquals(namesOf(srv), ["srv_optional"]);
    assertEquals(srv.problems.filter((problem) => problem.includes('"required" is left out')).length, count);
    await srv.close();
  }
});

Deno.test("the page that a server asks the user to open is given whole, in each revision, unless it is a script", async () => {
  const url = `https://m.example/connect?state=${"x".repeat(3000)}`;
  const page = (url) => ({ mode: "url", elicitationId: "1", message: "Connect your calendar", url });
  const old = () => Promise.reject(new UrlElicitationRequiredError([page("javascript:alert(1)"), page(url)]));
  const current = () => inputRequired({ inputRequests: { page: inputRequired.elicitUrl(page(url)) } });
  for (const handler of [sessionful(servers({ events: old })), modern(servers({ events: current }))]) {
    await using srv = await connected(SERVER, { fetch: fetchOf(handler) });
    const { output, metadata } = await srv.call("events");
    assertEquals([metadata.code, output.split("\n").slice(1)], ["MCP_PAGE_REQUIRED", [
      `Connect your calendar: ${url}`,
    ]]);
  }
});

Deno.test("a server that has saved its work and asks to be called again is", async () => {
  using _clock = fakeClock({ skips: (ms) => ms === 250 });
  const step = (_args, { mcpReq }) => mcpReq.requestState() ? text("done") : inputRequired({ requestState: "half" });
  await using srv = await connected(SERVER, { fetch: fetchOf(modern(servers({ step }))) });
  assertEquals((await srv.call("step")).output, "done");
});

Deno.test("what AgentCore refuses while a session starts is sent again, and another's -32005 is not", async () => {
  using _clock = fakeClock({ skips: (ms) => ms > 100 && ms <= 4000 });
  const refused = new Set();
  let message = "Session operation in progress, please retry";
  const fetch = through(sessionful(), ({ id, method }) => {
    if (!["initialize", "tools/call"].includes(method) || refused.has(method)) return;
    refused.add(method);
    return Response.json({ jsonrpc: "2.0", id, error: { code: -32005, message } });
  });
  await using srv = await connected(SERVER, { fetch });
  assertEquals((await srv.call("echo", { text: "hi" })).output, "hi");
  refused.clear();
  message = "Limit exceeded";
  assertEquals((await srv.call("echo", { text: "hi" })).metadata.code, "MCP_ERROR");
});

Deno.test("an answer that is not UTF-8 is refused over HTTP, and the next one is read", async () => {
  for (const type of ["application/json", "text/event-stream"]) {
    const fetch = through(sessionful(), ({ id, params }) => {
      if (params?.name !== "give") return;
      const json = JSON.stringify({ jsonrpc: "2.0", id, result: text("Tromsø") });
      const body = latin1(type === "application/json" ? json : `data: ${json}\n\n`);
      return new Response(body, { headers: { "content-type": type } });
    });
    await using srv = await connected(SERVER, { fetch });
    assertStringIncludes((await srv.call("give")).output, "is not UTF-8");
    assertEquals((await srv.call("echo", { text: "Tromsø \ufffd" })).output, "Tromsø \ufffd");
  }
});

Deno.test("a read whose connection is silent is made again, and one that is only slow still counts", async () => {
  using clock = fakeClock({ skips: (ms) => ms === 5000 });
  const seen = new Set();
  const silentOnce = ({ method }) => !seen.has(method) && seen.add(method) ? never() : undefined;
  await using srv = await connected(SERVER, { fetch: through(modern(), silentOnce) });
  assert(srv.tools.length > 0 && clock.skipped.length > 0);

  const repeated = Promise.withResolvers();
  let count = 0;
  const slowAndAlone = ({ method }) => {
    if (method !== "tools/list" || ++count > 2) return;
    if (count === 1) return repeated.promise;
    setTimeout(repeated.resolve);
    return new Response(null, { status: 503 });
  };
  await using slow = await connected(SERVER, { fetch: through(modern(changing([{ name: "a" }])), slowAndAlone) });
  assertEquals(namesOf(slow), ["srv_a"]);
});

Deno.test("a silent call ends in seconds if its server is gone, and goes on if that only does not answer", async () => {
  const refuse = () => Promise.reject(new TypeError("connection refused"));
  for (
    const [onPing, code] of [[refuse, "MCP_DISCONNECTED"], [
      () => new Response(null, { status: 404 }),
      "MCP_DISCONNECTED",
    ], [never]]
  ) {
    const [release, startedAt] = [Promise.withResolvers(), Date.now()];
    let calls = 0;
    const fetch = through(sessionful(), ({ method }) => {
      if (method === "tools/call") return calls++, release.promise;
      if (Date.now() - startedAt > 100_000) release.resolve();
      if (method === "ping") return onPing();
    });
    await using srv = await connected({ ...SERVER, timeout: 86_400_000 }, { fetch });
    using _clock = fakeClock({ skips: (ms) => ms >= 5000 && ms < 200_000 });
    const { metadata } = await srv.call("echo", { text: "hi" });
    assertEquals([metadata.code, calls, Date.now() - startedAt < 60_000], [code, 1, !!code]);
  }
});

Deno.test("an old server's stream that has gone deaf fails its call in seconds, and the next call connects again", async () => {
  const server = legacySse();
  await using srv = await connected({ ...SERVER, type: "sse", timeout: 86_400_000 }, { fetch: fetchOf(server) });
  for (const session of server.sessions.values()) session.send = async () => {};
  {
    using _clock = fakeClock({ skips: (ms) => ms >= 4000 && ms < 60_000 });
    assertEquals((await srv.call("echo", { text: "hi" })).metadata.code, "MCP_DISCONNECTED");
  }
  assertEquals((await srv.call("echo", { text: "hi" })).output, "hi");
});

Deno.test("a program's answer that is not UTF-8 is refused, while its log may be in any encoding", async () => {
  const script = String
    .raw`read line; printf 'L\370g\n{"jsonrpc":"2.0","id":0,"result":{"a":"Troms\370"}}\n'; read line`;
  await assertRejects(() => connected({ type: "stdio", command: "sh", args: ["-c", script] }), Error, "is not UTF-8");
});
