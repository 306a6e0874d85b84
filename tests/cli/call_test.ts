import { assert, assertEquals, assertMatch } from "@std/assert";
import { createToolkit, defineTool } from "../../mod.ts";
import { createMcpHandler } from "../../src/mcp/mod.ts";
import { startSdk1 } from "../interop/sdk_1_server.ts";
import { listening } from "../mcp/official_server.ts";
import { agentGiving, artifact, deadUrl, rawAgent, status, task } from "./agents.ts";
import { assertFails, assertHas, assertPrints, ECHO, folderFor, folderWith, terminalTest } from "./kit.ts";

/** Runs the command that a call printed, as a shell reads it. */
async function runNext(folder, { stderr }) {
  const [, line] = /^ {2}(callcard .*)$/m.exec(stderr);
  const { stdout } = await folder.exec("sh", ["-c", `callcard() { printf '%s\\0' "$@"; }; ${line}`]).done;
  return await folder.run(stdout.split("\0").slice(0, -1));
}

Deno.test("The answer is printed once on standard output, and progress on standard error", async () => {
  for (const streaming of [true, false]) {
    await using agent = await startSdk1({ streaming });
    await using folder = await folderFor(agent);
    const result = await folder.run(["call", ECHO, "chunks"]);
    assertPrints(result, "Hello, wörld\n");
    if (streaming) assertHas(result.stderr, `Task ${agent.runs[0].taskId} is working`, "Writing");
    assertPrints(await folder.run(["call", ECHO, "direct", "words"]), "direct: direct words\n");
    assertEquals(await folder.run(["call", ECHO, "status-only", "-q"]), { code: 0, stdout: "All done.\n", stderr: "" });
  }
});

terminalTest("At a terminal, text is printed as it arrives, even when a chunk ends inside a character", async () => {
  const seen = Promise.withResolvers();
  await using agent = rawAgent(async function* () {
    yield* [task(), artifact([{ text: "first \ud83d" }])];
    await seen.promise;
    yield* [artifact([{ text: "\ude00 second" }], { append: true }), status("COMPLETED")];
  });
  await using folder = await folderWith();
  assertFails(await folder.run(["call", agent.url, "Raw_od", "--data", "{}"]), 2, 'did you mean "Raw_do"?');
  await using call = folder.atTerminal(["call", agent.url, "go", "-q"]);
  await call.until(/first/).then(seen.resolve);
  assertHas((await call.done).stdout, "first 😀 second\r\n");
});

terminalTest("A terminal shows a revision once, from the line that changed, and a file gets no draft", async () => {
  const drafts = ["Title\n10%", "Title\n20%", "Title\n30%", "Title\nDone"];
  await using agent = rawAgent(() => [task(), ...drafts.map((text) => artifact([{ text }])), status("COMPLETED")]);
  await using folder = await folderFor(agent);
  const { stdout } = await folder.atTerminal(["call", "Raw_do", "go", "-q"], { NO_COLOR: "1" }).done;
  assertMatch(stdout, /Title\r\n10%\r\nThe agent revised its answer.*\r\nDone\r\n$/);
  assertPrints(await folder.run(["call", "Raw_do", "go"]), "Title\nDone\n");
  assertEquals(JSON.parse((await folder.run(["call", "Raw_do", "go", "--json"])).stdout).output, "Title\nDone");
});

Deno.test("Standard input, data and files reach the agent", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent, { "a.csv": "x,y", "data.json": '\uFEFF{ "n": 1, // note\r\n}' });
  const url = "https://files.example/b.pdf";
  const args = ["call", ECHO, "-", "--data", "@data.json", "--file", "a.csv", "--file", url];
  assertPrints(await folder.run(args, { stdin: "two\nlines\n" }), "echo: two\nlines\n");
  assertEquals(agent.runs[0].parts, [
    { text: "two\nlines" },
    { data: { n: 1 } },
    { raw: btoa("x,y"), filename: "a.csv", mediaType: "text/csv" },
    { url, filename: "b.pdf", mediaType: "application/pdf" },
  ]);
  await folder.run(["call", ECHO, "--data", "-"], { stdin: "[1, 2]" });
  assertEquals(agent.runs[1].parts, [{ data: [1, 2] }]);
});

