import { assert, assertEquals, assertFalse, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { createToolkit } from "../../mod.ts";
import { worker } from "../../src/adapters/cloudflare/mod.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { fakeClock } from "../clock.ts";
import { message, stateOf, streamed, textOf } from "./caller.ts";
import { startAgent, until } from "./workerd.ts";

const start = (options) => startAgent({ host: "worker", ...options });
const cardOf = ({ url }, signal) => fetch(`${url}/.well-known/agent-card.json`, { signal });

Deno.test("setup waits for the first use, gets the bindings, and runs once for requests that arrive together", async () => {
  await using agent = await start();
  const { near, probe } = agent;
  assertEquals(probe.count("setup"), 0);
  const finish = Promise.withResolvers();
  probe.answers.setup = () => finish.promise;
  const tasks = Promise.all(Array.from({ length: 10 }, (_, n) => near.send(message("echo", `${n}`))));
  await probe.hears("setup");
  // The other nine are waiting, each on its timer.
  await until(async () => (await agent.inside()).timers >= 9, "all have arrived");
  finish.resolve();
  assertEquals((await tasks).map(textOf), Array.from({ length: 10 }, (_, n) => `hello ${n}`));
  assertEquals((await (await cardOf(near)).json()).url, `${near.url}/`);
  assertEquals(probe.count("setup"), 1);
  assertEquals(agent.logs(), "");
});

Deno.test("a failed setup is logged, hidden from the caller, and tried again by the next request", async () => {
  await using agent = await start();
  agent.probe.answers.setup = () => "fail";
  for (const response of await Promise.all([cardOf(agent.near), agent.near.post("GetTask", { id: "t" })])) {
    assertEquals([response.status, response.headers.get("retry-after")], [503, "1"]);
    const body = await response.text();
    assertStringIncludes(body, "could not start");
    assertFalse(body.includes("hunter2"));
  }
  await until(() => agent.logs().includes("hunter2"), "the reason is logged");
  delete agent.probe.answers.setup;
  assertEquals(textOf(await agent.near.send(message("echo", "again"))), "hello again");
});

Deno.test("a setup that never finishes, and whose caller left, is made again by a later request", async () => {
  await using agent = await start();
  const { near, probe } = agent;
  probe.answers.setup = () => probe.count("setup") === 1 ? "hang" : "ok";
  const leaving = new AbortController();
  const first = cardOf(near, leaving.signal);
  await probe.hears("setup");
  leaving.abort();
  await assertRejects(() => first);
  const tasks = await Promise.all(["a", "b", "c"].map((text) => near.send(message("echo", text))));
  assertEquals(tasks.map(textOf), ["hello a", "hello b", "hello c"]);
  assertEquals(probe.count("setup"), 2);
});

Deno.test("a request that is still waiting for a stuck setup takes the one that another has since made", async () => {
  using clock = fakeClock();
  let runs = 0;
  const toolkit = await createToolkit({ skills: [{ name: "echo", description: "Echoes", run: (task) => task.text }] });
  const stuck = Promise.withResolvers();
  const agent = worker(() => ++runs === 1 ? stuck.promise : { toolkit });
  const card = () => agent.fetch(new Request("https://agent.test/.well-known/agent-card.json"), {}, {});
  const first = card();
  const waiting = [card()];
  await clock.advance(1000);
  waiting.push(card());
  await clock.advance(4000);
  assertEquals([(await Promise.all(waiting)).map(({ status }) => status), runs], [[200, 200], 2]);
  stuck.resolve({ toolkit });
  assertEquals((await first).status, 200);
});

Deno.test("a setup that forgets to await its toolkit is told so", async () => {
  await using agent = await start({ mistake: "await" });
  assertEquals((await cardOf(agent.near)).status, 503);
  await until(() => agent.logs().includes("await createToolkit"), "the fix is logged");
});

Deno.test("anything but a function as setup is refused while the Worker loads", () => {
  assertThrows(() => worker({ toolkit: {} }), ConfigError, '"setup" must be a function');
});

Deno.test("a request gives up on a setup after 30 seconds", async () => {
  using clock = fakeClock();
  const { error } = console;
  const logged = [];
  console.error = (_, reason) => logged.push(reason.code);
  try {
    const response = worker(() => new Promise(() => {})).fetch(new Request("https://agent.test/"), {}, {});
    await clock.advance(30_000);
    assertEquals((await response).status, 503);
    assertEquals(logged, ["SETUP_TIMEOUT"]);
  } finally {
    console.error = error;
  }
});

Deno.test("a subscriber who leaves is forgotten", async () => {
  await using agent = await start();
  const { id: taskId } = await agent.near.send(message("nag", "a"));
  const subscriber = await agent.near.subscribe(taskId);
  assertEquals((await agent.inside()).watchers, 1);
  subscriber.leave();
  // The runtime notices when it next has something to send.
  await until(async () => {
    await agent.near.send(message("nag", "a", { taskId }));
    return (await agent.inside()).watchers === 0;
  }, "nobody watches the task");
});

Deno.test("a Worker's tasks cross its requests", async (test) => {
  await using agent = await start();
  const { near, far, probe } = agent;

  await test.step("work and its webhook outlive the response", async () => {
    const { id } = await near.start(message("hold", "a"), { taskPushNotificationConfig: { url: "http://test/hook" } });
    await probe.hears("hold/a");
    probe.release("a");
    await until(() => probe.heard.some(({ body }) => body.includes("TASK_STATE_COMPLETED")), "the webhook hears");
    assertEquals(textOf(await near.get(id)), "before after");
  });

  await test.step("another request subscribes to a running task", async () => {
    const sender = await near.stream(message("hold", "b"));
    const subscriber = await near.subscribe(sender.task.id);
    probe.release("b");
    for (const events of await Promise.all([sender.all(), subscriber.all()])) {
      assertEquals([streamed(events), stateOf(events.at(-1).statusUpdate)], ["before after", "completed"]);
    }
  });

  await test.step("another request cancels a running task, whose reader is told and whose skill cleans up", async () => {
    const sender = await near.stream(message("hold", "c"));
    await probe.hears("hold/c");
    const events = sender.all();
    probe.answers.cleaning = () => events.then(() => "ok");
    assertEquals(stateOf(await near.cancel(sender.task.id)), "canceled");
    assertEquals(stateOf((await events).at(-1).statusUpdate), "canceled");
    await probe.hears("aborted/c");
  });

  await test.step("a task goes on when its readers leave", async () => {
    const sender = await near.stream(message("hold", "d"));
    const leaver = await near.subscribe(sender.task.id);
    sender.leave();
    leaver.leave();
    const subscriber = await near.subscribe(sender.task.id);
    probe.release("d");
    assertEquals(streamed(await subscriber.all()), "before after");
  });

  await test.step("a question is answered in the same isolate, and is unknown in another", async () => {
    const { id: taskId } = await near.send(message("ask", "tea"));
    await assertRejects(() => far.get(taskId), Error, "TASK_NOT_FOUND");
    assertEquals(textOf(await near.send(message("ask", "green", { taskId }))), "tea green");
  });

  await test.step("nothing went wrong on the way", () => {
    assert(!probe.heard.some(({ name }) => name.startsWith("error/")));
    assertFalse(/different request|hung|Uncaught/.test(agent.logs()), agent.logs());
  });
});
