// Decides which of an agent's texts are one text. Only ids and two signs that hold in any language count.
import type { Agent } from "../../config/agent.ts";
import { isObject, type JsonObject, tryParse } from "../../lib/json.ts";
import { binaryOf } from "../../protocol/file_content.ts";
import { joinText, type Message, type Part } from "../../protocol/message.ts";
import type { Artifact, Task } from "../../protocol/task.ts";
import { isAnswerPart, isDraft, isInnerPart } from "./conventions.ts";

/** A message event, or the message of a `working` status. */
export interface Said {
  message: Message;
  isStatus: boolean;
  /** Whether an artifact came before it. */
  isLate?: boolean;
}

/** A turn's events, folded. It holds everything that decides the answer. */
export interface TurnRecord {
  /** The task after its last update. Absent for a direct reply. */
  task?: Task;
  /** Its artifacts, with a line break between texts that a stream sent together. */
  artifacts?: Artifact[];
  /** The agent's messages, in the order of arrival. */
  said: Said[];
  /** A closing message that was made here out of `said`, and so says nothing new. */
  gathered?: Message;
  /** The entry's `pieces` key. */
  pieces?: Agent["pieces"];
  /** The task's history, if a snapshot of the settled task showed it. */
  history?: Message[];
  /** The ids of the artifacts that were appended to. */
  appended?: Set<string>;
  /** The metadata of the last status update. */
  statusMetadata?: JsonObject;
  /** The text of an error frame that ended the stream. */
  errorText?: string;
}

/** What was sent under one id, or under several that make one text. */
export interface Piece {
  /** The id under which its end was sent. */
  id: string;
  parts: Part[];
  text: string;
  /** Neighbours of one kind make a run, which may be one text. A piece without a kind stands alone. */
  kind?: string;
  /** Whether it was put together from chunks or tokens. */
  isJoined?: boolean;
  /** Whether it is in a run that no rule explains. */
  isUnjoined?: boolean;
}

function answerText(parts: readonly Part[]): string {
  return joinText(parts.filter(isAnswerPart));
}

export function pieceOf(id: string, parts: Part[], kind?: string): Piece {
  return { id, parts, text: answerText(parts), kind };
}

