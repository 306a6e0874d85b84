import { assert, assertEquals } from "@std/assert";
import { fileURLToPath } from "node:url";
import { createToolkit, serve } from "../../mod.ts";
import { launch } from "../runtimes/chromium.ts";
import { chromiumTest, startServer } from "../runtimes/programs.ts";
import { listen } from "../runtimes/servers.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SERVE = ["run", "-A", "examples/playground/serve.ts"];

export const startPlayground = () => startServer(Deno.execPath(), [...SERVE, "0"], { cwd: ROOT });

/** What a user does on the page. */
function userOf(page, origin) {
  const config = page.getByLabel("Config", { exact: true });
  const message = page.getByRole("textbox", { name: "Message" });
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  // Checked at each frame, where a locator would back off to every half second.
  const sees = (text) =>
    page.waitForFunction((text) => {
      const shown = document.body.innerText;
      return typeof text === "string" ? shown.includes(text) : shown.split("\n").some((line) => text.test(line));
    }, text).catch(async () => assert(false, `"${text}" is not in: ${await page.locator("main").innerText()}`));
  const dialogs = Object.assign([], { answer: true });
  page.on("dialog", (dialog) => {
    dialogs.push(dialog.message() || dialog.type());
    return dialogs.answer ? dialog.accept() : dialog.dismiss();
  });
  return {
    page,
    origin,
    config,
    message,
    press,
    sees,
    async demo() {
      await press("Reset to demo");
      await sees("Abacus · split");
    },
    /** Waits until no agent is loading. */
    settled: () => page.waitForFunction(() => !document.querySelector(".agent .busy")),
    async load(text) {
      await config.fill(typeof text === "string" ? text : JSON.stringify(text, null, 2));
      await press("Load agents");
    },
    async say(text) {
      await message.fill(text);
      await message.press("Enter");
    },
    transcript: () => page.getByRole("log").locator(".said:not(:empty)").allTextContents(),
    choose: (name) => page.getByRole("radio", { name }).click(),
    /** The questions that the page has asked. Each gets `dialogs.answer`. */
    dialogs,
    /** Serves an agent that lets the page call it. */
    serve: async (skills, options, port = 0) =>
      serve(await createToolkit({ skills }), port, {
        a2a: { name: "Desk", defaultSkill: skills[0].name },
        cors: [origin],
        limits: { graceMs: 0 },
        ...options,
      }),
  };
}

/** Loads a config, and sends a first message to its first skill. */
export async function talkTo(user, config, text = "Go") {
  await user.load(config);
  await user.sees("Send a first message");
  await user.say(text);
}

/** A skill that says "Begun", and then waits to be released or canceled. */
export function holding() {
  const [released, canceled] = [Promise.withResolvers(), Promise.withResolvers()];
  async function* run(task) {
    task.signal.addEventListener("abort", canceled.resolve);
    task.progress("Thinking hard");
    yield "Begun";
    await Promise.race([released.promise, canceled.promise]);
    yield " and done";
  }
  return {
    skills: [{ name: "hold", description: "Holds", run }],
    release: released.resolve,
    canceled: canceled.promise,
  };
}

export const skillOf = (run, more = {}) => [{ name: "work", description: "Works", run, ...more }];

/** An agent that any page may call, whose card names `endpoint` and whose answers are those of `answer`. */
export function fakeAgent(answer, endpoint) {
  const cors = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*, Authorization" };
  const server = listen(async (request) => {
    const supportedInterfaces = [{ url: endpoint ?? server.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    const skills = [{ id: "work", name: "work", description: "Works" }];
    const card = { name: "Fake", version: "1", supportedInterfaces, capabilities: { streaming: true }, skills };
    const response = request.method === "POST" ? await answer(request) : Response.json(card);
    for (const [name, value] of Object.entries(cors)) response.headers.set(name, value);
    return response;
  });
  return server;
}

/**
 * Runs each step in the same tab, opened afresh with an empty config. A script error or a breach of the page's policy
 * fails it. `STEP=words` runs only the steps whose names have those words.
 */
export function playgroundTest(name, steps) {
  chromiumTest(name, async (t, chromium) => {
    const starting = launch(chromium);
    await using server = await startPlayground();
    await using browser = await starting;
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await (await browser.newContext({ permissions, reducedMotion: "reduce" })).newPage();
    page.setDefaultTimeout(6000);
    const viewport = page.viewportSize();
    for (const [name, step] of Object.entries(steps).filter(([name]) => name.includes(Deno.env.get("STEP") ?? ""))) {
      await t.step(name, async () => {
        for (const event of ["dialog", "pageerror", "console", "request"]) page.removeAllListeners(event);
        const errors = [];
        const user = userOf(page, server.url);
        await Promise.all([page.unrouteAll(), page.setViewportSize(viewport), page.goto(`${server.url}/icon.svg`)]);
        await page.evaluate(() => (sessionStorage.clear(), sessionStorage.setItem("config", "")));
        user.dialogs.length = 0;
        page.on("pageerror", (error) => errors.push(error.message));
        page.on("console", (line) => /Content Security Policy/.test(line.text()) && errors.push(line.text()));
        await page.goto(server.url);
        await step(user);
        assertEquals(errors, []);
      });
    }
  });
}
