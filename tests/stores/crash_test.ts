// One real kill on each store. `tests/simulation/` tries every moment, but cannot show what a database keeps.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { durableTest, eventually } from "./databases.ts";
import { absorb, clientOf, outcomeOf, RpcError, stateOf, textOf } from "./wire.ts";

/** Starts the agent in a process of its own. Leaving the scope is `kill -9`. */
async function spawnAgent(options) {
  const here = import.meta.dirname;
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--config", `${here}/../peers.json`, `${here}/agent.ts`],
    env: { AGENT: JSON.stringify({ limits: { leaseMs: 1000 }, ...options }) },
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const { value: url } = await child.stdout.pipeThrough(new TextDecoderStream()).getReader().read();
  assert(url, "The agent did not start");
  return {
    ...clientOf(url.trim()),
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await child.status;
    },
  };
}

/** Sends until the server dies, noting in `told` everything that it said of each task. */
async function keepSending(agent, way, told) {
  try {
    for (let count = 0; count < 1000; count++) {
      const sent = crypto.randomUUID();
      const seen = { sent };
      const note = (event) => told.set(absorb(seen, event).id, seen);
      if (way === "stream") { for await (const event of agent.stream("spell", sent)) note(event); }
      else note({ task: await (way === "send" ? agent.send("echo", sent) : agent.start("spell", sent)) });
    }
  } catch (error) {
    // A broken connection is the end of this server. Its own refusal, or an answer that is not a task, is a fault.
    if (error instanceof RpcError || !/fetch|connection|body/i.test(error.message)) return error;
  }
}

/** A webhook that refuses notifications until `open` is called. */
function closedWebhook() {
  const delivered = [];
  let isOpen = false;
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const accepts = isOpen;
    const event = await request.json().catch(() => undefined);
    if (accepts && event) delivered.push(event);
    return new Response(null, { status: accepts ? 204 : 503 });
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    open: () => isOpen = true,
    told: () => delivered.map((event) => Object.values(absorb({}, event))[0]),
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

durableTest("a kill under load loses no task, result, conversation or notification", async (database) => {
  await using webhook = closedWebhook();
  const { url } = webhook;
  const options = { location: database.location, push: { allowOrigins: [url] } };
  const told = new Map();
  let once, again, waiting, contextId, load;
  {
    await using agent = await spawnAgent({ ...options, hang: true });
    [once, again] = await Promise.all([agent.start("once", "go"), agent.start("again", "go")]);
    for (const { id } of [once, again]) await eventually(async () => textOf(await agent.get(id)) === "begun ");
    waiting = await agent.send("greet", "knock");
    ({ contextId } = await agent.send("remember", "one"));
    await agent.send("echo", "news", { configuration: { taskPushNotificationConfig: { url } } });
    load = ["send", "stream", "start", "send", "stream"].map((way) => keepSending(agent, way, told));
    await eventually(() => told.size >= 50);
  }
  assertEquals((await Promise.all(load)).filter(Boolean), []);
  webhook.open();

  // Nobody asks the next server about these tasks until it has found them by itself.
  await using agent = await spawnAgent(options);
  const running = () => database.sql("SELECT id FROM callcard_tasks WHERE state IN ('submitted', 'working')");
  await eventually(async () => !(await running()).length && webhook.told().includes("completed"));

  for (const [id, seen] of told) {
    const task = await agent.get(id);
    const [state, text] = outcomeOf(task);
    assert(text.startsWith(seen.text), `"${seen.text}" was announced, but "${text}" is stored`);
    if (seen.state !== "working") assertEquals(state, seen.state);
    if (state === "completed") assertEquals(text, seen.sent);
    else assertStringIncludes(task.status.message.parts[0].text, "interrupted");
  }
  assertEquals(outcomeOf(await agent.get(again.id)), ["completed", "begun and ended"]);
  const failed = await agent.get(once.id);
  assertEquals(outcomeOf(failed), ["failed", "begun "]);
  assertStringIncludes(failed.status.message.parts[0].text, "interrupted");

  assertEquals(stateOf(waiting), "input-required");
  assertEquals(await agent.get(waiting.id), waiting);
  assertEquals(outcomeOf(await agent.send("greet", "Ann", { taskId: waiting.id })), ["completed", "Hello, Ann"]);
  assertEquals(textOf(await agent.send("remember", "two", { contextId })), "one,two");
  assertEquals([...new Set(webhook.told())], ["working", "news", "completed"]);
});