Deno.test("Bad input is explained and nothing is sent", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent, { empty: "", big: new Uint8Array(32 * 2 ** 20 + 1) });
  const cases = [
    [[], 2, "nothing to send"],
    [["-"], 2, "Standard input is empty"],
    [["-", "--data", "-"], 2, "not both"],
    [["--data", "{'a': 1}"], 2, "line 1, column 2: JSON takes only straight double quotes"],
    [["--data", '{"id": 1e999}'], 2, "too large to send exactly"],
    [["--data", "empty"], 1, "it is empty"],
    [["--file", "none.txt"], 1, '"none.txt": it does not exist'],
    [["--file", "big"], 1, "larger than 32 MiB"],
    [["hi", "--out", "empty"], 1, "it is a file, not a folder"],
    [["hi", "--wait-for", "t"], 2, "use --reply-to"],
    [["hi", "--timeout", "soon"], 2, "such as 500ms"],
  ];
  for (const [args, code, text] of cases) assertFails(await folder.run(["call", ECHO, ...args]), code, text);
  assertFails(await folder.run(["call", ECHO, "-"], { stdin: Uint8Array.of(0x66, 0xe9) }), 1, "not UTF-8");
  assertEquals(agent.runs, []);
});

Deno.test("A wrong tool name gets a suggestion, or the reason why its entry is missing", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  for (const name of ["demo_agent_ecoh", "echo"]) {
    assertFails(await folder.run(["call", name, "hi"]), 2, `did you mean "${ECHO}"?`);
  }
  assertPrints(await folder.run(["call", "demo", "hi"]), "echo: hi\n");
  assertPrints(await folder.run(["call", agent.url, ECHO, "hi"]), "echo: hi\n");
  await folder.write("mcp.json", { agents: { demo: { card: agent.url }, desk: { card: deadUrl() } } });
  assertFails(await folder.run(["call", "Desk_find", "hi"]), 1, 'agent "desk"', 'Unknown tool "Desk_find"');
});

Deno.test("A task that fails exits with 1 and the agent's reason", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  assertFails(await folder.run(["call", ECHO, "fail"]), 1, "failed: The backend is down.");
  assertFails(await folder.run(["call", ECHO, "auth"]), 1, "Sign in first.", "--reply-to");
  const { code, stdout } = await folder.run(["call", ECHO, "reject", "--json"]);
  assertEquals([code, JSON.parse(stdout).metadata.state], [1, "rejected"]);
});

Deno.test("With nobody to ask, a question is printed with the command that answers it", async () => {
  await using agent = await startSdk1();
  await using folder = await folderWith();
  const asked = await folder.run(["call", agent.url, ECHO, "ask"]);
  assertEquals([asked.code, asked.stdout], [1, "Which city?\n"]);
  assertPrints(await runNext(folder, asked), "Booked for YOUR ANSWER\n");
  assertEquals(agent.runs[1].taskId, agent.runs[0].taskId);
  const { metadata, next } = JSON.parse((await folder.run(["call", agent.url, ECHO, "ask", "--json"])).stdout);
  assertHas(next, `--reply-to ${metadata.taskId}`);
});

Deno.test("The next command is safe to paste, whatever the task's id", async () => {
  const id = "-x'; touch gotcha; echo \\'$(touch gotcha)";
  const ids = [];
  await using agent = rawAgent((_, { params }) => {
    if (params.message) ids.push(params.message.taskId);
    return [task({ id, status: { state: "TASK_STATE_INPUT_REQUIRED" } })];
  });
  await using folder = await folderFor(agent);
  await runNext(folder, await folder.run(["call", "Raw_do", "go"]));
  assertEquals([ids, folder.list()], [[undefined, id], ["mcp.json"]]);
});

