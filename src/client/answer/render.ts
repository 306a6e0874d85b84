import { type Part, runs } from "../../protocol/message.ts";
import { describeFile, isFile } from "../../protocol/file_content.ts";

/** Puts a file to a model. */
export type ShowFile = (file: Part) => string;

/** Parts as text for a model. Text parts may be chunks, so they are joined with nothing; any other gets its own line. */
export function render(parts: readonly Part[] = [], show: ShowFile = describeFile): string {
  return runs(parts).map((part) => part.text ?? (isFile(part) ? show(part) : JSON.stringify(part.data)))
    .filter(Boolean).join("\n");
}
