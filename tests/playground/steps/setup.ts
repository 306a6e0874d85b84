import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createHandler, createToolkit } from "../../../mod.ts";
import { bearerAuth } from "../../../src/auth/mod.ts";
import { listen } from "../../runtimes/servers.ts";
import { fakeAgent, talkTo } from "../page.ts";

const whoami = { name: "whoami", description: "Names the caller", run: (task) => `You are ${task.caller?.id}` };
const markup = (where) => `<img src=x onerror="alert(1)"><b id=injected>${where}</b>`;

export default {
  async "each agent shows its skills or its problem, and the file's mistakes have lines"(user) {
    await using desk = await user.serve([whoami, { ...whoami, name: "hidden" }]);
    await user.load(`{ // ours
      "agents": {
        "desk": { "card": "${desk.url}", "skills": ["whoami"] },
        "gone": { "card": "${user.origin}/gone.json" },
        "typo": { "url": "${desk.url}" },
      },
      "mcpServers": { "files": { "command": "files" } } }`);
    for (const text of ["1 of 2 ready", "no agent card at", 'Line 5: Agent "typo"', "MCP servers", "Desk_whoami"]) {
      await user.sees(text);
    }
    assertEquals(await user.page.locator(".skill").allTextContents(), ["whoamiNames the caller"]);
  },

  async "an agent that refuses the page, or needs a login, is not listed as ready"(user) {
    await using desk = await user.serve([whoami], { auth: bearerAuth({ ann: "anns-token" }) });
    await user.load({ bare: { card: desk.url }, login: { card: desk.url, oauth: { clientId: "app" } } });
    for (const text of ["Needs credentials", "HTTP 401", "A page cannot use a login", "0 of 2 ready"]) {
      await user.sees(text);
    }
  },

  async "an endpoint gets the verdict that the check command gives, and a dead one is named"(user) {
    const dead = listen(() => new Response());
    await dead[Symbol.asyncDispose]();
    await using faulty = fakeAgent(
      (request) => new Response("No", { status: Number(new URL(request.url).pathname.slice(1)) }),
    );
    await using lost = fakeAgent(() => new Response(), `${dead.url}/rpc`);
    const entries = [403, 404, 500].map((
      status,
    ) => [`s${status}`, { card: faulty.url, url: `${faulty.url}/${status}` }]);
    await user.load({ ...Object.fromEntries(entries), lost: { card: lost.url } });
    await user.settled();
    const states = await user.page.locator(".agent .state").allTextContents();
    assertEquals(states, ["Cannot work", "Cannot work", "Unproven", "Unreachable"]);
    await Promise.all(["0 of 4 ready", "HTTP 403", "HTTP 404", "only a call can show"].map(user.sees));
    const row = user.page.locator(".agent").last();
    assertEquals(await row.locator("> code").textContent(), `${dead.url}/rpc`);
    await row.getByText("Raw card").click();
    await user.sees('"supportedInterfaces"');
  },

  async "correcting a token keeps the agent chosen, with its conversation and its draft"(user) {
    await using other = await user.serve([whoami], { a2a: { name: "Other" } });
    await using desk = await user.serve([whoami], { auth: bearerAuth({ ann: "anns-token", bob: "bobs-token" }) });
    const headers = { Authorization: "Bearer ${KEY:-anns-token}" };
    await user.load({ other: { card: other.url }, desk: { card: desk.url, headers } });
    await user.sees("2 of 2 ready");
    await user.page.getByRole("radio").last().click();
    await user.say("Who?");
    await user.sees("You are ann");
    await user.message.fill("And now?");
    for (const [token, count] of [["mistyped", "1 of 2 ready"], ["bobs-token", "2 of 2 ready"]]) {
      await user.page.getByLabel("KEY").fill(token);
      await user.press("Load agents");
      await user.settled();
      await Promise.all([user.sees(count), user.sees("Desk · whoami")]);
    }
    await user.press("Send");
    await user.sees("You are bob");
    assertEquals([await user.transcript(), [...user.dialogs]], [
      ["Who?", "You are ann", "And now?", "You are bob"],
      [],
    ]);
  },

  async "a slow agent shows as loading, and holds up no other"(user) {
    const held = Promise.withResolvers();
    await using slow = listen(() => held.promise, () => held.resolve(new Response(null, { status: 404 })));
    await using desk = await user.serve([whoami]);
    await user.load({ a: { card: `${slow.url}/card.json` }, b: { card: desk.url } });
    await user.sees("Desk · whoami");
    assertEquals(await user.page.locator(".agent .state").allTextContents(), ["Loading", "Ready"]);
  },

  async "broken JSON is explained and loses nothing, and an empty box says what to do"(user) {
    await user.demo();
    await user.page.getByLabel("TOKEN").fill("typed");
    await user.load('{\n"agents": nope }');
    await user.sees("line 2, column 11");
    assertEquals(await user.config.getAttribute("aria-invalid"), "true");
    assertEquals(await user.page.getByLabel("TOKEN").inputValue(), "typed");
    assertEquals(await user.page.getByRole("radio").count(), 3);
    await user.load("");
    await user.sees("No agent yet");
    assert(await user.message.isDisabled());
  },

  async "a variable stays when the config is cleared and that is undone"({ page, config, demo }) {
    await demo();
    await page.getByLabel("TOKEN").fill("typed");
    for (const key of ["ControlOrMeta+a", "Delete"]) await config.press(key);
    await page.getByLabel("TOKEN").waitFor({ state: "detached" });
    await config.press("ControlOrMeta+z");
    assertEquals(await page.getByLabel("TOKEN").inputValue(), "typed");
  },

  async "a variable is asked for, masked, sent only to its agent and never stored"(user) {
    const { page } = user;
    await using desk = await user.serve([whoami], { auth: bearerAuth({ ann: "anns-token" }) });
    const leaks = [];
    page.on("request", (request) => {
      const sent = JSON.stringify([request.url(), request.headers(), request.postData()]);
      if (sent.includes("anns-token") && !request.url().startsWith(desk.url)) leaks.push(request.url());
    });
    await user.load({ desk: { card: desk.url, headers: { Authorization: "Bearer ${DESK_TOKEN}" } } });
    await user.sees('"DESK_TOKEN", which is not set');
    const field = page.getByLabel("DESK_TOKEN");
    assertEquals(await field.getAttribute("type"), "password");
    await field.fill("anns-token");
    await field.press("Enter");
    await user.sees("1 of 1 ready");
    // It is not loaded, so it must not be used.
    await field.fill("for-another-agent");
    await user.say("Who am I?");
    await user.sees("You are ann");
    await page.getByText("Inspect").click();
    await user.sees("authorization: [hidden]");

    assertEquals([leaks, (await page.content()).includes("anns-token")], [[], false]);
    assertEquals(await page.context().storageState({ indexedDB: true }), { cookies: [], origins: [] });
    const stored = await page.evaluate(() => JSON.stringify(sessionStorage));
    assertEquals([page.url(), /anns-token|Who am I|You are/.test(stored)], [`${user.origin}/`, false]);
    await page.reload();
    assertEquals(await page.getByLabel("DESK_TOKEN").inputValue(), "");
  },

  async "an agent without CORS is told from a dead one, and goes on working through the page's server"(user) {
    const seen = [];
    const handler = createHandler(await createToolkit({ skills: [whoami] }), {
      auth: bearerAuth({ ann: "anns-token" }),
    });
    await using bare = listen(async (request) => {
      seen.push(request.headers.get("sec-fetch-mode"));
      const response = await handler(request);
      response.headers.delete("access-control-allow-origin");
      return response;
    }, handler.close);
    // Its card may be read by any page, but not its endpoint.
    await using guarded = await user.serve([whoami], { cors: [] });
    const dead = await user.serve([whoami]);
    await dead.stop();
    const headers = { Authorization: "Bearer ${TOKEN}" };
    await user.demo();
    await user.page.getByLabel("TOKEN").fill("anns-token");
    await user.load({ bare: { card: bare.url, headers }, guarded: { card: guarded.url }, dead: { card: dead.url } });
    await user.settled();
    const states = await user.page.locator(".agent .state").allTextContents();
    assertEquals(states, ["Blocked by CORS", "Blocked by CORS", "Unreachable"]);
    await user.sees(`cors: ["${user.origin}"]`);
    assertEquals(seen.includes(null), false, "the server called before it was asked to");

    await user.page.getByRole("button", { name: "Call through" }).first().click();
    await user.sees("Agent · whoami");
    await user.say("Hello");
    await user.sees("You are ann");

    // The variable and the choice of the relay outlast a config that is cleared, loaded and put back.
    const config = await user.config.inputValue();
    await user.load("");
    await user.sees("No agent yet");
    await user.load(config);
    await user.sees("Agent · whoami");
    await user.say("Again");
    await user.sees("You are ann");
  },

  async "each entry has a row with its key, a disabled one and two for one card included"(user) {
    await using desk = await user.serve([whoami]);
    await user.load({ one: { card: desk.url }, two: { card: desk.url }, off: { card: desk.url, disabled: true } });
    await user.sees("2 of 2 ready");
    const rows = await user.page.locator(".agent > header").allTextContents();
    assertEquals(rows, ["oneReady", "twoReady", "offDisabled"]);
  },

  async "loading again keeps the chats of unchanged entries, and whatever would end one asks first"(user) {
    const { page, dialogs } = user;
    await using desk = await user.serve([whoami]);
    await talkTo(user, { desk: { card: desk.url } });
    await user.sees("Completed in");
    await user.load({ desk: { card: desk.url }, more: { card: desk.url } });
    await user.sees("2 of 2 ready");
    assertEquals([await user.transcript(), [...dialogs]], [["Go", "You are undefined"], []]);

    dialogs.answer = false;
    await user.press("Reset to demo");
    await user.load({ desk: { card: `${desk.url}/`, timeout: 9000 } });
    assertEquals(await user.transcript(), ["Go", "You are undefined"]);
    dialogs.answer = true;
    await page.reload();
    await user.sees("Desk · whoami");
    assertStringIncludes(await user.config.inputValue(), "9000");
    const asked = [
      "Replace your config with the demo?",
      "This ends your conversation with Desk. Go on?",
      "beforeunload",
    ];
    assertEquals([...dialogs], asked);
  },

  async "text from cards, agents and configs is only ever text"(user) {
    async function* run(task) {
      if (task.history.length > 1) return task.reject(markup("reason"));
      yield markup("answer");
      return task.ask(markup("question"));
    }
    const parts = [{ data: markup("data") }, { url: "javascript:alert(1)", filename: markup("file") }];
    const skills = [
      { name: markup("skill"), description: markup("about"), examples: [markup("example")], run },
      { name: "parts", description: "Gives parts", run: () => parts },
    ];
    await using desk = await user.serve(skills, {
      a2a: { name: markup("name"), description: markup("card"), defaultSkill: "parts" },
    });
    const headers = { "Access-Control-Allow-Origin": "*" };
    await using broken = listen(() => new Response(`No ${markup("error")}`, { status: 400, headers }));
    await user.load({ a: { card: desk.url, [markup("key")]: 1 }, b: { card: `${broken.url}/card.json` } });
    await user.sees("1 of 2 ready");
    await user.press(markup("example"));
    await user.sees("Needs your answer");
    await user.say(markup("mine"));
    await user.sees("Rejected");
    await user.page.getByRole("radio", { name: "parts" }).click();
    await user.say("Go");
    await user.sees("Completed in");

    const text = await user.page.locator("main").innerText();
    for (const where of "name card skill about example answer question mine reason data file error key".split(" ")) {
      assertStringIncludes(text, `<b id=injected>${where}</b>`);
    }
    assertEquals(await user.page.locator("main img, main a, #injected").count(), 0);
  },

  async "the browser itself refuses to parse a string as HTML"({ page }) {
    // A page of its own, where the refusal is not counted as a fault.
    const other = await page.context().newPage();
    await other.goto(page.url());
    const refusal = await other.evaluate(() => void (document.body.innerHTML = "<b>hi</b>")).catch(String);
    await other.close();
    assertStringIncludes(`${refusal}`, "TrustedHTML");
  },

  async "every control has a name, and the page follows the colour scheme"({ page, demo }) {
    await demo();
    const tree = await page.locator("body").ariaSnapshot();
    assertEquals(tree.match(/- '?(button|textbox|radio|link)\b(?! ").*/g), null);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert(await background() !== light);
    await page.emulateMedia({ colorScheme: null });
  },
};