Deno.test("After a timeout the task runs on, and the printed command waits for it", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  const late = await folder.run(["call", ECHO, "hang", "--timeout", "500ms"]);
  assertFails(late, 1, "timed out after 500ms", "--wait-for");
  assert(!late.stderr.includes("waitFor"));
  agent.release();
  assertPrints(await runNext(folder, late), "echo: hang\n");
  assertEquals([agent.runs.length, agent.canceled], [1, []]);
});

Deno.test("Ctrl-C cancels the remote task", async () => {
  await using agent = await startSdk1();
  await using folder = await folderFor(agent);
  await using call = folder.spawn(["call", ECHO, "hang"]);
  const [, taskId] = await call.until(/Task (\S+) is working/);
  call.kill("SIGINT");
  assertFails(await call.done, 1, `${taskId} canceled`);
  assertEquals(agent.canceled, [taskId]);
});

Deno.test("A file gets every character of the answer, and a reader that has left is no error", async () => {
  const text = "  BEGIN\r\n\x1b[31mred\x1b[0m\f\u2067שלום\u2069\r\n\r\n";
  await using agent = rawAgent(() => [task(), artifact([{ text }]), status("COMPLETED")]);
  await using folder = await folderFor(agent);
  assertPrints(await folder.run(["call", "Raw_do", "go"]), text);
  await using call = folder.spawn(["call", "Raw_do", "go", "--quiet"]);
  await call.closeOutput();
  assertEquals(await call.done, { code: 0, stdout: "", stderr: "" });
});

Deno.test('An answer in pieces that nothing joins comes with a hint, until "pieces" is set', async () => {
  const pieces = ["你", "好"].map((text) => artifact([{ text }]));
  for (const [index, piece] of pieces.entries()) piece.artifactUpdate.artifact.artifactId = `a${index}`;
  await using agent = rawAgent(() => [task(), ...pieces, status("COMPLETED")]);
  await using folder = await folderWith();
  const apart = await folder.run(["call", agent.url, "go"]);
  assertPrints(apart, "你\n好\n");
  assertHas(apart.stderr, '"pieces": "join"');
  await folder.write("mcp.json", { agents: { raw: { card: agent.url, pieces: "join" } } });
  assertEquals(await folder.run(["call", "Raw_do", "go", "-q"]), { code: 0, stdout: "你好\n", stderr: "" });
});

Deno.test("Text fills an MCP tool's one string argument, and no other server is started", async () => {
  const tool = (name, ...required) =>
    defineTool({
      name,
      description: name,
      inputSchema: { type: "object", properties: { a: { type: "string" }, b: { type: "string" } }, required },
      run: (args) => JSON.stringify(args),
    });
  await using server = listening(
    createMcpHandler(await createToolkit({ extraTools: [tool("one", "b"), tool("two", "a", "b")] })),
  );
  const other = { command: "touch", args: ["started"] };
  await using folder = await folderWith({ "mcp.json": { mcpServers: { web: { url: server.url }, other } } });
  assertPrints(await folder.run(["call", "web_one", "hi"]), '{"b":"hi"}\n');
  assertPrints(await folder.run(["call", "web_two", "hi", "--data", '{"a": "x"}']), '{"a":"x","b":"hi"}\n');
  assertFails(await folder.run(["call", "web_two", "hi"]), 2, "takes a, b", "--data");
  assertFails(await folder.run(["call", "web_one", "--reply-to", "t"]), 2, "are for agents");
  assertEquals(folder.list(), ["mcp.json"]);
  assertMatch((await folder.run(["tools"])).stdout, /^web_one \(a\?, b\)$/m);
  assertFails(await folder.run(["call", "wbe_one", "hi"]), 2, 'did you mean "web_one"?');
});

