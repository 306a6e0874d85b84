import { assertEquals, assertFalse, assertRejects, assertStringIncludes, assertThrows } from "@std/assert";
import { durableAgent } from "../../src/adapters/cloudflare/mod.ts";
import { ConfigError } from "../../src/lib/errors.ts";
import { message, stateOf, streamed, textOf } from "./caller.ts";
import { startAgent, until } from "./workerd.ts";

Deno.test("a durable agent's tasks can be reached from any isolate", async (test) => {
  await using agent = await startAgent();
  const { near, far, probe } = agent;

  await test.step("the card and a refusal wake no object", async () => {
    assertEquals((await (await fetch(`${far.url}/.well-known/agent-card.json`)).json()).url, `${far.url}/`);
    assertEquals((await fetch(far.url, { method: "POST" })).status, 401);
    assertEquals((await agent.inside()).objects, {});
  });

  await test.step("a task is sent in one and read in the other, by its owner only", async () => {
    const task = await near.send(message("echo", "there"));
    assertEquals(textOf(task), "hello there");
    assertEquals(await far.get(task.id), task);
    await assertRejects(() => far.as("bob").get(task.id), Error, "TASK_NOT_FOUND");
    await assertRejects(() => far.cancel(task.id), Error, "TASK_NOT_CANCELABLE");
  });

  await test.step("a direct reply arrives, sent or streamed", async () => {
    assertEquals((await far.call("SendMessage", { message: message("reply", "hi") })).message.parts, [{ text: "hi" }]);
    const events = await (await far.stream(message("reply", "hi"))).all();
    assertEquals(events.map((event) => event.message.parts), [[{ text: "hi" }]]);
  });

  await test.step("a stream arrives as it is made, for its sender and for a subscriber", async () => {
    const sender = await near.stream(message("hold", "a"));
    while (!streamed(sender.events)) await sender.read();
    assertEquals(streamed(sender.events), "before ");
    const subscriber = await far.subscribe(sender.task.id);
    probe.release("a");
    for (const events of await Promise.all([sender.all(), subscriber.all()])) {
      assertEquals([streamed(events), stateOf(events.at(-1).statusUpdate)], ["before after", "completed"]);
    }
  });

  await test.step("ten thousand chunks arrive once each, in order", async () => {
    const stream = await far.stream(message("chunks", "10000"));
    const expected = Array.from({ length: 10_000 }, (_, n) => `${n},`).join("");
    assertEquals(streamed(await stream.all()), expected);
    assertEquals(textOf(await near.get(stream.task.id)), expected);
  });

  await test.step("a cancel aborts the skill and ends the stream", async () => {
    const sender = await near.stream(message("hold", "b"));
    await probe.hears("hold/b");
    assertEquals(stateOf(await far.cancel(sender.task.id)), "canceled");
    await probe.hears("aborted/b");
    assertEquals(stateOf((await sender.all()).at(-1).statusUpdate), "canceled");
  });

  await test.step("of two racing answers to a question one runs, and a subscriber sees it", async () => {
    const { id: taskId } = await near.send(message("ask", "tea"));
    const subscriber = await far.subscribe(taskId);
    const answers = await Promise.allSettled([near, far].map((at) => at.send(message("ask", "green", { taskId }))));
    assertEquals(answers.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
    assertEquals(streamed(await subscriber.all()), "tea green");
  });

  await test.step("a task's webhooks are set in one and read in the other", async () => {
    const { id: taskId } = await near.send(message("ask", "tea"));
    const config = await near.call("CreateTaskPushNotificationConfig", { taskId, url: "http://test/hook" });
    assertEquals(await far.call("GetTaskPushNotificationConfig", { taskId, id: config.id }), config);
    await far.call("DeleteTaskPushNotificationConfig", { taskId, id: config.id });
    assertEquals((await near.call("ListTaskPushNotificationConfigs", { taskId })).configs, []);
  });

  await test.step("a 0.3 caller is answered in 0.3", async () => {
    const { id } = await near.send(message("echo", "old"));
    const response = await fetch(far.url, {
      method: "POST",
      headers: { authorization: "Bearer ann", "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tasks/resubscribe", params: { id } }),
    });
    const { result } = JSON.parse((await response.text()).replace("data: ", ""));
    assertEquals([result.kind, result.status.state], ["task", "completed"]);
  });

  await test.step("a message and an answer larger than a row are kept whole", async () => {
    const text = "語😀".repeat(400_000);
    const stream = await near.stream(message("twice", text));
    assertEquals(streamed(await stream.all()) === text + text, true);
    const task = await far.get(stream.task.id);
    assertEquals([task.history[0].parts[0].text === text, textOf(task) === text + text], [true, true]);
  });

  await test.step("a skill's error goes to onError once, and not to the caller", async () => {
    const task = await far.send(message("throw", "x"));
    assertEquals(stateOf(task), "failed");
    assertFalse(JSON.stringify(task).includes("hunter2"));
    await probe.hears("error/the password is hunter2");
    assertEquals(probe.heard.filter(({ name }) => name.startsWith("error/")).length, 1);
  });

  await test.step("no timer is left once the work is done", async () => {
    await until(async () => (await agent.inside()).timers === 0, "no timer is left");
    assertEquals(agent.logs(), "");
  });
});

