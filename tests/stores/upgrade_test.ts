// What the releases, commits 8af1048 and 4d2293e, stored or let their users write must keep working.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import * as callcard from "../../mod.ts";
import { callerAt, message, stateOf, streamed, textOf } from "../cloudflare/caller.ts";
import { bundle, startWorkerd, until } from "../cloudflare/workerd.ts";
import { durableTest, postgresTest, sqliteTest } from "./databases.ts";
import { setupOf } from "./released/agent.ts";
import { checkUpgraded, fixture } from "./released/checks.ts";
import { ownStore } from "./released/own_store.ts";
import { bank, shopOf } from "./released/shop.ts";
import { checkShop } from "./released/shop_checks.ts";

async function served(store, { gate, ...more } = {}) {
  const posts = [];
  const post = (_, { body }) => (posts.push(body), Promise.resolve(new Response()));
  const { toolkit, ...options } = await setupOf(callcard, { post, gate, ...more });
  const { url, stop } = await callcard.serve(toolkit, "127.0.0.1:0", { ...options, store });
  return { ...callerAt(url, "ann"), posts, [Symbol.asyncDispose]: stop };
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
  const folder = `${persist}/agent-Shard`;
  try {
    await Deno.mkdir(folder);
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
    }], { durableObjectsPersist: persist });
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

Deno.test("a user's store that was written against the first release works unchanged", async () => {
  const store = ownStore();
  const stepped = [];
  const hang = async (task) => {
    await task.step("once", () => stepped.push(task.text));
    await new Promise((resolve) => task.signal.addEventListener("abort", resolve));
  };
  await using second = await served(store, { gate: (task) => task.step("once", () => stepped.push(task.text)) });
  let handedOver;
  {
    await using first = await served(store, { gate: hang });
    const hook = { taskPushNotificationConfig: { url: "https://hooks.test/" } };
    assertEquals(textOf(await first.send(message("echo", "news"), hook)), "news");
    await until(() => first.posts.length === 3, "the webhook is notified");
    const asked = await first.send(message("greet", "knock"));
    assertEquals(textOf(await second.send(message("greet", "Ann", { taskId: asked.id }))), "Hello, Ann");

    const stream = await first.stream(message("once", "canceled"));
    await until(() => stepped.length === 1, "the step has run");
    assertEquals(textOf(await second.cancel(stream.task.id)), "begun ");
    assertEquals(stateOf((await stream.all()).at(-1).statusUpdate), "canceled");
    handedOver = await first.start(message("again", "handed over"));
    await until(async () => (await store.get(handedOver.id)).task.artifacts?.length === 2, "the step is stored");
  }
  await until(async () => stateOf(await second.get(handedOver.id)) === "completed", "the other instance has ended it");
  const { tasks } = await second.list({ includeArtifacts: true });
  assertEquals(tasks.map(textOf), ["begun and ended", "begun ", "Hello, Ann", "news"]);
  assertEquals(stepped, ["canceled", "handed over"]);
});

const ROOT = `${import.meta.dirname}/../..`;

/** The first release, from this repository's history, in a process of its own. */
async function firstRelease(location) {
  const folder = await Deno.makeTempDir();
  const script = 'git archive 8af1048 deno.json mod.ts src | tar -x -C "$0"';
  await new Deno.Command("sh", { args: ["-c", script, folder], cwd: ROOT }).output();
  const child = new Deno.Command(Deno.execPath(), {
    args: [
      "run",
      "-Aq",
      "--config",
      `${folder}/deno.json`,
      `${import.meta.dirname}/released/instance.ts`,
      folder,
      location,
    ],
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const { value: url } = await child.stdout.pipeThrough(new TextDecoderStream()).getReader().read();
  assert(url, "The first release did not start");
  return {
    ...callerAt(url.trim(), "ann"),
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await child.status;
      await Deno.remove(folder, { recursive: true });
    },
  };
}

/** A download or a shallow clone lacks it. */
function hasFirstRelease() {
  try {
    return new Deno.Command("git", { args: ["cat-file", "-e", "8af1048"], cwd: ROOT }).outputSync().success;
  } catch {
    return false;
  }
}

async function shareDatabase({ location, open }) {
  const gates = new Map();
  const gateOf = (url) => gates.get(url) ?? gates.set(url, Promise.withResolvers()).get(url);
  await using gateServer = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    await gateOf(request.url).promise;
    return new Response();
  });
  using _ = { [Symbol.dispose]: () => gates.forEach(({ resolve }) => resolve()) };
  const newGate = () => `http://127.0.0.1:${gateServer.addr.port}/${crypto.randomUUID()}`;
  const gate = (task) => task.text === "step" ? task.step("kept", () => 1) : gateOf(task.text).promise;
  await using today = await served(open(), { gate, leaseMs: 15_000 });
  await today.send(message("echo", "makes the tables"));
  await using old = await firstRelease(location);

  for (const [one, other] of [[old, today], [today, old]]) {
    const contextId = crypto.randomUUID();
    const inTalk = (skill, text) => message(skill, text, { contextId });
    const large = await one.send(inTalk("echo", "語".repeat(100_000)));
    assertEquals(await other.get(large.id), large);
    const asked = await one.send(inTalk("greet", "knock"));
    assertEquals(textOf(await other.send(message("greet", "Ann", { taskId: asked.id }))), "Hello, Ann");
    for (const skill of ["remember", "chat"]) {
      await one.send(inTalk(skill, "a"));
      assertEquals(textOf(await other.send(inTalk(skill, "b"))), "a,b");
    }

    const url = newGate();
    const followed = await one.start(inTalk("once", url));
    const subscriber = await other.subscribe(followed.id);
    gateOf(url).resolve();
    assertEquals(streamed(await subscriber.all()), "begun and ended");

    const stream = await one.stream(inTalk("once", newGate()));
    await until(async () => textOf(await other.get(stream.task.id)) === "begun ", "the first chunk is stored");
    assertEquals(await other.list({ contextId }), await one.list({ contextId }));
    const canceled = await other.cancel(stream.task.id);
    assertEquals(stateOf((await stream.all()).at(-1).statusUpdate), "canceled");
    assertEquals(await one.get(canceled.id), canceled);
    await assertRejects(() => one.cancel(canceled.id), Error, "TASK_NOT_CANCELABLE");
    assertEquals(await other.list({ contextId, historyLength: 0 }), await one.list({ contextId, historyLength: 0 }));
  }

  // As docs/stores.md warns, the first release shows steps as artifacts.
  const stepped = await today.send(message("once", "step"));
  const seenByOld = await old.get(stepped.id);
  assertEquals([textOf(seenByOld), seenByOld.artifacts.length], ["begun and ended", stepped.artifacts.length + 1]);
}

const SHARING = "an instance of the first release and one of today's share a database";
if (hasFirstRelease()) durableTest(SHARING, shareDatabase);
else Deno.test.ignore(`${SHARING} (skipped: it needs commit 8af1048 in the git history)`, () => {});
