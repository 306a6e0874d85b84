import type { Message, Part } from "../../protocol/message.ts";
import { isAnswerPart, isDraft, isInnerMessage } from "./conventions.ts";
import {
  endsWithCopy,
  isSameText,
  joined,
  keptApart,
  type Piece,
  pieceOf,
  runsOf,
  type Said,
  settle,
  textsOf,
  type TurnRecord,
  wereCut,
} from "./pieces.ts";
import { render } from "./render.ts";

/** The characters of a history that are searched for what was heard, in all. Past that, what is out of order is kept. */
const MAX_SEARCHED = 2 ** 28;

/** The parts of a message that may be the answer. */
export function spokenParts(message: Message | undefined): Part[] {
  if (message?.role !== "agent" || isInnerMessage(message)) return [];
  return keptApart(message.parts.filter(isAnswerPart));
}

/** The history since the caller's latest message. Anything before it belongs to an earlier turn. */
export function turnHistory({ task, history = [] }: TurnRecord): Message[] {
  const latest = history.slice(history.findLastIndex((message) => message.role === "user") + 1);
  return latest.filter(({ taskId }) => !taskId || taskId === task?.id);
}

/** The messages that were heard, or the history where it has more. Polls see only some, and a history may be cut. */
export function allSaid(record: TurnRecord): Said[] {
  const history = turnHistory(record);
  if (!history.length) return record.said;
  const textOf = (said: Said[]): string => said.map(({ message }) => render(spokenParts(message))).join("");
  const events = new Set(record.said.filter(({ isStatus }) => !isStatus).map(({ message }) => message.messageId));
  const stored = history.map((message) => ({ message, isStatus: !events.has(message.messageId) }));
  const storedText = textOf(stored);
  const isHeard = record.said.length && textOf(record.said).includes(storedText);
  if (isHeard) return record.said;
  const storedTexts = new Set(stored.map((said) => textOf([said])));
  let [at, searched] = [0, 0];
  const isStored = (text: string): boolean => {
    // Tokens follow one another, so most need no search.
    const isNext = storedText.startsWith(text, at);
    if (!isNext && storedTexts.has(text)) return true;
    const found = isNext ? at : (searched += storedText.length) < MAX_SEARCHED ? storedText.indexOf(text) : -1;
    if (found >= 0) at = found + text.length;
    return found >= 0;
  };
  return [...stored, ...record.said.filter((said) => !isStored(textOf([said])))];
}

/** The statuses that share an id, or else the message events that do. */
function underOneId(group: Piece[]): Piece[] {
  const texts = textsOf(group);
  const last = texts[texts.length - 1];
  if (endsWithCopy(texts)) return [joined(group, last)];
  if (group[0].kind === "event") return [joined(group)];
  if (texts.every((text, index) => !index || text.startsWith(texts[index - 1]))) return [joined(group, last)];
  // Some agents give every status the same id, so it does not join them.
  if (wereCut(texts)) return group;
  const grows = (before: Piece, next: Piece): boolean => next.text !== before.text && next.text.startsWith(before.text);
  return runsOf(group, grows).map((run) => joined(run, run[run.length - 1].text));
}

/** Puts a last message that repeats its tokens in their place. Other words may have come before them. */
function withCopyAlone(pieces: Piece[]): Piece[] {
  const copy = pieces.at(-1)?.text.trim() ?? "";
  let start = pieces.length - 1;
  for (let length = 0; start > 0 && length < copy.length;) length += pieces[--start].text.length;
  const run = pieces.slice(endsWithCopy(textsOf(pieces)) ? 0 : start);
  const texts = textsOf(run);
  const tokens = texts.slice(0, -1);
  const isCopy = endsWithCopy(texts) && (run.length === pieces.length || (wereCut(tokens) && !/^ /.test(tokens[0])));
  if (!isCopy) return pieces;
  return [...pieces.slice(0, -run.length), { ...joined(run, tokens.join("")), kind: undefined }];
}

function piecesOf(said: Said[]): Piece[] {
  const isFinal = ({ message }: Said): boolean => spokenParts(message).some((part) => part.text && !isDraft(part));
  const lastFinal = said.findLastIndex(isFinal);
  return said.flatMap(({ message, isStatus }, index) => {
    const parts = spokenParts(message).filter((part) => part.text !== "" && !(index < lastFinal && isDraft(part)));
    return parts.length ? pieceOf(message.messageId, parts, isStatus ? "status" : "event") : [];
  });
}

/** Moves each message event up to the first with its id, past whatever came between them. */
function withEventsTogether(pieces: Piece[]): Piece[] {
  const groups = new Map<unknown, Piece[]>();
  for (const piece of pieces) {
    const key = piece.kind === "event" && piece.id ? piece.id : piece;
    if (!groups.get(key)?.push(piece)) groups.set(key, [piece]);
  }
  return [...groups.values()].flat();
}

/** Adds the closing status. It stands alone unless it repeats, outgrows or goes on from what came before. */
function withClosing(pieces: Piece[], closing: Piece, { pieces: setting }: TurnRecord): Piece[] {
  const last = pieces.at(-1);
  // A history may have it already.
  const earlier = last?.id === closing.id && last.text === closing.text ? pieces.slice(0, -1) : pieces;
  const before = earlier.at(-1);
  const goesOn = before && (
    (!!closing.id && before.id === closing.id) || closing.text.startsWith(" ") ||
    (setting === "last" && closing.text.startsWith(before.text)) ||
    (!wereCut(textsOf(earlier)) && wereCut(textsOf([...earlier, closing])))
  );
  return [...earlier, { ...closing, kind: goesOn ? before.kind : undefined }];
}

/** What some messages say, and then the `closing` status. */
export function messagePieces(record: TurnRecord, said: Said[], closing?: Message): Piece[] {
  if (!said.length && !closing) return [];
  const [final] = piecesOf(closing ? [{ message: closing, isStatus: true }] : []);
  const earlier = withEventsTogether(piecesOf(said));
  const all = final ? withClosing(earlier, final, record) : earlier;
  const shareId = (before: Piece, next: Piece): boolean =>
    !!next.id && before.id === next.id && before.kind === next.kind && record.pieces !== "last";
  const pieces = settle(withCopyAlone(runsOf(all, shareId).flatMap(underOneId)), record.pieces);
  const [before, last] = pieces.slice(-2);
  const isRepeat = final && last?.text && isSameText(before.text, last.text);
  return isRepeat ? [...pieces.slice(0, -2), joined([before, last], last.text)] : pieces;
}
