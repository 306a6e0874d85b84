import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { TaskError } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import { aborted, agentWith, answerOf, byName, gate, message, saidBy, skill, stateOf } from "./kit.ts";

const two = ["a", "b"].map((name) => skill(() => `ran ${name}`, { name }));

Deno.test("the skill is the one named, else the default, and otherwise the task is rejected with the list", async () => {
  await using plain = await agentWith(two);
  assertEquals(answerOf(await plain.send("hi", { metadata: { skillId: "b" } })), "ran b");
  for (const metadata of [undefined, { skillId: "c" }, { skillId: 5 }]) {
    const task = await plain.send("hi", { metadata });
    assertEquals(stateOf(task), "REJECTED");
    assertStringIncludes(saidBy(task), '"a", "b"');
  }
  await using defaulted = await agentWith(two, { a2a: { defaultSkill: "b" } });
  assertEquals(answerOf(await defaulted.send("hi")), "ran b");
  await using narrowed = await agentWith(two, { a2a: { skills: ["a"] } });
  assertEquals(answerOf(await narrowed.send("hi")), "ran a");
  assertEquals(stateOf(await narrowed.send("hi", { metadata: { skillId: "b" } })), "REJECTED");
});

Deno.test("an answer goes to the skill that asked, whatever it names", async () => {
  const asking = skill((task) => task.history.length > 1 ? "asker" : task.ask("?"));
  await using agent = await agentWith([asking, ...two], { a2a: { defaultSkill: "a" } });
  const { id } = await agent.send("hi", { metadata: { skillId: "test" } });
  assertEquals(answerOf(await agent.send("yes", { taskId: id, metadata: { skillId: "b" } })), "asker");
});

Deno.test("a skill can give parts, artifacts and a closing outcome, and cannot change them afterwards", async () => {
  const data = { n: 1 };
  await using agent = await agentWith([skill(async function* ({ artifact, done, progress, message }) {
    progress("looking");
    message.parts.length = 0;
    yield "a";
    yield artifact({ name: "table", parts: [{ data }] });
    data.n = 2;
    yield [{ text: "b" }, { url: "https://files.test/a" }];
    return done("that is all");
  })]);
  const task = await agent.send("hi");
  assertEquals(task.artifacts.map(({ name, parts }) => [name, parts]), [
    [undefined, [{ text: "ab" }, { url: "https://files.test/a" }]],
    ["table", [{ data: { n: 1 } }]],
  ]);
  assertEquals([saidBy(task), task.history[0].parts], ["that is all", [{ text: "hi" }]]);
});

Deno.test("the caller sees a TaskError's message and nothing of any other error", async () => {
  const does = {
    shown: () => Promise.reject(new TaskError("Out of stock")),
    hidden: () => Promise.reject(new Error("password hunter2")),
    number: () => 42,
    lookalike: () => ({ text: "a", score: 1 }),
    bigint: () => ({ data: 1n }),
    fine: () => "fine",
  };
  await using agent = await agentWith([skill((task) => does[task.text]())]);
  assertEquals(saidBy(await agent.send("shown")), "Out of stock");
  for (const text of ["hidden", "number", "lookalike", "bigint"]) {
    const task = await agent.send(text);
    assertEquals([stateOf(task), saidBy(task)], ["FAILED", "The agent failed with an internal error"]);
  }
  assertEquals(agent.errors.length, 4);
  assertEquals(agent.errors[0].message, "password hunter2");
  assertEquals(answerOf(await agent.send("fine")), "fine");
});

Deno.test("a cancel aborts the skill's signal, ends its generator and reports the turn once", async () => {
  const ended = gate();
  const reported = gate();
  const endless = skill(async function* (task) {
    try {
      while (true) yield "x";
    } finally {
      ended.open(task.signal.aborted);
    }
  });
  await using agent = await agentWith([endless], { onTask: reported.open });
  const { id } = await agent.start("go");
  const canceled = await agent.ok("CancelTask", { id });
  assertEquals([await ended, (await reported).state], [true, "canceled"]);
  assertEquals([await agent.get(id), agent.errors], [canceled, []]);
});

