import { assertEquals } from "@std/assert";
import { StoreFeed } from "../../src/stores/feed.ts";
import { chunk, hearing } from "./records.ts";

const watching = (feed, version) => hearing({ watch: (id, listener) => feed.add(id, listener, version) }, "t");

Deno.test("news of this process's own write costs no read, even when it comes first", async () => {
  let reads = 0;
  const feed = new StoreFeed({ tail: () => Promise.resolve(void reads++) });
  const heard = watching(feed);
  const write = Promise.withResolvers();
  const writing = feed.writing("t", 2, [chunk("a")], write.promise);
  feed.changed("t", 2);
  write.resolve(true);
  await writing;
  feed.changed("t", 2);
  assertEquals([reads, heard.calls], [0, [{ version: 2, updates: [chunk("a")] }]]);
});

Deno.test("a write that was stored although it seemed to fail is still announced", async () => {
  const feed = new StoreFeed({ tail: () => Promise.resolve({ version: 2, base: 2, entries: new Map() }) });
  const heard = watching(feed, 1);
  const writing = feed.writing("t", 2, [], Promise.reject(new Error("connection lost")));
  feed.changed("t", 2);
  await writing.catch(() => {});
  await heard.until(({ version }) => version === 2);
  assertEquals(heard.calls, [{ version: 2, updates: undefined }]);
});

Deno.test("a failed read of the log is tried again, though no more news comes", async () => {
  const tail = { version: 3, base: 1, entries: new Map([[3, JSON.stringify([chunk("a")])]]) };
  let reads = 0;
  const feed = new StoreFeed({ tail: () => reads++ ? Promise.resolve(tail) : Promise.reject(new Error("down")) });
  const heard = watching(feed, 1);
  feed.changed("t", 3);
  await heard.until(({ version }) => version === 3);
  assertEquals(heard.calls, [{ version: 2, updates: [] }, { version: 3, updates: [chunk("a")] }]);
});

Deno.test("news of a task that has since expired asks for one fresh read", async () => {
  const feed = new StoreFeed({ tail: () => Promise.resolve(undefined) });
  const heard = watching(feed, 1);
  feed.changed("t", 2);
  await heard.until(() => true);
  assertEquals(heard.calls, [{ version: undefined, updates: undefined }]);
});
