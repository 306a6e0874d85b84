import { assert, assertEquals, assertFalse, assertRejects, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { ConfigError } from "../../src/lib/errors.ts";
import { fromSortKey, sortKey } from "../../src/stores/rows.ts";
import { StoreError } from "../../src/stores/store.ts";
import { durableTest, eventually } from "./databases.ts";
import { advance, chunk, hearing, next, record, status } from "./records.ts";

/** Watches, and waits until the store is sure to report what follows. */
async function following(store, id, location) {
  const heard = hearing(store, id);
  if (location.startsWith("postgres:")) await heard.until(({ version }) => version === undefined);
  return heard;
}

durableTest("tasks, chunks, claims, due times and conversations are there after reopening", async ({ open }) => {
  const before = open();
  const claim = { key: "k", until: Date.now() + 600_000 };
  await before.create(record("t"), claim);
  const streaming = await advance(before, record("t"), [chunk("a")], { dueAt: 7, notes: { n: 1 } });
  await before.putContext("c", { version: 1, value: { said: "hi" } });
  await before.close();

  const after = open();
  assertEquals(await after.get("t"), streaming);
  assertEquals(await after.create(record("again"), claim), "t");
  assertEquals(await after.due(7, 10), ["t"]);
  assertEquals(await after.getContext("c"), { version: 1, value: { said: "hi" } });
});

durableTest("closing finishes the writes under way, and later calls say that it is closed", async ({ open }) => {
  const store = open();
  const writes = [store.create(record("a")), store.create(record("b", { owner: "o".repeat(1000) }))];
  await Promise.all([store.close(), store.close(), ...writes]);
  assertEquals((await assertRejects(() => store.get("a"), StoreError)).code, "STORE_CLOSED");
  store.watch("a", () => {})();
  assertEquals((await open().get("b")).version, 1);
});

durableTest("a working task's chunks are appended without writing the task again", async ({ open }) => {
  const store = open();
  let current = record("t");
  await store.create(current);
  let serialised = 0;
  const counted = ({ task, ...rest }) => ({ ...rest, task: { ...task, toJSON: () => (serialised++, task) } });
  for (const updates of [[chunk("a")], [], [status("working"), chunk("b")]]) {
    assert(await store.update(counted(current = next(current, updates)), updates));
  }
  assertEquals(serialised, 0);
  assertEquals(await open().get("t"), current);
  assert(await store.update(counted(next(current, [status("completed")])), [status("completed")]));
  assertEquals(serialised, 1);
});

durableTest("the log is emptied when the turn settles", async ({ open, sql, location }) => {
  const store = open();
  const log = location.startsWith("postgres:") ? "callcard_log" : "callcard_task_texts WHERE text LIKE '[%'";
  let current = record("t");
  await store.create(current);
  for (const updates of [[chunk("a")], [], [chunk("b")]]) current = await advance(store, current, updates);
  assertEquals((await sql(`SELECT 1 FROM ${log}`)).length, 2);
  await advance(store, current, [status("input-required")]);
  assertEquals(await sql(`SELECT 1 FROM ${log}`), []);
});

durableTest("another instance hears every chunk and renewal in order, then the end", async ({ open, location }) => {
  const [writer, reader] = [open(), open()];
  const id = "odd: \0\ud800";
  let current = record(id);
  await writer.create(current);
  current = await advance(writer, current, [chunk("before")]);
  const heard = await following(reader, id, location);
  const steps = Array.from({ length: 60 }, (_, n) => n % 10 ? [chunk(`${n}`.repeat(n * 100))] : []);
  for (const updates of steps) current = await advance(writer, current, updates);
  await heard.until(({ version }) => version === current.version);
  assertEquals(heard.versions(), steps.map((updates, n) => ({ version: n + 3, updates })));

  current = await advance(writer, current, [status("completed")]);
  await heard.until(({ version }) => version === current.version);
  assertEquals(heard.calls.at(-1).updates, undefined);
  assertEquals(await reader.get(id), current);
});

durableTest("with two instances writing in turn, a listener never hears a repeat or a silent gap", async (database) => {
  const stores = [database.open(), database.open()];
  let current = record("t");
  await stores[0].create(current);
  const heard = await following(stores[0], "t", database.location);
  for (let n = 0; n < 41; n++) {
    current = await advance(stores[n % 3 ? 1 : 0], current, [chunk(`${current.version + 1}`)]);
  }
  await heard.until(({ version }) => version === current.version);
  let last = 1;
  for (const { version, updates } of heard.versions()) {
    assert(version > last);
    if (updates) assertEquals([version, updates], [last + 1, [chunk(`${version}`)]]);
    last = version;
  }
});

durableTest("across instances, one racing update and one racing claim win", async ({ open }) => {
  const stores = [open(), open(), open(), open()];
  const claim = { key: "k", until: Date.now() + 600_000 };
  const holders = await Promise.all(stores.map((store, n) => store.create(record(`t${n}`), claim)));
  assertEquals(holders.filter((holder) => holder === undefined).length, 1);
  const first = record(holders.find(Boolean));
  const won = await Promise.all(stores.map((store) => store.update(next(first, [chunk("x")]), [chunk("x")])));
  assertEquals(won.filter(Boolean).length, 1);
});

durableTest("a write that fails leaves nothing behind and does not fail those beside it", async ({ open }) => {
  const store = open();
  await store.create(record("taken", { text: "first" }));
  const unwritable = next(record("taken"), [status("completed")]);
  unwritable.task.metadata = { n: 1n };
  const results = await Promise.allSettled([
    store.create(record("a")),
    store.create(record("taken", { text: "second" })),
    store.update(unwritable, []),
    store.create(record("x".repeat(257))),
    store.create(record("x".repeat(256))),
  ]);
  assertEquals(results.map(({ reason }) => reason?.code), [undefined, ...Array(3).fill("STORE_FAILED"), undefined]);
  assertEquals(await store.get("taken"), record("taken", { text: "first" }));
  assertEquals((await store.list({ owner: "ann", limit: 9 })).total, 3);
});

durableTest("retention deletes finished tasks and idle conversations, and nothing else", async ({ open }) => {
  const store = open({ retentionMs: 1 });
  const kept = [
    ...["submitted", "working", "input-required", "auth-required"].map((state) => record(state, { state })),
    record("undelivered", { state: "completed", dueAt: 1 }),
  ];
  await Promise.all(kept.map((each) => store.create(each)));
  const claim = { key: "k", until: Date.now() + 600_000 };
  await store.create(record("done"), claim);
  await advance(store, record("done"), [status("failed")]);
  await store.putContext("c", { version: 1, value: { old: true } });
  await eventually(async () => await store.due(0, 1) && !await store.get("done") && !await store.getContext("c"));

  for (const each of kept) assertEquals(await store.get(each.task.id), each);
  assertEquals(await store.create(record("again", { text: "new" }), claim), undefined);
  assertEquals(await store.get("again"), record("again", { text: "new" }));
});

durableTest("retention spares what is younger than its period, and everything by default", async ({ open, sql }) => {
  const [forever, hourly] = [open(), open({ retentionMs: 3_600_000 })];
  for (const id of ["old", "young"]) {
    await forever.create(record(id, { state: "completed" }));
    await forever.putContext(id, { version: 1, value: {} });
  }
  await sql("UPDATE callcard_tasks SET finished_at = 0 WHERE id = 'old'");
  await sql("UPDATE callcard_contexts SET written_at = 0 WHERE key = 'old'");
  const left = async (id) => [!!await forever.get(id), !!await forever.getContext(id)];
  await forever.expire();
  assertEquals(await left("old"), [true, true]);
  await hourly.expire();
  assertEquals([await left("old"), await left("young")], [[false, false], [true, true]]);
});

durableTest("a backlog expires in bounded batches, all of them from one call of due", async ({ open, sql }) => {
  const store = open({ retentionMs: 1 });
  await Promise.all(Array.from({ length: 1100 }, (_, n) => store.create(record(`t${n}`, { state: "completed" }))));
  await sql("UPDATE callcard_tasks SET finished_at = 0");
  const total = async () => (await store.list({ owner: "ann", limit: 0 })).total;
  assertEquals([await store.expire(), await total()], [true, 600]);
  await store.due(0, 1);
  await eventually(async () => await total() === 0);
});

durableTest("a sweep that fails is reported by a later call of due", async ({ open, sql }) => {
  const store = open({ retentionMs: 1 });
  await store.get("t");
  await sql("DROP TABLE callcard_contexts");
  assertEquals(await eventually(() => store.due(0, 1).then(() => undefined, (error) => error.code)), "STORE_FAILED");
  assertEquals(await store.due(0, 1), []);
});

durableTest("a retention period that is not a positive number is refused", ({ open }) => {
  for (const retentionMs of [0, -1, NaN, "7d", "1000", null]) {
    assertEquals(assertThrows(() => open({ retentionMs }), ConfigError, '"retentionMs"').code, "INVALID_OPTION");
  }
});

durableTest("a database of a newer schema is refused and left as it is", async ({ open, sql }) => {
  await open().create(record("t"));
  await sql("UPDATE callcard_schema SET version = 99");
  const error = await assertRejects(async () => await open().create(record("u")), StoreError, "schema version 99");
  assertEquals(error.code, "STORE_TOO_NEW");
  assertEquals(await sql("SELECT id, callcard_schema.version FROM callcard_tasks, callcard_schema"), [
    { id: "t", version: 99 },
  ]);
});

Deno.test("sort keys are printable, keep the order of code units and give their text back", async () => {
  const unit = fc.oneof(fc.constantFrom(0, 32, 33, 48, 125, 126, 127, 0xd800, 0xffff), fc.nat(0xffff));
  const text = fc.array(unit, { maxLength: 4 }).map((units) => String.fromCharCode(...units));
  const property = fc.property(text, text, (a, b) => {
    assertFalse(/[^ -~]/.test(sortKey(a)));
    assertEquals(fromSortKey(sortKey(a)), a);
    assertEquals(sortKey(a) < sortKey(b), a < b);
  });
  await fc.assert(property, { seed: 5, numRuns: 3000 });
});
