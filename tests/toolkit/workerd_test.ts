import { assertEquals } from "@std/assert";
import { Response as WorkerResponse } from "miniflare";
import { bundle, startWorkerd } from "../cloudflare/workerd.ts";
import { lockOf, releasedAgent } from "./releases.ts";

Deno.test("toolkits at the top of a Worker work, though requests end in mid-load", async () => {
  const agent = await releasedAgent();
  const options = { mcpConfig: { agents: { bill: { card: "https://bill.example" } } }, lock: await lockOf(agent) };
  const code = await bundle(import.meta.resolve("./module_level_worker.ts"));
  let asked;
  let holdsNext = false;
  await using workerd = await startWorkerd([{
    name: "main",
    script: `globalThis.OPTIONS = ${JSON.stringify(options)};${code}`,
    serviceBindings: { ASKED: () => asked.promise.then(() => new WorkerResponse("left")) },
    async outboundService(request) {
      if (holdsNext) {
        holdsNext = false;
        asked.resolve();
        return await new Promise(() => {});
      }
      const init = { method: request.method, headers: [...request.headers], body: await request.text() || undefined };
      const response = await agent.fetch(request.url, init);
      return new WorkerResponse(await response.text(), { status: response.status, headers: [...response.headers] });
    },
  }]);
  const get = async (path) => await (await fetch(workerd.urls[0] + path)).text();
  async function leave(path) {
    [asked, holdsNext] = [Promise.withResolvers(), true];
    assertEquals(await get(`${path}/leave`), "left");
  }

  const listed = [await get("/locked/list"), await get("/plain/list")];
  assertEquals([listed, agent.methods], [["Bill_ask,Bill_split", "TOOLKIT_NOT_READY"], []]);
  for (const name of ["/locked", "/plain"]) {
    await leave(`${name}/call`);
    assertEquals(await Promise.all([1, 2, 3].map(() => get(`${name}/call`))), ["answer", "answer", "answer"]);
    await leave(`${name}/refresh`);
    assertEquals([await get(`${name}/refresh`), await get(`${name}/list`)], ["refreshed", "Bill_ask,Bill_split"]);
  }
  assertEquals(workerd.logs(), "");
});
