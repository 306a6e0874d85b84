import { assertEquals, assertFalse } from "@std/assert";
import { sse } from "./fake_model.ts";
import { mistralRules, ollamaRules, openaiRules } from "./rules.ts";
import { fails, scripted, streamed, toolkitOf } from "./runs.ts";
import { responsesFrames, responsesResponse } from "./wire.ts";

const toolkit = toolkitOf({ t: () => "x" });
const pathsOf = (requests) => requests.map(({ url }) => url.replace("https://model.test", ""));
const refusal = (error, status = 400) => Response.json({ error }, { status });
const frame = (json) => `data: ${JSON.stringify(json)}\n\n`;

Deno.test("The openai style moves to Responses for good once tools need it, with no retry spent", async () => {
  const params = { reasoning_effort: "low", response_format: { type: "json_schema", json_schema: { name: "a" } } };
  const script = ["plain", { calls: [{ name: "t" }] }, "ok", "later"];
  const { client, requests, refused } = scripted(script, { rules: openaiRules(), retries: 0, params });
  const { messages: history } = await client.run("No tools");
  assertEquals((await streamed(client, "Go", { toolkit, history })).text, "ok");
  await client.run("No tools");
  assertEquals(pathsOf(requests), ["/v1/chat/completions", "/v1/responses", "/v1/responses", "/v1/responses"]);
  const { reasoning, text } = requests[1].body;
  assertEquals([refused.length, reasoning, text], [1, { effort: "low" }, {
    format: { type: "json_schema", name: "a" },
  }]);
});

Deno.test("Runs that are refused at the same time all move", async () => {
  const { client } = scripted(() => "ok", { rules: openaiRules(), maxTokens: 50 });
  const results = await Promise.all([toolkit, undefined, toolkit].map((toolkit) => client.run("Go", { toolkit })));
  assertEquals(results.map(({ text }) => text), ["ok", "ok", "ok"]);
});

Deno.test("Responses is found beside any form of the Chat Completions address", async () => {
  const only = () =>
    refusal({ message: "This model is only supported in v1/responses and not in v1/chat/completions." }, 404);
  const cases = [
    ["", "/v1/responses"],
    ["/api/chat/completions", "/api/responses"],
    ["/openai/deployments/x?api-version=1", "/openai/responses?api-version=1"],
  ];
  for (const [base, path] of cases) {
    const { client, requests } = scripted([only, "ok"], { baseUrl: `https://model.test${base}` });
    await client.run("Go");
    assertEquals(pathsOf(requests)[1], path);
  }
  const { client, requests } = scripted(only);
  await fails(client.run("Go"), "MODEL_NOT_FOUND", "only supported");
  assertEquals(requests.length, 2);
});

Deno.test("Any other refusal, and a model that takes tools without reasoning, stay on Chat Completions", async () => {
  const { client, requests } = scripted([refusal({ message: "Too many responses" }), "ok"], {
    rules: openaiRules(),
    params: { reasoning_effort: "none" },
  });
  await fails(client.run("Go", { toolkit }), "MODEL_BAD_REQUEST");
  await client.run("Go", { toolkit });
  assertEquals(pathsOf(requests), ["/v1/chat/completions", "/v1/chat/completions"]);
});

Deno.test("A gateway that names Responses but lacks it shows its first reason, and the client stays put", async () => {
  const upstream = refusal({ message: "Upstream /v1/responses: the input is too long" });
  const { client, requests } = scripted([upstream, new Response("Not found", { status: 404 }), "ok"]);
  await fails(client.run("Go"), "MODEL_BAD_REQUEST", "too long");
  await client.run("Go");
  assertEquals(pathsOf(requests), ["/v1/chat/completions", "/v1/responses", "/v1/chat/completions"]);
});

Deno.test("max_tokens is dropped for a server that does not know it, and not for one that finds it large", async () => {
  const unknown = scripted([refusal({ message: "Unknown parameter: max_tokens" }), "ok"], { maxTokens: 50 });
  await unknown.client.run("Go");
  const { max_tokens, max_completion_tokens } = unknown.requests[1].body;
  assertEquals([max_tokens, max_completion_tokens], [undefined, 50]);
  const large = scripted([refusal({ message: "max_tokens is too large" }), "ok"], { maxTokens: 50 });
  await fails(large.client.run("Go"), "MODEL_BAD_REQUEST", "too large");
});

