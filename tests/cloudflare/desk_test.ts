import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { fakeModel } from "../model/fake_model.ts";
import { agentWith, byName, gate, skill } from "../server/kit.ts";
import { callerAt, message, stateOf, streamed, textOf } from "./caller.ts";
import { answeredBy, bundle, concurrentTests, startWorkerd, until } from "./workerd.ts";

const test = concurrentTests("a durable agent works with all that a product turns on");

/** `lab.runs` has the text of each task that the specialist has begun, and each ends when `lab.released` opens. */
async function startDesk(leaseMs = 15_000) {
  const lab = { runs: [], released: gate(), aborted: [] };
  const slow = skill(async (task) => {
    lab.runs.push(task.text);
    task.signal.addEventListener("abort", () => lab.aborted.push(task.text));
    await lab.released;
    return `${task.text} tested`;
  });
  const specialist = await agentWith([slow], { auth: byName });
  const model = fakeModel(({ body: { messages } }) => {
    const { role, content } = messages.at(-1);
    return role === "tool" ? `Done: ${content}` : { calls: [{ name: "Lab_test", args: { task: content } }] };
  });
  const workerd = await startWorkerd([{
    name: "desk",
    script: await bundle(import.meta.resolve("./desk.ts")),
    bindings: { LEASE_MS: leaseMs },
    serviceBindings: { SPECIALIST: answeredBy(specialist.handler), MODEL: answeredBy(model.handler) },
    durableObjects: { SHARDS: { className: "Shard", useSQLite: true } },
  }]);
  const [url] = workerd.urls;
  const [ann, bob, root] = ["ann", "bob", "root"].map((name) => callerAt(url, `token-of-${name}`));
  return {
    url,
    ann,
    bob,
    root,
    lab,
    get: async (path) => await (await fetch(url + path)).text(),
    async [Symbol.asyncDispose]() {
      lab.released.open();
      await specialist.handler.close();
      await workerd[Symbol.asyncDispose]();
    },
  };
}

test("an answer of 500 tokens writes under 300 billed rows, and still arrives as a stream", async () => {
  await using desk = await startDesk();
  const contextId = "talk";
  await desk.ann.send(message("echo", "makes the tables", { contextId }));
  const beforeEcho = await desk.get("/rows");
  await desk.ann.send(message("echo", "hi", { contextId }));
  const echoRows = await desk.get("/rows") - beforeEcho;
  assert(echoRows <= 25, `${echoRows} rows`);
  // The count is about the same at any pace from 20 to 500 tokens a second. A long task is stored in another way.
  const pauseMs = Deno.env.get("TOKEN_MS") ?? "4";
  for (const text of [pauseMs, pauseMs.padEnd(50_000)]) {
    const before = await desk.get("/rows");
    const events = await (await desk.ann.stream(message("talk", text, { contextId }))).all();
    const rows = await desk.get("/rows") - before;
    if (Deno.env.has("TOKEN_MS")) console.log(`${rows} rows for a message of ${text.length} characters`);
    assertEquals(streamed(events), "word ".repeat(500));
    assert(rows > 60 && rows < 300, `${rows} rows`);
  }
});

test("a skill in an object has its caller's token, which is never stored", async () => {
  await using desk = await startDesk();
  assertEquals(textOf(await desk.ann.send(message("token", "?"))), `${"token-of-ann".length}`);
  await desk.ann.start(message("delegate", "running"));
  await until(() => desk.lab.runs.length, "the task is running");
  const texts = await desk.get("/texts");
  assertStringIncludes(texts, "lease");
  assert(!texts.includes("token-of"), texts);
});

test("an admin lists, reads and cancels everyone's tasks, in whichever shard", async () => {
  await using desk = await startDesk();
  const { ann, bob, root, lab } = desk;
  const ids = [];
  for (const contextId of ["a", "b", "c", "d"]) {
    for (const caller of [ann, bob]) ids.push((await caller.send(message("echo", "hi", { contextId }))).id);
    const { tasks } = await root.list({ contextId });
    assertEquals(tasks.map(({ metadata }) => metadata.callcard.owner).sort(), ["ann", "bob"]);
  }
  assertEquals((await root.list({})).tasks.map(({ id }) => id).sort(), ids.toSorted());
  assertEquals(textOf(await root.get(ids[0])), "hi");
  await assertRejects(() => bob.get(ids[0]), Error, "TASK_NOT_FOUND");

  const { id } = await ann.start(message("delegate", "stopped"));
  await until(async () => (await root.get(id)).metadata.callcard.remoteTasks?.length, "the remote task is recorded");
  assertEquals(stateOf(await root.cancel(id)), "canceled");
  await until(() => lab.aborted.includes("stopped"), "the remote task is canceled");
});

test("a durable agent answers /health, and says where its callers sign in", async () => {
  await using desk = await startDesk();
  assertEquals(JSON.parse(await desk.get("/health")), { status: "ok" });
  const refused = await desk.ann.as("nobody").post("GetTask", { id: "t" });
  await refused.text();
  const [, address] = /resource_metadata="([^"]+)"/.exec(refused.headers.get("www-authenticate"));
  assertEquals(new URL(address).origin, desk.url);
  const metadata = JSON.parse(await desk.get(new URL(address).pathname));
  assertEquals(metadata.authorization_servers, ["https://login.test/"]);
});

test("delegations by code and by a model outlive two restarts, and each specialist runs once", async () => {
  await using desk = await startDesk(3000);
  const { ann, lab } = desk;
  const texts = Array.from({ length: 10 }, (_, n) => `sample${n}`);
  const ids = [];
  for (const [n, text] of texts.entries()) ids.push((await ann.start(message(n % 2 ? "think" : "delegate", text))).id);
  await until(() => lab.runs.length === texts.length, "every specialist has begun");
  for (const attempt of [2, 3]) {
    await desk.get("/evict");
    const isRunAgain = (all) => all.split(new RegExp(`attempt[\\\\":]+${attempt}`)).length > texts.length;
    await until(async () => isRunAgain(await desk.get("/texts")), "the alarms have run every task again");
  }
  lab.released.open();
  for (const [n, id] of ids.entries()) {
    await until(async () => !["submitted", "working"].includes(stateOf(await ann.get(id))), "the task has ended");
    const task = await ann.get(id);
    assertEquals([stateOf(task), textOf(task)], ["completed", `Done: ${texts[n]} tested`]);
  }
  assertEquals([lab.runs.toSorted(), lab.aborted], [texts.toSorted(), []]);
});
