// Decides what a finished turn has to show. The rules are in docs/reference/protocol.md.
import { joinText, type Message, type Part, runs } from "../../protocol/message.ts";
import { isTerminal, isWaiting } from "../../protocol/task.ts";
import { isAnswerPart, isInnerPart, markedReason } from "./conventions.ts";
import { allSaid, messagePieces, spokenParts, turnHistory } from "./messages.ts";
import {
  artifactPieces,
  isSameText,
  joined,
  type Piece,
  pieceOf,
  type Said,
  textsOf,
  type TurnRecord,
} from "./pieces.ts";
import { type AgentQuestion, questionOf } from "./question.ts";
import { render } from "./render.ts";

/** What a turn came to. */
export interface TurnAnswer {
  /** The content to show, each piece on its own line. Of a task that did not complete, what it has made so far. */
  pieces: Part[][];
  /** The same parts, among the agent's thoughts and tool traffic. */
  parts: Part[];
  /** What a waiting task asks. */
  question?: AgentQuestion;
  /** Why the task failed, was rejected or was canceled. */
  reason?: Part[];
  /** Whether there is no artifact with text, so that the task's history could add to this answer. */
  needsHistory: boolean;
  /** Whether a text was put together from several messages. */
  isJoined: boolean;
  /** Whether it has pieces that may be one text, and that no rule explains. */
  isUnjoined: boolean;
}

/** The thoughts and tool traffic that came in messages, and that the artifacts do not repeat. */
function innerParts(record: TurnRecord, known: Part[]): Part[] {
  const history = turnHistory(record);
  const messages = history.length ? history : record.said.map(({ message }) => message);
  const parts = [...messages, record.task?.status.message].flatMap((message) =>
    message?.parts.filter(isInnerPart) ?? []
  );
  if (!parts.length) return parts;
  const inner = known.filter(isInnerPart);
  const seen = new Set(inner.map((part) => JSON.stringify(part)));
  const hasThoughts = inner.some((part) => part.text !== undefined);
  return parts.filter((part) =>
    part.text === undefined ? !seen.has(JSON.stringify(part)) && seen.add(JSON.stringify(part)) : !hasThoughts
  );
}

function hasText(pieces: Piece[]): boolean {
  return pieces.some(({ text }) => text.trim());
}

/** Leaves out of messages what the artifacts have too. */
function withoutRepeats(messages: Piece[], artifacts: Piece[]): Piece[] {
  if (!messages.length || !artifacts.length) return messages;
  const texts = textsOf(artifacts);
  const knownTexts = new Set([...texts, texts.join("\n")].map((text) => text.trim()));
  const others = artifacts.flatMap(({ parts }) => parts.filter((part) => part.text === undefined));
  const knownParts = new Set(others.map((part) => JSON.stringify(part)));
  return messages.map((piece) => {
    const isKnown = knownTexts.has(piece.text.trim());
    const parts = piece.parts.filter((part) =>
      part.text === undefined ? !knownParts.has(JSON.stringify(part)) : !isKnown
    );
    return parts.length === piece.parts.length ? piece : pieceOf(piece.id, parts);
  });
}

/** The artifacts among the messages, in order. A `working` status beside an artifact with text is only progress. */
export function contentOf(record: TurnRecord, artifacts: Piece[], said: Said[], closing?: Message): Piece[] {
  if (!hasText(artifacts)) {
    const words = withoutRepeats(messagePieces(record, said, closing), artifacts);
    return [...words, ...hasText(words) ? artifacts.filter(({ parts }) => render(parts).trim()) : artifacts];
  }
  const events = said.filter(({ isStatus }) => !isStatus);
  if (!events.length && !closing) return artifacts;
  // Messages that share an id stay together, though an artifact came between them.
  const earlyIds = new Set(events.filter(({ isLate }) => !isLate).map(({ message }) => message.messageId));
  const early = messagePieces(record, events.filter(({ message }) => earlyIds.has(message.messageId)));
  const late = messagePieces(record, events.filter(({ message }) => !earlyIds.has(message.messageId)), closing);
  const whole = textsOf(artifacts).join("");
  const areTokens = artifacts.some(({ isUnjoined }) => isUnjoined) && late.some(({ text }) => isSameText(text, whole));
  const made = areTokens ? [{ ...joined(artifacts), isUnjoined: false }] : artifacts;
  return [...withoutRepeats(early, made), ...made, ...withoutRepeats(late, [...early, ...made])];
}

/** The answer, question or reason of a turn that is over, or what a turn that was cut short has said. */
export function answerOf(record: TurnRecord): TurnAnswer {
  const { state = "completed", message } = record.task?.status ?? {};
  const artifacts = artifactPieces(record);
  const closing = state === "completed" && message !== record.gathered ? message : undefined;
  let content = contentOf(record, artifacts, allSaid(record), closing);
  const shown = ({ parts }: Piece): Part[] => parts.filter(isAnswerPart);
  const question = isWaiting(state) ? questionOf(record, content.map(shown)) : undefined;
  const reason = isTerminal(state) && state !== "completed" ? reasonOf(record) : undefined;
  const asked = state === "input-required" ? question?.parts.filter(isAnswerPart) ?? [] : [];
  const inner = innerParts(record, content.flatMap(({ parts }) => parts));

  const stated = question ? [question.displayParts, spokenParts(message)] : reason && [reason];
  if (stated) {
    const repeats = new Set(
      stated.flatMap((parts) => [render(parts), joinText(parts)]).map((text) => text.trim()).filter(Boolean),
    );
    content = content.map((piece) =>
      repeats.has(render(shown(piece)).trim()) ? pieceOf(piece.id, piece.parts.filter(isInnerPart)) : piece
    );
  }
  return {
    pieces: content.map(shown).filter((parts) => parts.length),
    parts: [...inner, ...content.flatMap(({ parts }) => parts), ...asked],
    question,
    reason,
    needsHistory: !hasText(artifacts),
    isJoined: content.some(({ isJoined, kind }) => isJoined && kind === "status"),
    isUnjoined: content.filter(({ isUnjoined, text }) => isUnjoined && text).length > 1,
  };
}

/** The text of some pieces, without their data and files. */
export function textOfPieces(pieces: Part[][]): string {
  const isText = (part: Part): boolean => part.text !== undefined;
  const lines = pieces.flatMap((parts) => runs(parts.filter(isAnswerPart)).filter(isText));
  return lines.map(({ text }) => text).filter(Boolean).join("\n");
}

/** Why a task failed, was rejected or was canceled: the reasons that the agent marked as such, each once. */
function reasonOf({ task, statusMetadata, errorText }: TurnRecord): Part[] {
  if (task?.status.state === "canceled") return spokenParts(task.status.message);
  const inMetadata = markedReason(statusMetadata) ?? markedReason(task?.metadata);
  const all = [render(spokenParts(task?.status.message)), errorText ?? "", inMetadata ?? ""];
  const fresh = all.filter((text, index) => text && !all.slice(0, index).some((earlier) => earlier.includes(text)));
  return fresh.length ? [{ text: fresh.join("\n") }] : [];
}
