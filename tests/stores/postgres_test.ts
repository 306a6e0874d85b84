import { assert, assertEquals, assertFalse, assertRejects, assertThrows } from "@std/assert";
import { postgresStore } from "../../src/adapters/postgres.ts";
import { postgresClient } from "../../src/adapters/postgres/client.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { migrate, MIGRATIONS } from "../../src/adapters/postgres/schema.ts";
import { StoreError } from "../../src/stores/store.ts";
import { eventually, postgresTest } from "./databases.ts";
import { startCluster } from "./postgres_cluster.ts";
import { advance, chunk, hearing, record, status } from "./records.ts";

const isReread = ({ version }) => version === undefined;

async function failsWith(code, call, ...secrets) {
  const error = await assertRejects(call, StoreError);
  assertEquals(error.code, code, error.cause?.message);
  assertFalse(/127\.0\.0\.1|postgres:|callcard_/.test(error.message));
  const everything = Deno.inspect(error, { showHidden: true, depth: 9 });
  for (const secret of secrets) assertFalse(everything.includes(secret), everything);
}

postgresTest("an update made before the store is listening is not missed", async ({ open }) => {
  const [writer, reader] = [open(), open()];
  await writer.create(record("t"));
  const states = [];
  reader.watch("t", async () => states.push((await reader.get("t")).task.status.state));
  await advance(writer, record("t"), [status("canceled")]);
  await eventually(() => states.includes("canceled"));
});

postgresTest("when only the listening connection is cut, listeners read again and then hear as before", async (db) => {
  const [writer, reader] = [db.open(), db.open()];
  await writer.create(record("t"));
  const heard = hearing(reader, "t");
  await heard.until(isReread);
  heard.calls.length = 0;
  await db.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND query LIKE 'listen%'`);
  await heard.until(isReread);
  await db.sql("SELECT pg_notify('callcard', 'from some other program')");
  await advance(writer, record("t"), [chunk("a")]);
  await heard.until(({ version }) => version === 2);
  assertEquals(heard.versions(), [{ version: 2, updates: [chunk("a")] }]);
});

postgresTest("stores fail while the database is down, and recover with their listeners when it is back", async (db) => {
  await using cluster = await startCluster();
  const [writer, reader] = [db.open({}, cluster.url), db.open({}, cluster.url)];
  let current = record("t");
  await writer.create(current);
  const heard = hearing(reader, "t");
  await heard.until(isReread);

  for (const how of ["fast", "crash"]) {
    await cluster.stop(how);
    heard.calls.length = 0;
    const newcomer = db.open({}, cluster.url);
    const heardLate = hearing(newcomer, "t");
    for (const store of [writer, newcomer]) {
      await failsWith("STORE_UNAVAILABLE", () => store.create(record("lost")), new URL(cluster.url).password);
    }
    await cluster.start();
    await Promise.all([heard.until(isReread), heardLate.until(isReread)]);
    assertEquals([await reader.get("t"), await newcomer.get("lost")], [current, undefined]);
    await eventually(() => writer.get("t").catch(() => false));
    current = await advance(writer, current, [chunk(how)]);
    for (const each of [heard, heardLate]) {
      await each.until(({ updates }) => updates?.[0].artifact.parts[0].text === how);
    }
    await newcomer.close();
  }
});

postgresTest("a query that hangs is given up after the URL's query_timeout, and stores nothing", async (db) => {
  await db.open().get("t");
  const store = db.open({}, `${db.location}?query_timeout=1`);
  await using other = postgresClient(db.location);
  await other.begin(async (transaction) => {
    await transaction`LOCK callcard_tasks`;
    await failsWith("STORE_UNAVAILABLE", () => store.create(record("t")));
  });
  assertEquals(await store.get("t"), undefined);
});

Deno.test("PostgreSQL: a server that accepts and never answers is given up on", async () => {
  using silent = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const store = postgresStore(`postgres://ann:hunter2@127.0.0.1:${silent.addr.port}/db?connect_timeout=0.1`);
  await failsWith("STORE_UNAVAILABLE", () => store.get("t"), "hunter2");
  await store.close();
});

postgresTest("a full disk is reported as such, without the values being written", async ({ open, sql }) => {
  const store = open();
  await store.create(record("t"));
  await sql(`CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_space BEFORE INSERT ON callcard_log EXECUTE FUNCTION no_space()`);
  const write = () => advance(store, record("t"), [chunk("a")], { notes: { token: "hunter2" } });
  await failsWith("STORE_FULL", write, "hunter2");
  assertEquals(await store.get("t"), record("t"));
});

postgresTest("a wrong password or database is refused, and not shown", async ({ open, location }) => {
  const { password } = new URL(location);
  await failsWith("STORE_REFUSED", () => open({}, location.replace(password, "hunter2")).get("t"), "hunter2");
  await failsWith("STORE_REFUSED", () => open({}, `${location}_not`).get("t"), password);
});

postgresTest("a role that may not create tables is refused until they exist", async ({ open, sql, location }) => {
  const url = new URL(location);
  url.username = url.pathname.slice(1);
  await sql(`CREATE ROLE ${url.username} LOGIN PASSWORD '${url.password}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
  const store = open({}, ` ${url}\n`);
  await failsWith("STORE_REFUSED", () => store.get("t"));
  await open().get("t");
  await sql(`GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO ${url.username}`);
  await store.create(record("t"));
  assertEquals(await store.get("t"), record("t"));
});

postgresTest("agents in different schemas of one database keep apart", async ({ open, sql, location }) => {
  await sql("CREATE SCHEMA desk");
  const [plain, desk] = [open(), open({}, `${location}?search_path=desk`)];
  await plain.create(record("t"));
  assertEquals(await desk.get("t"), undefined);
  await desk.create(record("u"));
  assertEquals(await sql("SELECT id FROM desk.callcard_tasks"), [{ id: "u" }]);
});

postgresTest("instances that start at once migrate forward once, and a migration fails as a whole", async (db) => {
  await Promise.all([0, 1, 2, 3, 4].map((n) => db.open().create(record(`t${n}`))));
  await using sql = postgresClient(db.location);
  const second = [...MIGRATIONS, ["ALTER TABLE callcard_tasks ADD COLUMN extra text DEFAULT 'new'"]];
  await assertRejects(() => migrate(sql, [...second, ["NOT SQL"]]));
  assertEquals(await db.sql("SELECT version FROM callcard_schema"), [{ version: MIGRATIONS.length }]);
  await Promise.all([0, 1, 2, 3].map(() => migrate(sql, second)));
  assertEquals(await db.sql("SELECT version FROM callcard_schema"), [{ version: second.length }]);
  assertEquals(await db.sql("SELECT count(*)::int FROM callcard_tasks WHERE extra = 'new'"), [{ count: 5 }]);
});

Deno.test("PostgreSQL: a URL that cannot be read is refused without being shown", () => {
  const urls = [undefined, "", "mysql://ann:hunter2@127.0.0.1/db", "postgres://ann:hunter2/x@127.0.0.1/db"];
  for (const url of urls) {
    const error = assertThrows(() => postgresStore(url), ConfigError, "task store's URL");
    assert(!Deno.inspect(error).includes("hunter2"));
  }
});
