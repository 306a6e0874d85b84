import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { fakeClock } from "../clock.ts";
import { outputOf, PEERS } from "../runtimes/bundle.ts";
import { agentWith, answerOf, byName, eventually, gate, message, reaches, skill, test } from "./kit.ts";

const MEGABYTE = "x".repeat(1_000_000);
const options = { auth: byName, limits: { bufferBytes: 6_500_000 } };
const echo = skill((task) => task.text);

/** Whether the whole body can still be read. */
const isWhole = (response) => response.json().then(() => true, () => false);

test("a caller who reads nothing is refused more, others are served, and stalled replies give way", async () => {
  using clock = fakeClock();
  await using agent = await agentWith([skill(() => MEGABYTE)], options);
  const [ann, bob] = [agent.as("ann"), agent.as("bob")];
  const [{ id }, bobs] = [await ann.send("a"), await bob.send("b")];
  const unread = [];
  for (let n = 0; n < 5; n++) unread.push(await ann.post("GetTask", { id }));
  assertEquals(unread.map(({ status }) => status), [200, 200, 200, 429, 429]);
  assertStringIncludes(await unread[4].text(), "limits.bufferBytes");
  assertEquals(answerOf(await bob.get(bobs.id)), MEGABYTE);
  assertEquals((await ann.ok("ListTasks", { historyLength: 0 })).totalSize, 1);

  clock.advance(10_001);
  assertEquals(answerOf(await ann.get(id)), MEGABYTE);
  assertEquals(await Promise.all(unread.slice(0, 3).map(isWhole)), [false, true, true]);
});

test("of unread answers to messages, which cannot be refused, only the latest are kept", async () => {
  await using agent = await agentWith([skill(() => MEGABYTE)], options);
  const unread = [];
  for (let n = 0; n < 9; n++) unread.push(await agent.as("ann").post("SendMessage", { message: message("a") }));
  assertEquals(await Promise.all(unread.map(isWhole)), [...Array(3).fill(false), ...Array(6).fill(true)]);
});

test("streams that nobody reads keep a bounded share of their tasks, and the rest are told to subscribe again", async () => {
  const go = gate();
  await using agent = await agentWith([skill(() => go.then(() => MEGABYTE))], options);
  const ann = agent.as("ann");
  const unread = [];
  for (let n = 0; n < 9; n++) unread.push(await ann.post("SendStreamingMessage", { message: message("a") }));
  go.open();
  await eventually(async () => (await ann.ok("ListTasks", { status: "TASK_STATE_COMPLETED" })).totalSize === 9);
  const texts = [];
  for (const response of unread) texts.push(await response.text());
  assertEquals(texts.filter((text) => text.includes(MEGABYTE)).length, 6);
  assertEquals(texts.filter((text) => /limits\.bufferBytes.*subscribe.*STOPPED/.test(text)).length, 3);
});

test("a stream that falls ever further behind is dropped before a reply that began later", async () => {
  const [go, halfWay, goOn] = [gate(), gate(), gate()];
  const talker = skill(async (task) => {
    if (task.text === "large") return MEGABYTE;
    await go;
    for (let n = 0; n < 8; n++) {
      if (n === 2) await (halfWay.open(), goOn);
      await task.step(`note ${n}`, () => task.progress(MEGABYTE));
    }
  });
  await using agent = await agentWith([talker], options);
  const stream = await agent.as("ann").post("SendStreamingMessage", { message: message("talk") });
  go.open();
  await halfWay;
  const reply = await agent.as("bob").post("SendMessage", { message: message("large") });
  goOn.open();
  await eventually(async () => (await agent.as("ann").ok("ListTasks", { status: "TASK_STATE_COMPLETED" })).totalSize);
  assertEquals([await isWhole(reply), (await stream.text()).includes("limits.bufferBytes")], [true, true]);
});

test("many readers that are behind on one task count it once", async () => {
  const go = gate();
  await using agent = await agentWith([skill(() => go.then(() => MEGABYTE))], options);
  const ann = agent.as("ann");
  const { id } = await ann.start("a");
  const unread = [];
  for (let n = 0; n < 12; n++) unread.push(await ann.post("SubscribeToTask", { id }));
  go.open();
  await reaches(ann, id, "COMPLETED");
  for (const response of unread) assert((await response.text()).includes(MEGABYTE));
});

test("a large reply is whole wherever its pieces cut a character", async () => {
  await using agent = await agentWith([echo]);
  for (const text of ["😀".repeat(70_000), `a${"😀".repeat(70_000)}`]) {
    assertEquals(answerOf(await agent.send(text)), text);
  }
});

test("uploads wait for room instead of being read, and one that stalls gives way", async () => {
  using clock = fakeClock();
  await using agent = await agentWith([skill(() => "ok")], { limits: { bufferBytes: 2_500_000 } });
  const body = new TextEncoder().encode(JSON.stringify({ message: message(MEGABYTE) }));
  function upload(pause) {
    let sent = 0;
    const stream = new ReadableStream({
      async pull(controller) {
        if (sent === 500_000) await pause;
        if (sent >= body.length) controller.close();
        else controller.enqueue(body.subarray(sent, sent += 100_000));
      },
    }, { highWaterMark: 0 });
    const response = agent.request("POST", "/message:send", stream, { "content-length": String(body.length) });
    return { response, sent: () => sent };
  }
  const resume = gate();
  const stalled = upload(resume);
  await eventually(() => stalled.sent() === 500_000);
  const waiting = upload();
  await eventually(() => clock.pending.size && waiting.sent());
  assertEquals([(await agent.send("small")).status.state, waiting.sent()], ["TASK_STATE_COMPLETED", 100_000]);
  clock.advance(10_001);
  assertEquals((await waiting.response).status, 200);
  resume.open();
  assertEquals((await stalled.response).status, 429);
});

test("JSON is refused for the memory that its small values would hold, and a table of the same length is not", async () => {
  await using agent = await agentWith([skill(() => "ok")], { limits: { requestBytes: 1_000_000 } });
  const send = (length, item) =>
    agent.ok("SendMessage", {
      message: message("", { parts: [{ data: Array.from({ length }, (_, n) => item(n)) }] }),
      configuration: { historyLength: 0 },
    });
  await assertRejects(() => send(300_000, () => ({})), Error, "limits.requestBytes");
  await assertRejects(() => send(70_000, (n) => ({ [`k${n}`]: 0 })), Error, "small values");
  assertEquals(answerOf((await send(30_000, (n) => ({ id: n, name: "Ann" }))).task), "ok");
});

Deno.test("generated requests fit in a small heap, throw nothing, and are each answered or refused with a code", async () => {
  const flags = ["-A", "--no-check", "--config", PEERS, "--v8-flags=--max-old-space-size=128"];
  const seed = Deno.env.get("SEED") ?? "3";
  const counts = JSON.parse(
    await outputOf(Deno.execPath(), ["run", ...flags, import.meta.resolve("./flood.ts"), seed]),
  );
  for (const answer of ["OK", "BUSY", "REQUEST_TOO_LARGE", "INVALID_REQUEST"]) assert(counts[answer], answer);
});
