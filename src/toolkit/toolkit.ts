import type { RemoteOptions } from "../client/options.ts";
import type { PendingTask } from "../client/tools/pending.ts";
import type { Agent } from "../config/agent.ts";
import type { JsonObject } from "../lib/json.ts";
import type { AiSdkProgressTool, AiSdkTool } from "../tool/ai_sdk.ts";
import type { AnthropicTool, GeminiTool, OpenAIResponsesTool, OpenAITool } from "../tool/formats.ts";
import type { Telemetry } from "../tool/telemetry.ts";
import type { Tool, ToolContext, ToolMetadata, ToolResult } from "../tool/tool.ts";
import type { McpConnector } from "./mcp_connector.ts";
import type { ToolMiddleware } from "./middleware.ts";
import type { Skill, TypedSkill } from "./skill.ts";

/** Options of `createToolkit`. Aborting `signal` stops the toolkit from being created, and has no effect after that. */
export interface ToolkitOptions extends RemoteOptions {
  /** An `mcp.json`: its path, its URL, its parsed JSON, or what `parseConfig` made of it. */
  mcpConfig?: string | URL | object;
  /** An `mcp.lock.json`: its path or its parsed JSON. One beside a config file is found, unless this is `false`. */
  lock?: string | URL | object | false;
  /** Lets a config that was fetched from a URL start commands, read the environment and get `credentials`. Default: false. */
  trustConfig?: boolean;
  /** Agents to add to those in the config, as descriptors or the URLs of their cards. */
  agents?: readonly (Agent | string)[];
  /** The skills that a server publishes. A model can load those that have `content` with the `skill` tool. */
  skills?: readonly (Skill | TypedSkill)[];
  /** Tools of your own, such as those from `defineTool`. */
  extraTools?: readonly Tool[];
  /** Functions that wrap every call of every tool, however it was reached. The first is outermost. Default: none. */
  middleware?: readonly ToolMiddleware[];
  /** Records traces: pass `otel()` from `@callcard/a2a/otel`. Handlers and model runs take it from their toolkit. */
  telemetry?: Telemetry;
  /** Connects the config's `mcpServers`: pass `mcp` from `@callcard/a2a/mcp`. Without it they are skipped. */
  mcp?: McpConnector;
  /** There are no built-in shell or file tools, so only `false` is accepted. */
  builtins?: false;
  /** Called when an entry has new problems, with one to a line and its row of `status()`. Default: `console.warn`. */
  onProblem?: (message: string, status: SourceStatus) => void;
}

/** The state of one entry of the config. */
export interface SourceStatus {
  /** The entry's key. An agent that was given as a descriptor or a URL has none. */
  id?: string;
  /**
   * What kind of entry it is. A `config` row holds the problems of a file that belong to no entry. A `toolkit` row holds
   * those of your own tools, and of there being more tools than a provider takes.
   */
  source: "a2a" | "mcp" | "config" | "toolkit";
  /**
   * How its latest load went. An agent that `failed` for a temporary reason keeps the tools that it had. `skipped` is an
   * MCP server in a toolkit that was given no `mcp`. `pending` is an entry whose first load has not ended. A locked entry
   * is `ready` from the start.
   */
  state: "ready" | "pending" | "failed" | "disabled" | "skipped";
  /** The names of its tools. */
  tools: string[];
  /** Why it cannot be used, or which mistakes were tolerated, each with its fix. */
  problems: string[];
  /** What an MCP server says about how to use its tools. */
  instructions?: string;
  /** Set when it failed because the user has to log in. The last of `problems` says how. */
  needsLogin?: boolean;
}

