import { defineTool } from "../../mod.ts";
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { calling } from "../server/delegation_kit.ts";
import { agentWith, answerOf, skill } from "../server/kit.ts";
import { check, cpuMs, growth } from "./measure.ts";

/** Does `each` as often as the task's text says. */
const repeating = (each) =>
  skill(async (task) => {
    for (let row = 0; row < Number(task.text); row++) await each(task, row);
    return "ok";
  });

/** The server's CPU time for a skill's work, at a usual size and at ten times it. */
export async function skills() {
  await using peer = await agentWith();
  const toolkit = {
    ...calling(peer),
    extraTools: [defineTool({ name: "poll", description: "Polls", run: () => "no" })],
  };
  const inTask = async (name, usual, each) => {
    await using agent = await agentWith([repeating(each)], {}, toolkit);
    // A call costs more until its conversation remembers as many remote tasks as it ever will.
    const more = { contextId: crypto.randomUUID() };
    const run = async (size) => check(name, answerOf(await agent.send(String(size), more)), "ok");
    return await growth(name, usual, (size) => cpuMs(() => run(size)));
  };
  const inConversation = async (name, usual, parts) => {
    const store = sqliteStore(":memory:");
    // A turn costs more until the history is full, since it is given more.
    const options = { store, limits: { historyBytes: 8192 } };
    const agent = await agentWith([skill(async (task) => (await task.contextMessages(), "ok"))], options);
    const run = async (size) => {
      const more = { contextId: crypto.randomUUID(), parts };
      for (let turn = 0; turn < size; turn++) check(name, answerOf(await agent.send("", more)), "ok");
    };
    const row = await growth(name, usual, (size) => cpuMs(() => run(size)));
    await agent.handler.close();
    await store.close();
    return row;
  };
  return [
    await inTask("Steps in a task", 1000, (task, row) => task.step(`row ${row}`, () => row)),
    await inTask("Equal calls of a tool in a task", 100, (task) => task.call("poll")),
    await inTask("Calls of an agent in a task", 50, (task, row) => task.call("peer_scripted", { task: `row ${row}` })),
    await inConversation("Turns with a photo and `contextMessages`, on SQLite", 12, [{ raw: "QUJD".repeat(75_000) }]),
    await inConversation("Turns of text and `contextMessages`, on SQLite", 30, [{ text: "word ".repeat(400) }]),
  ];
}
