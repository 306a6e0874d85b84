// The SDK can pause only before a tool runs, or inside an agent that is used as a tool. So each tool is such an agent,
// whose "model" is code: it makes the call, and puts each question in a call of `ask_person`, which needs approval.
import { type JsonObject, tryParse } from "../lib/json.ts";
import type { ToolContext } from "../tool/tool.ts";
import { type CallStep, type PauseQuestion, type PausingTool, pausingTools, type ToolSet } from "./pausing_tools.ts";

/** What is needed of `@openai/agents`. */
export interface OpenAIAgents<Made> {
  /** The class. */
  Agent: new (config: never) => { asTool(options: never): Made };
  /** The function. */
  tool(options: never): unknown;
}

interface InnerRequest {
  input: { content?: string; arguments?: string; output?: { text?: string } }[];
  signal?: AbortSignal;
}

interface SdkRunContext {
  context?: { answers?: JsonObject };
  isToolApproved(call: { toolName: string; callId: string }): boolean | undefined;
}

type Invoke = (run: unknown, input: string, details: unknown) => Promise<unknown>;

const ASK = "ask_person";
/** The SDK's default would end a task at its tenth question. */
const MAX_QUESTIONS = 1000;

const ASK_TOOL = {
  name: ASK,
  description: "Puts an agent's question to a person",
  parameters: { type: "object" },
  strict: false,
  needsApproval: true,
  // An approval carries no value, so that comes in the run's context.
  execute: ({ id }: PauseQuestion, run: SdkRunContext): string => {
    const isAlways = run.isToolApproved({ toolName: ASK, callId: crypto.randomUUID() });
    return JSON.stringify({ id, approved: true, value: run.context?.answers?.[id], isAlways });
  },
};

async function nextStep({ start, answer }: PausingTool, { input, signal }: InnerRequest): Promise<CallStep> {
  const asked = input.findLast((item) => item.arguments)?.arguments;
  if (!asked) return await start(JSON.parse(input[0].content!), signal);
  const question: PauseQuestion = JSON.parse(asked);
  // A call that was rejected has the SDK's own words as its output.
  const given = Object(tryParse(input.at(-1)?.output?.text ?? ""));
  const step = await answer(question, given.id === question.id ? given : { id: question.id, approved: false }, signal);
  // After `alwaysApprove` the run cannot pause, and would send an answer that does not fit again and again.
  return given.isAlways && step.question?.questionId === question.questionId ? { output: step.output } : step;
}

async function respond(tool: PausingTool, request: InnerRequest): Promise<JsonObject> {
  const { output, question } = await nextStep(tool, request);
  const item = question
    ? { type: "function_call", name: ASK, callId: question.id, arguments: JSON.stringify(question) }
    : { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text: output }] };
  return { output: [item], usage: { requests: 0, inputTokens: 0, outputTokens: 0, totalTokens: 0 } };
}

/**
 * The `tools` of an `Agent`. A question for a person is one of a run's `interruptions`. Every call gets `ctx`.
 *
 * @example
 * ```ts ignore
 * new Agent({ name, tools: toOpenAIAgents(toolkit, { Agent, tool }) });
 * ```
 */
export function toOpenAIAgents<Made>(toolkit: ToolSet, sdk: OpenAIAgents<Made>, ctx?: ToolContext): Made[] {
  return pausingTools(toolkit, ctx).map((tool) => {
    const { name, description, parameters } = tool;
    const model = { getResponse: (request: InnerRequest) => respond(tool, request) };
    const agent = new sdk.Agent({ name, model, tools: [sdk.tool(ASK_TOOL as never)] } as never);
    const options = { toolName: name, toolDescription: description, runOptions: { maxTurns: MAX_QUESTIONS } };
    const made = agent.asTool(options as never) as Made & { invoke: Invoke };
    const { invoke: runAgent } = made;
    const invoke: Invoke = (run, input, details) => runAgent(run, JSON.stringify({ input }), details);
    // Changed in place, as a stored run finds the agent by this object. `asTool` would make the schema strict.
    return Object.assign(made, { name, parameters, strict: false, invoke });
  });
}
