import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { declareRepeats } from "../../src/protocol/extensions/repeats.ts";
import { agentWith, answerOf, byName, frames, gate, message, saidBy, scripted, skill, stateOf } from "./kit.ts";

Deno.test("a blocking send gives the completed task, and a get gives the same", async () => {
  await using agent = await agentWith();
  const task = await agent.send("hello");
  assertEquals([stateOf(task), answerOf(task)], ["COMPLETED", "echo: hello"]);
  assertEquals(task.history.map(({ taskId, contextId }) => [taskId, contextId]), [[task.id, task.contextId]]);
  assertEquals(await agent.get(task.id), task);
});

Deno.test("a send that does not block gives a running task, which a cancel ends for good", async () => {
  await using agent = await agentWith();
  const { id, status } = await agent.start("hang");
  assertEquals(status.state, "TASK_STATE_WORKING");
  assertEquals(stateOf(await agent.ok("CancelTask", { id })), "CANCELED");
  assertEquals(await agent.codeOf("CancelTask", { id }), -32002);
  assertEquals(await agent.codeOf("SendMessage", { message: message("more", { taskId: id }) }), -32004);
  assertEquals(await agent.codeOf("SubscribeToTask", { id }), -32004);
  await agent.handler.close();
  const after = await agent.get(id);
  assertEquals([stateOf(after), after.artifacts], ["CANCELED", undefined]);
});

Deno.test("a direct reply is a message and no task, however it is asked for", async () => {
  await using agent = await agentWith([scripted], { auth: byName });
  const ann = agent.as("ann");
  const results = [
    await ann.ok("SendMessage", { message: message("direct") }),
    await ann.ok("SendMessage", { message: message("direct"), configuration: { returnImmediately: true } }),
    ...await Array.fromAsync(await ann.events("SendStreamingMessage", { message: message("direct") })),
  ];
  assertEquals(
    results.map(({ message }) => [message.parts, message.taskId]),
    Array(3).fill([[{ text: "direct answer" }], undefined]),
  );
  assertEquals((await ann.ok("ListTasks")).totalSize, 0);
});

Deno.test("a reply completes the task once the task has been announced", async () => {
  const go = gate();
  await using agent = await agentWith([skill(async (task) => (await go, task.reply("late")))]);
  const events = await agent.events("SendStreamingMessage", { message: message("hi") });
  const { task } = (await events.next()).value;
  go.open();
  const [{ statusUpdate }] = await Array.fromAsync(events);
  assertEquals([stateOf(statusUpdate), saidBy(await agent.get(task.id))], ["COMPLETED", "late"]);
});

Deno.test("a question leaves the task waiting, and the answer runs the skill with the longer history", async () => {
  await using agent = await agentWith();
  const asked = await agent.send("ask");
  assertEquals([stateOf(asked), saidBy(asked)], ["INPUT_REQUIRED", "Which city?"]);
  assertEquals(
    await agent.codeOf("SendMessage", { message: message("Oslo", { taskId: asked.id, contextId: "other" }) }),
    -32602,
  );
  const done = await agent.send("Oslo", { taskId: asked.id });
  assertEquals([done.id, done.contextId, answerOf(done)], [asked.id, asked.contextId, "Booked Oslo"]);
  const texts = async (historyLength) =>
    (await agent.ok("GetTask", { id: done.id, historyLength })).history?.map((m) => m.parts[0].text);
  assertEquals(await texts(undefined), ["ask", "Which city?", "Oslo"]);
  assertEquals(await texts(1), ["Oslo"]);
  assertEquals(await texts(0), undefined);
  assertEquals(stateOf(await agent.send("auth")), "AUTH_REQUIRED");
});

Deno.test("of two racing answers to one question, one runs", async () => {
  let answers = 0;
  await using agent = await agentWith([skill((task) => task.history.length > 1 ? `${++answers}` : task.ask("?"))]);
  const { id: taskId } = await agent.send("hi");
  const codes = await Promise.all(
    ["a", "b"].map((text) => agent.codeOf("SendMessage", { message: message(text, { taskId }) })),
  );
  assertEquals([codes.sort(), answers], [[-32004, undefined], 1]);
});

Deno.test("a subscription opens with the task and stays open through its questions", async () => {
  await using agent = await agentWith();
  const { id } = await agent.send("ask");
  const events = await agent.events("SubscribeToTask", { id });
  assertEquals(stateOf((await events.next()).value.task), "INPUT_REQUIRED");
  await agent.send("ask", { taskId: id });
  await agent.send("Oslo", { taskId: id });
  const rest = (await Array.fromAsync(events)).map((event) =>
    event.statusUpdate ? stateOf(event.statusUpdate) : "artifact"
  );
  assertEquals(rest, ["WORKING", "INPUT_REQUIRED", "WORKING", "artifact", "COMPLETED"]);
});

Deno.test("a list pages newest first, filters, and leaves artifacts out unless asked", async () => {
  await using agent = await agentWith([scripted], { auth: byName });
  const ann = agent.as("ann");
  const sent = [];
  for (let n = 0; n < 7; n++) sent.push(await ann.send(n === 3 ? "reject" : "hi", { contextId: `c${n % 2}` }));
  const seen = [];
  let pageToken = "";
  do {
    const page = await ann.ok("ListTasks", { pageSize: 3, pageToken });
    assertEquals([page.pageSize, page.totalSize], [3, 7]);
    seen.push(...page.tasks);
    pageToken = page.nextPageToken;
  } while (pageToken);
  const key = (task) => task.status.timestamp + task.id;
  assertEquals(seen.map(key), sent.map(key).sort().reverse());
  assert(seen.every((task) => !("artifacts" in task)));
  assertEquals((await ann.ok("ListTasks", { contextId: "c1" })).totalSize, 3);
  const rejected = await ann.ok("ListTasks", { status: "TASK_STATE_REJECTED", includeArtifacts: true });
  assertEquals(rejected.tasks.map((task) => [task.id, task.artifacts]), [[sent[3].id, []]]);
  assertEquals((await ann.ok("ListTasks", { statusTimestampAfter: "2999-01-01T00:00:00Z" })).tasks, []);
  for (
    const params of [{ pageSize: 0 }, { pageSize: 101 }, { pageToken: "x" }, { status: "DONE" }, {
      statusTimestampAfter: "1",
    }]
  ) {
    assertEquals(await ann.codeOf("ListTasks", params), -32602);
  }
});

