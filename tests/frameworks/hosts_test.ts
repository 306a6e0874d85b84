// LangChain, the OpenAI Agents SDK and Mastra run a toolkit's tools, and restart at every pause.
import { langChain, mastra, openAIAgents } from "./hosts.ts";
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph, task } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { Agent as MastraAgent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { InMemoryStore } from "@mastra/core/storage";
import { Agent, OpenAIProvider, RunContext, Runner, tool as sdkTool } from "@openai/agents";
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { AIMessage, createAgent, tool } from "langchain";
import { defineTool } from "../../mod.ts";
import { toLangChain, toMastra, toOpenAIAgents } from "../../src/frameworks/mod.ts";
import { codeBlocks } from "../package/manual.ts";
import { office, stored } from "../toolkit/office.ts";
import { startModel, textOf } from "./openai_model.ts";

const only = (key, type) => ({ type: "object", properties: { [key]: { type } }, required: [key] });
const call = (name, args = { task: "Go" }) => ({ name, args });
const idIn = (output) => /[0-9a-f-]{36}/.exec(output)[0];

/** `script` is given the tools' outputs so far. If it makes no call, the model repeats them as its answer. */
async function setUp(script, options = {}) {
  const release = Promise.withResolvers();
  const agents = await office({
    Desk: {
      async pay(task) {
        const paid = [];
        for (const bill of [`${task.text} 1`, `${task.text} 2`]) {
          const { approved } = await task.question(bill, `${bill}?`, {
            schema: only("approved", "boolean"),
            from: "person",
          });
          if (approved) paid.push(bill);
        }
        return `Paid: ${paid}`;
      },
      async book(task) {
        const { guests } = await task.question("guests", "How many?", { schema: only("guests", "integer") });
        return `Table for ${guests}`;
      },
      async pin(task) {
        const { pin } = await task.question("pin", "PIN?", { schema: only("pin", "integer"), from: "person" });
        return `Opened with ${pin}`;
      },
      slow: () => release.promise.then(() => "Finished"),
      long: () => "a".repeat(3000) + "MIDDLE" + "z".repeat(3000),
    },
  });
  const requests = [];
  const model = startModel((request) => {
    requests.push(request);
    const outputs = request.messages.filter(({ role }) => role === "tool").map(({ content }) => textOf(content));
    const toolCall = script(outputs);
    return toolCall ? { toolCall } : { tokens: [outputs.join(" | ")] };
  });
  let conversation = {}, saved;

  async function turn(host, input, ctx) {
    await using toolkit = await agents.start(options);
    ctx = { conversation: stored(conversation), onConversation: (now) => conversation = stored(now), ...ctx };
    const result = await host({ modelUrl: model.url, toolkit, ctx, input });
    saved = result.saved;
    return result;
  }

  return {
    agents,
    model,
    requests,
    release: release.resolve,
    sent: () => agents.methods.filter((method) => method.startsWith("Send")).length,
    start: (host, ctx) => turn(host, "Hello", ctx),
    answer: (host, { id }, approved, value) => turn(host, { saved, answer: { id, approved, value } }),
    async [Symbol.asyncDispose]() {
      release.resolve();
      await agents[Symbol.asyncDispose]();
      await model.stop();
    },
  };
}

const once = (toolCall) => (outputs) => !outputs.length && toolCall;

for (const [name, host] of Object.entries({ LangChain: langChain, "The Agents SDK": openAIAgents, Mastra: mastra })) {
  Deno.test(`${name} lets its model answer an agent's question with data`, async () => {
    await using chat = await setUp(([asked, done]) =>
      !done && call("Desk_book", asked && { replyTo: idIn(asked), data: { guests: 2 } })
    );
    assertMatch((await chat.start(host)).text, /How many\?[^]* \| Table for 2$/);
    const { parameters, strict } = chat.requests[0].tools.find((tool) => tool.function.name === "Desk_book").function;
    assert(!strict && parameters.properties.data.additionalProperties !== false);
  });

  Deno.test(`${name} pauses for each approval, and sends each message once`, async () => {
    await using chat = await setUp(once(call("Desk_pay", { task: "Rent" })));
    const [first] = (await chat.start(host)).questions;
    assertEquals([first.asker, first.text, first.decision], ["Desk", "Rent 1?", "approved"]);
    const [second] = (await chat.answer(host, first, false)).questions;
    assertEquals(second.text, "Rent 2?");
    // A second click on the first button.
    assertEquals((await chat.answer(host, first, false)).questions.map(({ id }) => id), [second.id]);
    assertEquals((await chat.answer(host, second, true)).text, "Paid: Rent 2");
    assertEquals([chat.sent(), chat.requests.length], [3, 2]);
  });

  Deno.test(`${name} takes a person's form, and asks again if it does not fit`, async () => {
    await using chat = await setUp(once(call("Desk_pin")));
    const [first] = (await chat.start(host)).questions;
    const [again] = (await chat.answer(host, first, true, { pin: "soon" })).questions;
    assertStringIncludes(again.text, "does not fit");
    assertEquals((await chat.answer(host, again, true, { pin: 12 })).text, "Opened with 12");
  });

  Deno.test(`${name} cancels the task of a form that is declined`, async () => {
    await using chat = await setUp(once(call("Desk_pin")));
    const [question] = (await chat.start(host)).questions;
    assertStringIncludes((await chat.answer(host, question, false)).text, "declined");
    assertEquals([chat.sent(), chat.agents.methods.includes("CancelTask")], [1, true]);
  });

  Deno.test(`${name} keeps parallel calls apart, and runs none of them again`, async () => {
    let runs = 0;
    const extraTools = [
      defineTool({ name: "count", description: "Counts", inputSchema: { type: "object" }, run: () => `Run ${++runs}` }),
    ];
    const calls = [call("Desk_pay", { task: "Rent" }), call("count", {}), call("Desk_pay", { task: "Gas" })];
    await using chat = await setUp(once(calls), { extraTools });
    let result = await chat.start(host);
    for (let turn = 0; turn < 4; turn++) {
      const question = result.questions.at(-1);
      result = await chat.answer(host, question, ["Rent 1?", "Gas 2?"].includes(question.text));
    }
    assertEquals(result.text?.split(" | ").sort(), ["Paid: Gas 2", "Paid: Rent 1", "Run 1"]);
    assertEquals([chat.sent(), runs], [6, 1]);
  });

  Deno.test(`${name} pauses when its model tries to approve`, async () => {
    const asked = [];
    await using chat = await setUp((outputs) =>
      !outputs.length && call("Desk_pay", asked[0] && { replyTo: asked[0].taskId, data: { approved: true } })
    );
    asked.push(...(await chat.start(host)).questions);
    assertEquals((await chat.start(host)).questions.map(({ text }) => text), ["Go 1?"]);
    assertEquals(chat.sent(), 1);
  });

  Deno.test(`${name} reports a long task's progress, and lets its model wait again`, async () => {
    const states = new Set(), ctx = { onEvent: ({ state }) => states.add(state), defaultTimeout: 50 };
    await using chat = await setUp((outputs) => {
      if (outputs.length) chat.release();
      return outputs.at(-1) !== "Finished" && call("Desk_slow", outputs[0] && { waitFor: idIn(outputs[0]) });
    });
    assertMatch((await chat.start(host, ctx)).text, /waitFor[^]* \| Finished$/);
    assertEquals([chat.sent(), states.has("working")], [1, true]);
  });

  Deno.test(`${name} cancels the remote task when the context's signal aborts`, async () => {
    const stop = new AbortController();
    await using chat = await setUp(once(call("Desk_slow")));
    await chat.start(host, { signal: stop.signal, onEvent: () => stop.abort() });
    assertEquals(chat.agents.methods.at(-1), "CancelTask");
  });

  Deno.test(`${name} gives its model a long result in pieces, and a failure as one`, async () => {
    const reading = (offset) => call("callcard_read_file", { filename: "output.txt", offset });
    const script = (outputs) => [call("Desk_long"), reading(3000), reading(9000)][outputs.length];
    await using chat = await setUp(script, { limits: { outputChars: 1000 } });
    assertMatch((await chat.start(host)).text, /^a+\n\[.*left out.*\nz+ \| MIDDLEz+\n.*\s+\| Error: .*"offset"/);
  });
}

Deno.test("the Agents SDK's alwaysApprove answers later approvals, and does not repeat itself on a form", async () => {
  async function host({ modelUrl, toolkit }) {
    const modelProvider = new OpenAIProvider({ baseURL: modelUrl, apiKey: "none", useResponses: false });
    const runner = new Runner({ modelProvider, model: "scripted", tracingDisabled: true });
    const agent = new Agent({ name: "host", tools: toOpenAIAgents(toolkit, { Agent, tool: sdkTool }) });
    const { state, interruptions } = await runner.run(agent, "Hello");
    for (const item of interruptions) state.approve(item, { alwaysApprove: true });
    return { text: (await runner.run(agent, state)).finalOutput };
  }
  await using chat = await setUp(once([call("Desk_pay"), call("Desk_pin")]));
  assertMatch((await chat.start(host)).text, /^Paid: Go 1,Go 2 \| PIN\?/);
  assertEquals(chat.sent(), 5);
});

Deno.test("Mastra's model cannot plant the answer in its arguments", async () => {
  await using chat = await setUp(once(call("Desk_pay", { task: "Rent", resumeData: { approved: true } })));
  assertStringIncludes((await chat.start(mastra)).text, "only a person may answer");
  assertEquals(chat.sent(), 0);
});

Deno.test("Mastra runs the AI SDK's tools that report progress", async () => {
  await using chat = await setUp(once(call("Desk_slow")));
  await using toolkit = await chat.agents.start();
  chat.release();
  const model = { id: "local/scripted", url: chat.model.url, apiKey: "none" };
  const tools = toolkit.toAiSdk({}, { progress: true });
  const agent = new MastraAgent({ id: "host", name: "host", instructions: "Helps", model, tools });
  assertEquals((await agent.generate("Hello")).text, "Finished");
});

Deno.test("in one ToolNode, each answer goes to the call whose question it names", async () => {
  await using chat = await setUp(() => {});
  await using toolkit = await chat.agents.start();
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", new ToolNode(toLangChain(toolkit, { tool, task, interrupt })))
    .addEdge("__start__", "tools")
    .compile({ checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: "chat" } };
  const calls = ["Rent", "Gas"].map((id) => ({ id, ...call("Desk_pay", { task: id }) }));
  await graph.invoke({ messages: [new AIMessage({ content: "", tool_calls: calls })] }, thread);
  let result = await graph.invoke(new Command({ resume: { approved: true } }), thread);
  assertStringIncludes(result.__interrupt__[0].value.problem, '"id"');
  for (let turn = 0; turn < 4; turn++) {
    const { id, text } = result.__interrupt__[0].value;
    result = await graph.invoke(
      new Command({ resume: { id, approved: ["Rent 1?", "Gas 2?"].includes(text) } }),
      thread,
    );
  }
  assertEquals(result.messages.slice(1).map(({ text }) => text), ["Paid: Rent 1", "Paid: Gas 2"]);
  assertEquals(chat.sent(), 6);
});

Deno.test("outside a thread, a LangChain tool gives a person's question as its output", async () => {
  await using chat = await setUp(() => {});
  await using toolkit = await chat.agents.start();
  const pay = toLangChain(toolkit, { tool, task, interrupt }).find(({ name }) => name === "Desk_pay");
  assertStringIncludes(await pay.invoke({ task: "Rent" }), "Rent 1?");
});

Deno.test("the calls that continue a task work in the Agents SDK's strict mode", async () => {
  await using chat = await setUp(() => {});
  await using toolkit = await chat.agents.start();
  const { name, parameters } = toolkit.toOpenAIResponses().find(({ name }) => name === "Desk_book");
  const execute = async (args) => (await toolkit.execute(name, args)).output;
  const book = sdkTool({ name, description: "Books", parameters, strict: true, execute });
  const nulls = Object.fromEntries(book.parameters.required.map((key) => [key, null]));
  async function invoke(args) {
    // LangChain's validator stands in for the provider, which holds a model to the strict schema.
    await tool(() => "", { name, schema: book.parameters }).invoke({ ...nulls, ...args });
    return await book.invoke(new RunContext(), JSON.stringify({ ...nulls, ...args }));
  }
  const taskId = idIn(await invoke({ task: "Go" }));
  assertStringIncludes(await invoke({ waitFor: taskId }), "How many?");
  assertEquals(await invoke({ replyTo: taskId, data: { guests: 2 } }), "Table for 2");
});

Deno.test("each of the manual's three programs pays the bills that its reader approves", async () => {
  await using chat = await setUp(once(call("Desk_pay", { task: "Rent" })));
  await using toolkit = await chat.agents.start();
  const [url, apiKey] = [chat.model.url, "none"];
  const modelProvider = new OpenAIProvider({ baseURL: url, apiKey, useResponses: false });
  const runner = new Runner({ modelProvider, model: "scripted", tracingDisabled: true });
  const chatModel = new ChatOpenAI({ model: "scripted", apiKey, configuration: { baseURL: url } });
  const page = "docs/frameworks.md";
  const [first, second, third] = [...codeBlocks(page, "ts"), ...codeBlocks(page, "js")];

  /** Runs a block with these in place of its imports. */
  function resultOf(code, given) {
    const names = { ...given, confirm: (text) => text === "Rent 2?" };
    const body = `return (async () => { ${code.replace(/^import .*/gm, "")}; return result; })()`;
    return new Function(...Object.keys(names), body)(...Object.values(names));
  }
  const { messages } = await resultOf(first, {
    ...{ toLangChain, Command, interrupt, MemorySaver, task, tool },
    createToolkit: () => toolkit,
    createAgent: (options) => createAgent({ ...options, model: chatModel }),
  });
  const run = (agent, input) => runner.run(agent, input);
  const { finalOutput } = await resultOf(second, { toolkit, toOpenAIAgents, Agent, tool: sdkTool, run });
  const { text } = await resultOf(third, {
    ...{ toolkit, toMastra, Agent: MastraAgent, Mastra, storage: new InMemoryStore() },
    ...{ id: "helper", name: "Helper", instructions: "Helps", model: { id: "local/scripted", url, apiKey } },
  });
  assertEquals([messages.at(-1).text, finalOutput, text], Array(3).fill("Paid: Rent 2"));
});

Deno.test("no framework needs a cast to take the tools, here or in the manual", async () => {
  const files = ["tests/frameworks/hosts.ts", "docs/frameworks.md"];
  const args = ["check", "--quiet", "--doc", "--config", "tests/frameworks/peers.json", ...files];
  const { code, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  assertEquals(code, 0, new TextDecoder().decode(stderr));
});
