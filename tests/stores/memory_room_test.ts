import { assert, assertEquals, assertRejects } from "@std/assert";
import { memoryStore } from "../../src/stores/memory.ts";
import { fakeClock } from "../clock.ts";
import { agentWith, answerOf, byName, skill } from "../server/kit.ts";
import { advance, record, status } from "./records.ts";

async function survivors(options, tasks) {
  const store = memoryStore(options);
  for (const [id, state, text = "", dueAt] of tasks) {
    const task = { id, contextId: "c", status: { state, timestamp: "t" }, metadata: { text } };
    await store.create({ task, owner: "", version: 1, notes: {}, dueAt });
  }
  return (await store.list({ owner: "", limit: 100 })).tasks.map((task) => task.id).sort().join("");
}

Deno.test("a full memory store drops the oldest finished task, and never a running one", async () => {
  const tasks = [["a", "working"], ["b", "input-required"], ["c", "completed"], ["d", "failed"], ["e", "completed"]];
  assertEquals(await survivors({ maxTasks: 4 }, tasks), "abde");
  assertEquals(await survivors({ maxTasks: 1 }, [["a", "working"], ["b", "working"], ["c", "completed"]]), "abc");
});

Deno.test("a memory store counts bytes as well as tasks", async () => {
  assertEquals(
    await survivors({ maxBytes: 25_000 }, [..."abcd"].map((id) => [id, "completed", "x".repeat(10_000)])),
    "cd",
  );
});

Deno.test("abandoned questions cannot crowd finished tasks out of a memory store", async () => {
  const tasks = [...[..."abcd"].map((id) => [id, "input-required"]), ["e", "completed"], ["f", "completed"]];
  assertEquals(await survivors({ maxTasks: 4 }, tasks), "cdef");
});

Deno.test("finished tasks with undelivered notifications count toward a memory store's limits", async () => {
  assertEquals(await survivors({ maxTasks: 2 }, [..."abcd"].map((id) => [id, "completed", "", 1])), "cd");
});

/** Stores a task of about `size` bytes, and ends its turn. */
async function settle(store, id, owner, { state = "completed", size = 0, willPoll = false } = {}) {
  const first = record(id, { owner, text: "x".repeat(size) });
  await store.create(first, undefined, { willPoll });
  await advance(store, first, [status(state)]);
}

const idsIn = async (store) => (await store.listAll({ limit: 100 })).records.map(({ task }) => task.id).sort().join("");

Deno.test("a full memory store takes from the caller that holds the most", async () => {
  for (const [options, size] of [[{ maxTasks: 5 }, 0], [{ maxBytes: 350_000 }, 100_000]]) {
    for (const state of ["completed", "input-required"]) {
      const store = memoryStore(options);
      await settle(store, "a", "ann");
      await settle(store, "b", "ann", { state: "input-required" });
      for (const id of "stuvwxyz") await settle(store, id, "bob", { state, size });
      assertEquals(await idsIn(store), "abxyz");
    }
  }
});

Deno.test("results over an hour old go first, whoever's they are", async () => {
  using clock = fakeClock();
  const store = memoryStore({ maxTasks: 3 });
  for (const id of "abc") await settle(store, id, id);
  clock.advance(3_600_001);
  for (const id of "xyz") await settle(store, id, "bob");
  assertEquals(await idsIn(store), "xyz");
});

Deno.test("results that have yet to be polled for are kept, and their caller is refused more", async () => {
  using clock = fakeClock();
  const store = memoryStore({ maxBytes: 250_000 });
  const large = { size: 100_000, willPoll: true };
  await settle(store, "a", "ann", { state: "input-required" });
  for (const id of "wxy") await settle(store, id, "bob", large);
  assertEquals((await assertRejects(() => settle(store, "z", "bob", large))).code, "BUSY");
  await settle(store, "b", "ann");
  assertEquals(await idsIn(store), "abwxy");

  await store.get("x");
  await settle(store, "z", "bob", large);
  assertEquals(await idsIn(store), "abwyz");
  clock.advance(60_001);
  await settle(store, "c", "ann");
  assertEquals(await idsIn(store), "abcyz");
});

Deno.test("at twice its limit, a memory store full of unread results refuses everyone", async () => {
  const store = memoryStore({ maxBytes: 15_000 });
  for (const id of "abc") await settle(store, id, id, { size: 10_000, willPoll: true });
  await assertRejects(() => settle(store, "d", "d"), Error, "maxBytes");
});

Deno.test("streamed text in a memory store takes about the bytes that are counted", async () => {
  const code = `
    import process from "node:process";
    import { memoryStore } from "${import.meta.resolve("../../src/stores/memory.ts")}";
    import { advance, chunk, record, status } from "${import.meta.resolve("./records.ts")}";
    const store = memoryStore();
    const heap = () => (gc(), process.memoryUsage().heapUsed);
    const before = heap();
    for (let id = 0; id < 200; id++) {
      await store.create(record(String(id)));
      const chunks = Array.from({ length: 2500 }, (_, n) => chunk(String(1000 + n)));
      await advance(store, record(String(id)), [...chunks, status("completed")]);
    }
    console.log((heap() - before) / (200 * 2500 * 4), (await store.get("0")).version);`;
  const args = ["eval", "--no-config", "--v8-flags=--expose-gc", code];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, env: { NO_COLOR: "1" } }).output();
  const times = parseFloat(new TextDecoder().decode(stdout));
  assert(times < 2, `${times} times the text`);
});

Deno.test("one caller's conversations do not crowd out another's", async () => {
  const store = memoryStore({ maxTasks: 3 });
  const counter = skill(async (task) => {
    const conversation = await task.conversation();
    conversation.turns = (conversation.turns ?? 0) + 1;
    return String(conversation.turns);
  });
  await using agent = await agentWith([counter], { store, auth: byName });
  const turnOf = async (name, contextId) => answerOf(await agent.as(name).send("hi", { contextId }));
  await turnOf("ann", "a");
  for (const contextId of "uvwxyz") await turnOf("bob", contextId);
  assertEquals([await turnOf("ann", "a"), await turnOf("bob", "z"), await turnOf("bob", "u")], ["2", "2", "1"]);
});
