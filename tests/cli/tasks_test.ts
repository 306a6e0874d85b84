import { assert, assertEquals, assertMatch } from "@std/assert";
import { connect } from "../../mod.ts";
import { bearerAuth } from "../../src/auth/mod.ts";
import { startSdk03 } from "../interop/sdk_03_server.ts";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { startDesk } from "./desk.ts";
import { assertFails, assertHas, assertPrints, folderFor, folderWith } from "./kit.ts";

async function start(agent, skillId, text, blocking = true) {
  return (await agent.send({ parts: [{ text }], metadata: { skillId } }, { blocking })).task.id;
}

Deno.test("An admin sees everyone's tasks, with owner, skill and remote tasks; another caller sees only theirs", async () => {
  await using specialist = await startSdk1();
  const delegate = {
    name: "delegate",
    description: "Asks another",
    run: async (task) => task.relay(await task.call("Demo_Agent_echo", { task: "ask" })),
  };
  const tokens = { ann: "token-of-ann-123", root: "token-of-root-123" };
  const options = { auth: bearerAuth(tokens), admin: ({ id }) => id === "root" };
  await using desk = await startDesk(options, { agents: [specialist.url], skills: [delegate] });
  const ann = await connect({ card: desk.url, headers: { Authorization: `Bearer ${tokens.ann}` } });
  const id = await start(ann, "delegate", "Book it");
  await using folder = await folderFor(desk);
  const as = (who, ...args) => folder.run(["tasks", ...args, "-H", `Authorization: Bearer ${tokens[who]}`]);

  assertMatch(
    (await as("root", "list")).stdout,
    new RegExp(`OWNER +SKILL.*\n${id} +input-required +\\S+ +ann +delegate`),
  );
  const { stdout } = await as("root", "get", "demo", id);
  assertHas(stdout, "owner     ann", "user      Book it", "Which city?", `task ${specialist.runs[0].taskId}`);
  const own = await as("ann", "list");
  assert(own.stdout.includes(id) && !own.stdout.includes("OWNER"), own.stdout);
  assertPrints(await as("root", "cancel", id), `Task ${id} is canceled\n`);
  assertEquals((await ann.getTask(id)).status.state, "canceled");
});

Deno.test("list shows each request to one's own serve, or says how to have it do so", async () => {
  const env = { TOKEN: "token-of-ann-123" };
  const skills = 'export default [{ name: "shout", description: "Shouts", run: (task) => task.text.toUpperCase() }];';
  await using folder = await folderWith({ "skills.ts": skills });
  async function listed(serving, calling) {
    await using server = folder.start(["serve", "skills.ts", "--port", "0", "--store", "memory", ...serving], { env });
    const [url] = await server.until(/http:\S+(?=\n)/);
    assertPrints(await folder.run(["call", url, "good day", ...calling], { env }), "GOOD DAY\n");
    return await folder.run(["tasks", "list", url, ...calling], { env });
  }
  assertHas((await listed([], [])).stderr, "--token-env TOKEN", "-H 'Authorization: Bearer ${TOKEN}'");
  const { stdout } = await listed(["--token-env", "TOKEN"], ["-H", "Authorization: Bearer ${TOKEN}"]);
  assertMatch(stdout, /REQUEST.*\n.*completed.*good day/);
});

Deno.test("list filters, and follows pages up to its limit", async () => {
  await using desk = await startDesk({ auth: () => ({ id: "ann" }) });
  const agent = await connect({ card: desk.url });
  for (let count = 0; count < 105; count++) await start(agent, "echo", "hi");
  const waiting = await start(agent, "book", "trip");
  await using folder = await folderWith();
  const list = (...args) => folder.run(["tasks", "list", desk.url, "--json", ...args]);
  const many = await list("--limit", "103");
  assertEquals(new Set(JSON.parse(many.stdout).map(({ id }) => id)).size, 103);
  assertHas(many.stderr, "103 of 106");
  assertEquals(JSON.parse((await list("--state", "input-required")).stdout).map(({ id }) => id), [waiting]);
});

Deno.test("watch prints a task and its updates, and Ctrl-C leaves it running", async () => {
  await using desk = await startDesk();
  const agent = await connect({ card: desk.url });
  await using folder = await folderFor(desk);
  const hanging = await start(agent, "hang", "go", false);
  await using left = folder.start(["tasks", "watch", hanging]);
  await left.until(/Begun/);
  left.kill("SIGINT");
  assertFails(await left.done, 1, "not canceled");
  assertEquals((await agent.getTask(hanging)).status.state, "working");

  assertFails(await folder.run(["tasks", "list"]), 0, "give --context ID");

  const taskId = await start(agent, "book", "trip");
  await using watching = folder.start(["tasks", "watch", taskId]);
  await watching.until(/Which city/);
  await agent.send({ taskId, parts: [{ text: "Oslo" }] });
  const { code, stdout } = await watching.done;
  assertMatch(stdout, /Booked for Oslo\ncompleted\n$/);
  assertEquals(code, 0);
});

Deno.test("What tasks cannot do is explained", async () => {
  await using old = await startSdk03();
  await using folder = await folderWith({
    "mcp.json": {
      agents: { old: { card: old.url }, other: { card: old.url }, off: { card: old.url, disabled: true } },
    },
  });
  const cases = [
    [["list", "old"], 1, "only A2A 1.0 can"],
    [["get", "old", "nothing"], 1, "nothing"],
    [["list"], 2, "Name the agent: a URL, or one of old, other"],
    [["list", "odl"], 2, 'did you mean "old"?'],
    [["list", "off"], 1, '"disabled": true'],
    [["get", old.url], 2, "Give the task's id"],
  ];
  for (const [args, code, text] of cases) assertFails(await folder.run(["tasks", ...args]), code, text);
});
