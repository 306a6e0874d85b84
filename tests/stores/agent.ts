// The agent that the durability tests serve, in their own process or, as a program, in one that they can kill.
import { createToolkit, serve } from "../../mod.ts";
import { sleep } from "../../src/lib/deadline.ts";

/** `gate(task)` is awaited wherever a skill would do its slow work. */
export async function serveAgent(store, { gate = () => {}, ...options } = {}) {
  async function* twoParts(task) {
    yield "begun ";
    await gate(task);
    yield "and ended";
  }
  const skills = {
    echo: { run: async (task) => (await sleep(2), task.text) },
    spell: {
      async *run(task) {
        for (const word of task.text.split(/(?<=-)/)) yield (await sleep(10), word);
      },
    },
    once: { run: twoParts },
    again: { run: twoParts, retry: true },
    big: { run: () => "x".repeat(1_000_000) },
    greet: {
      async run(task) {
        if (task.history.length === 1) return task.ask("Who is there?");
        await gate(task);
        return `Hello, ${task.text}`;
      },
    },
    remember: {
      async run(task) {
        const conversation = await task.conversation();
        return (conversation.said = [...conversation.said ?? [], task.text]).join();
      },
    },
  };
  const toolkit = await createToolkit({
    skills: Object.entries(skills).map(([name, skill]) => ({ name, description: name, ...skill })),
  });
  return await serve(toolkit, "127.0.0.1:0", { a2a: { name: "Durable", defaultSkill: "echo" }, store, ...options });
}

if (import.meta.main) {
  const { location, hang, ...options } = JSON.parse(Deno.env.get("AGENT"));
  const store = location.startsWith("postgres:")
    ? (await import("../../src/adapters/postgres.ts")).postgresStore(location)
    : (await import("../../src/adapters/sqlite.ts")).sqliteStore(location);
  const { url } = await serveAgent(store, { ...options, gate: () => hang && new Promise(() => {}) });
  console.log(url);
  // If the tests die, their end of this pipe closes.
  await Deno.stdin.readable.pipeTo(new WritableStream());
  Deno.exit(1);
}
