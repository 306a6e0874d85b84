import { assertEquals } from "@std/assert";
import { Buffer } from "node:buffer";
import { listen } from "../../runtimes/servers.ts";
import { skillOf, talkTo } from "../page.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export default {
  async "a picture, data, a PDF, a link and Markdown are shown in order, and nothing remote is loaded"(user) {
    await using remote = listen(() => new Response());
    const markdown = `# Title\n\n| a |\n| :-: |\n| **b** |\n\n![pixel](${remote.url}/a.png) [bad](javascript:alert(1))`;
    const parts = [
      { raw: PNG, mediaType: "image/png", filename: "dot.png" },
      { data: { n: 1 } },
      { raw: btoa("%PDF-1.4"), mediaType: "application/pdf", filename: "report.pdf" },
      { url: `${remote.url}/b.png`, mediaType: "image/png", filename: "far.png" },
      { text: markdown, mediaType: "text/markdown" },
      { raw: btoa("<svg onload='alert(1)'/>"), mediaType: "image/svg+xml", filename: "run.svg" },
    ];
    await using agent = await user.serve(skillOf(() => parts));
    await talkTo(user, agent.url);
    await user.sees("Completed in");
    const content = user.page.locator(".content").first();
    const shown = await content.locator("> *").evaluateAll((all) => all.map((one) => one.textContent.slice(0, 10)));
    assertEquals(shown, ["Save dot.p", '{\n  "n": 1', "Save repor", "Open far.p", "Title\n\n\n\na", "Save run.s"]);
    assertEquals(await content.locator("img").evaluate((img) => img.decode().then(() => img.naturalWidth)), 1);
    assertEquals(await content.locator("h1, td strong").allTextContents(), ["Title", "b"]);
    const links = await content.locator(".markdown a").evaluateAll((all) => all.map((link) => [link.href, link.rel]));
    assertEquals(links, [[`${remote.url}/a.png`, "noopener noreferrer"]]);
    assertEquals(remote.heard, []);
  },

  async "files are attached, dropped or pasted, and JSON is sent as data"({ page, ...user }) {
    let parts;
    await using agent = await user.serve(skillOf((task) => (parts = task.message.parts, "Got it")));
    await user.load(agent.url);
    await user.sees("Send a first message");
    await page.locator("#files").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("one") });
    await user.sees("a.txt");
    for (
      const [kind, name, text] of [["drop", "b.txt", "two"], ["paste", "c.txt", "three"], ["drop", "empty.txt", ""]]
    ) {
      await user.message.evaluate((box, [kind, name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name, { type: "text/plain" }));
        const init = { dataTransfer: transfer, clipboardData: transfer, bubbles: true, cancelable: true };
        box.dispatchEvent(kind === "drop" ? new DragEvent(kind, init) : new ClipboardEvent(kind, init));
      }, [kind, name, text]);
      await user.sees(name);
    }
    await user.sees("empty.txt is not attached");
    await user.say('{"n": 1}');
    await user.sees("Got it");
    const sent = parts.map(({ data, raw, filename }) => data ?? [filename, atob(raw)]);
    assertEquals(sent, [{ n: 1 }, ["a.txt", "one"], ["b.txt", "two"], ["c.txt", "three"]]);
  },

  async "a typed skill has a form, its draft shows before approval, and the form counts as a person"(
    { page, ...user },
  ) {
    async function* run(task) {
      if (task.answer) return task.done(`Careful: approved is ${task.answer.approved}`);
      yield `Draft for ${JSON.stringify(task.input)}`;
      const schema = { type: "object", properties: { approved: { type: "boolean" } }, required: ["approved"] };
      return task.ask("Send it?", { schema, from: "person" });
    }
    const properties = { size: { enum: ["S", "L"] }, count: { type: "integer" }, tags: { type: "array" } };
    await using agent = await user.serve(skillOf(run, { input: { type: "object", properties, required: ["size"] } }));
    await user.load(agent.url);
    await page.getByLabel("count (optional)").fill("2");
    await page.getByLabel("tags").fill("[1");
    await user.press("Send");
    await page.getByLabel("size").selectOption("L");
    await user.press("Send");
    assertEquals(await user.transcript(), [], "a form with a missing value, or broken JSON, was sent");
    await page.getByLabel("tags").fill("[1]");
    await user.press("Send");
    await user.sees("Send it?");
    assertEquals(await user.transcript(), ['Draft for {"size":"L","count":2,"tags":[1]}', "Send it?"]);
    await page.getByLabel("approved").selectOption("No");
    await user.press("Answer");
    await user.sees("Careful: approved is false");
  },

  async "text is shown as it was sent unless it is said to be Markdown, and can be copied"({ page, ...user }) {
    const text = "2*3*4 and __init__";
    await using agent = await user.serve(skillOf(() => [{ text, mediaType: "text/plain" }, { data: 1 }, { text }]));
    await talkTo(user, agent.url);
    await user.sees("Completed in");
    assertEquals(await user.transcript(), ["Go", text, text]);
    await user.press("Copy the reply");
    await user.sees("Copied");
    assertEquals(await page.evaluate(() => navigator.clipboard.readText()), `${text}\n1\n${text}`);
    await user.press("Markdown");
    assertEquals(await page.locator(".reply strong").allTextContents(), ["init", "init"]);
    await user.press("Plain text");
    assertEquals(await user.transcript(), ["Go", text, text]);
  },

  async "a nameless PDF, a named text and images in data: URLs are saved as files"({ page, ...user }) {
    const url = `data:image/png;base64,${PNG}`;
    const parts = [
      { raw: btoa("%PDF-1.4"), mediaType: "application/pdf" },
      { text: "a,b\né,2", filename: "rows.csv", mediaType: "text/csv" },
      { url },
      { text: `![dot](${url})`, mediaType: "text/markdown" },
    ];
    await using agent = await user.serve(skillOf(() => parts));
    await talkTo(user, agent.url);
    await user.sees("Completed in");
    const saved = [];
    for (const link of await page.getByRole("link", { name: "Save" }).all()) {
      const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
      saved.push([
        download.suggestedFilename(),
        Buffer.from(Deno.readFileSync(await download.path())).toString("base64"),
      ]);
    }
    const csv = Buffer.from(parts[1].text).toString("base64");
    assertEquals(saved, [["file.pdf", parts[0].raw], ["rows.csv", csv], ["file.png", PNG], ["file.png", PNG]]);
    assertEquals(await page.locator(".content img").count(), 2);
  },
};
