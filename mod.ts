/**
 * Turns the A2A agents named in a config file into tools for any language model, and serves an agent of your own from
 * any runtime that has `fetch`.
 *
 * @module
 */

export type { ErrorCode } from "./src/lib/error_codes.ts";
export { CallcardError, ConfigError, type ErrorDetails } from "./src/lib/errors.ts";
export type { Fetch } from "./src/http/fetch.ts";
export type { JsonObject } from "./src/lib/json.ts";

export { type Agent, agent, type AgentLogin, type AgentOAuth } from "./src/config/agent.ts";
export type { Env } from "./src/config/env.ts";
export type { McpHttpServer, McpServerConfig, McpStdioServer } from "./src/config/mcp_server.ts";
export { parseAgentsConfig } from "./src/config/parse_agents_config.ts";
export { type Config, type ConfigProblem, parseConfig } from "./src/config/parse_config.ts";
export type { AnsweredBy } from "./src/protocol/extensions/structured_input.ts";
export { parseMcpConfig } from "./src/config/parse_mcp_config.ts";

export type { AgentCapabilities, AgentCard, AgentInterface, AgentSkill } from "./src/protocol/card.ts";
export type { Binding, Dialect } from "./src/protocol/dialects/calling/wire.ts";
export { ProtocolError } from "./src/protocol/errors.ts";
export type { ArtifactUpdate, SendResult, StatusUpdate, TaskEvent, TaskUpdate } from "./src/protocol/event.ts";
export type { Message, Part } from "./src/protocol/message.ts";
export type { ListTasksParams, PushConfig, PushConfigPage, TaskPage } from "./src/protocol/operations.ts";
export type { Artifact, Task, TaskState, TaskStatus } from "./src/protocol/task.ts";

export type { AiSdkProgress, AiSdkProgressTool, AiSdkTool } from "./src/tool/ai_sdk.ts";
export { defineTool, type ToolDefinition } from "./src/tool/define_tool.ts";
export type { AnthropicTool, GeminiTool, OpenAIResponsesTool, OpenAITool } from "./src/tool/formats.ts";
export type { StandardResult, StandardSchema } from "./src/tool/standard_schema.ts";
export type { Telemetry, Trace, TraceHeaders } from "./src/tool/telemetry.ts";
export type {
  Conversation,
  Tool,
  ToolAnnotations,
  ToolContext,
  ToolEvent,
  ToolMetadata,
  ToolResult,
} from "./src/tool/tool.ts";

export { agentTools } from "./src/client/tools/agent_tools.ts";
export { connect } from "./src/client/calls/connect.ts";
export type { Connection, MessageInput, RequestOptions, SendOptions } from "./src/client/calls/connection.ts";
export { RemoteError } from "./src/client/errors.ts";
export type { CredentialHeaders, Credentials, CredentialsRequest } from "./src/client/credentials.ts";
export type { AuthProvider } from "./src/server/protected_resource.ts";
export type { RemoteLimits, RemoteOptions } from "./src/client/options.ts";

export { createToolkit } from "./src/toolkit/create_toolkit.ts";
export type { McpConnection, McpConnectOptions, McpConnector } from "./src/toolkit/mcp_connector.ts";
export type { ToolCall, ToolMiddleware } from "./src/toolkit/middleware.ts";
export type { ToolkitOptions } from "./src/toolkit/options.ts";
export { defineSkill, type SkillDefinition } from "./src/toolkit/define_skill.ts";
export type {
  AskOptions,
  Caller,
  CodeSkill,
  ContentSkill,
  Skill,
  SkillAnswer,
  SkillArtifact,
  SkillFiles,
  SkillInfo,
  SkillOutcome,
  SkillResult,
  SkillSchema,
  SkillTask,
  TypedSkill,
  TypedSkillResult,
} from "./src/toolkit/skill.ts";
export type { SourceStatus, Toolkit } from "./src/toolkit/toolkit.ts";

export type {
  AssistantChatMessage,
  ChatMessage,
  ChatToolCall,
  ToolChatMessage,
  Usage,
  UserChatMessage,
} from "./src/model/chat.ts";
export type { Client, RunEvent, RunOptions, RunResult, RunToolkit } from "./src/model/client.ts";
export { createClient } from "./src/model/create_client.ts";
export { ModelError } from "./src/model/errors.ts";
export type { ClientOptions } from "./src/model/options.ts";

export { memoryStore, type MemoryStoreOptions } from "./src/stores/memory.ts";
export { StoreError } from "./src/stores/store.ts";
export type {
  Claim,
  ContextRecord,
  ListedRecord,
  Store,
  TaskListener,
  TaskQuery,
  TaskRecord,
  UpdateHint,
} from "./src/stores/store.ts";

export type { AccessOptions, Auth } from "./src/server/access.ts";
export { createHandler, type Handler } from "./src/server/http/handler.ts";
export type { ServerLimits } from "./src/server/limits.ts";
export type { HandlerOptions, PushOptions, RequestContext, TaskReport } from "./src/server/options.ts";
export type { AgentExtension, AgentProfile, CardSignature } from "./src/server/profile.ts";
export { TaskError } from "./src/server/skills/task_error.ts";

export { serve } from "./src/adapters/deno.ts";
export type { ServeHandle, ServeOptions } from "./src/adapters/serve_agent.ts";
