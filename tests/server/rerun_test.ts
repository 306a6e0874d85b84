import { assertEquals, assertStringIncludes } from "@std/assert";
import { AsyncLocalStorage } from "node:async_hooks";
import { memoryStore } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import { aborted, agentWith, answerOf, byName, gate, message, saidBy, skill, stateOf } from "./kit.ts";

/** Ann's task as stored format 1 holds it, after the process that ran it has died. */
function cutShort({ attempt = 1 } = {}) {
  const ids = { taskId: "task-1", contextId: "6f1c2a9e-3b7d-4c58-9a41-0d2e8f7b5c63" };
  return {
    task: {
      id: ids.taskId,
      contextId: ids.contextId,
      status: { state: "working", timestamp: new Date().toISOString() },
      history: [{ messageId: "m", role: "user", parts: [{ text: "go" }], ...ids }],
    },
    owner: "@ann",
    version: 1,
    notes: { skill: "test", lease: { since: 1, until: 1, writes: 0, attempt, kept: 0, caller: { id: "ann" } } },
    dueAt: 1,
  };
}

/** Each leads the server to find Ann's task. They are called in Robert's async context. */
const WAYS_TO_WAKE = {
  async "a read"(agent, store) {
    await agent.handler.recover();
    await store.create(cutShort());
    assertEquals(await agent.as("robert").codeOf("GetTask", { id: "task-1" }), -32001);
  },
  async "a request's sweep"(agent, store) {
    await store.create(cutShort());
    await agent.as("robert").card();
  },
  async "the timer"(agent, store) {
    await agent.handler.recover();
    await store.create(cutShort());
  },
};

for (const [way, wake] of Object.entries(WAYS_TO_WAKE)) {
  Deno.test(`a task that ${way} runs again has its own caller, and not the request's async context`, async () => {
    const tokens = new AsyncLocalStorage();
    const store = memoryStore();
    const [ran, reported] = [gate(), gate()];
    const run = async (task) => {
      const atStart = tokens.getStore();
      await new Promise((resolve) => setTimeout(resolve));
      ran.open([task.caller.id, atStart, tokens.getStore()]);
    };
    const limits = { leaseMs: way === "the timer" ? 300 : 3_600_000 };
    const options = { store, limits, auth: byName, onTask: () => reported.open(tokens.getStore()) };
    // The handler is built in Robert's request too, as one that is made on first use would be.
    await using agent = await tokens.run("robert's token", () => agentWith([skill(run, { retry: true })], options));
    // The sweep's timer does not keep the process alive.
    const keepAlive = setTimeout(() => ran.open("it never ran"), 20_000);
    await tokens.run("robert's token", () => wake(agent, store));
    assertEquals(await ran.finally(() => clearTimeout(keepAlive)), ["ann", undefined, undefined]);
    assertEquals(await reported, undefined);
  });
}

Deno.test("a task's first run is in the async context of its own request", async () => {
  const tokens = new AsyncLocalStorage();
  await using agent = await agentWith([skill(() => tokens.getStore())]);
  assertEquals(answerOf(await tokens.run("ann's token", () => agent.send("go"))), "ann's token");
});

Deno.test("a turn is attempted three times at most", async () => {
  for (const [attempt, expected] of [[2, ["COMPLETED", 1]], [3, ["FAILED", 0]]]) {
    const store = memoryStore();
    await store.create(cutShort({ attempt }));
    let runs = 0;
    await using agent = await agentWith([skill(() => `${++runs}`, { retry: true })], { store, auth: byName });
    let task = await agent.as("ann").get("task-1");
    while (/SUBMITTED|WORKING/.test(stateOf(task))) {
      await new Promise((resolve) => setTimeout(resolve));
      task = await agent.as("ann").get("task-1");
    }
    assertEquals([stateOf(task), runs], expected);
  }
});

Deno.test("a read lets a turn in its own process renew a lapsed lease, instead of failing it", async () => {
  using clock = fakeClock();
  const leaseMs = 600_000;
  const store = { ...memoryStore(), due: () => Promise.resolve([]) };
  await using agent = await agentWith([skill((task) => aborted(task.signal).then(() => {}))], {
    store,
    limits: { leaseMs },
  });
  const { id } = await agent.start("go");
  // As if the process had been too busy for the writer's timer to fire.
  clock.advance(leaseMs + 1);
  assertEquals(stateOf(await agent.get(id)), "WORKING");
});

Deno.test("a canceled skill that never returns gives up its slot after a minute", async () => {
  using clock = fakeClock();
  const ended = gate();
  const stubborn = skill((task) => task.text === "hang" ? new Promise(() => {}) : "done");
  await using agent = await agentWith([stubborn], { limits: { runningTasks: 1 }, onTask: () => ended.open() });
  await agent.ok("CancelTask", { id: (await agent.start("hang")).id });
  await ended;
  assertStringIncludes((await agent.rpc("SendMessage", { message: message("go") })).error.message, "runningTasks");
  clock.advance(60_001);
  assertEquals(answerOf(await agent.send("go")), "done");
});

Deno.test("a turn whose work was dropped, as Workers do, gives up its slot a lease after its lease ends", async () => {
  using clock = fakeClock();
  const store = memoryStore();
  const dropped = gate();
  let lostId;
  const update = (record, updates) => {
    lostId ??= record.task.id;
    if (record.task.id !== lostId) return store.update(record, updates);
    dropped.open();
    return new Promise(() => {});
  };
  await using agent = await agentWith([skill((task) => task.done("done"))], {
    store: { ...store, update, due: () => Promise.resolve([]) },
    limits: { runningTasks: 1, leaseMs: 5000 },
  });
  await agent.start("go");
  await dropped;
  assertStringIncludes((await agent.rpc("SendMessage", { message: message("go") })).error.message, "runningTasks");
  clock.advance(10_001);
  assertEquals(saidBy(await agent.send("go")), "done");
});
