import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { message, stateOf, streamed, textOf } from "./caller.ts";
import { concurrentTests, startAgent, until } from "./workerd.ts";

const test = concurrentTests("tasks go on through the lifetime of their Durable Object");
const limits = { leaseMs: 1500 };
const hook = (name) => ({ taskPushNotificationConfig: { url: `http://test/${name}` } });
const notified = (probe, name, state) =>
  until(() => probe.heard.find((post) => post.name === name && post.body.includes(state)), `"${name}" hears ${state}`);

// A read would settle a task too, so these tests learn of its end from a webhook.
test("after a restart, alarms alone fail or rerun the cut tasks, and waiting ones go on", async () => {
  const persist = await Deno.makeTempDir();
  try {
    let cut, rerun, waiting, done;
    {
      await using before = await startAgent({ persist, limits });
      waiting = await before.far.send(message("ask", "tea"));
      done = await before.far.send(message("count", "a"));
      cut = await before.far.start(message("hold", "a"), hook("cut"));
      rerun = await before.far.start(message("again", "b"), hook("rerun"));
      await Promise.all([before.probe.hears("hold/a"), before.probe.hears("hold/b")]);
    }
    await using agent = await startAgent({ persist, limits });
    const { far, probe } = agent;
    assertStringIncludes((await notified(probe, "cut", "TASK_STATE_FAILED")).body, "interrupted");
    await probe.hears("hold/b");
    probe.release("b");
    await notified(probe, "rerun", "TASK_STATE_COMPLETED");

    assertEquals(stateOf(await far.get(cut.id)), "failed");
    assertEquals(textOf(await far.get(rerun.id)), "before after");
    assertEquals(await far.get(done.id), done);
    assertEquals(textOf(await far.send(message("count", "a", { contextId: done.contextId }))), "2");
    assertEquals(textOf(await far.send(message("ask", "green", { taskId: waiting.id }))), "tea green");
  } finally {
    await Deno.remove(persist, { recursive: true });
  }
});

test("an eviction is an error to those who wait, and the alarm settles the task even if setup fails once", async () => {
  await using agent = await startAgent({ limits });
  const { far, probe } = agent;
  const { id, contextId } = await far.start(message("hold", "a"), hook("cut"));
  const subscriber = await far.subscribe(id);
  const blocked = assertRejects(() => far.send(message("hold", "b", { contextId })), Error, "STORE_UNAVAILABLE");
  await Promise.all([probe.hears("hold/a"), probe.hears("hold/b")]);
  const setups = probe.count("setup");
  probe.answers.setup = () => probe.count("setup") === setups + 1 ? "fail" : "ok";
  await agent.evict();
  await blocked;
  assertStringIncludes((await subscriber.all()).at(-1).error.message, "subscribe to it again");
  await notified(probe, "cut", "TASK_STATE_FAILED");
  assertEquals(probe.count("setup"), setups + 2);
  assertEquals((await far.list({ contextId })).tasks.map(stateOf), ["failed", "failed"]);
});

test("a task that nobody watches outlives many leases, and its sender leaving", async () => {
  await using agent = await startAgent({ limits });
  const { far, probe } = agent;
  const sender = await far.stream(message("hold", "a"));
  sender.leave();
  await until(async () => (await agent.inside()).alarms >= 3, "three alarms have found it alive");
  const subscriber = await far.subscribe(sender.task.id);
  probe.release("a");
  assertEquals([streamed(await subscriber.all()), probe.count("hold/a")], ["before after", 1]);
});

test("an alarm deletes finished tasks and idle conversations after their retention, and no waiting task", async () => {
  await using agent = await startAgent({ agent: { retentionMs: 300 } });
  const { far } = agent;
  const waiting = await far.send(message("ask", "tea"));
  const { contextId } = waiting;
  const done = await far.send(message("count", "a", { contextId }));
  await until(async () => (await far.list({ contextId })).totalSize === 1, "the finished task is gone");
  await assertRejects(() => far.get(done.id), Error, "TASK_NOT_FOUND");
  assertEquals(textOf(await far.send(message("count", "a", { contextId }))), "1");
  assertEquals(await far.get(waiting.id), waiting);
});

test("an object whose subscriber has left keeps no timer, and the runtime evicts it", async () => {
  await using agent = await startAgent({ limits });
  const { far } = agent;
  const { id: taskId } = await far.send(message("nag", "a"));
  const subscriber = await far.subscribe(taskId);
  await until(async () => (await agent.inside()).timers > 0, "the object waits for news");
  subscriber.leave();
  // The runtime notices when it next has something to send.
  await until(async () => {
    await far.send(message("nag", "a", { taskId }));
    return (await agent.inside()).timers === 0;
  }, "no timer is left");
  await until(async () => {
    // Nothing announces an eviction, and asking puts it off. It comes 10 s after the last lease's alarm.
    await new Promise((resolve) => setTimeout(resolve, limits.leaseMs + 11_000));
    assertEquals(stateOf(await far.get(taskId)), "input_required");
    return Object.values((await agent.inside()).objects)[0] > 1;
  }, "the object has been constructed again");
});
