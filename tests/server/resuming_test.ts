// Steps, stored calls and model skills across restarts.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { CallcardError, createClient, createHandler, createToolkit, defineTool, memoryStore } from "../../mod.ts";
import { bearerAuth } from "../../src/auth/mod.ts";
import { searchable } from "../../src/search/mod.ts";
import { fakeModel, stall } from "../model/fake_model.ts";
import { calling, calls, guarded, lastSaid, restartable, settled, tasksOf, until } from "./delegation_kit.ts";
import { aborted, agentWith, answerOf, byName, caller, gate, message, saidBy, skill, stateOf } from "./kit.ts";

/** An authenticated specialist that works until `release` opens. */
async function specialist() {
  const release = gate();
  const seen = [];
  const agent = await agentWith([skill(async function* (task) {
    seen.push({ text: task.text, contextId: task.contextId });
    task.progress("Digging");
    if (task.text === "slow") await Promise.race([release, aborted(task.signal)]);
    yield `did ${task.text}`;
    yield task.artifact({ parts: [{ raw: "aGk=", filename: "a.txt" }, { data: { rows: 2 } }] });
  }, { name: "work" })], guarded);
  return Object.assign(agent, { release: release.open, seen });
}

const firstLine = (text) => text.split("\n")[0];
const textsOf = (peer) => peer.seen.map(({ text }) => text);
const byCode = (more = {}) =>
  skill(async (task) => {
    const first = await task.call("peer_work", { task: "quick" });
    const second = await task.call("peer_work", { task: "slow" });
    return `${firstLine(first.output)}, ${firstLine(second.output)}`;
  }, { retry: true, ...more });
const byModel = (more = {}) => ({ name: "test", description: "Delegates", content: "Delegate.", retry: true, ...more });

/** Does what `byCode` does. */
function delegatingModel() {
  return fakeModel(({ body }) => {
    const results = body.messages.filter(({ role }) => role === "tool").map(({ content }) => firstLine(content));
    return results.length < 2 ? calls("peer_work", { task: ["quick", "slow"][results.length] }) : results.join(", ");
  });
}

const hasRecorded = async (agent, { id }, count) => (await agent.store.get(id)).notes.remote?.tasks.length === count;

Deno.test("a step runs once across questions and restarts, gives JSON, and is never shown", async () => {
  let runs = 0;
  await using agent = await restartable([skill(async (task) => {
    const paid = await task.step("pay", () => ({ secret: "receipt", at: new Date(0), run: ++runs }));
    const nothing = await task.step("log", () => void runs++);
    return task.text === "go" ? task.ask(`Paid at ${paid.at}`) : `${paid.at} ${paid.run} ${nothing}`;
  })]);
  const asked = await agent.send("go");
  assertEquals(saidBy(asked), "Paid at 1970-01-01T00:00:00.000Z");
  await agent.restart();
  const done = await agent.send("on", { taskId: asked.id });
  assertEquals([answerOf(done), runs], ["1970-01-01T00:00:00.000Z 1 undefined", 2]);
  assert(!JSON.stringify([asked, done, await agent.get(done.id)]).includes("receipt"));
});

Deno.test("a step that threw runs again, a name cannot be used twice, and results count towards taskBytes", async () => {
  await using agent = await agentWith([skill(async (task) => {
    if (task.text === "big") return await task.step("big", () => "x".repeat(2000)).then(() => "stored");
    await task.step("a", () => Promise.reject(new Error("once"))).catch(() => {});
    const value = await task.step("a", () => "second try");
    return task.text === "twice" ? await task.step("a", () => "other") : value;
  })], { limits: { taskBytes: 1000 } });
  assertEquals(answerOf(await agent.send("go")), "second try");
  assertEquals(stateOf(await agent.send("twice")), "FAILED");
  assertStringIncludes(agent.errors[0].message, "give each step its own name");
  assertStringIncludes(saidBy(await agent.send("big")), "limits.taskBytes");
});

