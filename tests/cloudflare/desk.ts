// A Worker with what a product turns on: sign-in, an admin, a model, and a specialist that is reached through the binding
// SPECIALIST. It counts the rows that its objects write.
import { createClient, createToolkit } from "../../mod.ts";
import { durableAgent } from "../../src/adapters/cloudflare/mod.ts";
import { bearerAuth } from "../../src/auth/mod.ts";
import { sleep } from "../../src/lib/deadline.ts";

async function setup(env) {
  const skills = {
    echo: (task) => task.text,
    token: (task) => String(task.caller.token?.length),
    async *talk(task) {
      for (let n = 0; n < 500; n++) yield await sleep(Number(task.text)).then(() => "word ");
    },
    async *delegate(task) {
      yield await task.step("greet", () => "Done: ");
      yield (await task.call("Lab_test", { task: task.text })).output;
    },
  };
  const auth = bearerAuth({ ann: "token-of-ann", bob: "token-of-bob", root: "token-of-root" });
  auth.provider = { issuer: "https://login.test/", audiences: ["desk"] };
  return {
    toolkit: await createToolkit({
      agents: [{ card: "https://lab.test", prefix: "Lab", headers: { Authorization: "desk" } }],
      fetch: (url, init) => env.SPECIALIST.fetch(url, init),
      skills: [
        ...Object.entries(skills).map(([name, run]) => ({ name, description: name, run, retry: true })),
        { name: "think", description: "think", content: "Ask the lab.", retry: true },
      ],
    }),
    client: createClient({
      baseUrl: "https://model.test/v1",
      style: "openai",
      model: "fake",
      fetch: (url, init) => env.MODEL.fetch(url, init),
    }),
    a2a: { name: "Desk", defaultSkill: "echo" },
    auth,
    admin: ({ id }) => id === "root",
    limits: { leaseMs: env.LEASE_MS },
  };
}

const agent = durableAgent(setup);
const objects = new Set();
let rows = 0;

/** Cloudflare bills a cursor's `rowsWritten`, which includes index entries, and one row for each alarm that is set. */
function counting(storage) {
  return {
    sql: {
      exec(...args) {
        const cursor = storage.sql.exec(...args);
        const all = cursor.toArray();
        rows += cursor.rowsWritten;
        return { toArray: () => all };
      },
    },
    transactionSync: (work) => storage.transactionSync(work),
    setAlarm: (at) => (rows++, storage.setAlarm(at)),
  };
}

export class Shard extends agent.Shard {
  constructor(state, env) {
    super({ id: state.id, storage: counting(state.storage), waitUntil: (work) => state.waitUntil(work) }, env);
    this.state = state;
    objects.add(String(state.id));
  }

  fetch(request) {
    if (request.url.endsWith("/evict")) this.state.abort("evicted by the test");
    if (!request.url.endsWith("/texts")) return super.fetch(request);
    return Response.json(this.state.storage.sql.exec("SELECT text FROM callcard_task_texts").toArray());
  }
}

export default {
  async fetch(request, env, context) {
    const { pathname } = new URL(request.url);
    if (pathname === "/rows") return Response.json(rows);
    if (pathname !== "/evict" && pathname !== "/texts") return await agent.fetch(request, env, context);
    const ask = async (id) => await (await env.SHARDS.get(env.SHARDS.idFromString(id)).fetch(request.url)).text();
    return Response.json(await Promise.allSettled([...objects].map(ask)));
  },
};
