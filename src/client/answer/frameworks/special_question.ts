import type { JsonObject } from "../../../lib/json.ts";
import type { AnsweredBy } from "../../../protocol/extensions/structured_input.ts";
import type { Message, Part } from "../../../protocol/message.ts";
import { RemoteError } from "../../errors.ts";

/** What is known of an answer besides its content. */
export interface ReplySource {
  /** Whether the caller is known to have been shown this very question. Only then may the answer name it. */
  wasShown: boolean;
  answeredBy?: AnsweredBy;
}

/** The content of a message that answers a question. */
export type ReplyContent = Pick<Message, "parts" | "metadata" | "extensions">;

/** A question in a framework's or an extension's own form. */
export interface SpecialQuestion {
  /** The parts that `text` stands for, which are not shown as they are. */
  parts: Part[];
  /** The question for a reader. It may be empty if the agent has also asked in words. */
  text: string;
  /** Tells it from the task's other questions. By default, its message's id. */
  id?: string;
  /** Whether only a person may answer. */
  isForPerson?: boolean;
  /** Whether it is a request for approval, which takes "yes" or "no". */
  isYesOrNo?: boolean;
  /** The JSON Schema of the answer. */
  schema?: JsonObject;
  /** The agent that first asked, if this one only passes the question on. */
  askedBy?: string;
  /** How to answer, in place of the usual advice. It follows "call this tool again with replyTo: <id> and". */
  advice?: string;
  /** Turns the caller's answer into what the agent needs. Throws if the answer cannot be sent. */
  writeReply?(parts: Part[], source: ReplySource): ReplyContent;
}

/** Asks whether a tool may run. */
export function allowCall(name: unknown, args: unknown): string {
  return `Allow ${name ?? "the call"}(${JSON.stringify(args ?? {})})?`;
}

/** How to give a decision. `example` is the framework's own form of one. */
function howToDecide(example: string): string {
  return `exactly "yes" or "no" as task, or data such as ${example}`;
}

/** What makes a question a request for approval. */
export function approval(example: string): Pick<SpecialQuestion, "isForPerson" | "isYesOrNo" | "advice"> {
  return { isForPerson: true, isYesOrNo: true, advice: howToDecide(example) };
}

/** A plain yes or no, or a boolean as data. Throws for anything else, since "yes, but not today" is no approval. */
export function readDecision(text: string, data: unknown, example: string): boolean {
  if (typeof data === "boolean") return data;
  const word = /^(yes|no)[.!]?$/i.exec(text.trim())?.[1];
  if (word && data === undefined) return word.toLowerCase() === "yes";
  const reason = `it asked for a confirmation, so nothing was sent: answer with ${howToDecide(example)}`;
  throw new RemoteError("INVALID_ARGUMENTS", reason);
}
