import { assertEquals } from "@std/assert";
import { createHandler, createToolkit } from "../../mod.ts";
import { legacySse, modern, sessionful } from "../mcp/official_server.ts";
import { fakeModel } from "../model/fake_model.ts";
import { answeredBy, bundle, concurrentTests, FLAGS, startWorkerd } from "./workerd.ts";

const test = concurrentTests("a request that ends harms no other that uses what a module holds");

/** Each use, its answer, and the requests of its own during which a Worker's request ends, in turn. */
const USES = [
  ["agent", "hi", [/secret.test/, /login.test/, /GET https:..desk/, /POST https:..desk/]],
  ["search", "Desk_ask", [/desk.test/]],
  ["model", "hi", [/model.test/]],
  ["saving", "hi", [/database.test/]],
  ["modern", "hi", [/server\/discover/, /tools\/list/, /tools\/call/]],
  ["sessionful", "hi", [/"initialize"/, /initialized/, /tools\/list/, /tools\/call/]],
  ["sse", "hi", [/GET https:..sse/, /tools\/list/, /tools\/call/]],
];

for (const [mode, compatibilityFlags] of Object.entries(FLAGS)) {
  test(mode, async (t) => {
    const skills = [{ name: "ask", description: "Answers", run: (task) => task.text }];
    const hosts = {
      desk: createHandler(await createToolkit({ skills }), { a2a: { name: "Desk" } }),
      login: () => Response.json({ access_token: "a-token", expires_in: 3600 }),
      secret: () => new Response("a-secret"),
      database: () => new Response("saved"),
      model: fakeModel(() => "hi").handler,
      modern: modern(),
      sessionful: sessionful(),
      sse: legacySse(),
    };
    let cut;
    await using workerd = await startWorkerd([{
      name: "shared",
      script: await bundle(import.meta.resolve("./shared.ts")),
      compatibilityFlags,
      durableObjects: { HOLDERS: "Holder" },
      serviceBindings: { LEAVE: () => cut.promise.then(() => new Response("left")) },
      outboundService: answeredBy(async (request) => {
        if (cut?.at?.test(`${request.method} ${request.url} ${await request.clone().text()}`)) {
          cut.at = undefined;
          await new Promise(() => cut.resolve());
        }
        return await hosts[new URL(request.url).hostname.split(".")[0]](request);
      }),
    }]);
    const get = async (path) => await (await fetch(workerd.url + path, { signal: AbortSignal.timeout(30_000) })).text();

    for (const [use, answer, cuts] of USES) {
      await t.step({
        name: use,
        sanitizeOps: false,
        sanitizeResources: false,
        sanitizeExit: false,
        async fn() {
          for (const at of cuts) {
            cut = { at, ...Promise.withResolvers() };
            assertEquals(await get(`/${use}?leave`), "left");
          }
          const answers = await Promise.all(["", "", "?object", "?object"].map((query) => get(`/${use}${query}`)));
          assertEquals([...answers, await get(`/${use}`)], Array(5).fill(answer));
        },
      });
    }
    assertEquals(workerd.logs(), "");
  });
}
