// A VoltAgent agent that plays the script.
import "./no_telemetry.ts";
import "./loopback_fetch.ts";
import { A2AServer } from "@voltagent/a2a-server";
import {
  A2AServerRegistry,
  Agent,
  AgentRegistry,
  createTool,
  TriggerRegistry,
  WorkflowRegistry,
} from "@voltagent/core";
import { createVoltAgentApp } from "@voltagent/server-hono";
import { z } from "zod";
import { scriptedReply } from "./script.ts";

const logger = { trace() {}, debug() {}, info() {}, warn() {}, error() {}, fatal() {}, child: () => logger };

/** An AI SDK language model. */
const model = {
  specificationVersion: "v2",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  doStream({ prompt }) {
    const last = prompt.at(-1);
    const { thought, tokens = [], toolCall } = scriptedReply({
      userTexts: prompt.filter(({ role }) => role === "user").map(({ content }) => content[0].text),
      toolResult: last.role === "tool" ? last.content[0].output.value : undefined,
    });
    const block = (kind, deltas) => [
      { type: `${kind}-start`, id: kind },
      ...deltas.map((delta) => ({ type: `${kind}-delta`, id: kind, delta })),
      { type: `${kind}-end`, id: kind },
    ];
    const call = toolCall && { toolCallId: "call-1", toolName: toolCall.name, input: JSON.stringify(toolCall.args) };
    const stream = ReadableStream.from([
      ...thought ? block("reasoning", [thought]) : [],
      ...call ? [{ type: "tool-call", ...call }] : block("text", tokens),
      { type: "finish", finishReason: call ? "tool-calls" : "stop", usage: {} },
    ]);
    return Promise.resolve({ stream });
  },
};

/**
 * Mounts VoltAgent's own routes on loopback. `new VoltAgent()` is avoided: it fetches announcements, and its search for
 * a free port binds every address.
 */
export async function startVoltAgent() {
  const parameters = z.object({ city: z.string() });
  const weather = createTool({
    name: "weather",
    description: "Looks up",
    parameters,
    execute: () => ({ sky: "sunny" }),
  });
  const helper = new Agent({ name: "helper", instructions: "Help", model, tools: [weather], memory: false, logger });
  const agentRegistry = AgentRegistry.getInstance();
  const registry = new A2AServerRegistry();
  registry.register(new A2AServer({ id: "helper", name: "helper", version: "1", agents: { helper } }), {
    agentRegistry,
  });
  const others = { workflowRegistry: WorkflowRegistry.getInstance(), triggerRegistry: TriggerRegistry.getInstance() };
  const { app } = await createVoltAgentApp({ agentRegistry, ...others, logger, a2a: { registry } });
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, app.fetch);
  return {
    url: `http://127.0.0.1:${server.addr.port}/.well-known/helper/agent-card.json`,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
