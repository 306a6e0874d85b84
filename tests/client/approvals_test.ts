import { assertEquals, assertStringIncludes } from "@std/assert";
import { done, fakeTool, http, message, rpcError, sse, STREAMING, task, v1Card } from "./fake_agent.ts";

const HITL = "https://kagent.dev/extensions/hitl/v1";
const PERSON = { answeredBy: "person" };
const YES = { task: "yes", replyTo: "t1" };
const saying = (state, text, fields) => task("", { status: { state, message: message(text, fields) } });
const asking = (text, fields) => saying("input-required", text, fields);
const kagentAsks = (request) => asking("Input is required", { extensions: [HITL], metadata: { [HITL]: request } });
const deletion = { type: "tool_approval_request", tools: [{ id: "a1", name: "delete_pod", args: { name: "web" } }] };

/** An agent whose task is `state.task`, and the answers that it has been sent. */
async function agentAt(first, options) {
  const state = { task: first };
  const fake = await fakeTool(({ params }) => params.message?.taskId ? done() : state.task, options);
  const answers = () => fake.calls.map(({ params }) => params.message).filter((sent) => sent?.taskId);
  return { ...fake, state, answers };
}

Deno.test("kagent's approval shows the call, takes only a person's plain decision, and returns it in metadata", async () => {
  const card = v1Card({ capabilities: { extensions: [{ uri: HITL }] } });
  const { run, answers, calls } = await agentAt(kagentAsks(deletion), { card });
  assertStringIncludes((await run()).output, 'Allow delete_pod({"name":"web"})?');
  assertEquals(new Headers(calls[0].headers).get("a2a-extensions"), HITL);
  assertEquals((await run(YES)).metadata.code, "PERSON_REQUIRED");
  assertEquals((await run({ ...YES, task: "yes, later" }, PERSON)).metadata.code, "INVALID_ARGUMENTS");
  await run(YES, PERSON);
  await run({ ...YES, task: "no" }, PERSON);
  assertEquals(
    answers().map(({ extensions, metadata }) => [extensions, metadata[HITL]]),
    [true, false].map((approved) => [[HITL], { type: "tool_approval_response", approvals: [{ id: "a1", approved }] }]),
  );
});

Deno.test("kagent's questions take one answer each", async () => {
  const questions = [{ question: "Where?", choices: ["eu", "us"] }, { question: "When?" }];
  const { run, answers } = await agentAt(kagentAsks({ type: "ask_user_request", id: "q", questions }));
  assertStringIncludes((await run()).output, '["eu","us"]');
  assertEquals((await run({ ...YES, task: "eu" })).metadata.code, "INVALID_ARGUMENTS");
  await run({ replyTo: "t1", data: { answers: ["eu", "now"] } });
  assertEquals(answers().map(({ metadata }) => metadata[HITL]), [
    { type: "ask_user_response", id: "q", answers: [{ answer: ["eu"] }, { answer: ["now"] }] },
  ]);
});

Deno.test("kagent's thoughts and tool calls are not its answer", async () => {
  const parts = [
    { text: "Let me look", metadata: { kagent_thought: true } },
    { data: { id: "f", name: "get_pods" }, metadata: { kagent_type: "function_call" } },
    { text: "One pod" },
  ];
  const { run } = await fakeTool([task("completed", { artifacts: [{ artifactId: "a", parts }] })]);
  assertEquals((await run()).output, "One pod");
});

Deno.test("a stored conversation answers in the question's form though the task cannot be read", async () => {
  const conversation = {};
  await (await agentAt(kagentAsks(deletion))).run(undefined, { conversation });
  const later = await fakeTool([rpcError(-32004), done()]);
  await later.run(YES, { ...PERSON, conversation: JSON.parse(JSON.stringify(conversation)) });
  assertEquals(later.calls[1].params.message.metadata[HITL].approvals, [{ id: "a1", approved: true }]);
});

