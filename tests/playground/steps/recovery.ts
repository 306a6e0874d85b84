import { assertEquals } from "@std/assert";
import { bearerAuth } from "../../../src/auth/mod.ts";
import { holding, skillOf, talkTo } from "../page.ts";

export default {
  async "after a reload, a running task is followed again, and an open question can be answered"(user) {
    const { skills: [hold], release } = holding();
    const [work] = skillOf((task) => task.history.length > 1 ? `Off to ${task.text}` : task.ask("Where to?"));
    await using agent = await user.serve([hold, work]);
    await talkTo(user, agent.url);
    await user.sees("Begun");
    await user.page.reload();
    await Promise.all([user.sees("The page was reloaded"), user.sees("Begun")]);
    release();
    await user.sees("Begun and done");

    await user.choose("work");
    await user.say("Book");
    await user.sees("Where to?");
    await user.page.reload();
    await user.sees("Where to?");
    await user.say("Oslo");
    await user.sees("Off to Oslo");
  },

  async "after a reload, a task that its agent has lost is said to be gone"(user) {
    const skills = skillOf((task) => task.ask("Where to?"));
    const first = await user.serve(skills);
    await talkTo(user, first.url);
    await user.sees("Where to?");
    await first.stop();
    await using _second = await user.serve(skills, {}, Number(new URL(first.url).port));
    await user.page.reload();
    await user.sees("The agent no longer has this task");
  },

  async "a task that ended while the page waited for its token gives its answer"(user) {
    const { skills, release } = holding();
    await using agent = await user.serve(skills, { auth: bearerAuth({ ann: "anns-token" }) });
    await user.load({ desk: { card: agent.url, headers: { Authorization: "Bearer ${KEY}" } } });
    const signIn = () => user.page.getByLabel("KEY").fill("anns-token").then(() => user.press("Load agents"));
    await signIn();
    await user.sees("Send a first message");
    await user.say("Go");
    await user.sees("Begun");
    await user.page.reload();
    await Promise.all([user.sees("The page was reloaded"), user.sees("This agent cannot be called now")]);
    release();
    await signIn();
    await user.sees("Begun and done");
  },

  async "a cancel that fails can be tried again, for a running task and for a question"(user) {
    const { skills: [hold], canceled } = holding();
    await using agent = await user.serve([hold, ...skillOf((task) => task.ask("Where to?"))]);
    await user.load(agent.url);
    const headers = { "Access-Control-Allow-Origin": "*" };
    for (const [skill, shown, failure] of [["hold", "Begun", "Stopped"], ["work", "Where to?", "Not canceled"]]) {
      await user.choose(skill);
      await user.say("Go");
      await user.sees(shown);
      await user.page.route(`${agent.url}/`, (route) => route.fulfill({ status: 400, headers }));
      await user.press("Cancel task");
      await user.sees(failure);
      await user.page.unrouteAll();
      await user.press("Cancel task");
      await user.page.locator("#cancel").waitFor({ state: "hidden" });
    }
    await canceled;
    assertEquals(await user.page.locator(".reply .state").allTextContents(), ["Canceled", "Canceled"]);
  },
};
