import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createClient, memoryStore } from "../../mod.ts";
import { fakeClock } from "../clock.ts";
import { fakeModel, stall } from "../model/fake_model.ts";
import { claudeRules } from "../model/rules.ts";
import {
  aborted,
  agentWith,
  answerOf,
  byName,
  gate,
  message,
  ORIGIN,
  saidBy,
  scripted,
  skill,
  stateOf,
} from "./kit.ts";

const TALK = crypto.randomUUID();
const weather = { name: "weather", description: "Reports weather", content: "Say sunny." };
const poetry = { name: "poetry", description: "Writes verse", content: "Rhyme." };
const call = (name, args, text?) => ({ text, calls: [{ name, args }] });
const said = (request) => request.body.messages.filter(({ role }) => role !== "system").map(({ content }) => content);
const toolsIn = (request) => request.body.tools.map((tool) => tool.function.name);

async function modelAgent(script, skills = [weather], options = {}, toolkitOptions = {}) {
  const model = fakeModel(script);
  return {
    ...await agentWith(skills, { client: createClient(model.options()), ...options }, toolkitOptions),
    requests: model.requests,
  };
}

const peerOptions = (fetch) => ({
  agents: [{ card: ORIGIN, prefix: "peer" }],
  fetch: (url, init) => fetch(new Request(url, init)),
  onProblem() {},
});

Deno.test("a content skill streams the model's reply under its instructions, and reports the tokens", async () => {
  const reported = gate();
  await using agent = await modelAgent(["sunny all day"], [weather], { onTask: reported.open });
  const parts = [{ text: "And in" }, { data: { city: "Oslo" } }, { raw: btoa("a note"), mediaType: "text/plain" }];
  const events = await Array.fromAsync(await agent.events("SendStreamingMessage", { message: message("", { parts }) }));
  assert(events.filter((event) => event.artifactUpdate).length > 1);
  assertEquals((await agent.get(events[0].task.id)).artifacts[0].parts, [{ text: "sunny all day" }]);
  assertStringIncludes(agent.requests[0].body.messages[0].content, "Say sunny.");
  assertEquals(said(agent.requests[0]), [
    'And in\n{"city":"Oslo"}\n{"file":"file.txt","mediaType":"text/plain"}\na note',
  ]);
  assert((await reported).usage.totalTokens > 0);
  const pdf = [{ raw: "aGk=", mediaType: "application/pdf" }];
  assertEquals(await agent.codeOf("SendMessage", { message: message("", { parts: pdf }) }), -32005);
});

Deno.test("the model chooses a skill, and what it says before a tool call is not the answer", async () => {
  const reported = gate();
  await using agent = await modelAgent(
    [call("skill", { name: "poetry" }, "Let me see."), "A rhyme"],
    [weather, poetry],
    { onTask: reported.open },
  );
  assertEquals(answerOf(await agent.send("a poem")), "A rhyme");
  assertEquals([said(agent.requests[1]).at(-1), (await reported).skill], ["Rhyme.", "poetry"]);
});

Deno.test("the model can hand over to a code skill, which then gets the answers to its questions", async () => {
  await using agent = await modelAgent([call("skill", { name: "scripted" }), "I would rather chat"], [
    scripted,
    skill(() => "other"),
  ]);
  const { id } = await agent.send("ask");
  assertEquals(answerOf(await agent.send("Oslo", { taskId: id })), "Booked Oslo");
  assertEquals(agent.requests.map(toolsIn), [["skill"]]);
  const unchosen = await agent.send("hello");
  assertEquals([stateOf(unchosen), unchosen.artifacts], ["REJECTED", undefined]);
});

Deno.test("the model can ask the caller, and goes on with the answer", async () => {
  await using agent = await modelAgent([call("ask_caller", { question: "Where?" }, "One moment."), "Sunny in Oslo"]);
  const asked = await agent.send("weather?");
  assertEquals([stateOf(asked), saidBy(asked)], ["INPUT_REQUIRED", "Where?"]);
  assertEquals(answerOf(await agent.send("Oslo", { taskId: asked.id })), "Sunny in Oslo");
  assertEquals([said(agent.requests[1])[0], said(agent.requests[1]).at(-1)], ["weather?", "Oslo"]);
});

