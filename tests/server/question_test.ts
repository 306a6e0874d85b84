import { assert, assertEquals, assertMatch } from "@std/assert";
import { z } from "zod";
import { createToolkit, defineTool, TaskError } from "../../mod.ts";
import { calling, restartable } from "./delegation_kit.ts";
import { agentWith, answerOf, eventually, gate, message, saidBy, skill, stateOf, test } from "./kit.ts";

const approval = z.object({ approved: z.boolean() });
const byPerson = { schema: approval, from: "person" };

/** A person at the agent's tool. Each function gives the result of its call. */
async function personAt(agent) {
  const toolkit = await createToolkit(calling(agent));
  const conversation = {};
  let last;
  return {
    start: async (task = "Go") => last = await toolkit.execute("peer_test", { task }, { conversation }),
    answer: async (args) =>
      last = await toolkit.execute("peer_test", { ...last.metadata.next, ...args }, {
        conversation,
        answeredBy: "person",
        questionId: last.metadata.questionId,
      }),
  };
}

const sendData = (agent, { id }, data) => agent.send("", { taskId: id, parts: [{ data }] });

test("each question of a loop has its own answer, across restarts, and nothing is paid twice", async () => {
  const paid = [];
  const transfer = defineTool({ name: "transfer", description: "Pays", run: ({ bill }) => `${paid.push(bill)}` });
  await using agent = await restartable(
    [skill(async (task) => {
      for (const bill of task.text.split(" ")) {
        const { approved } = await task.question(bill, `Pay ${bill}?`, byPerson);
        if (approved) await task.call("transfer", { bill });
      }
      return `Done with ${task.text}`;
    })],
    {},
    { extraTools: [transfer] },
  );
  const person = await personAt(agent);
  let result = await person.start("gas rent water");
  for (const [bill, approved] of [["gas", true], ["rent", false], ["water", true]]) {
    assertEquals([result.metadata.question, result.metadata.answerFrom], [`Pay ${bill}?`, "person"]);
    await agent.restart();
    result = await person.answer({ data: { approved } });
  }
  assertEquals([result.output, paid, agent.errors], ["Done with gas rent water", ["gas", "water"], []]);
});

test("a skill cannot get past an open question by catching, racing or not waiting", async () => {
  const ways = {
    catches: (asked) => asked.catch(() => {}),
    settles: (asked) => Promise.allSettled([asked]),
    races: (asked) => Promise.race([asked, Promise.resolve()]),
    ignores: () => {},
  };
  const done = [];
  await using agent = await agentWith([skill(async (task) => {
    await ways[task.text](task.question("sure", "Sure?", { schema: approval }));
    return await task.step("pay", () => (done.push(task.text), "Paid"));
  })]);
  for (const way in ways) {
    const task = await agent.send(way);
    assertEquals([stateOf(task), answerOf(task), done], ["INPUT_REQUIRED", undefined, []], way);
    const refused = way === "races" || way === "ignores" ? task : await sendData(agent, task, { approved: "maybe" });
    assertEquals([stateOf(refused), done], ["INPUT_REQUIRED", []], way);
  }
  await using hasty = await agentWith([skill((task) => (task.question("sure", "Sure?"), "Paid"))]);
  assertEquals(saidBy(await hasty.send("Go")), "Sure?");
});

test("work that is started while an answer is being checked waits for the verdict", async () => {
  let payments = 0;
  await using agent = await agentWith([skill(async (task) => {
    const asked = task.question("sure", "Sure?", { schema: approval });
    await Promise.all([asked, task.step("pay", () => ++payments)]);
    return "Paid";
  })]);
  const task = await agent.send("Go");
  assertEquals([stateOf(await sendData(agent, task, { approved: 1 })), payments], ["INPUT_REQUIRED", 0]);
  assertEquals([answerOf(await sendData(agent, task, { approved: true })), payments], ["Paid", 1]);
});

