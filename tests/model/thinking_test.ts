import { assert, assertEquals, assertFalse } from "@std/assert";
import * as fc from "fast-check";
import { sse } from "./fake_model.ts";
import { claudeRules, deepseekRules, openaiRules } from "./rules.ts";
import { fails, scripted, streamed, toolkitOf } from "./runs.ts";
import { anthropicMessage, responsesResponse } from "./wire.ts";

const toolkit = toolkitOf({ t: () => "x" });
const thinker = ({ body }) =>
  JSON.stringify(body.messages.at(-1)).includes("tool_result")
    ? { thinking: "Done", text: "ok" }
    : { thinking: "Hmm", calls: [{ name: "t" }] };
const claude = (script = thinker, options) =>
  scripted(script, { style: "anthropic", rules: claudeRules(), ...options });
const thinkingIn = ({ body }) => body.messages.flatMap(({ content }) => content).filter((block) => block.signature);
const chunk = (delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`;
const chat = (message) => Response.json({ choices: [{ message }] });

Deno.test("The Claude mock refuses thinking that follows another system prompt", async () => {
  const { client, requests } = claude();
  await client.run("Go", { toolkit });
  const request = requests[1];
  assertEquals(claudeRules().refuse(request), undefined);
  assertEquals(claudeRules().refuse({ ...request, body: { ...request.body, system: "Other" } }).status, 400);
});

Deno.test("Claude gets all of its thinking back while nothing before it has changed", async () => {
  const { client, requests } = claude();
  const { messages } = await streamed(client, "One", { toolkit });
  await client.run("Two", { toolkit, history: JSON.parse(JSON.stringify(messages)) });
  assertEquals(requests.map((request) => thinkingIn(request).length), [0, 1, 2, 3]);
});

Deno.test("A Claude chat goes on through any changes of prompt, tools, model and history", async () => {
  const changes = fc.record({
    system: fc.constantFrom("A", "B"),
    model: fc.constantFrom("one", "one", "two"),
    toolkit: fc.constantFrom(toolkit, toolkit, toolkitOf({ t: () => "x", u: () => "y" })),
    edit: fc.constantFrom(
      (history) => history,
      (history) => history.slice(4),
      (history) => history.slice(0, -4),
      (history) => history.map((message) => message.role === "tool" ? { ...message, content: "cut" } : message),
    ),
  });
  const property = fc.asyncProperty(fc.array(changes, { minLength: 2, maxLength: 6 }), async (turns) => {
    let history = [];
    for (const { model, edit, ...options } of turns) {
      const { client, requests } = claude(thinker, { model });
      history = (await client.run("Go", { ...options, history: edit(history) })).messages;
      // The thinking of the call that is being answered always goes back.
      assertEquals(requests[1].body.messages.at(-2).content[0].thinking, "Hmm");
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

Deno.test("Messages in the first stored format go on, without their thinking", async () => {
  const blocks = [{ type: "thinking", thinking: "Hmm", signature: "old" }, { type: "redacted_thinking", data: "x" }];
  const use = { type: "tool_use", id: "a", name: "t", input: {} };
  const toolCalls = [{ id: "a", name: "t", arguments: "{}" }];
  const history = [
    { role: "user", content: "One" },
    { role: "assistant", content: "", toolCalls, replay: { anthropic: [...blocks, use] } },
    { role: "tool", toolCallId: "a", content: "x" },
    { role: "assistant", content: "ok", replay: { anthropic: [...blocks, { type: "text", text: "ok" }] } },
  ];
  const { client, requests } = claude(["more"]);
  await client.run("Two", { toolkit, history });
  const [, first, , second] = requests[0].body.messages;
  assertEquals([first.content, second.content], [[use], [{ type: "text", text: "ok" }]]);

  history[1].replay = { openai: { reasoning: "Hmm", extras: [null] } };
  const deepseek = scripted(["more"], { model: "deepseek-v4", rules: deepseekRules() });
  await deepseek.client.run("Two", { toolkit, history });
  assertEquals(deepseek.requests[0].body.messages.flatMap((message) => message.reasoning_content ?? []), ["Hmm", ""]);
});

Deno.test("A run keeps its tools and system prompt though the toolkit changes under it", async () => {
  const functions = { t: () => (functions.added = () => "y", "x") };
  const changing = { ...toolkitOf(functions), skillsPrompt: () => Object.keys(functions).join() };
  const { client, requests } = claude();
  await client.run("Go", { toolkit: changing });
  assertEquals([requests[1].body.tools.length, requests[1].body.system, thinkingIn(requests[1]).length], [1, "t", 1]);
});

Deno.test("A run that resumes under another prompt leaves out the thinking that it had", async () => {
  const { client, requests } = claude();
  let resume;
  await client.run("Go", { toolkit, onReply: (messages) => void (resume ??= messages) });
  await client.run("Go", { toolkit, resume });
  await client.run("Go", { toolkit, resume, system: "New" });
  assertEquals(requests.slice(2).map((request) => thinkingIn(request).length), [1, 0]);
});

Deno.test("A paused reply is sent back as it is, and its parts make one answer", async () => {
  const paused = anthropicMessage({ text: "Looking. " });
  paused.content.push({ type: "server_tool_use", id: "s", name: "web_search", input: {} });
  const pause = () => Response.json({ ...paused, stop_reason: "pause_turn" });
  const { client, requests } = claude([pause, { thinking: "Hmm", text: "Sunny" }, "more"]);
  const { text, messages: history } = await client.run("Go");
  assertEquals([text, requests[1].body.messages.at(-1).content], ["Looking. Sunny", paused.content]);
  await client.run("More", { history });
  assertEquals(thinkingIn(requests[2]).length, 1);
  await fails(claude(pause).client.run("Go"), "MODEL_MAX_TURNS");
});

Deno.test("Claude's default limit leaves room beside a thinking budget, and a page may call it", async () => {
  const params = { thinking: { type: "enabled", budget_tokens: 10_000 } };
  const { client, requests } = claude(["ok"], { params, rules: claudeRules({ fromPage: true }) });
  await client.run("Go");
  assertEquals(requests[0].body.max_tokens, 18_192);
});

Deno.test("Responses gets its reasoning back with the results, and none from another model", async () => {
  const turn = { thinking: "Hmm", text: "Wait", calls: [{ name: "t" }, { name: "missing" }] };
  const options = { style: "responses", rules: openaiRules() };
  const { client, requests } = scripted([turn, "ok"], options);
  const { messages: history } = await streamed(client, "Go", { toolkit });
  const { input, store, include } = requests[1].body;
  assertEquals([input.slice(1, -2), store, include], [responsesResponse(turn).output, false, [
    "reasoning.encrypted_content",
  ]]);

  const other = scripted(["more"], { ...options, model: "other" });
  await other.client.run("More", { toolkit, history });
  assertFalse(other.requests[0].body.input.some((item) => item.id));
});

Deno.test("Responses is not sent reasoning that is only an id, and keeps a message's phase", async () => {
  const reply = responsesResponse({ thinking: "Hmm", text: "Wait", calls: [{ name: "t" }] });
  reply.output[0].encrypted_content = null;
  reply.output[1].phase = "commentary";
  const { client, requests } = scripted([Response.json(reply), "ok"], { style: "responses", rules: openaiRules() });
  await client.run("Go", { toolkit });
  assertEquals(requests[1].body.input[1], { type: "message", role: "assistant", content: "Wait", phase: "commentary" });
});

Deno.test("DeepSeek gets back the reasoning of every reply, an empty one too, unless there are no tools", async () => {
  const call = { tool_calls: [{ index: 0, id: "a", function: { name: "t" } }] };
  const first = sse([chunk({ reasoning_content: "" }), chunk(call), "data: [DONE]\n\n"]);
  const { client, requests } = scripted([first, { thinking: "Hmm", text: "ok" }, "b", "c"], { rules: deepseekRules() });
  const { messages: history } = await streamed(client, "Go", { toolkit });
  await client.run("More", { toolkit, history });
  assertEquals(requests[2].body.messages.flatMap((message) => message.reasoning_content ?? []), ["", "Hmm"]);
  await client.run("More", { history });
  assertEquals(requests[3].body.messages[3], { role: "assistant", content: "ok" });
});

Deno.test("OpenRouter gets its reasoning_details back whole with a tool's result, streamed or not", async () => {
  const text = { type: "reasoning.text", index: 0, format: "anthropic-claude-v1" };
  const sealed = { type: "reasoning.encrypted", index: 1, data: "abc" };
  const details = [{ ...text, text: "Let me see", signature: "sig" }, sealed];
  const tool_calls = [{ index: 0, id: "a", function: { name: "t" } }];
  const pieces = [{ ...text, text: "Let me" }, { ...text, text: " see" }, { ...text, signature: "sig" }, sealed];
  const frames = [
    ...pieces.map((piece) => chunk({ reasoning_details: [piece] })),
    chunk({ tool_calls }),
    "data: [DONE]\n\n",
  ];
  const rules = {
    refuse({ body: { messages: [, reply] } }) {
      if (reply?.tool_calls && !reply.reasoning_details) return new Response("No reasoning details", { status: 400 });
    },
  };
  for (const first of [sse(frames), chat({ tool_calls, reasoning_details: details })]) {
    const { client, requests } = scripted([first, "ok"], { rules });
    await streamed(client, "Go", { toolkit });
    assertEquals(requests[1].body.messages[1].reasoning_details, details);
  }
});

Deno.test("OpenRouter's reasoning_details outlast a changed prompt, unless they are Claude's", async () => {
  for (const [format, isKept] of [["google-gemini-v1", true], ["anthropic-claude-v1", false]]) {
    const reasoning_details = [{ type: "reasoning.encrypted", data: "abc", format }];
    const first = chat({ tool_calls: [{ id: "a", function: { name: "t" } }], reasoning_details });
    const { client, requests } = scripted([first, "ok", "more"]);
    const { messages: history } = await client.run("Go", { toolkit });
    await client.run("More", { toolkit, history, system: "Changed" });
    assertEquals(requests[2].body.messages[2].reasoning_details, isKept ? reasoning_details : undefined);

    const other = scripted(["more"], { model: "other" });
    await other.client.run("More", { toolkit, history });
    assertEquals(other.requests[0].body.messages[1].reasoning_details, undefined);
  }
});

Deno.test("A leading <think> is not part of the answer, however it is split", async () => {
  const cases = [
    ["\n<think>a </thin b</think>\n\n Sunny <think>x</think>", "Sunny <think>x</think>"],
    ["<think></think>ok", "ok"],
    [" <thing> one", " <thing> one"],
    ["<thi", "<thi"],
  ];
  for (const [written, answer] of cases) {
    assertEquals((await scripted([written]).client.run("Go")).text, answer);
    for (const size of [1, 2, 3, 7, 100]) {
      const text = written.match(new RegExp(`[^]{1,${size}}`, "g"));
      const events = await Array.fromAsync(scripted([{ text }]).client.stream("Go"));
      assertEquals([events.map((event) => event.text ?? "").join(""), events.at(-1).result.text], [answer, answer]);
    }
  }
  const error = await fails(scripted(["<think>and on"]).client.run("Go"), "MODEL_EMPTY");
  assert(!error.message.includes("and on"));
});
