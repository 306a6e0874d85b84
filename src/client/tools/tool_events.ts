// Shows a turn while it is running: its statuses, and its text by the rules that decide the answer at the end.
import type { Redactor } from "../../http/redactor.ts";
import { sizeOf } from "../../lib/size.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import { joinText, type Part } from "../../protocol/message.ts";
import { isSettled, type TaskStatus } from "../../protocol/task.ts";
import type { ToolEvent } from "../../tool/tool.ts";
import { contentOf, textOfPieces } from "../answer/answer.ts";
import { isDraft, isInnerMessage, isInnerPart } from "../answer/conventions.ts";
import { spokenParts } from "../answer/messages.ts";
import { artifactPieces, type TurnRecord } from "../answer/pieces.ts";

/** Turns a task's events into a tool's, with credentials redacted. */
export class ToolEventEmitter {
  readonly #listener: (event: ToolEvent) => unknown;
  readonly #redactor: Redactor;
  readonly #text = new LiveText((text, replace) => this.#emitText(text, replace));
  /** The end of the text so far, while it may be the start of a credential. */
  #held = "";

  constructor(listener: (event: ToolEvent) => unknown, redactor: Redactor) {
    this.#listener = listener;
    this.#redactor = redactor;
  }

  /** Reports an event that `record` has taken in. A message is text, or a status if it is a thought. */
  report(event: TaskEvent, record: TurnRecord): void {
    const taskId = record.task?.id ?? "";
    if (event.type === "message" && isInnerMessage(event.message)) {
      return this.#emitStatus(event.message.taskId ?? taskId, { state: "working", message: event.message });
    }
    if (event.type !== "status") this.#text.add(event, record);
    else if (isSettled(event.status.state) && event.status.state !== "completed") this.#text.catchUp(record);
    if (event.type === "status") this.#emitStatus(taskId, event.status);
    if (event.type === "task") this.#emitStatus(taskId, event.task.status);
  }

  /** Reports what was held back, and whatever it takes for the text so far to equal `answer`. */
  finish(answer?: string): void {
    if (answer !== undefined) this.#text.correctTo(answer);
    const text = this.#held;
    this.#held = "";
    if (text) this.#emit({ type: "text", text });
  }

  #emitText(piece: string, replace?: true): void {
    const all = this.#redactor.redact(replace ? piece : this.#held + piece);
    const text = all.slice(0, this.#redactor.safeLength(all));
    this.#held = all.slice(text.length);
    if (text || replace) this.#emit({ type: "text", text, ...(replace && { replace }) });
  }

  /**
   * The message of a settled task is its answer, question or reason, which the result carries. A request to
   * sign in is passed on as well, since `waitFor` waits through it.
   */
  #emitStatus(taskId: string, { state, message }: TaskStatus): void {
    if (isSettled(state)) this.finish();
    const isPassedOn = (!isSettled(state) || state === "auth-required") && message?.role === "agent";
    const text = isPassedOn && this.#redactor.redact(joinText(message.parts));
    const hasThought = text &&
      (isInnerMessage(message) || message.parts.some((part) => part.text && isInnerPart(part)));
    this.#emit({ type: "status", state, taskId, ...(text && { text }), ...(hasThought && { hasThought }) });
  }

  async #emit(event: ToolEvent): Promise<void> {
    try {
      await this.#listener(event);
    } catch {
      // A listener only watches: its failure must not cost the caller an answer that the agent has worked for.
    }
  }
}

/** How many bytes may be looked over for each byte of an event. A long answer is shown in steps, to keep the time linear. */
const ALLOWANCE_PER_BYTE = 40;
/** What it counts for to give the listener a character again, which it has to draw or pass on. */
const REPLACING_COST = 25;

function isShown(part: Part): boolean {
  return !isInnerPart(part) && !isDraft(part);
}

/** The id and text of an event that only adds a text to an artifact or a message. */
function chunkOf(event: TaskEvent): { id: string; text: string } | undefined {
  const isAppended = event.type === "artifact" && event.append && !isDraft(event.artifact);
  const [id, [part, ...others]] = isAppended
    ? [event.artifact.artifactId, event.artifact.parts]
    : event.type === "message"
    ? [event.message.messageId, spokenParts(event.message)]
    : ["", []];
  return id && part?.text !== undefined && isShown(part) && !others.length ? { id, text: part.text } : undefined;
}

/** Shows each piece of text once, as it arrives. If a later event changes what was shown, all of it is replaced. */
class LiveText {
  readonly #onText: (text: string, replace?: true) => void;
  #shown = "";
  /** The id of the piece that the shown text ends with, and its length. */
  #open?: { id: string; length: number };
  #allowance = 0;

  constructor(onText: (text: string, replace?: true) => void) {
    this.#onText = onText;
  }

  /** Makes the shown text equal `text`, by adding to it if that is enough. */
  correctTo(text: string): void {
    const before = this.#shown;
    this.#shown = text;
    if (text.startsWith(before)) return this.#onText(text.slice(before.length));
    this.#allowance -= REPLACING_COST * text.length;
    this.#onText(text, true);
  }

  /** Shows what an event adds. The `record` has taken it in. */
  add(event: TaskEvent, record: TurnRecord): void {
    if (event.type === "artifact" && event.append && !event.artifact.parts.some(isShown)) return;
    const chunk = chunkOf(event);
    const open = this.#open;
    // A message as long as all that came before it may be a copy.
    if (chunk && chunk.id === open?.id && (event.type === "artifact" || chunk.text.length < open.length)) {
      open.length += chunk.text.length;
      this.#shown += chunk.text;
      return this.#onText(chunk.text);
    }
    this.#open = undefined;
    this.#allowance += ALLOWANCE_PER_BYTE * sizeOf(event);
    if (this.#allowance > 0) this.catchUp(record);
  }

  /** Shows all but drafts and statuses, which may yet turn out to be progress. */
  catchUp(record: TurnRecord): void {
    this.#allowance -= sizeOf([record.said, record.task?.artifacts]);
    const events = record.said.filter(({ isStatus }) => !isStatus);
    const pieces = contentOf(record, artifactPieces(record, false), events).filter(({ parts }) => parts.length);
    const last = pieces.at(-1);
    const mayBeCopy = last?.text && pieces.some((piece) => piece !== last && piece.text.startsWith(last.text));
    this.correctTo(textOfPieces((mayBeCopy ? pieces.slice(0, -1) : pieces).map(({ parts }) => parts)));
    const isOpen = last?.text && last.parts.at(-1)?.text && !mayBeCopy && record.pieces !== "last";
    this.#open = isOpen ? { id: last.id, length: last.text.trim().length } : undefined;
  }
}
