// What work costs, in reads, writes and bytes.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { memoryStore } from "../../mod.ts";
import { foldAll } from "../../src/protocol/fold.ts";
import { fakeClock } from "../clock.ts";
import { settled } from "./delegation_kit.ts";
import {
  aborted,
  agentWith,
  answerOf,
  byName,
  eventually,
  gate,
  message,
  reaches,
  saidBy,
  scripted,
  skill,
  stateOf,
  test,
} from "./kit.ts";

async function refusal(response) {
  assertEquals([response.status, response.headers.get("retry-after")], [429, "1"]);
  return (await response.json()).error.message;
}

/** A store with only the first release's methods and arguments, which says that a task changed but not how. */
function countingStore() {
  const { create, get, update, list, due, watch, getContext, putContext, close } = memoryStore();
  const store = { create, update, list, due, getContext, putContext, close, reads: 0 };
  store.get = (id) => (store.reads++, get(id));
  store.watch = (id, listener) => watch(id, (version) => listener(version));
  return store;
}

test("many subscribers share their reads of a task, when it is quiet and when it ends", async () => {
  const store = countingStore();
  await using agent = await agentWith([scripted], { store, limits: { leaseMs: 600_000 } });
  const { id } = await agent.send("ask");
  using clock = fakeClock();
  const bodies = [];
  for (let count = 0; count < 200; count++) bodies.push((await agent.post("SubscribeToTask", { id })).body.getReader());
  const readNext = async (body) => new TextDecoder().decode((await body.read()).value);
  await Promise.all(bodies.map(readNext));
  clock.advance(600_001);
  store.reads = 0;
  const next = [];
  for (const body of bodies) {
    next.push(readNext(body));
    // Each finds its own time up, after the others have looked.
    await new Promise((resolve) => setTimeout(resolve));
  }
  assertEquals(store.reads, 1);
  await agent.ok("CancelTask", { id });
  for (const [place, body] of bodies.entries()) {
    let text = await next[place];
    while (text.includes("keep-alive")) text = await readNext(body);
    assertStringIncludes(text, "TASK_STATE_CANCELED");
  }
  assert(store.reads <= 4, `${store.reads} reads`);
});

test("past runningBytes a message gets 429, counting files, output and the task that it answers", async () => {
  const [held, wrote] = [gate(), gate()];
  const holding = skill(async function* (task) {
    if (task.text.startsWith("ask")) return task.ask("?");
    if (task.text === "write") {
      yield "x".repeat(60_000);
      wrote.open();
    }
    if (task.text !== "quick") await held;
  });
  await using agent = await agentWith([holding], { limits: { runningBytes: 100_000 } });
  const big = "x".repeat(60_000);
  const { id: taskId } = await agent.send(`ask${big}${big}`);
  const { id } = await agent.start("write");
  await wrote;
  for (const sent of [message(big), message("quick", { taskId })]) {
    assertStringIncludes(await refusal(await agent.post("SendMessage", { message: sent })), "limits.runningBytes");
  }
  assertEquals(stateOf(await agent.send("quick")), "COMPLETED");
  held.open();
  await reaches(agent, id, "COMPLETED");
  assertEquals(stateOf(await agent.send("quick", { taskId })), "COMPLETED");
});

test("tasks that together outgrow runningBytes fail by its name, while the small and some of the large go on", async () => {
  const piece = "x".repeat(10_000);
  for (const way of ["yields", "steps"]) {
    const [go, held] = [gate(), gate()];
    let stopped = 0;
    const growing = skill(async function* (task) {
      await go;
      try {
        for (let n = 0; n < Number(task.text); n++) {
          yield way === "yields" ? piece : void await task.step(n, () => piece);
        }
      } finally {
        stopped++;
      }
      await held;
    });
    await using agent = await agentWith([growing], { limits: { runningBytes: 1e6 } });
    const tasks = await Promise.all([...Array(20).fill("40"), "1"].map((count) => agent.start(count)));
    go.open();
    await eventually(() => stopped === tasks.length);
    held.open();
    const ended = await Promise.all(tasks.map((task) => settled(agent, task)));
    assertEquals(stateOf(ended.pop()), "COMPLETED");
    const failed = ended.filter((task) => stateOf(task) === "FAILED");
    assert(failed.length >= 17 && failed.length < 20, `${failed.length} failed`);
    for (const task of failed) assertStringIncludes(saidBy(task), "limits.runningBytes");
  }
});

test("a task that is alone may pass runningBytes up to taskBytes, but not with values that hold far more", async () => {
  const writing = skill(async function* (task) {
    for (let n = 0; n < 9; n++) yield task.text === "text" ? "語".repeat(100_000) : { data: Array(30_000).fill({}) };
  });
  await using agent = await agentWith([writing], { limits: { runningBytes: 100_000, taskBytes: 1e6 } });
  assertEquals(stateOf(await agent.send("text")), "COMPLETED");
  assertStringIncludes(saidBy(await agent.send("objects")), "limits.runningBytes");
});

test("one caller's limits on running tasks and subscriptions leave the others free", async () => {
  const limits = { runningTasksPerCaller: 2, subscriptionsPerCaller: 1 };
  await using agent = await agentWith([scripted], { auth: byName, limits });
  const [ann, bob] = ["ann", "bob"].map(agent.as);
  const burst = await Promise.allSettled(Array.from({ length: 10 }, () => ann.start("hang")));
  const [{ id }, ...others] = burst.flatMap(({ value }) => value ?? []);
  assertEquals(others.length, 1);
  assertStringIncludes(
    await refusal(await ann.post("SendMessage", { message: message("hi") })),
    "runningTasksPerCaller",
  );

  const open = await ann.post("SubscribeToTask", { id });
  assertStringIncludes(await refusal(await ann.post("SubscribeToTask", { id })), "subscriptionsPerCaller");
  const bobs = await bob.post("SubscribeToTask", { id: (await bob.start("hang")).id });
  await open.body.cancel();
  const again = await ann.post("SubscribeToTask", { id });
  assertEquals([bobs.status, again.status], [200, 200]);
  await Promise.all([bobs.body.cancel(), again.body.cancel()]);

  await ann.ok("CancelTask", { id });
  await eventually(async () => !await ann.codeOf("SendMessage", { message: message("hi") }));
});

