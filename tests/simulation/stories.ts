// What users do, and what they must get whatever goes wrong meanwhile.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { sleep } from "./determinism.ts";

const PATIENCE = 8;

/** Calls a tool as the manual says to after a failure: wait for the task if its id is known, or else repeat the message. */
async function call(world, user, tool, args, context) {
  const messageId = crypto.randomUUID();
  for (let tries = 1;; tries++) {
    let shown = "";
    const onEvent = (event) => event.type === "text" && (shown = (event.replace ? "" : shown) + event.text);
    const result = await world.toolkit.execute(tool, args, { caller: { id: user }, messageId, onEvent, ...context });
    world.schedule.note(`${user} is told ${JSON.stringify(result.output)}`);
    if (!result.metadata?.code || tries === PATIENCE) return { ...result, shown };
    if (result.metadata.next?.waitFor) args = result.metadata.next;
    await sleep(1_000);
  }
}

/** Calls a tool that needs a person's approval, and gives it once. A task that has lost its token gets another message. */
async function approve(world, user, tool) {
  async function signedIn(result) {
    if (result.metadata?.state !== "auth-required") return result;
    assert(world.schedule.struck.length, "Asked to sign in for no reason");
    return await signedIn(await call(world, user, tool, { ...result.metadata.next, task: "Go on" }));
  }
  const { metadata, output } = await signedIn(await call(world, user, tool, { task: "One book" }));
  assertEquals([metadata.state, metadata.answerFrom], ["input-required", "person"], output);
  assertEquals(world.ledger.count(user, "pay"), 0);
  const context = { answeredBy: "person", questionId: metadata.questionId };
  const result = await signedIn(await call(world, user, tool, { ...metadata.next, data: { code: "1234" } }, context));
  assertEquals(result.metadata.state, "completed", result.output);
  return result;
}

/** Makes a request again until it gets through. */
async function insist(request) {
  for (let tries = 1;; tries++) {
    try {
      return await request();
    } catch (error) {
      if (tries === PATIENCE) throw error;
      await sleep(1_000);
    }
  }
}

/** Starts a task with a webhook and gives its id. Every user's message is the same, down to its id. */
async function start(world, user, skillId) {
  const message = { messageId: "order-1", parts: [{ text: "One book" }], metadata: { skillId } };
  const options = { caller: { id: user }, blocking: false, pushConfig: { url: `https://hooks.example/${user}` } };
  const { task } = await insist(() => world.connections.shop.send(message, options));
  return task.id;
}

async function until(condition) {
  while (!condition()) await sleep(200);
}

/** A webhook may be told things twice, but of its own task only, and of the end last. */
async function checkWebhook(world, user, taskId, end) {
  const updates = () => world.notifications(user).map((event) => Object.values(event)[0]);
  await until(() => updates().some(({ status }) => /COMPLETED|FAILED|CANCELED/.test(status?.state)));
  assertEquals(new Set(updates().map((update) => update.taskId ?? update.id)), new Set([taskId]));
  assertEquals(updates().at(-1).status.state, end);
  return updates();
}

const textOf = (artifacts) => artifacts.flatMap(({ parts }) => parts).map(({ text }) => text).join("");

function checkAnswer({ output, shown, isError }, expected) {
  assertEquals({ output, shown, isError: Boolean(isError) }, { output: expected, shown: expected, isError: false });
}

function orderOf({ ledger }, user, payment = "") {
  return `Reserved ${ledger.receipt(user, "reserve")}. ${payment}Shipped ${ledger.receipt(user, "ship")}.`;
}

