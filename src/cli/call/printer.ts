// Prints what a task gives, for `call` and `chat`: its answer, its files, its question and how it ended.
import { isAnswerPart } from "../../client/answer/conventions.ts";
import { render } from "../../client/answer/render.ts";
import { messageOf } from "../../lib/errors.ts";
import { byteCount, describeFile, withRaw } from "../../protocol/file_content.ts";
import { isStructuredInputPart } from "../../protocol/extensions/structured_input.ts";
import { joinText, type Part } from "../../protocol/message.ts";
import { questionOf } from "../../tool/converse.ts";
import { fieldsOf, hintFor, labelOf } from "../../tool/fields.ts";
import { liveText } from "../../tool/live_text.ts";
import type { Tool, ToolEvent, ToolResult } from "../../tool/tool.ts";
import { withoutAdvice } from "../../tool/hosted.ts";
import type { Cli } from "../context.ts";
import { counted, oneLine } from "../terminal.ts";
import type { OutFolder } from "./files.ts";

/** A way to go on. */
export type Step = [why: string, command: string];

/** Where the first line starts in which two texts differ. */
function firstChangedLine(old: string, text: string): number {
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  return text.slice(0, same).lastIndexOf("\n") + 1;
}

/** A file in a `data:` URL is shown by its size too. */
function fileLine(given: Part): string {
  const part = withRaw(given);
  const size = part.raw === undefined ? undefined : counted(byteCount(part.raw), "byte");
  return oneLine(describeFile(part, { size }));
}

/** Parts as a person reads them: text as it is, data as JSON, and a line for each file. */
export function shownParts(parts: Part[] = []): string {
  const others = parts.filter((part) => part.text === undefined)
    .map((part) => part.data === undefined ? fileLine(part) : JSON.stringify(part.data));
  return [joinText(parts), ...others].filter(Boolean).join("\n");
}

/** A result's parts, without thoughts and inner tool traffic. */
function answerParts({ metadata }: ToolResult): Part[] {
  return metadata?.parts?.filter(isAnswerPart) ?? [];
}

/** Whether data or a file came with a question. The question then shows it, as it is or in words. */
function isInQuestion(part: Part, { output, metadata: { state, question } = {} }: ToolResult): boolean {
  if (question === undefined) return false;
  if (isStructuredInputPart(part)) return true;
  const line = render([part]);
  return question.includes(line) || (state === "input-required" && !output.includes(line));
}

/**
 * Prints one task over all of its turns, and no piece of it twice. `live` prints text as it arrives. `exact` waits for
 * the end and changes nothing, since a file cannot give back a withdrawn draft. `silent` only saves the files.
 */
export class Printer {
  /** The paths of the files that were saved. */
  readonly saved: string[] = [];
  hasUnsavedFiles = false;
  readonly #cli: Cli;
  readonly #out: OutFolder | undefined;
  readonly #mode: "live" | "exact" | "silent";
  /** The data and files of earlier turns, by their JSON, since a task repeats them in each turn. */
  readonly #earlierParts = new Set<string>();
  /** What is printed once no turn will follow. */
  #held: { result: ToolResult; text: string; parts: Part[] } | undefined;
  /** The text that has been printed, over all turns. */
  #printed = "";
  /** The text that has arrived in this turn. A turn starts by repeating the text of earlier ones. */
  #received = "";
  /** Whether the agent has taken back printed text. It may do so again and again, so the rest waits for the turn's end. */
  #wasRevised = false;
  /** Whether the two texts are the same, so that the next piece can be printed as it is. */
  #isCaughtUp = true;

  constructor(cli: Cli, out: OutFolder | undefined, mode: "live" | "exact" | "silent") {
    this.#cli = cli;
    this.#out = out;
    this.#mode = mode;
  }

