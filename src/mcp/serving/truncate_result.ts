import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { clip } from "../../lib/quote.ts";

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