test("questions beside a step are asked one by one, once the step is stored", async () => {
  const [began, mayEnd] = [gate(), gate()];
  let runs = 0;
  await using agent = await restartable([skill(async (task) => {
    const slow = task.step("slow", async () => (began.open(), await mayEnd, await task.step("inner", () => ++runs)));
    const [count, city, day] = await Promise.all([
      slow,
      task.question("city", "Where?"),
      task.question("day", "When?"),
    ]);
    return `${count} ${city.text} ${day.text} ${day.files[0].filename}`;
  })]);
  const sending = agent.send("Go");
  await began;
  mayEnd.open();
  const { id } = await sending;
  await agent.restart();
  assertEquals(saidBy(await agent.send("Oslo", { taskId: id })), "When?");
  const parts = [{ text: "Monday" }, { raw: "QQ==", filename: "pass.png" }];
  assertEquals(answerOf(await agent.send("", { taskId: id, parts })), "1 Oslo Monday pass.png");
});

test("a step that fails beside a question fails the task, and nobody is asked", async () => {
  const fails = () => Promise.reject(new TaskError("No bills"));
  await using agent = await agentWith([skill((task) => Promise.all([task.step("s", fails), task.question("q", "?")]))]);
  assertEquals(saidBy(await agent.send("Go")), "No bills");
});

test("an open question frees its slot, aborts the skill's signal and cancels the stream that it gave", async () => {
  const freed = [];
  const run = (task) => {
    task.signal.addEventListener("abort", () => freed.push("signal"));
    return new ReadableStream({
      pull: async (stream) => (stream.enqueue((await task.question("q", "?")).text), stream.close()),
      cancel: () => void freed.push("stream"),
    });
  };
  await using agent = await agentWith([skill(run)], { limits: { runningTasks: 1 } });
  const { id } = await agent.send("Go");
  await eventually(() => freed.length === 2);
  assertEquals([answerOf(await agent.send("Yes", { taskId: id })), freed.sort()], ["Yes", ["signal", "stream"]]);
  assertEquals(agent.errors, []);
});

test("a question that is given no name says how to call it", async () => {
  await using agent = await agentWith([skill((task) => task.question("Which city?"))]);
  assertEquals(stateOf(await agent.send("Go")), "FAILED");
  assertMatch(agent.errors[0].message, /task\.question\(name, text\)/);
});

test("a generator's text and progress reach the caller once", async () => {
  await using agent = await restartable([skill(async function* (task) {
    for (const name of ["a", "b"]) {
      task.progress(`At ${name}`);
      yield `Before ${name}. `;
      yield task.artifact({ parts: [{ text: `[${name}]` }] });
      yield `Got ${(await task.question(name, `${name}?`)).text}. `;
    }
  })]);
  const heard = [];
  let taskId;
  for (const text of ["Go", "1", "2"]) {
    for await (const event of await agent.events("SendStreamingMessage", { message: message(text, { taskId }) })) {
      taskId ??= event.task.id;
      heard.push(event.artifactUpdate?.artifact.parts[0].text, event.statusUpdate?.status.message?.parts[0].text);
    }
    await agent.restart();
  }
  assertEquals(heard.join(""), "At aBefore a. [a]a?Got 1. At bBefore b. [b]b?Got 2. ");
  assertEquals(answerOf(await agent.get(taskId)), "Before a. [a]Got 1. Before b. [b]Got 2. ");
});

test("text is not lost if a later run never comes to the question", async () => {
  let isOpen = true;
  await using agent = await agentWith([skill(async function* (task) {
    if (isOpen) await task.question("pay", "Pay?");
    yield "It was paid meanwhile";
  })]);
  const { id } = await agent.send("Go");
  isOpen = false;
  assertEquals(answerOf(await agent.send("Yes", { taskId: id })), "It was paid meanwhile");
});

