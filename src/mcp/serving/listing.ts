// What the bridge tells a client about a toolkit.
import type { Tool as McpTool } from "@modelcontextprotocol/server";
import { quote } from "../../lib/quote.ts";
import { failure } from "../../tool/failure.ts";
import { parametersOf } from "../../tool/formats.ts";
import { toolNames } from "../../tool/names.ts";
import type { Tool } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { listedOutputSchema } from "./output_schema.ts";

export function listedTool(tool: Tool): McpTool {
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
    return `The MCP server ${quote(id)} says this of its tools, which have names such as ${
      tools[0]
    } here:\n${instructions}`;
  });
  return [toolkit.skillsPrompt(), ...servers].filter(Boolean).join("\n\n") || undefined;
}

/**
 * A stand-in for each agent that shows no card until the user has logged in. Without it the client would only lack that
 * agent's tools, and nothing would tell the user why.
 */
export function loginNotices(toolkit: Toolkit): Tool[] {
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
