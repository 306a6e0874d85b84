// Three frameworks as hosts of a toolkit. Each turn builds its agent anew, and has only the text that the last one saved.
// This file is type-checked, to show that none of them needs a cast.
import "./no_telemetry.ts";
import { Command, interrupt, MemorySaver, task } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { Agent as MastraAgent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { InMemoryStore } from "@mastra/core/storage";
import { Agent, OpenAIProvider, RunContext, Runner, RunState, tool as openAITool } from "@openai/agents";
import { createAgent, tool } from "langchain";
import type { ToolContext, Toolkit } from "../../mod.ts";
import {
  type PauseAnswer,
  type PauseQuestion,
  toLangChain,
  toMastra,
  toOpenAIAgents,
} from "../../src/frameworks/mod.ts";

interface Turn {
  modelUrl: string;
  toolkit: Toolkit;
  ctx: ToolContext;
  /** The user's message, or an answer and the run that it resumes. */
  input: string | { answer: PauseAnswer; saved: string };
}

type Host = (turn: Turn) => Promise<{ text?: string; questions: PauseQuestion[]; saved: string }>;

const writeBytes = (_: string, value: unknown) => value instanceof Uint8Array ? { bytes: value.toBase64() } : value;
const readBytes = (_: string, value: { bytes?: string }) => value?.bytes ? Uint8Array.fromBase64(value.bytes) : value;

export const langChain: Host = async ({ modelUrl, toolkit, ctx, input }) => {
  const checkpointer = new MemorySaver();
  if (typeof input !== "string") Object.assign(checkpointer, JSON.parse(input.saved, readBytes));
  const model = new ChatOpenAI({ model: "scripted", apiKey: "none", configuration: { baseURL: modelUrl } });
  const agent = createAgent({ model, checkpointer, tools: toLangChain(toolkit, { tool, task, interrupt }, ctx) });
  const result = await agent.invoke(
    typeof input === "string" ? { messages: input } : new Command({ resume: input.answer }),
    { configurable: { thread_id: "chat" } },
  );
  return {
    text: result.messages.at(-1)?.text,
    questions: result.__interrupt__?.map(({ value }) => Object(value)) ?? [],
    saved: JSON.stringify({ storage: checkpointer.storage, writes: checkpointer.writes }, writeBytes),
  };
};

export const openAIAgents: Host = async ({ modelUrl, toolkit, ctx, input }) => {
  const modelProvider = new OpenAIProvider({ baseURL: modelUrl, apiKey: "none", useResponses: false });
  const runner = new Runner({ modelProvider, model: "scripted", tracingDisabled: true });
  const agent = new Agent({ name: "host", tools: toOpenAIAgents(toolkit, { Agent, tool: openAITool }, ctx) });

  async function answered(saved: string, { id, approved, value }: PauseAnswer) {
    const context = new RunContext({ answers: { [id]: value } });
    const state = await RunState.fromStringWithContext(agent, saved, context);
    const item = state.getInterruptions().find((item) => JSON.parse(item.arguments!).id === id);
    if (item && approved) state.approve(item);
    else if (item) state.reject(item);
    return state;
  }

  const result = await runner.run(agent, typeof input === "string" ? input : await answered(input.saved, input.answer));
  const questions = result.interruptions.map((item) => JSON.parse(item.arguments!));
  return { text: questions.length ? undefined : result.finalOutput, questions, saved: result.state.toString() };
};

export const mastra: Host = async ({ modelUrl, toolkit, ctx, input }) => {
  const storage = new InMemoryStore();
  const workflows = (await storage.getStore("workflows"))!;
  const { runs = [], runId = "" } = typeof input === "string" ? {} : JSON.parse(input.saved);
  for (const { workflowName, runId, snapshot } of runs) {
    await workflows.persistWorkflowSnapshot({ workflowName, runId, snapshot });
  }
  const model = { id: "local/scripted", url: modelUrl, apiKey: "none" } as const;
  const host = new MastraAgent({
    id: "host",
    name: "host",
    instructions: "Helps",
    model,
    tools: toMastra(toolkit, ctx),
  });
  const agent = new Mastra({ agents: { host }, storage, logger: false }).getAgent("host");
  const result =
    await (typeof input === "string" ? agent.generate(input) : agent.resumeGenerate(input.answer, { runId }));
  return {
    text: result.text,
    questions: result.finishReason === "suspended" ? [result.suspendPayload.suspendPayload] : [],
    saved: JSON.stringify({ runId: result.runId, runs: (await workflows.listWorkflowRuns()).runs }),
  };
};