for (const [kind, make] of Object.entries({ code: byCode, model: byModel })) {
  Deno.test(`a ${kind} skill that is handed over waits for its remote task, and keeps what was forwarded`, async () => {
    await using peer = await specialist();
    const model = delegatingModel();
    await using agent = await restartable(
      [make({ forward: true })],
      { client: createClient(model.options()) },
      calling(peer),
    );
    const task = await agent.start("go");
    await until(() => hasRecorded(agent, task, 2));
    await agent.restart();
    await agent.restart();
    peer.release();
    const done = await settled(agent, task);
    assertEquals([stateOf(done), answerOf(done), textsOf(peer)], ["COMPLETED", "did quick, did slow", [
      "quick",
      "slow",
    ]]);
    assertEquals(done.artifacts.flatMap(({ parts }) => parts.flatMap((part) => part.filename ?? [])), [
      "a.txt",
      "a.txt",
    ]);
    assertEquals((await tasksOf(peer)).map(stateOf), ["COMPLETED", "COMPLETED"]);
    assertEquals(model.requests.length, kind === "model" ? 3 : 0);

    await agent.send("again", { contextId: task.contextId });
    assertEquals(new Set(peer.seen.map(({ contextId }) => contextId)).size, 1);
  });

  Deno.test(`a ${kind} skill that resumes while its specialist is restarting too waits for it`, async () => {
    await using peer = await specialist();
    let failures = 0;
    const restarting = {
      async handler(request) {
        const response = failures-- > 0 ? new Response(null, { status: 404 }) : await peer.handler(request);
        // A new process would have no card in its cache.
        response.headers.set("cache-control", "no-store");
        return response;
      },
    };
    const client = createClient(delegatingModel().options());
    await using agent = await restartable([make()], { client }, calling(restarting));
    const task = await agent.start("go");
    await until(() => hasRecorded(agent, task, 2));
    failures = Infinity;
    await agent.restart();
    // The new instance has no tools for the agent, and its next try at the card fails too.
    failures = 4;
    peer.release();
    assertEquals([answerOf(await settled(agent, task)), textsOf(peer)], ["did quick, did slow", ["quick", "slow"]]);
  });

  Deno.test(`a ${kind} skill that dies before it learns the remote task's id sends the same message again`, async () => {
    await using peer = await specialist();
    const sent = [];
    const lossy = {
      async handler(request) {
        const { params } = request.method === "POST" ? await request.clone().json() : {};
        const response = await peer.handler(request);
        if (params?.message?.parts[0].text !== "slow" || sent.push(params.message) > 1) return response;
        await response.body.cancel();
        throw await aborted(request.signal);
      },
    };
    const client = createClient(delegatingModel().options());
    await using first = await restartable([make()], { client }, calling(lossy));
    const task = await first.start("go");
    await until(() => sent.length);
    // The second instance gets only what was stored at this moment, as after a kill.
    const { notes, ...record } = structuredClone(await first.store.get(task.id));
    const store = memoryStore();
    await store.create({ ...record, version: 1, dueAt: 1, notes: { ...notes, lease: { ...notes.lease, until: 1 } } });
    peer.release();
    await using second = await agentWith([make()], { client, store }, calling(lossy));
    assertEquals(answerOf(await settled(second, task)), "did quick, did slow");
    assertEquals([sent[1], textsOf(peer)], [sent[0], ["quick", "slow"]]);
  });

  Deno.test(`a ${kind} skill that resumes without its caller's token asks for it, and goes on`, async () => {
    await using peer = await specialist();
    function credentials({ caller }) {
      if (caller && !caller.token) throw new CallcardError("CALLER_TOKEN_MISSING", "No token");
    }
    const model = delegatingModel();
    const options = { client: createClient(model.options()), auth: bearerAuth({ ann: "anns-token" }) };
    await using agent = await restartable([make()], options, { ...calling(peer), credentials });
    const ann = () => agent.as("Bearer anns-token");
    const task = await ann().start("go");
    await until(() => hasRecorded(agent, task, 2));
    await agent.restart();
    assertEquals(stateOf(await settled(ann(), task)), "AUTH_REQUIRED");
    peer.release();
    const done = await ann().send("Here I am", { taskId: task.id });
    assertEquals([answerOf(done), textsOf(peer)], ["did quick, did slow", ["quick", "slow"]]);
    assertEquals(model.requests.length, kind === "model" ? 3 : 0);
    assert(!JSON.stringify(await agent.store.get(task.id)).includes("anns-token"));
  });

  Deno.test(`only with forward does the caller of a ${kind} skill get its tools' progress, files and data`, async () => {
    for (const forward of [true, undefined]) {
      await using peer = await specialist();
      peer.release();
      const client = createClient(delegatingModel().options());
      await using agent = await agentWith([make({ forward })], { client }, calling(peer));
      const events = await Array.fromAsync(await agent.events("SendStreamingMessage", { message: message("go") }));
      const shown = ["Digging", "aGk=", '"rows":2'].map((text) => JSON.stringify(events).includes(text));
      assertEquals(shown, Array(3).fill(!!forward));
    }
  });
}

