// A tool's result in MCP's terms: its content, the structure that its listed schema promises, and its size.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { isAnswerPart } from "../../client/answer/conventions.ts";
import { isObject, type JsonObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { binaryOf, bytesOf, withRaw } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";
import { LIVE_OUTPUT } from "../../tool/checked_output.ts";
import { lenientSchema } from "../../tool/schema/lenient.ts";
import type { Tool, ToolResult } from "../../tool/tool.ts";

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
  return { content: [text, ...parts.flatMap((part, index) => blockOf(withRaw(part), index + 1) ?? [])], isError };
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
    bytes = binaryOf(part.raw);
  } catch {
    return { type: "text", text: `The file ${JSON.stringify(name)} was left out, since it is not valid base64` };
  }
  if (MODEL_IMAGE.test(mimeType)) return { type: "image", data: btoa(bytes), mimeType };
  if (mimeType.startsWith("audio/")) return { type: "audio", data: btoa(bytes), mimeType };
  const text = TEXT_TYPE.test(mimeType) ? utf8Of(part.raw) : undefined;
  if (text !== undefined) return { type: "resource", resource: { uri, mimeType, text } };
  return { type: "resource", resource: { uri, mimeType, blob: btoa(bytes) } };
}

function utf8Of(base64: string): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytesOf(base64));
  } catch {
    return undefined;
  }
}

const TEXT_SCHEMA = {
  description: "Anything but the finished answer, such as a question, or word that the task is still running",
  type: "object",
  properties: { text: { type: "string" } },
  required: ["text"],
  additionalProperties: false,
};

/**
 * Once a tool lists an output schema, MCP clients reject any result of it that is not an error and does not match. An
 * agent's tool also gives questions and "still running", so its listed schema allows `{ text }` beside its own.
 */
export function listedOutputSchema(tool: Tool): JsonObject | undefined {
  const { source, outputSchema } = tool;
  if (!outputSchema || source === "custom") return outputSchema;
  // A client compiles and runs the schemas that it is given, and refuses the whole list if one does not compile.
  const own = lenientSchema(outputSchema, { allowsNewFields: LIVE_OUTPUT in tool });
  if (source !== "a2a") return own;
  return { ...own.type === "object" && { type: "object" }, anyOf: [own, TEXT_SCHEMA] };
}

/** A tool's result as an MCP client gets it, with the structured content that its listed schema calls for. */
export function conformingResult({ outputSchema }: Tool, result: ToolResult): CallToolResult {
  const plain = callResultOf(result);
  if (!outputSchema) return plain;
  // The first official client checks an error's structured content too.
  const { structuredContent: _, ...unstructured } = plain;
  if (result.isError) return unstructured;
  const { data, next } = result.metadata ?? {};
  // The toolkit has checked the answer.
  return { ...unstructured, structuredContent: next || data === undefined ? { text: result.output } : data };
}

/** The most that one UTF-16 code unit takes in JSON. */
const MAX_UNIT_BYTES = 6;

function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

/**
 * The result within about `maxBytes`. Its text comes first, and a last line tells of whatever had to go. With
 * `needsStructure`, one that does not fit becomes an error: a client takes no other without its structured content.
 */
export function truncateResult(
  result: CallToolResult,
  maxBytes: number,
  { needsStructure = false } = {},
): CallToolResult {
  if (jsonBytes(result) <= maxBytes) return result;
  let room = maxBytes;
  // Without an output schema, structured content only repeats the text, so to drop it loses nothing.
  let tooLarge = needsStructure ? 1 : 0;
  const content = result.content.flatMap((block, index): ContentBlock[] => {
    let bytes = jsonBytes(block);
    if (bytes > room) {
      tooLarge++;
      if (index > 0 || block.type !== "text") return [];
      block = { ...block, text: clip(block.text, room / MAX_UNIT_BYTES) };
      bytes = jsonBytes(block);
    }
    room -= bytes + 1;
    return [block];
  });
  const text = `${tooLarge} of this result's parts did not fit in one MCP message of ${maxBytes} bytes, and were cut ` +
    'or left out; ask for less, or get them whole with "callcard call --out"';
  return {
    content: tooLarge ? [...content, { type: "text", text }] : content,
    isError: needsStructure || result.isError,
  };
}
