// Follows one task through all of its turns, and puts its questions to the user, for `call` and `chat`.
import process from "node:process";
import { createInterface } from "node:readline";
import { type JsonObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { sleep } from "../../lib/deadline.ts";
import type { Part } from "../../protocol/message.ts";
import { converse, dataArguments, type Question } from "../../tool/converse.ts";
import { assemble, fieldsOf, hintFor, labelOf, readField, type SchemaField, wordFor } from "../../tool/fields.ts";
import type { Tool, ToolContext, ToolEvent, ToolResult } from "../../tool/tool.ts";
import type { Cli } from "../context.ts";
import { oneLine } from "../terminal.ts";
import { skillInputOf } from "../toolkit.ts";
import type { Printer } from "./printer.ts";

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
async function askUser(cli: Cli, question: Question, input: LineSource): Promise<JsonObject | NoAnswer> {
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

export interface Following {
  ctx: ToolContext;
  printer: Printer;
  showsProgress: boolean;
  /** Where answers come from. Without it, a question ends the call. */
  input?: LineSource;
  /** Gives the files that go with an answer. */
  takeFiles?: () => Part[];
}

/** Shows what the agent says that it is doing, and each change of the task's state. */
function progressPrinter(cli: Cli, isWaitingFor: boolean): (event: ToolEvent & { type: "status" }) => void {
  let lastState: string | undefined;
  let lastText: string | undefined;
  return ({ state, taskId, text, hasThought }) => {
    const line = `Task ${taskId} is ${state}`;
    const isRunning = taskId && (state === "submitted" || state === "working");
    // A request to sign in ends the call, which prints it, unless the call is waiting through it.
    const note = hasThought || (state === "auth-required" && !isWaitingFor) ? undefined : text;
    if (isRunning && cli.stderr.showsStatus) {
      // Some agents send each word of the answer as a note, so at a terminal each note replaces the last.
      cli.stderr.status(note ? `… ${note}` : `${line}; Ctrl-C cancels it`);
    } else {
      if (isRunning && state !== lastState) cli.stderr.hint(line);
      if (note && note !== lastText) cli.stderr.hint(`… ${note}`);
    }
    lastState = state;
    lastText = note;
  };
}

/** JSON that is given as the text of a new task for a typed skill is that skill's input. */
function withTypedInput(tool: Tool, args: JsonObject): JsonObject {
  const { task, ...rest } = args;
  const isNewText = typeof task === "string" && rest.data === undefined && !rest.replyTo;
  const data = isNewText && skillInputOf(tool) && /^\s*[{[]/.test(task) ? tryParse(task) : undefined;
  return data === undefined ? args : { ...rest, data };
}

/** Runs the tool, and again with each answer that the user gives, until the task has nothing more to ask. */
export async function followTask(cli: Cli, tool: Tool, first: JsonObject, following: Following): Promise<ToolResult> {
  const { ctx, printer, input, takeFiles } = following;
  const onStatus = following.showsProgress ? progressPrinter(cli, !!first.waitFor) : undefined;
  const onEvent = (event: ToolEvent): void => event.type === "text" ? printer.addText(event) : onStatus?.(event);

  async function send(args: JsonObject, answering?: ToolContext): Promise<ToolResult> {
    if (onStatus) cli.stderr.status(`Calling ${tool.name}…`);
    const withFiles = takeFiles ? { ...args, files: takeFiles() } : args;
    const result = await tool.execute(withFiles, { ...ctx, onEvent, ...answering });
    cli.stderr.clearStatus();
    const code = result.metadata?.code;
    // An answer that does not fit its question is not sent, so there was no turn.
    if (answering && code === "INVALID_ARGUMENTS") cli.stderr.warning(result.output);
    else await printer.endTurn(result, tool.source);
    if (code === "QUESTION_CHANGED") {
      cli.stderr.warning("The answer was not sent, since the task now asks something else");
    }
    return result;
  }

  return await converse<ToolResult>(await send(withTypedInput(tool, first)), {
    send,
    async ask(question) {
      const { result, replyTo, isForPerson } = question;
      if (!input || result.metadata?.code === "PERSON_REQUIRED" || (isForPerson && !input.isPerson)) {
        printer.printQuestion(result);
        return { end: result };
      }
      const args = await askUser(cli, question, input);
      if (typeof args !== "string") return { args, isPerson: input.isPerson };
      // The call then ends as it does after Ctrl-C while the task is running.
      const canceled = args === "cancel" && await tool.cancel?.(replyTo, { conversation: ctx.conversation });
      return {
        end: canceled ? { ...canceled, isError: true, metadata: { code: "ABORTED", ...canceled.metadata } } : result,
      };
    },
  });
}
