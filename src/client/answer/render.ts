import { describeFile } from "../../protocol/describe_file.ts";
import type { Part } from "../../protocol/message.ts";

function describe(part: Part): string {
  return part.raw === undefined && part.url === undefined ? JSON.stringify(part.data) : describeFile(part);
}

/** Parts as text for a model. Text parts may be chunks, so they are joined with nothing; any other gets its own line. */
export function render(parts: readonly Part[] = []): string {
  const lines: string[] = [];
  let inText = false;
  for (const part of parts) {
    if (inText && part.text !== undefined) lines[lines.length - 1] += part.text;
    else lines.push(part.text ?? describe(part));
    inText = part.text !== undefined;
  }
  return lines.filter(Boolean).join("\n");
}
