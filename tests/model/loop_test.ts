import { assert, assertEquals, assertStrictEquals, assertStringIncludes } from "@std/assert";
import { fails, scripted, STYLES, testEveryWay, toolkitOf } from "./runs.ts";

const chatIn = ({ body }) => body.messages ?? body.input;
const call = (name, args) => ({ calls: [{ name, args }] });

testEveryWay("A run gives the answer, its usage and the chat", async (setUp) => {
  assertEquals(await setUp([{ text: ["sun", "ny"] }]).ask("Weather?"), {
    text: "sunny",
    usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15 },
    messages: [{ role: "user", content: "Weather?" }, { role: "assistant", content: "sunny" }],
  });
});

testEveryWay("Tools run until the model answers, and usage adds up", async (setUp) => {
  const { ask, requests } = setUp([{ text: "Let me see", ...call("double", { a: 21 }) }, {
    text: "42",
    usage: [1, 2],
  }]);
  assertEquals(await ask("Twice 21?", { toolkit: toolkitOf({ double: ({ a }) => `got ${a * 2}` }) }), {
    text: "42",
    usage: { inputTokens: 11, outputTokens: 7, totalTokens: 18 },
    messages: [
      { role: "user", content: "Twice 21?" },
      {
        role: "assistant",
        content: "Let me see",
        toolCalls: [{ id: "call_1_0", name: "double", arguments: '{"a":21}' }],
      },
      { role: "tool", toolCallId: "call_1_0", content: "got 42" },
      { role: "assistant", content: "42" },
    ],
  });
  assertStringIncludes(JSON.stringify(chatIn(requests[1]).at(-1)), "got 42");
});

testEveryWay("Parallel calls run at once, and their results keep the calls' order", async (setUp) => {
  const second = Promise.withResolvers();
  const toolkit = toolkitOf({
    first: () => second.promise,
    second: () => (setTimeout(second.resolve, 0, "one"), "two"),
  });
  const { messages } = await setUp([{ calls: [{ name: "first" }, { name: "second" }] }, "ok"]).ask("Go", { toolkit });
  assertEquals(messages.slice(2, 4).map((m) => [m.toolCallId, m.content]), [["call_1_0", "one"], ["call_1_1", "two"]]);
});

testEveryWay("Malformed arguments go back to the model, and the tool does not run", async (setUp) => {
  const seen = [];
  const toolkit = toolkitOf({ add: (args) => `${seen.push(args)}` });
  const { ask, requests } = setUp([call("add", '{"a": 1,'), call("add", [1]), call("add", { a: 1 }), "ok"]);
  const { messages } = await ask("Go", { toolkit });
  assertEquals(seen, [{ a: 1 }]);
  assertEquals(messages.filter((m) => m.role === "tool").map((m) => m.isError), [true, true, undefined]);
  assertStringIncludes(JSON.stringify(chatIn(requests[1]).at(-1)), "not a valid JSON object");
  const sent = chatIn(requests[1])[1];
  const json = sent.arguments ?? sent.tool_calls?.[0].function.arguments;
  assertEquals(json ? JSON.parse(json) : sent.content[0].input, {});
});

testEveryWay("A tool that throws, and a call with no toolkit, become error results", async (setUp) => {
  const toolkit = toolkitOf({ boom: () => Promise.reject(new Error("Broke")) });
  for (const [options, content] of [[{ toolkit }, "Broke"], [{}, "Unknown tool: boom"]]) {
    const { messages } = await setUp([call("boom"), "sorry"]).ask("Go", options);
    assertEquals(messages[2], { role: "tool", toolCallId: "call_1_0", content, isError: true });
  }
});

testEveryWay("A refusal is not an answer", async (setUp) => {
  const error = await fails(setUp([{ refusal: "I will not" }]).ask("Go"), "MODEL_REFUSED", "I will not");
  assertEquals(error.usage.totalTokens, 15);
});

testEveryWay("A cut-off reply is not an answer, and its calls do not run", async (setUp) => {
  await fails(setUp([{ text: "The first", cutOff: true }]).ask("Go"), "MODEL_CUT_OFF", '"maxTokens"');
  let ran = false;
  const toolkit = toolkitOf({ pay: () => `${ran = true}` });
  await fails(setUp([{ ...call("pay"), cutOff: true }]).ask("Go", { toolkit }), "MODEL_CUT_OFF");
  assertEquals(ran, false);
});

testEveryWay("An empty reply is not an answer", async (setUp) => {
  await fails(setUp([{ text: "\n", thinking: "Hmm" }]).ask("Go"), "MODEL_EMPTY");
});

testEveryWay("Running out of turns is an error that keeps the usage and the finished rounds", async (setUp) => {
  const toolkit = toolkitOf({ again: () => "more" });
  for (const [maxTurns, turns] of [[2, 2], [undefined, 10]]) {
    const { ask, requests } = setUp(() => ({ text: "Nearly", ...call("again") }), { maxTurns });
    const error = await fails(ask("Go", { toolkit }), "MODEL_MAX_TURNS", '"maxTurns"');
    assertEquals([requests.length, error.usage.totalTokens, error.messages.length], [turns, 15 * turns, 1 + 2 * turns]);
  }
});

testEveryWay("stopWhen sees every result and ends the run after that round", async (setUp) => {
  const seen = [];
  const { ask, requests } = setUp([{ calls: [{ name: "ask" }, { name: "note" }] }], { maxTurns: 1 });
  const { messages } = await ask("Go", {
    toolkit: toolkitOf({ ask: () => "Which city?", note: () => "noted" }),
    stopWhen: (name, { output }) => seen.push(output) && name === "ask",
  });
  assertEquals(seen, ["Which city?", "noted"]);
  assertEquals([requests.length, messages.map((m) => m.role)], [1, ["user", "assistant", "tool", "tool"]]);
});

