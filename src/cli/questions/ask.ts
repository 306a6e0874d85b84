// Puts an agent's question to the user.
import { type JsonObject, tryParse } from "../../lib/json.ts";
import type { ToolResult } from "../../tool/tool.ts";
import { oneLine } from "../printable.ts";
import { stderr } from "../terminal.ts";
import { fieldsOf } from "./fields.ts";
import { fillForm } from "./form.ts";
import { dropTypeAhead, type LineSource, type NoAnswer } from "./read_line.ts";

/** Whether a waiting task sent data, and so may want some back. */
export function carriesData({ metadata }: ToolResult): boolean {
  return metadata?.parts?.some((part) => part.data !== undefined) ?? false;
}

/** A tool's arguments that send this value. It reads a string in `data` as JSON text. */
export function dataArguments(value: unknown): JsonObject {
  return { task: "", data: typeof value === "string" ? JSON.stringify(value) : value };
}

/** Where the question has data, a line of JSON goes as data alone. */
async function askForText(asked: ToolResult, input: LineSource): Promise<JsonObject | NoAnswer> {
  while (true) {
    const line = await input.read("> ");
    if (typeof line === "string") return line;
    if (!line.text.trim()) continue;
    const data = carriesData(asked) && /^\s*[{[]/.test(line.text) ? tryParse(line.text) : undefined;
    return data === undefined ? { task: line.text } : dataArguments(data);
  }
}

/** Shows the question of a waiting task, and gives the tool's arguments that answer it. */
export async function askUser(asked: ToolResult, input: LineSource): Promise<JsonObject | NoAnswer> {
  const { agent = "The agent", askedBy, question, schema, answerFrom } = asked.metadata ?? {};
  if (answerFrom && input.isPerson) await dropTypeAhead();
  const asker = askedBy ? `${agent}, for ${askedBy},` : agent;
  stderr.write([`${oneLine(asker)} asks: `, "cyan"], question || "It needs more input", "\n");
  if (!schema) return await askForText(asked, input);
  const form = await fillForm(fieldsOf(schema), input);
  return typeof form === "string" ? form : dataArguments(form.data);
}
