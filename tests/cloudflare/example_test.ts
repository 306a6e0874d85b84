import { assertEquals, assertFalse, assertStringIncludes } from "@std/assert";
import { parse } from "jsonc-parser";
import { agent, agentTools, createHandler, createToolkit, serve } from "../../mod.ts";
import { bearerAuth } from "../../src/auth/mod.ts";
import { folderWith } from "../cli/kit.ts";
import { codeBlocks } from "../package/manual.ts";
import { read } from "../package/project.ts";
import { outputOf, PEERS } from "../runtimes/bundle.ts";
import { answeredBy, FLAGS, startWorkerd, until } from "./workerd.ts";

const skills = [{ name: "help", description: "Helps", run: (task) => `${task.text} Restart it.` }];

/** Reads an example's wrangler file, and builds it as that says. */
async function built(name) {
  const cwd = new URL(`../../examples/${name}/`, import.meta.url);
  const wrangler = parse(await Deno.readTextFile(new URL("wrangler.jsonc", cwd)));
  const args = wrangler.build.command.split(" ").slice(1);
  assertEquals(args.splice(args.indexOf("--output"), 2)[1], wrangler.main);
  return { wrangler, script: await outputOf(Deno.execPath(), args, { cwd }) };
}

/** Whatever the example fetches is answered here by a help desk, once `before` has resolved. */
async function start({ wrangler, script }, { token = "desk-secret", before, ...options } = {}) {
  const desk = createHandler(await createToolkit({ skills }), { auth: bearerAuth({ front: "desk-secret" }) });
  const objects = wrangler.durable_objects?.bindings ?? [];
  return await startWorkerd([{
    name: wrangler.name,
    script,
    compatibilityDate: wrangler.compatibility_date,
    bindings: { ...wrangler.vars, AGENT_TOKEN: "front-secret", DESK_TOKEN: token },
    durableObjects: Object.fromEntries(objects.map(({ name, class_name: className }) => [
      name,
      { className, useSQLite: wrangler.migrations[0].new_sqlite_classes.includes(className) },
    ])),
    outboundService: answeredBy(async (request) => {
      assertEquals(new URL(request.url).origin, wrangler.vars.DESK_URL);
      await before?.(request);
      return await desk(request);
    }),
    ...options,
  }]);
}

Deno.test("the example that calls an agent answers many requests at once, while others are abandoned", async (t) => {
  const example = await built("worker");
  for (const [mode, compatibilityFlags] of Object.entries(FLAGS)) {
    await t.step(mode, async () => {
      const seen = { cards: 0, held: 0 };
      const card = Promise.withResolvers();
      async function before(request) {
        if (request.method === "GET") return seen.cards++, await card.promise;
        if ((await request.clone().text()).includes("Leaving")) await new Promise(() => seen.held++);
      }
      await using workerd = await start(example, { before, compatibilityFlags });
      const ask = async (body, signal) => await (await fetch(workerd.url, { method: "POST", body, signal })).text();
      const texts = Array.from({ length: 20 }, (_, n) => `${n} is frozen.`);

      /** Twenty callers ask, while some who came before them leave. */
      async function round(leavers, haveArrived) {
        const leaving = new AbortController();
        const left = Array.from({ length: leavers }, () => ask("Leaving", leaving.signal).catch(({ name }) => name));
        await until(haveArrived, "those who will leave are waiting for the agent");
        const answers = Promise.all(texts.map((text) => ask(text)));
        leaving.abort();
        assertEquals(await Promise.all(left), Array(leavers).fill("AbortError"));
        card.resolve();
        assertEquals(await answers, texts.map((text) => `${text} Restart it.`));
      }
      await round(1, () => seen.cards > 0);
      const { cards, held } = seen;
      await round(5, () => seen.held >= held + 5);
      assertEquals([cards <= 2, seen.cards, workerd.logs()], [true, cards, ""]);
    });
  }
});

Deno.test("the example that serves an agent calls another with a secret, and does not show a wrong one", async () => {
  const example = await built("worker_agent");
  async function askWith(token) {
    await using workerd = await start(example, { token });
    assertEquals((await fetch(workerd.url, { method: "POST" })).status, 401);
    const [tool] = await agentTools(agent({ card: workerd.url, headers: { Authorization: "Bearer front-secret" } }));
    return { ...await tool.execute({ task: "It is frozen." }), logs: workerd.logs() };
  }
  const [right, wrong] = await Promise.all(["desk-secret", "wrong-secret"].map(askWith));
  assertEquals([right.output, right.isError], ["The help desk says: It is frozen. Restart it.", false]);
  assertEquals(wrong.isError, true);
  assertStringIncludes(wrong.output, "401");
  assertFalse((wrong.output + wrong.logs).includes("wrong-secret"));
});

function bundleIn(folder, name) {
  const args = ["bundle", "--config", PEERS, "--platform", "browser", "--external=cloudflare:workers", name];
  return outputOf(Deno.execPath(), args, { cwd: folder.path });
}

Deno.test("the guide to calling opens with the example, and its lock lists the tools with no request", async () => {
  const [opening, locked] = codeBlocks("docs/worker.md", "js");
  assertStringIncludes(read("examples/worker/main.js"), opening);

  await using desk = await serve(await createToolkit({ skills }), 0);
  const handler = opening.slice(opening.indexOf("export default"));
  await using folder = await folderWith({
    "main.js": `${locked} console.log(Object.keys(toolkit.toAiSdk())[0]); ${handler}`,
    "mcp.json": { agents: { desk: { card: desk.url, prefix: "desk" } } },
  });
  assertEquals((await folder.run(["lock"])).code, 0);
  const entry = { card: "${DESK_URL}", prefix: "desk", headers: { Authorization: "Bearer ${DESK_TOKEN}" } };
  await folder.write("mcp.json", { agents: { desk: entry } });
  const example = { ...await built("worker"), script: await bundleIn(folder, "main.js") };
  for (const compatibilityFlags of Object.values(FLAGS)) {
    const methods = [];
    await using workerd = await start(example, { compatibilityFlags, before: ({ method }) => methods.push(method) });
    await until(workerd.logs, "the Worker has loaded");
    assertEquals([workerd.logs(), methods], ["desk_help\n", []]);
    assertEquals(await (await fetch(workerd.url, { method: "POST", body: "Hi." })).text(), "Hi. Restart it.");
  }
});

Deno.test("the guide to serving asks its question, on the oldest compatibility date that it names", async () => {
  const page = "docs/cloudflare.md";
  await using folder = await folderWith({ "main.ts": codeBlocks(page, "ts")[0] });
  const [compatibility_date] = /\d{4}-\d\d-\d\d/.exec(read(page));
  const wrangler = { name: "guide", compatibility_date, ...JSON.parse(codeBlocks(page, "json")[0]) };
  const script = await bundleIn(folder, "main.ts");
  await using workerd = await start({ wrangler, script }, { compatibilityFlags: [] });
  const [tool] = await agentTools({ card: workerd.url });
  const { metadata } = await tool.execute({ task: "A table" });
  assertEquals((await tool.execute({ ...metadata.next, task: "four" })).output, "Booked for four");
});