Deno.test("a model skill resumes after the skill that it chose and a tool that it ran", async () => {
  let runs = 0;
  const extraTools = [defineTool({ name: "count", description: "Counts", run: () => ++runs })];
  const model = fakeModel([
    calls("skill", { name: "test" }),
    calls("count", {}),
    stall,
    (request) => `Counted ${lastSaid(request)}`,
  ]);
  const skills = [byModel(), byModel({ name: "other" })];
  await using agent = await restartable(skills, { client: createClient(model.options()) }, { extraTools });
  const task = await agent.start("go");
  await until(() => model.requests.length === 3);
  await agent.restart();
  assertEquals([answerOf(await settled(agent, task)), runs], ["Counted 1", 1]);
  assertEquals(model.requests[3].body, model.requests[2].body);
});

Deno.test("a model skill without retry stores no steps", async () => {
  await using peer = await specialist();
  peer.release();
  const client = createClient(delegatingModel().options());
  await using agent = await restartable([byModel({ retry: false })], { client }, calling(peer));
  const { id } = await agent.send("go");
  assertEquals((await agent.store.get(id)).task.artifacts.length, 1);
});

Deno.test("a call waits up to taskMs unless the entry has a timeout, after which the same call waits on", async () => {
  await using peer = await specialist();
  const waits = [];
  const middleware = [(call, next) => (waits.push(call.ctx.defaultTimeout), next(call))];
  const patient = skill(async (task) => {
    const first = await task.call("peer_work", { task: "slow" });
    await until(() => peer.seen.length);
    peer.release();
    let result = first;
    while (result.metadata.code === "TIMEOUT") result = await task.call("peer_work", { task: "slow" });
    return `${first.metadata.code}, ${firstLine(result.output)}`;
  });
  await using agent = await agentWith([patient], { limits: { taskMs: 7_200_000 } }, {
    ...calling(peer, { timeout: 200 }),
    middleware,
  });
  assertEquals([answerOf(await agent.send("go")), textsOf(peer), waits[0]], ["TIMEOUT, did slow", ["slow"], 7_200_000]);
});

Deno.test("equal calls are separate, and a call is made for the task's caller", async () => {
  let runs = 0;
  const extraTools = [defineTool({ name: "count", description: "Counts", run: (_, ctx) => ctx.caller.id + ++runs })];
  await using agent = await agentWith(
    [skill(async (task) => {
      const outputs = (await Promise.all([task.call("count"), task.call("count")])).map(({ output }) => output).sort();
      return task.history.length === 1 ? task.ask(outputs.join()) : outputs.join();
    })],
    { auth: byName },
    { extraTools },
  );
  const asked = await agent.as("ann").send("go");
  assertEquals([saidBy(asked), answerOf(await agent.as("ann").send("on", { taskId: asked.id }))], [
    "ann1,ann2",
    "ann1,ann2",
  ]);
});

Deno.test("a call in a step that a later run skips does not give its result to an equal call", async () => {
  let runs = 0;
  const extraTools = [defineTool({ name: "count", description: "Counts", run: () => String(++runs) })];
  const counting = skill(async (task) => {
    const count = async () => (await task.call("count")).output;
    const before = await task.step("before", count);
    if (task.history.length === 1) return task.ask("Go on?");
    return [before, await task.step("after", count), await count()].join();
  });
  await using agent = await agentWith([counting], {}, { extraTools });
  const { id: taskId } = await agent.send("go");
  assertEquals(answerOf(await agent.send("yes", { taskId })), "1,2,3");
});

