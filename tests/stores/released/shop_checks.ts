// What must hold of a store that commit 4d2293e wrote, once today's code serves it. The fixtures were dumped while two
// tasks waited for an answer, one ran on after its call had returned, and one was in the middle of its call.
import { assertEquals } from "@std/assert";
import { callerAt, message, stateOf, textOf } from "../../cloudflare/caller.ts";
import { until } from "../../cloudflare/workerd.ts";
import { fixture } from "./checks.ts";

const isOver = (task) => !["submitted", "working"].includes(stateOf(task));

/** `heard` is that of the shop's bank. */
export async function checkShop(url, name, heard) {
  const { asked, relayed, quick, slow } = JSON.parse(fixture(`4d2293e/${name}.json`));
  const ann = callerAt(url, "ann");
  for (const task of [asked, relayed]) assertEquals(await ann.get(task.id), task);
  assertEquals([(await ann.list({})).tasks.length, (await ann.as("bob").list({})).tasks], [4, []]);

  const ended = ({ id }) => until(() => ann.get(id).then((task) => isOver(task) && task), "it ends");
  assertEquals(textOf(await ended(quick)), "receipt 3,paid quick,shipped");
  assertEquals(textOf(await ended(slow)), "receipt 5,paid slow,shipped");
  assertEquals(textOf(await ann.send(message("confirm", "yes", { taskId: asked.id }))), "receipt 1,yes");

  await ann.cancel(relayed.id);
  await until(() => heard.length, "the remote task is canceled");
  // Nothing was charged or sent again.
  assertEquals(heard, ["CancelTask asking"]);
}
