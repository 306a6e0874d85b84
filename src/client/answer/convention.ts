import type { JsonObject } from "../../lib/json.ts";
import type { AnsweredBy } from "../../protocol/extensions/structured_input.ts";
import type { Message, Part } from "../../protocol/message.ts";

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
  /** The JSON Schema of the answer. */
  schema?: JsonObject;
  /** The agent that first asked, if this one only passes the question on. */
  askedBy?: string;
  /** How to answer, in place of the usual advice. It follows "call this tool again with replyTo: <id> and". */
  advice?: string;
  /** Turns the caller's answer into what the agent needs. Throws if the answer cannot be sent. */
  writeReply?(parts: Part[], source: ReplySource): ReplyContent;
}

/** What one framework means by things that the spec leaves open. */
export interface Convention {
  /** Whether a part is a thought or inner tool traffic. */
  isInnerPart?(part: Part): boolean;
  /** Whether a whole message is. */
  isInnerMessage?(message: Message): boolean;
  /** Whether the metadata of a part or an artifact marks it as a draft that is sent again when it is final. */
  isDraft?(metadata: JsonObject): boolean;
  /** The reason for a failure, from the metadata of a task or its last status. */
  readReason?(metadata: JsonObject): string | undefined;
  /** Whether a task's metadata says that it has failed, whatever its state. */
  hasFailed?(metadata: JsonObject): boolean;
  /** Finds a question in the parts or `metadata` of a waiting task's message, or else among `earlier` parts. */
  readQuestion?(parts: Part[], earlier: Part[], metadata?: JsonObject): SpecialQuestion | undefined;
  /** Whether a task was refused for its data part before the agent ran, by its reason and all else that it `said`. */
  refusesData?(reason: string, said: string[]): boolean;
}
