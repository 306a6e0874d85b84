// PostgreSQL as hosts hand it out: with their own parameters in the URL, and behind a pooler.
import { assertEquals, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { existsSync } from "node:fs";
import { postgresStore } from "../../src/adapters/postgres.ts";
import { postgresClient } from "../../src/adapters/postgres/client.ts";
import { selfSigned } from "../runtimes/certificate.ts";
import { eventually, postgresTest } from "./databases.ts";
import { freePort, runSql, serverUser } from "./postgres_cluster.ts";
import { advance, chunk, hearing, record, status } from "./records.ts";

const PGBOUNCER = "/usr/sbin/pgbouncer";

/** Debian's PgBouncer in front of the database, on loopback. */
async function startPooler(location, mode, settings = "") {
  const url = new URL(location);
  const port = freePort();
  const folder = await Deno.makeTempDir();
  await Deno.chmod(folder, 0o755);
  await Deno.writeTextFile(`${folder}/users`, `"${url.username}" "${url.password}"\n`);
  await Deno.writeTextFile(
    `${folder}/pgbouncer.ini`,
    `[databases]\n* = host=127.0.0.1 port=${url.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\n` +
      `unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = ${folder}/users\npool_mode = ${mode}\n${settings}`,
  );
  const args = [`${folder}/pgbouncer.ini`];
  const child = new Deno.Command(PGBOUNCER, { args, stderr: "null", ...await serverUser() }).spawn();
  url.port = `${port}`;
  await eventually(() => runSql(`${url}?sslmode=prefer`, "SELECT 1").catch(() => false));
  return {
    url: url.href,
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await child.status;
      await Deno.remove(folder, { recursive: true });
    },
  };
}

function poolerTest(name, test) {
  if (existsSync(PGBOUNCER)) postgresTest(name, test);
  else Deno.test.ignore(`PostgreSQL: ${name} (skipped: "apt-get install pgbouncer")`, () => {});
}

function capturedWarnings() {
  const { warn } = console;
  const all = [];
  console.warn = (text) => all.push(text);
  return { all, [Symbol.dispose]: () => console.warn = warn };
}

postgresTest("a host's parameters are accepted, and its schema is made and used", async ({ open, sql, location }) => {
  const hosted = "pgbouncer=true&connection_limit=1&pool_timeout=20&supa=base-pooler.x&sslmode=disable" +
    "&single_use_connections=true&keepalives=1&keepalives_idle=30&gssencmode=disable&sslsni=1&tcp_user_timeout=9" +
    "&sslaccept=accept_invalid_certs&target_session_attrs=read-write&fallback_application_name=x&hostaddr=127.0.0.1" +
    "&workaround=supabase-pooler.vercel&uselibpqcompat=true&max_connection_lifetime=9&max_idle_connection_lifetime=9";
  const [plain, desk] = ["public", "Help%20%22Desk%22"].map((name) => open({}, `${location}?schema=${name}&${hosted}`));
  await plain.create(record("t"));
  await desk.create(record("u"));
  const streamed = await advance(desk, record("u"), [chunk("a")]);
  assertEquals((await desk.list({ owner: "ann", limit: 9 })).tasks, [streamed.task]);
  assertEquals([await desk.get("u"), await desk.get("t"), await open().get("t")], [streamed, undefined, record("t")]);
  assertEquals(await sql('SELECT id FROM "Help ""Desk""".callcard_tasks'), [{ id: "u" }]);
});

Deno.test("PostgreSQL: connection_limit is the size of the pool", async () => {
  await using sql = postgresClient("postgres://ann@127.0.0.1/db?connection_limit=3");
  assertEquals(sql.options.max, 3);
  assertThrows(() => postgresStore("postgres://ann@127.0.0.1/db?connection_limit=all"), Error, '"connection_limit"');
});

