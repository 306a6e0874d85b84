// A server's tools in the toolkit's terms: which are kept, how one is called, and what their results say.
import {
  type CallToolResult,
  type Client,
  CLIENT_CAPABILITIES_META_KEY,
  type ContentBlock,
  isInputRequiredResult,
  type Tool as McpTool,
} from "@modelcontextprotocol/client";
import { closest } from "../../config/closest.ts";
import type { McpServerConfig } from "../../config/mcp_server.ts";
import { keepsTool } from "../../config/tool_filter.ts";
import type { Redactor } from "../../http/redactor.ts";
import { sleep } from "../../lib/deadline.ts";
import { tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { base64Of } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import { type FileShelf, showFile } from "../../tool/show_file.ts";
import type { ToolResult } from "../../tool/tool.ts";
import { McpError, needsPages } from "./errors.ts";

const RESUME_MS = 250;

/**
 * Applies an entry's `includeTools` and `excludeTools`, which may name a tool as the server does or as the toolkit does
 * (`names`), and leaves out those that cannot be called. Gives the positions of the tools to keep, and the problems.
 */
export function filterTools(
  server: McpServerConfig,
  tools: McpTool[],
  names: string[],
): { kept: number[]; problems: string[] } {
  const { includeTools, excludeTools = [] } = server;
  const ownNames = tools.map((tool) => tool.name);
  const wanted = [...names.keys()].filter((index) => keepsTool(server, ownNames[index], names[index]));
  const needsTask = (index: number): boolean => tools[index].execution?.taskSupport === "required";
  const leftOut = wanted.filter(needsTask).map((index) =>
    `its tool ${quote(ownNames[index])} is left out, since it runs only as an MCP task; list it in "excludeTools"`
  );
  const problemsIn = (list: string[], purpose: string): string[] =>
    list.filter((name) => !name.includes("*") && !ownNames.includes(name) && !names.includes(name)).map((name) => {
      const meant = closest(name, ownNames);
      const fix = meant ? `did you mean ${quote(meant)}?` : "correct or remove it";
      return `the list of tools to ${purpose} names ${quote(name)}, which is not one of its tools; ${fix}`;
    });
  return {
    kept: wanted.filter((index) => !needsTask(index)),
    problems: [...leftOut, ...problemsIn(includeTools ?? [], "keep"), ...problemsIn(excludeTools, "leave out")],
  };
}

/** A server of the 2026-07-28 revision asks for a page in its result, and only of a client that says it can show one. */
export async function callTool(
  client: Client,
  params: Parameters<Client["callTool"]>[0],
  options: Parameters<Client["callTool"]>[1],
): Promise<CallToolResult> {
  if (client.getProtocolEra() !== "modern") return await client.callTool(params, options);
  const _meta = { ...params._meta, [CLIENT_CAPABILITIES_META_KEY]: { elicitation: { url: {} } } };
  const result = await client.callTool({ ...params, _meta }, { ...options, allowInputRequired: true });
  if (!isInputRequiredResult(result)) return result;
  const asked = Object.values(result.inputRequests ?? {}).map((request) => request.params);
  if (asked.length > 0) {
    throw needsPages(asked) ?? new McpError("MCP_ERROR", "it asks for a form or a model, which Callcard does not give");
  }
  // It has only saved its work, and asks to be called again with that.
  await sleep(RESUME_MS, options?.signal);
  return await callTool(client, { ...params, requestState: result.requestState } as typeof params, options);
}

/** An MCP result as a tool's: text as it is, data as JSON, each file as a short description, and every part whole. */
export function toolResultOf(result: CallToolResult, redactor: Redactor, { shelf }: HostedContext = {}): ToolResult {
  const { content = [], isError = false } = result;
  const structuredContent = redactor.redactJson(result.structuredContent);
  // A file's base64 is left alone: a short secret may occur in it by chance.
  const parts = content.map(partOf).map(({ raw, ...rest }): Part => ({
    ...redactor.redactJson(rest),
    ...raw !== undefined && { raw },
  }));
  const lines = parts.map((part) => lineOf(part, redactor, shelf));
  if (structuredContent !== undefined) {
    parts.push({ data: structuredContent });
    // Servers are asked to repeat it as text, and a model needs it only once.
    const json = JSON.stringify(structuredContent);
    if (!lines.some((line) => JSON.stringify(tryParse(line)) === json)) lines.push(json);
  }
  const output = lines.join("\n") || (isError ? "The tool failed and gave no reason" : "");
  return { output, isError, metadata: { parts, ...structuredContent !== undefined && { data: structuredContent } } };
}

function partOf(block: ContentBlock): Part {
  switch (block.type) {
    case "text":
      return { text: block.text };
    case "image":
    case "audio":
      return { raw: block.data, mediaType: block.mimeType };
    case "resource_link":
      return { url: block.uri, filename: block.name, ...block.mimeType && { mediaType: block.mimeType } };
    case "resource": {
      const { resource } = block;
      const about = { metadata: { uri: resource.uri }, ...resource.mimeType && { mediaType: resource.mimeType } };
      return "text" in resource ? { text: resource.text, ...about } : { raw: resource.blob, ...about };
    }
  }
}

function lineOf(part: Part, redactor: Redactor, shelf?: FileShelf): string {
  const { text, mediaType } = part;
  const uri = part.metadata?.uri as string | undefined;
  // A resource is passed on under the end of its URI, which is a name that another agent can make sense of.
  const filename = part.filename ?? (shelf ? uri?.split(/[?#]/)[0].split("/").at(-1) : uri);
  if (text === undefined) {
    return showFile({ ...part, filename }, shelf, { redact: (text) => redactor.redact(text) }, { verbatim: true });
  }
  if (uri === undefined) return text;
  const name = shelf?.add({
    raw: base64Of(new TextEncoder().encode(text)),
    filename,
    mediaType: mediaType ?? "text/plain",
  });
  return `[resource: ${uri}${name ? `, filename: ${quote(name)}` : ""}]\n${text}`;
}
