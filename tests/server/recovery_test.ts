import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { memoryStore, StoreError } from "../../mod.ts";
import { aborted, agentWith, answerOf, gate, message, saidBy, scripted, skill, stateOf } from "./kit.ts";

const outage = () => new StoreError("STORE_UNAVAILABLE", "The store is down");

/** A view of a store that can be cut off, which to the others looks like the death of the process that uses it. */
function severable(store) {
  const view = { ...store, cut: false };
  view.watch = (id, listener) => store.watch(id, (...heard) => view.cut || listener(...heard));
  for (const name of ["create", "update", "get"]) {
    view[name] = (...args) => view.cut ? Promise.reject(outage()) : store[name](...args);
  }
  return view;
}

/** Starts a task that writes "half" and then loses its store. */
async function orphan(store, more) {
  const view = severable(store);
  const stopped = gate();
  const halting = skill(async function* (task) {
    yield "half";
    stopped.open(await aborted(task.signal));
  }, more);
  const doomed = await agentWith([halting], { store: view, limits: { leaseMs: 600 } });
  const events = await doomed.events("SendStreamingMessage", { message: message("go") });
  const { id } = (await events.next()).value.task;
  await events.next();
  view.cut = true;
  return { id, events, stopped, [Symbol.asyncDispose]: doomed.handler.close };
}

Deno.test("a task whose runner is gone fails as interrupted, and the runner stops and says so", async () => {
  const store = memoryStore();
  await using lost = await orphan(store);
  await using agent = await agentWith([skill(() => "never")], { store, limits: { leaseMs: 100 } });
  const { statusUpdate } = (await Array.fromAsync(await agent.events("SubscribeToTask", { id: lost.id }))).at(-1);
  assertEquals(stateOf(statusUpdate), "FAILED");
  assertStringIncludes(saidBy(statusUpdate), "interrupted");
  assertStringIncludes((await lost.stopped).message, "could not be stored");
  assertStringIncludes((await Array.fromAsync(lost.events)).at(-1).error.message, "The store is down");
});

Deno.test("with retry the turn runs again elsewhere, without what the first run had written", async () => {
  const store = memoryStore();
  await using lost = await orphan(store, { retry: true });
  await using agent = await agentWith(
    [skill((task) => task.artifact({ parts: [{ text: "whole" }] }), { retry: true })],
    { store },
  );
  const polling = setInterval(() => agent.handler.recover(), 50);
  await Array.fromAsync(await agent.events("SubscribeToTask", { id: lost.id })).finally(() => clearInterval(polling));
  const task = await agent.get(lost.id);
  assertEquals([stateOf(task), answerOf(task)], ["COMPLETED", "whole"]);
});

Deno.test("a live runner renews its lease, so a task can outlast it", async () => {
  const store = memoryStore();
  const outlasted = gate();
  const update = (record, updates) => (record.version === 6 && outlasted.open(), store.update(record, updates));
  await using agent = await agentWith([skill(() => outlasted.then(() => "done"))], {
    store: { ...store, update },
    limits: { leaseMs: 450 },
  });
  assertEquals(answerOf(await agent.send("go")), "done");
});

Deno.test("a store that is down gives a clear error, and nothing runs", async () => {
  const store = Object.assign(severable(memoryStore()), { cut: true });
  let runs = 0;
  await using agent = await agentWith([skill(() => `${++runs}`)], { store });
  const response = await agent.post("SendMessage", { message: message("hi") });
  assertEquals([response.status, (await response.json()).error.message, runs], [500, "The store is down", 0]);
});

Deno.test("a result that does not fit fails its task, and if nothing fits the caller gets an error", async () => {
  const store = memoryStore();
  let fits = (record) => !record.task.artifacts;
  const update = (record, updates) =>
    fits(record) ? store.update(record, updates) : Promise.reject(new StoreError("STORE_FULL", "The store is full"));
  await using agent = await agentWith([scripted], { store: { ...store, update } });
  const task = await agent.send("hi");
  assertEquals([stateOf(task), saidBy(task)], ["FAILED", "The task could not be stored: The store is full"]);
  fits = () => false;
  assertStringIncludes((await agent.rpc("SendMessage", { message: message("hi") })).error.message, "The store is full");
});

