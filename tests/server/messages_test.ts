import { assertEquals, assertNotEquals, assertStringIncludes } from "@std/assert";
import { memoryStore } from "../../mod.ts";
import { agentWith, answerOf, byName, gate, message, saidBy, skill, test } from "./kit.ts";

const shop = skill((task) => {
  const turn = task.history.filter(({ role }) => role === "user").length;
  return turn < 3 ? task.ask(turn === 1 ? "Show the price?" : "Buy it?") : "Bought";
});

test("an answer that loses a race is not taken for the next question", async () => {
  const store = memoryStore();
  const [arrived, askedAgain] = [gate(), gate()];
  const update = async (record, updates) => (arrived.open(), await askedAgain, store.update(record, updates));
  await using quick = await agentWith([shop], { store });
  await using slow = await agentWith([shop], { store: { ...store, update } });
  const { id: taskId } = await quick.send("a laptop");
  const losing = slow.rpc("SendMessage", { message: message("yes", { taskId }) });
  await arrived;
  askedAgain.open(await quick.send("yes", { taskId }));
  assertStringIncludes((await losing).error.message, "now asks another");
  assertEquals(saidBy(await quick.get(taskId)), "Buy it?");
});

test("an answer that names an earlier question is refused, and one that names the open one runs", async () => {
  await using agent = await agentWith([shop]);
  const answering = ({ id, status }) => ({ taskId: id, metadata: { questionId: status.message.messageId } });
  const first = await agent.send("a laptop");
  const second = await agent.send("yes", answering(first));
  assertEquals(await agent.codeOf("SendMessage", { message: message("yes", answering(first)) }), -32004);
  assertEquals(answerOf(await agent.send("yes", answering(second))), "Bought");
});

test("short and long repeats are recognised, and only from the same caller with the same content", async () => {
  await using agent = await agentWith([shop], { auth: byName });
  for (const text of ["short", "long".repeat(1000)]) {
    const send = async (who, text) => (await agent.as(who).send(text, { messageId: "m" })).id;
    const id = await send("ann", text);
    assertEquals(await send("ann", text), id);
    assertNotEquals(await send("bob", text), id);
    assertNotEquals(await send("ann", `${text}!`), id);
  }
});

test("a typed agent echoes the draft extensions that a caller activates, and needs none", async () => {
  const typed = skill((task) => `${task.extensions.length}`, { input: { type: "object" } });
  await using agent = await agentWith([typed]);
  const uris = [
    "https://a2a-protocol.org/extensions/media-type-schemas/v1",
    "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1",
  ];
  const params = { message: message("", { parts: [{ data: {} }] }) };
  const response = await agent.post("SendMessage", params, { "a2a-extensions": [...uris, "urn:other"].join(",") });
  assertEquals(response.headers.get("a2a-extensions").split(", ").sort(), uris);
  assertEquals(answerOf((await response.json()).result.task), "2");
  const another = { message: message("", { parts: [{ data: {} }] }) };
  assertEquals(answerOf((await agent.ok("SendMessage", another)).task), "0");
});
