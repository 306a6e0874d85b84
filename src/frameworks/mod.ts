/**
 * A toolkit as the tools of LangChain, the OpenAI Agents SDK or Mastra, where a question for a person pauses the run.
 * None of them is imported: the few of their functions that are needed are passed in.
 *
 * @module
 */
export { type LangChain, toLangChain } from "./langchain.ts";
export { type MastraTool, toMastra } from "./mastra.ts";
export { type OpenAIAgents, toOpenAIAgents } from "./openai_agents.ts";
export type { PauseAnswer, PauseQuestion } from "./pausing_tools.ts";
