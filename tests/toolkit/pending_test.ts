import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createClient, createToolkit, defineTool } from "../../mod.ts";
import { deferred } from "../../src/lib/deferred.ts";
import { done, fakeAgent, ORIGIN, rpcError, status, task, v1Card } from "../client/fake_agent.ts";
import { fakeModel } from "../model/fake_model.ts";
import { office, stored } from "./office.ts";

const APPROVAL = { type: "object", properties: { approved: { type: "boolean" } }, required: ["approved"] };

function desk() {
  const gate = deferred();
  const skills = {
    quick: () => "Done",
    pay: (task) => task.answer ? "Paid" : task.ask("Pay?", { schema: APPROVAL, from: "person" }),
    async slow(task) {
      task.progress("Thinking");
      task.signal.addEventListener("abort", () => gate.resolve());
      await gate.promise;
      return "Finished";
    },
  };
  return { gate, opened: office({ Desk: skills }) };
}

/** Starts a task, and leaves it as a closed page does once the conversation has been stored. */
async function leaveRunning(toolkit, conversation) {
  const page = new AbortController();
  let saved;
  const onConversation = (changed) => (saved = stored(changed), page.abort());
  const ctx = { conversation, onConversation, signal: page.signal, onAbort: "detach" };
  await toolkit.execute("Desk_slow", { task: "Go" }, ctx);
  return saved;
}

Deno.test("another process finds the running and waiting tasks, and answers, waits for or cancels each", async () => {
  const { gate, opened } = desk();
  await using agents = await opened;
  const first = await agents.start();
  const started = {};
  for (const name of ["Desk_quick", "Desk_pay", "Desk_pay"]) {
    await first.execute(name, { task: "Go" }, { conversation: started });
  }
  const ctx = { conversation: await leaveRunning(first, started) };

  const toolkit = await agents.start({ middleware: [(call, next) => next(call)] });
  agents.methods.length = 0;
  const [asking, unwanted, running, ...others] = await toolkit.pending(ctx);
  assertEquals(agents.methods, ["GetTask", "GetTask", "GetTask"]);
  assertEquals([asking.tool, asking.metadata.question, asking.metadata.answerFrom], ["Desk_pay", "Pay?", "person"]);
  assertEquals([running.tool, running.isError, running.metadata.stillRunning, others], ["Desk_slow", false, true, []]);

  const answer = { ...asking.metadata.next, data: { approved: true } };
  assertEquals((await toolkit.execute(asking.tool, answer, ctx)).metadata.code, "PERSON_REQUIRED");
  const { questionId } = asking.metadata;
  assertEquals(
    (await toolkit.execute(asking.tool, answer, { ...ctx, answeredBy: "person", questionId })).output,
    "Paid",
  );
  assertEquals((await toolkit.get(unwanted.tool).cancel(unwanted.metadata.taskId, ctx)).metadata.state, "canceled");
  gate.resolve();
  assertEquals((await toolkit.execute(running.tool, running.metadata.next, ctx)).output, "Finished");
  agents.methods.length = 0;
  assertEquals([await toolkit.pending(ctx), await toolkit.pending({}), agents.methods], [[], [], []]);
});

Deno.test("a task whose agent is down is listed as an error, and neither forgotten nor canceled", async () => {
  await using agents = await desk().opened;
  const toolkit = await agents.start();
  const ctx = { conversation: await leaveRunning(toolkit, {}) };
  const [aborted] = await toolkit.pending({ ...ctx, signal: AbortSignal.abort() });
  agents.down.add("desk.example");
  const [[unread], [unloaded]] = [await toolkit.pending(ctx), await (await agents.start()).pending(ctx)];
  agents.down.clear();
  const [running] = await toolkit.pending(ctx);
  for (const { tool, isError, metadata } of [aborted, unread, unloaded]) {
    assertEquals([tool, isError, metadata.next], ["Desk_slow", true, running.metadata.next]);
  }
  assertEquals(running.isError, false);
  await toolkit.get(running.tool).cancel(running.metadata.taskId, ctx);
});

/** Written by commits 8af1048 and 4d2293e, after a finished task, one that timed out and one that asked. */
const RELEASED = [
  '{"a2a_7qxnc9":{"contextId":"c1","taskIds":["t1","t2","t3"]}}',
  '{"a2a_7qxnc9":{"contextId":"c1","taskIds":["t1","t2","t3"],"questions":[{"taskId":"t3","id":"m","isPlain":true}]}}',
];

