import { Buffer } from "node:buffer";
import { describeFile } from "../../protocol/describe_file.ts";
import { isStructuredInputPart } from "../../protocol/extensions/structured_input.ts";
import { joinText, type Part } from "../../protocol/message.ts";
import { isAnswerPart } from "../../client/answer/conventions.ts";
import { render } from "../../client/answer/render.ts";
import type { Tool, ToolResult } from "../../tool/tool.ts";
import { oneLine } from "../printable.ts";
import { fieldsOf, hintFor } from "../questions/fields.ts";
import { labelOf } from "../questions/form.ts";
import { counted, stderr, stdout } from "../terminal.ts";
import { base64Of, type OutFolder } from "./out_folder.ts";

/** Where the first line starts in which two texts differ. */
function firstChangedLine(old: string, text: string): number {
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  return text.slice(0, same).lastIndexOf("\n") + 1;
}

/** A file in a `data:` URL is shown by its size too. */
function fileLine(part: Part): string {
  const base64 = base64Of(part);
  const size = base64 === undefined ? undefined : counted(Buffer.byteLength(base64, "base64"), "byte");
  return oneLine(describeFile(part, { size }));
}

/** A result's parts, without thoughts and inner tool traffic. */
export function answerParts({ metadata }: ToolResult): Part[] {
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
 * Prints a task's answer on standard output as it arrives, over all of its turns, and no piece of it twice. With
 * `isExact` it waits for `end` and then prints the answer unchanged, since a file cannot give back a withdrawn draft.
 */
export class AnswerPrinter {
  readonly #out: OutFolder | undefined;
  readonly #isExact: boolean;
  /** Prints the latest turn, if that has been put off. */
  #printLater?: () => void;
  /** The text that has been printed, over all turns. */
  #printed = "";
  /** The text that has arrived in this turn. A turn starts by repeating the text of earlier ones. */
  #received = "";
  /** Whether the agent has taken back printed text. It may do so again and again, so the rest waits for the turn's end. */
  #wasRevised = false;
  /** Whether the two texts are the same, so that the next piece can be printed as it is. */
  #isCaughtUp = true;
  readonly #earlierParts = new Set<string>();

  constructor(out: OutFolder | undefined, isExact = false) {
    this.#out = out;
    this.#isExact = isExact;
  }

  /** Called with each piece of text that the agent streams. */
  addText({ text, replace }: { text: string; replace?: boolean }): void {
    this.#received = replace ? text : this.#received + text;
    if (this.#isExact) return;
    if (this.#isCaughtUp && !replace) {
      stdout.write(text);
      this.#printed = this.#received;
      return;
    }
    this.#isCaughtUp = false;
    if (replace) this.#wasRevised = !text.startsWith(this.#printed);
    if (!this.#wasRevised) this.#catchUp();
  }

  #catchUp(): void {
    const printed = this.#printed;
    const received = this.#received;
    if (received.length < printed.length && printed.startsWith(received) && !this.#wasRevised) return;
    if (received.startsWith(printed)) this.#write(received.slice(printed.length));
    else {
      stdout.endLine();
      if (this.#wasRevised) stderr.line("The agent revised its answer. From the first line that changed:", "dim");
      stdout.write(received.slice(firstChangedLine(printed, received)));
    }
    this.#printed = received;
    this.#isCaughtUp = true;
  }

  /** Drops a leading line break if the line was already ended between two turns. */
  #write(text: string): void {
    stdout.write(stdout.isMidLine || this.#printed.endsWith("\n") ? text : text.replace(/^\n/, ""));
  }

  /** Prints whole lines. */
  #printLines(text = ""): void {
    stdout.endLine();
    if (this.#isExact) stdout.writeExactly(text);
    else stdout.write(text);
    stdout.endLine();
  }

  /** Prints a question, unless it came as the end of the answer's text, and the fields that it asks for. */
  printQuestion({ metadata: { question = "", schema } = {} }: ToolResult): void {
    this.end();
    if (!this.#printed.trimEnd().endsWith(question.trim())) this.#printLines(question);
    for (const field of schema ? fieldsOf(schema) : []) {
      const kind = `${field.choices ? hintFor(field) : field.type ?? "JSON"}${field.isRequired ? "" : ", optional"}`;
      stdout.line(`  ${oneLine(`${labelOf(field)} (${kind})${field.about ? `: ${field.about}` : ""}`)}`);
    }
  }

  endTurn(result: ToolResult, source: Tool["source"]): void {
    const text = this.#received;
    if (this.#isExact) this.#printLater = () => this.#printRest(result, source, text);
    else this.#printRest(result, source, text);
    this.#received = "";
    this.#wasRevised = false;
    this.#isCaughtUp = !this.#printed;
  }

  /** Called once no turn will follow. */
  end(): void {
    this.#printLater?.();
    this.#printLater = undefined;
  }

  /** Prints what was not streamed: text that was revised or held back, data and files. */
  #printRest(result: ToolResult, source: Tool["source"], text: string): void {
    const { output, isError, metadata: { state } = {} } = result;
    const parts = answerParts(result);
    if (this.#isExact) {
      this.#printLines(text);
      this.#printed = text;
    } else if (this.#wasRevised) this.#catchUp();
    stdout.endLine();
    const fresh = parts.filter((part) => part.text === undefined && !this.#earlierParts.has(JSON.stringify(part)));
    if (source === "mcp") {
      if (!isError) this.#printLines(output);
    } else {
      if (state === "completed" && !text.trim()) this.#printLines(joinText(parts));
      for (const part of fresh) {
        if (isInQuestion(part, result)) continue;
        if (part.data === undefined) stdout.line(fileLine(part));
        else stdout.json(part.data);
      }
    }
    for (const part of fresh) {
      this.#earlierParts.add(JSON.stringify(part));
      const path = this.#out?.pathOf(part);
      if (path) stderr.line(`Saved ${path}`, "green");
    }
  }
}
