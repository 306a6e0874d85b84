// A Worker that calls an agent. In this folder: `npx wrangler secret put DESK_TOKEN`, and `npx wrangler deploy`.
// Whoever can reach it can use the agent, so put your own sign-in in front of it.
import { env } from "cloudflare:workers";
import { createToolkit } from "@callcard/a2a";

const agents = { desk: { card: "${DESK_URL}", prefix: "desk", headers: { Authorization: "Bearer ${DESK_TOKEN}" } } };
const toolkit = await createToolkit({ mcpConfig: { agents }, env });

export default {
  async fetch(request) {
    const { output, isError } = await toolkit.execute("desk_help", { task: await request.text() });
    return new Response(output, { status: isError ? 502 : 200 });
  },
};