/** Tools and skills, gathered from their sources. It remembers nothing about calls. */
export interface Toolkit {
  /** The option of that name. */
  readonly telemetry?: Telemetry;
  /** Every tool: the `skill` tool, your own, then those of agents and of MCP servers in the config's order. */
  tools(): Tool[];
  /** The tool of this name. */
  get(name: string): Tool | undefined;
  /** Runs a tool. Never rejects: a failure or an unknown name is a result with `isError`. */
  execute(name: string, args: JsonObject, ctx?: ToolContext): Promise<ToolResult>;
  /**
   * The running and waiting tasks of `ctx.conversation`, as their agents show them now. One that cannot be read is listed
   * with `isError`. It sends no message and passes no middleware.
   */
  pending(ctx: ToolContext): Promise<PendingTask[]>;
  /** Adds tools of your own. Throws, and adds none, if a name is illegal or you have used it already. */
  register(...tools: Tool[]): Toolkit;
  /** Adds an agent, given as a descriptor or its card's URL, and resolves to its row of `status()`, failed or not. */
  addAgent(agent: Agent | string): Promise<SourceStatus>;
  /**
   * Resolves once the tools can be listed, which at the top of a Worker with no lock they cannot yet. It also gives a
   * second to the entries that failed and are due to be tried again.
   */
  ready(): Promise<void>;
  /** Reads the cards and the MCP servers' lists again. With `failedOnly`, retries only what failed. */
  refresh(options?: { failedOnly?: boolean }): Promise<void>;
  /** One row for each entry, in order. */
  status(): SourceStatus[];
  /** The skills that the toolkit was given. */
  skills(): Skill[];
  /** Text for a system prompt that lists the skills which the `skill` tool loads. Empty if there are none. */
  skillsPrompt(): string;
  /** The `a2a` block of the config file. */
  profile(): JsonObject | undefined;
  /** The `tools` of an OpenAI chat completion. */
  toOpenAI(): OpenAITool[];
  /** The `tools` of a request to OpenAI's Responses API. */
  toOpenAIResponses(): OpenAIResponsesTool[];
  /** The `tools` of an Anthropic message. */
  toAnthropic(): AnthropicTool[];
  /** The `tools` of a Gemini request, with schemas cut down to what Gemini accepts. */
  toGemini(): GeminiTool[];
  /** With `progress`, the UI gets each tool's progress and its whole result, while the model sees only `output`. */
  toAiSdk(ctx: ToolContext | undefined, options: { progress: true }): Record<string, AiSdkProgressTool>;
  /** The `tools` of the `ai` package's `generateText` and `streamText`. Every call gets `ctx`. */
  toAiSdk(ctx?: ToolContext, options?: { progress?: false }): Record<string, AiSdkTool>;
  /** Stops loading, and disconnects the MCP servers. */
  close(): Promise<void>;
  /** Closes the toolkit at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What may go with any message to an agent. */
interface AgentMessageArgs {
  task?: string;
  files?: readonly (File | { url?: string; raw?: string; filename?: string; mediaType?: string })[];
}

/** An answer fits its question's schema, which no card gives. */
type ContinuingArgs = AgentMessageArgs & { data?: unknown } & ({ replyTo: string } | { waitFor: string });

/** An entry of `Tools` has a tool's `args`, or else the `data` that an agent's skill takes. */
type ArgsOf<Entry> = Entry extends { args: infer Args } ? Args
  : Entry extends { data: infer Data } ? AgentMessageArgs & ({ data: Data } | { task: string; data?: Data })
  : never;

type AgentToolName<Tools> = {
  [Name in keyof Tools]: Tools[Name] extends { data: unknown } ? Name : never;
}[keyof Tools];

/** A result whose `metadata.data` has the type of the tool's output. */
export interface TypedResult<Entry> extends ToolResult {
  /** Facts for code. */
  metadata?: ToolMetadata & { data?: Entry extends { output: infer Output } ? Output : unknown };
}

/** A toolkit whose calls are checked against `Tools`, the type that `callcard lock --types` writes. */
export interface TypedToolkit<Tools> extends Omit<Toolkit, "execute" | "register"> {
  /** Answers an agent's question, or keeps waiting for its task. */
  execute<Name extends AgentToolName<Tools>>(
    name: Name,
    args: ContinuingArgs,
    ctx?: ToolContext,
  ): Promise<TypedResult<Tools[Name]>>;
  /** Runs a tool. A name whose type is `string`, such as one that a model chose, takes any arguments. */
  execute<Name extends string>(
    name: Name extends keyof Tools ? Name : string extends Name ? Name : keyof Tools,
    args: Name extends keyof Tools ? ArgsOf<Tools[Name]> : JsonObject,
    ctx?: ToolContext,
  ): Promise<Name extends keyof Tools ? TypedResult<Tools[Name]> : ToolResult>;
  /** Adds tools of your own. */
  register(...tools: Tool[]): TypedToolkit<Tools>;
}
