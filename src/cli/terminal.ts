// Everything that the command prints goes through here.
import { writeSync } from "node:fs";
import process from "node:process";
import { isatty } from "node:tty";
import { styleText } from "node:util";
import { concealed, oneLine, printable, printableJson } from "./printable.ts";
import { hasSystemCode } from "./system_error.ts";

export type TextStyle = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
/** Text, or text and its style. */
export type Span = string | [text: string, style: TextStyle];

const ERASE_LINE = "\r\x1b[K";
const MIN_WIDTH = 40;
const FULL_PIPE_WAIT_MS = 1;
const encoder = new TextEncoder();

/** What is on the terminal's last line, which both streams share. */
let lastLine: "nothing" | "status" | Output = "nothing";

function wrap(line: string, width: number): string[] {
  const [first, ...words] = line.split(" ");
  const lines = [first];
  for (const word of words) {
    if (lines[lines.length - 1].length + 1 + word.length > width) lines.push(word);
    else lines[lines.length - 1] += ` ${word}`;
  }
  return lines;
}

/** Blocks until every byte is written, so that nothing is lost when the process exits. */
function writeAll(fd: number, bytes: Uint8Array): void {
  let written = 0;
  while (written < bytes.length) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (!hasSystemCode(error, "EAGAIN")) throw error;
      // The pipe is full and in non-blocking mode, so sleep while its reader catches up.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_WAIT_MS);
    }
  }
}

class Output {
  readonly isTerminal: boolean;
  readonly #name: "stdout" | "stderr";
  readonly #fd: number;
  readonly #closing = new AbortController();
  /** Holds back half a character, since an agent may end a chunk in the middle of an emoji. */
  #half = "";
  #midLine = false;

  constructor(name: "stdout" | "stderr", fd: number) {
    this.#name = name;
    this.#fd = fd;
    this.isTerminal = isatty(fd);
  }

  /** Aborts, with the error as its reason, when a write fails. Later writes are dropped. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get #supportsEscapes(): boolean {
    return this.isTerminal && process.env.TERM !== "dumb";
  }

  #send(text: string): void {
    const all = this.#half + text;
    const whole = all.replace(/[\ud800-\udbff]$/, "");
    this.#half = all.slice(whole.length);
    if (this.closed.aborted) return;
    try {
      writeAll(this.#fd, encoder.encode(whole));
    } catch (error) {
      this.#closing.abort(error);
    }
  }

  #styled(span: Span): string {
    if (typeof span === "string") return printable(span);
    const text = printable(span[0]);
    return this.#supportsEscapes && !process.env.NO_COLOR ? styleText(span[1], text, { validateStream: false }) : text;
  }

  write(...spans: Span[]): void {
    const text = spans.map((span) => this.#styled(span)).join("");
    if (!text) return;
    this.#midLine = !text.endsWith("\n");
    if (!this.isTerminal) return this.#send(text);
    let before = "";
    if (lastLine === "status") before = ERASE_LINE;
    else if (lastLine !== "nothing" && lastLine !== this) before = "\n";
    lastLine = this.#midLine ? this : "nothing";
    this.#send(before + text);
  }

  /** Writes to a file or a pipe with no character changed. A terminal gets what `write` gives it. */
  writeExactly(text: string): void {
    if (this.isTerminal || !text) return this.write(text);
    this.#midLine = !text.endsWith("\n");
    this.#send(concealed(text));
  }

  line(text = "", style?: TextStyle): void {
    this.write(style ? [text, style] : text, "\n");
  }

  get isMidLine(): boolean {
    return this.isTerminal ? lastLine === this : this.#midLine;
  }

  endLine(): void {
    if (this.isMidLine) this.line();
  }

  json(value: unknown, indent?: number): void {
    this.line(printableJson(value, indent));
  }

  /** Prints text after a label, with its later lines under its first. At a terminal, long lines break at spaces. */
  labelled(label: string, text: string, style: TextStyle = "dim"): void {
    const width = this.isTerminal ? Math.max(process[this.#name].columns - label.length, MIN_WIDTH) : Infinity;
    const lines = printable(text).split("\n").flatMap((line) => wrap(line, width));
    this.write([label, style], lines.join(`\n${" ".repeat(label.length)}`), "\n");
  }

  error(message: string): void {
    this.labelled("error: ", message, "red");
  }

  warning(message: string): void {
    this.labelled("warning: ", message, "yellow");
  }

  /** Whether `status` shows anything. In a pipeline it does not, since it could erase another program's output. */
  get showsStatus(): boolean {
    return this.#supportsEscapes && stdout.isTerminal;
  }

  /** Shows a line until the next thing is printed. */
  status(text: string): void {
    if (!this.showsStatus || lastLine instanceof Output) return;
    // Without wrapping, so that there is only ever one line to erase.
    this.#send(`${ERASE_LINE}\x1b[?7l${this.#styled([oneLine(text), "dim"])}\x1b[?7h`);
    lastLine = "status";
  }

  clearStatus(): void {
    if (lastLine !== "status") return;
    this.#send(ERASE_LINE);
    lastLine = "nothing";
  }
}

export const stdout: Output = new Output("stdout", 1);
export const stderr: Output = new Output("stderr", 2);

export function inputIsTerminal(): boolean {
  return isatty(0);
}

/** Whether a person can be asked: they see the prompt, and type the answer. */
export function isInteractive(): boolean {
  return inputIsTerminal() && stderr.isTerminal;
}

/** Prints a command for the user to run, on one line of standard error. */
export function printCommand(why: string, command: string): void {
  stderr.write([`${why}, run:`, "dim"], `\n  ${command.replace(/[\t\n]/g, "\ufffd")}\n`);
}

/** Prints a label and its text, as a row of an indented table. */
export function printRow(label: string, text: string, style?: TextStyle): void {
  stdout.labelled(`  ${label.padEnd(10)}`, text, style);
}

/** A count and its noun. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
