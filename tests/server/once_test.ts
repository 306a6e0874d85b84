// Nothing runs twice, and nothing that was asked for is answered from an earlier call.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { createClient, defineTool, memoryStore, StoreError } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import { fakeModel } from "../model/fake_model.ts";
import { calling, calls, lastSaid, restartable, settled, until } from "./delegation_kit.ts";
import { aborted, agentWith, answerOf, gate, message, saidBy, skill, stateOf } from "./kit.ts";

function counter() {
  let runs = 0;
  return { extraTools: [defineTool({ name: "count", description: "Counts", run: () => String(++runs) })] };
}

Deno.test("an equal call after the skill has read a later message needs a key", async () => {
  const reads = [(task) => task.text, (task) => task.answer, (task) => task.history, (task) => task.message];
  for (const read of reads) {
    const waiter = skill(async (task) => (read(task), task.ask((await task.call("count")).output)));
    await using agent = await agentWith([waiter], {}, counter());
    const second = await agent.send("go", { taskId: (await agent.send("go")).id });
    assertEquals(stateOf(second), "FAILED");
    assertStringIncludes(saidBy(second), '"key"');
  }
});

Deno.test("a key names a call across turns, and only one call", async () => {
  const keyed = skill(async (task) => {
    const [key, ...rest] = task.text.split(" ");
    const { output } = await task.call("count", { rest }, { key });
    if (key === "twice") await task.call("count", { rest }, { key });
    return task.ask(output);
  });
  await using agent = await agentWith([keyed], {}, counter());
  const { id: taskId } = await agent.send("a");
  const say = async (text) => saidBy(await agent.send(text, { taskId }));
  assertEquals([await say("b"), await say("a"), await say("b")], ["2", "1", "2"]);
  assertStringIncludes(await say("a changed"), 'The "key" "a" was given to another call');
  assertStringIncludes(saidBy(await agent.send("twice")), 'The "key" "twice" was already used');
});

Deno.test("without async context, a call that a skipped step may have made is not given to an equal one", async () => {
  const source = `
    const builtin = process.getBuiltinModule;
    process.getBuiltinModule = (name) => /async_hooks/.test(name) ? undefined : builtin(name);
    const { defineTool } = await import(${JSON.stringify(import.meta.resolve("../../mod.ts"))});
    const { agentWith, saidBy, skill } = await import(${JSON.stringify(import.meta.resolve("./kit.ts"))});
    const agent = await agentWith([skill(async (task) => {
      await task.step("half", async () => (await null, (await task.call("pay")).output));
      if (!globalThis.hasAsked) return globalThis.hasAsked = true, task.ask("More?");
      return (await task.call("pay")).output;
    })], {}, { extraTools: [defineTool({ name: "pay", description: "Pays", run: () => "Paid" })] });
    postMessage(saidBy(await agent.send("yes", { taskId: (await agent.send("go")).id })));`;
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(source)}`, { type: "module" });
  const said = await new Promise((resolve) => worker.onmessage = ({ data }) => resolve(data));
  worker.terminate();
  assertStringIncludes(String(said), '"key"');
});

Deno.test("without auth, a message is run once only if its id cannot be guessed", async () => {
  let runs = 0;
  await using agent = await agentWith([skill(() => String(++runs))]);
  const [random, answers] = [crypto.randomUUID(), []];
  for (const messageId of [random, random, "1", "1"]) answers.push(answerOf(await agent.send("go", { messageId })));
  assertEquals(answers, ["1", "1", "2", "3"]);
});

const KINDS = {
  code: (tool) => skill(async (task) => (await task.call(tool, { task: "go" })).output, { retry: true }),
  model: () => ({ name: "test", description: "Orders", content: "Order.", retry: true }),
};

function clientFor(tool) {
  const reply = (request) =>
    request.body.messages.at(-1).role === "tool" ? lastSaid(request) : calls(tool, { task: "go" });
  return createClient(fakeModel(reply).options());
}

/** What happens to the shop while the desk is down, and what the desk then answers. */
const SHOPS = {
  "recognises it": [() => {}, "Order 1"],
  "does not say that it recognises repeats": [(shop) => void (shop.isSilent = true), "may have the request"],
  "has lost its memory": [(shop) => shop.forget(), "may have the request"],
  "keeps its tasks in one isolate of many": [
    (shop) => void (shop.runtime = { waitUntil() {} }),
    "may have the request",
  ],
  "may have forgotten it by now": [
    (_shop, clock) => clock.advance(660_000),
    "may have the request",
  ],
};

for (const [kind, make] of Object.entries(KINDS)) {
  for (const [what, [meanwhile, expected]] of Object.entries(SHOPS)) {
    Deno.test(`a ${kind} skill's message whose answer was lost runs once at an agent that ${what}`, async () => {
      using clock = fakeClock();
      let [orders, posts] = [0, 0];
      const open = () => agentWith([skill(() => `Order ${++orders}`, { name: "order" })]);
      let agent = await open();
      clock.advance(1000);
      const shop = {
        isSilent: false,
        runtime: undefined,
        async forget() {
          await agent.handler.close();
          clock.advance(5000);
          agent = await open();
        },
        async handler(request) {
          if (request.method === "GET" && shop.isSilent) {
            return Response.json({ ...await (await agent.handler(new Request(request.url))).json(), capabilities: {} });
          }
          const response = await agent.handler(request, shop.runtime);
          if (request.method === "GET" || posts++) return response;
          await response.body.cancel();
          throw await aborted(request.signal);
        },
      };
      const desk = await restartable([make("peer_order")], { client: clientFor("peer_order") }, calling(shop));
      try {
        const task = await desk.start("go");
        await until(() => posts);
        await desk.handler.close();
        await meanwhile(shop, clock);
        await desk.restart();
        assertStringIncludes(answerOf(await settled(desk, task)), expected);
        assertEquals(orders, 1);
      } finally {
        await Promise.all([desk.handler.close(), agent.handler.close()]);
      }
    });
  }

  Deno.test(`a ${kind} skill's own tool that was cut short runs again only if it says that is harmless`, async () => {
    for (const [idempotentHint, expected] of [[false, "may have the request"], [true, "Run 2"]] as const) {
      let runs = 0;
      const run = async (_, { signal }) => (++runs === 1 && await aborted(signal), `Run ${runs}`);
      const extraTools = [defineTool({ name: "pay", description: "Pays", annotations: { idempotentHint }, run })];
      await using desk = await restartable([make("pay")], { client: clientFor("pay") }, { extraTools });
      const task = await desk.start("go");
      await until(() => runs);
      await desk.restart();
      assertStringIncludes(answerOf(await settled(desk, task)), expected);
      assertEquals(runs, idempotentHint ? 2 : 1);
    }
  });
}

