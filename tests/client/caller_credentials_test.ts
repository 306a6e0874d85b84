import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { AwsV4Signer } from "aws4fetch";
import { createHash, createHmac } from "node:crypto";
import { CallcardError, connect, createToolkit } from "../../mod.ts";
import { withToken } from "../../src/tool/caller.ts";
import {
  CARD_URL,
  chunk,
  done,
  fakeAgent,
  fakeTool,
  http,
  ORIGIN,
  recorder,
  redirect,
  sse,
  STREAMING,
  task,
  update,
  v1Card,
} from "./fake_agent.ts";

const ann = { id: "ann" };
const bob = { id: "bob" };
const perUser = ({ caller }) => caller && { Authorization: `Bearer token-of-${caller.id}!` };
const sentTokens = ({ calls }) => calls.map((call) => call.headers.authorization);

Deno.test("credentials is asked for the card, the message, each poll and the cancel", async () => {
  const asked = [];
  const abort = new AbortController();
  const fake = fakeAgent(({ rpc }) => {
    if (rpc === "GetTask") abort.abort();
    return task(rpc === "CancelTask" ? "canceled" : "working");
  });
  await using toolkit = await createToolkit({
    mcpConfig: { agents: { desk: { card: CARD_URL, pollEvery: 1 } } },
    fetch: fake.fetch,
    credentials({ id, request, caller, retry, card }) {
      asked.push([id, request.method, request.body && JSON.parse(request.body).method, caller?.id, retry, card?.name]);
      return perUser({ caller });
    },
  });
  await toolkit.execute("Desk_help", { task: "hi" }, { caller: ann, signal: abort.signal });
  assertEquals(asked, [
    ["desk", "GET", undefined, undefined, false, undefined],
    ...["SendMessage", "GetTask", "CancelTask"].map((rpc) => ["desk", "POST", rpc, "ann", false, "Desk"]),
  ]);
  assertEquals(sentTokens(fake), Array(3).fill("Bearer token-of-ann!"));
});

Deno.test("a connection makes each request for the caller that it is given", async () => {
  const fake = fakeAgent();
  const desk = await connect({ card: CARD_URL }, { fetch: fake.fetch, credentials: perUser });
  await desk.send("hi", { caller: ann });
  await desk.getTask("t1", { caller: bob });
  await desk.getTask("t1");
  assertEquals(sentTokens(fake), ["Bearer token-of-ann!", "Bearer token-of-bob!", undefined]);
});

Deno.test("its values are literal, replace configured headers, and leave the protocol's alone", async () => {
  const credentials = () => ({ "X-Key": "${SECRET}$$", "Content-Type": "text/html", Unset: undefined });
  const agent = { headers: { "x-key": "shared", "X-Other": "kept" } };
  const { run, calls } = await fakeTool([done()], { agent, credentials, env: { SECRET: "no" } });
  await run();
  const { headers } = calls[0];
  assertEquals([headers["x-key"], headers["x-other"], "unset" in headers], ["${SECRET}$$", "kept", false]);
  assertEquals(headers["content-type"], "application/json");
});

Deno.test("nothing is sent if it throws or gives something unfit, and no token is shown", async () => {
  const caller = withToken(ann, "anns-own-token");
  const cases = [
    [() => Promise.reject(new Error("the vault refused anns-own-token")), "CREDENTIALS_FAILED", "refused [redacted]"],
    [() => Promise.reject(new CallcardError("METHOD_NOT_FOUND", "no")), "CREDENTIALS_FAILED", "was not sent"],
    [() => "Bearer anns-own-token", "CREDENTIALS_FAILED", "must give headers"],
    [() => ({ Authorization: "anns-own\n-token" }), "INVALID_HEADER", 'from "credentials"'],
  ];
  for (const [give, code, words] of cases) {
    const { run, calls } = await fakeTool([done()], { credentials: (asked) => asked.caller && give() });
    const { output, metadata } = await run({ task: "hi" }, { caller });
    assertEquals([metadata.code, calls.length, output.includes("anns-own")], [code, 0, false]);
    assertStringIncludes(output, words);
  }
});

Deno.test("a function that never answers ends with the call's time, and nothing is sent later", async () => {
  const late = Promise.withResolvers();
  const { run, calls } = await fakeTool([done()], { credentials: ({ caller }) => caller && late.promise });
  assertEquals((await run({ task: "hi" }, { caller: ann, timeout: 10 })).metadata.code, "TIMEOUT");
  late.resolve({ Authorization: "late" });
  await run();
  assertEquals(sentTokens({ calls }), [undefined]);
});

