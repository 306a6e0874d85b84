import type { Progress, Tool as McpTool } from "@modelcontextprotocol/client";
import type { McpServerConfig } from "../config/mcp_server.ts";
import { Secrets } from "../http/secrets.ts";
import { withoutUserInfo } from "../http/url.ts";
import type { JsonObject } from "../lib/json.ts";
import { clip, quote } from "../lib/quote.ts";
import { failureOf } from "../tool/failure.ts";
import { toolNames } from "../tool/names.ts";
import type { Tool, ToolContext, ToolResult } from "../tool/tool.ts";
import type { McpConnection, McpConnectOptions } from "../toolkit/mcp_connector.ts";
import { isEditorVariable } from "../toolkit/editor_variables.ts";
import { overStdio } from "./calling/child.ts";
import { McpClient } from "./calling/client.ts";
import { explain, McpError } from "./calling/errors.ts";
import { overHttp } from "./calling/http.ts";
import { filterTools, toolResultOf } from "./calling/tools.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
/** A server's error page may be of any length. */
const MAX_REASON_CHARS = 2000;
/** Instructions go into every request that a bridge's client makes to its model. */
const MAX_INSTRUCTIONS_CHARS = 10_000;

/**
 * Connects one entry of `mcpServers`. Give it to `createToolkit`, which calls it for each.
 *
 * A command gets only a few variables of this process, such as `PATH` and `HOME`, and its entry's own `env`.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { createMcpHandler, mcp } from "@callcard/a2a/mcp";
 *
 * const server = createMcpHandler(
 *   await createToolkit({ skills: [{ name: "haiku", description: "Writes haiku", content: "Five, seven, five." }] }),
 * );
 * await using toolkit = await createToolkit({
 *   mcpConfig: { mcpServers: { poet: { url: "https://example.com/mcp" } } },
 *   mcp,
 *   fetch: (url, init) => server(new Request(url, init)),
 * });
 * console.log(toolkit.tools().map((tool) => tool.name)); // ["poet_skill"]
 * ```
 */
export async function mcp(name: string, server: McpServerConfig, options: McpConnectOptions): Promise<McpConnection> {
  const secrets = new Secrets(options.env, isEditorVariable);
  const connect = server.type === "stdio"
    ? overStdio(server, secrets)
    : overHttp({ server, secrets, fetch: options.fetch });
  const connection = new McpClient(connect, server.timeout ?? DEFAULT_TIMEOUT_MS);

  /** The error that a user gets. It has no `cause`, which might hold a secret. */
  function publicError(verb: string, thrown: unknown): McpError {
    const { code, message, status, retryAfterMs } = explain(thrown);
    const reason = clip(secrets.inErrors.redact(message), MAX_REASON_CHARS);
    const at = server.type === "stdio" ? "" : ` at ${JSON.stringify(withoutUserInfo(server.url))}`;
    const sentence = `Cannot ${verb} MCP server ${JSON.stringify(name)}${at}: ${reason}`;
    return new McpError(code, sentence, { subject: name, reason, status, retryAfterMs });
  }

  async function call(tool: McpTool, args: JsonObject, ctx: ToolContext = {}): Promise<ToolResult> {
    const { signal, timeout, onEvent, trace } = ctx;
    const params = { name: tool.name, arguments: args, ...trace?.headers.traceparent && { _meta: trace.headers } };
    const onProgress = async ({ message, progress, total }: Progress): Promise<void> => {
      const text = message ? secrets.inAnswers.redact(message) : `${progress}${total ? ` of ${total}` : ""}`;
      try {
        await onEvent?.({ type: "status", state: "working", text });
      } catch {
        // A listener that fails must not fail the call, nor become an unhandled rejection.
      }
    };
    // Without its output schema: once a tool has run, a result that strays from it is better than none.
    const own = {
      toolDefinition: { name: tool.name, inputSchema: tool.inputSchema },
      onprogress: onEvent && onProgress,
    };
    try {
      const result = await connection.use(
        (client, limits) => client.callTool(params, { ...limits, ...own }),
        signal,
        timeout,
      );
      return toolResultOf(result, secrets.inAnswers);
    } catch (error) {
      return failureOf(publicError("call", error));
    }
  }

  function toolOf(tool: McpTool, name: string): Tool {
    const { inputSchema, outputSchema, title, annotations } = tool;
    return {
      name,
      description: secrets.inAnswers.redact(tool.description || title || tool.name),
      inputSchema,
      ...title && { title: secrets.inAnswers.redact(title) },
      ...annotations && { annotations: secrets.inAnswers.redactJson(annotations) },
      ...outputSchema && { outputSchema },
      source: "mcp",
      execute: (args, ctx) => call(tool, args, ctx),
    };
  }

  try {
    const { tools, instructions } = await connection.use(async (client, requestOptions) => {
      const { tools } = await client.listTools(undefined, requestOptions);
      return { tools, instructions: client.getInstructions() };
    }, options.signal);
    const ownNames = tools.map((tool) => tool.name);
    // Every tool is named, so that a name does not depend on which others are kept.
    const names = toolNames(server.prefix ?? name, ownNames);
    const { kept, problems } = filterTools(server, ownNames, names);
    return {
      tools: kept.map((index) => toolOf(tools[index], names[index])),
      ...instructions && { instructions: clip(secrets.inAnswers.redact(instructions), MAX_INSTRUCTIONS_CHARS) },
      problems: problems.map((problem) => `MCP server ${quote(name)}: ${secrets.inErrors.redact(problem)}`),
      close: () => connection.close(),
    };
  } catch (error) {
    await connection.close();
    throw publicError("connect to", error);
  }
}
