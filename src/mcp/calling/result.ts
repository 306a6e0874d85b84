import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { tryParse } from "../../lib/json.ts";
import type { Redactor } from "../../http/redactor.ts";
import { describeFile } from "../../protocol/describe_file.ts";
import type { Part } from "../../protocol/message.ts";
import type { ToolResult } from "../../tool/tool.ts";

/** An MCP result as a tool's: text as it is, data as JSON, each file as a short description, and every part whole. */
export function toolResultOf(result: CallToolResult, redactor: Redactor): ToolResult {
  const { content = [], isError = false } = result;
  const structuredContent = redactor.redactJson(result.structuredContent);
  // A file's base64 is left alone: a short secret may occur in it by chance.
  const parts = content.map(partOf).map(({ raw, ...rest }): Part => ({
    ...redactor.redactJson(rest),
    ...raw !== undefined && { raw },
  }));
  const lines = parts.map(lineOf);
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

function lineOf(part: Part): string {
  const uri = part.metadata?.uri as string | undefined;
  if (part.text === undefined) return describeFile({ ...part, filename: part.filename ?? uri }, { verbatim: true });
  return uri === undefined ? part.text : `[resource: ${uri}]\n${part.text}`;
}
