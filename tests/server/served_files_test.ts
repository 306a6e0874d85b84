import { assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { createClient, defineTool } from "../../mod.ts";
import { fakeModel } from "../model/fake_model.ts";
import { calling, calls, lastSaid, restartable } from "./delegation_kit.ts";
import { agentWith, answerOf, byName, skill, test } from "./kit.ts";

const pdf = (text, filename = "scan.pdf") => ({ raw: btoa(text), filename, mediaType: "application/pdf" });
const byModel = (more = {}) => ({ name: "test", description: "Delegates", content: "Delegate.", ...more });

/** Makes a file if it is told to, and otherwise says what is in those that it was sent. */
const office = () =>
  agentWith([skill(({ text, message }) => {
    if (text === "make") return new File(["made"], "report.pdf", { type: "application/pdf" });
    return message.parts.slice(1).map(({ filename, raw }) => `${filename}=${atob(raw)}`).join();
  })]);

const read = (...names) => ({ task: "read", files: names.map((filename) => ({ filename })) });

test("code passes on an attachment, a returned file and a File, though a restart came between", async () => {
  await using peer = await office();
  const run = async (task) => {
    await task.call("peer_test", { task: "make" });
    await task.question("sure", "Sure?");
    const { files } = read("scan.pdf", "report.pdf");
    return (await task.call("peer_test", { task: "read", files: [...files, new File(["own"], "own.bin")] })).output;
  };
  await using agent = await restartable([skill(run)], {}, calling(peer));
  const { id } = await agent.send("", { parts: [{ text: "Go" }, pdf("sent")] });
  await agent.restart();
  assertEquals(answerOf(await agent.send("Yes", { taskId: id })), "scan.pdf=sent,report.pdf=made,own.bin=own");
});

test("a model passes on the files of an earlier task after a restart, and only for their owner", async () => {
  await using peer = await office();
  const model = fakeModel(({ body }) => {
    const { role, content } = body.messages.at(-1);
    if (role === "tool") return content;
    return calls("peer_test", content.startsWith("Keep") ? { task: "make" } : read("scan.pdf", "report.pdf"));
  });
  await using agent = await restartable(
    [byModel()],
    { client: createClient(model.options()), auth: byName },
    calling(peer),
  );
  const { contextId } = await agent.as("ann").send("", { parts: [{ text: "Keep this" }, pdf("sent")] });
  await agent.restart();
  assertEquals(answerOf(await agent.as("ann").send("Send them", { contextId })), "scan.pdf=sent,report.pdf=made");
  assertMatch(answerOf(await agent.as("bob").send("Send them", { contextId })), /no file named "scan.pdf"/);
});

test("a model reads a text file however it came, and takes no other unless it has an agent for it", async () => {
  const model = fakeModel(lastSaid);
  const client = createClient(model.options());
  for (const inputModes of [undefined, ["text/csv"]]) {
    await using agent = await agentWith([byModel({ inputModes })], { client });
    const send = (file) => agent.send("", { parts: [{ text: "Sum" }, file] });
    for (
      const file of [
        { raw: btoa("Oslo,1"), filename: "a.csv", mediaType: "application/vnd.ms-excel" },
        { raw: btoa("Oslo,1"), filename: "a.CSV" },
        { url: "data:text/csv,Oslo%2C1" },
        { url: `data:application/vnd.ms-excel;base64,${btoa("Oslo,1")}`, filename: "a.csv" },
      ]
    ) assertMatch(answerOf(await send(file)), /}\nOslo,1$/);
    const workbook = { raw: btoa("\xd0\xcf\x11\xe0\0"), filename: "a.xls", mediaType: "application/vnd.ms-excel" };
    assertStringIncludes((await assertRejects(() => send(workbook))).message, 'not "application/vnd.ms-excel"');
  }
});

test("a File may be yielded, listed or put in an artifact", async () => {
  const file = (name) => new File([new Uint8Array([0, 255])], name, { type: "image/png" });
  await using agent = await agentWith([skill(async function* (task) {
    yield file("a");
    yield [file("b")];
    return task.artifact({ parts: [file("c")] });
  })]);
  const parts = (await agent.send("Go")).artifacts.flatMap(({ parts }) => parts);
  assertEquals(parts, [..."abc"].map((filename) => ({ raw: "AP8=", filename, mediaType: "image/png" })));
});

test("after a restart, code passes on a file that has no task to be read from", async () => {
  await using peer = await agentWith([
    skill((task) =>
      task.text === "make"
        ? task.reply([pdf("said", "said.pdf")])
        : task.message.parts.slice(1).map(({ raw }) => atob(raw)).join()
    ),
  ]);
  const draw = defineTool({ name: "draw", description: "Draws", run: () => new File(["drawn"], "drawn.png") });
  const run = async (task) => {
    await Promise.all([task.call("peer_test", { task: "make" }), task.call("draw")]);
    await task.question("sure", "Sure?");
    return (await task.call("peer_test", read("said.pdf", "drawn.png"))).output;
  };
  await using agent = await restartable([skill(run)], {}, { ...calling(peer), extraTools: [draw] });
  const { id } = await agent.send("Go");
  await agent.restart();
  assertEquals(answerOf(await agent.send("Yes", { taskId: id })), "said,drawn");
});
