// A Worker that serves an agent, and calls another with a secret from its bindings. In this folder:
//
//   npx wrangler secret put AGENT_TOKEN   # what this agent's callers must send
//   npx wrangler secret put DESK_TOKEN    # what it sends to the agent at DESK_URL (see wrangler.jsonc)
//   npx wrangler deploy
import { createToolkit, type SkillTask, TaskError } from "@callcard/a2a";
import { bearerAuth } from "@callcard/a2a/auth";
import { durableAgent } from "@callcard/a2a/cloudflare";

const agents = { desk: { card: "${DESK_URL}", prefix: "desk", headers: { Authorization: "Bearer ${DESK_TOKEN}" } } };

async function askDesk(task: SkillTask): Promise<string> {
  const { output, isError } = await task.call("desk_help", { task: task.text });
  if (isError) throw new TaskError(output);
  return `The help desk says: ${output}`;
}

const agent = durableAgent(async (env: { AGENT_TOKEN: string }) => ({
  toolkit: await createToolkit({
    env,
    mcpConfig: { agents },
    skills: [{ name: "ask", description: "Puts a question to the help desk", run: askDesk }],
  }),
  a2a: { name: "Front Desk" },
  auth: bearerAuth({ owner: env.AGENT_TOKEN }),
}), { retentionMs: 7 * 24 * 60 * 60 * 1000 });

export const Shard = agent.Shard;
export default { fetch: agent.fetch };
