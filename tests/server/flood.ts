// Gives one agent generated bursts of large and misshapen requests, and leaves many answers unread. It is a program of
// its own, so that its heap can be capped and anything uncaught ends it. It prints how many of each answer it got.
import * as fc from "fast-check";
import { agentWith, byName, skill } from "./kit.ts";
import { memoryStore } from "../../mod.ts";
import { fakeClock } from "../clock.ts";

// An upload that has no room waits for stalled replies to give way.
fakeClock({ skips: (ms) => ms === 50 });

const limits = { requestBytes: 1e6, runningBytes: 12e6, bufferBytes: 12e6, taskBytes: 4e6 };
const SKILLS = {
  wait: (task) => new Promise((resolve) => task.signal.addEventListener("abort", () => resolve("late"))),
  ask: (task) => task.ask("More?"),
  echo: (task) => task.message.parts,
  async *grow() {
    for (let n = 0; n < 4; n++) yield "語".repeat(200_000) + n;
  },
};
const agent = await agentWith([skill((task) => SKILLS[task.text](task))], {
  auth: byName,
  limits,
  store: memoryStore({ maxBytes: 8e6 }),
});

const listOf = (item) => (length) => `[${Array.from({ length: length / 10 }, (_, n) => item(n))}]`;
const SHAPES = [
  (length) => `"${"x".repeat(length)}"`,
  (length) => `"語${"x".repeat(length)}"`,
  listOf(() => "{},{},{}"),
  listOf(() => "[[[[]]]]"),
  listOf(() => '{"34":0}'),
  listOf((n) => `{"k${n}":0}`),
  listOf((n) => n + 0.5),
  (length) => "[".repeat(length),
  (length) => `"${"x".repeat(length)}`,
];
const request = fc.record({
  user: fc.constantFrom("ann", "bob", "cy"),
  method: fc.constantFrom(
    "SendMessage",
    "SendMessage",
    "SendMessage",
    "SendStreamingMessage",
    "GetTask",
    "ListTasks",
    "SubscribeToTask",
    "CancelTask",
  ),
  text: fc.constantFrom(...Object.keys(SKILLS)),
  shape: fc.constantFrom(...SHAPES),
  length: fc.constantFrom(10, 60_000, 300_000, 900_000, 1_100_000),
  place: fc.constantFrom("data", "data", "metadata", "answer", "id"),
  reader: fc.constantFrom("ignores", "ignores", "cancels", "starts"),
  copies: fc.integer({ min: 1, max: 12 }),
});

const latest = {};
const unread = [];
const counts = {};

function bodyOf({ user, method, text, shape, length, place }) {
  const at = (wanted) => method.startsWith("Send") && wanted.includes(place) ? shape(length) : "1";
  const id = latest[user] ?? "none";
  const message = `{"messageId":"${crypto.randomUUID()}","role":"ROLE_USER",${
    place === "answer" ? `"taskId":"${id}",` : ""
  }
    "parts":[{"text":"${text}"},{"data":${at(["data", "answer"])}}]}`;
  return `{"jsonrpc":"2.0","id":${at(["id"])},"method":"${method}","params":{"id":"${id}","includeArtifacts":true,
    "message":${message},"metadata":{"a":${at(["metadata"])}},"configuration":{"returnImmediately":true}}}`;
}

async function send(sent) {
  const response = await agent.as(sent.user).request("POST", "/", bodyOf(sent));
  const reader = response.body.getReader();
  const start = new TextDecoder().decode((await reader.read()).value);
  const isRefusal = /^\{"jsonrpc":"2.0","id":(\d+|null|"[^"]*"),"error"/.test(start);
  const answer = isRefusal ? JSON.parse(start).error.data[0].reason : "OK";
  if (!/^[A-Z_]+$/.test(answer) || answer === "INTERNAL_ERROR") throw new Error(start);
  counts[answer] = (counts[answer] ?? 0) + 1;
  latest[sent.user] = /"task":\{"id":"([^"]+)/.exec(start)?.[1] ?? latest[sent.user];
  if (sent.reader === "cancels") await reader.cancel();
  else if (sent.reader === "starts") reader.read().catch(() => {});
  unread.push(reader);
}

const burst = async (sent) => void await Promise.all(Array.from({ length: sent.copies }, () => send(sent)));
await fc.assert(fc.asyncProperty(request, burst), { seed: Number(Deno.args[0]), numRuns: 40, endOnFailure: true });
// The operator is told when the store is full.
for (const error of agent.errors) if (error.code !== "BUSY") throw error;
console.log(JSON.stringify(counts));
Deno.exit();
