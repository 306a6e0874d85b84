// What the server's bounded work costs at a usual size and at ten times it, in CPU time.
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { scratch } from "../package/project.ts";
import { agentWith, byName, message, skill } from "../server/kit.ts";
import { check, cpuMs, growth } from "./measure.ts";

/** `prepare(size)` gives an agent and the work to time on it. */
const served = (name, usual, prepare) =>
  growth(name, usual, async (size) => {
    const { agent, work } = await prepare(size);
    const ms = await cpuMs(work);
    await agent.handler.close();
    return ms;
  });

const sending = (bodyOf, status) => async (size) => {
  const agent = await agentWith([skill(() => "ok")]);
  const body = bodyOf(size);
  const work = async () => check("A message", (await agent.request("POST", "/message:send", body)).status, status);
  return { agent, work };
};

const streaming = (itemOf) => async (count) => {
  const agent = await agentWith([skill(async function* (task) {
    for (let n = 0; n < count; n++) yield itemOf(n, task);
  })]);
  async function work() {
    const text = await (await agent.post("SendStreamingMessage", { message: message("go") })).text();
    check("A stream", text.slice(-200).includes("COMPLETED"), true);
  }
  return { agent, work };
};

async function unreadReplies(count) {
  const agent = await agentWith([skill(() => "x".repeat(1e6))], { limits: { bufferBytes: 16e6 } });
  const { id } = await agent.send("go");
  async function work() {
    for (let n = 0; n < count; n++) await agent.post("GetTask", { id });
  }
  return { agent, work };
}

export async function limits() {
  await using folder = await scratch();
  const stores = new Map();
  async function paging(count) {
    const isNew = !stores.has(count);
    if (isNew) stores.set(count, sqliteStore(`${folder.path}/${count}.db`));
    const agent = await agentWith([skill(() => "ok")], { store: stores.get(count), auth: byName });
    for (let n = 0; isNew && n < count; n++) await agent.as("ann").send("x".repeat(1e6));
    return { agent, work: async () => check("A page", (await agent.as("ann").ok("ListTasks", {})).totalSize, count) };
  }
  const withData = (data) => JSON.stringify({ message: message("", { parts: [{ data }] }) });
  const rows = [
    await served("A message of small objects", 20_000, sending((count) => withData(Array(count).fill({})), 200)),
    await served("A body refused at its end, bytes", 500_000, sending((size) => "[".repeat(65).padStart(size), 400)),
    await served("A page on SQLite, tasks of 1 MB", 5, paging),
    await served("Replies of 1 MB that nobody reads", 50, unreadReplies),
    await served("A served stream, chunks of text", 3000, streaming(() => "word ")),
    await served("A served stream, chunks with metadata", 3000, streaming((n) => [{ text: "word", metadata: { n } }])),
    await served("A served stream, artifacts", 2000, streaming((n, task) => task.artifact({ parts: [{ data: n }] }))),
  ];
  for (const store of stores.values()) await store.close();
  return rows;
}
