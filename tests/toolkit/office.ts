// Served agents behind an injected `fetch`, and toolkits that call them as separate processes would.
import { createHandler, createToolkit } from "../../mod.ts";

export async function office(skillsByAgent, handlerOptions = {}) {
  const handlers = {};
  for (const [name, skills] of Object.entries(skillsByAgent)) {
    const listed = Object.entries(skills).map(([name, run]) => ({ name, description: "Works", run }));
    const toolkit = await createToolkit({ skills: listed });
    handlers[`${name.toLowerCase()}.example`] = createHandler(toolkit, {
      a2a: { name, defaultSkill: listed[0].name },
      ...handlerOptions,
    });
  }
  const down = new Set();
  /** The method of each request that was not for a card. */
  const methods = [];
  async function fetch(url, init) {
    const { host } = new URL(url);
    if (down.has(host)) return new Response("", { status: 503, headers: { "retry-after": "0" } });
    if (init.body) methods.push(JSON.parse(init.body).method);
    return await handlers[host](new Request(url, init));
  }
  const agents = Object.keys(handlers).map((host) => `https://${host}`);
  return {
    down,
    methods,
    start: (options) => createToolkit({ agents, fetch, onProblem() {}, ...options }),
    async [Symbol.asyncDispose]() {
      for (const handler of Object.values(handlers)) await handler.close();
    },
  };
}

export const stored = (value) => JSON.parse(JSON.stringify(value));
