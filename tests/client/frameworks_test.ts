// Replays traffic recorded from agent frameworks, where the recordings are at hand.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { agentTools } from "../../mod.ts";
import { recorder, rpcError } from "./fake_agent.ts";

const FOLDER = new URL("../../../shared/frameworks/", import.meta.url);
const list = (url) => Array.fromAsync(Deno.readDir(url)).catch(() => []);
const recordings = [];
for (const peer of (await list(FOLDER)).filter((entry) => entry.isDirectory)) {
  for (const { name } of await list(new URL(peer.name, FOLDER))) {
    recordings.push(JSON.parse(await Deno.readTextFile(new URL(`${peer.name}/${name}`, FOLDER))));
  }
}

const messageOf = (body) => {
  const json = body ? JSON.parse(body) : {};
  return (json.params ?? json).message;
};
const responseOf = ({ response: { status, body, headers } }) =>
  new Response(body || null, { status, headers: { "content-type": headers["content-type"] } });

/** Answers each message as recorded, and each read with the next one recorded before the following message. */
function replay({ exchanges: [card, ...exchanges] }, sent) {
  let place = -1;
  const isRead = (exchange) => exchange && !messageOf(exchange.request.body);
  return recorder(({ url, body }) => {
    if (url.includes("/.well-known/")) return responseOf(card);
    const message = messageOf(body);
    if (message) {
      place = exchanges.findIndex((exchange, index) => index > place && !isRead(exchange));
      const recorded = messageOf(exchanges[place].request.body);
      sent.push([message.parts ?? message.content, recorded.parts ?? recorded.content]);
    } else if (isRead(exchanges[place + 1])) place++;
    else if (!isRead(exchanges[place])) return rpcError(-32001);
    return responseOf(exchanges[place]);
  });
}

Deno.test("each recorded framework gives its expected result", { ignore: !recordings.length }, async (test) => {
  for (const recording of recordings) {
    await test.step(`${recording.peer}/${recording.scenario}`, async () => {
      const origin = /https?:\/\/(127\.0\.0\.1|localhost):\d+/.exec(recording.exchanges[0].response.body)?.[0];
      const card = (origin ?? "http://127.0.0.1") + recording.exchanges[0].request.path;
      const sent = [];
      const tools = await agentTools({ card, pollEvery: 1, timeout: 5000 }, replay(recording, sent));
      const tool = tools.find(({ name }) => name === recording.tool);
      const conversation = {};
      let questionId;
      for (const { args, expected } of recording.calls) {
        let text = "";
        const onEvent = (event) => {
          if (event.type !== "text") return;
          assert(!event.replace, "No text should have to be withdrawn");
          text += event.text;
        };
        const { output, isError, metadata } = await tool.execute(args, {
          conversation,
          onEvent,
          questionId,
          answeredBy: "person",
        });
        questionId = metadata.questionId;
        assertEquals(isError, expected.isError, output);
        assertEquals(metadata.code === "TIMEOUT", false, output);
        if (expected.output) assertEquals([output, text], [expected.output, expected.output]);
        if (expected.state) assertEquals(metadata.state, expected.state);
        for (const piece of expected.outputIncludes ?? []) assertStringIncludes(output, piece);
        assert(!/THOUGHT|TOOLRESULT/.test(output + text), output);
        if (metadata.question) assert(output.split("Which city?").length <= 2, output);
      }
      for (const [ours, recorded] of sent) assertEquals(ours, recorded);
    });
  }
});