testEveryWay("Tools get the caller's own conversation", async (setUp) => {
  const conversation = {};
  let given;
  await setUp([call("t"), "ok"]).ask("Go", { conversation, toolkit: toolkitOf({ t: (_, ctx) => (given = ctx, "") }) });
  assertStrictEquals(given.conversation, conversation);
});

testEveryWay("The system prompt is the client's, the skills' and the run's, in order", async (setUp, style) => {
  const { ask, requests } = setUp(["ok"], { systemPrompt: "One" });
  await ask("Go", { toolkit: { ...toolkitOf({}), skillsPrompt: () => "Two" }, system: "Three" });
  const { instructions, system = instructions, messages } = requests[0].body;
  assertEquals(style === "openai" ? messages[0].content : system, "One\n\nTwo\n\nThree");
});

testEveryWay("Messages are plain JSON that can be passed back as history, which is not changed", async (setUp) => {
  const { ask, requests } = setUp([{ thinking: "Hmm", ...call("t") }, "first", "second"]);
  const toolkit = toolkitOf({ t: () => "x" });
  const { messages } = await ask("One", { toolkit });
  const history = Object.freeze(JSON.parse(JSON.stringify(messages)));
  assertEquals(history, messages);
  assertEquals((await ask("Two", { toolkit, history })).messages.slice(0, -2), messages);
  assertEquals(chatIn(requests[2]).slice(0, -2), chatIn(requests[1]));
});

testEveryWay("Calls with no id or the same id get distinct ones", async (setUp) => {
  const calls = ["", "same", "same"].map((id) => ({ name: "t", id }));
  const { messages } = await setUp([{ calls }, "ok"]).ask("Go", { toolkit: toolkitOf({ t: () => "x" }) });
  const ids = messages[1].toolCalls.map(({ id }) => id);
  assert(new Set(ids).size === 3 && ids.every(Boolean));
  assertEquals(messages.slice(2, 5).map((m) => m.toolCallId), ids);
});

for (const style of STYLES) {
  Deno.test(`A stream gives text, calls, live progress and results in order (${style})`, async () => {
    const heard = Promise.withResolvers();
    const event = { type: "status", state: "working" };
    const toolkit = toolkitOf({ slow: (_, ctx) => (ctx.onEvent(event), heard.promise) });
    const { client } = scripted([{ text: ["a", "b"], thinking: "Hmm", ...call("slow", { a: 1 }) }, "c"], { style });
    const events = [];
    for await (const next of client.stream("Go", { toolkit })) {
      events.push(next.type === "done" ? next.result.text : next);
      if (next.type === "tool-progress") heard.resolve("out");
    }
    const tool = { id: "call_1_0", name: "slow" };
    assertEquals(events, [
      { type: "text", text: "a" },
      { type: "text", text: "b" },
      { type: "tool-call", ...tool, args: { a: 1 } },
      { type: "tool-progress", ...tool, event },
      { type: "tool-result", ...tool, result: { output: "out", isError: false } },
      { type: "text", text: "c" },
      "c",
    ]);
  });
}

testEveryWay("Tools get the run's caller and trace, and a call id that no earlier call had", async (setUp) => {
  const seen = [];
  const span = { activate: (work) => work(), end() {} };
  const given = { caller: { id: "ann" }, trace: { start: () => span } };
  const again = { calls: [{ name: "t", id: "same" }] };
  await setUp([again, again, "ok"]).ask("Go", { ...given, toolkit: toolkitOf({ t: (_, ctx) => `${seen.push(ctx)}` }) });
  assert(seen.every((ctx) => ctx.caller === given.caller && ctx.trace === given.trace));
  assertEquals([seen[0].callId, new Set(seen.map((ctx) => ctx.callId)).size], ["same", 2]);
});

testEveryWay("A run resumes from each reply that was stored, without asking for it again", async (setUp) => {
  const script = [call("t", { a: 1 }), call("t", { a: 2 }), "ok"];
  const stored = [];
  let ran = [];
  const toolkit = toolkitOf({ t: ({ a }) => (ran.push([a, stored.length]), "x") });
  const onReply = async (messages) => stored.push(await Promise.resolve(JSON.stringify(messages)));
  await setUp(script).ask("Go", { toolkit, onReply });
  assertEquals(ran, [[1, 1], [2, 2]]);
  for (const [index, json] of stored.entries()) {
    ran = [];
    const { ask, requests } = setUp(script.slice(index + 1), { maxTurns: 3 });
    const { text, messages } = await ask("Go", { toolkit, resume: JSON.parse(json) });
    assertEquals([text, messages.length, requests.length, ran.map(([a]) => a)], [
      "ok",
      6,
      2 - index,
      [1, 2].slice(index),
    ]);
  }
  await fails(setUp(["ok"], { maxTurns: 2 }).ask("Go", { toolkit, resume: JSON.parse(stored[1]) }), "MODEL_MAX_TURNS");
});

testEveryWay("An answer that checkAnswer refuses is corrected within maxTurns", async (setUp) => {
  const checkAnswer = (text) => text === "42" ? undefined : "Give digits";
  const { ask, requests } = setUp(["forty-two", "42"]);
  assertEquals((await ask("Go", { checkAnswer })).text, "42");
  assertStringIncludes(JSON.stringify(chatIn(requests[1]).at(-1)), "Give digits");
  await fails(setUp(() => "no", { maxTurns: 2 }).ask("Go", { checkAnswer }), "MODEL_MAX_TURNS", "Give digits");
});