Deno.test("a write whose answer was lost is not made twice, and one that was lost is made again", async () => {
  const store = memoryStore();
  let calls = 0;
  const update = async (record, updates) => {
    const call = ++calls;
    const written = call !== 3 && await store.update(record, updates);
    if (call === 1 || call === 3) throw outage();
    return written;
  };
  const many = skill(async function* () {
    for (let n = 0; n < 3000; n++) yield "x";
  });
  await using agent = await agentWith([many], { store: { ...store, update } });
  assertEquals(answerOf(await agent.send("go")).length, 3000);
  assert(calls > 3);
});

Deno.test("any handler on a store can cancel a task that another is running", async () => {
  const store = memoryStore();
  await using runner = await agentWith([scripted], { store });
  await using other = await agentWith([scripted], { store });
  const contextId = crypto.randomUUID();
  const events = await runner.events("SendStreamingMessage", { message: message("hang", { contextId }) });
  await other.ok("CancelTask", { id: (await other.ok("ListTasks", { contextId })).tasks[0].id });
  assertEquals(stateOf((await Array.fromAsync(events)).at(-1).statusUpdate), "CANCELED");
});

Deno.test("a cancel gets through although the runner writes during every read", async () => {
  const store = memoryStore();
  let reads = 0;
  const get = async (id) => {
    const [record, written] = [await store.get(id), gate()];
    const unwatch = store.watch(id, written.open);
    if (++reads < 10 && record.notes.lease) await written;
    unwatch();
    return record;
  };
  const ticking = skill(async function* () {
    while (true) yield await new Promise((resolve) => setTimeout(resolve, 1, "x"));
  });
  await using runner = await agentWith([ticking], { store });
  await using slow = await agentWith([ticking], { store: { ...store, get } });
  const events = await runner.events("SendStreamingMessage", { message: message("go") });
  const canceled = await slow.ok("CancelTask", { id: (await events.next()).value.task.id });
  assert(reads < 5, `${reads} reads`);
  assertEquals(
    (await Array.fromAsync(events)).filter((event) => event.artifactUpdate).length,
    answerOf(canceled).length,
  );
});

Deno.test("a cancel that lands just after an answer is stored stops the skill and ends the stream", async () => {
  const store = memoryStore();
  const stopped = gate();
  const asking = skill((task) => task.history.length > 1 ? aborted(task.signal).then(stopped.open) : task.ask("?"));
  await using other = await agentWith([asking], { store });
  const { id } = await other.send("hi");
  const update = async (record, updates) =>
    await store.update(record, updates) && !!await other.ok("CancelTask", { id });
  // With an hour's lease, no renewal can come to the rescue.
  await using agent = await agentWith([asking], { store: { ...store, update }, limits: { leaseMs: 3_600_000 } });
  const events = await Array.fromAsync(
    await agent.events("SendStreamingMessage", { message: message("yes", { taskId: id }) }),
  );
  assertEquals([stateOf(events.at(-1).statusUpdate), (await stopped).name], ["CANCELED", "AbortError"]);
});

/** A subscriber on a second instance, whose store is down for the reads that `isDown` picks, counted from 1. */
async function subscribedThrough(isDown, limits = {}) {
  const store = memoryStore();
  const release = gate();
  let reads = 0;
  const view = {
    ...store,
    get: (...args) => isDown(++reads) ? Promise.reject(outage()) : store.get(...args),
    // A store may say only that something has changed, as PostgreSQL's does when it starts to listen.
    watch: (id, listener) => store.watch(id, () => listener()),
  };
  const runner = await agentWith([skill(() => release)], { store });
  const other = await agentWith([skill(() => release)], { store: view, limits });
  const events = await other.events("SubscribeToTask", { id: (await runner.start("go")).id });
  release.open("done");
  const all = await Array.fromAsync(events);
  await Promise.all([runner.handler.close(), other.handler.close()]);
  return { events: all, reads };
}

Deno.test("a subscriber that has to read its task waits for a store that is down", async () => {
  for (const failing of [[2], [3], [2, 3, 4]]) {
    const { events, reads } = await subscribedThrough((read) => failing.includes(read));
    assertEquals(events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []), [{ text: "done" }]);
    assertEquals(stateOf(events.at(-1).statusUpdate), "COMPLETED");
    assert(reads > failing.at(-1));
  }
});

Deno.test("a subscriber is told of a store that stays down for a lease, after a few reads", async () => {
  const { events, reads } = await subscribedThrough((read) => read > 1, { leaseMs: 600 });
  assertStringIncludes(events.at(-1).error.message, "The store is down");
  assert(reads < 10, `${reads} reads`);
});
