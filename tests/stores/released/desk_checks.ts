// What must hold of the desk's and billing's stores from commit 4d2293e, once today's code serves both. Each task's
// order is named for where it stood when they were dumped.
import { assertEquals } from "@std/assert";
import { readInputRequest, writeInputAnswer } from "../../../src/protocol/extensions/structured_input.ts";
import { callerAt, message, stateOf, textOf } from "../../cloudflare/caller.ts";
import { until } from "../../cloudflare/workerd.ts";

/** Answers the task's open question as a person. */
export function answer(caller, task, data = { ok: true }) {
  const { id } = task.status.message.parts.map(readInputRequest).find(Boolean);
  const parts = [writeInputAnswer({ id, data, answeredBy: "person" })];
  return caller.send(message(undefined, "", { taskId: task.id, parts }));
}

export async function checkDesk({ url, did }, ids) {
  const ann = callerAt(url, "ann");
  const settled = (id) => until(() => ann.get(id).then((task) => !/work|subm/.test(stateOf(task)) && task), "it stops");
  const { contextId: _, taskId, ...first } = (await ann.get(ids.relayed)).history[0];
  assertEquals((await ann.send(first)).id, taskId, "a message that the release took is known when it comes again");
  const outcomes = {};
  for (const [order, id] of Object.entries(ids)) {
    let task = await settled(id);
    if (order === "needsInput") task = await answer(ann, task, { order });
    const asked = [];
    while (stateOf(task) === "input_required" && asked.length < 3) {
      asked.push(task.status.message.parts[0].text);
      task = await answer(ann, task);
    }
    outcomes[order] = [...asked, textOf(task)];
  }
  assertEquals(outcomes, {
    needsInput: ["May I quote?", "Refund it?", "quote needsInput true, refund true"],
    relayed: ["May I quote?", "Refund it?", "quote relayed true, refund true"],
    approving: ["Refund it?", "quote approving true, refund true"],
    paid: ["quote paid true, refund true"],
    modelRelayed: ["May I quote?", "quote modelRelayed true"],
    modelQuoted: ["quote modelQuoted true"],
  });
  assertEquals(did, ["look needsInput", "pay needsInput", "pay relayed", "pay approving"]);
}
