import { assertEquals } from "@std/assert";
import { CallcardError, memoryStore, TaskError } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import {
  aborted,
  agentWith,
  byName,
  eventually,
  gate,
  ORIGIN,
  reaches,
  scripted,
  skill,
  stateOf,
  test,
} from "./kit.ts";

/** A specialist, and a way to start instances of an orchestrator that call it as their caller. */
async function team(run, more = {}, credentials = ({ caller }) => caller && { Authorization: caller.id }) {
  const store = memoryStore();
  const specialist = await agentWith([scripted], { auth: byName, a2a: { name: "Spec" } });
  const link = { isDown: false };
  const toolkitOptions = {
    mcpConfig: { agents: { spec: { card: ORIGIN } } },
    credentials,
    async fetch(url, init) {
      if (link.isDown) return new Response("", { status: 500 });
      const response = await specialist.handler(new Request(url, init));
      await link.delay?.();
      return response;
    },
  };
  const instances = [];
  async function instance(options = {}) {
    const admin = (caller) => caller.id === "root";
    instances.push(await agentWith([skill(run, more)], { store, auth: byName, admin, ...options }, toolkitOptions));
    return instances.at(-1);
  }
  const remote = () => eventually(async () => (await specialist.as("ann").ok("ListTasks", {})).tasks[0]);
  return {
    store,
    link,
    instance,
    remote,
    canceled: async () => await reaches(specialist.as("ann"), (await remote()).id, "CANCELED"),
    async [Symbol.asyncDispose]() {
      for (const agent of [...instances, specialist]) await agent.handler.close();
    },
  };
}

const relaying = async (task) => task.relay(await task.call("Spec_scripted", { task: "ask" }));

test("a cancel on any instance, by an admin too, cancels a waiting remote task as the task's caller", async () => {
  for (const who of ["ann", "root"]) {
    await using agents = await team(relaying);
    const { id } = await (await agents.instance()).as("ann").send("go");
    const other = await agents.instance();
    await other.as(who).ok("CancelTask", { id });
    const { id: taskId } = await agents.canceled();
    await other.handler.close();
    assertEquals((await other.as("root").get(id)).metadata.callcard.remoteTasks, [
      { tool: "Spec_scripted", taskId, agent: "Spec", state: "canceled" },
    ]);
    assertEquals([other.errors, await agents.store.due(Infinity, 10)], [[], []]);
  }
});

test("a task that fails or is rejected cancels its remote task, and one that completes does not", async () => {
  const endings = [
    [() => Promise.reject(new TaskError("No")), "CANCELED"],
    [(task) => task.reject("No"), "CANCELED"],
    [() => "done", "INPUT_REQUIRED"],
  ];
  for (const [end, expected] of endings) {
    await using agents = await team(async (task) => (await task.call("Spec_scripted", { task: "ask" }), end(task)));
    const agent = await agents.instance();
    await agent.as("ann").send("go");
    await agent.handler.close();
    assertEquals(stateOf(await agents.remote()), expected);
  }
});

test("a task whose process died cancels its remote task when another instance fails it", async () => {
  const called = gate();
  await using agents = await team(async (task) => {
    called.open(await task.call("Spec_scripted", { task: "ask" }));
    await aborted(task.signal);
  });
  const { id } = await (await agents.instance({ limits: { leaseMs: 600_000 } })).as("ann").start("go");
  await called;
  const other = await agents.instance();
  using clock = fakeClock();
  clock.advance(600_001);
  assertEquals(stateOf(await other.as("ann").get(id)), "FAILED");
  await agents.canceled();
});

