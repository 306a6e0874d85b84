import { assertEquals, assertStringIncludes } from "@std/assert";
import { memoryStore } from "../../mod.ts";
import { agentWith, answerOf, byName, message, oldMessage, ORIGIN, scripted, skill, stateOf } from "./kit.ts";

const push = { fetch: () => Promise.resolve(new Response()) };

Deno.test("a refused caller gets 401 with the scheme that the card advertises", async () => {
  await using agent = await agentWith([scripted], { auth: byName });
  const card = await agent.card();
  assertEquals([card.security, card.securitySchemes.bearer.type], [[{ bearer: [] }], "http"]);
  assertEquals(card.securitySchemes.bearer.httpAuthSecurityScheme, { scheme: "Bearer" });
  for (const response of [await agent.post("GetTask", { id: "x" }), await agent.request("GET", "/tasks")]) {
    assertEquals([response.status, response.headers.get("www-authenticate")], [401, 'Bearer realm="agent"']);
  }
  await using keyed = await agentWith([scripted], {
    auth: Object.assign(() => undefined, { scheme: { header: "X-Key" } }),
  });
  assertEquals((await keyed.card()).securitySchemes.apiKey.name, "X-Key");
  assertStringIncludes((await keyed.rpc("ListTasks")).error.message, '"X-Key"');
});

Deno.test("an auth that throws, or gives a caller no id, lets nobody in and shows nothing", async () => {
  for (const auth of [() => Promise.reject(new Error("db password")), () => true, () => ({ id: "" })]) {
    await using agent = await agentWith([scripted], { auth });
    const response = await agent.post("SendMessage", { message: message("hi") });
    assertEquals([response.status, (await response.json()).error.message, agent.errors.length], [
      500,
      "Internal error",
      1,
    ]);
  }
});

Deno.test("to another caller a task, its context and its webhooks do not exist, in any dialect or binding", async () => {
  const remembering = skill(async (task) => {
    const conversation = await task.conversation();
    conversation.owner ??= task.caller.id;
    return task.text === "ask" ? task.ask("?") : conversation.owner;
  });
  await using agent = await agentWith([remembering], { auth: byName, push });
  const [ann, bob] = [agent.as("ann"), agent.as("bob")];
  const task = await ann.send("ask");
  const hook = await ann.ok("CreateTaskPushNotificationConfig", {
    taskId: task.id,
    id: "h",
    url: "https://hooks.test/ann",
  });
  const url = "https://hooks.test/bob";
  const attempts = (id) => [
    ...["GetTask", "CancelTask", "SubscribeToTask"].map((method) => bob.rpc(method, { id })),
    ...["SendMessage", "SendStreamingMessage"].map((method) =>
      bob.rpc(method, { message: message("x", { taskId: id }) })
    ),
    ...["Create", "Get", "Delete"].map((verb) =>
      bob.rpc(`${verb}TaskPushNotificationConfig`, { taskId: id, id: "h", url })
    ),
    bob.rpc("ListTaskPushNotificationConfigs", { taskId: id }),
    ...["tasks/get", "tasks/cancel", "tasks/resubscribe", "GetTask"].map((method) => bob.old(method, { id })),
    ...["message/send", "message/stream", "SendMessage"].map((method) =>
      bob.old(method, { message: oldMessage("x", { taskId: id }) })
    ),
    ...["set", "get", "list", "delete"].map((verb) =>
      bob.old(`tasks/pushNotificationConfig/${verb}`, {
        id,
        taskId: id,
        pushNotificationConfigId: "h",
        pushNotificationConfig: { url },
      })
    ),
    ...[
      ["GET", ""],
      ["POST", ":cancel"],
      ["POST", ":subscribe"],
      ["POST", "/pushNotificationConfigs", { url }],
      ["GET", "/pushNotificationConfigs"],
      ["GET", "/pushNotificationConfigs/h"],
      ["DELETE", "/pushNotificationConfigs/h"],
    ].map(async ([verb, rest, body]) => await (await bob.request(verb, `/tasks/${id}${rest}`, body)).json()),
  ];
  const [real, invented] = [await Promise.all(attempts(task.id)), await Promise.all(attempts("none"))];
  assertEquals(JSON.stringify(real).replaceAll(task.id, "none"), JSON.stringify(invented));
  assertEquals([...new Set(real.map(({ error }) => error.code))], [-32001, 404]);

  assertEquals((await bob.ok("ListTasks", { contextId: task.contextId })).totalSize, 0);
  assertEquals(answerOf(await bob.send("who", { contextId: task.contextId })), "bob");
  assertEquals(answerOf(await ann.send("who", { contextId: task.contextId })), "ann");
  assertEquals(stateOf(await ann.get(task.id)), "INPUT_REQUIRED");
  assertEquals(await ann.ok("ListTaskPushNotificationConfigs", { taskId: task.id }), { configs: [hook] });
});

