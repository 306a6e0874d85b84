// What routers, gateways and local servers do to a reply, and what they refuse in a request.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { sse } from "./fake_model.ts";
import { fails, scripted, streamed, testEveryWay, toolkitOf } from "./runs.ts";

const frame = (json) => `data: ${JSON.stringify(json)}\n\n`;
const chunks = (deltas) => sse([...deltas.map((delta) => frame({ choices: [{ delta }] })), "data: [DONE]\n\n"]);
const refusal = (message, more) => Response.json({ error: { message, ...more } }, { status: 400 });
const toolkit = toolkitOf({ t: () => "x", u: () => "y" });

Deno.test("Streamed calls are joined however they are numbered or opened", async () => {
  const [one, two] = ['{"a":1}', '{"a":2}'];
  const both = [`t${one}`, `t${two}`];
  // Each piece is an index, an id, a name and arguments.
  const cases = {
    "opened with {}": [[[0, "a", "t", "{}"], [0, , , '{"a"'], [0, , , ":1}"]], [`t${one}`]],
    "closed with {}": [[[0, "a", "t", one], [0, , , "{}"]], [`t${one}`]],
    "repeated whole": [[[0, "a", "t", '{"a"'], [0, , , ":1}"], [0, "a", "t", one]], [`t${one}`]],
    "one index": [[[0, "a", "t", one], [0, "b", "t", ""], [0, , , two]], both],
    "one index, no ids": [[[0, , "t", one], [0, , "t", two]], both],
    "one id": [[[0, "a", "t", ""], [1, "a", "u", ""], [0, , , one], [1, , , two]], [`t${one}`, `u${two}`]],
    "one id and index": [[[0, "a", "t", one], [0, "a", "t", two]], both],
    "no index, interleaved": [[[, "a", "t", ""], [, "b", "t", ""], [, "a", , one], [, "b", , two]], both],
    "an index for each piece": [[[0, "a", "t", ""], [1, , , '{"a"'], [2, , , ":1}"]], [`t${one}`]],
    "an id for each piece": [[[0, "a", "t", ""], [0, "b", , '{"a"'], [0, "c", , ":1}"]], [`t${one}`]],
    "the name in each piece": [[[0, "a", "t", '{"a":'], [0, "a", "t", "{}"], [0, "a", "t", "}"]], ['t{"a":{}}']],
    "two without arguments": [[[0, "a", "t", "{}"], [1, "b", "t", "{}"]], ["t{}", "t{}"]],
  };
  for (const [name, [pieces, expected]] of Object.entries(cases)) {
    const deltas = pieces.map(([index, id, name, args]) => ({
      tool_calls: [{ index, id, function: { name, arguments: args } }],
    }));
    const { messages } = await streamed(scripted([chunks(deltas), "ok"]).client, "Go", { toolkit });
    assertEquals(messages[1].toolCalls.map((call) => call.name + call.arguments), expected, name);
  }
});

Deno.test("Anthropic's blocks stay apart when a gateway gives them one index", async () => {
  const frames = ["t", "u"].flatMap((name) => [
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: name, name, input: {} } },
    ...["{}", '{"a":1}'].map((partial_json) => ({ type: "content_block_delta", index: 0, delta: { partial_json } })),
  ]);
  const { client } = scripted([sse([...frames, { type: "message_stop" }].map(frame)), "ok"], { style: "anthropic" });
  const { messages } = await streamed(client, "Go", { toolkit });
  assertEquals(messages[1].toolCalls.map((call) => call.name + call.arguments), ['t{"a":1}', 'u{"a":1}']);
});

testEveryWay("An error inside a 200 is that error", async (setUp) => {
  for (const wrap of [(error) => Response.json({ error }), (error) => sse([frame({ error })])]) {
    const failing = (error) => setUp([wrap({ message: "No", ...error })], { retries: 0 }).ask("Go");
    assertEquals((await fails(failing({ code: 502 }), "MODEL_UNAVAILABLE")).retryable, true);
    await fails(failing({ code: "429" }), "MODEL_RATE_LIMITED");
    await fails(setUp([wrap({ type: "authentication_error" })]).ask("Go"), "MODEL_UNAUTHORIZED");
    await fails(
      setUp([wrap({ type: "invalid_request_error", message: "Too long" })]).ask("Go"),
      "MODEL_BAD_REQUEST",
      "Too long",
    );
  }
});