Deno.test("after a 401 it is asked once more, and one user's refusal leaves the others alone", async () => {
  const refusals = [];
  const credentials = ({ caller, retry, refused }) => {
    if (retry) refusals.push(refused);
    return caller && { Authorization: `${caller.id}-${retry ? "new" : "old"}` };
  };
  const reply = ({ headers }) =>
    headers.authorization === "ann-new" ? done() : http(401, "", { "www-authenticate": "X" });
  const fake = await fakeTool(reply, { credentials });
  const refused = await fake.run({ task: "hi" }, { caller: bob });
  assertEquals(refused.metadata.code, "UNAUTHENTICATED");
  assertStringIncludes(refused.output, 'check "credentials"');
  assertEquals((await fake.run({ task: "hi" }, { caller: ann })).output, "ok");
  assertEquals(sentTokens(fake), ["bob-old", "bob-new", "ann-old", "ann-new"]);
  assertEquals(refusals[0], { headers: { authorization: "bob-old" }, challenge: "X" });
});

Deno.test("a refused user is never let in on the entry's shared credential", async () => {
  const credentials = ({ caller, retry }) => caller && !retry ? { Authorization: "anns" } : undefined;
  const reply = ({ url, headers }) => {
    if (url.endsWith("/token")) return Response.json({ access_token: "shared" });
    return headers.authorization === "Bearer shared" ? done() : http(401);
  };
  const oauth = { tokenUrl: `${ORIGIN}/token`, clientId: "a", clientSecret: "b" };
  for (const agent of [{ headers: { Authorization: "Bearer shared" } }, { oauth }]) {
    const { run } = await fakeTool(reply, { agent, credentials });
    assertEquals((await run({ task: "hi" }, { caller: ann })).metadata.code, "UNAUTHENTICATED");
    assertEquals((await run()).output, "ok");
  }
});

Deno.test("its headers go only to origins that the config names", async () => {
  const other = "https://other.example";
  const card = v1Card({}, { url: `${other}/rpc` });
  const elsewhere = await fakeTool([done()], { card, credentials: perUser });
  const { output, metadata } = await elsewhere.run({ task: "hi" }, { caller: ann });
  assertEquals([metadata.code, elsewhere.calls.length], ["ORIGIN_NOT_ALLOWED", 0]);
  assertStringIncludes(output, `"allowOrigins": ["${other}"]`);
  assertEquals((await elsewhere.run()).output, "ok");

  const allowed = await fakeTool([done()], { card, credentials: perUser, agent: { allowOrigins: [other] } });
  assertEquals((await allowed.run({ task: "hi" }, { caller: ann })).output, "ok");

  const moved = await fakeTool([redirect(307, `${other}/rpc`), done()], { credentials: perUser });
  assertEquals((await moved.run({ task: "hi" }, { caller: ann })).metadata.code, "ORIGIN_NOT_ALLOWED");
  assertEquals(moved.calls.length, 1);

  const host = recorder(({ url }) => url === CARD_URL ? redirect(302, `${other}/card.json`) : v1Card());
  await connect({ card: CARD_URL }, { fetch: host.fetch, credentials: () => ({ Authorization: "service" }) });
  assertEquals(host.requests.map(({ headers }) => headers.authorization), ["service", undefined]);
});

Deno.test("a config from a URL gets no credentials unless it is trusted", async () => {
  for (const trustConfig of [false, true]) {
    const fake = fakeAgent();
    const config = { agents: { desk: { card: CARD_URL } } };
    const fetch = (url, init) => url.endsWith("mcp.json") ? Response.json(config) : fake.fetch(url, init);
    await using toolkit = await createToolkit({
      mcpConfig: `${ORIGIN}/mcp.json`,
      fetch,
      credentials: perUser,
      trustConfig,
    });
    const { metadata } = await toolkit.execute("Desk_help", { task: "hi" }, { caller: ann });
    assertEquals([metadata.code, fake.calls.length], trustConfig ? [undefined, 1] : ["CONFIG_UNTRUSTED", 0]);
  }
});

Deno.test("the extended card, which every user shares, is loaded only with a credential that is nobody's", async () => {
  const card = v1Card({ capabilities: { extendedAgentCard: true } });
  assertEquals((await fakeTool([card], { card, credentials: perUser })).calls, []);
  const credentials = ({ caller }) => ({ Authorization: caller?.id ?? "service" });
  assertEquals(sentTokens(await fakeTool([card], { card, credentials })), ["service"]);
});

Deno.test("1,200 users at once each have their token hidden from answers, progress and errors", async () => {
  const users = 1200;
  const everyone = Promise.withResolvers();
  let arrived = 0;
  const { run } = await fakeTool(async ({ headers: { authorization } }) => {
    const index = arrived++;
    if (arrived === users) everyone.resolve();
    await everyone.promise;
    if (index % 3 === 0) return http(400, `bad ${authorization}`);
    if (index % 3 === 1) return sse([task("working"), update("failed", `bad ${authorization}`)]);
    const pieces = [chunk(authorization.slice(0, 14), false), chunk(authorization.slice(14))];
    return sse([task("working"), update("working", authorization), ...pieces, update("completed")]);
  }, { card: STREAMING, credentials: perUser });
  const calls = Array.from(
    { length: users },
    (_, id) => run({ task: "hi" }, { caller: { id: `${id}` }, timeout: 60_000 }),
  );
  for (const result of await Promise.all(calls)) {
    assertStringIncludes(result.output, "Bearer [redacted]");
    assert(!JSON.stringify(result).includes("token-o"), JSON.stringify(result));
  }
});

