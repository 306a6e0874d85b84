// What Callcard's own server and bridge exchange with an agent's tool. None of it is part of the package's API.
import type { Part } from "../protocol/message.ts";
import type { FileShelf } from "./show_file.ts";
import type { Conversation, ToolContext, ToolMetadata, ToolResult } from "./tool.ts";

export interface HostedContext extends ToolContext {
  /** When a message with `messageId` may first have been sent. A copy goes only to an agent that will recognise it. */
  firstSentAt?: number;
  /** Makes `waitFor` give a request to sign in as its result, in place of waiting through it. */
  endsAtSignIn?: boolean;
  /** Follows the task's id in `metadata.next`, and wherever the output says how to continue. */
  taskIdSuffix?: string;
  /** Given work that goes on after the call has returned, which a Worker would otherwise drop. */
  keepAlive?(work: Promise<unknown>): void;
  /** The conversation's files. A toolkit sets it for each call. */
  shelf?: FileShelf;
  /** Where files are named, for calls that have no `conversation`, or each their own copy of it. */
  fileScope?: Conversation;
  /** A served task's files, which stand in for `files`. */
  attachments?: Part[];
  /** The served task, and a way to read the files that it or an earlier task of its conversation was sent. */
  served?: { taskId: string; filesSentTo(taskId: string): Promise<Part[]> };
}

export interface HostedMetadata extends ToolMetadata {
  /** With `next`: the part of `output` that tells a model how to continue. */
  advice?: string;
  /** Set when the question is a framework's request for approval, which takes "yes" or "no". */
  isYesOrNo?: true;
  /** The files and data among `parts` that came with the question. */
  questionParts?: Part[];
  /** Set when a call with `ctx.messageId` failed, and the agent is known not to have taken its message. */
  unsent?: true;
}

/** A result's output without the advice, which is meant for a model. */
export function withoutAdvice({ output, metadata }: ToolResult): string {
  const { advice = "" }: HostedMetadata = metadata ?? {};
  return output.replace(advice, "");
}
