// A Worker whose skills call the agent at desk.test. Its bindings choose its host, and how it is set up.
import { createClient, createToolkit, defineTool } from "../../mod.ts";
import { durableAgent, worker } from "../../src/adapters/cloudflare/mod.ts";

const oauth = { tokenUrl: "https://login.test/token", clientId: "front", clientSecret: "front-secret" };
const tell = async (name, signal) => await (await fetch(`https://test.test/${name}`, { signal })).text();
const slow = defineTool({
  name: "slow",
  description: "Cleans up after itself",
  run: (_args, { signal }) => tell("slow", signal).finally(() => tell("cleaning").then(() => tell("cleaned"))),
});

async function setup(env) {
  // Without Node compatibility, nothing but `env` then shows that the toolkit is made in a setup.
  if (env.WAITS) await scheduler.wait(1);
  const skills = {
    echo: (task) => task.text,
    tools: () => toolkit.tools().map(({ name }) => name).join(),
    call: async (task) => (await task.call("Desk_ask", { task: task.text })).output,
    seen: () => String(seen),
  };
  const toolkit = await createToolkit({
    env: env.WAITS && env,
    agents: [{ card: "https://desk.test", oauth: env.OAUTH && oauth }],
    extraTools: [slow],
    skills: [
      ...Object.entries(skills).map(([name, run]) => ({ name, description: name, run })),
      { name: "think", description: "think", content: "Use your tools." },
    ],
  });
  const seen = env.LOOKS && (env.LOOKS === "get" ? toolkit.get("Desk_ask") : toolkit.tools().at(-1))?.name;
  const client = createClient({ baseUrl: "https://model.test/v1", style: "openai", model: "fake" });
  return { toolkit, client, a2a: { name: "Front" }, auth: () => ({ id: "ann" }) };
}

const [plain, durable] = [worker(setup), durableAgent(setup)];
export const Shard = durable.Shard;
export default { fetch: (request, env, context) => (env.SHARDS ? durable : plain).fetch(request, env, context) };