Deno.test("onTask reports each turn, and an onTask that throws harms nothing", async () => {
  const reports = [];
  const onTask = (report) => {
    reports.push(report);
    throw new Error("metrics are down");
  };
  await using agent = await agentWith([skill((task) => task.history.length > 1 ? "ok" : task.ask("?"))], {
    onTask,
    auth: byName,
  });
  const { id, contextId } = await agent.as("ann").send("hi");
  assertEquals(answerOf(await agent.as("ann").send("yes", { taskId: id })), "ok");
  const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
  const common = { taskId: id, contextId, skill: "test", caller: { id: "ann" }, usage, ms: "number" };
  assertEquals(reports.map((report) => ({ ...report, ms: typeof report.ms })), [
    { ...common, state: "input-required" },
    { ...common, state: "completed" },
  ]);
  assertEquals(agent.errors.length, 2);
});

Deno.test("a part that the skill does not take is refused before anything runs", async () => {
  await using agent = await agentWith([skill(() => "seen", { inputModes: ["image/*"] })]);
  const file = (mediaType) => ({ message: message("", { parts: [{ text: "look" }, { raw: "aGk=", mediaType }] }) });
  assertEquals(await agent.codeOf("SendMessage", file("application/pdf")), -32005);
  assertEquals(await agent.codeOf("SendMessage", file("image/PNG")), undefined);
});

Deno.test("an authenticated caller's repeated message gets the first task and runs nothing", async () => {
  let runs = 0;
  const go = gate();
  const counted = skill(async (task) => (runs++, await go, task.text === "ask" ? task.ask("?") : `run ${runs}`));
  await using agent = await agentWith([counted], { auth: byName });
  const [ann, bob] = [agent.as("ann"), agent.as("bob")];
  const same = { messageId: "m1" };
  const first = await ann.start("hi", same);
  const repeats = [
    ann.send("hi", same),
    ann.events("SendStreamingMessage", { message: message("hi", same) }).then(Array.fromAsync),
  ];
  go.open();
  const [blocking, events] = await Promise.all(repeats);
  assertEquals([blocking.id, answerOf(blocking), events[0].task.id, runs], [first.id, "run 1", first.id, 1]);
  assert((await ann.send("other", same)).id !== first.id);
  assert((await bob.send("hi", same)).id !== first.id);

  const answer = { messageId: "m2", taskId: (await ann.send("ask")).id };
  assertEquals(await ann.send("yes", answer), await ann.send("yes", answer));
  assertEquals(runs, 5);
});

Deno.test("a repeat runs again after ten minutes, and always without auth", async () => {
  await using open = await agentWith();
  assert((await open.send("hi", { messageId: "m" })).id !== (await open.send("hi", { messageId: "m" })).id);
  await using agent = await agentWith(undefined, { auth: byName });
  const first = await agent.as("ann").send("hi", { messageId: "m" });
  using clock = fakeClock();
  clock.advance(600_001);
  assert((await agent.as("ann").send("hi", { messageId: "m" })).id !== first.id);
});

Deno.test("closing refuses new work, lets tasks finish within the grace period and fails the rest", async () => {
  const go = gate();
  const reason = gate();
  const slow = skill((task) =>
    task.text === "soon" ? go.then(() => "made it") : aborted(task.signal).then(reason.open)
  );
  const agent = await agentWith([slow], { limits: { graceMs: 300 } });
  const [soon, never] = [await agent.start("soon"), await agent.start("never")];
  const closing = agent.handler.close();
  const refused = await agent.post("SendMessage", { message: message("new") });
  assertEquals([refused.status, refused.headers.get("retry-after")], [503, "1"]);
  go.open();
  await closing;
  assertEquals(answerOf(await agent.get(soon.id)), "made it");
  const cut = await agent.get(never.id);
  assertEquals([stateOf(cut), saidBy(cut)], ["FAILED", "The server stopped before the task finished"]);
  assertEquals((await reason).message, saidBy(cut));
});

