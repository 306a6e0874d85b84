import { assertEquals } from "@std/assert";
import * as callcard from "../../mod.ts";
import { callerAt, message, stateOf, textOf } from "../cloudflare/caller.ts";
import { until } from "../cloudflare/workerd.ts";
import { ownStore } from "./own_store.ts";
import { setupOf } from "./released/agent.ts";

async function served(store, { gate }) {
  const posts = [];
  const post = (_, { body }) => (posts.push(body), Promise.resolve(new Response()));
  const { toolkit, ...options } = await setupOf(callcard, { post, gate });
  const { url, stop } = await callcard.serve(toolkit, "127.0.0.1:0", { ...options, store });
  return { ...callerAt(url, "ann"), posts, [Symbol.asyncDispose]: stop };
}

Deno.test("a store with only the nine required methods serves two instances", async () => {
  const store = ownStore();
  const stepped = [];
  const hang = async (task) => {
    await task.step("once", () => stepped.push(task.text));
    await new Promise((resolve) => task.signal.addEventListener("abort", resolve));
  };
  await using second = await served(store, { gate: (task) => task.step("once", () => stepped.push(task.text)) });
  let handedOver;
  {
    await using first = await served(store, { gate: hang });
    const hook = { taskPushNotificationConfig: { url: "https://hooks.test/" } };
    assertEquals(textOf(await first.send(message("echo", "news"), hook)), "news");
    await until(() => first.posts.length === 3, "the webhook is notified");
    const asked = await first.send(message("greet", "knock"));
    assertEquals(textOf(await second.send(message("greet", "Ann", { taskId: asked.id }))), "Hello, Ann");

    const stream = await first.stream(message("once", "canceled"));
    await until(() => stepped.length === 1, "the step has run");
    assertEquals(textOf(await second.cancel(stream.task.id)), "begun ");
    assertEquals(stateOf((await stream.all()).at(-1).statusUpdate), "canceled");
    handedOver = await first.start(message("again", "handed over"));
    await until(async () => (await store.get(handedOver.id)).task.artifacts?.length === 2, "the step is stored");
  }
  await until(async () => stateOf(await second.get(handedOver.id)) === "completed", "the other instance has ended it");
  const { tasks } = await second.list({ includeArtifacts: true });
  assertEquals(tasks.map(textOf), ["begun and ended", "begun ", "Hello, Ann", "news"]);
  assertEquals(stepped, ["canceled", "handed over"]);
});