/** Each of the `users` plays at once, and must have `tasks` on each agent in the end. */
export const STORIES = {
  webhook: {
    title: "two users' tasks with steps end, and each webhook hears of its own",
    users: ["ann", "bob"],
    tasks: { shop: 1, bank: 0 },
    async play(world, user) {
      const id = await start(world, user, "steps");
      const updates = await checkWebhook(world, user, id, "TASK_STATE_COMPLETED");
      assertEquals(textOf([updates.findLast(({ artifact }) => artifact).artifact]), orderOf(world, user));
      const task = await insist(() => world.connections.shop.getTask(id, { caller: { id: user } }));
      assertEquals(textOf(task.artifacts), orderOf(world, user));
    },
  },

  slow: {
    title: "a task that outlasts its first lease streams its whole answer",
    users: ["ann"],
    tasks: { shop: 1, bank: 0 },
    async play(world, user) {
      checkAnswer(await call(world, user, "shop_slow", { task: "One book" }), orderOf(world, user));
    },
  },

  plain: {
    title: "a task without retry runs once at most, and once begun fails only if its process is cut off",
    users: ["ann"],
    tasks: { shop: 1, bank: 0 },
    async play(world, user) {
      const result = await call(world, user, "shop_plain", { task: "One book" });
      assert(world.ledger.count(user, "print") <= 1, "Twice: a skill without retry ran again");
      const { struck } = world.schedule;
      const wasCutOff = struck.some((name) => /crash|stall/.test(name));
      // If the write that accepts a message fails but took effect, only a repeat to the same instance starts its task.
      const neverBegan = struck.includes("write-unanswered") && !world.ledger.count(user, "print");
      if ((wasCutOff || neverBegan) && result.isError) assertMatch(result.output, /failed: .*interrupted/);
      else checkAnswer(result, `Printed ${world.ledger.receipt(user, "print")}`);
    },
  },

  call: {
    title: "a call to another agent starts one job there",
    users: ["ann"],
    tasks: { shop: 1, bank: 1 },
    async play(world, user) {
      const result = await call(world, user, "shop_call", { task: "One book" });
      assert(!result.isError, result.output);
      checkAnswer(result, orderOf(world, user, `Charged ${world.ledger.receipt(user, "charge")}. `));
    },
  },

  approval: {
    title: "a person's relayed approval pays once",
    users: ["ann"],
    tasks: { shop: 1, bank: 1 },
    async play(world, user) {
      const result = await approve(world, user, "shop_approval");
      checkAnswer(result, orderOf(world, user, `Paid ${world.ledger.receipt(user, "pay")} with 1234. `));
    },
  },

  questions: {
    title: "each of a loop's questions has its own approval, which pays once",
    users: ["ann"],
    tasks: { shop: 1, bank: 0 },
    async play(world, user) {
      const { ledger, connections } = world;
      let result = await call(world, user, "shop_bills", { task: "Pay the bills" });
      for (const [bill, code] of [["gas", "1"], ["rent", "2"]]) {
        const { question, questionId, next } = result.metadata;
        assertEquals([question, ledger.count(user, bill)], [`Pay the ${bill}?`, 0], result.output);
        const context = { answeredBy: "person", questionId };
        result = await call(world, user, "shop_bills", { ...next, data: { code } }, context);
      }
      assertEquals(result.metadata.state, "completed", result.output);
      const task = await insist(() => connections.shop.getTask(result.metadata.taskId, { caller: { id: user } }));
      const [reserved, gas, rent] = ["reserve", "gas", "rent"].map((name) => ledger.receipt(user, name));
      assertEquals(textOf(task.artifacts), `Reserved ${reserved}. Paid ${gas} with 1. Paid ${rent} with 2. `);
    },
  },

  model: {
    title: "a model skill goes on from its last reply, and asks for a token that it has lost",
    users: ["ann"],
    tasks: { shop: 1, bank: 1 },
    exchangesTokens: true,
    // What follows a call that fails is the model's to decide, so only the shop and its store fail here.
    targets: /^shop\d+ (?!->)/,
    async play(world, user) {
      const result = await approve(world, user, "shop_model");
      checkAnswer(result, `The bank says: Paid ${world.ledger.receipt(user, "pay")} with 1234`);
    },
  },

  cancel: {
    title: "a cancel ends a task and the job that it started",
    users: ["ann"],
    tasks: { shop: 1, bank: 1 },
    async play(world, user) {
      const id = await start(world, user, "cancel");
      // The manual lets a cancel miss a job whose id a crash has lost, so this one waits until the shop knows the id.
      while (!(await insist(() => world.remoteTasksOf(id))).length) await sleep(1_000);
      const caller = { id: user };
      const { shop } = world.connections;
      const task = await insist(() =>
        shop.cancel(id, { caller }).catch(() => shop.getTask(id, { caller })).then(ended)
      );
      assertEquals(task.status.state, "canceled");
      await checkWebhook(world, user, id, "TASK_STATE_CANCELED");
      const jobStates = () => [...world.clusters.bank.database.states.values()].map((states) => states.at(-1));
      await until(() => !jobStates().some((state) => /submitted|working/.test(state)));
      assertEquals(jobStates(), ["canceled"]);
      assertEquals(world.ledger.count(user, "ship"), 0);
    },
  },
};

function ended(task) {
  assert(!/submitted|working/.test(task.status.state), "The task is still running");
  return task;
}
