import { assert, assertEquals, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { ConfigError, createToolkit, memoryStore, serve } from "../../mod.ts";
import { postgresClient } from "../../src/adapters/postgres/client.ts";
import { agentWith, byName, message, skill } from "../server/kit.ts";
import { durableTest, eventually, postgresTest, sqliteTest } from "./databases.ts";
import { advance, chunk, hearing, record } from "./records.ts";
import { ownStore } from "./own_store.ts";

const asking = skill((task) => task.history.length === 1 ? task.ask("Sure?") : "done");
const named = (name, store, more) => agentWith([asking], { a2a: { name }, store, auth: byName, ...more });
const listed = async (agent) => (await agent.as("ann").ok("ListTasks", {})).tasks.map(({ id }) => id);
const ask = async (agent) => (await agent.as("ann").ok("SendMessage", { message: message("hi") })).task.id;

async function assertKeptApart(stores) {
  for (const [n, store] of stores.entries()) {
    const mine = record(`t${n}`);
    assertEquals(await store.create({ ...mine, dueAt: 1 }, { key: "same", until: Date.now() + 60_000 }), undefined);
    await advance(store, mine, [chunk("a")], { dueAt: 1 });
    assert(await store.putContext("talk", { version: 1, value: { n } }));
  }
  for (const [n, store] of stores.entries()) {
    const { tasks } = await store.list({ owner: record("t").owner, limit: 9 });
    const { records } = await store.listAll({ limit: 9 });
    assertEquals([tasks.map(({ id }) => id), records.length, await store.due(2, 9)], [[`t${n}`], 1, [`t${n}`]]);
    assertEquals(await store.get(`t${(n + 1) % stores.length}`), undefined);
    assertEquals((await store.getContext("talk")).value, { n });
  }
}

durableTest("each namespace has its own tasks, claims, due work and conversations", async ({ open }) => {
  const long = "x".repeat(31);
  await assertKeptApart(
    [undefined, "hr", "callcard_tasks", `${long}1`, `${long}-`].map((namespace) => open({ namespace })),
  );
  const heard = hearing(open({ namespace: "HR" }), "t1");
  const writer = open({ namespace: "hr" });
  await eventually(async () => (await advance(writer, await writer.get("t1"), [chunk("b")]), heard.versions().length));
  for (const namespace of ["", 'a"b', "x".repeat(33), 1]) {
    assertThrows(() => open({ namespace }), ConfigError, '"namespace" must be');
  }
});

postgresTest("namespaces work inside a schema", async ({ open, location }) => {
  const inDesk = (namespace) => open({ namespace }, `${location}?schema=desk`);
  await assertKeptApart([inDesk("hr"), inDesk(), open({ namespace: "hr" })]);
});

async function assertRefusesAnother(open) {
  await using hr = await named("hr", open());
  const id = await ask(hr);
  const lapsed = { ...record("lapsed"), dueAt: 1, notes: { lease: { until: 1 } } };
  await hr.handler.close();
  await open().create(lapsed);

  const calls = [];
  const spied = new Proxy(open(), {
    get: (store, name) =>
      typeof store[name] === "function" ? (...args) => (calls.push(name), store[name](...args)) : store[name],
  });
  await using it = await named("it", spied);
  await it.handler.recover();
  const answer = { message: message("yes", { taskId: id }) };
  for (const [method, params] of [["ListTasks", {}], ["GetTask", { id }], ["SendMessage", answer]]) {
    await assertRejects(() => it.as("ann").ok(method, params), Error, "belongs to another agent");
  }
  assertEquals((await it.request("GET", "/health")).status, 503);
  assertEquals(new Set(calls), new Set(["getContext"]));
  assertEquals(it.errors[0].code, "STORE_SHARED");
  for (const words of ['"namespace"', 'renamedFrom: "hr"']) assertStringIncludes(it.errors[0].message, words);

  await using renamed = await named("people", spied, { renamedFrom: "hr" });
  assertEquals(await listed(renamed), [id]);
  calls.length = 0;
  assertEquals([await listed(renamed), calls.includes("getContext")], [[id], false]);
  const toolkit = await createToolkit({ skills: [asking] });
  await assertRejects(() => serve(toolkit, 0, { a2a: { name: "hr" }, store: open() }), ConfigError, '"people"');
}

const REFUSES = "an agent touches no task in another's store until a rename is confirmed";
durableTest(REFUSES, ({ open }) => assertRefusesAnother(open));
Deno.test(`A user's own store: ${REFUSES}`, () => {
  const store = ownStore();
  return assertRefusesAnother(() => store);
});

async function assertOutlivesRetention(store) {
  await using hr = await named("hr", store);
  await ask(hr);
  await store.putContext("later", { version: 1, value: {} });
  await eventually(async () => (await store.due(0, 1), !await store.getContext("later")));
  await using it = await named("it", store);
  await assertRejects(() => listed(it), Error, "belongs to another agent");
}

const KEEPS = "an agent's name outlives the retention period";
durableTest(KEEPS, ({ open }) => assertOutlivesRetention(open({ retentionMs: 1 })));
Deno.test(`Memory: ${KEEPS}`, () => assertOutlivesRetention(memoryStore({ retentionMs: 1, maxTasks: 1 })));

sqliteTest("only its owner can read a new file and its log", async ({ open, location }) => {
  await open().create(record("t"));
  for (const end of ["", "-wal", "-shm"]) assertEquals(Deno.statSync(location + end).mode & 0o777, 0o600);
});

postgresTest("a notification reaches other instances without naming its task", async ({ open, location }) => {
  const ids = Array.from({ length: 100 }, (_, n) => `secret é ${n}`);
  const [writer, reader] = [open(), open()];
  await writer.create(record(ids[0]));
  await using outsider = postgresClient(location);
  const [heard] = ids.map((id) => hearing(reader, id));
  await heard.until(({ version }) => version === undefined);
  const payloads = [];
  await outsider.listen("callcard", (payload) => payloads.push(payload));
  await advance(writer, record(ids[0]), [chunk("a")]);
  await heard.until(({ version }) => version === 2);
  assert(/^2:[\da-f]{64}$/.test(await eventually(() => payloads.find((payload) => payload.startsWith("2:")))));
});
