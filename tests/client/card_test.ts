import { assert, assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import * as fc from "fast-check";
import { CallcardError } from "../../mod.ts";
import { loadAgent } from "../../src/client/tools/agent_tools.ts";
import { CARD_URL, fakeTool, http, ORIGIN, recorder, redirect, v03Card, v1Card } from "./fake_agent.ts";

const load = (card, agent) => loadAgent({ card: CARD_URL, ...agent }, { fetch: recorder(() => card).fetch, env: {} });
const names = async (card, agent) => (await load(card, agent)).tools.map((tool) => tool.name);
const endpoint = async (url, agent) => (await load(v03Card({ url }), agent)).connection.endpoint;
const refusal = (card, agent) => assertRejects(() => load(card, agent), CallcardError);

function assertLegal(tools) {
  for (const { name } of tools) assertMatch(name, /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/);
  assert(tools.length > 0);
  assertEquals(new Set(tools.map((tool) => tool.name)).size, tools.length);
}

Deno.test("each skill is a tool that requires a task, described so that a model can choose", async () => {
  const skills = [{ id: "a.b", name: "Refunds", description: "Gives money back", examples: ["Refund order 7"] }];
  const { tools: [tool], problems } = await load(
    v1Card({ name: "Help Desk", description: "Serves customers", skills }),
  );
  assertEquals([tool.name, tool.source, problems], ["Help_Desk_a_b", "a2a", []]);
  for (const text of ["Help Desk", "Serves customers", "Refunds", "Gives money back", "Refund order 7"]) {
    assertStringIncludes(tool.description, text);
  }
});

Deno.test("a description is bounded and never ends in half a character", async () => {
  const long = `x${"😀".repeat(5000)}`;
  const skills = [{ id: "a", description: long, examples: Array(20).fill(long) }];
  const [{ description }] = (await load(v1Card({ description: long, skills }))).tools;
  assert(description.length < 4000 && description.isWellFormed());
});

Deno.test("odd skills and capabilities are forgiven, and each is reported with its fix", async () => {
  const { tools, problems, connection } = await load(v03Card({
    skills: ["plain", { name: "no id" }, { id: 7 }, {}, null],
    capabilities: ["streaming"],
    preferredTransport: "REST",
  }));
  assertEquals(tools.map((tool) => tool.name), ["Desk_plain", "Desk_no_id", "Desk_7"]);
  assertEquals([connection.binding, connection.card.capabilities.streaming], ["HTTP+JSON", true]);
  assertEquals(problems.length, 5);
  for (const problem of problems) assertMatch(problem, /^The card .+; /);
});

Deno.test("an agent without skills is one tool, which names no skill", async () => {
  const { tool, run, calls } = await fakeTool(undefined, { card: v1Card({ skills: [] }) });
  await run();
  assertEquals([tool.name, calls[0].params.message.metadata], ["Desk", undefined]);
});

Deno.test("a name gives the same tool however its accents are encoded", async () => {
  for (const name of ["Caf\u00e9", "Cafe\u0301"]) assertEquals(await names(v1Card({ name })), ["Caf__help"]);
});

Deno.test("prefix renames the tools, and skills keeps some of them", async () => {
  const card = v1Card({ skills: [{ id: "a" }, { id: "b" }] });
  assertEquals(await names(card, { prefix: "p", skills: ["b"] }), ["p_b"]);
  assertMatch((await load(card, { skills: ["b", "z"] })).problems[0], /"z", which is not on the card/);
  assertMatch((await refusal(card, { skills: ["z"] })).message, /which are "a, b"/);
});

Deno.test("an endpoint is read against the card", async () => {
  const cases = [
    [undefined, "/"],
    ["/a2a", "/a2a"],
    ["../a2a", "/a2a"],
    ["rpc", "/.well-known/rpc"],
    ["http://0.0.0.0:8080/x", "/x"],
    ["http://[::]:8080/x", "/x"],
    ["http://localhost:9999/x", "/x"],
    ["http://127.0.0.1//other.example/x", "//other.example/x"],
    ["http://desk.example/x", "/x"],
    ["http://desk.example:8080/x", "/x"],
  ];
  for (const [written, path] of cases) assertEquals(await endpoint(written), ORIGIN + path);
  assertEquals(await endpoint("https://other.example/x?key=1"), "https://other.example/x");
  assertEquals(await endpoint("http://localhost:2/x", { card: "http://localhost:1" }), "http://localhost:2/x");
  assertEquals(await endpoint("http://localhost:1/x", { card: "http://127.0.0.1:1" }), "http://127.0.0.1:1/x");
  assertMatch((await load(v03Card({ url: "http://0.0.0.0/" }))).problems[0], /its own origin is used/);
});

Deno.test("a relative endpoint follows the card through a redirect", async () => {
  const { fetch } = recorder(({ url }) => url === CARD_URL ? redirect(301, "/v2/c.json") : v03Card({ url: "./rpc" }));
  assertEquals((await loadAgent({ card: CARD_URL }, { fetch })).connection.endpoint, `${ORIGIN}/v2/rpc`);
});

Deno.test("an endpoint that is no HTTP URL or path fails, unless url is set", async () => {
  for (const url of ["{{ORIGIN}}", "https://{{HOST}}/a", "file:///a", "YOUR_URL", "localhost:80", "desk.example/a"]) {
    const { code, message } = await refusal(v03Card({ url }));
    assertEquals(code, "ENDPOINT_INVALID");
    assertStringIncludes(message, `${JSON.stringify(url)} is not an HTTP URL or a path; set "url"`);
    assertEquals(await endpoint(url, { url: "https://real.example/a" }), "https://real.example/a");
  }
});

Deno.test("the first interface that we can speak is chosen, or the one that url points at", async () => {
  const entry = (path, protocolBinding, protocolVersion) => ({ url: ORIGIN + path, protocolBinding, protocolVersion });
  const card = v03Card({
    protocolVersion: "0.3",
    supportedInterfaces: [entry("/g", "GRPC", "1.0"), entry("/2", "JSONRPC", "2.0"), entry("/r", "HTTP+JSON", "1.0.1")],
  });
  const chosen = ({ connection: { dialect, binding, endpoint } }) => [dialect, binding, endpoint];
  assertEquals(chosen(await load(card)), ["1.0", "HTTP+JSON", `${ORIGIN}/r`]);
  assertEquals(chosen(await load(card, { url: "https://b.example/rpc" })), ["0.3", "JSONRPC", "https://b.example/rpc"]);
});

Deno.test("0.3 is spoken over JSON-RPC where the card offers it, unless url says otherwise", async () => {
  const card = v03Card({
    url: `${ORIGIN}/rest`,
    preferredTransport: "HTTP+JSON",
    additionalInterfaces: [{ url: `${ORIGIN}/rpc`, transport: "JSONRPC" }],
  });
  const { binding, endpoint } = (await load(card)).connection;
  assertEquals([binding, endpoint], ["JSONRPC", `${ORIGIN}/rpc`]);
  assertEquals((await load(card, { url: "https://b.example/gateway" })).connection.binding, "HTTP+JSON");
});

Deno.test("a card with only gRPC, or a required extension that is not listed, fails with the fix", async () => {
  assertMatch((await refusal(v1Card({}, { protocolBinding: "GRPC" }))).message, /offers only "GRPC".*set "url"/);
  const card = v1Card({ capabilities: { extensions: [{ uri: "urn:a", required: true }, { uri: "urn:b" }] } });
  assertStringIncludes((await refusal(card, { extensions: ["urn:c"] })).message, '"extensions": ["urn:c", "urn:a"]');
  assertEquals(await names(card, { extensions: ["urn:a"] }), ["Desk_help"]);
});

Deno.test("any JSON as a card gives legal, distinct tools or a typed error", async () => {
  const text = fc.string({ unit: "binary", maxLength: 80 });
  const or = (...likely) => fc.oneof(...likely, fc.jsonValue({ maxDepth: 2 }));
  const some = (model) => fc.record(model, { requiredKeys: [] });
  const url = or(fc.webUrl(), fc.constant("/a"));
  const card = some({
    name: or(text),
    url,
    skills: or(fc.array(or(text, some({ id: or(text, fc.constant("a")), name: or(text), inputModes: or() })))),
    supportedInterfaces: or(fc.array(some({ url, protocolBinding: or(fc.constant("REST")), protocolVersion: or() }))),
    capabilities: or(some({ extensions: or(fc.array(some({ uri: or(), required: or() }))) })),
    securitySchemes: or(fc.dictionary(text, or(some({ type: or(fc.constant("__proto__")), scheme: or() })))),
  });
  let loaded = 0;
  const property = fc.property(or(card, card), async (json) => {
    const result = await load(Response.json(json)).catch((error) => error);
    if (result.tools) {
      loaded++;
      assertLegal(result.tools);
    } else assertMatch(result.code, /^(CARD_INVALID|ENDPOINT_INVALID|NO_USABLE_INTERFACE|EXTENSION_REQUIRED|PRIVATE_)/);
  });
  await fc.assert(property, { seed: 3, numRuns: 600 });
  assert(loaded > 100);
});

const PUBLISHED = new URL("../../../shared/cards/", import.meta.url);
const files = await Array.fromAsync(Deno.readDir(PUBLISHED)).catch(() => []);

Deno.test("every published card gives legal tools or names the cause", { ignore: !files.length }, async () => {
  const failures = {};
  for (const { name } of files.filter(({ name }) => name.endsWith(".json"))) {
    const result = await load(http(200, await Deno.readFile(new URL(name, PUBLISHED)))).catch((error) => error);
    if (result.tools) assertLegal(result.tools);
    else failures[name.slice(0, 2)] = result.code;
  }
  assertEquals(failures, {
    "08": "PRIVATE_ADDRESS",
    "09": "EXTENSION_REQUIRED",
    "10": "EXTENSION_REQUIRED",
    "13": "ENDPOINT_INVALID",
    "16": "NO_USABLE_INTERFACE",
    "25": "CARD_INVALID",
  });
});
