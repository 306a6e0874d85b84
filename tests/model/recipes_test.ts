// Runs the recipes in the manual, as they are printed there.
import { assertEquals, assertFalse, assertStringIncludes } from "@std/assert";
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  readUIMessageStream,
  stepCountIs,
  streamText,
  toUIMessageStream,
} from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";
import { createHandler, createToolkit, defineTool } from "@callcard/a2a";
import { searchable } from "@callcard/a2a/search";
import { recipe } from "../package/manual.ts";
import { scripted } from "./runs.ts";

/** A toolkit with one tool, `Ops_deploy`, of a real agent that runs this. */
async function opsToolkit(run, options) {
  const skills = [{ name: "deploy", description: "Deploys", run }];
  const handler = createHandler(await createToolkit({ skills }), { a2a: { name: "Ops" } });
  const fetch = (url, init) => handler(new Request(url, init));
  return await createToolkit({ agents: ["https://ops.example"], fetch, ...options });
}

const ann = { id: "ann" };

Deno.test("an app collects a person's answer in the middle of a run, and asks again after a bad one", async () => {
  const askThePerson = await recipe("approvals.md", "askThePerson");
  const approval = { schema: z.object({ approved: z.boolean() }), from: "person" };
  const args = { task: "Ship it" };
  for (const search of [false, true]) {
    const deployed = [];
    const asked = [];
    const answers = [{ data: { approved: "maybe" } }, { data: { approved: true } }];
    const ask = ({ question, schema }, callerId) => {
      asked.push([question.includes("Deploy?"), schema.required, callerId]);
      return answers.shift() ?? Promise.reject(new Error("Asked too often"));
    };
    const run = (task) => task.answer ? `Deployed ${deployed.push(task.answer)}` : task.ask("Deploy?", approval);
    const toolkit = await opsToolkit(run, { middleware: [askThePerson(ask)] });
    const call = { name: "Ops_deploy", args };
    const { client } = scripted([{
      calls: [search ? { name: "call_tool", args: { name: call.name, arguments: args } } : call],
    }, "ok"]);
    const { messages } = await client.run("Go", {
      toolkit: search ? searchable(toolkit) : toolkit,
      caller: ann,
      conversation: {},
    });
    assertEquals([messages[2].content, deployed], ["Deployed 1", [{ approved: true }]]);
    assertEquals(asked, [[true, ["approved"], "ann"], [true, ["approved"], "ann"]]);
  }
});

Deno.test("middleware asks before a chosen tool runs, also through call_tool, and not before another", async () => {
  const askBefore = await recipe("approvals.md", "askBefore");
  const ran = [];
  const asked = [];
  const extraTools = ["pay", "look"].map((name) => defineTool({ name, description: "d", run: ({ n }) => ran.push(n) }));
  const confirm = ({ args, ctx }) => (asked.push([args.n, ctx.caller.id]), Promise.resolve(args.n === 2));
  const toolkit = searchable(await createToolkit({ extraTools, middleware: [askBefore(["pay"], confirm)] }));
  const turns = ["pay", "pay", "look"].map((name, index) => ({
    calls: [{ name: "call_tool", args: { name, arguments: { n: index + 1 } } }],
  }));
  const { messages } = await scripted([...turns, "ok"]).client.run("Go", { toolkit, caller: ann });
  assertEquals([ran, asked], [[2, 3], [[1, "ann"], [2, "ann"]]]);
  assertStringIncludes(messages[2].content, "declined");
});

/** Passes what the user says to the agent, as an answer if it has asked, and then repeats the tool's result. */
function relayingModel() {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  return new MockLanguageModelV4({
    doStream({ prompt }) {
      const [last] = prompt.at(-1).content;
      const replyTo = /replyTo: ([\w-]+)/.exec(JSON.stringify(prompt))?.[1];
      const input = JSON.stringify({ task: last.text, replyTo });
      const parts = last.output
        ? [{ type: "text-start", id: "t" }, { type: "text-delta", id: "t", delta: last.output.value }, {
          type: "text-end",
          id: "t",
        }]
        : [{ type: "tool-call", toolCallId: `call${prompt.length}`, toolName: "Ops_deploy", input }];
      const finishReason = { unified: last.output ? "stop" : "tool-calls" };
      return { stream: ReadableStream.from([...parts, { type: "finish", finishReason, usage }]) };
    },
  });
}

function chatRoute(model, toolkit, saved) {
  return async (request, caller) => {
    const { id, messages } = await request.json();
    const key = JSON.stringify([caller.id, id]);
    const conversation = JSON.parse(saved.get(key) ?? "{}");
    const tools = toolkit.toAiSdk({ caller, conversation }, { progress: true });
    const { stream } = streamText({
      model,
      tools,
      messages: await convertToModelMessages(messages, { tools, ignoreIncompleteToolCalls: true }),
      stopWhen: stepCountIs(10),
      onStepEnd: () => void saved.set(key, JSON.stringify(conversation)),
    });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream, tools }) });
  };
}

Deno.test("a route built on toAiSdk takes an answer in a later request, from the user who was asked alone", async () => {
  const toolkit = await opsToolkit((task) =>
    task.history.length === 1 ? task.ask("Where?") : `Deployed to ${task.text}`
  );
  const model = relayingModel();
  const route = chatRoute(model, toolkit, new Map());

  async function say(text, earlier, caller) {
    const messages = [...earlier, { id: text, role: "user", parts: [{ type: "text", text }] }];
    const body = JSON.stringify({ id: "chat", messages });
    const response = await route(new Request("https://app.example", { method: "POST", body }), caller);
    const chunks = [...(await response.text()).matchAll(/^data: (\{.*)/gm)].map(([, json]) => JSON.parse(json));
    const replies = await Array.fromAsync(readUIMessageStream({ stream: ReadableStream.from(chunks) }));
    return [...messages, replies.at(-1)];
  }
  const resultIn = (messages) => messages.at(-1).parts.find(({ type }) => type === "tool-Ops_deploy").output;

  const asked = await say("Ship it", [], ann);
  assertEquals(resultIn(asked).metadata.question, "Where?");
  assertEquals(resultIn(await say("Mars", asked, { id: "bob" })).isError, true);
  assertEquals(resultIn(await say("Oslo", asked, ann)).output, "Deployed to Oslo");
  assertFalse(JSON.stringify(model.doStreamCalls.map(({ prompt }) => prompt)).includes("contextId"));
});