test("a repeated message finds its task, although that task holds the last slot", async () => {
  const anyTurn = skill((task) => task.text === "hang" ? aborted(task.signal).then(() => "late") : scripted.run(task));
  await using agent = await agentWith([anyTurn], { auth: byName, limits: { runningTasks: 1 } });
  const [ann, bob] = ["ann", "bob"].map(agent.as);
  const paramsOf = (text, more) => ({ message: message(text, more), configuration: { returnImmediately: true } });
  const waiting = await ann.send("ask");
  for (const params of [paramsOf("hang"), paramsOf("hang", { taskId: waiting.id })]) {
    const { task: { id } } = await ann.ok("SendMessage", params);
    assertEquals((await ann.ok("SendMessage", params)).task.id, id);
    const changed = { ...params, message: { ...params.message, parts: [{ text: "other" }] } };
    assertStringIncludes(await refusal(await ann.post("SendMessage", changed)), "runningTasks");
    assert(await bob.codeOf("SendMessage", params), "Another caller was given the task");
    await ann.ok("CancelTask", { id });
    await eventually(async () => !await ann.codeOf("SendMessage", { message: message("hi") }));
  }
});

test("a store is never left with much more than taskBytes of progress notes", async () => {
  const store = memoryStore();
  let [logBytes, largest, rewrites] = [0, 0, 0];
  const update = (record, updates) => {
    if (record.hint === "compact") rewrites++;
    logBytes = record.hint === "compact" ? 0 : logBytes + JSON.stringify(updates).length;
    largest = Math.max(largest, logBytes);
    return store.update(record, updates);
  };
  const chatty = skill(async (task) => {
    for (let row = 0; row < 3000; row++) {
      task.progress(`Row ${row}`);
      if (row % 50 === 0) await task.step(`${row}`, () => 0);
    }
    return "done";
  });
  await using agent = await agentWith([chatty], { store: { ...store, update }, limits: { taskBytes: 100_000 } });
  assertEquals(answerOf(await agent.send("go")), "done");
  assert(largest < 120_000 && rewrites < 15, `${largest} bytes, ${rewrites} rewrites`);
});

test("an answer that a skill returns is stored in one write with the task's ending", async () => {
  const typed = skill(() => Promise.resolve({ a: 1 }), { output: { type: "object" } });
  for (const served of [skill(() => "text"), skill(() => Promise.resolve("text")), typed]) {
    const store = memoryStore();
    await using agent = await agentWith([served], { store });
    const { task, version } = await store.get((await agent.send("go")).id);
    assertEquals([task.status.state, task.artifacts.length, version], ["completed", 1, 2]);
  }
});

test("a step is written once, and a large request's details are not written with each chunk", async () => {
  const store = memoryStore();
  let [bytes, writes] = [0, 0];
  const update = (record, updates) => {
    writes++;
    bytes += JSON.stringify([record.notes, updates]).length;
    return store.update(record, updates);
  };
  const stepping = skill(async function* (task) {
    await task.step("big", () => "x".repeat(100_000));
    for (let chunk = 0; chunk < 20; chunk++) yield await task.step(`${chunk}`, () => "y");
  });
  await using agent = await agentWith([stepping], { store: { ...store, update } });
  await agent.ok("SendMessage", { message: message("go"), metadata: { note: "z".repeat(100_000) } });
  assert(writes > 20 && bytes < 150_000, `${bytes} bytes in ${writes} writes`);
});

test("a batch of updates does not look at the artifacts that came before it", () => {
  const adding = (artifactId, more = {}) => ({
    type: "artifact",
    taskId: "t",
    artifact: { artifactId, parts: [{ text: "x" }] },
    ...more,
  });
  let looks = 0;
  const watched = Array.from({ length: 1000 }, (_, place) => ({
    parts: [{ text: "old" }],
    get artifactId() {
      looks++;
      return `old-${place}`;
    },
  }));
  const start = { id: "t", status: { state: "working" }, artifacts: watched };
  let task = start;
  for (let batch = 0; batch < 100; batch++) task = foldAll(task, [adding(`new-${batch}`)]);
  assertEquals([task.artifacts.length, looks], [1100, 1000]);

  // Two writers may each go on from one version, and neither may see the other's updates.
  const one = foldAll(task, [adding("one"), adding("old-0", { append: true })]);
  const other = foldAll(task, [adding("other"), adding("one")]);
  assertEquals([one, other, task].map(({ artifacts }) => [artifacts.length, artifacts[0].parts[0].text]), [
    [1101, "oldx"],
    [1102, "old"],
    [1100, "old"],
  ]);
});

test("a quiet stream is written to within the 10 s that Bun allows", async () => {
  await using agent = await agentWith();
  const { id } = await agent.send("ask");
  using clock = fakeClock({ skips: () => true, frozen: true });
  const body = (await agent.post("SubscribeToTask", { id })).body.getReader();
  await body.read();
  clock.skipped.length = 0;
  await body.read();
  await body.cancel();
  assert(clock.skipped.reduce((sum, ms) => sum + ms) <= 8000, `${clock.skipped}`);
});
