import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { ConfigError, memoryStore } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import { agentWith, byName, message, ORIGIN, scripted, skill, stateOf, test } from "./kit.ts";

const NOT_FOUND = -32001;
const admin = (caller) => Promise.resolve(caller.id === "root");

test("an admin lists, reads, follows and cancels everyone's tasks, and sees whose they are", async () => {
  await using agent = await agentWith([scripted], { auth: byName, admin });
  const [ann, bob, root] = ["ann", "bob@example.com", "root"].map(agent.as);
  const [asked, done] = [await ann.send("ask"), await bob.send("hi")];
  const first = await root.ok("ListTasks", { pageSize: 1 });
  const second = await root.ok("ListTasks", { pageSize: 1, pageToken: first.nextPageToken });
  const listed = Object.fromEntries([...first.tasks, ...second.tasks].map((task) => [task.id, task.metadata.callcard]));
  assertEquals([first.totalSize, listed], [2, {
    [asked.id]: { owner: "ann", skill: "scripted" },
    [done.id]: { owner: "bob@example.com", skill: "scripted" },
  }]);
  assertEquals((await root.get(done.id)).metadata.callcard.owner, "bob@example.com");
  const events = Array.fromAsync(await root.events("SubscribeToTask", { id: asked.id }));
  assertEquals(stateOf(await root.ok("CancelTask", { id: asked.id })), "CANCELED");
  assertEquals(stateOf((await events).at(-1).statusUpdate), "CANCELED");
  assertEquals([(await ann.get(asked.id)).metadata, await bob.codeOf("GetTask", { id: asked.id })], [
    undefined,
    NOT_FOUND,
  ]);
  assertEquals((await bob.ok("ListTasks", {})).totalSize, 1);
});

test("an admin cannot answer another's question or reach their webhooks", async () => {
  await using agent = await agentWith([scripted], { auth: byName, admin, push: true });
  const { id: taskId } = await agent.as("ann").send("ask");
  const root = agent.as("root");
  assertEquals(await root.codeOf("SendMessage", { message: message("yes", { taskId }) }), NOT_FOUND);
  assertEquals(await root.codeOf("ListTaskPushNotificationConfigs", { taskId }), NOT_FOUND);
});

test("admin needs auth, and its list needs a store that can list everyone's tasks", async () => {
  await assertRejects(() => agentWith([scripted], { admin }), ConfigError, '"auth"');
  await assertRejects(() => agentWith([scripted], { auth: byName, admin: ["root"] }), ConfigError, '"admin"');
  await using agent = await agentWith([scripted], {
    auth: byName,
    admin,
    store: { ...memoryStore(), listAll: undefined },
  });
  assertStringIncludes((await agent.as("root").rpc("ListTasks", {})).error.message, "listAll");
});

test("health needs no credentials, and is 200 only while the store answers and the server is not stopping", async () => {
  const store = memoryStore();
  let get = store.get;
  const options = { auth: byName, a2a: { basePath: "/desk" }, store: { ...store, get: (id) => get(id) } };
  await using agent = await agentWith([scripted], options);
  const health = async () => {
    const response = await agent.request("GET", "/desk/health");
    return [response.status, (await response.json()).status];
  };
  assertEquals(await health(), [200, "ok"]);
  get = () => Promise.reject(new Error("down"));
  assertEquals(await health(), [503, "store-unavailable"]);
  get = () => new Promise(() => {});
  {
    using _clock = fakeClock({ skips: (ms) => ms === 3000 });
    assertEquals(await health(), [503, "store-unavailable"]);
  }
  get = store.get;
  await agent.handler.close();
  assertEquals(await health(), [503, "stopping"]);
});

test("of two agents that start together on a store one is refused, but another instance or release of the first is not", async () => {
  const named = (name) => skill(() => "", { name });
  async function refusals(...agents) {
    const store = memoryStore();
    const started = await Promise.all(
      agents.map(([name, ...skills]) =>
        agentWith(skills.map(named), { store, a2a: { name, defaultSkill: skills[0] } })
      ),
    );
    await Promise.all(started.map(({ handler }) => handler.recover().then(handler.close)));
    return started.flatMap(({ errors }) => errors.map(({ code }) => code));
  }
  assertEquals(await refusals(["Desk", "a"], ["Desk", "a"], ["Desk", "a", "b"]), []);
  assertEquals(await refusals(["Desk", "a"], ["Billing", "a"]), ["STORE_SHARED"]);
  assertEquals(await refusals([undefined, "a"], [undefined, "b"]), ["STORE_SHARED"]);
  assertEquals(await refusals([undefined, "a"], [undefined, "a", "b"]), []);
});

test("a 401 names the resource's metadata, which anyone can read", async () => {
  const auth = Object.assign(() => undefined, { provider: { issuer: "https://login.test" } });
  await using agent = await agentWith([scripted], { auth, a2a: { basePath: "/desk" } });
  const path = "/desk/.well-known/oauth-protected-resource";
  const refused = await agent.request("POST", "/desk", {});
  assertStringIncludes(refused.headers.get("www-authenticate"), `resource_metadata="${ORIGIN}${path}"`);
  const { resource, authorization_servers } = await (await agent.request("GET", path)).json();
  assertEquals([resource, authorization_servers], [`${ORIGIN}/desk`, ["https://login.test"]]);
});
