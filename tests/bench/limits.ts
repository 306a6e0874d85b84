// What the server's bounded work costs at a usual size and at ten times it, in CPU time.
import process from "node:process";
import { sqliteStore } from "../../src/adapters/sqlite.ts";
import { scratch } from "../package/project.ts";
import { agentWith, byName, message, skill } from "../server/kit.ts";
import { check, ratioRow } from "./measure.ts";

const ROUNDS = 5;

async function cpuMs(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** `prepare(size)` gives an agent and the work to time on it. */
async function growth(name, usual, prepare) {
  const figures = [[], []];
  // The first round warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [place, size] of [usual * 10, usual].entries()) {
      const { agent, work } = await prepare(size);
      const ms = await cpuMs(work);
      if (round) figures[place].push(ms);
      await agent.handler.close();
    }
  }
  const [large, small] = [usual * 10, usual].map((size) => size.toLocaleString("en-US"));
  return ratioRow(`${name}, ${large} / ${small}`, figures, "ms", { atMost: 12 });
}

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
    await growth("A message of small objects", 20_000, sending((count) => withData(Array(count).fill({})), 200)),
    await growth("A body refused at its end, bytes", 500_000, sending((size) => "[".repeat(65).padStart(size), 400)),
    await growth("A page on SQLite, tasks of 1 MB", 5, paging),
    await growth("Replies of 1 MB that nobody reads", 50, unreadReplies),
    await growth("A served stream, chunks of text", 3000, streaming(() => "word ")),
    await growth("A served stream, chunks with metadata", 3000, streaming((n) => [{ text: "word", metadata: { n } }])),
    await growth("A served stream, artifacts", 2000, streaming((n, task) => task.artifact({ parts: [{ data: n }] }))),
  ];
  for (const store of stores.values()) await store.close();
  return rows;
}
