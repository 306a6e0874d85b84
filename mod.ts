/**
 * Turns the A2A agents named in a config file into tools for any language model, and serves an agent of your own from
 * any runtime that has `fetch`.
 *
 * @module
 */

export type { ErrorCode } from "./src/lib/error_codes.ts";
export { CallcardError, ConfigError } from "./src/lib/errors.ts";
export type { Fetch } from "./src/http/fetch.ts";
export type { JsonObject } from "./src/lib/json.ts";

export { type Agent, agent, parseAgentsConfig } from "./src/config/agent.ts";
export type { Env } from "./src/config/env.ts";
export { parseConfig, parseMcpConfig } from "./src/config/parse_config.ts";

export type { AgentCard } from "./src/protocol/card.ts";
export { ProtocolError } from "./src/protocol/errors.ts";
export type { TaskEvent, TaskUpdate } from "./src/protocol/event.ts";
export type { Message, Part } from "./src/protocol/message.ts";
export type { Artifact, Task } from "./src/protocol/task.ts";

export { defineTool } from "./src/tool/define_tool.ts";
export type { Caller, Conversation, Tool, ToolContext, ToolEvent, ToolMetadata, ToolResult } from "./src/tool/tool.ts";

export { agentTools } from "./src/client/tools/agent_tools.ts";
export { connect } from "./src/client/calls/connect.ts";
export type { Connection } from "./src/client/calls/connect.ts";
export { RemoteError } from "./src/client/errors.ts";
export type { Credentials } from "./src/client/options.ts";

export type { PendingTask } from "./src/client/tools/pending.ts";
export { createToolkit } from "./src/toolkit/create_toolkit.ts";
export type { ToolCall, ToolMiddleware } from "./src/toolkit/middleware.ts";
export { defineSkill } from "./src/toolkit/skill.ts";
export type { Skill, SkillTask } from "./src/toolkit/skill.ts";
export type { TypedToolkit } from "./src/toolkit/toolkit.ts";
export type { SourceStatus, Toolkit, ToolkitOptions } from "./src/toolkit/toolkit.ts";

export type { ChatMessage } from "./src/model/chat.ts";
export type { Client, RunEvent, RunResult } from "./src/model/client.ts";
export { createClient } from "./src/model/create_client.ts";
export { ModelError } from "./src/model/errors.ts";
export type { ClientOptions } from "./src/model/options.ts";

export { memoryStore } from "./src/stores/memory.ts";
export { StoreError } from "./src/stores/store.ts";
export type { Claim, ContextRecord, Store, TaskListener, TaskQuery, TaskRecord } from "./src/stores/store.ts";

export type { Auth } from "./src/server/access.ts";
export { createHandler, type Handler } from "./src/server/http/handler.ts";
export type { HandlerOptions } from "./src/server/options.ts";
export { TaskError } from "./src/server/turn/task_error.ts";

export { serve } from "./src/adapters/deno.ts";
export type { ServeHandle } from "./src/adapters/serve_agent.ts";