Deno.test("a late answer is refused where questions have no id, the same id, or a new one at each reading", async () => {
  for (const id of [() => "", () => "m", () => crypto.randomUUID()]) {
    for (const conversation of [undefined, {}]) {
      let text = "Delete the drafts?";
      const { run, methods } = await fakeTool(() => asking(text, { messageId: id() }));
      await run(undefined, { conversation });
      text = "Delete the backups?";
      const { output, metadata } = await run(YES, { conversation });
      assertEquals([metadata.code, methods().lastIndexOf("SendMessage")], ["QUESTION_CHANGED", 0]);
      assertStringIncludes(output, text);
    }
  }
});

Deno.test("a plain answer goes to a task that shows as working, unless its history has an answer", async () => {
  const question = message("Sure?");
  const answered = [question, message("no", { role: "ROLE_USER", messageId: "u" })];
  for (const [history, sent] of [[[question], 1], [answered, 0]]) {
    const { run, state, answers } = await agentAt(asking("Sure?"));
    await run();
    state.task = task("working", { history });
    await run(YES);
    assertEquals(answers().length, sent);
  }
});

Deno.test("other traffic does not push out an open question", async () => {
  for (const conversation of [undefined, {}]) {
    const { run, state, answers } = await agentAt(asking("A?"));
    await run(undefined, { conversation });
    for (let n = 0; n < 150; n++) {
      state.task = { ...(conversation ? done() : asking("Other?")), id: `other${n}` };
      await run(undefined, { conversation });
    }
    state.task = asking("B?", { messageId: "m2" });
    assertEquals([(await run(YES, { conversation })).metadata.code, answers()], ["QUESTION_CHANGED", []]);
  }
});

Deno.test("conversations in the forms of earlier releases can be answered, and stay guarded", async () => {
  const forms = [[{}, "ok"], [{ questions: [{ taskId: "t1", id: "m", isPlain: true }] }, "ok"], [
    { questions: [{ taskId: "t1", id: "older", isPlain: true }] },
    "no longer open",
  ], [{ questions: [{ taskId: "t1", id: "m", isForPerson: true, contextId: "c1" }] }, "only a person"]];
  for (const [fields, output] of forms) {
    const { run } = await agentAt(asking("Sure?"));
    const conversation = {};
    await run(undefined, { conversation });
    conversation[Object.keys(conversation)[0]] = { contextId: "c1", taskIds: ["t1"], ...fields };
    assertStringIncludes((await run(YES, { conversation })).output, output);
  }
});

Deno.test("no answer is sent while an outage hides what the task asks", async () => {
  const { run, methods } = await fakeTool(() => http(503, "", { "retry-after": "0" }));
  assertEquals([(await run(YES)).isError, methods().includes("SendMessage")], [true, false]);
});

Deno.test("a failed task is sent again only on Mastra's very refusal, and not after any work", async () => {
  const refusal = "Handler failed: Data parts are not supported in core messages";
  const cases = [["Generating response...", refusal, 2], ["Paid", refusal, 1], [
    "Generating response...",
    "Paid, but the ledger says data parts are not supported",
    1,
  ]];
  for (const [note, reason, sends] of cases) {
    const failed = saying("failed", reason, { messageId: "end" });
    const events = [saying("working", note), { statusUpdate: { taskId: "t1", status: failed.status } }];
    const card = { ...STREAMING, defaultInputModes: ["text"] };
    const { run, calls } = await fakeTool([sse(events), done()], { card });
    await run({ task: "Pay", data: { cents: 5 } });
    assertEquals(calls.filter(({ params }) => params.message).length, sends);
  }
});

Deno.test("an aborted call returns without its task's id, and cancels the task when the id comes", async () => {
  for (const late of [task("working"), asking("Sure?")]) {
    const [arrived, named, canceled] = [0, 1, 2].map(() => Promise.withResolvers());
    const { run } = await fakeTool([
      () => (arrived.resolve(), named.promise),
      ({ rpc }) => (canceled.resolve(rpc), task("canceled")),
    ]);
    const stop = new AbortController();
    const calling = run(undefined, { signal: stop.signal });
    await arrived.promise;
    stop.abort();
    const { metadata, events } = await calling;
    named.resolve(late);
    assertEquals([metadata.code, await canceled.promise, events], ["ABORTED", "CancelTask", []]);
    await new Promise((resolve) => setTimeout(resolve));
  }
});
