import { clip } from "../../lib/quote.ts";
import { oneLine } from "../printable.ts";
import { stderr } from "../terminal.ts";
import { assemble, hintFor, readField, type SchemaField, wordFor } from "./fields.ts";
import type { LineSource, NoAnswer } from "./read_line.ts";

export function labelOf({ path }: SchemaField): string {
  return clip(path.join("."), 100) || "answer";
}

async function askField(field: SchemaField, input: LineSource): Promise<{ value: unknown } | NoAnswer> {
  const hasDefault = field.default !== undefined;
  const optional = field.isRequired || hasDefault ? "" : ", optional";
  const suggested = hasDefault ? ` [${clip(wordFor(field.default), 60)}]` : "";
  if (field.about) stderr.labelled("  ", oneLine(clip(field.about, 500)));
  while (true) {
    const line = await input.read(`  ${oneLine(`${labelOf(field)} (${hintFor(field)}${optional})${suggested}`)}: `);
    if (typeof line === "string") return line;
    const isBlank = !line.text.trim();
    if (isBlank && (hasDefault || !field.isRequired)) return { value: field.default };
    const value = isBlank ? undefined : readField(line.text, field);
    if (value !== undefined) return { value };
    stderr.warning(oneLine(`${labelOf(field)} ${isBlank ? "is required" : `takes ${hintFor(field)}`}`));
  }
}

/** Asks for each field in turn, until what is typed fits it. */
export async function fillForm(fields: SchemaField[], input: LineSource): Promise<{ data: unknown } | NoAnswer> {
  const values: [SchemaField, unknown][] = [];
  for (const field of fields) {
    const answer = await askField(field, input);
    if (typeof answer === "string") return answer;
    values.push([field, answer.value]);
  }
  return { data: assemble(values) };
}
