// An MCP server that offers a toolkit, on any transport.
import { Server, type Tool as McpTool } from "@modelcontextprotocol/server";
import { textOf } from "../../lib/json.ts";
import { clip, quote } from "../../lib/quote.ts";
import { invalidOption } from "../../server/limits.ts";
import { failure } from "../../tool/failure.ts";
import { parametersOf } from "../../tool/formats.ts";
import { toolNames } from "../../tool/names.ts";
import type { Tool } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { IDENTITY } from "../identity.ts";
import { type BridgeClient, callTool } from "./call.ts";
import { listedOutputSchema } from "./result.ts";

/** The official client gives up on a call after 60 s, whatever progress it gets. */
const DEFAULT_WAIT_MS = 50_000;
/** Editors put the server's name before a tool's. Cursor drops a tool if the two pass this, and others fail at 64. */
const MAX_FULL_NAME = 60;

/** The options of an MCP server on any transport. */
export interface McpServerOptions {
  /** The name that clients show. `callcard` by default. */
  name?: string;
  /** The version that clients show. Callcard's own by default. */
  version?: string;
  /**
   * How long a call waits for an agent whose entry sets no `timeout`. After that, the result tells the model how to
   * keep waiting. 50,000 ms by default; 0 means no limit.
   */
  waitMs?: number;
}

/** What a server offers. It asks for the toolkit at each request that needs one, so the toolkit may still be loading. */
export interface BridgeOptions extends Required<McpServerOptions> {
  /** Fires `change` when the list of tools has changed. */
  changes?: EventTarget;
  toolkit(): Toolkit | Promise<Toolkit>;
  /** Called with the tools each time that they are listed. */
  onList(tools: Tool[]): void;
}

/** Checks the options. `warn` is told, once for each, of the tools whose names are too long for an editor. */
export function bridgeOptions(
  options: McpServerOptions,
  toolkit: BridgeOptions["toolkit"],
  warn = (message: string): void => console.warn(`callcard: ${message}`),
): BridgeOptions {
  const { name = IDENTITY.name, version = IDENTITY.version, waitMs = DEFAULT_WAIT_MS } = options;
  if (typeof waitMs !== "number" || !(waitMs >= 0)) {
    throw invalidOption('"waitMs" must be a number of milliseconds, or 0 for no limit');
  }
  const room = MAX_FULL_NAME - name.length - 1;
  const warned = new Set<string>();
  function onList(tools: Tool[]): void {
    const names = tools.map((tool) => tool.name).filter((name) => name.length > room && !warned.has(name));
    if (names.length === 0) return;
    for (const name of names) warned.add(name);
    const risk = `editors may drop a tool whose name is longer than ${room} characters: ${clip(names.join(", "), 500)}`;
    const fix = 'Give its entry a short "prefix", or the server a shorter name in the editor';
    warn(`Beside the server's name ${quote(name)}, ${risk}. ${fix}`);
  }
  return { name, version, waitMs, toolkit, onList };
}

/** An MCP server, for one connection or one request, that offers every tool of the toolkit. */
export function bridge(options: BridgeOptions, client: BridgeClient, instructions?: string): Server {
  const { name, version, waitMs, changes } = options;
  const server = new Server({ name, version }, {
    capabilities: { tools: changes ? { listChanged: true } : {} },
    instructions,
  });
  changes?.addEventListener("change", () => server.sendToolListChanged().catch(() => {}));
  server.setRequestHandler("tools/list", async () => {
    const toolkit = await options.toolkit();
    await toolkit.ready();
    options.onList(toolkit.tools());
    return { tools: listedTools(toolkit) };
  });
  server.setRequestHandler("tools/call", ({ params }, request) => {
    const startedAt = Date.now();
    const { _meta } = request.mcpReq;
    const headers = { traceparent: textOf(_meta?.traceparent), tracestate: textOf(_meta?.tracestate) };
    const start = async (): ReturnType<typeof callTool> => {
      const toolkit = await options.toolkit();
      const trace = toolkit.telemetry?.trace(headers).start({ type: "mcp-request", tool: params.name });
      const call = { server, client, request, toolkit, waitMs, startedAt, trace };
      const calling = callTool(params, call, () => loginNotices(toolkit));
      calling.then(
        ({ isError }) => trace?.end({ result: { output: "", isError: isError === true } }),
        (error) => trace?.end({ error }),
      );
      return await calling;
    };
    return client.track(start, request, server);
  });
  return server;
}

export function listedTools(toolkit: Toolkit): McpTool[] {
  return [...toolkit.tools(), ...loginNotices(toolkit)].map(listedTool);
}

function listedTool(tool: Tool): McpTool {
  const { name, title, description, annotations } = tool;
  const outputSchema = listedOutputSchema(tool);
  return {
    name,
    description,
    // Clients hand it to their model, whose provider would refuse a whole request for one odd schema.
    inputSchema: parametersOf(tool),
    ...title && { title },
    ...annotations && { annotations },
    ...outputSchema && { outputSchema },
  };
}

/** The list of skills, then the instructions of each MCP server that gave the toolkit a tool. */
export function instructionsOf(toolkit: Toolkit): string | undefined {
  const servers = toolkit.status().flatMap(({ id = "", tools, instructions }) => {
    if (!instructions || tools.length === 0) return [];
    const lead = `The MCP server ${quote(id)} says this of its tools, which have names such as ${tools[0]} here`;
    return `${lead}:\n${instructions}`;
  });
  return [toolkit.skillsPrompt(), ...servers].filter(Boolean).join("\n\n") || undefined;
}

/**
 * A stand-in for each agent that shows no card until the user has logged in. Without it the client would only lack that
 * agent's tools, and nothing would tell the user why.
 */
function loginNotices(toolkit: Toolkit): Tool[] {
  return toolkit.status().filter(({ needsLogin }) => needsLogin).map(({ id = "agent", problems }) => {
    const text = `This agent's tools are missing until the user logs in. Tell them: ${problems.at(-1)}`;
    return {
      name: toolNames(id, ["needs_login"])[0],
      description: text,
      inputSchema: { type: "object" },
      source: "custom",
      async execute() {
        // The user may have logged in since the agent was last tried.
        await toolkit.refresh({ failedOnly: true });
        const now = toolkit.status().find((row) => row.source === "a2a" && row.id === id);
        if (!now || now.needsLogin) return failure("LOGIN_REQUIRED", text);
        if (now.state === "failed") return failure("CALL_FAILED", now.problems.join("\n"));
        return { output: `The user has logged in. This agent's tools are: ${now.tools.join(", ")}`, isError: false };
      },
    };
  });
}