Deno.test("a remote agent's question is passed up, and the answer goes back down to the same remote task", async () => {
  await using peer = await agentWith();
  const replyTo = (request) => /[0-9a-f-]{36}/.exec(said(request).join())[0];
  const script = [
    call("peer_scripted", { task: "ask" }),
    "The travel desk has a question.",
    (request) => call("peer_scripted", { task: "Oslo", replyTo: replyTo(request) }),
    (request) => said(request).at(-1),
  ];
  await using agent = await modelAgent(script, [weather], {}, peerOptions(peer.handler));
  const asked = await agent.send("book a trip");
  assertEquals([stateOf(asked), saidBy(asked)], ["INPUT_REQUIRED", "The travel desk has a question.\n\nWhich city?"]);
  const done = await agent.send("Oslo", { taskId: asked.id });
  assertEquals([stateOf(done), answerOf(done)], ["COMPLETED", "Booked Oslo"]);
});

Deno.test("a context is one caller's conversation, kept in the store and bounded", async () => {
  const options = { auth: byName, store: memoryStore(), limits: { historyBytes: 200 } };
  const recall = (request) => `${said(request).filter((_, index) => index % 2 === 0).join("")}`;
  await using first = await modelAgent(recall, [weather], options);
  await using second = await modelAgent(recall, [weather], options);
  const say = async (agent, name, text) => answerOf(await agent.as(name).send(text, { contextId: "shared" }));
  assertEquals(await say(first, "ann", "a"), "a");
  assertEquals(await say(second, "ann", "b"), "ab");
  assertEquals(await say(first, "bob", "x"), "x");
  for (const text of "cdef") await say(first, "ann", text);
  assertEquals(await say(first, "ann", "g"), "defg");
});

Deno.test("two turns of one conversation that overlap both leave their mark", async () => {
  const both = gate();
  let opened = 0;
  await using agent = await agentWith([skill(async (task) => {
    const conversation = await task.conversation();
    if (++opened === 2) both.open();
    await both;
    (conversation.seen ??= []).push(task.text);
    return conversation.seen.toSorted().join("");
  })]);
  await Promise.all(["a", "b"].map((text) => agent.send(text, { contextId: TALK })));
  assertEquals(answerOf(await agent.send("c", { contextId: TALK })), "abc");
});

Deno.test("a cancel aborts the model request", async () => {
  const asked = gate();
  await using agent = await modelAgent([(request) => (asked.open(request.signal), stall(request))]);
  const { id } = await agent.start("hi");
  const signal = await asked;
  await agent.ok("CancelTask", { id });
  await aborted(signal);
  assertEquals([stateOf(await agent.get(id)), agent.errors], ["CANCELED", []]);
});

Deno.test("a cancel cancels the remote task under it", async () => {
  const [running, ended] = [gate(), gate()];
  await using peer = await agentWith([skill((task) => (running.open(), aborted(task.signal)))], { onTask: ended.open });
  await using agent = await modelAgent([call("peer_test", { task: "go" })], [weather], {}, peerOptions(peer.handler));
  const { id } = await agent.start("hi");
  await running;
  await agent.ok("CancelTask", { id });
  assertEquals((await ended).state, "canceled");
});

Deno.test("a peer that was down at start-up is tried again, but not at every task", async () => {
  await using peer = await agentWith();
  let [up, tries] = [false, 0];
  const flaky = (request) => (tries++, up ? peer.handler(request) : Promise.resolve(new Response("", { status: 403 })));
  await using agent = await modelAgent((request) => toolsIn(request).join(), [weather], {}, peerOptions(flaky));
  using clock = fakeClock({ frozen: true });
  assertEquals(answerOf(await agent.send("hi")), "ask_caller");
  const before = tries;
  up = true;
  assertEquals([answerOf(await agent.send("hi")), tries], ["ask_caller", before]);
  clock.advance(1001);
  assertEquals(answerOf(await agent.send("hi")), "peer_scripted,ask_caller");
});

