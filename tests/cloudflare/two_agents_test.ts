import { assertEquals, assertRejects } from "@std/assert";
import { callerAt, message, textOf } from "./caller.ts";
import { bundle, startWorkerd } from "./workerd.ts";

Deno.test("an agent whose binding leads to another agent's objects is refused by them", async () => {
  await using workerd = await startWorkerd([{
    name: "agents",
    script: await bundle(import.meta.resolve("./two_agents.ts")),
    durableObjects: { SHARDS: { className: "Shard", useSQLite: true } },
  }]);
  const [hr, it] = ["hr", "it"].map((name) => callerAt(`${workerd.urls[0]}/${name}`, "ann"));
  const task = await hr.send(message("who", "?"));
  assertEquals(textOf(task), "hr");
  for (const call of [() => it.get(task.id), () => it.list({}), () => it.send(message("who", "?"))]) {
    await assertRejects(call, Error, 'its own class and "binding"');
  }
});
