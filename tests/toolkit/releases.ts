import { createHandler, createToolkit } from "@callcard/a2a";
import { emptyLock, writeLock } from "../../src/toolkit/lock/format.ts";
import { loadAgent } from "../../src/client/tools/agent_tools.ts";

export const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
export const INTEGER = { type: "integer" };

export const SPLIT = {
  name: "split",
  description: "Splits a bill",
  input: object({ cents: INTEGER, people: INTEGER }, ["cents"]),
  output: object({ each: INTEGER }),
  run: ({ input }) => ({ each: input.cents / (input.people ?? 2) }),
};
export const ASK = { name: "ask", description: "Answers", run: () => "answer" };

/** A real agent that can be replaced by another release of itself, or taken down. It lists the methods that it gets. */
export async function releasedAgent(skills = [SPLIT, ASK]) {
  let handler;
  const agent = {
    methods: [],
    isDown: false,
    async release(skills, name = "Bill") {
      handler = createHandler(await createToolkit({ skills }), { a2a: { name, defaultSkill: skills[0].name } });
    },
    async fetch(url, init) {
      const request = new Request(url, init);
      agent.methods.push(request.method);
      if (agent.cardFrom && request.method === "GET") return await agent.cardFrom(url, init);
      return agent.isDown ? new Response("down", { status: 403 }) : await handler(request);
    },
  };
  await agent.release(skills);
  return agent;
}

/** The parsed lock of agents that are all like this one. `names` has a tool prefix for each key. */
export async function lockOf(agent, names = { bill: "Bill" }) {
  const lock = emptyLock();
  for (const [key, prefix] of Object.entries(names)) {
    const { specs } = await loadAgent({ card: "https://locked.example", prefix }, { fetch: agent.fetch, reload: true });
    lock.a2a.set(key, { settings: {}, tools: specs });
  }
  agent.methods.length = 0;
  return JSON.parse(writeLock(lock));
}
