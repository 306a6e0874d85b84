// How the cost of reading grows with the number of stored tasks.
import { DatabaseSync } from "node:sqlite";
import { postgresClient } from "../../src/adapters/postgres/client.ts";
import { FileDriver } from "../../src/adapters/sqlite/file_driver.ts";
import { PAGE_BYTES } from "../../src/server/tasks/listing.ts";
import { DurableStore } from "../../src/stores/durable.ts";
import { postgresTables } from "../../src/adapters/postgres/tables.ts";
import { conditionsOf, listedRecordOf } from "../../src/stores/rows.ts";
import { sqliteTables } from "../../src/adapters/sqlite/tables.ts";
import { installedPostgres, newDatabase, runSql, startCluster } from "../stores/postgres_cluster.ts";
import { record, stamp } from "../stores/records.ts";

const PAGE = 50;
const ROUNDS = 15;
const CALLS = 20;

/**
 * Gives a row `{ store, work, smallMs, largeMs, ratio, spread }` for each kind of read on each durable store. The times
 * and the ratio are medians over interleaved rounds, and `spread` is the ratio's quartiles.
 */
export async function benchStores({ small = 10_000, large = 100_000 } = {}) {
  const rows = [];
  const folder = await Deno.makeTempDir();
  try {
    const open = (size) => filled(sqliteTables(new FileDriver(new DatabaseSync(`${folder}/${size}.db`))), size);
    rows.push(...await compare("SQLite", await open(small), await open(large)));
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
  if (!installedPostgres()) {
    console.warn("PostgreSQL is not installed, so it is not measured");
    return rows;
  }
  await using cluster = await startCluster();
  const open = async (size) => {
    const url = await newDatabase(cluster.url);
    const database = await filled(postgresTables(postgresClient(url)), size);
    // As autovacuum would within a minute, but not in the middle of a measurement.
    await runSql(url, "VACUUM ANALYZE");
    return database;
  };
  return [...rows, ...await compare("PostgreSQL", await open(small), await open(large))];
}

/** One owner's finished tasks, ten to a conversation and one in a hundred failed. */
async function filled(tables, size) {
  const store = new DurableStore(tables, Infinity);
  const ids = Array.from({ length: size }, () => crypto.randomUUID());
  const create = (n) => {
    const state = n % 100 ? "completed" : "failed";
    return store.create(record(ids[n], { state, at: n, contextId: ids[n - n % 10], text: `${n} `.repeat(50) }));
  };
  for (let start = 0; start < size; start += 500) {
    await Promise.all(ids.slice(start, start + 500).map((_, n) => create(start + n)));
  }
  return { store, tables, ids };
}

// `list` is one page and one count, which are measured apart. Each work gives what it read and what it should have.
const WORK = {
  async "get"({ store, ids }) {
    const id = ids[Math.floor(Math.random() * ids.length)];
    return [(await store.get(id)).task.id, id];
  },
  "first page": async (database) => [await pageEnd(database, {}), database.ids.at(-PAGE)],
  async "deep page"(database) {
    const { ids } = database;
    const n = PAGE + Math.floor(Math.random() * ids.length / 10);
    return [await pageEnd(database, { after: { timestamp: stamp(n), id: ids[n] } }), ids[n - PAGE]];
  },
  "page of one state": async (database) => [await pageEnd(database, { state: "failed" }), database.ids.at(-PAGE * 100)],
  "page of one conversation": async (database) => {
    return [await pageEnd(database, { contextId: database.ids[0] }), database.ids[0]];
  },
  async "total (grows with the matches)"({ tables, ids }) {
    return [await tables.count((await conditionsOf({}, "ann")).all), ids.length];
  },
};

async function pageEnd({ tables }, query) {
  const { page } = await conditionsOf(query, "ann");
  return (await tables.page(page, PAGE, PAGE_BYTES)).map((row) => listedRecordOf(row, false)).at(-1).task.id;
}

async function compare(store, small, large) {
  const rows = [];
  for (const [work, run] of Object.entries(WORK)) {
    const rounds = [];
    for (let round = 0; round <= ROUNDS; round++) rounds.push([await time(run, small), await time(run, large)]);
    const warm = rounds.slice(1);
    const at = (share, value) => warm.map(value).sort((a, b) => a - b)[Math.floor(share * ROUNDS)];
    const [low, ratio, high] = [0.25, 0.5, 0.75].map((share) => at(share, ([a, b]) => b / a));
    rows.push({
      store,
      work,
      smallMs: at(0.5, ([a]) => a),
      largeMs: at(0.5, ([, b]) => b),
      ratio,
      spread: [low, high],
    });
  }
  await Promise.all([small.store.close(), large.store.close()]);
  return rows;
}

async function time(run, database) {
  const start = performance.now();
  for (let call = 0; call < CALLS; call++) {
    const [got, wanted] = await run(database);
    if (got !== wanted) throw new Error(`Read ${got} instead of ${wanted}`);
  }
  return (performance.now() - start) / CALLS;
}
