// No model is reachable from a test, so the providers' own packages are the judges of what we send and what we fake.
import Anthropic from "@anthropic-ai/sdk";
import { assertEquals } from "@std/assert";
import OpenAI from "openai";
import { fakeModel } from "./fake_model.ts";
import { scripted, streamed, STYLES, toolkitOf } from "./runs.ts";
import { anthropicMessage, openaiCompletion, responsesEvents, responsesResponse } from "./wire.ts";

const TURNS = [
  { text: ["sun", "ny ☀"] },
  { text: "Wait", calls: [{ name: "t", args: { a: "é" } }, { name: "t" }] },
  { refusal: "I will not" },
  { text: "Half", cutOff: true },
];
const messages = [{ role: "user", content: "Go" }];

Deno.test("The openai package reads each faked stream as the faked whole reply", async () => {
  for (const turn of TURNS) {
    const openai = new OpenAI({ apiKey: "none", baseURL: "https://model.test/v1", fetch: fakeModel([turn]).fetch });
    const { choices: [choice], usage } = await openai.chat.completions.stream({ model: "fake", messages })
      .finalChatCompletion();
    const { parsed: _, ...message } = choice.message;
    const whole = openaiCompletion(turn);
    assertEquals([{ ...choice, message }, usage], [whole.choices[0], whole.usage]);
  }
});

Deno.test("The Anthropic package reads each faked stream as the faked whole reply", async () => {
  for (const turn of [...TURNS, { thinking: "Let me think", text: "ok" }]) {
    const anthropic = new Anthropic({ apiKey: "none", baseURL: "https://model.test", fetch: fakeModel([turn]).fetch });
    const { parsed_output: _, ...message } = await anthropic.messages.stream({ model: "fake", max_tokens: 9, messages })
      .finalMessage();
    assertEquals(JSON.parse(JSON.stringify(message)), anthropicMessage(turn));
  }
});

Deno.test("The openai package builds each faked Responses stream, piece by piece, into the faked whole reply", async () => {
  for (const turn of [...TURNS, { thinking: "Let me think", text: "ok" }]) {
    const openai = new OpenAI({ apiKey: "none", baseURL: "https://model.test/v1", fetch: fakeModel([turn]).fetch });
    const stream = openai.responses.stream({ model: "fake", input: "Go" });
    const built = new Map();
    for (const type of ["response.output_text.delta", "response.function_call_arguments.delta"]) {
      stream.on(type, ({ item_id, snapshot }) => built.set(item_id, snapshot));
    }
    const { output, usage, status } = await stream.finalResponse();
    const whole = responsesResponse(turn);
    assertEquals([output.length, usage, status], [whole.output.length, whole.usage, whole.status]);
    for (const item of whole.output) assertEquals(built.get(item.id), item.arguments ?? item.content?.[0].text);
  }
});

Deno.test("Our requests, and the faked Responses events, have the official packages' types", async () => {
  const types = {
    openai: "OpenAI.ChatCompletionCreateParams",
    responses: "OpenAI.Responses.ResponseCreateParams",
    anthropic: "Anthropic.MessageCreateParams",
  };
  const lines = ['import type OpenAI from "openai";', 'import type Anthropic from "@anthropic-ai/sdk";'];
  for (const style of STYLES) {
    const turn = {
      text: "Wait",
      thinking: style === "openai" ? "" : "Hmm",
      calls: [{ name: "t" }, { name: "missing" }],
    };
    const script = [turn, { calls: [{ name: "t" }] }, "ok", "more"];
    const { client, requests } = scripted(script, { style, systemPrompt: "Be brief", maxTokens: 2000 });
    const { messages: history } = await streamed(client, "Go", { toolkit: toolkitOf({ t: () => "x" }) });
    await client.run("More", { history });
    assertEquals(requests.length, 4);
    lines.push(`export const ${style}: ${types[style]}[] = ${JSON.stringify(requests.map(({ body }) => body))};`);
    lines.push(
      "// @ts-expect-error: shows that the type was found",
      `export const no_${style}: ${types[style]} = { model: 1 };`,
    );
  }
  // The events that hold a whole response are left out, since the fake gives only the fields that a client reads.
  const events = [...TURNS, { thinking: "Hmm" }].flatMap(responsesEvents).filter((event) => !event.response);
  lines.push(`export const events: OpenAI.Responses.ResponseStreamEvent[] = ${JSON.stringify(events)};`);
  const file = await Deno.makeTempFile({ suffix: ".ts" });
  try {
    await Deno.writeTextFile(file, lines.join("\n"));
    const args = ["check", "--config", `${import.meta.dirname}/../peers.json`, file];
    const { code, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
    const log = new TextDecoder().decode(stderr);
    assertEquals(code, 0, log);
  } finally {
    await Deno.remove(file);
  }
});
