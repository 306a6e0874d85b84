// A chat's turns, open tasks and files, each at a usual size and at ten times it.
import { createToolkit } from "../../mod.ts";
import { done, ORIGIN, status, task, v1Card } from "../client/fake_agent.ts";
import { check, growth, timed } from "./measure.ts";

/** An agent in memory. `reply` gives the fields of each new task, from the message's parts. */
function toolkitFor(reply, options) {
  const tasks = new Map();
  // deno-lint-ignore require-await
  async function fetch(url, { body }) {
    if (url.includes("/.well-known/")) return Response.json(v1Card());
    const { message, id = `t${tasks.size}` } = JSON.parse(body).params;
    if (message) tasks.set(id, { ...reply(message.parts), id });
    return Response.json({ jsonrpc: "2.0", id: 1, result: tasks.get(id) });
  }
  return createToolkit({ agents: [ORIGIN], fetch, ...options });
}

const withFile = (raw) => task("completed", { artifacts: [{ artifactId: "a", parts: [{ raw, filename: "a.pdf" }] }] });

/** The conversation is written as JSON whenever it changes, as an application would. */
async function turns(count, reply) {
  const toolkit = await toolkitFor(reply);
  const ctx = { conversation: {}, onConversation: JSON.stringify };
  return await timed(async () => {
    for (let turn = 0; turn < count; turn++) {
      check("A turn's error", (await toolkit.execute("Desk_help", { task: `${turn}` }, ctx)).isError, false);
    }
  });
}

async function pending(count) {
  const toolkit = await toolkitFor(() => task("input-required", { status: status("input-required", "Sure?") }));
  const ctx = { conversation: {} };
  for (let turn = 0; turn < count; turn++) await toolkit.execute("Desk_help", { task: "Go" }, ctx);
  return await timed(async () => check("The open tasks' count", (await toolkit.pending(ctx)).length, count));
}

async function passOn(bytes, limits) {
  const raw = btoa("\0pdf".repeat(bytes / 4));
  const toolkit = await toolkitFor(([, file]) => file ? done(`${file.raw === raw}`) : withFile(raw), { limits });
  const ctx = { conversation: {} };
  return await timed(async () => {
    await toolkit.execute("Desk_help", { task: "Make" }, ctx);
    const { output } = await toolkit.execute("Desk_help", { task: "Read", files: [{ filename: "a.pdf" }] }, ctx);
    check("Whether the file arrived", output, "true");
  });
}

export async function chat() {
  const plain = (count) => turns(count, () => done());
  const withFiles = (count) => turns(count, ([{ text }]) => withFile(btoa(`\0${text}`)));
  const works = [
    // A turn costs more until its conversation remembers as many tasks and files as it ever will.
    ["A new conversation's turns, each saved", 50, plain],
    ["A long conversation's turns, each saved", 1000, plain],
    ["A new conversation's turns, each with a file", 20, withFiles],
    ["A long conversation's turns, each with a file", 1000, withFiles],
    ["`pending`, open tasks", 10, pending],
    ["A file passed on from the cache, bytes", 500_000, passOn],
    ["A file passed on from its task, bytes", 500_000, (bytes) => passOn(bytes, { fileCacheBytes: 0 })],
  ];
  const rows = [];
  for (const [work, size, run] of works) rows.push(await growth(work, size, run, "ms"));
  return rows;
}
