// The AI SDK's real providers as the client's model, against the scripted endpoint.
import { assertEquals, assertFalse, assertRejects, assertThrows } from "@std/assert";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { ConfigError, createClient } from "../../mod.ts";
import { fakeModel, sse, stall } from "./fake_model.ts";
import { fails, streamed, toolkitOf } from "./runs.ts";
import { openaiFrames } from "./wire.ts";

const KEY = "sk-0123456789abcdefghijklmn";
const toolkit = toolkitOf({ t: ({ a }) => `got ${a}` });

function clientOf(script, options, create = createOpenAICompatible) {
  const { fetch, requests } = fakeModel(script);
  const model = create({ name: "test", baseURL: "https://model.test/v1", apiKey: KEY, fetch })("claude-sonnet-4-5");
  return { client: createClient({ model, ...options }), requests };
}

for (const [way, ask] of Object.entries({ run: (client, ...given) => client.run(...given), stream: streamed })) {
  Deno.test(`An AI SDK model calls tools, gets its signed thinking back, counts tokens and resumes (${way})`, async () => {
    const call = {
      thinking: "Try t",
      signature: "sealed",
      calls: [{ name: "t", args: { a: 1 } }, { name: "t", args: { a: 2 } }],
    };
    const { client, requests } = clientOf(
      [call, "Done", "Done again"],
      { params: { temperature: 0.5 } },
      createAnthropic,
    );
    const stored = [];
    const onReply = (messages) => void stored.push(JSON.stringify(messages));
    const { text, usage } = await ask(client, "Go", { toolkit, system: "Be brief", onReply });
    assertEquals([text, usage.totalTokens], ["Done", 30]);
    const { system, temperature, messages: [, reply, results] } = requests[1].body;
    assertEquals([system[0].text, temperature], ["Be brief", 0.5]);
    assertEquals(reply.content[0], { type: "thinking", thinking: "Try t", signature: "sealed" });
    assertEquals(results.content.map(({ content }) => content), ["got 1", "got 2"]);

    const resumed = await ask(client, "Go", { toolkit, system: "Be brief", resume: JSON.parse(stored[0]) });
    assertEquals([resumed.text, requests[2].body], ["Done again", requests[1].body]);
  });

  Deno.test(`An AI SDK model's failures have the client's codes, and show no key (${way})`, async () => {
    const failing = (step, options) => ask(clientOf([step], { retries: 0, ...options }).client, "Go");
    const status = (status, message, headers) => Response.json({ error: { message } }, { status, headers });
    const refused = await fails(failing(status(401, `Wrong key ${KEY}`)), "MODEL_UNAUTHORIZED", "Wrong key");
    assertFalse(Deno.inspect(refused).includes(KEY));
    assertEquals(
      (await fails(failing(status(429, "Slow", { "retry-after": "7" })), "MODEL_RATE_LIMITED")).retryAfterMs,
      7000,
    );
    await fails(failing({ text: "Half", cutOff: true }), "MODEL_CUT_OFF");
    await fails(failing(stall, { timeout: 20 }), "MODEL_TIMEOUT");
    const retried = clientOf([
      status(503, "Busy", { "retry-after": "0" }),
      status(400, "tool call validation failed"),
      "ok",
    ]);
    assertEquals((await ask(retried.client, "Go")).text, "ok");
  });
}

Deno.test("An AI SDK model's stream that breaks off is no answer, and an abort ends its request", async () => {
  const broken = clientOf([sse(openaiFrames({ text: ["Half ", "of it"] }).slice(0, 2))]);
  await fails(streamed(broken.client, "Go"), "MODEL_INTERRUPTED");

  const controller = new AbortController();
  const { client, requests } = clientOf((request) => (controller.abort(new Error("Stop")), stall(request)));
  await assertRejects(() => client.run("Go", { signal: controller.signal }), Error, "Stop");
  assertEquals(requests[0].signal.aborted, true);
});

Deno.test("A model of the provider interface's version 2 is read too", async () => {
  const doGenerate = () => ({
    content: [{ type: "text", text: "Hi" }],
    finishReason: "stop",
    usage: { inputTokens: 2, outputTokens: 1 },
  });
  const model = { specificationVersion: "v2", provider: "old", modelId: "m", doGenerate, doStream() {} };
  const { text, usage } = await createClient({ model }).run("Go");
  assertEquals([text, usage.totalTokens], ["Hi", 3]);
});

Deno.test("A provider in place of its model, and an option that the model would ignore, are refused", () => {
  const provider = createAnthropic({ apiKey: KEY });
  assertThrows(() => createClient({ model: provider }), ConfigError, "a language model");
  assertThrows(() => createClient({ model: provider("m"), apiKey: KEY }), ConfigError, '"apiKey" has no effect');
});
