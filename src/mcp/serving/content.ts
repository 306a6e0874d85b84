import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { isObject, tryParse } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import { isAnswerPart } from "../../client/answer/conventions.ts";
import type { ToolResult } from "../../tool/tool.ts";

/** Clients hand image content straight to a model, and any other format fails that whole request. */
const MODEL_IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)$/;

/** A tool's result as an MCP client gets it: the text, then each file and piece of data as content of its own. */
export function callResultOf({ output, isError, metadata }: ToolResult): CallToolResult {
  const parts = metadata?.parts?.filter(isAnswerPart) ?? [];
  const text: ContentBlock = { type: "text", text: output };
  // Some clients show structured content in place of everything else, so it is set only when it is the whole answer.
  const [only, ...others] = parts.filter((part) => part.text === undefined);
  const data = others.length === 0 ? only?.data : undefined;
  if (isObject(data) && JSON.stringify(tryParse(output)) === JSON.stringify(data)) {
    return { content: [text], structuredContent: data, isError };
  }
  return { content: [text, ...parts.flatMap((part, index) => blockOf(part, index + 1) ?? [])], isError };
}

function blockOf(part: Part, position: number): ContentBlock | undefined {
  const name = part.filename ?? `part-${position}`;
  // A lone surrogate in a name would make `encodeURIComponent` throw.
  const uri = `attachment:///${position}/${encodeURIComponent(name.replace(/\p{Cs}/gu, "_"))}`;
  if (part.url !== undefined) return { type: "resource_link", uri: part.url, name, mimeType: part.mediaType };
  if (part.data !== undefined) {
    return { type: "resource", resource: { uri, mimeType: "application/json", text: JSON.stringify(part.data) } };
  }
  if (part.raw === undefined) return undefined;
  const mimeType = part.mediaType?.split(";")[0].trim().toLowerCase() ?? "application/octet-stream";
  let bytes: string;
  try {
    // A2A allows the URL-safe alphabet and no padding; MCP allows neither.
    bytes = atob(part.raw.replaceAll("-", "+").replaceAll("_", "/"));
  } catch {
    return { type: "text", text: `The file ${JSON.stringify(name)} was left out, since it is not valid base64` };
  }
  if (MODEL_IMAGE.test(mimeType)) return { type: "image", data: btoa(bytes), mimeType };
  if (mimeType.startsWith("audio/")) return { type: "audio", data: btoa(bytes), mimeType };
  const text = TEXT_TYPE.test(mimeType) ? utf8Of(bytes) : undefined;
  if (text !== undefined) return { type: "resource", resource: { uri, mimeType, text } };
  return { type: "resource", resource: { uri, mimeType, blob: btoa(bytes) } };
}

function utf8Of(bytes: string): string | undefined {
  try {
    const array = new Uint8Array(bytes.length).map((_, index) => bytes.charCodeAt(index));
    return new TextDecoder("utf-8", { fatal: true }).decode(array);
  } catch {
    return undefined;
  }
}
