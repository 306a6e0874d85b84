import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { TaskError } from "../../../mod.ts";
import { fakeAgent, skillOf, talkTo } from "../page.ts";

const ids = { taskId: "t1", contextId: "c1" };
const eventOf = (result) => `data: ${JSON.stringify({ jsonrpc: "2.0", id: 1, result })}\n\n`;
const BEGUN = eventOf({ task: { id: "t1", contextId: "c1", status: { state: "TASK_STATE_WORKING" } } });
const chunkOf = (part) =>
  eventOf({ artifactUpdate: { ...ids, append: true, artifact: { artifactId: "a", parts: [part] } } });
const endOf = (state) => eventOf({ statusUpdate: { ...ids, status: { state: `TASK_STATE_${state}` } } });

/** An agent whose stream is whatever the test writes. */
function streaming() {
  const { readable, writable } = new TextEncoderStream();
  const writer = writable.getWriter();
  const headers = { "content-type": "text/event-stream", "x-request-id": "r-7", "access-control-expose-headers": "*" };
  const agent = fakeAgent(async (request) => {
    const { id, method } = await request.json();
    if (method === "SendStreamingMessage") return new Response(readable, { headers });
    return Response.json({ jsonrpc: "2.0", id, error: { code: -32001, message: "Task not found" } });
  });
  const end = () => void writer.close().catch(() => {});
  // A server does not stop while its stream is open, as it is after a failed step.
  const dispose = () => (end(), agent[Symbol.asyncDispose]());
  return { url: agent.url, write: (text) => void writer.write(text), end, [Symbol.asyncDispose]: dispose };
}

const responseOf = ({ page }) => page.locator(".reply .inspector pre").nth(1);

export default {
  async "the inspector shows the raw card, the request, its events and the ids"({ page, ...user }) {
    await using agent = await user.serve(skillOf((task) => `${task.id} ${task.contextId}`));
    await talkTo(user, agent.url, "Look");
    await user.sees("Completed in");
    const [taskId, contextId] = (await user.transcript())[1].split(" ");
    await page.getByText("Inspect").click();
    await Promise.all(
      [`Task ${taskId}`, `Context ${contextId}`, '"text":"Look"', "TASK_STATE_COMPLETED"].map(user.sees),
    );
    await page.getByText("Raw card").click();
    await user.sees('"supportedInterfaces"');
  },

  async "the log of a skill that streams a thousand words and throws ends with its failure"(user) {
    await using agent = await user.serve(skillOf(async function* () {
      for (let count = 1; count <= 1000; count++) yield ` word${count}`;
      throw new TaskError("Out of words");
    }));
    await talkTo(user, agent.url);
    await user.sees("Failed");
    await user.page.getByText("Inspect").click();
    await user.sees("TASK_STATE_FAILED");
    assertMatch(await responseOf(user).textContent(), /word1000.*TASK_STATE_FAILED.*Out of words/s);
  },

  async "a long log keeps its last events, and says how much it left out"(user) {
    await using agent = streaming();
    const words = Array.from({ length: 3000 }, (_, index) => chunkOf({ text: ` word${index}` }));
    const stream = BEGUN + words.join("") + endOf("FAILED");
    agent.write(stream);
    agent.end();
    await talkTo(user, agent.url);
    await user.sees("Failed");
    await user.page.getByText("Inspect").click();
    await user.sees("TASK_STATE_FAILED");
    const [head, count, tail] = (await responseOf(user).textContent())
      .split(/\n\n\[([\d,]+) characters are left out here\]\n\n/);
    const start = head.slice(head.indexOf("data: "));
    assert(stream.startsWith(start) && stream.endsWith(tail) && tail.includes("word2999"));
    assertEquals(start.length + Number(count.replaceAll(",", "")) + tail.length, stream.length);
  },

  async "a response is shown and copied as it was sent, with its headers and what follows its last event"(user) {
    await using agent = streaming();
    const events = BEGUN + chunkOf({ data: "DATA" }).replace('"DATA"', '{"id": 12345678901234567891,"sum":10.50}') +
      endOf("COMPLETED");
    agent.write(events);
    await talkTo(user, agent.url);
    await user.sees("Completed in");
    const traceback = 'Traceback (most recent call last):\n  File "agent.py", line 7\n';
    agent.write(traceback);
    agent.end();
    await user.page.getByText("Inspect").click();
    await user.sees("Traceback");
    const text = await responseOf(user).textContent();
    assertMatch(text, /^HTTP 200\n.*\nx-request-id: r-7\n/s);
    assertEquals(text.slice(text.indexOf("data: ")), events + traceback);
    await user.press("Copy the response");
    await user.sees("Copied");
    assertEquals(await user.page.evaluate(() => navigator.clipboard.readText()), text);
  },

  async "an open log hides a token that comes in chunks, and keeps its scroll and selection as it grows"(user) {
    await using agent = streaming();
    agent.write(BEGUN + chunkOf({ text: "filler " }).repeat(40) + chunkOf({ text: "It is QWERTY-1" }));
    await talkTo(user, { fake: { card: agent.url, headers: { Authorization: "Bearer QWERTY-12345-ZXCVB" } } });
    await user.page.getByText("Inspect").click();
    await user.sees('"It is [hidden]"');
    await responseOf(user).evaluate((block) => {
      block.scrollTop = 100;
      getSelection().setBaseAndExtent(block.firstChild, 0, block.firstChild, 8);
    });
    agent.write(chunkOf({ text: "2345-ZXCVB, see" }) + endOf("COMPLETED"));
    agent.end();
    await user.sees("TASK_STATE_COMPLETED");
    assertEquals(await responseOf(user).evaluate((block) => [block.scrollTop, `${getSelection()}`]), [100, "HTTP 200"]);
    assertStringIncludes(await responseOf(user).textContent(), '"[hidden], see"');
    assertEquals((await user.page.locator(".chat").textContent()).match(/QWERTY|ZXCVB/g), null);
  },
};
