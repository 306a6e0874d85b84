// What the releases, commits 8af1048 and 4d2293e, stored must open whole.
import { DatabaseSync } from "node:sqlite";
import * as callcard from "../../mod.ts";
import { bundle, startWorkerd } from "../cloudflare/workerd.ts";
import { postgresTest, sqliteTest } from "./databases.ts";
import { setupOf } from "./released/agent.ts";
import { checkUpgraded, fixture } from "./released/checks.ts";
import { deskOf } from "./released/desk.ts";
import { checkDesk } from "./released/desk_checks.ts";
import { bank, shopOf } from "./released/shop.ts";
import { checkShop } from "./released/shop_checks.ts";

async function served(store) {
  const posts = [];
  const post = (_, { body }) => (posts.push(body), Promise.resolve(new Response()));
  const { toolkit, ...options } = await setupOf(callcard, { post });
  const { url, stop } = await callcard.serve(toolkit, "127.0.0.1:0", { ...options, store });
  return { url, posts, [Symbol.asyncDispose]: stop };
}

function runScript(path, script) {
  using db = new DatabaseSync(path);
  db.exec(script);
}

sqliteTest("what the first release stored opens whole", async ({ location, open }) => {
  runScript(location, fixture("sqlite.sql"));
  await using agent = await served(open());
  await checkUpgraded(agent.url, "sqlite", agent.posts);
});

postgresTest("what the first release stored opens whole", async ({ sql, open }) => {
  await sql(fixture("postgres.sql"));
  await using agent = await served(open());
  await checkUpgraded(agent.url, "postgres", agent.posts);
});

/** Starts the Worker in `file` on an object that holds the dump, and calls `check` with its URL. */
async function withObject(dump, file, TEST, check) {
  // The object that workerd names "shard-N" for the class "Shard" of the Worker "agent", where the fixture's tasks fell.
  const id = "2abc55699dd20594cfdd99f3026f03e3c988b0d3446976f64bd0e8521072dec8";
  const persist = await Deno.makeTempDir();
  const folder = `${persist}/do/agent-Shard`;
  try {
    await Deno.mkdir(folder, { recursive: true });
    // The object's alarm was set, and comes due now. workerd notes it in the object and in a file of its own.
    const alarm = `${Date.now()}000000`;
    runScript(`${folder}/${id}.sqlite`, `${fixture(dump)} UPDATE _cf_METADATA SET value = ${alarm}`);
    runScript(
      `${folder}/metadata.sqlite`,
      `CREATE TABLE _cf_ALARM (actor_id TEXT PRIMARY KEY, scheduled_time INTEGER) WITHOUT ROWID;
       INSERT INTO _cf_ALARM VALUES ('${id}', ${alarm})`,
    );
    await using workerd = await startWorkerd([{
      name: "agent",
      script: await bundle(import.meta.resolve(file)),
      durableObjects: { SHARDS: { className: "Shard", useSQLite: true } },
      serviceBindings: { TEST },
    }], { persist });
    await check(workerd.urls[0]);
  } finally {
    await Deno.remove(persist, { recursive: true });
  }
}

Deno.test("Durable Objects: what the first release stored opens whole", async () => {
  const posts = [];
  const post = async (request) => (posts.push(await request.text()), new Response());
  const check = (url) => checkUpgraded(url, "durable_object", posts);
  await withObject("durable_object.sql", "./released/worker.ts", post, check);
});

const GOES_ON = "the steps, remote tasks and questions that the second release stored go on";

async function checkShopOn(store, name) {
  const { heard, fetch } = bank();
  const { toolkit, ...options } = await shopOf(callcard, fetch);
  await using agent = await callcard.serve(toolkit, "127.0.0.1:0", { ...options, store });
  await checkShop(agent.url, name, heard);
}

sqliteTest(GOES_ON, async ({ location, open }) => {
  runScript(location, fixture("4d2293e/sqlite.sql"));
  await checkShopOn(open(), "sqlite");
});

postgresTest(GOES_ON, async ({ sql, open }) => {
  await sql(fixture("4d2293e/postgres.sql"));
  await checkShopOn(open(), "postgres");
});

Deno.test(`Durable Objects: ${GOES_ON}`, async () => {
  const { heard, answer } = bank();
  const check = (url) => checkShop(url, "durable_object", heard);
  await withObject("4d2293e/durable_object.sql", "./released/shop_worker.ts", answer, check);
});

sqliteTest(
  "the relayed approvals and model replies that the second release stored go on",
  async ({ location, open }) => {
    const stores = {};
    for (const name of ["desk", "billing"]) {
      // As if the tasks were from the last ten minutes.
      const renewClaims = `UPDATE callcard_tasks SET claim_until = ${Date.now() + 600_000}`;
      runScript(location + name, fixture(`4d2293e/${name}.sql`) + renewClaims);
      stores[name] = open({}, location + name);
    }
    await using desk = await deskOf(callcard, stores);
    await checkDesk(desk, JSON.parse(fixture("4d2293e/desk.json")));
  },
);