test("refinements and transforms hold after a restart, and an accepted answer is not judged again", async () => {
  let stock = 5;
  await using agent = await restartable([skill(async (task) => {
    const schema = z.object({ count: z.int().refine((count) => count <= stock, "Not in stock") });
    const { count } = await task.question("count", "How many?", { schema });
    const { day } = await task.question("day", "When?", {
      schema: z.object({ day: z.iso.date().transform((text) => new Date(text)) }),
    });
    await task.question("note", "Anything else?");
    return `${count} in ${day.getUTCFullYear()}`;
  })]);
  const person = await personAt(agent);
  await person.start();
  await agent.restart();
  assertMatch((await person.answer({ data: { count: 6 } })).output, /Not in stock/);
  await person.answer({ data: { count: 5 } });
  stock = 0;
  await person.answer({ data: { day: "2031-01-02" } });
  await agent.restart();
  assertEquals([(await person.answer({ task: "No" })).output, agent.errors], ["5 in 2031", []]);
});

test("an answer that is not a person's, or may be a late one, approves nothing", async () => {
  await using agent = await agentWith([skill(async (task) => {
    const options = task.text === "person" ? byPerson : { schema: approval };
    for (const name of ["a", "b"]) await task.question(name, `${name}?`, options);
  })]);
  const textOf = (task) => task.status.message.parts.map(({ text }) => text).join("");
  assertMatch(textOf(await sendData(agent, await agent.send("person"), { approved: true })), /^a\?\nOnly a person/);
  const second = await sendData(agent, await agent.send("anyone"), { approved: true });
  assertMatch(textOf(await sendData(agent, second, { approved: true })), /^b\?\nThat could be a late answer/);
});

test("a name that is used twice, or a question inside a step, fails the task even if the skill catches", async () => {
  await using agent = await agentWith([skill(async (task) => {
    try {
      if (task.text === "inside") await task.step("s", () => task.question("q", "?"));
      for (const _bill of [1, 2]) await task.question("approve", "Pay?");
    } catch { /* It goes on regardless. */ }
    return "Paid";
  })]);
  assertEquals(stateOf(await agent.send("Yes", { taskId: (await agent.send("twice")).id })), "FAILED");
  assertEquals(stateOf(await agent.send("inside")), "FAILED");
  assert(/already asked/.test(agent.errors[0].message) && /inside a step/.test(agent.errors[1].message));
});

test("the run after an answer sees the request that began the turn", async () => {
  await using agent = await agentWith([skill(async (task) => {
    for (const name of ["a", "b"]) await task.question(name, "Sure?");
    return JSON.stringify([task.text, task.history.length, task.metadata]);
  })]);
  const send = async (text, taskId?) =>
    (await agent.ok("SendMessage", { message: message(text, { taskId }), metadata: { from: text } })).task;
  const { id } = await send("Go");
  await send("Yes", id);
  assertEquals(answerOf(await send("Yes", id)), '["Go",1,{"from":"Go"}]');
});

test("a refinement may call a tool", async () => {
  const stock = defineTool({ name: "stock", description: "Counts", run: () => "5" });
  const run = async (task) => {
    const fits = async (count) => count <= Number((await task.call("stock")).output);
    return String((await task.question("count", "How many?", { schema: z.object({ n: z.int().refine(fits) }) })).n);
  };
  await using agent = await agentWith([skill(run)], {}, { extraTools: [stock] });
  const task = await agent.send("Go");
  assertEquals(stateOf(await sendData(agent, task, { n: 6 })), "INPUT_REQUIRED");
  assertEquals(answerOf(await sendData(agent, task, { n: 5 })), "5");
});

test("a later task's context has the question and its answer", async () => {
  await using agent = await agentWith([skill(async (task) => {
    if (task.text === "Book") return (await task.question("city", "Where?")).text.toUpperCase();
    return (await task.contextMessages()).map(({ parts }) => parts[0].text).join("|");
  })]);
  const { id, contextId } = await agent.send("Book");
  await agent.send("Oslo", { taskId: id });
  assertEquals(answerOf(await agent.send("Recall", { contextId })), "Book|Where?|Oslo|OSLO");
});
