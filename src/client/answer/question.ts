import { textOf } from "../../lib/json.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { readAdkQuestion } from "./frameworks/adk.ts";
import { readKagentQuestion } from "./frameworks/kagent.ts";
import { readMastraQuestion } from "./frameworks/mastra.ts";
import type { SpecialQuestion } from "./frameworks/special_question.ts";
import { readStrandsQuestion } from "./frameworks/strands.ts";
import { readTypedQuestion } from "./frameworks/structured_input.ts";
import { spokenParts, turnHistory } from "./messages.ts";
import type { TurnRecord } from "./pieces.ts";
import { render } from "./render.ts";

/** What a waiting task asks. */
export interface AgentQuestion extends Omit<SpecialQuestion, "parts" | "text"> {
  /** The question for a reader. */
  displayParts: Part[];
  /** The question as the agent sent it. */
  parts: Part[];
  hasData: boolean;
  /** With `writeReply`: enough of the question to read its form from again. */
  form?: QuestionForm;
}

export type QuestionForm = Pick<Message, "parts" | "metadata"> & { messageId?: string };

/** Reads a question in an extension's or a framework's own form. */
export function readSpecialQuestion(form: QuestionForm, earlier: Part[] = []): SpecialQuestion | undefined {
  const { parts, metadata, messageId } = form;
  // Without its extension, kagent asks as ADK does.
  return readTypedQuestion(parts, messageId) ?? readAdkQuestion("adk", parts, earlier) ??
    readKagentQuestion(metadata) ??
    readAdkQuestion("kagent", parts, earlier) ?? readMastraQuestion(parts) ?? readStrandsQuestion(parts);
}

const LINK = /https?:\/\//;

/** The link to sign in at, from the metadata of the status or its message, or else the last artifact if it has one. */
function linkElsewhere({ task, statusMetadata }: TurnRecord, artifacts: Part[][]): string | undefined {
  const fields = Object.entries({ ...statusMetadata, ...task?.status.message?.metadata });
  const named = fields.filter(([key]) => /(ur[il]|link)$/i.test(key)).map(([, value]) => textOf(value) ?? "");
  return [...named, render(artifacts.at(-1))].find((text) => LINK.test(text));
}

/** Finds the question in the status message, else in the last of the turn's `pieces`. */
export function questionOf(record: TurnRecord, pieces: Part[][]): AgentQuestion {
  const message = record.task?.status.message;
  const stated = message?.role === "agent" ? message.parts : [];
  const messages = [...turnHistory(record), ...record.said.map(({ message }) => message)];
  // A question in words replaces any call that an earlier turn left in the artifacts.
  const hasWords = !!render(spokenParts(message));
  const thisTurn = messages.flatMap(({ parts }) => parts);
  const earlier = hasWords ? thisTurn : [...record.task?.artifacts?.flatMap(({ parts }) => parts) ?? [], ...thisTurn];
  const messageId = message?.messageId || undefined;
  const special = readSpecialQuestion({ messageId, parts: stated, metadata: message?.metadata }, earlier);

  const spoken = hasWords || special ? spokenParts(message) : pieces.findLast((parts) => render(parts)) ?? [];
  const displayParts = spoken.filter((part) => !special?.parts.includes(part));
  const addLine = (text?: string) =>
    text && displayParts.push({ text: displayParts.at(-1)?.text ? `\n${text}` : text });
  addLine(special?.text);
  if (record.task?.status.state === "auth-required" && !LINK.test(render(displayParts))) {
    addLine(linkElsewhere(record, pieces));
  }
  const hasData = !!special || spoken.some((part) => part.data !== undefined);
  return {
    ...special,
    id: special?.id ?? messageId,
    displayParts,
    parts: hasWords || special ? stated : spoken,
    hasData,
    form: special?.writeReply && { parts: special.parts.length ? special.parts : stated, metadata: message?.metadata },
  };
}