/** Whether texts were cut from one: a later one starts with a space, or they are JSON only together. */
export function wereCut(texts: string[]): boolean {
  if (texts.some((text, index) => index > 0 && text.startsWith(" "))) return true;
  return texts.length > 1 && /^\s*[{[]/.test(texts[0]) && !tryParse(texts[0]) && !!tryParse(texts.join(""));
}

export function textsOf(pieces: Piece[]): string[] {
  return pieces.map(({ text }) => text).filter(Boolean);
}

/** Puts a line break between text parts that were sent together. `areChunks` leaves only files of text apart. */
export function keptApart(parts: Part[], areChunks = false): Part[] {
  if (parts.length < 2) return parts;
  const isOneText = areChunks || wereCut(parts.map((part) => answerText([part])).filter(Boolean));
  let before: Part | undefined;
  return parts.map((part) => {
    if (!isAnswerPart(part) || part.text === "") return part;
    const meets = part.text && before?.text && !before.text.endsWith("\n") && !part.text.startsWith("\n");
    const isApart = meets && (!isOneText || (part.filename && part.filename !== before?.filename));
    before = part;
    return isApart ? { ...part, text: `\n${part.text}` } : part;
  });
}

/** Several pieces as one. Its text comes first, and then each of its other parts. */
export function joined(run: Piece[], text = textsOf(run).join("")): Piece {
  if (run.length === 1) return run[0];
  const others = run.flatMap(({ parts }) => parts.filter((part) => part.text === undefined || !isAnswerPart(part)));
  // A message that repeats the text so far repeats its files and data too.
  const distinct = new Map(others.map((part, index) => [part.text === undefined ? JSON.stringify(part) : index, part]));
  return { ...run[run.length - 1], parts: [...text ? [{ text }] : [], ...distinct.values()], text, isJoined: true };
}

/** Whether two texts are the same, apart from white space at their edges. */
export function isSameText(one: string, other: string): boolean {
  return one.trim() === other.trim();
}

/** Whether the last of some texts repeats all the tokens before it. */
export function endsWithCopy(texts: string[]): boolean {
  return texts.length > 2 && isSameText(texts.slice(0, -1).join(""), texts[texts.length - 1]);
}

/** Splits a list wherever an item does not belong with the one `before` it, or with the `first` of that one's run. */
export function runsOf<Item>(items: Item[], belong: (before: Item, next: Item, first: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  items.forEach((item, index) => {
    const run = runs.at(-1);
    if (run && belong(items[index - 1], item, run[0])) run.push(item);
    else runs.push([item]);
  });
  return runs;
}

/** Files of these kinds start with a signature, which shows where a second one of the same name begins. */
const SIGNED = /^image\/|pdf/;
const SIGNATURE_LENGTH = 5;

/** Whether a part goes on from the named file that began with `first`. Only whole base64 can be followed by more. */
function continuesFile(before: Part, next: Part, { raw = "", filename, mediaType = "" }: Part): boolean {
  return !!filename && next.raw !== undefined && before.raw !== undefined && before.raw.length % 4 === 0 &&
    (next.filename ?? filename) === filename && (next.mediaType ?? mediaType) === mediaType &&
    !(SIGNED.test(mediaType) && next.raw.startsWith(raw.slice(0, SIGNATURE_LENGTH)));
}

/** The parts of an artifact that was appended to, with the chunks of each file as one part. */
export function withWholeFiles(parts: Part[]): Part[] {
  return runsOf(parts, continuesFile).flatMap((run) => {
    if (run.length === 1) return run;
    try {
      return { ...run[0], raw: btoa(run.map(({ raw = "" }) => binaryOf(raw)).join("")) };
    } catch {
      // What is not base64 is passed on as it came.
      return run;
    }
  });
}

function settleRun(run: Piece[], setting: Agent["pieces"]): Piece[] {
  const texts = textsOf(run);
  if (texts.length < 2) return run;
  if (setting === "last") return [joined(run, texts[texts.length - 1])];
  const tokens = endsWithCopy(texts) ? texts.slice(0, -1) : texts;
  if (setting === "join" || wereCut(tokens)) return [joined(run, tokens.join(""))];
  return run.map((piece) => ({ ...piece, isUnjoined: true }));
}

/** Joins each run that is one text, by the signs or by the entry's `pieces` key, and keeps every other piece. */
export function settle(pieces: Piece[], setting: Agent["pieces"]): Piece[] {
  if (pieces.length < 2) return pieces;
  const belong = (before: Piece, next: Piece): boolean =>
    before.kind !== undefined && next.kind !== undefined && (!!setting || before.kind === next.kind);
  return runsOf(pieces, belong).flatMap((run) => settleRun(run, setting));
}

function isEmptyData({ data }: Part): boolean {
  return isObject(data) && !Object.keys(data).length;
}

/** Leaves out drafts and empty data, unless they are all that a turn has left. */
function withoutScratch(artifacts: Artifact[], isOver: boolean): Artifact[] {
  const keeping = (keeps: (part: Part, artifact: Artifact) => boolean): Artifact[] =>
    artifacts.map((artifact) => ({ ...artifact, parts: artifact.parts.filter((part) => keeps(part, artifact)) }));
  const final = keeping((part, artifact) => !isEmptyData(part) && !isDraft(part) && !isDraft(artifact));
  if (!isOver || final.some(({ parts }) => answerText(parts).trim())) return final;
  const filled = keeping((part) => !isEmptyData(part));
  const hasContent = filled.some(({ parts }) => parts.some((part) => isAnswerPart(part) && part.text !== ""));
  return hasContent ? filled : keeping((part, artifact) => !isEmptyData(part) || !(isDraft(part) || isDraft(artifact)));
}

/** The artifacts, with tokens joined and a final copy left out. Thoughts and tool traffic are kept. */
export function artifactPieces(record: TurnRecord, isOver = true): Piece[] {
  const artifacts = withoutScratch(record.artifacts ?? record.task?.artifacts ?? [], isOver);
  const pieces = artifacts.map(({ artifactId, name = "", parts }): Piece => {
    const wasAppended = record.appended?.has(artifactId);
    if (wasAppended && isOver) parts = withWholeFiles(parts);
    const isJoined = wasAppended || parts.filter((part) => part.text && isAnswerPart(part)).length > 1;
    const isPlain = parts.every((part) => part.text !== undefined && !part.filename);
    const mayBeToken = isPlain && (!isJoined || record.pieces);
    return { ...pieceOf(artifactId, keptApart(parts, true), mayBeToken ? name : undefined), isJoined };
  });
  let before: Piece | undefined;
  return settle(pieces, record.pieces).map((piece) => {
    if (!piece.text) return piece;
    const isFile = piece.parts.some((part) => part.text && part.filename);
    const isCopy = before?.isJoined && !piece.isJoined && !isFile && isSameText(piece.text, before.text);
    before = piece;
    return isCopy
      ? pieceOf(piece.id, piece.parts.filter((part) => part.text === undefined || isInnerPart(part)))
      : piece;
  });
}
