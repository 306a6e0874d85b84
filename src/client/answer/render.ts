import { runs } from "../../protocol/catch_up.ts";
import { describeFile } from "../../protocol/describe_file.ts";
import { isFile } from "../../protocol/file_content.ts";
import type { Part } from "../../protocol/message.ts";

/** Parts as text for a model. Text parts may be chunks, so they are joined with nothing; any other gets its own line. */
export function render(parts: readonly Part[] = [], show: (file: Part) => string = describeFile): string {
  return runs(parts).map((part) => part.text ?? (isFile(part) ? show(part) : JSON.stringify(part.data)))
    .filter(Boolean).join("\n");
}