Deno.test("After a URL with no tool named, the whole agent is called, and the printed command does so again", async () => {
  const skills = ["model", "weather"].map((id) => ({ id, name: id, description: id }));
  const sent = [];
  await using agent = rawAgent((_, { params: { message } }) => {
    if (!message) return Response.json({ result: task({ status: { state: "TASK_STATE_INPUT_REQUIRED" } }).task });
    sent.push(message.metadata?.skillId);
    if (message.taskId) return [task(), artifact([{ text: "Sunny" }]), status("COMPLETED")];
    return [task(), message.parts[0].text === "hi" ? status("INPUT_REQUIRED", "Where?") : status("REJECTED", "No")];
  }, { card: { skills } });
  await using folder = await folderWith();
  assertPrints(await runNext(folder, await folder.run(["call", agent.url, "hi"])), "Sunny\n");
  assertEquals(sent, [undefined, undefined]);
  assertFails(await folder.run(["call", agent.url, "other"]), 1, "one of Raw_model, Raw_weather");
});

Deno.test("A task that needs a sign-in shows the link, and the commands to go on with", async () => {
  await using agent = rawAgent(() => [task(), status("AUTH_REQUIRED", "Sign in at https://login.example/start")]);
  await using folder = await folderFor(agent);
  const result = await folder.run(["call", "Raw_do", "go", "-q"]);
  assertFails(result, 1, "https://login.example/start", "--reply-to t1", "--wait-for t1");
  assert(!/waitFor|replyTo/.test(result.stderr), result.stderr);
});

Deno.test("Thoughts and inner tool traffic are not printed", async () => {
  const inner = [
    { text: "Let me think", metadata: { adk_thought: true } },
    { data: { id: "1", name: "weather", args: {} }, metadata: { adk_type: "function_call" } },
    { data: { id: "1", name: "weather", response: { c: 4 } }, metadata: { adk_type: "function_response" } },
  ];
  for (const [part, printed] of [[{ text: "It is 4 C." }, "It is 4 C.\n"], [{ data: [] }, "[]\n"]]) {
    await using agent = agentGiving([...inner, part]);
    await using folder = await folderWith();
    assertEquals(await folder.run(["call", agent.url, "go", "-q"]), { code: 0, stdout: printed, stderr: "" });
  }
});

Deno.test("A question is printed once wherever it lies, and data alone can answer it", async () => {
  const waiting = { state: "TASK_STATE_INPUT_REQUIRED" };
  const form = { messageId: "q", role: "ROLE_AGENT", parts: [{ text: "Fill this in" }, { data: { size: "?" } }] };
  const replies = [];
  await using agent = rawAgent((_, { params: { message } }) => {
    if (!message) return Response.json({ result: task({ status: waiting }).task });
    if (message.taskId) return replies.push(message.parts), [task(), artifact([{ text: "Done" }]), status("COMPLETED")];
    if (message.parts[0].text === "form") return [task({ status: { ...waiting, message: form } })];
    return [task(), artifact([{ text: "Which city?" }]), status("INPUT_REQUIRED")];
  });
  await using folder = await folderFor(agent);
  assertEquals((await folder.run(["call", "Raw_do", "city"])).stdout, "Which city?\n");
  const asked = await folder.run(["call", "Raw_do", "form"]);
  assertEquals(asked.stdout, 'Fill this in\n{"size":"?"}\n');
  assertHas(asked.stderr, "--reply-to t1 --data");
  assertPrints(await folder.run(["call", "Raw_do", "--reply-to", "t1", "--data", '{"size": 9}']), "Done\n");
  assertEquals(replies.map((parts) => parts.map(({ data }) => data)), [[{ size: 9 }]]);
});

Deno.test("Progress shows an agent's notes, but not its thoughts", async () => {
  const thinking = status("WORKING", "A secret plan");
  thinking.statusUpdate.status.message.parts[0].metadata = { adk_thought: true };
  const events = [task(), thinking, status("WORKING", "Looking it up"), artifact([{ text: "4" }]), status("COMPLETED")];
  await using agent = rawAgent(() => events);
  await using folder = await folderWith();
  const { stdout, stderr } = await folder.run(["call", agent.url, "go"]);
  assertEquals([stdout, stderr], ["4\n", "Task t1 is working\n… Looking it up\n"]);
});