Deno.test("a call belongs to the step that made it after a wait, and not to one that runs beside it", async () => {
  let runs = 0;
  const extraTools = [defineTool({ name: "count", description: "Counts", run: () => String(++runs) })];
  const counting = skill(async (task) => {
    const count = async () => (await task.call("count")).output;
    const inside = await task.step("inside", () => new Promise((resolve) => setTimeout(resolve)).then(count));
    const counted = gate();
    const waiting = task.step("waiting", () => counted);
    const beside = await count();
    counted.open();
    await waiting;
    if (task.history.length === 1) return task.ask("Go on?");
    return [inside, beside, await count()].join();
  });
  await using agent = await agentWith([counting], {}, { extraTools });
  const { id: taskId } = await agent.send("go");
  assertEquals(answerOf(await agent.send("yes", { taskId })), "1,2,3");
});

Deno.test("a call sends nested arguments as they were when it was made", async () => {
  const extraTools = [defineTool({ name: "show", description: "Shows", run: ({ data }) => data.pages.join("+") })];
  const reusing = skill(async (task) => {
    const data = { pages: [] };
    const results = [1, 2].map((page) => (data.pages.push(page), task.call("show", { data })));
    return (await Promise.all(results)).map(({ output }) => output).join();
  });
  await using agent = await agentWith([reusing], {}, { extraTools });
  assertEquals(answerOf(await agent.send("go")), "1,1+2");
});

Deno.test("a call sends its arguments as they were when it was made", async () => {
  await using peer = await specialist();
  const reusing = skill(async (task) => {
    const args = {};
    const results = ["a", "b"].map((text) => task.call("peer_work", Object.assign(args, { task: text })));
    return (await Promise.all(results)).map(({ output }) => firstLine(output)).join();
  });
  await using agent = await agentWith([reusing], {}, calling(peer));
  assertEquals(answerOf(await agent.send("go")), "did a,did b");
});

Deno.test("a code skill that is handed over waits for the remote task that it started through call_tool", async () => {
  await using peer = await specialist();
  const through = skill(async (task) => {
    const { output } = await task.call("call_tool", { name: "peer_work", arguments: { task: "slow" } });
    return firstLine(output);
  }, { retry: true });
  const toolkit = searchable(await createToolkit({ skills: [through], ...calling(peer) }));
  const store = memoryStore();
  const [first, second] = [createHandler(toolkit, { store }), createHandler(toolkit, { store })];
  const task = await caller(first).start("go");
  await until(() => hasRecorded({ store }, task, 1));
  await first.close();
  await second.recover();
  peer.release();
  const ended = await settled(caller(second), task);
  await second.close();
  assertEquals([answerOf(ended), textsOf(peer)], ["did slow", ["slow"]]);
});

Deno.test("a model's waiting task and its conversation in stored format 1 go on", async () => {
  const store = memoryStore();
  const ids = { taskId: "task-1", contextId: "6f1c2a9e-3b7d-4c58-9a41-0d2e8f7b5c63" };
  const question = { messageId: "q", role: "agent", parts: [{ text: "Where?" }], ...ids };
  const status = { state: "input-required", message: question, timestamp: new Date().toISOString() };
  const history = [{ messageId: "m", role: "user", parts: [{ text: "Weather?" }], ...ids }, question];
  const task = { id: ids.taskId, contextId: ids.contextId, status, history };
  await store.create({ task, owner: "", version: 1, notes: { skill: "test" } });
  const chat = [
    { role: "user", content: "Weather?" },
    {
      role: "assistant",
      content: "",
      toolCalls: [{ id: "c", name: "ask_caller", arguments: '{"question":"Where?"}' }],
    },
    { role: "tool", toolCallId: "c", content: "The question was sent to the caller." },
  ];
  await store.putContext('["","6f1c2a9e-3b7d-4c58-9a41-0d2e8f7b5c63"]', {
    version: 1,
    value: { history: chat, lastTaskId: "task-1", tools: {} },
  });

  const model = fakeModel(({ body }) =>
    body.messages.filter(({ role }) => role === "user").map(({ content }) => content).join(" ")
  );
  await using agent = await agentWith([byModel()], { store, client: createClient(model.options()) });
  assertEquals(answerOf(await agent.send("Oslo", { taskId: "task-1" })), "Weather? Oslo");
  assertEquals(
    answerOf(await agent.send("Rome", { contextId: "6f1c2a9e-3b7d-4c58-9a41-0d2e8f7b5c63" })),
    "Weather? Oslo Rome",
  );
});
