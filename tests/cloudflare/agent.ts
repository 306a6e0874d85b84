// The Worker under test. It reports to the test, and waits for it, through the binding TEST.
import { durableAgent, worker } from "../../src/adapters/cloudflare/mod.ts";
import { createToolkit, memoryStore } from "../../mod.ts";
import { fakeClock } from "../clock.ts";

const { host, agent: agentOptions, limits, mistake, anonymous } = globalThis.OPTIONS;

const timers = fakeClock().pending;

let watchers = 0;
function countingWatchers(store) {
  const watch = store.watch.bind(store);
  store.watch = (id, listener) => {
    const unwatch = watch(id, listener);
    watchers++;
    return () => (unwatch(), watchers--);
  };
  return store;
}

async function setup(env) {
  const tell = async (name, signal) => await (await env.TEST.fetch(`http://test/${name}`, { signal })).text();
  const order = await tell("setup");
  if (order === "fail") throw new Error("the password is hunter2");
  if (order === "hang") await new Promise(() => {});

  async function* hold(task) {
    try {
      yield "before ";
      await tell(`hold/${task.text}`, task.signal);
      yield "after";
    } finally {
      // A test may hold the first answer back.
      if (task.signal.aborted) await tell("cleaning").then(() => tell(`aborted/${task.text}`));
    }
  }
  const skills = {
    echo: (task) => `${env.GREETING} ${task.text}`,
    reply: (task) => task.reply(task.text),
    run: (task) => tell(`run/${task.text}`),
    ask: (task) => task.history.length === 1 ? task.ask("Which?") : `${task.history[0].parts[0].text} ${task.text}`,
    nag: (task) => task.ask("And?"),
    count: async (task) => {
      const conversation = await task.conversation();
      return String(conversation.turns = (conversation.turns ?? 0) + 1);
    },
    throw: () => Promise.reject(new Error("the password is hunter2")),
    twice: async function* (task) {
      yield* [task.text, task.text];
    },
    chunks: async function* (task) {
      for (let n = 0; n < Number(task.text); n++) yield `${n},`;
    },
    hold,
    again: hold,
  };
  const toolkit = createToolkit({
    env,
    skills: Object.entries(skills).map(([name, run]) => ({ name, description: name, run, retry: name === "again" })),
  });
  return {
    toolkit: mistake === "await" ? toolkit : await toolkit,
    store: host === "worker" || mistake === "store" ? countingWatchers(memoryStore()) : undefined,
    a2a: { name: "Edge", defaultSkill: "echo" },
    auth: anonymous ? undefined : (request) => {
      const id = request.headers.get("authorization")?.replace("Bearer ", "");
      return id ? { id } : undefined;
    },
    push: { allowOrigins: ["http://test"], fetch: (url, init) => env.TEST.fetch(url, init) },
    limits,
    onError: (error) => tell(`error/${encodeURIComponent(error.message)}`),
  };
}

const agent = host === "worker" ? worker(setup) : durableAgent(setup, agentOptions);
/** How often each object has been constructed. */
const objects = {};
let alarms = 0;

export class Shard extends (agent.Shard ?? Object) {
  constructor(state, env) {
    super(state, env);
    this.state = state;
    objects[state.id] = (objects[state.id] ?? 0) + 1;
  }

  fetch(request) {
    if (request.url.endsWith("/evict")) this.state.abort("evicted by the test");
    return super.fetch(request);
  }

  async alarm() {
    await super.alarm();
    alarms++;
  }
}

export default {
  async fetch(request, env, context) {
    const { pathname } = new URL(request.url);
    if (pathname === "/inside") return Response.json({ timers: timers.size, watchers, objects, alarms });
    if (pathname !== "/evict") return await agent.fetch(request, env, context);
    const stubs = Object.keys(objects).map((id) => env.SHARDS.get(env.SHARDS.idFromString(id)));
    await Promise.allSettled(stubs.map((stub) => stub.fetch("http://shard/evict")));
    return new Response();
  },
};