Deno.test("a user's token is let go of once their call is over and others have called", async () => {
  let echo = "";
  const { run } = await fakeTool(() => done(echo || "ok"), { credentials: perUser });
  await run({ task: "hi" }, { caller: ann });
  echo = "token-of-ann!";
  assertEquals((await run({ task: "hi" }, { caller: bob })).output, "[redacted]");
  for (let id = 0; id < 40; id++) await run({ task: "hi" }, { caller: { id: `${id}` } });
  assertEquals((await run({ task: "hi" }, { caller: bob })).output, echo);
});

Deno.test("one user's AgentCore session is never sent for another", async () => {
  const header = "x-amzn-bedrock-agentcore-runtime-session-id";
  const first = Response.json({ jsonrpc: "2.0", id: 1, result: done() }, { headers: { [header]: "anns-session" } });
  const { run, calls } = await fakeTool([first, done()], { credentials: perUser });
  await run({ task: "hi" }, { caller: ann });
  await run({ waitFor: "t1" }, { caller: bob });
  await run({ waitFor: "t1" }, { caller: ann });
  assertEquals(calls.map((call) => call.headers[header]), [undefined, undefined, "anns-session"]);
});

/** Checks a Signature Version 4 as AWS documents it, without the library that made it. */
function isSigned({ method, url, headers, body = "" }, secret) {
  const [, scope, names, signature] = /Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/
    .exec(headers.authorization);
  const { host, pathname, search } = new URL(url);
  const hash = (text) => createHash("sha256").update(text).digest("hex");
  const hmac = (key, text) => createHmac("sha256", key).update(text).digest();
  const lines = names.split(";").map((name) => `${name}:${{ ...headers, host }[name]}\n`).join("");
  const path = pathname.split("/").map(encodeURIComponent).join("/");
  const canonical = [method, path, search.slice(1), lines, names, hash(body)].join("\n");
  const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical)].join("\n");
  return hmac(scope.split("/").reduce(hmac, `AWS4${secret}`), signed).toString("hex") === signature;
}

Deno.test("the aws4fetch recipe signs the card's request and each body", async () => {
  const keys = { accessKeyId: "AKIDEXAMPLE", secretAccessKey: "a-secret", sessionToken: "a-session-token" };
  async function credentials({ request }) {
    const signer = new AwsV4Signer({ ...request, ...keys, service: "bedrock-agentcore", region: "us-east-1" });
    return (await signer.sign()).headers;
  }
  const card = v1Card({}, { url: `${ORIGIN}/runtimes/arn%3Aaws%3Adesk%2Fone/invocations?qualifier=DEFAULT` });
  const { run, requests } = await fakeTool([task("working"), done("application/json a-session-token")], {
    card,
    credentials,
  });
  assertEquals((await run({ task: "héllo" })).output, "application/json [redacted]");
  assertEquals(requests.map((request) => isSigned(request, keys.secretAccessKey)), [true, true, true]);
  assert(!isSigned({ ...requests[1], body: "{}" }, keys.secretAccessKey));
});

Deno.test("a 401 names each of the card's schemes once", async () => {
  const card = v1Card({ securitySchemes: { a: { type: "oauth2" }, b: { oauth2SecurityScheme: {} } } });
  const { run } = await fakeTool([http(401)], { card });
  assertStringIncludes((await run()).output, "the card asks for oauth2 authentication, so");
});

Deno.test("Cloudflare's error 1042 is named, for the card and for a call", async () => {
  const refusal = () => http(404, "error code: 1042");
  await assertRejects(() => connect({ card: ORIGIN }, recorder(refusal)), Error, "global_fetch_strictly_public");
  const { run, calls } = await fakeTool(refusal);
  assertStringIncludes((await run()).output, "global_fetch_strictly_public");
  assertEquals(calls.length, 1);
});

Deno.test("the command to log in ends the error for a guarded card, whichever paths were tried", async () => {
  function credentials({ retry }) {
    if (retry) throw new CallcardError("LOGIN_REQUIRED", "run: callcard login desk");
  }
  const error = await assertRejects(() => connect({ card: ORIGIN }, { ...recorder(() => http(401)), credentials }));
  assertEquals([error.code, error.reason], ["LOGIN_REQUIRED", "run: callcard login desk"]);
});
