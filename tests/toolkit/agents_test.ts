import { assert, assertEquals, assertFalse, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import * as fc from "fast-check";
import { ConfigError, createToolkit, defineTool } from "@callcard/a2a";
import { fakeClock } from "../clock.ts";
import { card, hang, namesOf, peers } from "./peers.ts";

Deno.test("cards load at once, and tools keep the config's order whichever arrives first", async () => {
  const second = Promise.withResolvers();
  const { options } = peers({ a: "A", b: "B" }, (host) => host === "a" ? second.promise : second.resolve());
  await using toolkit = await createToolkit({ agents: [{ card: card("a") }, card("b")], ...options });
  assertEquals(toolkit.status(), [
    { source: "a2a", state: "ready", tools: ["A_echo"], problems: [] },
    { source: "a2a", state: "ready", tools: ["B_echo"], problems: [] },
  ]);
  assertEquals(namesOf(toolkit), ["A_echo", "B_echo"]);
  assertEquals((await toolkit.execute("B_echo", { task: "hi" })).output, "b: hi");
});

Deno.test("a dead, slow or nonsensical peer costs only its own tools, and is reported once", async () => {
  const { options, heard } = peers({ good: "Good" }, (host, request) => {
    if (host === "slow") return hang(request);
    if (host === "odd") return new Response("<html>");
  });
  const agents = Object.fromEntries(["dead", "good", "odd", "slow"].map((id) => [id, { card: card(id) }]));
  await using toolkit = await createToolkit({
    mcpConfig: { agents: { ...agents, slow: { card: card("slow"), timeout: 5 }, off: { card: "x", disabled: true } } },
    ...options,
  });
  assertEquals(namesOf(toolkit), ["Good_echo"]);
  assertEquals(toolkit.status().map(({ id, state }) => `${id} ${state}`), [
    "dead failed",
    "good ready",
    "odd failed",
    "off disabled",
    "slow failed",
  ]);
  assertEquals(heard, toolkit.status().map(({ problems }) => problems.join("\n")).filter(Boolean));
  assertEquals(heard.map((message) => /Cannot call agent "(\w+)"/.exec(message)[1]), ["dead", "odd", "slow"]);
  await toolkit.refresh();
  assertEquals(heard.length, 3);
});

Deno.test("by default a problem is one console warning, without control characters", async () => {
  const { warn } = console;
  const warnings = [];
  console.warn = (...args) => warnings.push(args);
  try {
    const mcp = () => Promise.reject(new Error("Cannot \x1b[2J start"));
    await createToolkit({ mcpConfig: { mcpServers: { a: { command: "a" } } }, mcp });
  } finally {
    console.warn = warn;
  }
  assertEquals(warnings, [["callcard: Cannot  [2J start"]]);
});

Deno.test("references expand at each request, and status() shows a URL as it was configured", async () => {
  const { options, requests } = peers({ a: "A" });
  const env = { TOKEN: "first", KEY: "hunter2" };
  const agents = {
    a: { card: card("a"), headers: { Authorization: "Bearer ${TOKEN}" } },
    dead: { card: "https://dead.example/card.json?key=${KEY}" },
    unset: { card: card("unset"), headers: { "X-Key": "${NONE}" } },
  };
  await using toolkit = await createToolkit({ mcpConfig: { agents }, env, ...options });
  env.TOKEN = "second";
  await toolkit.execute("A_echo", { task: "hi" });
  const sent = requests.map(({ headers }) => headers.get("authorization")).filter(Boolean);
  assertEquals(sent, ["Bearer first", "Bearer second"]);
  const [, dead, unset] = toolkit.status();
  assertStringIncludes(dead.problems[0], "key=${KEY}");
  assertFalse(JSON.stringify(dead).includes("hunter2"));
  assertMatch(unset.problems[0], /agent "unset": header "X-Key" needs the environment variable "NONE"/);
  assertFalse(requests.some(({ url }) => url.includes("unset")));
});

Deno.test("verifyCard and limits reach every agent", async () => {
  const { options } = peers({ a: "A" });
  const verifyCard = () => Promise.reject(new Error("unsigned"));
  for (const [extra, reason] of [[{ verifyCard }, "unsigned"], [{ limits: { cardBytes: 10 } }, "cardBytes"]]) {
    const toolkit = await createToolkit({ ...options, ...extra });
    assertStringIncludes((await toolkit.addAgent(card("a"))).problems[0], reason);
  }
});

Deno.test("what had to be forgiven names its agent", async () => {
  const { options, heard } = peers({ a: "A" });
  const toolkit = await createToolkit({ agents: [{ card: card("a"), skills: ["echo", "gone"] }], ...options });
  assertEquals(toolkit.status()[0].state, "ready");
  assertMatch(heard[0], /^Agent "A": .*"gone"/);
});

Deno.test("addAgent takes a URL or a descriptor, resolves to its row, and adds nothing twice", async () => {
  const toolkit = await createToolkit(peers({ a: "A", b: "B" }).options);
  assertEquals((await toolkit.addAgent(card("a"))).tools, ["A_echo"]);
  assertEquals((await toolkit.addAgent({ card: card("b"), prefix: "bee" })).tools, ["bee_echo"]);
  assertEquals((await toolkit.addAgent(card("dead"))).state, "failed");
  await toolkit.addAgent({ card: card("a") });
  assertEquals(namesOf(toolkit), ["A_echo", "bee_echo"]);
  await assertRejects(() => toolkit.addAgent({ url: card("a") }), ConfigError, '"card"');
  await toolkit.close();
  await assertRejects(() => toolkit.addAgent(card("a")), ConfigError, "closed");
});

Deno.test("refresh fetches the cards again, or only those that failed, sharing a load under way", async () => {
  const names = { a: "A" };
  const { options, requests } = peers(names);
  await using toolkit = await createToolkit({ agents: [card("a"), card("b")], ...options });
  Object.assign(names, { a: "Renamed", b: "B" });
  requests.length = 0;
  await Promise.all([toolkit.refresh({ failedOnly: true }), toolkit.refresh({ failedOnly: true })]);
  assertEquals([namesOf(toolkit), requests.length], [["A_echo", "B_echo"], 1]);
  delete names.b;
  await toolkit.refresh();
  assertEquals([namesOf(toolkit), toolkit.status()[1].state], [["Renamed_echo", "B_echo"], "failed"]);
});

Deno.test("refresh keeps an agent's tools through a failure that may pass, and through no other", async () => {
  using _clock = fakeClock({ skips: (ms) => ms < 400 });
  const passing = [502, 503, 504, 500, 429, "timeout"];
  for (const fault of [...passing, 401, 404]) {
    let isDown = false;
    const fail = (request) => fault === "timeout" ? hang(request) : new Response("No", { status: fault });
    const { options, heard } = peers({ a: "A" }, (_host, request) => isDown && fail(request));
    await using toolkit = await createToolkit({ agents: ["https://a.example"], limits: { cardMs: 500 }, ...options });
    isDown = true;
    await toolkit.refresh();
    const kept = passing.includes(fault) ? ["A_echo"] : [];
    assertEquals([fault, namesOf(toolkit), toolkit.status()[0].state, heard.length], [fault, kept, "failed", 1]);
    isDown = false;
    if (kept.length > 0) assertEquals((await toolkit.execute("A_echo", { task: "hi" })).output, "a: hi");
    await toolkit.refresh({ failedOnly: true });
    assertEquals(toolkit.status(), [{ source: "a2a", state: "ready", tools: ["A_echo"], problems: [] }]);
  }
});

Deno.test("aborting the signal gives up on creating a toolkit, and does nothing afterwards", async () => {
  const controller = new AbortController();
  const stuck = peers({}, (_host, request) => {
    controller.abort(new Error("enough"));
    return hang(request);
  });
  const creating = () => createToolkit({ agents: [card("a")], signal: controller.signal, ...stuck.options });
  await assertRejects(creating, Error, "enough");
  assertEquals(stuck.heard, []);

  const later = new AbortController();
  const toolkit = await createToolkit({ signal: later.signal, ...peers({ a: "A" }).options });
  later.abort();
  assertEquals((await toolkit.addAgent(card("a"))).state, "ready");
});

Deno.test("a load is aborted even in its first step, and no other then starts", async () => {
  const controller = new AbortController();
  const seen = [];
  function mcp(_name, _server, { signal }) {
    controller.abort(new Error("enough"));
    seen.push(signal.aborted);
    return hang({ signal });
  }
  const mcpConfig = { mcpServers: { a: { command: "a" }, b: { command: "b" } } };
  await assertRejects(() => createToolkit({ mcpConfig, mcp, signal: controller.signal }), Error, "enough");
  assertEquals(seen, [true]);
});

Deno.test("colliding tools all get a suffix, each reaches its own peer, and a problem suggests prefix", async () => {
  const { options, heard } = peers({ a: "Twin", b: "Twin" });
  const mcpConfig = { agents: { a: { card: card("a") }, b: { card: card("b") } } };
  await using toolkit = await createToolkit({ mcpConfig, ...options });
  for (const { id, tools: [name], problems } of toolkit.status()) {
    assertMatch(name, /^Twin_echo_[a-z0-9]{6}$/);
    assertEquals((await toolkit.execute(name, { task: "hi" })).output, `${id}: hi`);
    assertMatch(problems[0], new RegExp(`"${id}".*"${name}".*set "prefix"`));
  }
  assertEquals(heard.length, 2);
});

Deno.test("your own tool keeps its name against an agent's", async () => {
  await using toolkit = await createToolkit({ agents: [card("a")], ...peers({ a: "A" }).options });
  toolkit.register(defineTool({ name: "A_echo", description: "Mine", run: () => "mine" }));
  assertEquals((await toolkit.execute("A_echo", {})).output, "mine");
  assertEquals((await toolkit.execute(toolkit.status()[0].tools[0], { task: "hi" })).output, "a: hi");
});

Deno.test("two entries for one card with different credentials keep both tools", async () => {
  const agents = ["ann", "bob"].map((user) => ({ card: card("a"), headers: { "X-User": user } }));
  const { options, requests } = peers({ a: "A" });
  await using toolkit = await createToolkit({ agents, ...options });
  for (const name of namesOf(toolkit)) await toolkit.execute(name, { task: "hi" });
  assertEquals(requests.slice(2).map(({ headers }) => headers.get("x-user")), ["ann", "bob"]);
});

Deno.test("a peer's names are legal, distinct, and the same whatever order peers are listed or load in", async () => {
  const name = fc.constantFrom("Twin", "Twin!", "Twin?", "天气", "预报", "Long ".repeat(20), "1");
  const property = fc.asyncProperty(fc.array(name, { minLength: 2, maxLength: 5 }), async (names) => {
    const { options } = peers(Object.fromEntries(names.map((name, index) => [`h${index}`, name])));
    const cards = names.map((_, index) => card(`h${index}`));
    const together = namesOf(await createToolkit({ agents: cards, ...options }));
    const backwards = await createToolkit(options);
    for (const url of cards.toReversed()) await backwards.addAgent(url);
    assertEquals(namesOf(backwards).reverse(), together);
    assertEquals(new Set(together).size, names.length);
    assert(together.every((name) => /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/.test(name)));
  });
  await fc.assert(property, { seed: 6, numRuns: 30 });
});

Deno.test("a name that one agent had never passes to another", async () => {
  const names = { staging: "Billing" };
  await using toolkit = await createToolkit({ agents: [card("staging"), card("live")], ...peers(names).options });
  assertEquals(namesOf(toolkit), ["Billing_echo"]);
  Object.assign(names, { staging: "Old", live: "Billing" });
  await toolkit.refresh();
  assertEquals(toolkit.get("Billing_echo"), undefined);
  assertEquals((await toolkit.execute(toolkit.status()[1].tools[0], { task: "hi" })).output, "live: hi");
  Object.assign(names, { staging: "Billing", live: "New" });
  await toolkit.refresh();
  assertEquals((await toolkit.execute("Billing_echo", { task: "hi" })).output, "staging: hi");
});
