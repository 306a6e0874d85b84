import { assert, assertEquals } from "@std/assert";
import { Ranking } from "../../src/stores/room.ts";

Deno.test("a ranking knows its first item through any changes, without comparing them all", () => {
  let seed = 1;
  const random = (below) => (seed = seed * 48271 % 2147483647) % below;
  let comparisons = 0;
  const ranking = new Ranking(({ score }) => (comparisons += 0.5, score));
  const all = Array.from({ length: 300 }, (_, order) => ({ score: 0, order }));
  const ranked = new Set();
  for (let change = 0; change < 5000; change++) {
    const item = random(4) === 0 && ranking.items[0] || all[random(all.length)];
    if (random(3) === 0 && ranked.delete(item)) ranking.delete(item);
    else {
      item.score = random(1000);
      ranked.add(item);
      ranking.update(item);
    }
    assertEquals(ranking.items[0]?.score ?? -1, Math.max(-1, ...[...ranked].map(({ score }) => score)));
  }
  assert(comparisons < 5000 * 20, `${comparisons} comparisons`);
});
