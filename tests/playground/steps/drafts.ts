import { assert, assertEquals } from "@std/assert";
import { Buffer } from "node:buffer";
import { z } from "zod";
import { skillOf, talkTo } from "../page.ts";

const approval = { type: "object", properties: { approved: { type: "boolean" } }, required: ["approved"] };
const approving = skillOf((task) => task.answer ? "Paid" : task.ask("May I pay the invoice?", { schema: approval }));

const attach = ({ page }, ...names) =>
  page.locator("#files").setInputFiles(
    names.map((name) => ({ name, mimeType: "text/plain", buffer: Buffer.from("x") })),
  );

/** The values of the form and the message, and the names of the files. */
const draftOf = ({ page }) =>
  page.locator("#form :is(input, select), #message, #attachments span")
    .evaluateAll((all) => all.map((one) => one.value ?? one.textContent));

export default {
  async "each agent has its own draft, so an approval that is chosen for one is not chosen for another"(user) {
    await using agent = await user.serve(approving);
    await user.load({ one: { card: agent.url }, two: { card: agent.url } });
    await user.sees("2 of 2 ready");
    const radios = await user.page.getByRole("radio").all();
    for (const radio of radios) {
      await radio.click();
      await user.say("Pay");
      await user.sees("May I pay");
    }
    await user.page.getByLabel("approved").selectOption("Yes");
    await user.message.fill("Only this one");
    await attach(user, "a.txt");
    await radios[0].click();
    assertEquals(await draftOf(user), ["", ""]);
    await radios[1].click();
    assertEquals(await draftOf(user), ["Yes", "a.txt", "Only this one"]);
  },

  async "a send that is refused or fails keeps its form, text and files, and a fault shows at its field"(user) {
    const { page } = user;
    const seats = z.number().int().min(1).refine((count) => count % 2 === 0, "Seats come in pairs");
    const input = z.object({ name: z.string(), seats: seats.meta({ title: "How many" }) });
    await using agent = await user.serve(skillOf((task) => `Booked ${task.input.seats}`, { input }));
    await user.load(agent.url);
    await user.sees("Send a first message");
    const field = page.getByLabel("How many");
    async function fillIn() {
      await page.getByLabel("name").fill("Ann");
      await user.message.fill("By the window");
      await attach(user, "a.txt");
    }
    async function tryWith(count, outcome) {
      await field.fill(count);
      await field.press("Enter");
      await user.sees(outcome);
      assertEquals(await draftOf(user), ["Ann", count, "a.txt", "By the window"]);
    }
    async function failOnce(status) {
      const headers = { "Access-Control-Allow-Origin": "*" };
      const isSend = (route) => route.request().postData()?.includes("Send");
      await page.route(
        `${agent.url}/`,
        (route) => isSend(route) ? route.fulfill({ status, headers }) : route.fallback(),
      );
      await tryWith("4", `HTTP ${status}`);
      await page.unrouteAll();
    }
    await fillIn();
    await tryWith("0", "How many: 0 is less than 1");
    await failOnce(400);
    await tryWith("3", "How many: Seats come in pairs");
    assertEquals(await field.getAttribute("aria-invalid"), "true");
    await field.fill("4");
    await user.press("Send");
    await user.sees("Booked 4");
    assertEquals(await draftOf(user), ["", "", ""]);

    // The same holds for the answer to a question.
    await user.say("Book more");
    await user.sees("Needs your answer");
    await fillIn();
    await tryWith("5", "How many: Seats come in pairs");
    await failOnce(403);
    await field.fill("6");
    await user.press("Answer");
    await user.sees("Booked 6");
    assertEquals(await draftOf(user), ["", "", ""]);
  },

  async "what is sent is what the page says, to the last digit"({ page, ...user }) {
    const properties = {
      id: { type: "integer" },
      note: { anyOf: [{ type: "string" }, { type: "null" }] },
      unit: { type: "string", default: "kg" },
    };
    const input = { type: "object", properties, required: ["id", "unit"] };
    await using agent = await user.serve(skillOf(() => "Done", { input }));
    const sent = [];
    page.on("request", (request) => sent.push(...request.postData()?.match(/"parts":\[.*?\]/) ?? []));
    await user.load(agent.url);
    await page.getByLabel(/^id/).fill("12345678901234567891");
    await page.getByLabel("note").fill("42");
    assertEquals(await page.getByLabel("unit").getAttribute("placeholder"), "Default: kg");
    await user.say('{"id": 98765432109876543211, "unit": "g"}');
    await user.sees("Only one can be sent as data");
    await user.say("");
    await user.sees("Inspect");
    await user.sees('"id": 12345678901234567891');
    await page.waitForFunction(() => !document.querySelector(".reply .busy"));
    for (const field of await page.locator("#form input").all()) await field.clear();
    await user.message.fill('{"id": 98765432109876543211, "unit": "g"}');
    await user.sees("it will be sent as data");
    await Promise.all([page.waitForRequest((request) => /"parts"/.test(request.postData())), user.press("Send")]);
    assertEquals(sent.map((parts) => parts.match(/"data":(\{.*?\})/)[1]), [
      '{"id":12345678901234567891,"note":"42","unit":"kg"}',
      '{"id":98765432109876543211,"unit":"g"}',
    ]);
  },

  async "on a small screen, the question can be read above its form and four attachments"(user) {
    const { page } = user;
    await using agent = await user.serve(approving);
    await talkTo(user, agent.url);
    await user.sees("May I pay");
    await attach(user, ...[1, 2, 3, 4].map((count) => `A scan of the invoice, page ${count} of 4.txt`));
    for (const [width, height] of [[844, 390], [360, 640]]) {
      await page.setViewportSize({ width, height });
      await page.locator(".chat").evaluate((chat) => chat.scrollIntoView());
      await page.waitForFunction(() =>
        [...document.querySelectorAll(".question, #form select, #attachments li, #send")].every((element) => {
          const { left, top, bottom } = element.getBoundingClientRect();
          return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 20, y)));
        })
      );
      assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    }
  },
};
