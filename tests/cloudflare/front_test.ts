import { assertEquals } from "@std/assert";
import { fakeModel } from "../model/fake_model.ts";
import { callerAt, message, textOf } from "./caller.ts";
import { answeredBy, bundle, concurrentTests, FLAGS, startWorkerd, until } from "./workerd.ts";

const test = concurrentTests("a Worker that serves an agent calls others");
const SHARDS = { SHARDS: { className: "Shard", useSQLite: true } };
const card = { name: "Desk", url: "https://desk.test/", skills: [{ id: "ask", name: "ask", description: "Answers" }] };

/** `heard` names each request that the Worker makes. One whose name is in `holds` waits for that promise. */
async function startFront(options) {
  const [heard, holds] = [[], {}];
  const model = fakeModel(() => ({ calls: [{ name: "Desk_ask", args: { task: "?" } }, { name: "slow", args: {} }] }));
  async function answer(request) {
    const { hostname, pathname } = new URL(request.url);
    if (hostname === "model.test") return await model.handler(request);
    const call = pathname === "/" ? await request.json() : undefined;
    const name = call?.method ?? (hostname === "desk.test" ? "card" : pathname.slice(1));
    heard.push(name);
    await holds[name];
    if (!call) return Response.json(name === "card" ? card : { access_token: "a-token", expires_in: 3600 });
    const state = name === "tasks/cancel" ? "canceled" : holds[name] ? "working" : "completed";
    const artifacts = [{ artifactId: "a", parts: [{ kind: "text", text: "answer" }] }];
    const result = { kind: "task", id: "t", contextId: "c", status: { state }, artifacts };
    return Response.json({ jsonrpc: "2.0", id: call.id, result });
  }
  const script = await bundle(import.meta.resolve("./front.ts"));
  const workerd = await startWorkerd([{ name: "front", script, outboundService: answeredBy(answer), ...options }]);
  const caller = callerAt(workerd.url, "ann");
  const run = async (skill) => textOf(await caller.send(message(skill, "hi")));
  const hears = (name) => until(() => heard.includes(name), `the Worker sends "${name}"`);
  return { ...workerd, heard, holds, caller, run, hears };
}

for (const [mode, compatibilityFlags] of Object.entries(FLAGS)) {
  test(`waking shards load no card for a read, and get a token only to call an agent, ${mode}`, async () => {
    const bindings = { OAUTH: true, WAITS: true };
    await using front = await startFront({ durableObjects: SHARDS, bindings, compatibilityFlags });
    assertEquals((await front.caller.list({})).totalSize, 0);
    assertEquals(await (await fetch(`${front.url}/health`)).json(), { status: "ok" });
    assertEquals([await front.run("echo"), front.heard], ["hi", []]);
    assertEquals([await front.run("call"), front.heard], ["answer", ["token", "card", "message/send"]]);
  });

  test(`a canceled task's tools clean up, and a remote task that is named late is canceled, ${mode}`, async () => {
    await using front = await startFront({ compatibilityFlags });
    const [late, clean] = [Promise.withResolvers(), Promise.withResolvers()];
    Object.assign(front.holds, { "message/send": late.promise, cleaning: clean.promise, slow: new Promise(() => {}) });
    const { id } = await front.caller.start(message("think", "hi"));
    await Promise.all([front.hears("message/send"), front.hears("slow")]);
    await front.caller.cancel(id);
    // An aborted call waits a second for its task's name, and nothing announces when it stops.
    setTimeout(late.resolve, 1500);
    await front.hears("tasks/cancel");
    // By then the clean-up is all that can keep the request open.
    setTimeout(clean.resolve, 500);
    await front.hears("cleaned");
  });
}

test("cards that need no token load before the first skill, which may list the tools", async () => {
  await using front = await startFront({ durableObjects: SHARDS });
  await front.caller.list({});
  assertEquals(front.heard, []);
  assertEquals([await front.run("tools"), front.heard], ["skill,slow,Desk_ask", ["card"]]);
});

for (const LOOKS of ["get", "tools"]) {
  test(`a setup that looks at its toolkit with ${LOOKS} finds the agents' tools`, async () => {
    await using front = await startFront({ bindings: { LOOKS } });
    assertEquals(await front.run("seen"), "Desk_ask");
  });
}
