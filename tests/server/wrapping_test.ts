// What a skill needs in order to wrap an agent from another framework, and the manual's recipe for the AI SDK.
import { assertEquals } from "@std/assert";
import { MockLanguageModelV4 } from "ai/test";
import { recipe } from "../package/manual.ts";
import { agentWith, answerOf, byName, message, saidBy, scripted, skill, stateOf } from "./kit.ts";

const chat = await recipe("serving.md", "chat");

const usage = { inputTokens: { total: 7 }, outputTokens: { total: 3 } };
const saying = (delta, last) => ({
  stream: ReadableStream.from([{ type: "text-start", id: "t" }, { type: "text-delta", id: "t", delta }, ...last]),
});

Deno.test("the AI SDK recipe remembers each caller's conversation, and counts tokens", async () => {
  const finish = [{ type: "text-end", id: "t" }, { type: "finish", finishReason: { unified: "stop" }, usage }];
  const model = new MockLanguageModelV4({
    doStream: ({ prompt }) =>
      saying(`(${prompt.map(({ role, content }) => role[0] + content[0].text).join(" ")})`, finish),
  });
  const reports = [];
  await using agent = await agentWith([chat(model)], { auth: byName, onTask: (report) => reports.push(report.usage) });
  const say = async (name, text) => answerOf(await agent.as(name).send(text, { contextId: "shared" }));
  assertEquals([await say("ann", "1"), await say("bob", "2"), await say("ann", "3")], [
    "(u1)",
    "(u2)",
    "(u1 a(u1) u3)",
  ]);
  assertEquals(reports[0], { inputTokens: 7, outputTokens: 3, totalTokens: 10 });
});

Deno.test("in the AI SDK recipe a model that is dead, or dies in the middle, fails the task", async () => {
  const error = new Error("No route to the model");
  for (const doStream of [() => Promise.reject(error), () => saying("Half", [{ type: "error", error }])]) {
    await using agent = await agentWith([chat(new MockLanguageModelV4({ doStream }))]);
    assertEquals([stateOf(await agent.send("hi")), agent.errors], ["FAILED", [error]]);
  }
});

Deno.test("in the AI SDK recipe a reply that is cut off, or just stops, fails the task", async () => {
  for (const last of [[{ type: "finish", finishReason: { unified: "length" }, usage }], []]) {
    await using agent = await agentWith([chat(new MockLanguageModelV4({ doStream: () => saying("Half", last) }))]);
    assertEquals(stateOf(await agent.send("hi")), "FAILED");
  }
});

const contextId = crypto.randomUUID();
const recall = skill(async (task) => {
  if (task.text !== "recall") return await task.step("hidden", () => "step").then(() => scripted.run(task));
  return task.reject((await task.contextMessages()).map(({ parts }) => parts[0].text).join("|") || "nothing");
});

Deno.test("contextMessages has questions, answers and direct replies in order, and nothing else", async () => {
  await using agent = await agentWith([recall]);
  await agent.send("Oslo", { taskId: (await agent.send("ask", { contextId })).id });
  for (const text of ["direct", "reject", "status", "auth"]) await agent.send(text, { contextId });
  await agent.send("elsewhere");
  assertEquals(
    saidBy(await agent.send("recall", { contextId })),
    "ask|Which city?|Oslo|Booked Oslo|direct|direct answer|reject|status|All done",
  );
});

Deno.test("contextMessages keeps the order of tasks that end in the same millisecond", async () => {
  await using agent = await agentWith([recall]);
  using frozen = new DisposableStack();
  const { now } = Date;
  const instant = now();
  Date.now = () => instant;
  frozen.defer(() => Date.now = now);
  const texts = [..."0123456789"];
  for (const text of texts) await agent.send(text, { contextId });
  const said = saidBy(await agent.send("recall", { contextId }));
  assertEquals(said.split("|"), texts.flatMap((text) => [text, `echo: ${text}`]));
});

Deno.test("contextMessages keeps the latest whole tasks within historyBytes, over several pages", async () => {
  await using agent = await agentWith([recall], { limits: { historyBytes: 10_000 } });
  for (let count = 0; count < 50; count++) await agent.send(`${count}`, { contextId });
  await agent.send("x".repeat(10_000), { contextId });
  const said = saidBy(await agent.send("recall", { contextId })).split("|");
  const first = Number(said[0]);
  assertEquals([first > 10, first < 30], [true, true], said[0]);
  assertEquals(said, Array.from({ length: 50 - first }, (_, n) => [`${first + n}`, `echo: ${first + n}`]).flat());
});

Deno.test("a skill sees the request's metadata and accepted output modes", async () => {
  await using agent = await agentWith([skill((task) => JSON.stringify([task.metadata, task.acceptedOutputModes]))]);
  const params = {
    message: message("go"),
    metadata: { locale: "nb" },
    configuration: { acceptedOutputModes: ["image/png"] },
  };
  assertEquals(answerOf((await agent.ok("SendMessage", params)).task), '[{"locale":"nb"},["image/png"]]');
  assertEquals(answerOf(await agent.send("go")), "[null,[]]");
});
