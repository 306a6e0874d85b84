// What must cross the bridge, whatever the transport and the revision.
import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { accept, ECHO, replyToOf, textOf } from "./clients.ts";

/** `connect(onForm?)` gives an official client of a bridge to `agent`. */
export async function bridgeSuite(t, agent, connect) {
  await using plain = await connect();
  let onForm;
  await using asking = await connect((form) => onForm(form));

  await t.step("the agent's tools are listed and called", async () => {
    const tool = (await plain.listTools()).tools.find(({ name }) => name === ECHO);
    assertStringIncludes(tool.description, "Repeats the request.");
    assertEquals(tool.inputSchema.properties.task.type, "string");
    const { content, isError } = await plain.call({ task: "hello" });
    assertEquals([content, isError], [[{ type: "text", text: "echo: hello" }], false]);
  });

  await t.step("a failed task is an error result, and an unknown tool a protocol error", async () => {
    const failed = await plain.call({ task: "fail" });
    assert(failed.isError);
    assertStringIncludes(textOf(failed), "failed: The backend is down.");
    await assertRejects(() => plain.callTool({ name: "nope" }), Error, "Unknown tool: nope");
  });

  await t.step("files and data arrive as content of their own", async () => {
    const { content: [text, ...rest], structuredContent } = await plain.call({ task: "parts" });
    assertStringIncludes(text.text, "Here is the report.");
    assertEquals(structuredContent, undefined);
    const resource = (uri, mimeType, text) => ({ type: "resource", resource: { uri, mimeType, text } });
    assertEquals(rest, [
      resource("attachment:///2/part-2", "application/json", '{"total":3,"ok":true}'),
      resource("attachment:///3/note.txt", "text/plain", "hello file"),
      {
        type: "resource_link",
        uri: "https://files.example/report.pdf",
        name: "report.pdf",
        mimeType: "application/pdf",
      },
    ]);
  });

  await t.step("progress arrives while the task runs, and cancelling cancels the task", async () => {
    const [hanging, canceled] = [agent.nextHang(), agent.nextCancel()];
    const abort = new AbortController();
    const seen = [];
    const onprogress = (progress) => seen.push(progress) && progress.message === "working" && abort.abort();
    await assertRejects(() => plain.call({ task: "hang" }, { signal: abort.signal, onprogress }));
    assertEquals(seen, [{ progress: 1, message: "submitted" }, { progress: 2, message: "working" }]);
    assertEquals(await canceled, await hanging);
  });

  await t.step("without forms, a question is answered with replyTo", async () => {
    const asked = await plain.call({ task: "ask" });
    assertStringIncludes(textOf(asked), "Which city?");
    assertEquals(textOf(await plain.call({ task: "Oslo", replyTo: replyToOf(asked) })), "Booked for Oslo");
  });

  await t.step("with forms, the user answers the same task within the call", async () => {
    const messages = [];
    onForm = ({ message }) => messages.push(message) && accept("Lima");
    const before = agent.runs.length;
    assertEquals(textOf(await asking.call({ task: "ask" })), "Booked for Lima");
    assertEquals(messages, ["Demo Agent asks: Which city?"]);
    const [first, second, ...others] = agent.runs.slice(before);
    assertEquals([second.taskId, others], [first.taskId, []]);
  });

  await t.step("a question that the user declines is left to the model", async () => {
    onForm = () => ({ action: "decline" });
    const declined = await asking.call({ task: "ask" });
    assertStringIncludes(textOf(declined), "declined to answer");
    assertEquals(textOf(await asking.call({ task: "Rome", replyTo: replyToOf(declined) })), "Booked for Rome");
  });

  if (asking.getProtocolEra() === "modern") return;

  await t.step("a form that the client fails to show falls back on text", async () => {
    onForm = () => Promise.reject(new Error("No window"));
    assertStringIncludes(textOf(await asking.call({ task: "ask" })), "replyTo: ");
  });

  await t.step("cancelling while a form is open cancels the task", async () => {
    const [abort, canceled] = [new AbortController(), agent.nextCancel()];
    onForm = () => new Promise(() => abort.abort());
    await assertRejects(() => asking.call({ task: "ask" }, { signal: abort.signal }));
    assertEquals(await canceled, agent.runs.at(-1).taskId);
  });

  await t.step("so does leaving while a form is open", async () => {
    const canceled = agent.nextCancel();
    onForm = () => new Promise(() => asking.close());
    await assertRejects(() => asking.call({ task: "ask" }));
    assertEquals(await canceled, agent.runs.at(-1).taskId);
  });
}
