// What callers of a server see when its store is down or full.
import { assertEquals, assertFalse, assertRejects, assertStringIncludes } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { FileDriver } from "../../src/adapters/sqlite/file_driver.ts";
import { DurableStore } from "../../src/stores/durable.ts";
import { sqliteTables } from "../../src/adapters/sqlite/tables.ts";
import { serveAgent } from "./agent.ts";
import { eventually, postgresTest, sqliteTest } from "./databases.ts";
import { startCluster } from "./postgres_cluster.ts";
import { clientOf, outcomeOf, reading, RpcError } from "./wire.ts";

const quiet = { onError() {} };

/** Each way of sending is refused, saying why, and no skill runs. */
async function refusesWork(store, why, text = "go") {
  let runs = 0;
  await using server = await serveAgent(store, { ...quiet, gate: () => runs++ });
  const agent = clientOf(server.url);
  for (const way of [agent.send, agent.start, (...args) => reading(agent.stream(...args)).ended]) {
    const { message } = await assertRejects(() => way("once", text), RpcError, why);
    assertFalse(/127\.0\.0\.1|callcard_|\.db/.test(message), message);
  }
  assertEquals(runs, 0);
}

/** The skill "big" succeeds, but its result does not fit. */
async function failsTask(store) {
  await using server = await serveAgent(store, quiet);
  const agent = clientOf(server.url);
  const task = await agent.send("big", "go");
  assertEquals(outcomeOf(task), ["failed", ""]);
  assertStringIncludes(task.status.message.parts[0].text, "store is full");
  assertEquals(await agent.get(task.id), task);
  const { state, text } = await reading(agent.stream("big", "go")).ended;
  assertEquals([state, text], ["failed", ""]);
  assertEquals(outcomeOf(await agent.send("echo", "fits")), ["completed", "fits"]);
}

sqliteTest("when the store is full or locked, a caller gets a clear error and no false success", async (database) => {
  const db = new DatabaseSync(database.location);
  const store = new DurableStore(sqliteTables(new FileDriver(db, { lockWaitMs: 20 })), Infinity);
  db.exec("PRAGMA max_page_count = 60");
  await refusesWork(store, "store is full", "x".repeat(1_000_000));
  await failsTask(store);
  using other = new DatabaseSync(database.location);
  other.exec("BEGIN IMMEDIATE");
  await refusesWork(store, "store is down, locked");
  await store.close();
});

postgresTest("when the store is full, a caller gets a clear error and no false success", async ({ open, sql }) => {
  const store = open();
  await store.get("t");
  await sql(`CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_space BEFORE INSERT OR UPDATE ON callcard_tasks
      FOR EACH ROW WHEN (length(NEW.snapshot) > 100000) EXECUTE FUNCTION no_space();
    CREATE TRIGGER no_space BEFORE INSERT ON callcard_log
      FOR EACH ROW WHEN (length(NEW.entry) > 100000) EXECUTE FUNCTION no_space()`);
  await refusesWork(store, "store is full", "x".repeat(1_000_000));
  await failsTask(store);
});

postgresTest("running tasks, subscriptions and questions outlast a restart of the database", async ({ open }) => {
  await using cluster = await startCluster();
  const gate = Promise.withResolvers();
  const options = { ...quiet, gate: () => gate.promise, limits: { leaseMs: 600_000, graceMs: 0 } };
  await using first = await serveAgent(open({}, cluster.url), options);
  await using second = await serveAgent(open({}, cluster.url), options);
  const [runner, other] = [clientOf(first.url), clientOf(second.url)];
  const waiting = await runner.send("greet", "knock");
  const sender = reading(runner.stream("once", "go"));
  const id = await eventually(() => sender.seen.id);
  const subscriber = reading(other.subscribe(id));
  await eventually(() => [sender, subscriber].every(({ seen }) => seen.text === "begun "));

  await cluster.stop("crash");
  gate.resolve();
  await refusesWork(open({}, cluster.url), "store is down");
  await assertRejects(() => other.get(id), RpcError, "store is down");
  assertEquals(sender.seen, { id, state: "working", text: "begun " });

  await cluster.start();
  await eventually(() => subscriber.seen.state === "completed");
  for (const { ended } of [sender, subscriber]) {
    assertEquals(await ended, { id, state: "completed", text: "begun and ended" });
  }
  assertEquals(outcomeOf(await other.send("greet", "Ann", { taskId: waiting.id })), ["completed", "Hello, Ann"]);
});

postgresTest(
  "a result that cannot be stored within the lease is an error, and the task ends interrupted",
  async (db) => {
    await using cluster = await startCluster();
    const store = db.open({}, cluster.url);
    await store.get("the schema is made outside the lease");
    let stopped;
    const options = { ...quiet, gate: () => stopped = cluster.stop(), limits: { leaseMs: 2000 } };
    await using server = await serveAgent(store, options);
    const agent = clientOf(server.url);
    const contextId = crypto.randomUUID();
    await assertRejects(() => agent.send("once", "go", { contextId }), RpcError, "store is down");
    await stopped;
    await cluster.start();
    const failed = () => agent.call("ListTasks", { contextId, status: "TASK_STATE_FAILED" });
    const task = await eventually(() => failed().then(({ tasks }) => tasks[0], () => undefined));
    assertStringIncludes(task.status.message.parts[0].text, "interrupted");
  },
);
