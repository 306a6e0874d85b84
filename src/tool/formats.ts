import type { JsonObject } from "../lib/json.ts";
import { geminiParameters } from "./schema/gemini.ts";
import { mendSchema } from "./schema/mend.ts";
import type { Tool } from "./tool.ts";

/** A tool in an OpenAI chat completion request. */
export interface OpenAITool {
  /** Always `function`. */
  type: "function";
  /** The tool's name, description and JSON Schema. */
  function: { name: string; description: string; parameters: JsonObject };
}

/** A tool in a request to OpenAI's Responses API. */
export interface OpenAIResponsesTool {
  /** Always `function`. */
  type: "function";
  /** The tool's name. */
  name: string;
  /** What it does. */
  description: string;
  /** The JSON Schema of its arguments. */
  parameters: JsonObject;
  /** Always false, since strict mode makes every argument required. */
  strict: false;
}

/** A tool in an Anthropic message request. */
export interface AnthropicTool {
  /** The tool's name. */
  name: string;
  /** What it does. */
  description: string;
  /** The JSON Schema of its arguments. */
  input_schema: JsonObject & { type: "object" };
}

/** An item of `tools` in a Gemini request. */
export interface GeminiTool {
  /** One for each tool. A tool that takes no arguments has no `parameters`. */
  functionDeclarations: { name: string; description: string; parameters?: JsonObject }[];
}

/** A copy of the tool's schema that both OpenAI and Anthropic accept. */
export function parametersOf(tool: Tool): AnthropicTool["input_schema"] {
  return mendSchema(tool.inputSchema, { plainNames: true }).schema;
}

export function toOpenAI(tools: Tool[]): OpenAITool[] {
  return tools.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: mendSchema(inputSchema, { plainNames: false }).schema },
  }));
}

export function toOpenAIResponses(tools: Tool[]): OpenAIResponsesTool[] {
  return toOpenAI(tools).map((tool) => ({ type: "function", ...tool.function, strict: false }));
}

export function toAnthropic(tools: Tool[]): AnthropicTool[] {
  return tools.map((tool) => ({ name: tool.name, description: tool.description, input_schema: parametersOf(tool) }));
}

export function toGemini(tools: Tool[]): GeminiTool[] {
  const functionDeclarations = tools.map(({ name, description, inputSchema }) => {
    const parameters = geminiParameters(inputSchema);
    return { name, description, ...(parameters && { parameters }) };
  });
  return tools.length > 0 ? [{ functionDeclarations }] : [];
}