Deno.test("A model that does not reason is not asked for its reasoning again", async () => {
  const unsupported = refusal({ message: "Encrypted content is not supported with this model." });
  const { client, requests } = scripted([unsupported, "ok"], { style: "responses" });
  await client.run("Go");
  assertFalse("include" in requests[1].body);
});

Deno.test("maxTokens reaches each provider under the name that it knows", async () => {
  await fails(scripted(["Too long"], { rules: ollamaRules(), maxTokens: 3 }).client.run("Go"), "MODEL_CUT_OFF");
  const cases = [
    [{ rules: mistralRules() }, "max_tokens", 2],
    [{ rules: openaiRules() }, "max_completion_tokens", 1],
    [{ rules: openaiRules(), baseUrl: "https://api.openai.com/v1" }, "max_completion_tokens", 0],
    [{ rules: openaiRules(), style: "responses" }, "max_output_tokens", 0],
  ];
  for (const [options, field, refusals] of cases) {
    const { client, requests, refused } = scripted(() => "ok", { ...options, maxTokens: 50 });
    await streamed(client, "One");
    await streamed(client, "Two");
    assertEquals([requests[1].body[field], refused.length], [50, refusals]);
  }
});

Deno.test("An error shows the provider's real reason, wherever it puts it", async () => {
  const reason = { message: "No such region" };
  const routed = (raw) => ({ message: "Provider returned error", metadata: { raw } });
  const cases = [
    ["openai", refusal(routed(JSON.stringify({ error: reason })))],
    ["openai", refusal(routed("No such region"))],
    ["openai", refusal(routed({ error: reason }), 200)],
    ["openai", Response.json([{ error: reason }], { status: 400 })],
    ["openai", Response.json({ choices: [{ message: { content: "Half" }, error: reason }] })],
    ["openai", sse([frame({ choices: [{ delta: {}, error: routed(reason.message) }] })])],
    ["responses", sse([frame({ type: "error", ...reason })])],
    ["responses", sse([frame({ type: "response.failed", response: { error: reason } })])],
    ["responses", Response.json({ ...responsesResponse({}), status: "failed", error: reason })],
  ];
  for (const [style, response] of cases) {
    const { message } = await scripted([response], { style, retries: 0 }).client.run("Go").catch((error) => error);
    assertEquals(/No such region"/.test(message) && !message.includes("{"), true, message);
  }
});

Deno.test("A key that a routed error echoes with escapes is hidden", async () => {
  const raw = '{"detail":"bad sk-one\\/two-secret"}';
  const { client } = scripted([refusal({ message: "Failed", metadata: { raw } })], { apiKey: "sk-one/two-secret" });
  await fails(client.run("Go"), "MODEL_BAD_REQUEST", "bad [redacted]");
});

Deno.test("A Responses stream may give its items only one by one, or only at the end", async () => {
  const frames = responsesFrames({ text: "sunny" });
  const bare = frame({ type: "response.completed", response: { output: [] } });
  for (const given of [[...frames.slice(0, -1), bare], frames.slice(-1)]) {
    const events = await Array.fromAsync(scripted([sse(given)], { style: "responses" }).client.stream("Go"));
    assertEquals([events[0].text, events[1].result.text], ["sunny", "sunny"]);
  }
});

Deno.test("A request that Node's fetch gave up on is not sent again", async () => {
  const gaveUp = (code) => new TypeError("fetch failed", { cause: { code } });
  const body = new ReadableStream({ pull: (controller) => controller.error(gaveUp("UND_ERR_BODY_TIMEOUT")) });
  for (const step of [() => Promise.reject(gaveUp("UND_ERR_HEADERS_TIMEOUT")), new Response(body)]) {
    const { client, requests } = scripted([step, "again"]);
    await fails(client.run("Go"), "MODEL_TIMEOUT", "Node's fetch");
    assertEquals(requests.length, 1);
  }
});

Deno.test("Responses gets Chat Completions' params under its own names", async () => {
  const tool_choice = { type: "function", function: { name: "t" } };
  const params = { verbosity: "low", max_tokens: 9, tool_choice, include: ["other"], store: true };
  const { client, requests } = scripted(["ok"], { style: "responses", rules: openaiRules(), params });
  await client.run("Go");
  assertEquals(requests[0].body, {
    model: "fake",
    input: [{ type: "message", role: "user", content: "Go" }],
    text: { verbosity: "low" },
    max_output_tokens: 9,
    tool_choice: { type: "function", name: "t" },
    include: ["other", "reasoning.encrypted_content"],
    store: false,
  });
});