Deno.test("a message that the agent refused is sent afresh when the skill tries again", async () => {
  await using agent = await agentWith([skill(() => "Ordered", { name: "order" })]);
  let posts = 0;
  const shop = {
    handler: async (request) =>
      request.method === "GET"
        ? Response.json({ ...await (await agent.handler(request)).json(), capabilities: {} })
        : posts++
        ? agent.handler(request)
        : new Response("No", { status: 403 }),
  };
  const stubborn = skill(async (task) => {
    const order = () => task.call("peer_order", { task: "go" });
    return `${(await order()).isError} ${(await order()).output}`;
  });
  await using desk = await agentWith([stubborn], {}, calling(shop));
  assertStringIncludes(answerOf(await desk.send("go")), "true Ordered");
});

Deno.test("a graceful stop lets a long step finish, with the calls that it has yet to make", async () => {
  let isStopping = false;
  using clock = fakeClock({ skips: (ms) => isStopping && ms === 100 });
  const [started, released] = [gate(), gate()];
  let runs = 0;
  const payer = skill((task) =>
    task.step("pay", async () => {
      runs++;
      started.open();
      await released;
      return (await task.call("count")).output;
    }), { retry: true });
  const options = { store: memoryStore(), limits: { graceMs: 10_000 } };
  const tools = counter();
  const old = await agentWith([payer], options, tools);
  const sent = old.send("go");
  await started;
  isStopping = true;
  const closed = old.handler.close();
  await until(() => clock.skipped.length > 20);
  isStopping = false;
  released.open();
  await closed;
  await using fresh = await agentWith([payer], options, tools);
  assertEquals([answerOf(await settled(fresh, await sent)), runs], ["1", 1]);
});

for (const method of ["update", "list", "getContext", "putContext"]) {
  Deno.test(`a running task outlasts an outage that meets ${method}, and loses its answers`, async () => {
    const inner = memoryStore();
    let failures = 0;
    async function flaky(...args) {
      const result = await inner[method](...args);
      if (failures-- > 0) throw new StoreError("STORE_UNAVAILABLE", "Down");
      return result;
    }
    const keeper = skill(async (task) => {
      failures = 2;
      await task.contextMessages();
      (await task.conversation()).note = "kept";
      return (await task.call("count")).output;
    });
    await using agent = await agentWith([keeper], { store: { ...inner, [method]: flaky } }, counter());
    const task = await agent.send("go");
    const { value } = await inner.getContext(JSON.stringify(["", task.contextId]));
    assertEquals([answerOf(task), value.tools, failures <= 0], ["1", { note: "kept" }, true]);
  });
}

Deno.test("a relayed answer that is lost on its way is sent again, and the caller is not asked twice", async () => {
  const answers = [];
  await using agent = await agentWith([
    skill((task) => task.text === "go" ? task.ask("Sure?") : `Paid ${answers.push(task.text)}`, { name: "pay" }),
  ]);
  let copies = 0;
  const bank = {
    async handler(request) {
      const isLost = (await request.clone().text()).includes('"text":"yes"') && !copies++;
      return isLost ? new Response("Bad gateway", { status: 502 }) : agent.handler(request);
    },
  };
  const relaying = skill(async (task) => {
    const result = await task.call("peer_pay", { task: "go" });
    return result.metadata.question ? task.relay(result) : result.output;
  });
  await using desk = await agentWith([relaying], {}, calling(bank));
  const done = await desk.send("yes", { taskId: (await desk.send("go")).id });
  assertEquals([stateOf(done), answers, copies], ["COMPLETED", ["yes"], 2]);
});

for (const method of ["create", "update"]) {
  Deno.test(`a repeat runs the turn that ${method} stored although it failed, and only once`, async () => {
    const inner = memoryStore();
    let [runs, isLost] = [0, false];
    async function lossy(...args) {
      const result = await inner[method](...args);
      if (!isLost) return result;
      isLost = false;
      throw new StoreError("STORE_UNAVAILABLE", "Down");
    }
    const payer = skill((task) => task.text === "go" ? task.ask("Sure?") : `Paid ${++runs}`);
    await using agent = await agentWith([payer], { store: { ...inner, [method]: lossy } });
    const params = { message: message("pay", method === "update" ? { taskId: (await agent.send("go")).id } : {}) };
    isLost = true;
    assertStringIncludes(await (await agent.post("SendMessage", params)).text(), "Down");
    const repeats = await Promise.all([agent.ok("SendMessage", params), agent.ok("SendMessage", params)]);
    assertEquals(repeats.map(({ task }) => answerOf(task)), ["Paid 1", "Paid 1"]);
  });
}
