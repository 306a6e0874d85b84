import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { createServer } from "node:http";
import { connect } from "../../mod.ts";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { serveFakeModel } from "../model/fake_model.ts";
import { postgresTest } from "../stores/databases.ts";
import { deadUrl } from "./agents.ts";
import { assertFails, assertHas, assertPrints, ECHO, folderWith } from "./kit.ts";

const SKILLS = `import { TaskError } from "@callcard/a2a";

export const broken = { name: "broken", description: "Throws", run() { throw new Error("Out of cheese"); } };
export default [
  { name: "shout", description: "Shouts", run: (task) => task.text.toUpperCase() },
  { name: "refuse", description: "Refuses", run() { throw new TaskError("No"); } },
  { name: "slow", description: "Waits for a line", async run(task) {
    task.progress("Begun");
    await Deno.stdin.read(new Uint8Array(1));
    return "Finished";
  } },
];`;
const HAIKU = "---\nname: haiku\ndescription: Writes a haiku\n---\nUse 5-7-5.";

async function serving(folder, args, env, start = folder.start) {
  const server = start(["serve", "--port", "0", "--json", ...args], { env, stdin: "open" });
  const [line] = await server.until(/^\{.*\n/);
  return Object.assign(server, JSON.parse(line));
}

async function assertOutlivesRestart(folder, args, env) {
  await using first = await serving(folder, args, env);
  const message = { parts: [{ text: "hi" }], metadata: { skillId: "shout" } };
  const { task } = await (await connect({ card: first.url })).send(message);
  first.kill("SIGINT");
  assertEquals((await first.done).code, 0);
  await using second = await serving(folder, args, env);
  assertPrints(await folder.run(["call", second.url, "Agent_shout", "--wait-for", task.id]), "HI\n");
  return second;
}

Deno.test("serve says what it serves and where, and the config line that it prints calls it", async () => {
  await using folder = await folderWith({
    "skills.ts": SKILLS,
    "mcp.json": { a2a: { name: "Town Crier" }, mcpServers: { unused: { command: "touch", args: ["started"] } } },
  });
  await using server = folder.start(["serve", "skills.ts", "--port", "0", "--store", "memory"]);
  const [, line] = await server.until(/mcp\.json:\n(.*)\n/);
  await folder.write("client.json", `{ "agents": { ${line} } }`);
  const call = (tool) => folder.run(["call", "-c", "client.json", `Town_Crier_${tool}`, "hi"]);
  assertPrints(await call("shout"), "HI\n");
  assert(!(await call("broken")).stderr.includes("cheese"));
  server.kill("SIGTERM");
  const result = await server.done;
  assertMatch(result.stdout, /^Serving Town Crier at http:\/\/127\.0\.0\.1:\d+\n/);
  assertHas(result.stdout, "shout, refuse, slow, broken");
  assertFails(result, 0, "shout completed", "Out of cheese at skills.ts:3:");
  assertEquals(folder.list(), ["client.json", "mcp.json", "skills.ts"]);
});

Deno.test("By default tasks are kept in SQLite, and outlive a restart", async () => {
  await using folder = await folderWith({ "skills.ts": SKILLS });
  const { store } = await assertOutlivesRestart(folder, ["skills.ts"]);
  assertEquals(store, `SQLite in ${folder.path}/callcard-skills.ts.sqlite`);
});

Deno.test("Two agents that are served from one folder do not share their tasks", async () => {
  await using folder = await folderWith({ "a/skills.ts": SKILLS, "b/skills.ts": SKILLS });
  await using first = await serving(folder, ["a/skills.ts"]);
  const { task } = await (await connect({ card: first.url })).send("hi");
  for (const args of [["b/skills.ts"], ["a/skills.ts", "--name", "Other"]]) {
    await using second = await serving(folder, args);
    await assertRejects(async () => (await connect({ card: second.url })).getTask(task.id), Error, "TASK_NOT_FOUND");
  }
});

Deno.test("serve refuses another agent's store, unless given a namespace or told of a rename", async () => {
  await using folder = await folderWith({ "skills.ts": SKILLS });
  const as = (name, ...more) => ["skills.ts", "--store", "all.db", "--name", name, ...more];
  await using hr = await serving(folder, as("hr"));
  const { task } = await (await connect({ card: hr.url })).send("hi");
  const getFrom = async ({ url }) => (await (await connect({ card: url })).getTask(task.id)).id;
  assertFails(await folder.run(["serve", "-p", "0", ...as("it")]), 1, '"hr"', "--namespace", "--renamed-from");
  await using it = await serving(folder, as("it", "--namespace", "it"));
  await assertRejects(() => getFrom(it), Error, "TASK_NOT_FOUND");
  await using renamed = await serving(folder, as("people", "--renamed-from", "hr"));
  assertEquals(await getFrom(renamed), task.id);
});

Deno.test("An error that a skill leaves uncaught is logged by its line, and serving goes on", async () => {
  const skills = `export default { name: "stray", description: "Strays", run() {
    Promise.reject(new Error("Lost promise"));
    setTimeout(() => { throw new Error("Lost timer"); });
    return "ok";
  } };`;
  await using folder = await folderWith({ "skills.ts": skills });
  await using server = await serving(folder, ["skills.ts", "--store", "memory"], {}, folder.spawn);
  for (const text of ["one", "two"]) assertPrints(await folder.run(["call", server.url, text]), "ok\n");
  server.kill("SIGTERM");
  assertFails(await server.done, 0, "Lost promise at skills.ts:2:", "Lost timer at skills.ts:3:");
});

postgresTest("serve keeps tasks in the database that --store names", async ({ location }) => {
  await using folder = await folderWith({ "skills.ts": SKILLS });
  const { store } = await assertOutlivesRestart(folder, ["skills.ts", "--store", "${DB}"], { DB: location });
  assertMatch(store, /^PostgreSQL at /);
  assertEquals(folder.list(), ["skills.ts"]);
});

Deno.test("On SIGTERM a running task is allowed to finish, and a timer does not keep the process alive", async () => {
  await using folder = await folderWith({ "skills.ts": `${SKILLS} setInterval(() => {}, 1000);` });
  await using server = await serving(folder, ["skills.ts", "--store", "tasks.db"], {}, folder.spawn);
  await using call = folder.start(["call", server.url, "Agent_slow", "go"]);
  await call.until(/Begun/);
  server.kill("SIGTERM");
  await server.until(/Stopping/);
  await server.type("\n");
  assertPrints(await call.done, "Finished\n");
  assertEquals((await server.done).code, 0);
});

Deno.test("With --token-env only the token's holder gets in, and check proves it", async () => {
  const env = { AGENT_TOKEN: "a-long-random-token" };
  await using folder = await folderWith({ "skills.ts": SKILLS });
  await using server = await serving(folder, ["skills.ts", "--store", "memory", "--token-env", "AGENT_TOKEN"], env);
  assertEquals(server.entry, { card: server.url, headers: { Authorization: "Bearer ${AGENT_TOKEN}" } });
  await folder.write("mcp.json", { agents: { mine: server.entry } });
  assertEquals((await folder.run(["check"], { env })).code, 0);
  const refused = await folder.run(["check"], { env: { AGENT_TOKEN: "another-token" } });
  assertEquals(refused.code, 1);
  assertHas(refused.stdout, "HTTP 401");
});

Deno.test("SKILL.md skills run on the model of the flags, with the config's tools", async () => {
  await using peer = await startSdk1();
  await using model = serveFakeModel([{ calls: [{ name: ECHO, args: { task: "frog" } }] }, "An old pond"]);
  await using folder = await folderWith({
    "skills/haiku/SKILL.md": HAIKU,
    "skills/bad/SKILL.md": "No front matter",
    "mcp.json": { agents: { demo: { card: peer.url } } },
  });
  const flags = ["--model", "m1", "--base-url", model.url, "--api-key-env", "MY_KEY", "--name", "Poet"];
  await using server = await serving(
    folder,
    ["--skills", "skills", ...flags],
    { MY_KEY: "key-$HOME-123" },
    folder.spawn,
  );
  assertPrints(await folder.run(["call", server.url, "Poet_haiku", "frogs"]), "An old pond\n");
  const [{ body, headers }] = model.requests;
  assertEquals([body.model, headers.get("authorization"), peer.runs[0].text], ["m1", "Bearer key-$HOME-123", "frog"]);
  assert(!server.model.includes("key-"));
  await server.until(/warning: .*bad.SKILL\.md/);
});

Deno.test("The model's message to a peer is not repeated when the connection drops", async () => {
  let posts = 0;
  const peer = createServer(async (request, response) => {
    await request.toArray();
    if (request.method === "GET") return response.end(JSON.stringify({ name: "Peer", url: "/", skills: ["do"] }));
    posts++;
    request.socket.destroy();
  });
  await new Promise((resolve) => peer.listen(0, "127.0.0.1", resolve));
  using _ = { [Symbol.dispose]: () => peer.close() };
  await using model = serveFakeModel([{ calls: [{ name: "Peer_do", args: { task: "pay" } }] }, "Not sure"]);
  const agents = { peer: { card: `http://127.0.0.1:${peer.address().port}` } };
  await using folder = await folderWith({ "skills/SKILL.md": HAIKU, "mcp.json": { agents } });
  await using server = await serving(folder, ["--skills", "skills", "--model", "m", "--base-url", model.url]);
  assertPrints(await folder.run(["call", server.url, "frogs"]), "Not sure\n");
  assertEquals(posts, 1);
});

Deno.test("The usual variables choose the model, and a key goes only to its own style's URL", async () => {
  await using model = serveFakeModel(() => "An old pond");
  await using folder = await folderWith({ "skills/SKILL.md": HAIKU });
  const anthropic = { ANTHROPIC_MODEL: "a1", ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "key-a" };
  const cases = [
    [[], { OPENAI_MODEL: "o1", OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "key-o" }, ["o1", "Bearer key-o", null]],
    [[], anthropic, ["a1", null, "key-a"]],
    [["--model", "claude-x", "--base-url", model.url], anthropic, ["claude-x", null, null]],
  ];
  for (const [flags, env, expected] of cases) {
    await using server = await serving(
      folder,
      ["--skills", "skills", "--store", "memory", ...flags],
      env,
      folder.spawn,
    );
    assertPrints(await folder.run(["call", server.url, "frogs"]), "An old pond\n");
    const { body, headers } = model.requests.at(-1);
    assertEquals([body.model, headers.get("authorization"), headers.get("x-api-key")], expected);
  }
});

Deno.test("The served agent's own entry in the config is not offered to its model", async () => {
  await using model = serveFakeModel(() => "An old pond");
  const card = deadUrl();
  await using folder = await folderWith({ "skills/SKILL.md": HAIKU, "mcp.json": { agents: { me: { card } } } });
  const flags = ["--skills", "skills", "--model", "m", "--base-url", model.url, "--host", new URL(card).host];
  await using server = folder.start(["serve", ...flags]);
  await server.until(/Serving/);
  await server.until(/"me": it is the agent that is being served/);
  assertPrints(await folder.run(["call", "Agent_haiku", "frogs"]), "An old pond\n");
  assert(!JSON.stringify(model.requests[0].body).includes("Agent_haiku"));
});

Deno.test("What cannot be served is refused with the fix, and leaves no file behind", async () => {
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const files = { "a.ts": SKILLS, "none.ts": "export {};", "throws.ts": "\nnull.x;", "skills/SKILL.md": HAIKU };
  await using folder = await folderWith({ ...files, "skills/bare.ts": 'import "left-out";' });
  const database = deadUrl().replace("http://", "postgres://ann:hunter2-hunter2@");
  const cases = [
    [[], 2, "nothing to serve"],
    [["--skills", "skills"], 1, '"haiku" is instructions for a model, and none is set; add --model'],
    [["--skills", "skills", "--model", "m"], 1, "needs OPENAI_API_KEY"],
    [["skills"], 2, "--skills DIR"],
    [["missing.ts"], 1, "it does not exist"],
    [["skills/bare.ts"], 1, 'write "npm:left-out"'],
    [["none.ts"], 1, "export default [{"],
    [["throws.ts"], 1, "at throws.ts:2:"],
    [["a.ts", "--port", "http"], 2, "--port must be a number"],
    [["a.ts", "--store", "memory", "--port", `${taken.addr.port}`], 1, "choose another with --port"],
    [["a.ts", "--store", "redis://x"], 2, "--store must be"],
    [["a.ts", "--store", database.replace("postgres", "postgresql+psycopg")], 2, "--store must be"],
    [["a.ts", "--store", `"${database}"`], 2, "--store must be"],
    [["a.ts", "--store", "host=127.0.0.1 password=hunter2"], 2, "--store must be"],
    [["a.ts", "--store", ` ${database}`], 1, "Cannot use PostgreSQL at 127.0.0.1:"],
    [["a.ts", "--store", database], 1, "Cannot use PostgreSQL at 127.0.0.1:"],
    [["a.ts", "--token-env", "UNSET_TOKEN"], 1, '"UNSET_TOKEN", which is not set'],
    [["a.ts", "--token-env", "hunter2"], 2, "not the secret itself"],
  ];
  for (const [args, code, text] of cases) {
    const result = await folder.run(["serve", ...args]);
    assertFails(result, code, text);
    assert(!result.stderr.includes("hunter2"));
  }
  assertEquals(folder.list(), ["a.ts", "none.ts", "skills", "throws.ts"]);
});

Deno.test("A syntax error in a served module, or in a file that it imports, gives its line", async () => {
  await using folder = await folderWith({ "typo.ts": "\n\nconst = 1;", "outer.ts": 'import "./typo.ts";' });
  for (const module of ["typo.ts", "outer.ts"]) {
    const { code, stderr } = await folder.run(["serve", module]);
    assertEquals([code, stderr.includes("typo.ts:3:")], [1, true], stderr);
  }
});

Deno.test("An address beyond loopback needs a token or --public", async () => {
  // The module and the config are missing, so nothing is bound whether or not the address is accepted.
  await using folder = await folderWith();
  const starts = [["serve", "none.ts", "--host", "0.0.0.0"], ["serve", "none.ts", "--host", "::"]];
  for (const args of [...starts, ["mcp", "none.json", "--http", "0.0.0.0:8080"]]) {
    assertFails(await folder.run(args), 2, "--token-env NAME", "--public");
    assertFails(await folder.run([...args, "--public"]), 1, "does not exist");
    assertFails(await folder.run([...args, "--token-env", "T"], { env: { T: "token" } }), 1, "does not exist");
  }
});
