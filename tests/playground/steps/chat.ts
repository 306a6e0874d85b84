import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { TaskError } from "../../../mod.ts";
import { holding, talkTo } from "../page.ts";

export default {
  async "the demo asks for its form, and streams its answer, all on this origin"(user) {
    await user.demo();
    const origins = new Set();
    user.page.on("request", (request) => origins.add(new URL(request.url()).origin));
    await user.say("Split a bill between 3 people");
    await user.sees("Needs your answer");
    // The cursor is in the first field, and Enter moves it to the one that is missing.
    await user.page.keyboard.type("90\n3\n");
    await user.sees("Completed in");
    assertEquals((await user.transcript()).at(-1), "The bill comes to 90.00. Split 3 ways, that is 30.00 each.");
    assertEquals([...origins], [user.origin]);
  },

  async "the keyboard alone chooses a skill, sends and cancels"({ page, demo, sees, transcript }) {
    await demo();
    await page.getByRole("radio", { name: "split" }).focus();
    for (const key of ["ArrowDown", "Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await sees("2, 3, 5");
    await page.keyboard.press("Escape");
    await sees(/^Canceled$/);
    assertEquals((await transcript())[0], "Primes up to 100,000");
  },

  async "data is shown beside the text"(user) {
    await user.demo();
    await user.page.getByRole("radio", { name: "factor" }).click();
    await user.say("2,310");
    await user.sees("2310 = 2 × 3 × 5 × 7 × 11");
    assertEquals(JSON.parse(await user.page.locator("pre").textContent()).factors, [2, 3, 5, 7, 11]);
  },

  async "progress and text show while the task runs, and a draft waits for it"(user) {
    const { skills, release } = holding();
    await using agent = await user.serve(skills);
    await talkTo(user, agent.url);
    await Promise.all([user.sees("Thinking hard"), user.sees("Begun")]);
    await user.say("Too soon");
    release();
    await user.sees("Completed in");
    assertEquals([await user.transcript(), await user.message.inputValue()], [["Go", "Begun and done"], "Too soon"]);
  },

  async "canceling, starting afresh and loading another config each cancel the remote task"(user) {
    for (const button of ["Cancel task", "New conversation", "Reset to demo"]) {
      const { skills, canceled } = holding();
      await using agent = await user.serve(skills);
      await talkTo(user, agent.url);
      await user.sees("Begun");
      await user.press(button);
      await canceled;
    }
  },

  async "plain text is not sent as the answer to a form, and Escape at the warning leaves the question open"(user) {
    await user.demo();
    await user.say("Split a bill");
    await user.sees("Needs your answer");
    await user.say("For lunch");
    await user.sees("Bill: this is needed");
    await user.page.keyboard.press("Escape");
    await user.page.keyboard.type("10\n4\n");
    await user.sees("2.50 each");
    assertEquals((await user.transcript()).slice(2, -1), ["For lunch"]);
  },

  async "a question can be canceled, and the next message is a new task"(user) {
    await user.demo();
    await user.say("Split 10");
    await user.sees("Needs your answer");
    await user.press("Cancel task");
    await user.sees(/^Canceled$/);
    await user.say('{"total": 10, "people": 4}');
    await user.sees("2.50 each");
  },

  async "text from before a question is not repeated, and an answer that did not arrive can be sent again"(user) {
    async function* run(task) {
      yield task.history.length === 1 ? "First" : `Then ${task.text}`;
      if (task.history.length === 1) return task.ask("And?");
    }
    await using agent = await user.serve([{ name: "ask", description: "Asks", run }]);
    await talkTo(user, agent.url);
    await user.sees("And?");
    const refuse = (route) => route.fulfill({ status: 400, headers: { "Access-Control-Allow-Origin": "*" } });
    await user.page.route(`${agent.url}/`, refuse);
    await user.say("lost");
    await user.sees("HTTP 400");
    await user.page.unrouteAll();
    await user.say("this");
    await user.sees("Completed in");
    assertEquals(await user.transcript(), ["Go", "First", "And?", "lost", "this", "Then this"]);
  },

  async "a task that outlasts its timeout can be waited for"(user) {
    const { skills, release } = holding();
    await using agent = await user.serve(skills);
    await talkTo(user, { desk: { card: agent.url, timeout: 1500 } });
    await user.sees("Timed out");
    release();
    await user.press("Keep waiting");
    await user.sees("Completed in");
    assertEquals(await user.transcript(), ["Go", "Begun", "Begun and done"]);
  },

  async "a double click on Send starts one task, and Escape cancels it from the message but not from the config"(user) {
    const { skills: [skill], canceled } = holding();
    let runs = 0;
    await using agent = await user.serve([{ ...skill, run: (task) => (runs++, skill.run(task)) }]);
    await user.load(agent.url);
    await user.sees("Send a first message");
    await user.message.fill("Go");
    await user.page.getByRole("button", { name: "Send", exact: true }).dblclick({ delay: 50 });
    await user.sees("Begun");
    assertEquals([runs, await user.page.locator(".reply .state").allTextContents()], [1, ["Thinking hard"]]);
    await user.config.press("Escape");
    await user.press("Load agents");
    await user.sees("1 of 1 ready");
    assertEquals(await user.page.locator(".reply .state").allTextContents(), ["Thinking hard"]);
    await user.message.press("Escape");
    await canceled;
  },

  async "choosing another skill while a question is open says so, and its message starts afresh"(user) {
    await user.demo();
    await user.say("Split a bill");
    await user.sees("Needs your answer");
    await user.choose("factor");
    await user.sees("“split” is waiting for your answer. A message to “factor” cancels that task.");
    await user.say("6");
    await Promise.all([user.sees("6 = 2 × 3"), user.sees(/^Canceled$/)]);
  },

  async "after the agent restarts, its open question is said to be gone, and the next message works"(user) {
    const skills = [{
      name: "ask",
      description: "Asks",
      run: (task) => task.text === "Go" ? task.ask("And?") : "Fresh",
    }];
    const first = await user.serve(skills);
    await talkTo(user, first.url);
    await user.sees("And?");
    await first.stop();
    await using _second = await user.serve(skills, {}, Number(new URL(first.url).port));
    await user.say("This");
    await user.sees("The agent no longer has this task");
    await user.say("Again");
    await user.sees("Fresh");
  },

  async "messages share a context until a new conversation"(user) {
    await using agent = await user.serve([{ name: "id", description: "Tells", run: (task) => task.contextId }]);
    const contextOf = async (turn) => {
      await user.page.getByText("Completed in").nth(turn).waitFor();
      return (await user.transcript()).at(-1);
    };
    await talkTo(user, agent.url);
    const first = await contextOf(0);
    await user.say("Again");
    assertEquals(await contextOf(1), first);
    await user.press("New conversation");
    await user.say("Afresh");
    assertNotEquals(await contextOf(0), first);
  },

  async "a failure shows the agent's reason"(user) {
    const run = () => Promise.reject(new TaskError("Out of stock"));
    await using agent = await user.serve([{ name: "buy", description: "Buys", run }]);
    await talkTo(user, agent.url);
    await user.sees(/failed: Out of stock/);
    assert(await user.page.getByRole("button", { name: "Send" }).isVisible());
  },

  async "a long answer keeps its end in view and fits a narrow screen"(user) {
    const run = () => `${"line\n".repeat(200)}${"w".repeat(500)}`;
    await using agent = await user.serve([{ name: "w".repeat(100), description: "w".repeat(300), run }]);
    await user.page.setViewportSize({ width: 320, height: 640 });
    await talkTo(user, agent.url);
    await user.sees("Completed in");
    await user.page.waitForFunction(() => {
      const { scrollTop, scrollHeight, clientHeight } = document.getElementById("scroller");
      return scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 2;
    });
    assertEquals(await user.page.evaluate(() => document.documentElement.scrollWidth), 320);
  },
};