Deno.test("HTTP+JSON has every route, with the spec's errors", async () => {
  await using agent = await agentWith();
  const json = async (...args) => await (await agent.request(...args)).json();
  const { task } = await json("POST", "/message:send", { message: message("ask") });
  assertEquals((await json("GET", `/tasks/${task.id}?historyLength=1`)).history.length, 1);
  assertEquals((await json("GET", `/tasks?contextId=${task.contextId}&includeArtifacts=true`)).totalSize, 1);
  const subscriptions = [
    await agent.request("GET", `/tasks/${task.id}:subscribe`),
    await agent.request("POST", `/tasks/${task.id}:subscribe`),
  ];
  assertEquals(stateOf(await json("POST", `/tasks/${task.id}:cancel`)), "CANCELED");
  for (const response of subscriptions) {
    assertEquals((await Array.fromAsync(frames(response))).flatMap(Object.keys), ["task", "statusUpdate"]);
  }
  const streamed = await Array.fromAsync(
    frames(await agent.request("POST", "/message:stream", { message: message("hi") })),
  );
  assertEquals(streamed.flatMap(Object.keys), ["task", "artifactUpdate", "statusUpdate"]);

  const refusal = async (...args) => {
    const response = await agent.request(...args);
    const { error } = await response.json();
    assertEquals(error.code, response.status);
    return `${error.code} ${error.status} ${error.details[0].reason}`;
  };
  assertEquals(await refusal("GET", "/tasks/none"), "404 NOT_FOUND TASK_NOT_FOUND");
  assertEquals(await refusal("GET", "/tasks/%ff"), "400 INVALID_ARGUMENT INVALID_PARAMS");
  assertEquals(await refusal("POST", `/tasks/${task.id}:cancel`), "400 FAILED_PRECONDITION TASK_NOT_CANCELABLE");
  assertEquals(
    await refusal("GET", "/tasks/x/pushNotificationConfigs"),
    "400 FAILED_PRECONDITION PUSH_NOTIFICATION_NOT_SUPPORTED",
  );
  assertEquals(await refusal("GET", "/extendedAgentCard"), "400 FAILED_PRECONDITION UNSUPPORTED_OPERATION");
  assertEquals(
    await refusal("GET", "/tasks", undefined, { "a2a-version": "2.0" }),
    "400 FAILED_PRECONDITION VERSION_NOT_SUPPORTED",
  );
  assertEquals(await refusal("GET", "/nowhere"), "404 NOT_FOUND METHOD_NOT_FOUND");
  assertEquals(await refusal("PUT", "/tasks"), "405 UNIMPLEMENTED METHOD_NOT_ALLOWED");
});

Deno.test("a malformed JSON-RPC request gets its own code, and its id where it had one", async () => {
  await using agent = await agentWith();
  const call = (more) => ({ jsonrpc: "2.0", id: "a", method: "SendMessage", ...more });
  const send = (more) => call({ params: { message: message("hi", more) } });
  for (
    const [body, code, id] of [
      ["{", -32700, null],
      ["", -32700, null],
      [[call({})], -32600, null],
      [call({ id: {} }), -32600, null],
      [call({ jsonrpc: "1.0" }), -32600, "a"],
      [call({ method: "constructor" }), -32601, "a"],
      [call({ params: [] }), -32602, "a"],
      [send({ messageId: "" }), -32602, "a"],
      [send({ role: "ROLE_AGENT" }), -32602, "a"],
      [send({ parts: [] }), -32602, "a"],
      [send({ parts: [{}] }), -32602, "a"],
      [send({ parts: [{ text: "a", url: "b" }] }), -32602, "a"],
      [send({ parts: [{ raw: "not base64!" }] }), -32602, "a"],
      [send({ contextId: "x".repeat(257) }), -32602, "a"],
      [send({ taskId: "none" }), -32001, "a"],
    ]
  ) {
    const answer = await (await agent.request("POST", "/", body)).json();
    assertEquals([answer.error.code, answer.id], [code, id], JSON.stringify(body));
  }
});

Deno.test("a required extension must be asked for, and the skill and the response show which are active", async () => {
  const extensions = [{ uri: "urn:must", required: true }, { uri: "urn:may" }];
  await using agent = await agentWith([skill((task) => task.extensions.join())], { a2a: { extensions } });
  assertEquals((await agent.card()).capabilities.extensions, [...extensions, declareRepeats()]);
  const { error } = await agent.rpc("SendMessage", { message: message("hi") });
  assertEquals(error.code, -32008);
  assertStringIncludes(error.message, "A2A-Extensions: urn:must");
  const response = await agent.post("SendMessage", { message: message("hi") }, {
    "a2a-extensions": "urn:other, urn:must",
  });
  assertEquals([response.headers.get("a2a-extensions"), answerOf((await response.json()).result.task)], [
    "urn:must",
    "urn:must",
  ]);
});