Deno.test("a model's failure tells only the operator why, and a missing model is reported at set-up", async () => {
  await using broken = await modelAgent([Response.json({ error: { message: "quota of org-42" } }, { status: 400 })]);
  await using bare = await agentWith([weather]);
  assertEquals(saidBy(await broken.send("hi")), "The agent failed with an internal error");
  assertStringIncludes(broken.errors[0].message, "org-42");
  assertStringIncludes(bare.errors[0].message, '"client"');
  assertStringIncludes(saidBy(await bare.send("hi")), "no model");
});

Deno.test("an answer follows its own question, though another task has asked one since", async () => {
  const script = ["Delete the backups?", "Send the letter?"].map((question) => call("ask_caller", { question }));
  await using agent = await modelAgent([...script, "Done"]);
  const { id: taskId, contextId } = await agent.send("tidy up");
  await agent.send("mail", { contextId });
  await agent.send("yes", { taskId });
  assertEquals(said(agent.requests[2]).slice(-3), ["tidy up", "Delete the backups?", "yes"]);
});

Deno.test("what the model says on the way to a code skill or a question is no part of the answer", async () => {
  const script = [
    call("skill", { name: "test" }, "I will calculate."),
    call("ask_caller", { question: "?" }, "Let me see."),
  ];
  await using agent = await modelAgent(script, [weather, skill(() => "42")]);
  assertEquals(answerOf(await agent.send("sum")), "42");
  assertEquals(answerOf(await agent.send("rain?", { metadata: { skillId: "weather" } })), "");
});

Deno.test("a skill that the model chose still takes only its input modes", async () => {
  const skills = [scripted, skill(() => "seen", { inputModes: ["image/png"] })];
  await using agent = await modelAgent([call("skill", { name: "test" })], skills);
  const task = await agent.send("", { parts: [{ raw: "aGk=", mediaType: "application/pdf" }] });
  assertEquals([stateOf(task), saidBy(task)], ["REJECTED", 'Skill "test" takes image/png, not "application/pdf"']);
});

Deno.test("a canceled turn reports the tokens that it had used", async () => {
  const [asked, reported] = [gate(), gate()];
  await using agent = await modelAgent([call("none", {}), (request) => (asked.open(), stall(request))], [weather], {
    onTask: reported.open,
  });
  const { id } = await agent.start("hi");
  await asked;
  await agent.ok("CancelTask", { id });
  assert((await reported).usage.totalTokens > 0);
});

Deno.test("one huge turn is cut, and does not push the rest out of the history", async () => {
  await using agent = await modelAgent(() => "ok", [weather], { limits: { historyBytes: 1000 } });
  for (const text of ["first", "x".repeat(2000), "last"]) await agent.send(text, { contextId: TALK });
  assertEquals(said(agent.requests[2]), ["first", "ok", `${"x".repeat(125)}…`, "ok", "last"]);
});

Deno.test("a slow turn does not undo what a later one wrote in the conversation", async () => {
  const [opened, go] = [gate(), gate()];
  await using agent = await agentWith([skill(async (task) => {
    const conversation = await task.conversation();
    const [key, value] = task.text.split("=");
    if (key === "slow") await (opened.open(), go);
    if (value) conversation[key] = value;
    return JSON.stringify(conversation);
  })]);
  const say = (text) => agent.send(text, { contextId: TALK });
  await say("a=old");
  const slow = say("slow=1");
  await opened.then(() => say("a=new")).then(go.open).then(() => slow);
  assertEquals(JSON.parse(answerOf(await say("read"))), { a: "new", slow: "1" });
});

