import { assertEquals } from "@std/assert";
import { mergedPage } from "../../src/server/tasks/listing.ts";
import { agentWith, byName, skill } from "./kit.ts";

Deno.test("a page stops at a size, and a task that is larger than a page has one to itself", async () => {
  await using agent = await agentWith([skill(() => "ok")], { auth: byName });
  const ann = agent.as("ann");
  for (const megabytes of [0, 1.5, 1.5, 1.5, 6]) await ann.send("x".repeat(megabytes * 1e6 + 1));
  const lengths = [];
  let page;
  do {
    page = await ann.ok("ListTasks", { pageToken: page?.nextPageToken });
    lengths.push(page.tasks.length);
  } while (page.nextPageToken);
  assertEquals([lengths, page.totalSize], [[1, 2, 2], 5]);
});

Deno.test("pages of several stores are merged only as far as the shortest that has more", () => {
  const page = (ids, nextPageToken) => {
    const tasks = [...ids].map((id) => ({ id, status: { timestamp: "t" } }));
    return { tasks, nextPageToken, pageSize: 10, totalSize: 5 };
  };
  const { tasks, nextPageToken } = mergedPage(page("zx", "more"), page("yba", ""));
  assertEquals([tasks.map(({ id }) => id).join(""), JSON.parse(atob(nextPageToken))], ["zyx", ["t", "x"]]);
  assertEquals(mergedPage(page("zx", ""), page("yba", "")).nextPageToken, "");
});