testEveryWay("A tool call that the provider refuses is given back to the model, up to maxTurns", async (setUp) => {
  const refused = () => refusal("/a is not a number", { code: "tool_use_failed" });
  const { ask, requests } = setUp([refused, { calls: [{ name: "t" }] }, "ok"], { retries: 0 });
  assertEquals((await ask("Go", { toolkit })).text, "ok");
  assertStringIncludes(JSON.stringify(requests[1].body), "/a is not a number");
  const stubborn = setUp(refused, { maxTurns: 3 });
  await fails(stubborn.ask("Go", { toolkit }), "MODEL_MAX_TURNS", "/a is not a number");
  assertEquals(stubborn.requests.length, 3);
});

testEveryWay("A provider that refuses the calls' ids gets plain ones from then on", async (setUp) => {
  const history = ["Go", "Again"].flatMap((content) => [
    { role: "user", content },
    { role: "assistant", content: "", toolCalls: [{ id: "functions.t:0", name: "t", arguments: "{}" }] },
    { role: "tool", toolCallId: "functions.t:0", content: "x" },
  ]);
  const { ask, requests } = setUp([refusal("Tool call id was functions.t:0 but must have a length of 9"), "ok", "ok"]);
  assertEquals((await ask("More", { toolkit, history })).messages.slice(0, 6), history);
  await ask("More", { toolkit, history });
  assertEquals(JSON.stringify(requests[2].body).match(/call\d+|functions/g), [
    "call00001",
    "call00001",
    "call00002",
    "call00002",
  ]);
});

Deno.test("Reasoning is left out for a server that refuses it, and filled in for one that demands it", async () => {
  const { messages: history } = await scripted([{ text: "Hi", thinking: "A greeting" }]).client.run("Hi");
  const refusing = scripted([refusal("messages.1: property 'reasoning_content' is unsupported"), "ok"]);
  await refusing.client.run("Go", { toolkit, history });
  assertEquals(refusing.requests.map(({ body }) => body.messages[1].reasoning_content), ["A greeting", undefined]);

  const demanding = scripted([{ calls: [{ name: "t" }] }, refusal("reasoning_content is missing at index 1"), "ok"]);
  await demanding.client.run("Go", { toolkit });
  assertEquals(demanding.requests[2].body.messages[1].reasoning_content, "");
});

Deno.test("Claude's streamed thinking comes back whole through LiteLLM", async () => {
  const blocks = [{ thinking: "Look " }, { thinking: "it up" }, { thinking: "", signature: "s1" }, {
    thinking: "Then",
    signature: "s2",
  }];
  const deltas = blocks.map((block) => ({ thinking_blocks: [{ type: "thinking", ...block }] }));
  const { client, requests } = scripted([
    chunks([...deltas, { tool_calls: [{ id: "a", function: { name: "t" } }] }]),
    "ok",
  ]);
  await streamed(client, "Go", { toolkit });
  assertEquals(requests[1].body.messages[1].thinking_blocks, [
    { type: "thinking", thinking: "Look it up", signature: "s1" },
    { type: "thinking", thinking: "Then", signature: "s2" },
  ]);
});

testEveryWay(
  "Reasoning before a lone closing tag is no part of the answer, but a mention of the tag is",
  async (setUp) => {
    const text = async (reply) => (await setUp([{ text: reply.match(/[^]{1,3}/g) }]).ask("Go")).text;
    assertEquals(await text("Be brief.\n</think>\n\nIt is 4 C."), "It is 4 C.");
    assertEquals(await text("<think>Be brief.</think>It is 4 C."), "It is 4 C.");
    for (
      const answer of [
        "End it with `</think>`.",
        "It ends at </think> here",
        "So:\n```\nx\n</think>\n```",
        "A <think>b</think> c",
      ]
    ) {
      assertEquals(await text(answer), answer);
    }
  },
);

Deno.test("A model that is known or seen to begin with reasoning has it kept out of its stream", async () => {
  const reasoned = { text: ["Be brief.\n</th", "ink>\n\nIt is ", "4 C."] };
  const textsOf = async (client) => (await Array.fromAsync(client.stream("Go"))).flatMap(({ text }) => text ?? []);
  const named = scripted([reasoned, { text: ["No ", "tag"] }, { text: ["No ", "tag"] }], {
    model: "DeepSeek-R1-Distill",
  });
  assertEquals(await textsOf(named.client), ["It is ", "4 C."]);
  assertEquals([await textsOf(named.client), await textsOf(named.client)], [["No tag"], ["No ", "tag"]]);
  const unnamed = scripted([reasoned, reasoned]);
  assertMatch((await textsOf(unnamed.client)).join(""), /4 C\.$/);
  assertEquals(await textsOf(unnamed.client), ["It is ", "4 C."]);
});
