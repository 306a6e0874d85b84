import { assertEquals, assertRejects } from "@std/assert";
import { Queue } from "../../src/lib/queue.ts";

Deno.test("a queue gives its waiting items before its failure, and takes none after it", async () => {
  const queue = new Queue();
  const read = [];
  const reading = (async () => {
    for await (const item of queue) read.push(item);
  })();
  queue.push(1);
  queue.push(2);
  queue.fail(new Error("broken"));
  queue.push(3);
  await assertRejects(() => reading, Error, "broken");
  assertEquals(read, [1, 2]);
});

Deno.test("a full queue pauses every producer until the consumer reads or leaves", async () => {
  const queue = new Queue(2);
  assertEquals(queue.push(1), undefined);
  const paused = [queue.push(2), queue.push(3)];
  assertEquals(paused.map((pause) => pause instanceof Promise), [true, true]);
  for await (const _ of queue) {
    await Promise.all(paused);
    queue.push(4);
    paused.push(queue.push(5));
    break;
  }
  await paused[2];
  assertEquals(queue.push(6), undefined);
});
