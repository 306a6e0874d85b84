import { assert } from "@std/assert";
import { FLAGS } from "../cloudflare/workerd.ts";
import { bundle, bundleFile, outputOf } from "./bundle.ts";
import { openPage } from "./chromium.ts";
import { chromiumTest, nodeTest } from "./programs.ts";
import { startAgent } from "./servers.ts";
import { NAMES, runCase } from "./suite/mod.ts";
import { startWorker } from "./workerd.ts";

async function eachCase(t, outcomeOf) {
  for (const name of NAMES) {
    await t.step(name, async () => {
      const outcome = await outcomeOf(name);
      assert(outcome === "passed", outcome);
    });
  }
}

Deno.test("the suite passes in Deno", async (t) => {
  await using agent = await startAgent();
  await eachCase(t, (name) => runCase(name, agent.url));
});

nodeTest("the suite passes in Node, which then exits by itself", async (t, node) => {
  await using agent = await startAgent();
  await using script = await bundleFile(import.meta.resolve("./runners/node.ts"));
  const outcomes = JSON.parse(await outputOf(node, [script.path, agent.url]));
  await eachCase(t, (name) => outcomes[name]);
});

for (const [mode, compatibilityFlags] of Object.entries(FLAGS)) {
  Deno.test(`the suite passes in workerd, ${mode}`, async (t) => {
    await using agent = await startAgent();
    await using worker = await startWorker(await bundle(import.meta.resolve("./runners/workerd.ts")), agent.url, {
      compatibilityFlags,
    });
    await eachCase(t, async (name) => (await fetch(worker.url, { method: "POST", body: name })).text());
  });
}

chromiumTest("the suite passes in Chromium", async (t, chromium) => {
  await using tab = await openPage(chromium, await bundle(import.meta.resolve("./suite/mod.ts")));
  await using agent = await startAgent({ cors: [tab.origin] });
  const run = async ([name, url]) => (await import("/script.js")).runCase(name, url);
  await eachCase(t, (name) => tab.page.evaluate(run, [name, agent.url]));
});