Deno.test("a conversation that a release stored gives its open tasks, and reads the ended ones only once", async () => {
  const history = [{ messageId: "u", role: "ROLE_USER", parts: [{ text: "Go" }], metadata: { skillId: "book" } }];
  const tasks = {
    t2: task("working", { id: "t2", history }),
    t3: task("input-required", { id: "t3", status: status("input-required", "Which city?"), history }),
  };
  for (const [json, first] of [[RELEASED[0], done()], [RELEASED[1], undefined]]) {
    const { fetch, calls } = fakeAgent(
      ({ params }) => params.message ? { ...done("Booked"), id: "t3" } : tasks[params.id] ?? first ?? rpcError(-32001),
      v1Card({ skills: [{ id: "help" }, { id: "book" }] }),
    );
    const toolkit = await createToolkit({ agents: [ORIGIN], fetch });
    const ctx = { conversation: JSON.parse(json) };
    const open = await toolkit.pending(ctx);
    assertEquals(open.map(({ tool, metadata }) => [tool, metadata.next]), [
      ["Desk_book", { waitFor: "t2" }],
      ["Desk_book", { replyTo: "t3" }],
    ]);
    assertEquals((await toolkit.execute("Desk_book", { replyTo: "t3", task: "Oslo" }, ctx)).output, "Booked");
    calls.length = 0;
    await toolkit.pending(ctx);
    assertEquals(new Set(calls.map(({ params }) => params.id)), new Set(["t2"]));
  }
});

Deno.test("newer tasks do not push out a running one, and a long conversation stops growing", async () => {
  let count = 1000;
  const running = task("working");
  const { fetch } = fakeAgent(({ params }) => params.id || count++ === 1000 ? running : { ...done(), id: `t${count}` });
  const toolkit = await createToolkit({ agents: [ORIGIN], fetch });
  const page = new AbortController();
  const ctx = { conversation: {} };
  await toolkit.execute("Desk_help", { task: "Go" }, {
    ...ctx,
    signal: page.signal,
    onEvent: () => page.abort({ detach: true }),
  });
  const sizes = [];
  for (let turn = 0; turn < 200; turn++) {
    await toolkit.execute("Desk_help", { task: "Go" }, ctx);
    sizes.push(JSON.stringify(ctx.conversation).length);
  }
  assertEquals([sizes[100], (await toolkit.pending(ctx)).map(({ metadata }) => metadata.taskId)], [sizes[199], ["t1"]]);
});

Deno.test("saves never overlap, and a run waits for the last, which has every change", async () => {
  await using agents = await desk().opened;
  const note = defineTool({ name: "note", description: "Notes", run: (_, ctx) => ctx.conversation.note = "kept" });
  const toolkit = await agents.start({ extraTools: [note] });
  const calls = ["Desk_quick", "Desk_pay", "note"].map((name) => ({ name, args: { task: "Go" } }));
  const conversation = {};
  const saves = [];
  let isSaving = false;
  async function onConversation(changed) {
    assert(!isSaving);
    isSaving = true;
    const json = JSON.stringify(changed);
    await crypto.subtle.digest("SHA-256", new Uint8Array(1));
    saves.push(json);
    isSaving = false;
  }
  const client = createClient(fakeModel([{ calls }, "Asked"]).options());
  const { messages } = await client.run("Pay", { toolkit, conversation, onConversation });
  assertEquals([saves.at(-1), conversation.note], [JSON.stringify(conversation), "kept"]);
  assertEquals([new Set(saves).size, messages.some(({ isError }) => isError)], [saves.length, false]);
});

Deno.test("a conversation that cannot be saved is an error that keeps the answer and hides the reason", async () => {
  await using agents = await desk().opened;
  const toolkit = await agents.start();
  const onConversation = () => Promise.reject(new Error("db.internal is down"));
  const { output, metadata } = await toolkit.execute("Desk_quick", { task: "Go" }, {
    conversation: {},
    onConversation,
  });
  assertEquals([metadata.code, metadata.reason], ["CONVERSATION_NOT_SAVED", "db.internal is down"]);
  assertEquals(output.split("\n").slice(1), ["Done"]);
  assert(!output.includes("db.internal"));
  agents.methods.length = 0;
  assertStringIncludes(
    (await toolkit.execute("Desk_quick", { task: "Go" }, { onConversation })).output,
    "start with {}",
  );
  assertEquals(agents.methods, []);
});

Deno.test("all of a task's progress in the AI SDK has its id", async () => {
  await using agents = await desk().opened;
  const tools = (await agents.start()).toAiSdk({ conversation: {} }, { progress: true });
  const outputs = await Array.fromAsync(tools.Desk_quick.execute({ task: "Go" }));
  const { metadata } = outputs.pop();
  assertEquals(new Set(outputs.map(({ taskId }) => taskId)), new Set([metadata.taskId]));
});