Deno.test("a full shard's refusal keeps its status and its Retry-After", async () => {
  await using agent = await startAgent({ limits: { runningTasks: 1 } });
  const { contextId } = await agent.far.start(message("hold", "a"));
  const response = await agent.far.post("SendMessage", { message: message("echo", "b", { contextId }) });
  assertEquals([response.status, response.headers.get("retry-after")], [429, "1"]);
  assertStringIncludes(await response.text(), "limits.runningTasks");
});

Deno.test("an object whose setup fails says that nothing ran, and tries again", async () => {
  await using agent = await startAgent();
  const { far, probe } = agent;
  probe.answers.setup = () => probe.count("setup") === 2 ? "fail" : "ok";
  const sent = message("echo", "a");
  const response = await far.post("SendMessage", { message: sent });
  assertEquals(response.status, 503);
  assertFalse((await response.text()).includes("hunter2"));
  assertEquals(textOf(await far.send(sent)), "hello a");
});

Deno.test("/health is 503 while its object cannot start, and gives no reason", async () => {
  await using agent = await startAgent();
  const { far, probe } = agent;
  const health = () => fetch(`${far.url}/health`).then(async (response) => [response.status, await response.json()]);
  probe.answers.setup = () => probe.count("setup") === 2 ? "fail" : "ok";
  assertEquals(await health(), [503, { status: "store-unavailable" }]);
  assertEquals(await health(), [200, { status: "ok" }]);
});

for (
  const [mistake, options, fix] of [
    ["a missing binding", { binding: "OTHER" }, 'no Durable Object binding "SHARDS"'],
    ["a class without SQLite", { useSQLite: false }, '"new_sqlite_classes"'],
    ["a store of the user's own", { mistake: "store" }, 'leave out "store"'],
  ]
) {
  Deno.test(`${mistake} is logged with its fix`, async () => {
    await using agent = await startAgent(options);
    assertEquals((await agent.far.post("GetTask", { id: "t" })).status, 503);
    await until(() => agent.logs().includes(fix), "the fix is logged");
  });
}

Deno.test("the binding may have another name", async () => {
  await using agent = await startAgent({ binding: "OTHER", agent: { binding: "OTHER" } });
  assertEquals(textOf(await agent.far.send(message("echo", "a"))), "hello a");
});

Deno.test("bad options are refused while the Worker loads", () => {
  for (const shards of [15, 257, 16.5, "32"]) {
    assertThrows(() => durableAgent(() => {}, { shards }), ConfigError, "from 16 to 256");
  }
  assertThrows(() => durableAgent(() => {}, { retentionMs: 0 }), ConfigError, '"retentionMs"');
});
