// The echo as a Worker: Callcard's at `/`, and at `/floor` the least that answers the same request.
import { createToolkit } from "../../mod.ts";
import { worker } from "../../src/adapters/cloudflare/mod.ts";
import { echo } from "./script.ts";

const skills = [{ name: "echo", description: "Echoes", run: ({ text }) => echo(text) }];
const agent = worker(async () => ({ toolkit: await createToolkit({ skills }), a2a: { name: "Bench" } }));

async function floor(request) {
  const { id, params: { message } } = await request.json();
  const artifacts = [{ artifactId: crypto.randomUUID(), parts: [{ text: echo(message.parts[0].text) }] }];
  const status = { state: "TASK_STATE_COMPLETED", timestamp: new Date().toISOString() };
  return Response.json({
    jsonrpc: "2.0",
    id,
    result: { task: { id: crypto.randomUUID(), status, artifacts, history: [message] } },
  });
}

export default {
  fetch: (request, env, ctx) => request.url.endsWith("/floor") ? floor(request) : agent.fetch(request, env, ctx),
};
