import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { sse } from "./fake_model.ts";
import { fails, scripted, streamed, STYLES, testEveryWay, toolkitOf } from "./runs.ts";
import { anthropicMessage, FRAMES, WHOLE } from "./wire.ts";

const toolkit = toolkitOf({ t: (args) => JSON.stringify(args) });
const chunk = (delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`;

Deno.test("A minimal reply is enough, whatever its content type, streaming or not", async () => {
  const reply = { choices: [{ message: { content: "sunny" } }], usage: { prompt_tokens: 1, completion_tokens: 2 } };
  const { client } = scripted(() => new Response(JSON.stringify(reply)));
  for (const { text, usage } of [await client.run("Go"), await streamed(client, "Go")]) {
    assertEquals([text, usage.totalTokens], ["sunny", 3]);
  }
});

testEveryWay("A page or an error sent with status 200 is not an answer", async (setUp) => {
  await fails(setUp([new Response("<html>Log in")]).ask("Go"), "MODEL_REPLY_INVALID", "<html>Log in");
  await fails(
    setUp([Response.json({ error: { message: "No credit" } })], { retries: 0 }).ask("Go"),
    "MODEL_INTERRUPTED",
    "No credit",
  );
  await fails(setUp([new Response(null, { status: 204 })]).ask("Go"), "MODEL_REPLY_INVALID");
});

for (const style of STYLES) {
  const frames = FRAMES[style]({ text: ["one ", "two"] });
  const upToText = frames.slice(0, frames.findIndex((frame) => frame.includes("one ")) + 1);
  const errorFrame = `${style === "anthropic" ? "event: error\n" : ""}data: {"error":{"message":"Overloaded"}}\n\n`;

  Deno.test(`Plain JSON in answer to a streaming request gives text and calls (${style})`, async () => {
    const turns = [{ calls: [{ name: "t" }] }, { text: "sunny" }];
    const { client } = scripted(turns.map((turn) => Response.json(WHOLE[style](turn))), { style });
    const events = await Array.fromAsync(client.stream("Go", { toolkit }));
    assertEquals(events.map((event) => event.text ?? event.type), ["tool-call", "tool-result", "sunny", "done"]);
  });

  Deno.test(`A stream that ends anywhere before its stop reason is an error (${style})`, async () => {
    const stop = frames.findIndex((frame) => /"(stop|end_turn|response.completed)"/.test(frame));
    for (let length = 0; length <= frames.length; length++) {
      const run = streamed(scripted([sse(frames.slice(0, length))], { style, retries: 0 }).client, "Go");
      if (length <= stop) await fails(run, "MODEL_INTERRUPTED", "before the reply was whole");
      else assertEquals((await run).text, "one two");
    }
  });

  Deno.test(`A stream that fails after giving text is not repeated (${style})`, async () => {
    for (const [frame, said] of [[errorFrame, "Overloaded"], ['data: {"cho\n\n', "not JSON"]]) {
      const { client, requests } = scripted([sse([...upToText, frame, ...frames.slice(-3)]), "again"], { style });
      await fails(streamed(client, "Go"), "MODEL_INTERRUPTED", said);
      assertEquals(requests.length, 1);
    }
  });

  Deno.test(`A stream that fails before any text is repeated (${style})`, async () => {
    assertEquals((await streamed(scripted([sse([frames[0], errorFrame]), "ok"], { style }).client, "Go")).text, "ok");
  });

  Deno.test(`A stream is over at its last frame, even if it is left open (${style})`, async () => {
    assertEquals((await streamed(scripted([sse(frames, { hang: true })], { style }).client, "Go")).text, "one two");
  });

  Deno.test(`Any reply, split anywhere, streams to the same chat as when it is sent whole (${style})`, async () => {
    const text = fc.string({ unit: "grapheme", maxLength: 8 });
    const turn = fc.record({
      text: fc.array(text, { maxLength: 3 }),
      thinking: text,
      calls: fc.array(fc.record({ name: fc.constant("t"), args: fc.record({ a: text }) }), {
        minLength: 1,
        maxLength: 3,
      }),
    });
    const property = fc.asyncProperty(turn, fc.integer({ min: 5, max: 200 }), async (turn, size) => {
      const bytes = new TextEncoder().encode(FRAMES[style](turn).join(""));
      const pieces = Array.from(
        { length: Math.ceil(bytes.length / size) },
        (_, n) => bytes.slice(n * size, (n + 1) * size),
      );
      const split = new Response(ReadableStream.from(pieces), { headers: { "content-type": "text/event-stream" } });
      assertEquals(
        await streamed(scripted([split, "ok"], { style }).client, "Go", { toolkit }),
        await scripted([turn, "ok"], { style }).client.run("Go", { toolkit }),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
}

Deno.test("A connection that breaks in the middle of a stream is an error with the reason", async () => {
  const body = ReadableStream.from((function* () {
    yield new TextEncoder().encode(chunk({ content: "one" }));
    throw new TypeError("Connection reset");
  })());
  const { client } = scripted([new Response(body, { headers: { "content-type": "text/event-stream" } })]);
  await fails(streamed(client, "Go"), "MODEL_INTERRUPTED", "Connection reset");
});

Deno.test("Each bad way to stop is told from an answer", async () => {
  const openai = (finish_reason) => Response.json({ choices: [{ message: { content: "Half" }, finish_reason }] });
  await fails(scripted([openai("content_filter")]).client.run("Go"), "MODEL_REFUSED", "content_filter");
  await fails(scripted([openai("tool_calls")]).client.run("Go"), "MODEL_CUT_OFF");
  assertEquals((await scripted([openai("eos")]).client.run("Go")).text, "Half");
  for (const stop_reason of ["model_context_window_exceeded", "schema_enforcement_failed"]) {
    const reply = Response.json({ ...anthropicMessage({ text: "Half" }), stop_reason });
    await fails(scripted([reply], { style: "anthropic" }).client.run("Go"), "MODEL_CUT_OFF", stop_reason);
  }
});

Deno.test("Calls with no index, parsed arguments or none are read, and their signatures and reasoning go back", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  const frames = [
    chunk({ reasoning_content: "Hmm" }),
    chunk({ tool_calls: [{ id: "a", function: { name: "t", arguments: { a: 1 } }, extra_content }] }),
    chunk({ tool_calls: [{ id: "b", function: { name: "t" } }] }),
    "data: [DONE]\n\n",
  ];
  const { client, requests } = scripted([sse(frames), "ok"]);
  await streamed(client, "Go", { toolkit });
  assertEquals(requests[1].body.messages.slice(1), [
    {
      role: "assistant",
      content: null,
      reasoning_content: "Hmm",
      tool_calls: [
        { id: "a", type: "function", function: { name: "t", arguments: '{"a":1}' }, extra_content },
        { id: "b", type: "function", function: { name: "t", arguments: "{}" } },
      ],
    },
    { role: "tool", tool_call_id: "a", content: '{"a":1}' },
    { role: "tool", tool_call_id: "b", content: "{}" },
  ]);
});

Deno.test("Anthropic's thinking goes back as it came, and parallel results share one message", async () => {
  const turn = { thinking: "Hmm", text: "Wait", calls: [{ name: "t", args: { a: 1 } }, { name: "missing" }] };
  const { client, requests } = scripted([turn, "ok"], { style: "anthropic" });
  await streamed(client, "Go", { toolkit });
  const [, assistant, results, ...rest] = requests[1].body.messages;
  assertEquals(assistant.content, anthropicMessage(turn).content);
  assertEquals(results.content.map((block) => [block.tool_use_id, block.is_error]), [["call_1_0", undefined], [
    "call_1_1",
    true,
  ]]);
  assertEquals(rest, []);
});

Deno.test("Anthropic gets its version and max_tokens, and cached input is counted", async () => {
  const usage = { input_tokens: 1, cache_read_input_tokens: 20, cache_creation_input_tokens: 300, output_tokens: 4 };
  const reply = () => Response.json({ ...anthropicMessage({ text: "ok" }), usage });
  for (const [maxTokens, sent] of [[undefined, 8192], [50, 50]]) {
    const { client, requests } = scripted(reply, { style: "anthropic", maxTokens });
    assertEquals((await client.run("Go")).usage, { inputTokens: 321, outputTokens: 4, totalTokens: 325 });
    assertEquals([requests[0].body.max_tokens, requests[0].headers.get("anthropic-version")], [sent, "2023-06-01"]);
  }
});

Deno.test("A history from one style goes on in another", async () => {
  const turn = { thinking: "Hmm", text: "\n", calls: [{ name: "t", id: "functions.t:0" }] };
  for (const [from, to] of STYLES.flatMap((from) => STYLES.filter((to) => to !== from).map((to) => [from, to]))) {
    const { messages: history } = await scripted([turn, "ok"], { style: from }).client.run("Go", { toolkit });
    const { client, requests } = scripted(["more"], { style: to });
    await client.run("More", { history, toolkit });
    const { input, messages = input } = requests[0].body;
    // Responses has one item for a reply's text and another for its call.
    assertEquals(messages.length, to === "responses" ? 6 : 5);
    assert(!/Hmm|c2lnbmVk/.test(JSON.stringify(messages)));
    if (to === "anthropic") {
      assertEquals(messages[1].content, [{ type: "tool_use", id: "functions_t_0", name: "t", input: {} }]);
    }
  }
});