Deno.test("PostgreSQL: a parameter that cannot be honoured is refused, and a user may have an @", async () => {
  for (const [query, words] of [["gssencmode=require", "gssencmode"], ["sslrootcert=/no/such.pem", "such.pem"]]) {
    assertThrows(() => postgresStore(`postgres://ann@127.0.0.1/db?${query}`), Error, words);
  }
  await using sql = postgresClient("postgres://127.0.0.1/db?user=ann@corp&application_name=desk");
  assertEquals([sql.options.user, sql.options.connection.application_name], ["ann@corp", "desk"]);
});

poolerTest("TLS is used when the server offers it, and checked when the URL asks", async (db) => {
  await using files = await selfSigned();
  const tls = `client_tls_sslmode = require\nclient_tls_cert_file = ${files.cert}\nclient_tls_key_file = ${files.key}`;
  await using pooler = await startPooler(db.location, "transaction", tls);
  const get = (query) => db.open({}, `${pooler.url}?${query}`).get("t");
  const trusted = [`sslmode=verify-full&sslrootcert=${files.cert}`, `sslaccept=strict&sslcert=${files.cert}`];
  for (const query of ["", "sslmode=no-verify", ...trusted]) assertEquals(await get(query), undefined, query);
  for (const query of ["sslmode=verify-full", "sslmode=require&sslaccept=strict"]) {
    await assertRejects(() => get(query), Error, "refused access");
  }
  await assertRejects(() => get("sslmode=disable"));
});

poolerTest("a pooler in transaction mode is named, and other instances' updates still arrive", async (db) => {
  using warnings = capturedWarnings();
  await using pooler = await startPooler(db.location, "transaction");
  const [writer, reader] = [0, 1].map(() => db.open({}, `${pooler.url}?pgbouncer=true&schema=desk`));
  await Promise.all(Array.from({ length: 20 }, (_, n) => [writer, reader][n % 2].create(record(`t${n}`))));
  const heard = hearing(reader, "t0");
  const streamed = await advance(writer, record("t0"), [chunk("a")]);
  await eventually(() => heard.versions().at(-1)?.version === 2);
  await advance(writer, streamed, [chunk("b"), status("working", 2)]);
  await eventually(() => heard.versions().at(-1).version === 3);
  assertEquals(heard.versions().at(-1).updates, [chunk("b"), status("working", 2)]);
  await eventually(() => warnings.all.length);
  assertStringIncludes(warnings.all[0], "pooler in transaction mode");
  assertEquals(await db.sql("SELECT count(*)::int FROM desk.callcard_tasks"), [{ count: 20 }]);
});

poolerTest("a pooler in transaction mode works without pgbouncer=true too", async (db) => {
  await using pooler = await startPooler(db.location, "transaction", "default_pool_size = 3");
  const stores = Array.from({ length: 4 }, () => db.open({}, pooler.url));
  for (let round = 0; round < 10; round++) {
    await Promise.all(Array.from({ length: 20 }, (_, n) => stores[n % 4].create(record(`${round}-${n}`))));
  }
  assertEquals((await stores[0].list({ owner: "ann", limit: 1 })).total, 200);
});

poolerTest("a pooler in session mode passes notifications on, so nothing is polled", async (db) => {
  await using pooler = await startPooler(db.location, "session");
  const [writer, reader] = [db.open({}, pooler.url), db.open({}, pooler.url)];
  await Promise.all([writer.create(record("t")), writer.create(record("quiet"))]);
  const [heard, quiet] = [hearing(reader, "t"), hearing(reader, "quiet")];
  await eventually(() => heard.calls.length);
  await advance(writer, record("t"), [chunk("a")]);
  await eventually(() => heard.versions().at(-1)?.version === 2);
  // Only a poll could notice this, and the next one would be within 250 ms.
  await db.sql("UPDATE callcard_tasks SET version = 9 WHERE id = 'quiet'");
  await new Promise((resolve) => setTimeout(resolve, 600));
  assertEquals(quiet.versions().filter(({ version }) => version === 9), []);
});
