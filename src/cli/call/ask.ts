// Puts an agent's question to the user.
import process from "node:process";
import { createInterface } from "node:readline";
import { type JsonObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { sleep } from "../../lib/wait.ts";
import { dataArguments, type Question } from "../../tool/converse.ts";
import { assemble, fieldsOf, hintFor, labelOf, readField, type SchemaField, wordFor } from "../../tool/fields.ts";
import type { ToolResult } from "../../tool/tool.ts";
import type { Cli } from "../context.ts";
import { oneLine } from "../terminal.ts";

/** What stops an answer: Ctrl-C gives `cancel`, and Ctrl-D, or the end of the input, gives `later`. */
export type NoAnswer = "cancel" | "later";
export type TypedLine = { text: string } | NoAnswer;

/** Where a command gets what the user types. */
export interface LineSource {
  /** Whether a person is typing, rather than a script. */
  isPerson: boolean;
  read(prompt: string): Promise<TypedLine>;
}

const TYPE_AHEAD_MS = 30;

/** The terminal is in raw mode only while a line is read, so that Ctrl-C is a signal at any other time. */
function readAtTerminal(cli: Cli, prompt: string, history: string[], signal: AbortSignal): Promise<TypedLine> {
  const { stdin: input, stderr: output } = process;
  const lines = createInterface({ input, output, prompt: cli.stderr.printable(prompt), history });
  const typed: string[] = [];
  return new Promise((resolve) => {
    const end = (reply: TypedLine): void => {
      signal.removeEventListener("abort", cancel);
      lines.off("close", later);
      lines.close();
      if (typeof reply === "string") cli.stderr.line();
      resolve(reply);
    };
    const cancel = (): void => end("cancel");
    const later = (): void => end("later");
    signal.addEventListener("abort", cancel);
    lines.on("SIGINT", cancel).on("close", later);
    // After Ctrl-Z and "fg" the input stays paused, with the terminal in raw mode.
    lines.on("SIGCONT", () => lines.prompt());
    lines.on("line", (text) => {
      typed.push(text);
      lines.setPrompt("");
      // Pasted lines arrive together and make one text. If the last is not ended, it waits for Enter.
      queueMicrotask(() => {
        if (!lines.line) end({ text: typed.join("\n") });
      });
    });
    if (signal.aborted) cancel();
    else lines.prompt();
  });
}

export function terminalLines(cli: Cli, signal: AbortSignal): LineSource {
  const history: string[] = [];
  return { isPerson: true, read: (prompt) => readAtTerminal(cli, prompt, history, signal) };
}

/** Lines from a pipe or a file. No prompt is shown. */
export function pipedLines(cli: Cli, signal: AbortSignal): LineSource {
  const lines = createInterface({ input: cli.io.stdin(), crlfDelay: Infinity, signal })[Symbol.asyncIterator]();
  return {
    isPerson: false,
    async read() {
      const { done, value } = await lines.next();
      if (signal.aborted) return "cancel";
      return done ? "later" : { text: value };
    },
  };
}

/** Drops what was typed before now, which cannot be the answer to a question that has not been shown yet. */
async function dropTypeAhead(): Promise<void> {
  const drop = (): void => {};
  process.stdin.setRawMode(true).on("data", drop).resume();
  await sleep(TYPE_AHEAD_MS);
  process.stdin.off("data", drop).pause().setRawMode(false);
}

async function askField(cli: Cli, field: SchemaField, input: LineSource): Promise<{ value: unknown } | NoAnswer> {
  const hasDefault = field.default !== undefined;
  const optional = field.isRequired || hasDefault ? "" : ", optional";
  const suggested = hasDefault ? ` [${clip(wordFor(field.default), 60)}]` : "";
  if (field.about) cli.stderr.labelled("  ", oneLine(clip(field.about, 500)));
  while (true) {
    const line = await input.read(`  ${oneLine(`${labelOf(field)} (${hintFor(field)}${optional})${suggested}`)}: `);
    if (typeof line === "string") return line;
    const isBlank = !line.text.trim();
    if (isBlank && (hasDefault || !field.isRequired)) return { value: field.default };
    const value = isBlank ? undefined : readField(line.text, field);
    if (value !== undefined) return { value };
    cli.stderr.warning(oneLine(`${labelOf(field)} ${isBlank ? "is required" : `takes ${hintFor(field)}`}`));
  }
}

/** Asks for each field in turn, until what is typed fits it. */
export async function fillForm(cli: Cli, fields: SchemaField[], input: LineSource): Promise<JsonObject | NoAnswer> {
  const values: [SchemaField, unknown][] = [];
  for (const field of fields) {
    const answer = await askField(cli, field, input);
    if (typeof answer === "string") return answer;
    values.push([field, answer.value]);
  }
  return dataArguments(assemble(values));
}

/** Whether a waiting task sent data, and so may want some back. */
export function carriesData({ metadata }: ToolResult): boolean {
  return metadata?.parts?.some((part) => part.data !== undefined) ?? false;
}

/** Shows a question, and gives the tool's arguments that answer it. */
export async function askUser(cli: Cli, question: Question, input: LineSource): Promise<JsonObject | NoAnswer> {
  const { asker, text, schema, isForPerson, result } = question;
  if (isForPerson) await dropTypeAhead();
  cli.stderr.write([`${oneLine(asker)} asks: `, "cyan"], text, "\n");
  if (schema) return await fillForm(cli, fieldsOf(schema), input);
  while (true) {
    const line = await input.read("> ");
    if (typeof line === "string") return line;
    // Where the question has data, a line of JSON goes as data alone.
    const data = carriesData(result) && /^\s*[{[]/.test(line.text) ? tryParse(line.text) : undefined;
    if (line.text.trim()) return data === undefined ? { task: line.text } : dataArguments(data);
  }
}
