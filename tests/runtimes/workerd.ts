import { answeredBy, startWorkerd } from "../cloudflare/workerd.ts";

/** Runs one Worker. Its `fetch` reaches the server at `agentUrl`, if any, and nothing else. */
export function startWorker(script, agentUrl, options) {
  const outboundService = answeredBy((request) =>
    agentUrl && new URL(request.url).origin === new URL(agentUrl).origin
      ? fetch(request, { redirect: "manual" })
      : new Response(null, { status: 502 })
  );
  return startWorkerd([{ name: "main", script, bindings: { AGENT: agentUrl ?? "" }, outboundService, ...options }]);
}
