// Adds a key to JSON with comments, by insertions alone. jsonc-parser's own `modify` reformats the neighbouring lines,
// and moves a comment at the end of the last line onto the new key.
import { createScanner, type Node, parseTree } from "jsonc-parser";
import type { JsonObject } from "../../lib/json.ts";

/** The spaces or tabs before an offset, if nothing else is before it on its line. */
function indentAt(text: string, offset: number): string | undefined {
  const lineStart = Math.max(text.lastIndexOf("\n", offset - 1), text.lastIndexOf("\r", offset - 1)) + 1;
  const before = text.slice(lineStart, offset);
  return lineStart > 0 && /^[ \t]*$/.test(before) ? before : undefined;
}

function isCommaNext(text: string, offset: number): boolean {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === ",";
}

/** Makes `key` the last of `holder`, an object that is `depth` levels into the file. `unit` is one level's indent. */
function append(text: string, holder: Node, depth: number, unit: string, key: string, value: JsonObject): string {
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const close = holder.offset + holder.length - 1;
  const last = holder.children?.at(-1);
  const lastEnd = last ? last.offset + last.length : holder.offset + 1;
  const hasComma = isCommaNext(text, lastEnd);
  const head = text.slice(0, lastEnd) + (last && !hasComma ? "," : "");
  const between = text.slice(lastEnd, close);
  const lines = `${JSON.stringify(key)}: ${JSON.stringify(value, null, unit)}${hasComma ? "," : ""}`.split("\n");

  const closeIndent = indentAt(text, close);
  if (last && closeIndent === undefined) {
    // The object ends on a line with other things, so the new key joins that line.
    const comments = between.trimEnd();
    const inline = lines.map((line) => line.trim()).join(" ");
    return `${head}${comments} ${inline}${between.slice(comments.length)}${text.slice(close)}`;
  }
  const outer = closeIndent ?? unit.repeat(depth);
  const indent = (last && indentAt(text, last.offset)) ?? outer + unit;
  const block = lines.map((line) => indent + line + newline).join("");
  const kept = closeIndent === undefined
    ? between.trimEnd() + newline
    : between.slice(0, between.length - outer.length);
  return head + kept + block + outer + text.slice(close);
}

/** The text of a config with one more agent. The text is an object, and so is its "agents" if it has that key. */
export function insertAgent(text: string, key: string, entry: JsonObject): string {
  const root = parseTree(text, [], { allowTrailingComma: true })!;
  const [first] = root.children ?? [];
  const unit = (first && indentAt(text, first.offset)) || "  ";
  // Of two keys with one name, the later counts.
  const agents = root.children?.findLast(({ children }) => children?.[0].value === "agents")?.children?.[1];
  return agents ? append(text, agents, 1, unit, key, entry) : append(text, root, 0, unit, "agents", { [key]: entry });
}
