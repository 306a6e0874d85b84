// Everything that the command prints goes through here, so that no secret is in it, nor anything that a terminal would
// act on.
import { styleText } from "node:util";
import { wrapAnsi } from "fast-wrap-ansi";
import { Redactor } from "../http/redactor.ts";
import type { Io, Sink } from "./io.ts";

export type TextStyle = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
/** Text, or text and its style. */
export type Span = string | [text: string, style: TextStyle];

/** C0 apart from tab and line feed, DEL, C1, and the embeddings, overrides and isolates that reorder text. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
/** Colours and carriage returns are common in honest text, so they are removed rather than replaced. */
// deno-lint-ignore no-control-regex
const HARMLESS = /\x1b\[[\d;]{0,40}m|\r/g;
const ERASE_LINE = "\r\x1b[K";
const MIN_WIDTH = 40;

export interface Terminal {
  stdout: Output;
  stderr: Output;
  secrets: Redactor;
}

/** What the two streams share. */
interface Screen {
  io: Io;
  secrets: Redactor;
  lastLine: "nothing" | "status" | Output;
}

/** Puts text on one line, so that an agent cannot print a line that looks like one of ours. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** A count and its noun. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function stateStyle(state: string): TextStyle {
  if (state === "completed") return "green";
  return state === "failed" || state === "rejected" ? "red" : "yellow";
}

export class Output {
  readonly #sink: Sink;
  readonly #screen: Screen;
  readonly #closing = new AbortController();
  /** Aborts, with the error as its reason, when a write fails. Later writes are dropped. */
  readonly closed: AbortSignal = this.#closing.signal;
  /** Whether `status` shows anything. In a pipeline it does not, since it could erase another program's output. */
  readonly showsStatus: boolean;
  readonly #hasColor: boolean;
  /** Holds back half a character, since an agent may end a chunk in the middle of an emoji. */
  #half = "";
  #midLine = false;

  constructor(sink: Sink, screen: Screen) {
    this.#sink = sink;
    this.#screen = screen;
    const takesEscapes = sink.isTerminal && screen.io.env("TERM") !== "dumb";
    this.showsStatus = takesEscapes && screen.io.stdout.isTerminal;
    this.#hasColor = takesEscapes && !screen.io.env("NO_COLOR");
  }

  #send(text: string): void {
    const all = this.#half + text;
    const whole = all.replace(/[\ud800-\udbff]$/, "");
    this.#half = all.slice(whole.length);
    try {
      if (!this.closed.aborted) this.#sink.write(whole);
    } catch (error) {
      this.#closing.abort(error);
    }
  }

  printable(span: Span): string {
    const [raw, style] = typeof span === "string" ? [span] : span;
    const text = this.#screen.secrets.redact(raw.replace(HARMLESS, "")).replace(CONTROLS, "\ufffd");
    return style && this.#hasColor ? styleText(style, text, { validateStream: false }) : text;
  }

  write(...spans: Span[]): void {
    const text = spans.map((span) => this.printable(span)).join("");
    if (!text) return;
    this.#midLine = !text.endsWith("\n");
    if (this.#sink.isTerminal) {
      this.clearStatus();
      if (this.#screen.lastLine !== "nothing" && this.#screen.lastLine !== this) this.#send("\n");
      this.#screen.lastLine = this.#midLine ? this : "nothing";
    }
    this.#send(text);
  }

  /** Prints whole lines. A file or a pipe gets them with no character changed, but for secrets. */
  exactLines(text = ""): void {
    this.endLine();
    if (this.#sink.isTerminal) this.write(text);
    else if (text) this.#send(this.#screen.secrets.redact(text.endsWith("\n") ? text : `${text}\n`));
    this.endLine();
  }

  line(text = "", style?: TextStyle): void {
    this.write(style ? [text, style] : text, "\n");
  }

  get isMidLine(): boolean {
    return this.#sink.isTerminal ? this.#screen.lastLine === this : this.#midLine;
  }

  endLine(): void {
    if (this.isMidLine) this.line();
  }

  /** Control characters are escaped, so that a program still reads them. */
  json(value: unknown, indent = 2): void {
    const escaped = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
    this.line(JSON.stringify(this.#screen.secrets.redactJson(value), null, indent).replace(CONTROLS, escaped));
  }

  /** Prints text after a label, with its later lines under its first. At a terminal, long lines break at spaces. */
  labelled(label: string, text: string, style: TextStyle = "dim"): void {
    const whole = this.printable(text);
    const width = this.#sink.isTerminal && Math.max(this.#sink.columns() - label.length, MIN_WIDTH);
    const wrapped = width ? whole.replace(/\S.*/g, (line) => wrapAnsi(line, width)) : whole;
    this.write([label, style], wrapped.replaceAll("\n", `\n${" ".repeat(label.length)}`), "\n");
  }

  /** Prints a row of an indented table, unless it has no text. */
  row(label: string, text: string | false | undefined, style?: TextStyle): void {
    if (text && text.trim()) this.labelled(`  ${label.padEnd(10)}`, text.trimEnd(), style);
  }

  /** Prints a row for each fact, with its text on one line. */
  facts(rows: Record<string, string | false | undefined>, style?: TextStyle): void {
    for (const [label, text] of Object.entries(rows)) this.row(label, text && oneLine(text), style);
  }

  error(message: string): void {
    this.labelled("error: ", message, "red");
  }

  warning(message: string): void {
    this.labelled("warning: ", message, "yellow");
  }

  hint(text: string): void {
    this.line(oneLine(text), "dim");
  }

  /** Prints a command for the user to run, on one line. */
  command(why: string, command: string): void {
    this.write([`${why}, run:`, "dim"], `\n  ${command}\n`);
  }

  /** Shows a line until the next thing is printed. */
  status(text: string): void {
    if (!this.showsStatus || this.#screen.lastLine instanceof Output) return;
    // Without wrapping, so that there is only ever one line to erase.
    this.#send(`${ERASE_LINE}\x1b[?7l${this.printable([oneLine(text), "dim"])}\x1b[?7h`);
    this.#screen.lastLine = "status";
  }

  clearStatus(): void {
    if (this.#screen.lastLine !== "status") return;
    this.#send(ERASE_LINE);
    this.#screen.lastLine = "nothing";
  }
}

export function openTerminal(io: Io): Terminal {
  const screen: Screen = { io, secrets: new Redactor(), lastLine: "nothing" };
  return { stdout: new Output(io.stdout, screen), stderr: new Output(io.stderr, screen), secrets: screen.secrets };
}