Deno.test("a skill with a very long name can be called, and can give several artifacts at once", async () => {
  const name = "x".repeat(300);
  const both = (task) => ["a", "b"].map((text) => task.artifact({ parts: [{ text }] }));
  await using agent = await agentWith([...two, skill(both, { name })]);
  assertEquals((await agent.send("hi", { metadata: { skillId: name } })).artifacts.length, 2);
});

Deno.test("what is stored does not depend on when a skill pauses, or on how it asks", async () => {
  await using agent = await agentWith([skill(async function* (task) {
    yield { data: task.text };
    await new Promise((resolve) => setTimeout(resolve, 5));
    return task.ask([]);
  })]);
  const { artifacts } = await agent.send("two", { taskId: (await agent.send("one")).id });
  assertEquals(artifacts.map(({ parts }) => parts), [[{ data: "one" }], [{ data: "two" }]]);
});

Deno.test("a cancel releases a stream that the skill returned", async () => {
  const released = gate();
  await using agent = await agentWith([skill(() => new ReadableStream({ cancel: released.open }))]);
  await agent.ok("CancelTask", { id: (await agent.start("go")).id });
  assertEquals((await released).name, "AbortError");
});

Deno.test("a task whose id a repeat has revealed can be read, though its first caller got a direct reply", async () => {
  const [running, go] = [gate(), gate()];
  await using agent = await agentWith([skill((task) => (running.open(), go.then(() => task.reply("hi"))))], {
    auth: byName,
  });
  const first = agent.as("ann").send("hi", { messageId: "m" });
  const { id } = await running.then(() => agent.as("ann").start("hi", { messageId: "m" }));
  go.open();
  await first;
  assertEquals([saidBy(await agent.as("ann").get(id)), await agent.as("bob").codeOf("GetTask", { id })], [
    "hi",
    -32001,
  ]);
});

Deno.test("an agent that would reject every message without a skill's name says so when it starts", async () => {
  await using unsure = await agentWith(two);
  assertEquals(unsure.errors.map(({ code }) => code), ["NO_DEFAULT_SKILL"]);
  assertStringIncludes(unsure.errors[0].message, '"defaultSkill"');
  for (const options of [{ a2a: { defaultSkill: "a" } }, { a2a: { skills: ["a"] } }, { client: { chat() {} } }]) {
    await using sure = await agentWith(two, options);
    assertEquals(sure.errors, []);
  }
});

Deno.test("a task id that the caller made up, and a method of A2A 0.1, are refused with the fix", async () => {
  await using agent = await agentWith();
  for (const method of ["SendMessage", "SendStreamingMessage"]) {
    const { error } = await agent.rpc(method, { message: message("hi", { taskId: "mine" }) });
    assertEquals(error.code, -32001);
    assertStringIncludes(error.message, 'leave out "taskId"');
  }
  for (const [old, current] of [["tasks/send", "message/send"], ["tasks/sendSubscribe", "message/stream"]]) {
    const { error } = await agent.old(old, { id: "mine" });
    assertEquals(error.code, -32601);
    assertStringIncludes(error.message, `A2A 0.1, so upgrade the client, or call "${current}"`);
  }
});

Deno.test("a skill can take the members of its task by destructuring", async () => {
  const taken = skill(async ({ text, history, signal, progress, conversation, step, done }) => {
    progress("On it");
    await conversation();
    return done(await step("say", () => `${text} ${history.length} ${signal.aborted}`));
  });
  await using agent = await agentWith([taken]);
  const events = await Array.fromAsync(await agent.events("SendStreamingMessage", { message: message("hi") }));
  assertEquals([events[1], events.at(-1)].map((event) => saidBy(event.statusUpdate)), ["On it", "hi 1 false"]);
});
