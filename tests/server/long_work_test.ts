// What a deploy, a slow store or an odd result must not do to a task that calls tools.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createClient, memoryStore } from "../../mod.ts";
import { sleep } from "../../src/lib/deadline.ts";
import { fakeModel } from "../model/fake_model.ts";
import { calling, calls, lastSaid, restartable, settled } from "./delegation_kit.ts";
import { aborted, agentWith, answerOf, eventually, gate, message, saidBy, skill, stateOf, test } from "./kit.ts";

test("a webhook that is behind gets no step in place of an artifact that a rerun dropped", async () => {
  const posts = [];
  let isUp = false;
  function fetch(_url, { body }) {
    if (isUp) posts.push(body);
    return Promise.resolve(new Response(null, { status: isUp ? 200 : 503 }));
  }
  const stored = gate();
  const secretive = skill(async function* (task) {
    yield task.artifact({ parts: [{ text: "draft" }] });
    await task.step("secret", () => "hush");
    stored.open();
    if (!isUp) await aborted(task.signal);
  }, { retry: true });
  await using agent = await restartable([secretive], { push: { fetch }, limits: { leaseMs: 900 } });
  const configuration = { returnImmediately: true, taskPushNotificationConfig: { url: "https://h.example" } };
  await agent.ok("SendMessage", { message: message("go"), configuration });
  await stored;
  await agent.handler.close();
  isUp = true;
  await agent.restart();
  await eventually(() => posts.some((body) => body.includes("COMPLETED")));
  assertEquals(posts.filter((body) => body.includes("hush")), []);
});

test("calls and steps that a skill has yet to await do not end the process when its turn is cut short", async () => {
  let started = 0;
  await using peer = await agentWith([skill((task) => (started++, aborted(task.signal).then(() => "late")))]);
  const ended = gate();
  const parallel = skill(async (task) => {
    const first = task.call("peer_test", { task: "one" });
    const second = task.call("peer_test", { task: "two" });
    const third = task.step("three", () => ended);
    return `${await first.finally(ended.open)} ${await second} ${await third}`;
  });
  await using agent = await agentWith([parallel], {}, calling(peer));
  const { id } = await agent.start("go");
  await eventually(() => started === 2);
  await agent.ok("CancelTask", { id });
  await ended;
  // An unhandled rejection would fail the test file.
  await sleep(50);
});

test("a tool's result may have metadata that is not JSON", async () => {
  const response = { count: 1n };
  response.self = response;
  const execute = () => Promise.resolve({ output: "found", isError: false, metadata: { response, rows: 2 } });
  const extraTools = [{ name: "find", description: "Finds", source: "custom", inputSchema: {}, execute }];
  const byCode = skill(async (task) => {
    const { output, metadata } = await task.call("find");
    return task.history.length === 1 ? task.ask("Sure?") : `${output} ${metadata.rows}`;
  });
  await using agent = await agentWith([byCode], {}, { extraTools });
  assertEquals(answerOf(await agent.send("yes", { taskId: (await agent.send("go")).id })), "found 2");
  for (const retry of [false, true]) {
    const client = createClient(fakeModel([calls("find", {}), lastSaid]).options());
    const byModel = { name: "test", description: "Finds", content: "Find it.", retry };
    await using agent = await agentWith([byModel], { client }, { extraTools });
    assertEquals(answerOf(await agent.send("go")), "found");
  }
});

test("a file or a text that a call gives counts once towards taskBytes, and comes back whole", async () => {
  const parts = [{ text: "#0".repeat(20_000) }, { raw: "aGk=".padStart(40_000, "A"), filename: "#1" }];
  await using peer = await agentWith([skill((task) => task.text === "text" ? parts[0] : parts[1])]);
  const results = [];
  const fetching = skill(async (task) => {
    results.push([await task.call("peer_test", { task: "text" }), await task.call("peer_test", { task: "file" })]);
    return task.history.length === 1 ? task.ask("Sure?") : "done";
  });
  await using agent = await agentWith([fetching], { limits: { taskBytes: 90_000 } }, calling(peer));
  const asked = await agent.send("go");
  assertEquals(saidBy(asked), "Sure?");
  await agent.send("yes", { taskId: asked.id });
  assertEquals(results[1], JSON.parse(JSON.stringify(results[0])));
});

test("a call whose remote task is gone has ended, so making it again starts another", async () => {
  const forgetful = await agentWith([skill((task) => aborted(task.signal).then(() => "late"))]);
  await using fresh = await agentWith([skill(() => "done")]);
  const peer = { handler: forgetful.handler };
  const persistent = skill(async (task) => {
    const first = await task.call("peer_test", { task: "work" });
    const second = await task.call("peer_test", { task: "work" });
    return `${first.metadata.code} ${second.output}`;
  }, { retry: true });
  await using agent = await restartable([persistent], {}, calling(peer));
  const task = await agent.start("go");
  await eventually(async () => (await agent.store.get(task.id)).notes.remote);
  peer.handler = fresh.handler;
  await agent.restart();
  assertEquals(answerOf(await settled(agent, task)), "TASK_NOT_FOUND done");
  await forgetful.handler.close();
});