Deno.test("under Claude's rule for thinking, a chat gets through a question, a second skill and a trimmed history", async () => {
  const thinks = (turn) => ({ thinking: "Let me think", ...typeof turn === "string" ? { text: turn } : turn });
  const script = [
    call("skill", { name: "weather" }),
    call("ask_caller", { question: "Where?" }),
    "Sunny in Oslo",
    call("skill", { name: "weather" }),
    "Roses are red",
    ...Array(8).fill("More verse"),
  ];
  const model = fakeModel(script.map(thinks), { rules: claudeRules() });
  const client = createClient(model.options({ style: "anthropic" }));
  await using agent = await agentWith([weather, poetry], { client, limits: { historyBytes: 1500 } });
  const { id, contextId } = await agent.send("Weather?");
  assertEquals(answerOf(await agent.send("Oslo", { taskId: id })), "Sunny in Oslo");
  const poem = async () => answerOf(await agent.send("A poem", { contextId, metadata: { skillId: "poetry" } }));
  assertEquals(await poem(), "Roses are red");
  for (let count = 0; count < 8; count++) assertEquals(await poem(), "More verse");

  const sent = model.requests.map(({ body }) => JSON.stringify(body.messages));
  assertEquals([sent[1].includes('"thinking"'), sent[4].includes("Weather?"), sent.at(-1).includes("Weather?")], [
    true,
    true,
    false,
  ]);
  assertEquals([model.refused, agent.errors], [[], []]);
});

Deno.test("a model reads the files of its skill, whether the skill was named or chosen", async () => {
  const files = { list: () => Promise.resolve(["scale.md"]), read: (path) => Promise.resolve(`Text of ${path}`) };
  const reading = [call("skill", { name: "weather", file: "scale.md" }), (request) => said(request).at(-1)];
  const ways = [[reading, []], [[call("skill", { name: "weather" }), ...reading], [scripted]]];
  for (const [script, others] of ways) {
    await using agent = await modelAgent(script, [{ ...weather, files }, ...others]);
    assertEquals(answerOf(await agent.send("go")), "Text of scale.md");
    const { body } = agent.requests.at(-2);
    assertStringIncludes(JSON.stringify(body.messages), "- scale.md");
    assert(body.tools.find((tool) => tool.function.name === "skill").function.parameters.properties.file);
  }
});

Deno.test("a turn whose thinking is too long for the history is kept without it", async () => {
  const model = fakeModel([{ text: "Sunny", thinking: "Hm. ".repeat(500) }, "Still"], { rules: claudeRules() });
  const client = createClient(model.options({ style: "anthropic" }));
  await using agent = await agentWith([weather], { client, limits: { historyBytes: 500 } });
  await agent.send("And now?", { contextId: (await agent.send("Weather?")).contextId });
  assertEquals(model.requests[1].body.messages.map(({ content }) => content[0].text), [
    "Weather?",
    "Sunny",
    "And now?",
  ]);
});

Deno.test("without auth, a contextId that can be guessed links a task to no other, and the operator is told once", async () => {
  const recall = skill(async (task) => {
    const conversation = await task.conversation();
    conversation.said = `${conversation.said ?? ""}${task.text}`;
    if (task.text === "ask") return task.ask("What?");
    return `${conversation.said} ${(await task.contextMessages()).length}`;
  });
  await using agent = await agentWith([recall]);
  for (const [contextId, expected] of [["1", "b 0"], ["alice".repeat(10), "b 0"], [TALK, "ab 2"]]) {
    await agent.send("a", { contextId });
    assertEquals(answerOf(await agent.send("b", { contextId })), expected);
  }
  const { id: taskId } = await agent.send("ask", { contextId: "1" });
  assertEquals(answerOf(await agent.send("ed", { taskId })), "asked 0");
  assertEquals(agent.errors.length, 1);

  await using served = await modelAgent(() => "ok");
  for (const text of ["My secret", "What did I say?"]) await served.send(text, { contextId: "1" });
  assertEquals(said(served.requests[1]), ["What did I say?"]);
});
