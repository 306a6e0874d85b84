// A small act must cost what it changes or returns. These tests count the characters that go to and from the database.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { postgresClient } from "../../src/adapters/postgres/client.ts";
import { postgresTables } from "../../src/adapters/postgres/tables.ts";
import { FileDriver } from "../../src/adapters/sqlite/file_driver.ts";
import { sqliteTables } from "../../src/adapters/sqlite/tables.ts";
import { sleep } from "../../src/lib/deadline.ts";
import { DurableStore } from "../../src/stores/durable.ts";
import { sizeOf } from "../../src/lib/size.ts";
import { aborted, agentWith, answerOf, byName, message, oldMessage, saidBy, skill, stateOf } from "../server/kit.ts";
import { durableTest, eventually, sqliteTest } from "./databases.ts";
import { advance, chunk, next, record, status } from "./records.ts";

const LARGE = "x".repeat(1_000_000);

/** A store with `cost(work)`, which gives how much was read and written while `work` ran. */
function metered(location) {
  const total = { read: 0, written: 0 };
  let store, db;
  if (location.startsWith("postgres:")) {
    const sql = postgresClient(location);
    const { unsafe } = sql;
    sql.unsafe = async (text, values = [], options) => {
      total.written += sizeOf(values);
      const rows = await unsafe(text, values, options);
      total.read += sizeOf([...rows]);
      return rows;
    };
    store = new DurableStore(postgresTables(sql), Infinity);
  } else {
    db = new DatabaseSync(location);
    const driver = new FileDriver(db);
    const query = driver.query.bind(driver);
    driver.query = (text, ...values) => {
      total.written += sizeOf(values);
      const rows = query(text, ...values);
      total.read += sizeOf(rows);
      return rows;
    };
    store = new DurableStore(sqliteTables(driver), Infinity);
  }
  async function cost(work) {
    const before = { ...total };
    await work();
    return { read: total.read - before.read, written: total.written - before.written };
  }
  return { store, db, cost, [Symbol.asyncDispose]: () => store.close() };
}

function assertBelow(cost, limits) {
  for (const [name, limit] of Object.entries(limits)) assert(cost[name] < limit, `${name}: ${cost[name]} >= ${limit}`);
}

durableTest("a cancel under another instance's stream reads the task once and does not write it", async (db) => {
  await using near = metered(db.location);
  const talker = skill(async function* (task) {
    for (let n = 0; n < 5000 && !task.signal.aborted; n++) yield await sleep(5).then(() => "word ");
  });
  await using runner = await agentWith([talker], { store: db.open() });
  await using other = await agentWith([talker], { store: near.store });
  const { id } = await runner.start(LARGE);
  await eventually(async () => answerOf(await runner.get(id)));
  let canceled;
  const cost = await near.cost(async () => canceled = await other.ok("CancelTask", { id }));
  assertBelow(cost, { read: 1_200_000, written: 50_000 });
  assertEquals([stateOf(canceled), await runner.get(id)], ["CANCELED", canceled]);
});

durableTest("renewing a lease, and failing a task, do not touch its content", async ({ location }) => {
  await using near = metered(location);
  const { promise: failure, reject: fail } = Promise.withResolvers();
  const holder = skill(() => failure);
  await using agent = await agentWith([holder], { store: near.store, limits: { leaseMs: 1500 } });
  const { id } = await agent.start(LARGE);
  let known = await near.store.get(id);
  const reaches = (test) => eventually(async () => test(known = await near.store.get(id, known)));
  const cost = await near.cost(async () => {
    await reaches(({ version }) => version > 1);
    fail(new Error("No"));
    await reaches(({ task }) => task.status.state === "failed");
  });
  assertBelow(cost, { read: 500_000, written: 100_000 });
});