test("a cancel that lacks the caller's token is made when the caller next asks about the task", async () => {
  const auth = (request) => ({ ...byName(request), token: byName(request).id });
  function credentials({ caller }) {
    if (caller && !caller.token) throw new CallcardError("CALLER_TOKEN_MISSING", "No token");
    return caller && { Authorization: caller.token };
  }
  for (const finder of ["ann", "root"]) {
    const called = gate();
    const run = async (task) => {
      called.open(await task.call("Spec_scripted", { task: "ask" }));
      await aborted(task.signal);
    };
    await using agents = await team(run, {}, credentials);
    const { id } = await (await agents.instance({ auth, limits: { leaseMs: 600_000 } })).as("ann").start("go");
    await called;
    const other = await agents.instance({ auth });
    using clock = fakeClock();
    clock.advance(600_001);
    assertEquals(stateOf(await other.as(finder).get(id)), "FAILED");
    if (finder === "root") {
      await eventually(async () => (await agents.store.due(Infinity, 10)).length === 0);
      assertEquals(stateOf(await agents.remote()), "INPUT_REQUIRED");
      await other.as("ann").get(id);
    }
    await agents.canceled();
    await other.handler.close();
    assertEquals([other.errors.length, await agents.store.due(Infinity, 10)], [1, []]);
  }
});

test("a remote cancel that fails is reported, and tried again by another instance", async () => {
  await using agents = await team(relaying);
  const [first, other] = [await agents.instance(), await agents.instance()];
  const { id } = await first.as("ann").send("go");
  agents.link.isDown = true;
  await first.as("ann").ok("CancelTask", { id });
  await first.handler.close();
  assertEquals([first.errors.map(({ code }) => code), stateOf(await agents.remote())], [
    ["CANCEL_FAILED"],
    "INPUT_REQUIRED",
  ]);
  agents.link.isDown = false;
  using clock = fakeClock();
  clock.advance(15_001);
  await other.handler.recover();
  await agents.canceled();
});

test("a remote task that starts after its task has failed is canceled", async () => {
  const [sending, failed] = [gate(), gate()];
  const store = memoryStore();
  const cancels = [];
  const late = {
    name: "late",
    description: "Starts a task, and says so late",
    inputSchema: { type: "object" },
    source: "custom",
    async execute(_args, { onEvent }) {
      sending.open();
      await failed;
      onEvent({ type: "status", state: "working", taskId: "remote-1" });
      return { output: "", isError: true };
    },
    cancel: (taskId) => (cancels.push(taskId), Promise.resolve({ output: "", isError: false })),
  };
  const hasty = skill((task) =>
    Promise.all([task.call("late"), sending.then(() => Promise.reject(new TaskError("No")))])
  );
  await using agent = await agentWith([hasty], { store }, { extraTools: [late] });
  failed.open(await agent.send("go"));
  await eventually(() => cancels.length);
  assertEquals(cancels, ["remote-1"]);
});

test("a cancel reaches a remote task whose agent takes seconds to name it", async () => {
  await using agents = await team((task) => task.call("Spec_scripted", { task: "hang" }));
  const agent = await agents.instance();
  const named = gate();
  agents.link.delay = () => named;
  const { id } = await agent.as("ann").start("go");
  await agents.remote();
  using _clock = fakeClock({ skips: (ms) => ms >= 1000 && ms <= 3000 });
  await agent.as("ann").ok("CancelTask", { id });
  setTimeout(named.open, 3000);
  await agents.canceled();
});

test("a task that fails at a misused question cancels the remote task that it had just started", async () => {
  const [named, sent] = [gate(), gate()];
  await using agents = await team(async (task) => {
    const calling = task.call("Spec_scripted", { task: "hang" });
    await sent;
    return await Promise.all([calling, task.question("no text")]);
  });
  const agent = await agents.instance();
  agents.link.delay = () => named;
  const { id } = await agent.as("ann").start("go");
  await agents.remote();
  sent.open();
  await reaches(agent.as("ann"), id, "FAILED");
  named.open();
  await agents.canceled();
});

test("a handover cancels nothing, and a cancel after it still reaches the remote task", async () => {
  await using agents = await team((task) => task.call("Spec_scripted", { task: "hang" }), { retry: true });
  const old = await agents.instance();
  const { id } = await old.as("ann").start("go");
  await eventually(async () => (await old.as("root").get(id)).metadata.callcard.remoteTasks);
  await old.handler.close();
  const fresh = await agents.instance();
  await fresh.handler.recover();
  assertEquals(stateOf(await agents.remote()), "WORKING");
  await fresh.as("ann").ok("CancelTask", { id });
  await agents.canceled();
});