Deno.test("without auth a list is empty unless it names a context as long as a UUID", async () => {
  await using agent = await agentWith();
  const [short, made] = [await agent.send("hi", { contextId: "short" }), await agent.send("hi")];
  const total = async (params) => (await agent.ok("ListTasks", params)).totalSize;
  assertEquals([
    await total({}),
    await total({ contextId: short.contextId }),
    await total({ contextId: made.contextId }),
  ], [0, 0, 1]);
});

Deno.test("a page from an unlisted origin gets 403 and runs nothing, but can read the card", async () => {
  let runs = 0;
  await using agent = await agentWith([skill(() => `${++runs}`)], { cors: ["https://app.test/"] });
  const from = (origin) => agent.post("SendMessage", { message: message("hi") }, { origin });
  for (const origin of ["https://evil.test", "null", "https://agent.test:444", "https://app.test.evil.test"]) {
    const response = await from(origin);
    assertEquals([response.status, response.headers.get("access-control-allow-origin")], [403, null]);
    assertEquals((await agent.request("OPTIONS", "/", undefined, { origin })).status, 403);
  }
  assertEquals(runs, 0);
  assertEquals((await from(ORIGIN)).status, 200);
  assertEquals((await from("https://app.test")).headers.get("access-control-allow-origin"), "https://app.test");
  for (const method of ["GET", "OPTIONS"]) {
    const card = await agent.request(method, "/.well-known/agent-card.json", undefined, {
      origin: "https://evil.test",
    });
    assertEquals([card.ok, card.headers.get("access-control-allow-origin")], [true, "*"]);
  }
});

Deno.test("a listed origin gets a preflight without credentials, and can read a 401", async () => {
  await using agent = await agentWith([scripted], { cors: ["https://app.test"], auth: byName });
  const headers = { origin: "https://app.test", "access-control-request-headers": "authorization,a2a-version" };
  const preflight = await agent.request("OPTIONS", "/tasks/x/pushNotificationConfigs/y", undefined, headers);
  assertEquals(
    [
      preflight.status,
      ...["origin", "methods", "headers"].map((name) => preflight.headers.get(`access-control-allow-${name}`)),
    ],
    [204, "https://app.test", "GET, DELETE", "authorization,a2a-version"],
  );
  const refused = await agent.post("ListTasks", {}, headers);
  assertEquals([refused.status, refused.headers.get("access-control-allow-origin")], [401, "https://app.test"]);
});

Deno.test("a token stays out of the store, steps and reports, however the caller carries it", async () => {
  class User {
    token = "anns-token";
    get id() {
      return "ann";
    }
  }
  const callers = [
    { id: "ann", token: "anns-token" },
    Object.freeze({ id: "ann", token: "anns-token" }),
    Object.assign(Object.create({ token: "anns-token" }), { id: "ann" }),
    new User(),
  ];
  for (const caller of callers) {
    const kept = [];
    const store = memoryStore();
    const recording = {
      ...Object.fromEntries(
        ["get", "watch", "due", "getContext", "putContext"].map((name) => [name, store[name].bind(store)]),
      ),
      create: (record, claim) => (kept.push(record), store.create(record, claim)),
      update: (record, updates) => (kept.push(record), store.update(record, updates)),
    };
    const run = async (task) => {
      await task.step("who", () => task.caller);
      return `${task.caller.id} ${task.caller.token === "anns-token"}`;
    };
    const options = { auth: () => caller, store: recording, onTask: (report) => kept.push(report) };
    await using agent = await agentWith([skill(run, { retry: true })], options);
    assertEquals(answerOf(await agent.send("hi")), "ann true");
    await agent.handler.close();
    const everything = Deno.inspect(kept, { depth: 20, showHidden: true, getters: true });
    assertEquals([everything.includes("usage"), everything.includes("anns-token")], [true, false]);
  }
});
