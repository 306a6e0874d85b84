import { assert, assertEquals } from "@std/assert";
import { writeInputRequest } from "../../src/protocol/extensions/structured_input.ts";
import { listening, modern, servers } from "../mcp/official_server.ts";
import { artifact, rawAgent, rpcError, status, task } from "./agents.ts";
import { assertHas, denoEntry, folderWith } from "./kit.ts";

const NASTY = "<\x1b]0;title\x07\x1b[2J\x9b2J\x08\r\x7f\u202e\u2066>";
const CONTROL = /[^\P{Cc}\t\n]|\p{Bidi_Control}/u;

/** `call` gives a pipe its answer unchanged, so it runs at a terminal. */
const shown = (folder, args, options) =>
  folder.run(args, { ...options, terminal: args[0] === "call" && !args.includes("--json") });

Deno.test("No control character from a card, an agent, a config or an MCP server is printed", async () => {
  const card = { name: `Raw${NASTY}\n✓ forged`, version: NASTY, skills: [{ id: "do", description: NASTY }] };
  await using agent = rawAgent((_, { method, params }) => {
    if (method === "GetTask") return rpcError(-32603, NASTY);
    const parts = [{ text: NASTY }, { data: { [NASTY]: NASTY } }, { url: NASTY, filename: NASTY, mediaType: NASTY }];
    const end = status(params.message.parts[0].text, NASTY);
    const updates = [status("WORKING", NASTY), artifact(parts), end];
    for (const update of updates) (update.statusUpdate ?? update.artifactUpdate).taskId = NASTY;
    return [task({ id: NASTY }), ...updates];
  }, { card });
  await using server = listening(modern(servers({ [NASTY]: () => {} })));
  const crash = denoEntry("eval", `console.error(${JSON.stringify(NASTY)}); Deno.exit(1)`);
  await using folder = await folderWith({
    "mcp.json": {
      agents: { [NASTY]: { card: agent.url, prefix: "raw", [NASTY]: 1 } },
      mcpServers: { web: { url: server.url }, crash },
    },
  });

  const calls = ["COMPLETED", "FAILED", "INPUT_REQUIRED"].map((state) => ["call", "raw_do", state]);
  const echo = ["call", "web_echo", "--data", JSON.stringify({ text: NASTY })];
  for (const args of [["check"], ["tools"], ...calls, echo].flatMap((args) => [args, [...args, "--json"]])) {
    const { stdout, stderr } = await shown(folder, args);
    assertHas(stdout, "]0;title");
    assertEquals([args, CONTROL.exec(stdout + stderr)], [args, null]);
    assert(!/^✓ forged/m.test(stdout));
  }
  assertEquals(JSON.parse((await folder.run([...echo, "--json"])).stdout).output, NASTY);
});

Deno.test("A credential that an agent repeats is not printed", async () => {
  const token = "s3cret-token-value";
  await using agent = rawAgent(({ headers }, { method }) => {
    const text = `You sent ${headers.get("authorization")}`;
    if (method === "GetTask") return new Response(text, { status: 401 });
    return [task(), status("WORKING", text), artifact([{ text }, { data: { text } }]), status("COMPLETED")];
  }, { card: { skills: [{ id: "do", description: `For ${token}` }] } });
  const headers = { Authorization: "Bearer ${DESK_TOKEN}" };
  await using folder = await folderWith({ "mcp.json": { agents: { raw: { card: agent.url, headers } } } });
  for (const args of [["check"], ["tools"], ["call", "Raw_do", "go"]].flatMap((args) => [args, [...args, "--json"]])) {
    const { stdout, stderr } = await folder.run(args, { env: { DESK_TOKEN: token } });
    assertHas(stdout, "[redacted]");
    assert(!(stdout + stderr).includes(token), stdout + stderr);
  }
});

Deno.test("Nor is one printed from a task, a form or a request's log", async () => {
  const skills = [{ id: NASTY, name: "N", description: NASTY, examples: [NASTY] }];
  const card = { name: NASTY, description: NASTY, skills, securitySchemes: { [NASTY]: {} } };
  const schema = { properties: { [NASTY]: { description: NASTY, enum: [NASTY], default: NASTY } } };
  const parts = [{ text: NASTY }, writeInputRequest({ schema, id: NASTY })];
  const callcard = { owner: NASTY, skill: NASTY, remoteTasks: [{ tool: NASTY }] };
  const message = { messageId: "q", role: "ROLE_AGENT", parts };
  const asking = task({ status: { state: "TASK_STATE_INPUT_REQUIRED", message }, metadata: { callcard } });
  await using agent = rawAgent((_, { method }) => {
    if (method === "SendStreamingMessage") return [asking];
    return Response.json({ result: method === "ListTasks" ? { tasks: [asking.task] } : asking.task });
  }, { card });
  await using folder = await folderWith({ "mcp.json": { agents: { raw: { card: agent.url } } } });
  const commands = [["card"], ["card", "--strict"], ["tasks", "list"], ["tasks", "get", "t1", "-v"], ["chat"]];
  for (const args of [...commands, ["call", agent.url, "go"]]) {
    const { stdout, stderr } = await shown(folder, args, { stdin: "/skill\ngo\nwrong\n" });
    assertHas(stdout + stderr, "]0;title");
    assertEquals([args, CONTROL.exec(stdout + stderr)], [args, null]);
  }
});
