// Follows one task through all of its turns, for `call` and `chat`.
import type { JsonObject } from "../../lib/json.ts";
import type { Tool, ToolContext, ToolEvent, ToolResult } from "../../tool/tool.ts";
import { oneLine } from "../printable.ts";
import { askUser } from "../questions/ask.ts";
import type { LineSource } from "../questions/read_line.ts";
import { stderr } from "../terminal.ts";
import { answerParts, type AnswerPrinter } from "./answer_printer.ts";
import type { OutFolder } from "./out_folder.ts";

export interface ConverseOptions {
  /** For the first turn. Later turns say for themselves which question they answer, and who did. */
  ctx: ToolContext;
  showsProgress: boolean;
  /** Absent with `--json`. */
  answer?: AnswerPrinter;
  out?: OutFolder;
  /** Where answers come from. Without it, a question ends the call. */
  input?: LineSource;
  /** Changes the arguments of an answer before it is sent. */
  beforeReply?: (reply: JsonObject) => JsonObject;
}

/** The codes of a reply that was not sent, with the question as it now stands. */
const ASKED_AGAIN = ["PERSON_REQUIRED", "QUESTION_CHANGED"];

export function isAsking({ isError, metadata: { state, code = "" } = {} }: ToolResult): boolean {
  return state === "input-required" && (!isError || ASKED_AGAIN.includes(code));
}

/** Shows what the agent says that it is doing, and each change of the task's state. */
function progressPrinter(isWaitingFor: boolean): (event: ToolEvent & { type: "status" }) => void {
  let lastState: string | undefined;
  let lastText: string | undefined;
  return ({ state, taskId, text, hasThought }) => {
    const line = `Task ${taskId} is ${state}`;
    const isRunning = taskId && (state === "submitted" || state === "working");
    // A request to sign in ends the call, which prints it, unless the call is waiting through it.
    const note = hasThought || (state === "auth-required" && !isWaitingFor) ? undefined : text;
    if (isRunning && stderr.showsStatus) {
      // Some agents send each word of the answer as a note, so at a terminal each note replaces the last.
      stderr.status(note ? `… ${note}` : `${line}; Ctrl-C cancels it`);
    } else {
      if (isRunning && state !== lastState) stderr.line(oneLine(line), "dim");
      if (note && note !== lastText) stderr.line(`… ${oneLine(note)}`, "dim");
    }
    lastState = state;
    lastText = note;
  };
}

/** Cancels a waiting task. The call then ends as it does after Ctrl-C while the task is running. */
async function cancel(tool: Tool, taskId: string, { conversation }: ToolContext): Promise<ToolResult | undefined> {
  const result = await tool.cancel?.(taskId, { conversation });
  return result && { ...result, isError: true, metadata: { code: "ABORTED", ...result.metadata } };
}

/** Runs the tool, and again with each answer that the user gives, until the task has nothing more to ask. */
export async function converse(tool: Tool, first: JsonObject, options: ConverseOptions): Promise<ToolResult> {
  const { answer, out, input, beforeReply = (reply) => reply } = options;
  const onStatus = options.showsProgress ? progressPrinter(!!first.waitFor) : undefined;
  const onEvent = (event: ToolEvent): void => {
    if (event.type === "text") answer?.addText(event);
    else onStatus?.(event);
  };

  let asked: ToolResult | undefined;
  let toolArgs = first;
  let ctx: ToolContext = { ...options.ctx, onEvent };
  while (true) {
    if (onStatus) stderr.status(`Calling ${tool.name}…`);
    let result = await tool.execute(toolArgs, ctx);
    stderr.clearStatus();
    if (asked && result.metadata?.code === "INVALID_ARGUMENTS") {
      // The reply did not fit the question and was not sent, so the question stands.
      stderr.warning(result.output);
      result = asked;
    } else {
      await out?.save(answerParts(result));
      answer?.endTurn(result, tool.source);
    }

    const { taskId, questionId, answerFrom, code } = result.metadata ?? {};
    if (!taskId || !isAsking(result)) return result;
    if (code === "QUESTION_CHANGED") stderr.warning("The answer was not sent, since the task now asks something else");
    if (!input || code === "PERSON_REQUIRED" || (answerFrom && !input.isPerson)) {
      answer?.printQuestion(result);
      return result;
    }
    const reply = await askUser(result, input);
    if (reply === "later") return result;
    if (reply === "cancel") return await cancel(tool, taskId, ctx) ?? result;
    asked = result;
    toolArgs = beforeReply({ ...reply, replyTo: taskId });
    ctx = { ...ctx, questionId, answeredBy: input.isPerson ? "person" : undefined };
  }
}
