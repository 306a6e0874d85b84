import { assert, assertEquals, assertNotEquals, assertRejects } from "@std/assert";
import { Placement } from "../../src/adapters/cloudflare/placement.ts";
import { message, textOf } from "./caller.ts";
import { startAgent } from "./workerd.ts";

const times = (length, make) => Promise.all(Array.from({ length }, (_, n) => make(n)));
const shardOf = ({ id }) => id.split("-")[0];
const shardsOf = (tasks) => new Set(tasks.map(shardOf)).size;

async function pagesOf(caller, params) {
  const pages = [await caller.list(params)];
  while (pages.at(-1).nextPageToken) {
    pages.push(await caller.list({ ...params, pageToken: pages.at(-1).nextPageToken }));
  }
  return pages;
}

Deno.test("tasks are shared among the shards", async (test) => {
  await using agent = await startAgent();
  const { near, far, probe } = agent;
  const either = (n) => n % 2 ? near : far;

  await test.step("one caller's tasks spread", async () => {
    assert(shardsOf(await times(48, (n) => either(n).send(message("echo", "a")))) >= 8);
    assert(shardsOf(await times(48, (n) => either(n).send(message("echo", "a", { contextId: `chat-${n}` })))) >= 8);
  });

  await test.step("a conversation stays in one shard, whoever named it, and is its caller's alone", async () => {
    const { contextId: made } = await near.send(message("echo", "a"));
    for (const contextId of [made, "mine"]) {
      const turns = [];
      for (let n = 0; n < 5; n++) turns.push(await either(n).send(message("count", "a", { contextId })));
      assertEquals([turns.map(textOf), shardsOf(turns)], [["1", "2", "3", "4", "5"], 1]);
      assertEquals((await far.list({ contextId })).totalSize, contextId === made ? 6 : 5);
      assertEquals(textOf(await far.as("bob").send(message("count", "a", { contextId }))), "1");
    }
  });

  await test.step("a repeated message gets the first task and runs once", async () => {
    for (const [text, fields] of [["a", {}], ["b", { contextId: "repeats" }]]) {
      const sent = message("run", text, fields);
      const tasks = await times(8, (n) => either(n).send(sent));
      assertEquals([new Set(tasks.map(({ id }) => id)).size, probe.count(`run/${text}`)], [1, 1]);
      assertNotEquals((await far.as("bob").send(sent)).id, tasks[0].id);
    }
  });

  await test.step("a list merges the shards, newest first, in full pages with one total", async () => {
    const cy = far.as("cy");
    const tasks = await times(30, (n) => cy.send(message(n < 6 ? "ask" : "echo", "a")));
    const order = tasks.map(({ id, status }) => `${status.timestamp} ${id}`).sort().reverse();
    for (const [pageSize, sizes] of [[7, [7, 7, 7, 7, 2]], [15, [15, 15]], [undefined, [30]]]) {
      const pages = await pagesOf(cy, { pageSize });
      assertEquals(pages.flatMap((page) => page.tasks).map(({ id, status }) => `${status.timestamp} ${id}`), order);
      assertEquals(pages.map((page) => page.tasks.length), sizes);
      for (const page of pages) assertEquals([page.totalSize, page.pageSize], [30, pageSize ?? 50]);
    }
    const waiting = await cy.list({ status: "TASK_STATE_INPUT_REQUIRED", pageSize: 1 });
    assertEquals([waiting.tasks.length, waiting.totalSize], [1, 6]);
    const { tasks: done } = await cy.list({ status: "TASK_STATE_COMPLETED", includeArtifacts: true });
    assertEquals(done.map(textOf), Array(24).fill("hello a"));
    await assertRejects(() => cy.list({ pageToken: "nonsense" }), Error, "INVALID_PARAMS");
    assertEquals(await far.as("dee").list({}), { tasks: [], nextPageToken: "", pageSize: 50, totalSize: 0 });
  });

  await test.step("a list pages through tasks that are all in one shard", async () => {
    const eve = far.as("eve");
    await times(3, () => eve.send(message("echo", "a", { contextId: "only" })));
    assertEquals((await pagesOf(eve, { pageSize: 2 })).map((page) => page.tasks.length), [2, 1]);
  });

  await test.step("made-up ids make no further objects", async () => {
    await times(60, async (n) => {
      const id = n % 2 ? `${n.toString(16).padStart(12, "0")}-${crypto.randomUUID()}` : `shard-${n}`;
      await assertRejects(() => far.get(id), Error, "TASK_NOT_FOUND");
      await far.send(message("echo", "a", { contextId: id }));
    });
    assertEquals(Object.keys((await agent.inside()).objects).length, 16);
  });
});

Deno.test("anonymous tasks spread even with one guessable message id, and are listed only by their conversation", async () => {
  await using agent = await startAgent({ anonymous: true });
  const repeated = message("echo", "a");
  assertEquals(new Set((await times(8, () => agent.far.send(repeated))).map(({ id }) => id)).size, 1);
  const sent = message("echo", "a", { messageId: "1" });
  const tasks = await times(48, () => agent.far.send(sent));
  assert(shardsOf(tasks) >= 8);
  assertEquals((await agent.near.list({})).totalSize, 0);
  assertEquals((await agent.near.list({ contextId: tasks[0].contextId })).tasks.map(({ id }) => id), [tasks[0].id]);
});

Deno.test("every task and conversation stays reachable when the number of shards changes", async () => {
  const persist = await Deno.makeTempDir();
  const conversations = Array.from({ length: 12 }, (_, n) => ({ contextId: `chat-${n}`, turns: 0 }));
  const tasks = [];
  try {
    for (const [round, shards] of [16, 48, 16].entries()) {
      await using agent = await startAgent({ persist, agent: { shards } });
      const { far } = agent;
      for (const task of tasks) assertEquals(await far.get(task.id), task);
      if (round < 2) conversations.push(...Array.from({ length: 24 }, () => ({ turns: 0 })));
      await Promise.all(conversations.map(async (conversation) => {
        const task = await far.send(message("count", "a", { contextId: conversation.contextId }));
        conversation.contextId = task.contextId;
        tasks.push(task);
        assertEquals(textOf(task), `${++conversation.turns}`);
        assertEquals((await far.list({ contextId: task.contextId })).totalSize, conversation.turns);
      }));
      if (round < 2) assertEquals((await far.list({})).totalSize, tasks.length);
    }
    assert(shardsOf(tasks) > 16);
  } finally {
    await Deno.remove(persist, { recursive: true });
  }
});

Deno.test("a conversation that its caller named is placed by SHA-256, as stored ones were", async () => {
  const call = { op: "listTasks", params: { contextId: "chat" } };
  // printf '["@ann","chat"]' | sha256sum
  assertEquals(await new Placement(256, String).shardOf(call, { id: "ann" }), 0xf6d118c0 % 16);
});