durableTest("a list reads the history and the artifacts only if it returns them", async ({ location }) => {
  await using near = metered(location);
  const maker = skill(async function* (task) {
    yield LARGE;
    task.progress("Made");
    if (task.text === "hang") await aborted(task.signal);
  });
  await using agent = await agentWith([maker], { store: near.store, auth: byName });
  const [ann, bob] = [agent.as("ann"), agent.as("bob")];
  await ann.send("small");
  await ann.start("hang");
  await eventually(async () => saidBy((await ann.ok("ListTasks", {})).tasks[0]) === "Made");
  await bob.send(LARGE);
  for (const [caller, params, count] of [[ann, {}, 2], [bob, { historyLength: 0 }, 1]]) {
    const cost = await near.cost(async () => assertEquals((await caller.ok("ListTasks", params)).tasks.length, count));
    assertBelow(cost, { read: 50_000 });
  }
});

durableTest("a webhook adds to a stream's cost by the note, not by the size of the task", async ({ location }) => {
  await using near = metered(location);
  const reporter = skill(async function* (task) {
    for (let n = 0; n < 20; n++) {
      task.progress(`Part ${n}`);
      yield await sleep(25).then(() => "x");
    }
  });
  const posts = [];
  const push = { fetch: (_, { body }) => (posts.push(body), Promise.resolve(new Response())) };
  await using agent = await agentWith([reporter], { store: near.store, push });
  const hook = { url: "https://hooks.test/" };
  const sends = [
    () => agent.ok("SendMessage", { message: message(LARGE), configuration: { taskPushNotificationConfig: hook } }),
    () => agent.old("message/send", { message: oldMessage(LARGE), configuration: { pushNotificationConfig: hook } }),
  ];
  for (const send of sends) {
    posts.length = 0;
    const cost = await near.cost(async () => {
      await send();
      await eventually(() => /completed/i.test(posts.at(-1)));
    });
    // The task is written whole at its start and end, and again for each race that the last write loses.
    assertBelow({ ...cost, posted: posts.join("").length }, { read: 3_500_000, written: 6_500_000, posted: 2_100_000 });
    assertEquals(posts.filter((body) => body.includes('"Part ')).length, 20);
  }
});

sqliteTest("on a full disk a streaming task fails, and keeps what it had streamed", async ({ location }) => {
  await using near = metered(location);
  near.db.exec("PRAGMA max_page_count = 300");
  const filler = skill(async function* () {
    for (let n = 0; n < 100; n++) yield await sleep(25).then(() => "x".repeat(250_000));
  });
  await using agent = await agentWith([filler], { store: near.store });
  const { id } = await agent.start("go");
  await eventually(async () => stateOf(await agent.get(id)) === "FAILED");
  const task = await agent.get(id);
  assertStringIncludes(saidBy(task), "The task store is full");
  assert(answerOf(task).length >= 250_000);
  // Writing the task whole would need room for its output a second time, in the write-ahead log.
  assertEquals(near.db.prepare("SELECT base FROM callcard_tasks").get().base, 1);
});

durableTest("a task that ended with an append leaves nothing behind when it expires", async (db) => {
  const store = db.open({ retentionMs: 1 });
  await store.create(record("t"));
  const updates = [status("canceled")];
  await store.update(next(await advance(store, record("t"), [chunk("a")]), updates, { hint: "append" }), updates);
  await eventually(async () => (await store.due(0, 1), !await store.get("t")));
  const table = db.location.startsWith("postgres:") ? "callcard_log" : "callcard_task_texts";
  assertEquals(await db.sql(`SELECT * FROM ${table}`), []);
});

durableTest("a page of large tasks reads a few of them, and its tokens lead to all the rest", async ({ location }) => {
  await using near = metered(location);
  await using agent = await agentWith([skill(() => "ok")], { store: near.store, auth: byName });
  const ann = agent.as("ann");
  const sent = [];
  for (let n = 0; n < 12; n++) sent.push((await ann.send(n % 4 ? LARGE : "small")).id);
  for (const includeArtifacts of [false, true]) {
    const listed = [];
    let page;
    do {
      const list = async () => page = await ann.ok("ListTasks", { includeArtifacts, pageToken: page?.nextPageToken });
      assertBelow(await near.cost(list), { read: 5_500_000 });
      listed.push(...page.tasks.map(({ id }) => id));
    } while (page.nextPageToken);
    assertEquals(listed.sort(), sent.sort());
  }
  assertEquals((await ann.ok("ListTasks", { historyLength: 0 })).tasks.length, 12);
});
