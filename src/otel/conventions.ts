// Names and attributes, from OpenTelemetry's semantic conventions for GenAI, A2A and MCP. They are still in development:
// https://github.com/open-telemetry/semantic-conventions-genai/tree/main/docs/gen-ai
import { type Attributes, SpanKind } from "@opentelemetry/api";
import { CallcardError } from "../lib/errors.ts";
import { clip } from "../lib/quote.ts";
import { V1_METHODS, v1State } from "../protocol/dialects/v1.ts";
import type { TaskEvent } from "../protocol/event.ts";
import { joinText } from "../protocol/message.ts";
import type { Call } from "../protocol/operations.ts";
import type { TaskState } from "../protocol/task.ts";
import type { SpanOutcome, TracedWork } from "../tool/telemetry.ts";

const MAX_CONTENT_CHARS = 10_000;
const MAX_DESCRIPTION_CHARS = 200;

/** How a span begins. */
type SpanStart = { name: string; kind: SpanKind; attributes: Attributes };

export function spanStart(work: TracedWork): SpanStart {
  const operation = (name: string, target: string, kind: SpanKind, attributes: Attributes): SpanStart => ({
    name: target ? `${name} ${target}` : name,
    kind,
    attributes: Object.assign({ "gen_ai.operation.name": name }, attributes),
  });
  switch (work.type) {
    case "tool":
      return operation("execute_tool", work.name, SpanKind.INTERNAL, {
        "gen_ai.tool.name": work.name,
        "gen_ai.tool.call.id": work.callId,
        // An MCP client has no span of its own where a tool's span covers the call.
        "mcp.method.name": work.source === "mcp" ? "tools/call" : undefined,
      });
    case "turn":
      return operation("invoke_agent", work.agent, SpanKind.INTERNAL, {
        "gen_ai.agent.name": work.agent,
        "a2a.task.id": work.taskId,
        "gen_ai.conversation.id": work.contextId,
      });
    case "model-run":
      return operation("invoke_agent", "", SpanKind.INTERNAL, { "gen_ai.request.model": work.model });
    case "model-request":
      return operation("chat", work.model, SpanKind.CLIENT, {
        "gen_ai.request.model": work.model,
        "gen_ai.provider.name": work.provider,
      });
    case "mcp-request":
      return operation("tools/call", work.tool, SpanKind.SERVER, {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": work.tool,
        "mcp.method.name": "tools/call",
      });
    case "a2a-request": {
      const name = V1_METHODS[work.call.op];
      const attributes = {
        "a2a.method.name": name,
        "a2a.protocol.version": work.wire.dialect === "toolnexus" ? undefined : work.wire.dialect,
        "a2a.tenant": work.wire.tenant,
        "gen_ai.agent.name": work.agent.name,
        "gen_ai.agent.description": work.agent.description && clip(work.agent.description, MAX_DESCRIPTION_CHARS),
        "gen_ai.agent.version": work.agent.version,
      };
      Object.assign(attributes, serverAttributes(work.endpoint), callAttributes(work.call));
      return { name, kind: work.side === "client" ? SpanKind.CLIENT : SpanKind.SERVER, attributes };
    }
  }
}

/** An address that comes from a variable is left out, as it is from errors. */
function serverAttributes(endpoint = ""): Attributes {
  if (!endpoint || endpoint.includes("${") || !URL.canParse(endpoint)) return {};
  const { hostname, port, protocol } = new URL(endpoint);
  return { "server.address": hostname, "server.port": Number(port) || (protocol === "https:" ? 443 : 80) };
}

function callAttributes({ params }: Call): Attributes {
  if ("message" in params) {
    const { messageId, referenceTaskIds, taskId, contextId } = params.message;
    return {
      "a2a.message.id": messageId,
      "a2a.message.reference_task_ids": referenceTaskIds,
      "a2a.task.id": taskId,
      "gen_ai.conversation.id": contextId,
    };
  }
  if ("taskId" in params) return { "a2a.task.id": params.taskId };
  return "id" in params ? { "a2a.task.id": params.id } : {};
}

/** The state that an event leaves its task in, if it says. */
export function stateOf(event: TaskEvent): TaskState | undefined {
  if (event.type === "task") return event.task.status.state;
  return event.type === "status" ? event.status.state : undefined;
}

export function eventAttributes(event: TaskEvent & { type: "task" | "message" }): Attributes {
  if (event.type === "task") return { "a2a.task.id": event.task.id, "gen_ai.conversation.id": event.task.contextId };
  return { "gen_ai.conversation.id": event.message.contextId };
}

/** `state` is the last that the work's task was seen in. */
export function outcomeAttributes(outcome: SpanOutcome, state: TaskState | undefined): Attributes {
  const { skill, usage } = outcome;
  return {
    "error.type": errorType(outcome, state),
    "a2a.task.state": state && v1State(state),
    "callcard.skill": skill,
    "gen_ai.usage.input_tokens": usage?.inputTokens,
    "gen_ai.usage.output_tokens": usage?.outputTokens,
  };
}

/** The `error.type` of work that failed. A question, or a task that is still running, is no failure. */
function errorType({ error, result }: SpanOutcome, state: TaskState | undefined): string | undefined {
  if (error instanceof CallcardError) return error.code;
  if (error !== undefined) return error instanceof Error ? error.name : "_OTHER";
  const lastState = result?.metadata?.state ?? state;
  const taskFailure = lastState === "failed" || lastState === "rejected" ? v1State(lastState) : undefined;
  if (!result) return taskFailure;
  const { code, stillRunning } = result.metadata ?? {};
  if (!result.isError || stillRunning || (!code && lastState === "auth-required")) return undefined;
  return code ?? taskFailure ?? (lastState === "canceled" ? v1State(lastState) : "tool_error");
}

/** The text that went into a piece of work and came out of it. */
export function contentAttributes(work: TracedWork, outcome: SpanOutcome): Attributes {
  const { result, status, text } = outcome;
  if (work.type === "tool") {
    return {
      "gen_ai.tool.call.arguments": clip(JSON.stringify(work.args), MAX_CONTENT_CHARS),
      "gen_ai.tool.call.result": result && clip(result.output, MAX_CONTENT_CHARS),
    };
  }
  return {
    "gen_ai.input.messages": work.type === "turn" ? messages("user", joinText(work.message?.parts)) : undefined,
    "gen_ai.output.messages": messages("assistant", text ?? joinText(status?.message?.parts), finishReason(outcome)),
  };
}

function finishReason({ callsTools, status }: SpanOutcome): string {
  if (callsTools) return "tool_call";
  return status?.state === "failed" ? "error" : "stop";
}

function messages(role: string, text: string, finishReason?: string): string | undefined {
  if (!text) return undefined;
  const parts = [{ type: "text", content: clip(text, MAX_CONTENT_CHARS) }];
  return JSON.stringify([{ role, parts, finish_reason: finishReason }]);
}