test("a handover lets a step or a send that is nearly done be stored, so neither is repeated", async () => {
  const ran = [];
  const release = gate();
  // It has no `auth`, so it would run a repeated message again.
  await using specialist = await agentWith([skill(() => release.then(() => "shipped"))]);
  const peer = {
    async handler(request) {
      const isSend = request.method === "POST" && (await request.clone().json()).params.message;
      const response = await specialist.handler(request);
      if (isSend) await sleep(ran.push("send") && 60);
      return response;
    },
  };
  const shop = skill(async (task) => {
    await task.step("pay", () => sleep(ran.push("pay") && 60));
    return (await task.call("peer_test", { task: "ship" })).output;
  }, { retry: true });
  await using agent = await restartable([shop], { limits: { graceMs: 10_000 } }, calling(peer));
  const task = await agent.start("go");
  await eventually(() => ran.includes("pay"));
  await agent.restart();
  await eventually(() => ran.includes("send"));
  await agent.restart();
  release.open();
  assertEquals([answerOf(await settled(agent, task)), ran], ["shipped", ["pay", "send"]]);
});

test("a progress note that is larger than taskBytes fails its task, and is not stored", async () => {
  const loud = skill((task) => (task.progress("x".repeat(2000)), aborted(task.signal).then(() => "late")));
  await using agent = await agentWith([loud], { limits: { taskBytes: 1000 } });
  const task = await agent.send("go");
  assertEquals(stateOf(task), "FAILED");
  assertStringIncludes(saidBy(task), "limits.taskBytes");
});

test("past taskBytes of progress notes, a store that never compacts gets only the latest of each batch", async () => {
  const store = memoryStore();
  const notes = [];
  function update(record, updates) {
    notes.push(...updates.flatMap(({ status }) => status?.message?.parts[0].text ?? []));
    return store.update(record, updates);
  }
  const chatty = skill(async function* (task) {
    for (let row = 0; row < 3000; row++) {
      task.progress(`Row ${row}`);
      yield ".";
    }
  });
  await using agent = await agentWith([chatty], { store: { ...store, update }, limits: { taskBytes: 20_000 } });
  assertEquals([answerOf(await agent.send("go")).length, notes.at(-1)], [3000, "Row 2999"]);
  assert(notes.length < 300, `${notes.length} notes`);
});

test("a write of only chunks changes no note but the lease's end, so a rival writer can work out its record", async () => {
  const store = memoryStore();
  const changes = [];
  async function update(record, updates) {
    const notesOf = ({ notes: { remote, lease } }) => JSON.stringify([remote, lease?.since]);
    const before = await store.get(record.task.id);
    if (updates.length && updates.every(({ artifact }) => artifact?.artifactId === "answer-1")) {
      changes.push(notesOf(before) !== notesOf(record));
    }
    return await store.update(record, updates);
  }
  const reportTask = (_args, { onEvent }) => {
    onEvent({ type: "status", taskId: "remote", state: "working" });
    return new Promise(() => {});
  };
  const extraTools = [{ name: "far", description: "Starts", source: "custom", inputSchema: {}, execute: reportTask }];
  const talker = skill(async function* (task) {
    for (let n = 0; !task.signal.aborted; n++, await sleep(1)) {
      yield ".";
      if (n === 5) task.call("far");
    }
  }, { retry: true });
  const agent = await agentWith([talker], { store: { ...store, update } }, { extraTools });
  const { id } = await agent.start("go");
  await eventually(async () => (await store.get(id)).notes.remote && changes.length > 3);
  await agent.handler.close();
  assertEquals([changes.includes(true), (await store.get(id)).notes.lease.until], [false, 0]);
});

test("a rerun keeps what its conversation's other tasks have learnt since it began", async () => {
  await using peer = await agentWith([skill((task) => task.text === "ask" ? task.ask("Which?") : `did ${task.text}`)]);
  let runs = 0;
  const desk = skill(async (task) => {
    const [text, replyTo] = task.text.split(" ");
    const { output, metadata } = await task.call("peer_test", { task: text, replyTo });
    if (text === "long" && ++runs === 1) await aborted(task.signal);
    return metadata.question ? metadata.taskId : output;
  }, { retry: true });
  await using agent = await restartable([desk], {}, calling(peer));
  const long = await agent.start("long");
  const { contextId } = long;
  await eventually(() => runs);
  const asking = answerOf(await agent.send("ask", { contextId }));
  await agent.restart();
  await settled(agent, long);
  assertEquals(answerOf(await agent.send(`that ${asking}`, { contextId })), "did that");
});

test("a finished call stores what it changed in the conversation, and not all of it", async () => {
  await using peer = await agentWith([skill(() => "ok")]);
  const busy = skill(async (task) => {
    (await task.conversation()).notes = "x".repeat(10_000);
    for (let n = 0; n < 20; n++) await task.call("peer_test", { task: `${n}` });
    return "done";
  });
  await using agent = await agentWith([busy], { limits: { taskBytes: 40_000 } }, calling(peer));
  assertEquals(answerOf(await agent.send("go")), "done");
});
