// Shows the answer's text while its turn is still running, by the rules that decide it at the end.
import type { TaskEvent } from "../../protocol/event.ts";
import { contentOf, textOfPieces } from "../answer/answer.ts";
import { isDraft } from "../answer/conventions.ts";
import { spokenParts } from "../answer/messages.ts";
import { artifactPieces } from "../answer/pieces.ts";
import type { TurnRecord } from "../answer/record.ts";

/** How many pieces may be looked over for each event. A longer answer is shown in steps, to keep the time linear. */
const PIECES_PER_EVENT = 100;

/** The id and text of an event that only adds a text to an artifact or a message. */
function chunkOf(event: TaskEvent): { id: string; text: string } | undefined {
  const isAppended = event.type === "artifact" && event.append && !isDraft(event.artifact);
  const [id, [part, ...others]] = isAppended
    ? [event.artifact.artifactId, event.artifact.parts]
    : event.type === "message"
    ? [event.message.messageId, spokenParts(event.message)]
    : ["", []];
  return id && part?.text !== undefined && !part.metadata && !others.length ? { id, text: part.text } : undefined;
}

/** Shows each piece of text once, as it arrives. If a later event changes what was shown, all of it is replaced. */
export class LiveText {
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
    if (text.startsWith(before)) this.#onText(text.slice(before.length));
    else this.#onText(text, true);
  }

  /** Shows what an event adds. The `record` has taken it in. */
  add(event: TaskEvent, record: TurnRecord): void {
    const chunk = chunkOf(event);
    const open = this.#open;
    // A message as long as all that came before it may be a copy.
    if (chunk && chunk.id === open?.id && (event.type === "artifact" || chunk.text.length < open.length)) {
      open.length += chunk.text.length;
      this.#shown += chunk.text;
      return this.#onText(chunk.text);
    }
    this.#open = undefined;
    this.#allowance += PIECES_PER_EVENT;
    const cost = record.said.length + (record.artifacts?.length ?? 0) + this.#shown.length / 1000;
    if (this.#allowance >= cost) this.catchUp(record);
  }

  /** Shows all but drafts and statuses, which may yet turn out to be progress. */
  catchUp(record: TurnRecord): void {
    this.#allowance = 0;
    const events = record.said.filter(({ isStatus }) => !isStatus);
    const pieces = contentOf(record, artifactPieces(record, false), events).filter(({ parts }) => parts.length);
    const last = pieces.at(-1);
    const mayBeCopy = last?.text && pieces.some((piece) => piece !== last && piece.text.startsWith(last.text));
    this.correctTo(textOfPieces((mayBeCopy ? pieces.slice(0, -1) : pieces).map(({ parts }) => parts)));
    const isOpen = last?.text && last.parts.at(-1)?.text && !mayBeCopy && record.pieces !== "last";
    this.#open = isOpen ? { id: last.id, length: last.text.trim().length } : undefined;
  }
}
