import { isObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import type { Artifact } from "../../protocol/task.ts";
import { isAnswerPart, isDraft, isInnerPart } from "./conventions.ts";
import { answerText, isSameText, keptApart, type Piece, pieceOf, settle } from "./pieces.ts";
import type { TurnRecord } from "./record.ts";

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
    const isJoined = record.appended.has(artifactId) ||
      parts.filter((part) => part.text && isAnswerPart(part)).length > 1;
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
