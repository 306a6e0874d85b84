import { assert, assertEquals, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { FileDriver } from "../../src/adapters/sqlite/file_driver.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { conditionsOf } from "../../src/stores/rows.ts";
import { DurableStore } from "../../src/stores/durable.ts";
import { migrate, MIGRATIONS } from "../../src/adapters/sqlite/schema.ts";
import { sqliteTables, upcoming } from "../../src/adapters/sqlite/tables.ts";
import { StoreError } from "../../src/stores/store.ts";
import { sqliteTest } from "./databases.ts";
import { advance, chunk, record, stamp, status } from "./records.ts";

const ENTRY = import.meta.resolve("../../src/adapters/sqlite.ts");
const RECORDS = import.meta.resolve("./records.ts");

/** A store with its insides within reach; `statements` has each that it has run. */
function opened(location, lockWaitMs) {
  const db = new DatabaseSync(location);
  const driver = new FileDriver(db, { lockWaitMs });
  const statements = [];
  const query = driver.query.bind(driver);
  driver.query = (sql, ...values) => (statements.push({ sql, values }), query(sql, ...values));
  const tables = sqliteTables(driver);
  const store = new DurableStore(tables, Infinity);
  return { db, driver, tables, store, statements, [Symbol.asyncDispose]: () => store.close() };
}

async function run(program, args) {
  const { stdout, stderr } = await new Deno.Command(program, { args, env: { NO_COLOR: "1" } }).output();
  return new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
}

const script = (code) =>
  run(Deno.execPath(), ["eval", "--no-config", `import { sqliteStore } from "${ENTRY}"; ${code}`]);

sqliteTest("the writes of one turn share one commit, which is synced", async ({ location }) => {
  await using file = opened(location);
  await Promise.all(Array.from({ length: 32 }, (_, n) => file.store.create(record(`t${n}`))));
  assertEquals(file.statements.filter(({ sql }) => sql === "COMMIT").length, 1);
  assertEquals({ ...file.db.prepare("SELECT * FROM pragma_journal_mode, pragma_synchronous").get() }, {
    journal_mode: "wal",
    synchronous: 2,
  });
});

sqliteTest("a full database refuses what does not fit, keeps the rest, and recovers", async ({ location }) => {
  await using file = opened(location);
  const { store, db } = file;
  const big = record("big", { text: "x".repeat(1_000_000) });
  db.exec("PRAGMA max_page_count = 60");
  const results = await Promise.allSettled([record("a"), big, record("b")].map((each) => store.create(each)));
  assertEquals(results.map(({ reason }) => reason?.code), [undefined, "STORE_FULL", undefined]);
  await assertRejects(() => advance(store, record("a"), [chunk("x".repeat(1_000_000))]), StoreError, "is full");
  assertEquals([await store.get("a"), await store.get("big")], [record("a"), undefined]);
  db.exec("PRAGMA max_page_count = 100000");
  await store.create(big);
  assertEquals(await store.get("big"), big);
});

sqliteTest("a write waits for another's lock while reads go on", async ({ open, location }) => {
  const store = open();
  using other = new DatabaseSync(location);
  other.exec("BEGIN IMMEDIATE");
  const write = store.create(record("t"));
  for (let turn = 0; turn < 3; turn++) await new Promise((resolve) => setTimeout(resolve));
  assertEquals(await store.get("t"), undefined);
  other.exec("COMMIT");
  await write;
  assertEquals(await store.get("t"), record("t"));
});

sqliteTest("a lock that is never released makes the store unavailable", async ({ location }) => {
  await using file = opened(location, 20);
  using other = new DatabaseSync(location);
  other.exec("BEGIN IMMEDIATE");
  assertEquals((await assertRejects(() => file.store.create(record("t")), StoreError)).code, "STORE_UNAVAILABLE");
});

sqliteTest("processes that start at once share one schema and lose no update", async ({ open, location }) => {
  const outputs = await Promise.all([0, 1, 2, 3].map(() =>
    script(`
      const store = sqliteStore(${JSON.stringify(location)});
      for (let added = 0; added < 50;) {
        const { version, value } = await store.getContext("count") ?? { version: 0, value: { n: 0 } };
        if (await store.putContext("count", { version: version + 1, value: { n: value.n + 1 } })) added++;
      }`)
  ));
  assertEquals(outputs, ["", "", "", ""]);
  assertEquals(await open().getContext("count"), { version: 200, value: { n: 200 } });
});

sqliteTest("a store that is watched and never closed lets its process end", async ({ location }) => {
  const output = await script(`
    import { record } from "${RECORDS}";
    const store = sqliteStore(${JSON.stringify(location)}, { retentionMs: 1000 });
    store.watch("t", () => {});
    await store.create(record("t"));
    console.log(await store.due(0, 1));`);
  assertEquals(output, "[]\n");
});

sqliteTest("migrations run forward once, keep the data, and fail as a whole", async ({ location, sql }) => {
  await using file = opened(location);
  await file.store.create(record("t"));
  const second = [...MIGRATIONS, ["ALTER TABLE callcard_tasks ADD COLUMN extra TEXT DEFAULT 'new'"]];
  const upgrade = (migrations) => file.driver.write(() => migrate(file.driver, migrations));
  await assertRejects(() => upgrade([...second, ["NOT SQL"]]));
  assertEquals(sql("SELECT version FROM callcard_schema"), [{ version: MIGRATIONS.length }]);
  await upgrade(second);
  await upgrade(second);
  assertEquals(sql("SELECT version FROM callcard_schema"), [{ version: second.length }]);
  assertEquals(sql("SELECT id, extra FROM callcard_tasks"), [{ id: "t", extra: "new" }]);
});

sqliteTest("a path that cannot be used says why, and another kind of file is left alone", async ({ location }) => {
  const missing = assertThrows(() => sqliteStore(`${location}/no/tasks.db`), StoreError, "its folder exists");
  assertEquals(missing.code, "STORE_REFUSED");
  const text = "These are someone's notes.\n".repeat(100);
  await Deno.writeTextFile(location, text);
  assertEquals(assertThrows(() => sqliteStore(location), StoreError).code, "STORE_DAMAGED");
  assertEquals(await Deno.readTextFile(location), text);
  for (const path of ["", undefined]) assertThrows(() => sqliteStore(path), ConfigError, "path of a file");
});

sqliteTest("no query scans a table or sorts, so none slows as tasks pile up", async ({ location }) => {
  await using file = opened(location);
  const { store, tables, db, statements } = file;
  await store.create(record("t"), { key: "k", until: 0 });
  await advance(store, await advance(store, record("t"), [chunk("a")]), [status("completed")]);
  await store.putContext("c", { version: 1, value: {} });
  await Promise.all([store.get("t"), store.due(1, 1), tables.tail("t", 3), tables.expire(0, 1)]);
  upcoming(file.driver, 1);
  const planOf = ({ sql, values }) =>
    db.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(...values).map((row) => row.detail).join();
  for (const statement of statements) assert(!/SCAN|B-TREE/.test(planOf(statement)), statement.sql);

  const place = { since: stamp(0), after: { timestamp: stamp(9), id: "t" } };
  const filters = [[{}, "owner"], [{ state: "failed" }, "state"], [{ state: "failed", contextId: "c" }, "context"]];
  for (const [filter, index] of filters) {
    await tables.page((await conditionsOf({ ...place, ...filter }, "nobody")).page, 1);
    const plan = planOf(statements.at(-2));
    assert(plan.includes(`callcard_tasks_by_${index}`) && plan.includes("(stamp,id)<") && !/B-TREE/.test(plan), plan);
  }
});

sqliteTest("the next due time and expiry are known, and expiry leaves no text behind", async ({ location, sql }) => {
  await using file = opened(location);
  const { store, tables } = file;
  assertEquals(upcoming(file.driver, 1000), { dueAt: Infinity, expiresAt: Infinity });
  await Promise.all([store.create(record("a", { dueAt: 9 })), store.create(record("b", { dueAt: 5 }))]);
  assertEquals(upcoming(file.driver, 1000), { dueAt: 5, expiresAt: Infinity });
  for (const id of ["a", "b"]) await advance(store, record(id), [status("completed")]);
  await store.putContext("c", { version: 1, value: {} });
  sql("UPDATE callcard_tasks SET finished_at = 70");
  assertEquals(upcoming(file.driver, 1000), { dueAt: Infinity, expiresAt: 1070 });
  sql("UPDATE callcard_contexts SET written_at = 60");
  assertEquals([upcoming(file.driver, 1000).expiresAt, upcoming(file.driver, Infinity).expiresAt], [1060, Infinity]);
  await tables.expire(70, 10);
  assertEquals(sql("SELECT text FROM callcard_task_texts UNION SELECT text FROM callcard_context_texts"), []);
});

sqliteTest("on Node the entry works, or says which Node it needs", async ({ location }) => {
  const bundle = `${location}.mjs`;
  await run(Deno.execPath(), ["bundle", "--quiet", "--output", bundle, ENTRY]);
  const output = await run("node", [
    "--no-warnings",
    "--input-type=module",
    "--eval",
    `const { sqliteStore } = await import(${JSON.stringify(bundle)});
     console.log(await import("node:sqlite").then(() => "has", () => "lacks"));
     try {
       console.log(await sqliteStore(${JSON.stringify(location)}).putContext("k", { version: 1, value: {} }));
     } catch (error) {
       console.log(error.code, error.message);
     }`,
  ]);
  if (output.startsWith("has")) return assertEquals(output, "has\ntrue\n");
  assertStringIncludes(output, "lacks\nSTORE_UNSUPPORTED");
  assertStringIncludes(output, "Node 22.13 or later");
});