  /** Called with each piece of text that the agent streams. */
  addText(event: ToolEvent & { type: "text" }): void {
    const { text, replace } = event;
    this.#received = liveText(this.#received, event);
    if (this.#mode !== "live") return;
    if (this.#isCaughtUp && !replace) {
      this.#cli.stdout.write(text);
      this.#printed = this.#received;
      return;
    }
    this.#isCaughtUp = false;
    if (replace) this.#wasRevised = !text.startsWith(this.#printed);
    const isRepeating = this.#received.length < this.#printed.length && this.#printed.startsWith(this.#received);
    if (!this.#wasRevised && !isRepeating) this.#catchUp();
  }

  #catchUp(): void {
    const { stdout, stderr } = this.#cli;
    const [printed, received] = [this.#printed, this.#received];
    if (received.startsWith(printed)) {
      const rest = received.slice(printed.length);
      // The line may have been ended between two turns.
      stdout.write(stdout.isMidLine || printed.endsWith("\n") ? rest : rest.replace(/^\n/, ""));
    } else {
      stdout.endLine();
      if (this.#wasRevised) stderr.hint("The agent revised its answer. From the first line that changed:");
      stdout.write(received.slice(firstChangedLine(printed, received)));
    }
    this.#printed = received;
    this.#isCaughtUp = true;
  }

  #printLines(text = ""): void {
    const { stdout } = this.#cli;
    if (this.#mode === "exact") return stdout.exactLines(text);
    stdout.endLine();
    stdout.write(text);
    stdout.endLine();
  }

  /** Prints what was not streamed: text that was held back, data and files. */
  #flush(): void {
    if (!this.#held || this.#mode === "silent") return;
    const { result, text, parts } = this.#held;
    this.#held = undefined;
    if (this.#mode === "exact") this.#printed = text;
    const isWhole = result.metadata?.state === "completed" && !text.trim();
    this.#printLines(isWhole ? joinText(answerParts(result)) : this.#mode === "exact" ? text : "");
    for (const part of parts.filter((part) => !isInQuestion(part, result))) {
      if (part.data === undefined) this.#cli.stdout.line(fileLine(part));
      else this.#cli.stdout.json(part.data);
    }
  }

  /** A file at a web address is never fetched. */
  async #save(part: Part): Promise<void> {
    if (part.raw === undefined) return;
    const path = await this.#out?.(part).catch((error) => this.#cli.stderr.error(messageOf(error)));
    if (!path) return void (this.hasUnsavedFiles = true);
    this.saved.push(path);
    if (this.#mode !== "silent") this.#cli.stderr.line(`Saved ${path}`, "green");
  }

  async endTurn(result: ToolResult, source: Tool["source"]): Promise<void> {
    if (this.#wasRevised) this.#catchUp();
    const parts = answerParts(result).filter((part) => part.text === undefined);
    const fresh = parts.filter((part) => !this.#earlierParts.has(JSON.stringify(part)));
    for (const part of fresh) this.#earlierParts.add(JSON.stringify(part));
    if (source !== "mcp") this.#held = { result, text: this.#received, parts: this.#mode === "live" ? fresh : parts };
    else if (!result.isError && this.#mode !== "silent") this.#printLines(result.output);
    if (this.#mode === "live") this.#flush();
    for (const part of fresh) await this.#save(withRaw(part));
    this.#received = "";
    this.#wasRevised = false;
    this.#isCaughtUp = !this.#printed;
  }

  /** Prints a question that will not be asked, unless it came as the end of the answer, and the fields that it has. */
  printQuestion({ metadata: { question = "", schema } = {} }: ToolResult): void {
    if (this.#mode === "silent") return;
    this.#flush();
    if (!this.#printed.trimEnd().endsWith(question.trim())) this.#printLines(question);
    for (const field of schema ? fieldsOf(schema) : []) {
      const kind = `${field.choices ? hintFor(field) : field.type ?? "JSON"}${field.isRequired ? "" : ", optional"}`;
      this.#cli.stdout.line(`  ${oneLine(`${labelOf(field)} (${kind})${field.about ? `: ${field.about}` : ""}`)}`);
    }
  }

  /** Says what the answer itself has not: why the task stopped, and how to go on. */
  conclude(result: ToolResult, steps: Step[], hints: (string | false | undefined)[]): void {
    if (this.#mode === "silent") return;
    this.#flush();
    const { stderr } = this.#cli;
    const { output, isError, metadata: { state, code, taskId } = {} } = result;
    if (code === "ABORTED") stderr.line(taskId ? oneLine(output) : "Interrupted", "yellow");
    else if (code === "PERSON_REQUIRED") {
      stderr.error("The answer was not sent, since nothing shows that a person gave it");
    } else if (isError && !questionOf(result)) stderr.error(withoutAdvice(result));
    else if (state === "completed" && answerParts(result).length === 0) stderr.hint(output);
    for (const [why, command] of steps) stderr.command(why, command);
    if (steps.length === 0 && this.hasUnsavedFiles && !this.#out) stderr.hint("To save the files, add --out DIR");
    for (const hint of hints) if (hint) stderr.hint(hint);
  }
}
