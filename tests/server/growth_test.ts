import { assert, assertEquals } from "@std/assert";
import { defineTool, memoryStore } from "../../mod.ts";
import { seededRandom } from "../simulation/determinism.ts";
import { restartable } from "./delegation_kit.ts";
import { agentWith, answerOf, saidBy, skill, test } from "./kit.ts";

/** A store that counts the artifacts in what it is given, the bytes of its updates, and the tasks that it gives whole. */
function countingStore() {
  const inner = memoryStore();
  const counts = { artifacts: 0, bytes: 0, listed: 0, loaded: [], last: undefined };
  const store = {
    ...inner,
    update(record, updates) {
      counts.artifacts += record.task.artifacts?.length ?? 0;
      counts.bytes += JSON.stringify(updates).length;
      counts.last = record;
      return inner.update(record, updates);
    },
    get: (id, known) => (counts.loaded.push(id), inner.get(id, known)),
    async list(query) {
      const page = await inner.list(query);
      counts.listed += page.tasks.length;
      if (query.needs !== "status") counts.loaded.push(...page.tasks.map(({ id }) => id));
      return page;
    },
  };
  return { store, counts };
}

test("ten times the steps and calls make ten times the work for the store, and all are found again", async () => {
  async function costOf(size) {
    const { store, counts } = countingStore();
    let runs = 0;
    const count = defineTool({ name: "count", description: "Counts", run: () => String(++runs) });
    const run = async (task) => {
      const results = [];
      for (let row = 0; row < size; row++) {
        results.push(await task.step(`a\t"row"\n${row}`, () => `\n\t${++runs}`), (await task.call("count")).output);
      }
      await task.question("sure", "Sure?");
      return String(new Set(results).size);
    };
    await using agent = await restartable([skill(run)], { store }, { extraTools: [count] });
    const { id } = await agent.send("Go");
    await agent.restart();
    assertEquals([answerOf(await agent.send("Yes", { taskId: id })), runs], [String(size * 2), size * 2]);
    return counts;
  }
  const [few, many] = [await costOf(20), await costOf(200)];
  assert(many.artifacts <= few.artifacts * 12 && many.bytes <= few.bytes * 12, `${many.artifacts}, ${many.bytes}`);
});

test("a call that is tried again and again does not make its task grow, or lose the other steps", async () => {
  const { store, counts } = countingStore();
  let runs = 0;
  const down = { name: "down", description: "Fails", inputSchema: {}, source: "custom" };
  const execute = () => Promise.resolve({ output: "Down", isError: true, metadata: { code: "UNREACHABLE" } });
  const run = async (task) => {
    await task.step("first", () => ++runs);
    for (let tries = 0; tries < 200; tries++) await task.call("down");
    await task.question("sure", "Sure?");
  };
  await using agent = await agentWith([skill(run)], { store }, { extraTools: [{ ...down, execute }] });
  await agent.send("Yes", { taskId: (await agent.send("Go")).id });
  assertEquals([counts.last.task.status.state, runs], ["completed", 1]);
  assert(JSON.stringify(counts.last.task.artifacts).length < 2000);
});

test("contextMessages loads no task twice, and no photo of a turn that called it", async () => {
  const { store, counts } = countingStore();
  const run = async (task) =>
    task.text === "quiet" ? "" : (await task.contextMessages()).map(({ parts }) => parts[0].text).join();
  await using agent = await restartable([skill(run)], { store, limits: { historyBytes: 2000 } });
  const contextId = crypto.randomUUID();
  const photo = { raw: "QUJD".repeat(1000) };
  const first = await agent.send("first", { contextId });
  const quiet = await agent.send("", { contextId, parts: [{ text: "quiet" }, photo] });
  for (let turn = 0; turn < 60; turn++) await agent.send("", { contextId, parts: [{ text: "look" }, photo] });
  await agent.restart();
  counts.listed = 0;
  assertEquals(answerOf(await agent.send("last", { contextId })), "first");
  assertEquals(counts.loaded, [quiet.id, first.id]);
  assert(counts.listed <= 10, `${counts.listed} tasks were listed`);
});

test("what contextMessages remembers never changes what it gives", async () => {
  const random = seededRandom(7);
  const store = memoryStore();
  const forgetful = {
    ...store,
    getContext: (key) => key.includes("messages") ? Promise.resolve() : store.getContext(key),
  };
  const read = async (task) => (await task.contextMessages()).map(({ messageId }) => messageId).join();
  const seen = [];
  const run = async (task) => {
    if (task.text === "ask") return task.ask("Sure?");
    if (task.text === "read") seen.push(await read(task));
    return task.text === "reply" ? task.reply("ok") : "ok";
  };
  const limits = { historyBytes: 6000 };
  await using agent = await agentWith([skill(run)], { store, limits });
  await using plain = await agentWith([skill(async (task) => task.ask(`=${await read(task)}`))], {
    store: forgetful,
    limits,
  });
  const contextId = crypto.randomUUID();
  const waiting = [];
  for (let turn = 0; turn < 300; turn++) {
    const text = ["ask", "read", "reply", "say", "say", "say"][Math.floor(random() * 6)];
    const parts = [{ text }, { raw: "QUJD".repeat(random() < 0.6 ? 2000 : random() * 200) }];
    const taskId = random() < 0.1 ? waiting.shift() : undefined;
    const expected = text === "read" && saidBy(await plain.send("Go", { contextId }));
    const task = await agent.send("", { contextId, parts, taskId });
    if (text === "ask") waiting.push(task.id);
    if (expected) assertEquals(`=${seen.pop()}`, expected, `Turn ${turn}`);
  }
});
